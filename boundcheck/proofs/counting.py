"""Sums over rounds that are series in a count: in the round, or in an arm's pulls.

An arm's count after its pulls is 1, 2, 3 and so on, as the round is. So is the count of
all pulls of other arms than the target.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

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
        if spares_the_target and (h := _of_other_pulls(run, span, term)) is not None:
            count = run.name(CORE["non_target_pulls"], At(span.round, SOME_ARM))
            yield from _facts(total.equals, h, _series(prover, count, is_fine))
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
            series = _series_of(prover, span, arm, spares_the_target, is_fine)
            yield from _facts(total.equals if larger is term else total.__le__, h, series)


def _facts(compared: Callable[[Term], Term], h: Term, series: Series) -> list[Term]:
    value = series.sum_of(h, Stretch())
    return [compared(value), *series.facts] if series.facts else []


def _of_other_pulls(run: AnyRun, span: Span, term: Term) -> Term | None:
    """The term of the nth pull of another arm than the target, if it depends only on n."""
    now, after = At(span.index, SOME_ARM), At(span.index, SOME_ARM, after=True)
    counts = {run.name(CORE["M"], now): INDEX - 1, run.name(CORE["M"], after): INDEX}
    counts[run.name(CORE["non_target_pulls"], now)] = INDEX
    varying = set(_varying(run, span, term))
    return replaced(term, counts) if varying and varying <= counts.keys() else None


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


def _series(prover: Showing, count: Term, is_fine: bool, *key: object) -> Series:
    def unknown(h: Term, stretch: Stretch) -> Term:
        return prover.run.symbol((count, h, stretch, *key), "a series")

    return Series(count, prover.run.whole, prover.shows_directly, unknown, is_fine=is_fine)


def _series_of(
    prover: Showing, span: Span, arm: Label | None, spares_the_target: bool, is_fine: bool
) -> Series:
    """Of the rounds, of one arm's pulls, or for the pulled arm the total of every arm's."""
    run, arms = prover.run, Span.of_arms(span.round)
    if arm is None:
        return _series(prover, run.size(span), is_fine)
    if arm != picked("pulled", span.index):
        return _series(prover, run.name(CORE["N_i"], At(span.round, arm, after=True)), is_fine)
    at = At(span.round, arms.index, after=True)
    weight = ONE - run.name(CORE["is_target"], at) if spares_the_target else ONE
    series = _series(prover, run.name(CORE["N_i"], at), is_fine, weight)
    return replace(series, most=run.size(span), added=lambda x: run.total(arms, weight * x))
