"""The rules for sums over rounds and over arms. Each rests on a fact shown for every term."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from boundcheck.claims.core import CORE
from boundcheck.claims.moments import is_random
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import (
    ONE,
    TRUE,
    ZERO,
    Term,
    make,
    node,
    parts_of,
    replaced,
    subterms,
)
from boundcheck.proofs.any_run import SOME_ARM, AnyRun, Label, Span, linear_parts
from boundcheck.proofs.grounding import PICKED_BY, At, symbols_of
from boundcheck.proofs.swapping import other_forms

_MOST_SUMS = 5  # in one span, for the rules that try pairs and triples
NOT_STRICT = ("<=", ">=", "==")


class Showing(Protocol):
    """What these rules need of the prover."""

    run: AnyRun

    def shows_directly(self, goal: Term, with_premises: bool = True) -> bool: ...

    def is_defined(self, formula: Term) -> bool: ...

    def sums_in(self, *formulas: Term) -> list[Term]: ...

    def instances_over(self, span: Span, arms: Sequence[Label]) -> list[tuple[Term, Term]]: ...


Rule = Callable[[Showing, Span, Sequence[Term]], Iterator[Term]]
"""Gives facts about the sums of a span, in a goal and in what is known, which follows the goal."""


def termwise(run: AnyRun, goal: Term) -> Iterator[Term]:
    """Inequalities about one term, each of which gives the goal when it is summed."""
    if goal.op not in NOT_STRICT:
        return
    sides = [list(linear_parts(side, partial(_has_a_sum_as_factor, run))) for side in goal.args]
    options = {
        symbol: [symbol] * (symbol in run.sums) + other_forms(run, symbol)
        for side in sides
        for _, part in side
        for symbol in parts_of(part, "*")
        if symbol.op == "name"
    }
    found = [s for each in options.values() for s in symbols_of(*each) if s in run.sums]
    spans = dict.fromkeys(run.sums[symbol][0] for symbol in found)
    for span in sorted(spans, key=lambda span: span.index.is_round):  # arms are quicker to try
        terms = {
            symbol: term
            for symbol, each in options.items()
            for expansion in each
            if (term := _as_one_term(run, span, expansion)) is not None
        }
        coefficients = [constant for side in sides for constant, _ in side]
        if not terms or span.index in run.labels(*coefficients, *(p for s in sides for _, p in s)):
            continue
        parts = [[_split(c, part, terms) for c, part in side] for side in sides]
        summed = [_added(term for term, _ in side) for side in parts]
        rests = [_added(rest for _, rest in side) for side in parts]
        spreads = (map(spread, rests) for spread in _spreads(run, span, summed))
        for left, right in dict.fromkeys(map(tuple, spreads)):
            yield node(goal.op, summed[0] + left, summed[1] + right)


def _spreads(run: AnyRun, span: Span, summed: Sequence[Term]) -> list[Callable[[Term], Term]]:
    """Ways to write what is no sum as one. Each gives a term whose sum over the span is it."""
    size = run.size(span)

    def evenly(rest: Term) -> Term:
        return collected(rest / size)

    if not span.index.is_round:
        is_target = run.name(CORE["is_target"], At(span.round, span.index))
        return [lambda rest: collected(rest * (ONE - is_target) / (size - 1)), evenly]
    s = run.name(CORE["t"], At(span.index, SOME_ARM))
    coefficients = set(subterms(*summed)) - {size}

    def at_round(rest: Term, round: Term) -> Term:
        """Any of its T may become the round, as it need only be `rest` again in round T."""
        if rest in coefficients:
            return rest
        if rest.op in ("+", "*"):
            return make(rest.op, *[at_round(each, round) for each in rest.args])
        return replaced(rest, {size: round})

    def increments(rest: Term) -> Term:
        """They telescope, which is induction on the round."""
        if rest is ZERO:
            return rest
        return at_round(rest, s) - make("if", s > 1, at_round(rest, s - 1), 0)

    return [evenly, increments]


def _has_a_sum_as_factor(run: AnyRun, term: Term) -> bool:
    if term.op == "name":
        return term in run.sums or bool(run.expansions(term))
    return term.op in ("+", "*") and any(_has_a_sum_as_factor(run, each) for each in term.args)


def _added(terms: Iterable[Term]) -> Term:
    return collected(make("+", *terms))


def _as_one_term(run: AnyRun, span: Span, total: Term) -> Term | None:
    """The summand whose sum over the span is this total, if the total is such a sum."""
    own = {s: run.sums[s][1] for s in symbols_of(total) if s in run.sums and run.sums[s][0] == span}
    parts = list(linear_parts(total, lambda x: not own.keys().isdisjoint(symbols_of(x))))
    if not own or not all(part is ONE or part in own for _, part in parts):
        return None
    return _added(c * own.get(part, ONE / run.size(span)) for c, part in parts)


def _split(constant: Term, part: Term, terms: dict[Term, Term]) -> tuple[Term, Term]:
    """A product as one term of a sum, and as what is no sum. One of the two is 0."""
    factors = parts_of(part, "*")
    if (total := next((each for each in factors if each in terms), None)) is None:
        return ZERO, constant * part
    return make("*", constant, terms[total], *(each for each in factors if each != total)), ZERO


def summands(prover: Showing, span: Span, about: Sequence[Term]) -> dict[Term, Term]:
    sums = prover.run.sums
    return {s: sums[s][1] for s in prover.sums_in(*about) if sums[s][0] == span}


def swaps(run: AnyRun, about: Sequence[Term]) -> Iterator[Term]:
    """Each sum over arms is equal to its other forms."""
    for total in symbols_of(*about):
        if total in run.sums:
            yield from map(total.equals, other_forms(run, total))


def summed_premises(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    """A premise that holds for every term holds for the sums."""
    run = prover.run
    arms = [each for each in run.labels(*about) if not each.is_round and not each.round]
    for where, relation in dict.fromkeys(
        prover.instances_over(span, sorted(arms, key=str) or [SOME_ARM])
    ):
        if relation.op not in NOT_STRICT or span.index not in run.labels(relation):
            continue
        if (where is TRUE or prover.shows_directly(where)) and prover.is_defined(relation):
            yield make(relation.op, *[run.total(span, side) for side in relation.args])


def extremes(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    """The largest term is at least the mean, and the least is at most that."""
    run, labels = prover.run, prover.run.labels(about[0])
    for extreme in list(run.extremes.values()):
        if extreme.label in labels and extreme.span == span:
            places = extreme.place(span.index), extreme.place(extreme.label)
            term, best = (run.term(extreme.operand, place) for place in places)
            order = "<=" if extreme.sign > 0 else ">="
            yield make(order, run.total(span, term), run.size(span) * best)


def cauchy_schwarz(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    present, size = summands(prover, span, about), prover.run.size(span)
    if len(present) > _MOST_SUMS:
        return
    shows = partial(prover.shows_directly, with_premises=False)
    everything = {**present, size: ONE}
    for total, a in everything.items():
        others = [pair for pair in everything.items() if pair[0] != total]
        for (first, b), (second, c) in itertools.combinations(others, 2):
            if all(map(shows, (b >= 0, c >= 0, collected(a * a) <= collected(b * c)))):
                yield from (first >= 0, second >= 0)
                yield total * total <= first * second
                yield total <= normal(node("sqrt", first * second))


def jensen(
    prover: Showing, span: Span, about: Sequence[Term], with_squares: bool = False
) -> Iterator[Term]:
    """For logarithms, roots, squares and exponentials, over all terms or those that flags mark."""
    run = prover.run
    for total, summand in summands(prover, span, about).items():
        flags = [each for each in parts_of(summand, "*") if _is_of_flags(run, each)]
        curved, *others = [each for each in parts_of(summand, "*") if each not in flags] or [ONE]
        exponent = curved.right.data if curved.op == "power" and curved.right.op == "number" else 0
        is_concave, weight = curved.op == "log" or 0 < exponent < 1, make("*", *flags)
        if others or not (is_concave or curved.op == "exp" or (with_squares and exponent == 2)):
            continue
        if flags and not prover.shows_directly(weight >= 0, with_premises=False):
            continue
        inner, *rest = curved.args
        size, inside = run.total(span, weight), run.total(span, weight * inner)
        at_the_mean = size * make(curved.op, collected(inside / size), *rest)
        found = [total <= at_the_mean if is_concave else at_the_mean <= total]
        found += [make("<" if curved.op == "log" else "<=", 0, inside)] if is_concave else []
        yield from ((size > 0) >> each for each in found) if flags else found
        yield from [(size > 0) | total.equals(0)] if flags else ()


def _is_of_flags(run: AnyRun, term: Term) -> bool:
    readings = [run.readings.get(each) for each in symbols_of(term)]
    return all(each and each.core_name in PICKED_BY for each in readings)


def orders(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    """A sum is at most another if each of its terms is."""
    present = {**summands(prover, span, about), ZERO: ZERO}
    present[prover.run.size(span)] = ONE
    if len(present) <= _MOST_SUMS + 2:
        for (first, a), (second, b) in itertools.permutations(present.items(), 2):
            if symbols_of(a, b) and prover.shows_directly(a <= b):
                yield first <= second


def mean(run: AnyRun, formula: Term) -> Term:
    """The expectation of a formula, with an unknown for that of each random part."""

    def varies(term: Term) -> bool:
        names = [run.readings[x].name for x in symbols_of(term) if x in run.readings]
        return bool(run.labels(term)) or any(x.is_fixed and is_random(x) for x in names)

    return _added(
        constant * (part if part is ONE else run.symbol(("mean", part), f"E({text(part)})"))
        for constant, part in linear_parts(formula, varies)
    )
