"""Turns a [[conjecture]] table into a Claim."""

import contextlib
import re

import sympy as sp

from boundcheck.claims.claim import Claim
from boundcheck.claims.completion import note_on_shadowing
from boundcheck.claims.expressions import names_in, text
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Vocabulary
from boundcheck.claims.parsing import Parser, plain_name
from boundcheck.errors import InputError, within
from boundcheck.scenarios.schema import Conjecture

_NAMED_HYPOTHESIS = re.compile(r"[^\W\d][\w.-]*")  # as opposed to a comparison


def claim_of(conjecture: Conjecture, vocabulary: Vocabulary) -> Claim:
    def reading(key: str) -> contextlib.AbstractContextManager[None]:
        return within(f"conjecture {conjecture.id!r}: {key}")

    def expression(key: str, source: str | None) -> sp.Expr | None:
        with reading(key):
            return None if source is None else parser.expression(source)

    if conjecture.kind == "rate" and not conjecture.constants:
        raise InputError(f'conjecture {conjecture.id!r}: a rate needs constants, such as ["c"]')
    parser = Parser(vocabulary.public)
    with reading("constants"):
        free = list(dict.fromkeys(map(plain_name, conjecture.constants)))
    # A prime keeps a constant apart from our name, which a derived range or scale may use.
    constants = [f"{name}'" if name in vocabulary else name for name in free]
    for name, constant in zip(free, constants, strict=True):
        parser.declare(name, sp.Symbol(constant))
    with reading("define"):
        defined = _define(parser, conjecture.define, free, vocabulary)
    shadowing = [name for name in (*free, *defined) if name in vocabulary or name == "pi"]
    with reading("statement"):
        statement, *others = parser.comparisons(conjecture.statement)
        if others or statement.rel_op not in ("<=", ">=", "=="):
            raise InputError("write one comparison, with <=, >= or ==")
        if not _measured(statement.lhs, vocabulary, constants):
            statement = statement.reversed
    assumed = [source.strip() for source in conjecture.assume]
    with reading("assume"):
        comparisons = [source for source in assumed if not _NAMED_HYPOTHESIS.fullmatch(source)]
        conditions = [part for source in comparisons for part in parser.comparisons(source)]
    with reading("where"):
        where = sp.And(*parser.comparisons(conjecture.where)) if conjecture.where else sp.true
    low, high = (expression("range", end) for end in conjecture.range or (None, None))
    return Claim(
        id=conjecture.id,
        title=conjecture.title or conjecture.statement,
        source=conjecture.source,
        provenance=conjecture.provenance,
        observed=statement.lhs,
        relation=statement.rel_op,
        bound=statement.rhs,
        kind=conjecture.kind,
        failure=expression("failure", conjecture.failure),
        when=conjecture.when,
        where=where,
        trivial=expression("trivial", conjecture.trivial),
        hypotheses=[Hypothesis(text(condition), condition) for condition in conditions],
        assumes=[source for source in assumed if source not in comparisons],
        agents=conjecture.agents,
        attacks=conjecture.attacks,
        range=None if low is None else (low, high),
        constants=constants,
        note=" ".join(note_on_shadowing(conjecture.id, name) for name in shadowing),
        scale=expression("scale", conjecture.scale) or 0,
    )


def _define(
    parser: Parser, sources: dict[str, str], taken: list[str], vocabulary: Vocabulary
) -> list[str]:
    """Teach the parser each definition in turn, and return their names."""
    names = [plain_name(name) for name in sources]
    for position, (name, source) in enumerate(zip(names, sources.values(), strict=True)):
        later = names[position + 1 :]
        if name in (*taken, *later):
            raise InputError(f"{name} is given two meanings; keep one")
        used = names_in(parser.define(name, source)) & set(later)
        if early := [each for each in used if vocabulary[each].is_fixed]:
            raise InputError(f"{name} uses {min(early)}, so define {min(early)} before it")
    return names


def _measured(side: sp.Expr, vocabulary: Vocabulary, constants: list[str]) -> bool:
    """Whether the side names something that a run must measure."""
    return not all(vocabulary[name].is_fixed for name in names_in(side) - {"t", *constants})
