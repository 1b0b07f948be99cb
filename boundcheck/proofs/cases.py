"""Sums a premise that holds only in some rounds, or only at some arms, over just those."""

from collections.abc import Iterator, Sequence
from functools import partial

from boundcheck.claims.core import CORE
from boundcheck.formulas.terms import COMPARISONS, ONE, TRUE, Term, make, parts_of, unique
from boundcheck.proofs.any_run import SOME_ARM, AnyRun, Span, linear_parts
from boundcheck.proofs.counting import is_of_counts
from boundcheck.proofs.grounding import At
from boundcheck.proofs.sums import NOT_STRICT, Showing, summands

_MOST_GUARDS = 2


def summed_by_case(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    """Over rounds, the cases are the two sides of a premise's threshold on a count."""
    rule = _over_rounds if span.index.is_round else _over_other_arms
    return rule(prover, span, about)


def _over_rounds(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    run, present = prover.run, summands(prover, span, about)
    arms = sorted((each for each in run.labels(*present.values()) if not each.is_round), key=repr)
    instances = _summable(prover, span, prover.instances_over(span, arms or [SOME_ARM]))
    guards = unique(
        part
        for where, _ in instances
        for part in parts_of(where, "and")
        if part.op in COMPARISONS and is_of_counts(run, span, part) and prover.is_defined(part)
    )[:_MOST_GUARDS]
    if not (guards or any(is_of_counts(run, span, x) for _, r in instances for x in r.args)):
        return
    for case in [each for guard in guards for each in (guard, ~guard)] or [TRUE]:
        over = partial(_over_a_case, run, span, case)
        for where, relation in instances:
            is_given = where in (TRUE, case) or prover.shows_directly(case >> where)
            if is_given and prover.is_defined(make("if", case, make("+", *relation.args), 0)):
                yield make(relation.op, *map(over, relation.args))
        for summand in present.values():
            if prover.shows_directly(summand >= 0, with_premises=False):
                yield over(summand) >= 0
            if prover.shows_directly(summand <= 1, with_premises=False):
                yield over(summand) <= over(ONE)
    for guard in guards:
        for summand in (ONE, *present.values()):
            both = [_over_a_case(run, span, case, summand) for case in (guard, ~guard)]
            yield run.total(span, summand).equals(make("+", *both))


def _over_a_case(run: AnyRun, span: Span, case: Term, summand: Term) -> Term:
    parts = linear_parts(summand, lambda term: span.index in run.labels(term))
    return make("+", *[c * run.total(span, make("if", case, part, 0)) for c, part in parts])


def _over_other_arms(prover: Showing, span: Span, about: Sequence[Term]) -> Iterator[Term]:
    """A premise about each arm's own sum, which is then swapped."""
    run = prover.run
    is_target = run.name(CORE["is_target"], At(span.round, span.index))
    for where, relation in _summable(prover, span, prover.instances_over(span, [])):
        if not prover.sums_in(relation) or not prover.is_defined(relation):
            continue
        for weight in (ONE, ONE - is_target):
            if where is TRUE or prover.shows_directly(weight.equals(0) | where):
                yield make(relation.op, *[run.total(span, weight * x) for x in relation.args])


def _summable(
    prover: Showing, span: Span, instances: Sequence[tuple[Term, Term]]
) -> list[tuple[Term, Term]]:
    return [
        (where, relation)
        for where, relation in dict.fromkeys(instances)
        if relation.op in NOT_STRICT and span.index in prover.run.labels(relation)
    ]
