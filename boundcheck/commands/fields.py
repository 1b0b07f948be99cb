"""`list fields`: the reference of the classes that a paper is written with, from their source."""

import ast
import dataclasses
import inspect
import itertools
from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from boundcheck.claims.claim import Citation, Claim, Law, Martingale, Step
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Name
from boundcheck.claims.paper import Benchmark, Erratum, Paper, SearchSpace
from boundcheck.claims.plans import Case, Panel, Plan
from boundcheck.measure.rounds import Rounds
from boundcheck.sim.parts import Instance, Setting

_CLASSES = (
    Paper,
    Claim,
    Hypothesis,
    Martingale,
    Law,
    Benchmark,
    Step,
    Citation,
    Erratum,
    Name,
    SearchSpace,
    Plan,
    Panel,
    Case,
    Instance,
    Setting,
)


def fields() -> list[dict[str, str]]:
    found = [entry for cls in _CLASSES for entry in _fields_of(cls)]
    members = {name: each for name, each in vars(Rounds).items() if not name.startswith("_")}
    found += [(f"rounds.{name}", inspect.getdoc(each) or "") for name, each in members.items()]
    return [{"name": name, "description": " ".join(text.split())} for name, text in found]


def _fields_of(cls: type) -> Iterator[tuple[str, str]]:
    """Each field with its choices, the docstring below it or else its type, and its default."""
    [definition] = ast.parse(inspect.getsource(cls)).body
    assert isinstance(definition, ast.ClassDef)
    public = {each.name: each for each in dataclasses.fields(cls) if each.repr}
    for node, following in itertools.zip_longest(definition.body, definition.body[1:]):
        if isinstance(node, ast.AnnAssign) and (field := public.get(ast.unparse(node.target))):
            parts = []
            if get_origin(field.type) is Literal:
                parts.append(f"One of: {', '.join(get_args(field.type))}.")
            if isinstance(following, ast.Expr):
                parts.append(ast.literal_eval(following.value))
            parts = parts or [f"Type: {ast.unparse(node.annotation)}."]
            if isinstance(field.default, str | int | float) and field.default != "":
                parts.append(f"Default: {field.default}.")
            yield f"{cls.__name__}.{field.name}", " ".join(parts)
