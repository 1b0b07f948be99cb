"""Sums over rounds that are series in a count: in the round, or in an arm's pulls.

An arm's count after its pulls is 1, 2, 3 and so on, as the round is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from boundcheck.claims.core import CORE
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.structure import normal, unfolded
from boundcheck.formulas.terms import BINDERS, ONE, ZERO, Term, replaced, subterms
from boundcheck.proofs.any_run import SOME_ARM, AnyRun, Label, Span, can_be_read, picked
from boundcheck.proofs.grounding import At, symbols_of
from boundcheck.proofs.series import INDEX, Series, Stretch
from boundcheck.proofs.sums import Showing, summands


def closed_forms(
    prover: Showing, span: Span, about: Sequence[Term], is_fine: bool = False
) -> Iterator[Term]:
    """Bounds on each such sum: the plainest, or with `is_fine` all that are known."""
    run, pulled = prover.run, picked("pulled", span.index)
    for total, summand in summands(prover, span, about).items() if span.index.is_round else ():
        term = normal(unfolded(summand))
        if term.op == "name" or any(x.op in BINDERS for x in subterms(term)):
            continue
        is_target = run.name(CORE["is_target"], At(span.index, pulled))
        spares_the_target = collected(replaced(term, {is_target: ONE})) is ZERO
        term = replaced(term, {is_target: ZERO}) if spares_the_target else term
        if not is_of_counts(run, span, term):
            continue
        arm, *others = {run.readings[x].arm for x in _varying(run, span, term)} - {None} or {None}
        if others or (spares_the_target and arm != pulled):
            continue
        # It is about to be summed over the arms, whose index must be free for that.
        if arm == pulled and Span.of_arms(span.round).index in run.labels(term):
            continue
        larger = _in_the_last_round(run, span, term, only_in_logs=arm is None)
        if larger is not term and not prover.shows_directly(term <= larger):
            continue
        if (h := _of_the_index(run, span, larger, arm)) is not None:
            series = replace(_series(prover, span, arm, spares_the_target), is_fine=is_fine)
            value = series.sum_of(h, Stretch())
            if series.facts:
                yield total.equals(value) if larger is term else total <= value
                yield from series.facts


def is_of_counts(run: AnyRun, span: Span, term: Term) -> bool:
    """Whether it changes from round to round only with the round and with the pulls."""
    readings = [run.readings.get(each) for each in _varying(run, span, term)]
    return bool(readings) and all(
        each and each.core_name in ("t", "N_i", "is_pulled") and each.round == span.index
        for each in readings
    )


def _varying(run: AnyRun, span: Span, term: Term) -> list[Term]:
    return [each for each in symbols_of(term) if span.index in run.labels(each)]


def _in_the_last_round(run: AnyRun, span: Span, term: Term, only_in_logs: bool) -> Term:
    """With log(T) for log(t), which is likely to make it larger."""
    last = {run.name(CORE["t"], At(span.index, SOME_ARM)): run.size(span)}
    if not only_in_logs:
        return replaced(term, last)
    return replaced(term, {x: replaced(x, last) for x in subterms(term) if x.op == "log"})


def _of_the_index(run: AnyRun, span: Span, term: Term, arm: Label | None) -> Term | None:
    """The term of the nth round, or of the arm's nth pull if it is 0 in the other rounds."""
    if arm is None:
        return replaced(term, {run.name(CORE["t"], At(span.index, SOME_ARM)): INDEX})
    before, after = (run.name(CORE["N_i"], At(span.index, arm, after=x)) for x in (False, True))
    values = {before: INDEX - 1, after: INDEX}
    if arm == picked("pulled", span.index):
        return replaced(term, values)
    flag = run.name(CORE["is_pulled"], At(span.index, arm))
    is_one_arm = span.index not in arm.within and can_be_read(span.round, arm)
    if not is_one_arm or collected(replaced(term, {flag: ZERO})) is not ZERO:
        return None
    return replaced(term, {**values, flag: ONE})


def _series(prover: Showing, span: Span, arm: Label | None, spares_the_target: bool) -> Series:
    run = prover.run

    def unknown(*key: object) -> Term:
        return run.symbol((span, arm, spares_the_target, key), "a series")

    series = partial(Series, whole=run.whole, shows=prover.shows_directly, unknown=unknown)
    if arm is None:
        return series(run.size(span))
    if arm != picked("pulled", span.index):
        return series(run.name(CORE["N_i"], At(span.round, arm, after=True)))
    arms = Span.of_arms(span.round)
    at = At(span.round, arms.index, after=True)
    weight = ONE - run.name(CORE["is_target"], at) if spares_the_target else ONE
    return series(
        run.name(CORE["N_i"], at),
        most=run.size(span),
        added=lambda term: run.total(arms, weight * term),
    )
