"""What claims say, in a form that the cache can use as a key."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import sympy as sp

from boundcheck.catalogue.papers import is_built_in
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import Term, remembered


def wording(value: object) -> object:
    """The value, down to every field of a claim, in a form that is the same in every process.

    Functions and sympy's classes stay as they are, for the cache to read a user's code.
    """
    if isinstance(value, Vocabulary):
        if value.version == "built in":
            return value.owner
        return value.owner, wording(value.own), wording(value.outer)
    if isinstance(value, Name):
        if value.home and value.home.version == "built in":
            return value.spelling, wording(value.home)
        return {key: wording(item) for key, item in _fields_of(value).items() if key != "home"}
    if isinstance(value, LoadedClaim) and is_built_in(value):
        return value.id
    if isinstance(value, Term | sp.Basic):
        return _spelled_out(term_of(value))
    if is_dataclass(value) and not callable(value):
        return wording(_fields_of(value))
    if isinstance(value, Mapping):
        return {key: wording(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [wording(item) for item in value]
    return value


@remembered
def _spelled_out(term: Term) -> object:
    data = term.data.function if term.op == "foreign" else str(term.data)
    return term.op, data, [_spelled_out(each) for each in term.args]


def _fields_of(value: Any) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(value)}
