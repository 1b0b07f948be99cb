"""Takes out of a question the unknowns that have no bearing on it.

A run's ranges and identities bring in dozens, which slow z3 and hide a witness from the search.
What is left follows from the premises, so this can never show too much.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.terms import TRUE, ZERO, Term, make, name, number, parts_of, remembered

_CONSTANT = ""
_Weights = Mapping[str, Fraction]
"""A linear formula: each unknown's coefficient, and its constant."""


class _Linear(NamedTuple):
    """The formula is at most 0, below 0 or equal to 0."""

    op: str
    weights: _Weights


def pruned(premises: Sequence[Term], goal: Term, whole: Collection[Term]) -> tuple[Term, ...]:
    facts = dict.fromkeys(part for each in premises for part in parts_of(normal(each), "and"))
    integers = {_CONSTANT, *(each.data for each in whole)}
    holders: dict[str, dict[Term, None]] = defaultdict(dict)
    for fact in facts:
        for unknown in names_in(fact):
            holders[unknown][fact] = None
    size = None
    while size != len(holders):
        size = len(holders)
        for unknown in sorted(holders.keys() - names_in(goal), key=lambda x: (len(holders[x]), x)):
            old = [each for each in holders[unknown] if each in facts]
            if (new := _without(unknown, old, integers)) is None:
                continue
            del holders[unknown]
            for fact in old:
                del facts[fact]
            for fact in new:
                facts[fact] = None
                for other in names_in(fact):
                    holders[other][fact] = None
    return tuple(each for each in facts if each is not TRUE)


def _without(unknown: str, facts: Sequence[Term], integers: Collection[str]) -> list[Term] | None:
    """What the facts say of the other unknowns, unless that is long or hard to tell."""
    rows = [row for row in map(_linear, facts) if row]
    others = [each for each in facts if not _linear(each)]
    if others:  # a flag that only ever switches facts on can be left off
        switches = [set(_switches(each, unknown)) for each in others]
        return [] if set.intersection(*switches) and _is_free(unknown, rows) else None

    def is_whole(row: _Linear) -> bool:
        """Whether it compares the unknown with a whole number, so that rounding adds nothing."""
        ratios = {x: weight / row.weights[unknown] for x, weight in row.weights.items()}
        return row.op != "<" and all(
            x in integers and r.denominator == 1 for x, r in ratios.items()
        )

    if not all(unknown in row.weights for row in rows):
        return None
    for equation in (row for row in rows if row.op == "=="):
        if unknown not in integers or is_whole(equation):
            return [_combined(unknown, row, equation) for row in rows if row is not equation]
        return None
    upper, lower = ([row for row in rows if row.weights[unknown] * sign > 0] for sign in (1, -1))
    if unknown in integers and not any(all(map(is_whole, side)) for side in (upper, lower)):
        return None
    if len(upper) * len(lower) > 2 * len(rows):
        return None
    return [_combined(unknown, *pair) for pair in itertools.product(upper, lower)]


def _is_free(unknown: str, rows: Sequence[_Linear]) -> bool:
    """Whether they only give it a range, which has room for two whole values."""
    if any(row.op != "<=" or row.weights.keys() - {_CONSTANT} != {unknown} for row in rows):
        return False
    ends = [(-row.weights.get(_CONSTANT, 0) / row.weights[unknown], row) for row in rows]
    upper, lower = ([x for x, row in ends if row.weights[unknown] * sign > 0] for sign in (1, -1))
    return all(floor(high) > ceil(low) for high in upper for low in lower)


def _switches(fact: Term, unknown: str) -> list[Term]:
    """The cases of an `or` that only say that the unknown is not some number."""
    cases = [each for each in parts_of(fact, "or") if each.op == "!=" and each is not fact]
    return [x for x in cases if x.left is name(unknown) and x.right.op == "number"]


def _combined(unknown: str, first: _Linear, second: _Linear) -> Term:
    """The first plus the multiple of the second that cancels the unknown.

    That multiple is positive, or else the second is an equation.
    """
    factor = -first.weights[unknown] / second.weights[unknown]
    weights = _added(first.weights, _scaled(second.weights, factor))
    left, right = (
        make("+", ZERO, *[_times(x, w * sign) for x, w in weights.items() if w * sign > 0])
        for sign in (1, -1)
    )
    return make("<" if second.op == "<" else first.op, left, right)


def _times(unknown: str, weight: Fraction) -> Term:
    return number(weight) if unknown == _CONSTANT else name(unknown) * number(weight)


@remembered
def _linear(fact: Term) -> _Linear | None:
    weights = _weights(fact.left - fact.right) if fact.op in ("<=", "<", "==") else None
    return None if weights is None else _Linear(fact.op, weights)


def _weights(term: Term) -> _Weights | None:
    if term.op == "name":
        return {term.data: Fraction(1)}
    if term.op == "number":
        return {_CONSTANT: term.data}
    if term.op == "*" and len(term.args) == 2 and term.left.op == "number":
        inner = _weights(term.right)
        return None if inner is None else _scaled(inner, term.left.data)
    parts = [_weights(each) for each in term.args] if term.op == "+" else [None]
    return None if None in parts else _added(*filter(None, parts))


def _scaled(weights: _Weights, factor: Fraction) -> _Weights:
    return {x: weight * factor for x, weight in weights.items() if factor}


def _added(*formulas: _Weights) -> _Weights:
    total: dict[str, Fraction] = defaultdict(Fraction)
    for unknown, weight in itertools.chain(*(each.items() for each in formulas)):
        total[unknown] += weight
    return {x: weight for x, weight in total.items() if weight}
