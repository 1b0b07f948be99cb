"""Whether a claim speaks about a set of runs. Every command asks here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from boundcheck.claims.judging import Failure, beats_trivial, failed_hypothesis
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.structure import inputs_of
from boundcheck.judge.reasons import Departed, Unmet
from boundcheck.judge.selection import Selected
from boundcheck.judge.tracking import Outcome


@dataclass(frozen=True)
class Forecast:
    """What a run's parameters and totals tell of a claim, without its single rounds."""

    applies: bool | None
    """None if only the single rounds can tell."""
    failures: tuple[str, ...]
    """Why it does not apply."""
    is_vacuous: bool


def is_half_or_more(count: int, runs: int) -> bool:
    return 2 * count >= runs


def obstacle(selected: Selected, outcomes: Sequence[Outcome]) -> Departed | Unmet | None:
    """Why the claim does not apply, if it does not.

    A hypothesis may be random, so half of the runs are enough. But an agent or an attack that
    departs in one run is another algorithm, and its other runs are no fair sample of anything.
    """
    departing = [each for each in outcomes if each.departure or each.uncovered]
    if departing and not selected.mismatch:
        first, exceeding = departing[0], sum(bool(each.first_violation) for each in departing)
        return Departed(
            tuple(map(str, filter(None, [first.departure, *first.unmet]))),
            len(departing),
            len(outcomes),
            exceeding if selected.claim.kind == "probability" and first.tightest else None,
        )
    failing = [each for each in outcomes if each.unmet]
    if is_half_or_more(len(outcomes) - len(failing), len(outcomes)):
        return None
    return Unmet(tuple(map(str, failing[0].unmet)), len(failing), len(outcomes))


def forecast(selected: Selected, runs: Sequence[Mapping[str, float]]) -> Forecast:
    """`runs` has the values that are known of each run: its parameters, and any totals."""
    claim, known = selected.claim, runs[0].keys()
    scopes = [Scope(values.__getitem__) for values in runs]
    readable = [each for each in claim.hypotheses if inputs_of(each.comparison) <= known]

    def outcome(scope: Scope) -> Outcome:
        mismatch = Failure(selected.mismatch) if selected.mismatch else None
        failures = [mismatch, *(failed_hypothesis(each, scope) for each in readable)]
        return Outcome(unmet=tuple(dict.fromkeys(filter(None, failures))))

    is_vacuous = False
    trivial = claim.trivial_from(known)
    if trivial is not None and inputs_of(claim.bound) <= known:
        beats = [beats_trivial(claim, scope(claim.bound), scope(trivial)) for scope in scopes]
        is_vacuous = not is_half_or_more(sum(map(bool, beats)), len(runs))
    if found := obstacle(selected, list(map(outcome, scopes))):
        return Forecast(False, found.failures, is_vacuous)
    needs_rounds = selected.conditions or claim.given or len(readable) < len(claim.hypotheses)
    return Forecast(None if needs_rounds else True, (), is_vacuous)
