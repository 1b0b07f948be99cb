"""The rules for sums over rounds and over arms. Each rests on a fact shown for every term."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import sympy as sp

from boundcheck.claims.core import CORE
from boundcheck.claims.expressions import text
from boundcheck.claims.proofs.any_run import SOME_ARM, AnyRun, Span, linear_parts
from boundcheck.claims.proofs.grounding import At, symbols_of
from boundcheck.claims.proofs.reading import rebuilt, substituted

if TYPE_CHECKING:
    from boundcheck.claims.proofs.prover import Prover

_MOST_SUMS = 5  # in one span, for the rules that try pairs and triples
at_most = partial(sp.Le, evaluate=False)


def termwise(run: AnyRun, goal: sp.Basic) -> Iterator[sp.Basic]:
    """Inequalities about one term, each of which gives the goal when it is summed."""
    if not isinstance(goal, sp.Le | sp.Ge | sp.Eq):
        return
    sides = [list(linear_parts(side, partial(_has_a_sum_as_factor, run))) for side in goal.args]
    options = {
        symbol: [symbol] if symbol in run.sums else run.expansions(symbol)
        for side in sides
        for _, part in side
        for symbol in sp.Mul.make_args(part)
        if symbol.is_Symbol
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
        summed = [sp.Add(*(term for term, _ in side)) for side in parts]
        rests = [sp.Add(*(rest for _, rest in side)) for side in parts]
        spreads = (map(spread, rests) for spread in _spreads(run, span, summed))
        for left, right in dict.fromkeys(map(tuple, spreads)):
            yield goal.func(summed[0] + left, summed[1] + right, evaluate=False)


def _spreads(
    run: AnyRun, span: Span, summed: Sequence[sp.Expr]
) -> list[Callable[[sp.Expr], sp.Expr]]:
    """Ways to write what is no sum as one. Each gives a term whose sum over the span is it."""
    size = run.size(span)
    if not span.index.is_round:
        is_target = run.name(CORE["is_target"], At(span.round, span.index))
        return [lambda rest: rest * (1 - is_target) / (size - 1), lambda rest: rest / size]
    s = run.name(CORE["t"], At(span.index, SOME_ARM))
    coefficients = {factor for side in summed for factor in sp.preorder_traversal(side)} - {size}

    def at_round(rest: sp.Expr, round: sp.Expr) -> sp.Expr:
        """Any of its T may become the round, as it need only be `rest` again in round T."""
        if rest in coefficients:
            return rest
        if rest.is_Add or rest.is_Mul:
            return rebuilt(rest, [at_round(each, round) for each in rest.args])
        return substituted(rest, {size: round})

    def increments(rest: sp.Expr) -> sp.Expr:
        """They telescope, which is induction on the round."""
        if rest == 0:
            return rest
        before = sp.Piecewise((at_round(rest, s - 1), s > 1), (0, True), evaluate=False)
        return sp.Add(at_round(rest, s), sp.Mul(-1, before, evaluate=False), evaluate=False)

    return [lambda rest: rest / size, increments]


def _has_a_sum_as_factor(run: AnyRun, node: sp.Expr) -> bool:
    if node.is_Symbol:
        return node in run.sums or bool(run.expansions(node))
    return (node.is_Add or node.is_Mul) and any(_has_a_sum_as_factor(run, a) for a in node.args)


def _as_one_term(run: AnyRun, span: Span, total: sp.Expr) -> sp.Expr | None:
    """The summand whose sum over the span is this total, if the total is such a sum."""
    own = {s: run.sums[s][1] for s in symbols_of(total) if s in run.sums and run.sums[s][0] == span}
    parts = list(linear_parts(total, lambda node: not own.keys().isdisjoint(symbols_of(node))))
    if not own or not all(part == 1 or part in own for _, part in parts):
        return None
    return sp.Add(*(c * own.get(part, 1 / run.size(span)) for c, part in parts))


def _split(
    constant: sp.Expr, part: sp.Expr, terms: dict[sp.Symbol, sp.Expr]
) -> tuple[sp.Expr, sp.Expr]:
    """A product as one term of a sum, and as what is no sum. One of the two is 0."""
    factors = sp.Mul.make_args(part)
    if (total := next((each for each in factors if each in terms), None)) is None:
        return sp.S.Zero, constant * part
    return sp.Mul(constant, terms[total], *(each for each in factors if each != total)), sp.S.Zero


def _summands(prover: "Prover", span: Span, about: Sequence[sp.Basic]) -> dict[sp.Expr, sp.Expr]:
    sums = prover.run.sums
    return {s: sums[s][1] for s in prover.sums_in(*about) if sums[s][0] == span}


def summed_premises(prover: "Prover", span: Span, about: Sequence[sp.Basic]) -> Iterator[sp.Basic]:
    """A premise that holds for every term holds for the sums."""
    run = prover.run
    arms = [each for each in run.labels(*about) if not each.is_round and not each.round]
    for where, relation in dict.fromkeys(
        prover.instances_over(span, sorted(arms, key=str) or [SOME_ARM])
    ):
        if not isinstance(relation, sp.Le | sp.Ge | sp.Eq) or span.index not in run.labels(
            relation
        ):
            continue
        if (where is sp.true or prover.shows_directly(where)) and prover.is_defined(relation):
            yield relation.func(*(run.total(span, side) for side in relation.args), evaluate=False)


def inequalities(prover: "Prover", span: Span, about: Sequence[sp.Basic]) -> Iterator[sp.Basic]:
    """Cauchy-Schwarz, and Jensen's inequality for logarithms, roots and exponentials."""
    summands, size = _summands(prover, span, about), prover.run.size(span)
    if len(summands) > _MOST_SUMS:
        return
    shows = partial(prover.shows_directly, with_premises=False)
    everything = {**summands, size: sp.S.One}
    for total, a in everything.items():
        others = [pair for pair in everything.items() if pair[0] != total]
        for (first, b), (second, c) in itertools.combinations(others, 2):
            if all(map(shows, (at_most(0, b), at_most(0, c), at_most(a**2, b * c)))):
                yield from (at_most(0, first), at_most(0, second))
                yield at_most(total**2, first * second)
                yield at_most(total, sp.sqrt(first * second))
    for total, summand in summands.items():
        is_root = summand.is_Pow and summand.exp.is_Rational and 0 < summand.exp < 1
        if is_root or isinstance(summand, sp.log | sp.exp):
            inner, *rest = summand.args
            at_the_mean = size * summand.func(prover.run.total(span, inner) / size, *rest)
            is_convex = isinstance(summand, sp.exp)
            yield at_most(at_the_mean, total) if is_convex else at_most(total, at_the_mean)
            if not is_convex:
                yield (at_most if is_root else sp.Lt)(0, prover.run.total(span, inner))


def orders(prover: "Prover", span: Span, about: Sequence[sp.Basic]) -> Iterator[sp.Basic]:
    """A sum is at most another if each of its terms is."""
    summands = {**_summands(prover, span, about), sp.S.Zero: sp.S.Zero}
    summands[prover.run.size(span)] = sp.S.One
    if len(summands) <= _MOST_SUMS + 2:
        for (first, a), (second, b) in itertools.permutations(summands.items(), 2):
            if symbols_of(a, b) and prover.shows_directly(at_most(a, b)):
                yield at_most(first, second)


def mean(run: AnyRun, formula: sp.Expr) -> sp.Expr:
    """The expectation of a formula, with an unknown for that of each random part."""
    return sp.Add(
        *(
            constant * (1 if part == 1 else run.symbol(("mean", part), f"E({text(part)})"))
            for constant, part in linear_parts(formula, lambda node: bool(run.labels(node)))
        )
    )
