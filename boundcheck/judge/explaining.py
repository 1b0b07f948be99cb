"""The words for the reasons behind a verdict. Nothing here decides anything."""

import math
from collections.abc import Sequence
from typing import assert_never

from boundcheck.judge import reasons
from boundcheck.judge.reasons import Plain, Reason

_PLAIN = {
    Plain.IS_A_RATE: "no finite run can confirm or refute a rate",
    Plain.NO_ROUND_IN_SCOPE: "no round was within its scope",
    Plain.INFINITE_BOUND: "the bound is infinite",
    Plain.BOUND_LOST_IN_ROUNDING: "the bound is smaller than the rounding of the terms that it is "
    "compared with",
    Plain.BOUND_OUTSIDE_RANGE: "the bound is outside the range",
    Plain.TIGHTEST_ROUND_IS_VACUOUS: "the bound comes closest where it is vacuous, and is looser "
    "where it says something",
    Plain.ROUNDING_COULD_EXPLAIN_IT: "but rounding, in a log's digits or between near-tied arms, "
    "could explain that",
    Plain.THE_LOG_MAY_BE_OF_ANOTHER_SCENARIO: "either the claim is wrong, or the scenario is not "
    "what made the log",
    Plain.REFUTATION_IS_MISSING: "the expected refutation did not appear",
}


def explained(grounds: Sequence[Reason]) -> str:
    return "; ".join(map(_clause, grounds))


def _clause(reason: Reason) -> str:
    match reason:
        case Plain():
            return _PLAIN[reason]
        case reasons.Departed(failures, departing, runs, exceeding):
            share = f"{departing:,} of {runs:,} runs depart"
            if exceeding is not None:
                share += f", and {exceeding:,} of those break the bound"
            return "; ".join([*failures, share])
        case reasons.Unmet(failures, failing, runs):
            share = f" (in {failing} of {runs} runs)" if failing < runs else ""
            return "; ".join(failures) + share
        case reasons.AppliesToSome(applicable, runs):
            return f"it applies to {applicable} of the {runs} runs"
        case reasons.NoBetterThanTrivial():
            return f"the bound is no better than the trivial {reason.trivial}{_extent(reason)}"
        case reasons.MayAlwaysFail(allowed):
            return f"the allowed failure rate is {allowed:.3g}"
        case reasons.Counted(violations, runs, allowed):
            return f"violated in {violations} of {runs} runs, at an allowed rate of {allowed:.3g}"
        case reasons.FirstViolation(run, round):
            return f"first in run {run}, round {round:,}"
        case reasons.Averaged(mean, runs, width):
            spread = f", and one run can be anywhere in a range of {width:g}" if width else ""
            return f"the mean of {runs} runs is {mean:.4g}{spread}"
        case reasons.TooFewRuns():
            return _runs_that_would_decide(reason)
    assert_never(reason)


def _extent(reason: reasons.NoBetterThanTrivial) -> str:
    if reason.until is not None:
        horizon = f"{reason.until:,}" if reason.until < 1e9 else f"{reason.until:.3g}"
        estimate = ", as a short run estimates it" if reason.is_estimated else ""
        return f" until T = {horizon}{estimate}"
    rounds = " in any round" if reason.is_per_round else ""
    if reason.uninformative == reason.runs:
        return rounds
    share = f"{reason.uninformative:,} of the {reason.runs:,} runs"
    return f"{rounds} {'of' if rounds else 'in'} {share}, though it is better in the others"


def _runs_that_would_decide(reason: reasons.TooFewRuns) -> str:
    if reason.needed is None:
        return "it is too close for any number of runs to decide"
    if reason.needed == math.inf:
        return "no number of runs can support so small a rate"
    return f"{'' if reason.is_exact else 'about '}{reason.needed:,.0f} runs would decide"
