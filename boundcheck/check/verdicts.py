"""From the outcomes of all the runs to one of the five verdicts. docs/verdicts.md has the rules."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import sympy as sp

from boundcheck.check import statistics
from boundcheck.check.selection import Selected
from boundcheck.check.tracking import Outcome, RunRecord
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import text, unfolded
from boundcheck.claims.judging import informative_from
from boundcheck.errors import InputError
from boundcheck.sim.parts import Array

Verdict = Literal["inapplicable", "refuted", "vacuous", "holds", "inconclusive"]
_IN_DOUBT = "but rounding, in a log's digits or between near-tied arms, could explain that"


@dataclass(frozen=True, kw_only=True)
class Result:
    """One claim on one scenario. docs/results.md describes each field."""

    claim: str
    scenario: str
    verdict: Verdict
    expected: bool
    unexpected: bool
    reason: str
    bound: float | None
    observed: float | None
    ratio: float | None
    trivial: float | None
    runs: int
    violations: int
    allowed: float | None
    provenance: str
    link: bool
    observable: str
    run: int | None
    round: int | None
    non_target_pulls: int | None
    applicable_runs: int
    informative_runs: int
    covered_runs: int | None
    caveat: str | None
    constants: list[dict[str, float]] = field(default_factory=list)


def allowed_rate(claim: Claim, parameters: Mapping[str, float]) -> float:
    rate = float(Scope(parameters.__getitem__)(claim.failure))
    if claim.is_event and math.isnan(rate):  # outside its hypotheses, as at sigma = 0
        return 1.0
    if not rate >= 0:
        raise InputError(f"claim {claim.id!r}: failure is {rate:g}; it must be a probability")
    if rate == 0 and claim.failure != 0:  # exp(-1000) rounds to 0, but is no sure claim
        formula = unfolded(claim.failure)
        values = {symbol: parameters[symbol.name] for symbol in formula.free_symbols}
        return 0.0 if formula.xreplace(sp.Dict(values)).evalf().is_zero else math.ulp(0)
    return rate


def runs_for_holds(claim: Claim, parameters: Mapping[str, float]) -> float:
    """The fewest runs that could give `holds`."""
    if claim.kind == "rate":
        return math.inf
    if claim.kind == "expectation":
        share = _share_of_the_range(claim, parameters)
        # A mean of zero, the best case, never happens: plan for half of the bound.
        return statistics.runs_to_support_mean(share / 2, share) if share > 0 else math.inf
    if (allowed := allowed_rate(claim, parameters)) > 0:
        return statistics.fewest_runs(allowed)
    return 1 if claim.algebra and claim.when == "every round" else statistics.RUNS_FOR_A_SURE_CLAIM


def runs_for_refuted(claim: Claim, parameters: Mapping[str, float]) -> float:
    """The fewest runs that could give `refuted`."""
    if claim.kind == "rate":
        return math.inf
    if claim.kind == "expectation":
        return statistics.runs_to_refute_mean(np.ones(1), _share_of_the_range(claim, parameters))
    return statistics.fewest_runs_to_refute(allowed_rate(claim, parameters))


def _share_of_the_range(claim: Claim, parameters: Mapping[str, float]) -> float:
    low, limit, high = _mean_terms(claim, parameters)
    return (limit - low) / (high - low)


def judge(selected: Selected, scenario: str, records: Sequence[RunRecord], position: int) -> Result:
    """`position` is the claim's place in each record's outcomes."""
    claim, runs = selected.claim, len(records)
    outcomes = [record.outcomes[position] for record in records]
    departures = [outcome.departure for outcome in outcomes if outcome.departure]
    if selected.mismatch:
        departures = []
    met = [i for i, outcome in enumerate(outcomes) if not (outcome.unmet or departures)]
    is_applicable = 2 * len(met) >= runs
    shown = met if is_applicable else range(runs)
    points = {i: point for i in shown if (point := outcomes[i].tightest)}
    tightest = max(points, key=lambda i: points[i].excess, default=None)
    point = None if tightest is None else points[tightest]
    observed, bound = (point.observed, point.bound) if point else (None, None)
    violated = [i for i in met if outcomes[i].first_violation and claim.kind == "probability"]
    informative = sum(outcomes[i].is_informative for i in shown)
    allowed = None
    if claim.kind == "probability" and selected.is_measurable:
        # With a rate that varies by instance, the binomial at the mean rate has the wider tails.
        rates = [allowed_rate(claim, outcome.parameters) for outcome in outcomes]
        allowed = rates[0] if min(rates) == max(rates) else float(np.mean(rates))
        if claim.is_event and points and {p.observed for p in points.values()} <= {0, 1}:
            observed = float(np.mean([point.observed for point in points.values()]))
    elif claim.kind == "expectation" and points:
        observed = float(np.mean([point.observed for point in points.values()]))
        bound = float(np.mean([point.bound for point in points.values()]))
    else:
        bound = None

    vacuous = None
    if claim.kind != "rate" and 2 * informative < len(shown):
        vacuous = _why_vacuous(claim, None if tightest is None else outcomes[tightest].parameters)
        if any(outcomes[i].is_lost_in_rounding for i in shown):
            vacuous = "the bound is smaller than the rounding of the terms that it is compared with"
    verdict: Verdict
    if departures:
        first = next(outcome for outcome in outcomes if outcome.departure)
        verdict, reason = "inapplicable", "; ".join([departures[0], *first.unmet])
    elif not is_applicable:
        verdict, reason = "inapplicable", _why_inapplicable(outcomes)
        reason += f"; also {vacuous}" if vacuous and point and not selected.mismatch else ""
    elif claim.kind == "rate":
        verdict, reason = "inconclusive", "no finite run can confirm or refute a rate"
    elif claim.kind == "expectation":
        verdict, reason = _judge_mean(claim, outcomes, vacuous)
    else:
        needed = runs_for_holds(claim, outcomes[0].parameters)
        verdict, reason = _judge_rate(outcomes, violated, allowed or 0, needed, vacuous)
        if verdict == "refuted":
            run, violation = violated[0], outcomes[violated[0]].first_violation
            assert violation
            reason += f"; first in run {records[run].label or run}, round {violation.round:,}"
    if verdict == "refuted" and not _survives_doubt(outcomes, violated, allowed):
        verdict, reason = "inconclusive", f"{reason}; {_IN_DOUBT}"
    if is_applicable and len(met) < runs:
        reason += f"; it applies to {len(met)} of the {runs} runs"

    could_refute = allowed is None or statistics.refutes(runs, runs, allowed)
    is_missing = selected.expected and verdict != "refuted" and could_refute
    is_missing = is_missing and not selected.may_not_appear
    expected = selected.expected or (verdict == "refuted" and selected.is_known_false)
    covered = sum(not (outcome.uncovered or outcome.departure) for outcome in outcomes)
    is_tested = selected.is_of_the_declared_agent and not selected.mismatch
    return Result(
        claim=claim.id,
        scenario=scenario,
        verdict=verdict,
        expected=expected,
        unexpected=is_missing or (verdict == "refuted" and not expected),
        reason=f"the expected refutation did not appear: {reason}" if is_missing else reason,
        bound=bound,
        observed=observed,
        ratio=ratio_of(claim, observed, bound),
        trivial=point.trivial if point and claim.when == "horizon" else None,
        runs=runs,
        violations=len(violated),
        allowed=allowed,
        provenance=claim.provenance,
        link=claim.is_step,
        observable=text(claim.observed),
        run=tightest,
        round=point.round if point else None,
        non_target_pulls=None if tightest is None else records[tightest].totals.non_target_pulls,
        applicable_runs=len(met),
        informative_runs=informative,
        covered_runs=covered if is_tested or selected.conditions is not None else None,
        caveat=claim.caveat,
    )


def _survives_doubt(
    outcomes: Sequence[Outcome], violated: list[int], allowed: float | None
) -> bool:
    """Whether a refutation stands without the runs that rounding could explain."""
    if allowed is None:
        return not any(outcome.is_in_doubt for outcome in outcomes)
    firm = sum(not outcomes[i].is_in_doubt for i in violated)
    return statistics.refutes(firm, len(outcomes), allowed)


def ratio_of(claim: Claim, observed: float | None, bound: float | None) -> float | None:
    """Above 1 is on the wrong side of the bound."""
    if observed is None or bound is None:
        return None
    above, below = (bound, observed) if claim.relation == ">=" else (observed, bound)
    return above / below if below > 0 and above >= 0 else None


def _why_inapplicable(outcomes: Sequence[Outcome]) -> str:
    failing = [outcome for outcome in outcomes if outcome.unmet]
    reason = "; ".join(failing[0].unmet)
    if len(failing) < len(outcomes):
        return f"{reason} (in {len(failing)} of {len(outcomes)} runs)"
    return reason


def _why_vacuous(claim: Claim, parameters: Mapping[str, float] | None) -> str:
    if parameters is None:
        return "no round was within its scope"
    if claim.trivial is None:
        return "the bound is infinite"
    reason = f"the bound is no better than the trivial {text(claim.trivial)}"
    first = informative_from(claim, parameters, claim.bound, start=parameters["T"])
    if first is not None and first > parameters["T"]:
        return f"{reason} until T = {first:,}" if first < 1e9 else f"{reason} until T = {first:.3g}"
    return reason if claim.when == "horizon" else f"{reason} in any round"


def _judge_rate(
    outcomes: Sequence[Outcome],
    violated: list[int],
    allowed: float,
    needed: float,
    vacuous: str | None,
) -> tuple[Verdict, str]:
    runs, violations = len(outcomes), len(violated)
    count = f"violated in {violations} of {runs} runs, at an allowed rate of {allowed:.3g}"
    if statistics.refutes(violations, runs, allowed):
        return "refuted", count
    if allowed >= 1:
        return "vacuous", f"the allowed failure rate is {allowed:.3g}"
    if vacuous:
        return "vacuous", vacuous
    if statistics.supports(violations, runs, allowed) if allowed else runs >= needed:
        return "holds", count
    more = statistics.runs_to_decide(violations, runs, allowed) if allowed else needed
    if more == math.inf:
        return "inconclusive", f"{count}: no number of runs can support so small a rate"
    if more is None:
        return "inconclusive", f"{count}: too close to that rate for any number of runs"
    number = f"about {more:,}" if violations else f"{more:,}"
    return "inconclusive", f"{count}; {number} runs would decide"


def _mean_terms(claim: Claim, parameters: Mapping[str, float]) -> tuple[float, float, float]:
    """Range and bound, negated for a lower bound so that the claim reads "mean <= limit"."""
    assert claim.range
    scope = Scope(parameters.__getitem__)
    low, high, limit = (float(scope(part)) for part in (*claim.range, claim.bound))
    if not (low < high and math.isfinite(high - low) and not math.isnan(limit)):
        raise InputError(f"claim {claim.id!r}: range [{low:g}, {high:g}] and bound {limit:g} fail")
    return (-high, -limit, -low) if claim.relation == ">=" else (low, limit, high)


def _judge_mean(
    claim: Claim, outcomes: Sequence[Outcome], vacuous: str | None
) -> tuple[Verdict, str]:
    rows = [
        (*_mean_terms(claim, outcome.parameters), outcome.tightest.observed)
        for outcome in outcomes
        if outcome.tightest and not outcome.unmet
    ]
    if not rows:
        return "vacuous", str(vacuous)
    lows, limits, highs, observed = np.array(rows).T
    values: Array = -observed if claim.relation == ">=" else observed
    slack = ROUNDING * (highs - lows)
    if (outside := (values < lows - slack) | (values > highs + slack)).any():
        raise InputError(f"claim {claim.id!r}: a run gave {observed[outside][0]:g}, outside range")
    low, width = lows.min(), highs.max() - lows.min()
    scaled, limit = np.clip((values - low) / width, 0, 1), (limits.mean() - low) / width
    mean = f"the mean of {len(rows)} runs is {observed.mean():.4g}"
    if statistics.mean_refutes(scaled, limit):
        return "refuted", mean
    if vacuous or limit >= 1:
        return "vacuous", vacuous or "the bound is outside the range"
    to_support = statistics.runs_to_support_mean(scaled.mean(), limit)
    if len(rows) >= to_support:
        return "holds", mean
    more = min(to_support, statistics.runs_to_refute_mean(scaled, limit))
    advice = f"about {more:,.0f} runs would decide" if more < math.inf else "too close to decide"
    return "inconclusive", f"{mean}, and one run can be anywhere in a range of {width:g}; {advice}"
