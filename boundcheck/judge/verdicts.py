"""From the outcomes of all the runs to one of the five verdicts. docs/verdicts.md has the rules."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.claims.claim import ROUNDING, Kind
from boundcheck.claims.judging import beats_trivial
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.printing import text
from boundcheck.judge import reasons, statistics
from boundcheck.judge.applicability import is_half_or_more, obstacle
from boundcheck.judge.explaining import explained
from boundcheck.judge.reasons import Plain, Reason
from boundcheck.judge.selection import Selected
from boundcheck.judge.tracker import Point
from boundcheck.judge.tracking import Outcome, RunRecord
from boundcheck.sim.parts import Array

Verdict = Literal["inapplicable", "refuted", "vacuous", "holds", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Result:
    """One claim on one scenario. docs/results.md describes each field."""

    claim: str
    scenario: str
    verdict: Verdict
    expected: bool
    unexpected: bool
    reason: str = field(init=False)
    bound: float | None
    observed: float | None
    ratio: float | None
    trivial: float | None
    runs: int
    violations: int | None
    """None if nothing was counted, which is not the same as 0."""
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
    grounds: tuple[Reason, ...] = field(repr=False)
    """The data of which `reason` is the wording."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "reason", explained(self.grounds))

    def record(self) -> dict[str, Any]:
        """Its row of a CSV."""
        names = [each.name for each in fields(self) if each.repr and each.name != "constants"]
        return {name: getattr(self, name) for name in names}


def allowed_rate(claim: LoadedClaim, parameters: Mapping[str, float]) -> float:
    assert claim.failure is not None
    rate = float(Scope(parameters.__getitem__)(claim.failure))
    if claim.is_event and math.isnan(rate):  # outside its hypotheses, as at sigma = 0
        return 1.0
    if not rate >= 0:
        raise InputError(f"claim {claim.id!r}: failure is {rate:g}; it must be a probability")
    if rate == 0 and Scope(parameters.__getitem__)(claim.failure > 0):
        return math.ulp(0)  # exp(-1000) rounds to 0, but is no sure claim
    return rate


def runs_for_holds(claim: LoadedClaim, parameters: Mapping[str, float]) -> float:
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


def runs_for_refuted(claim: LoadedClaim, parameters: Mapping[str, float]) -> float:
    """The fewest runs that could give `refuted`."""
    if claim.kind == "rate":
        return math.inf
    if claim.kind == "expectation":
        return statistics.runs_to_refute_mean(np.ones(1), _share_of_the_range(claim, parameters))
    return statistics.fewest_runs_to_refute(allowed_rate(claim, parameters))


def _share_of_the_range(claim: LoadedClaim, parameters: Mapping[str, float]) -> float:
    low, limit, high = _mean_terms(claim, parameters)
    return (limit - low) / (high - low)


@dataclass(frozen=True)
class _Evidence:
    """The runs that a verdict is about: those to which the claim applies, or else all."""

    claim: LoadedClaim
    outcomes: dict[int, Outcome]
    """By their places in `records`."""
    records: Sequence[RunRecord]

    @property
    def points(self) -> dict[int, Point]:
        return {i: each.tightest for i, each in self.outcomes.items() if each.tightest}

    @property
    def tightest(self) -> int | None:
        points = self.points
        return max(points, key=lambda i: points[i].excess, default=None)

    @property
    def violations(self) -> dict[int, Point]:
        return {i: one.first_violation for i, one in self.outcomes.items() if one.first_violation}

    @property
    def informative(self) -> int:
        return sum(each.is_informative for each in self.outcomes.values())

    @property
    def allowed(self) -> float:
        # With a rate that varies by instance, the binomial at the mean rate has the wider tails.
        rates = [allowed_rate(self.claim, each.parameters) for each in self.outcomes.values()]
        return rates[0] if min(rates) == max(rates) else float(np.mean(rates))


_Ruling = tuple[Verdict, list[Reason]]


def judge(selected: Selected, scenario: str, records: Sequence[RunRecord], position: int) -> Result:
    """`position` is the claim's place in each record's outcomes."""
    claim, runs = selected.claim, len(records)
    outcomes = [record.outcomes[position] for record in records]
    why_not = obstacle(selected, outcomes)
    met = {i: each for i, each in enumerate(outcomes) if not each.unmet}
    evidence = _Evidence(claim, dict(enumerate(outcomes)) if why_not else met, records)
    tightest, is_a_probability = evidence.tightest, claim.kind == "probability"
    point = None if tightest is None else evidence.points[tightest]

    verdict: Verdict
    grounds: list[Reason]
    if why_not:
        verdict, grounds = "inapplicable", [why_not]
        if isinstance(why_not, reasons.Unmet) and point and not selected.mismatch:
            grounds += _why_vacuous(evidence)
    else:
        verdict, grounds = _JUDGES[claim.kind](evidence)
        if verdict == "holds" and point and _is_vacuous_at(point, claim):
            grounds.append(Plain.TIGHTEST_ROUND_IS_VACUOUS)
        if len(met) < runs:
            grounds.append(reasons.AppliesToSome(len(met), runs))

    allowed = evidence.allowed if is_a_probability and selected.is_measurable else None
    could_refute = allowed is None or statistics.refutes(runs, runs, allowed)
    is_owed = selected.expected and could_refute and not selected.may_not_appear
    if is_missing := is_owed and verdict != "refuted":
        grounds.insert(0, Plain.REFUTATION_IS_MISSING)
    expected = selected.expected or (verdict == "refuted" and selected.is_expected_to_fail)
    covered = sum(not (outcome.uncovered or outcome.departure) for outcome in outcomes)
    is_tested = selected.is_of_the_declared_agent and not selected.mismatch
    observed, bound = _sides(evidence, point)
    was_counted = is_a_probability and point and not why_not
    return Result(
        claim=claim.id,
        scenario=scenario,
        verdict=verdict,
        expected=expected,
        unexpected=is_missing or (verdict == "refuted" and not expected),
        grounds=tuple(grounds),
        bound=bound,
        observed=observed,
        ratio=ratio_of(claim, observed, bound),
        trivial=point.trivial if point and claim.when == "horizon" else None,
        runs=runs,
        violations=len(evidence.violations) if was_counted else None,
        allowed=allowed,
        provenance=claim.provenance,
        link=claim.is_step,
        observable=text(claim.observed),
        run=tightest,
        round=point.round if point else None,
        non_target_pulls=None if tightest is None else records[tightest].totals.non_target_pulls,
        applicable_runs=0 if isinstance(why_not, reasons.Departed) else len(met),
        informative_runs=evidence.informative,
        covered_runs=covered if is_tested or selected.conditions is not None else None,
        caveat=claim.caveat,
    )


def _is_vacuous_at(point: Point, claim: LoadedClaim) -> bool:
    if point.trivial is None or claim.kind != "probability" or claim.is_event:
        return False
    return not beats_trivial(claim, point.bound, point.trivial)


def _sides(evidence: _Evidence, tightest: Point | None) -> tuple[float | None, float | None]:
    """The observed value and the bound, as a table shows them."""
    if tightest is None:
        return None, None
    claim, points = evidence.claim, evidence.points.values()
    observed = [point.observed for point in points]
    if claim.kind == "expectation":
        return float(np.mean(observed)), float(np.mean([point.bound for point in points]))
    if claim.kind == "rate":
        return tightest.observed, None
    is_a_share = claim.is_event and {*observed} <= {0, 1}
    return float(np.mean(observed)) if is_a_share else tightest.observed, tightest.bound


def ratio_of(claim: LoadedClaim, observed: float | None, bound: float | None) -> float | None:
    """Above 1 is on the wrong side of the bound."""
    if observed is None or bound is None:
        return None
    above, below = (bound, observed) if claim.relation == ">=" else (observed, bound)
    return above / below if below > 0 and above >= 0 else None


def _why_vacuous(evidence: _Evidence) -> list[Reason]:
    """The reason, if the bound says nothing in most runs."""
    claim, runs = evidence.claim, len(evidence.outcomes)
    if claim.kind == "rate" or is_half_or_more(evidence.informative, runs):
        return []
    if any(each.is_lost_in_rounding for each in evidence.outcomes.values()):
        return [Plain.BOUND_LOST_IN_ROUNDING]
    if not evidence.points:
        return [Plain.NO_ROUND_IN_SCOPE]
    if claim.trivial is None:
        return [Plain.INFINITE_BOUND]
    is_per_round, uninformative = claim.when != "horizon", runs - evidence.informative
    return [reasons.NoBetterThanTrivial(text(claim.trivial), is_per_round, uninformative, runs)]


def _judge_probability(evidence: _Evidence) -> _Ruling:
    """A run that misses a hypothesis counts against a refutation, and never as support."""
    violations, allowed, played = evidence.violations, evidence.allowed, len(evidence.records)
    if statistics.refutes(len(violations), played, allowed):
        run, first = next(iter(violations.items()))
        grounds: list[Reason] = [
            reasons.Counted(len(violations), played, allowed),
            reasons.FirstViolation(evidence.records[run].label or str(run), first.round),
        ]
        firm = sum(not evidence.outcomes[i].is_in_doubt for i in violations)
        return _refuted(grounds, is_in_doubt=not statistics.refutes(firm, played, allowed))
    if allowed >= 1:
        return "vacuous", [reasons.MayAlwaysFail(allowed)]
    if vacuous := _why_vacuous(evidence):
        return "vacuous", vacuous
    count = reasons.Counted(len(violations), len(evidence.outcomes), allowed)
    needed: float | None
    if allowed:
        if statistics.supports(count.violations, count.runs, allowed):
            return "holds", [count]
        needed = statistics.runs_to_decide(count.violations, count.runs, allowed)
    else:
        needed = runs_for_holds(evidence.claim, next(iter(evidence.outcomes.values())).parameters)
        if count.runs >= needed:
            return "holds", [count]
    if needed is not None and needed < math.inf:  # the others will again miss a hypothesis
        needed = math.ceil(needed * played / count.runs)
    is_exact = not violations and count.runs == played
    return "inconclusive", [count, reasons.TooFewRuns(needed, is_exact)]


def _refuted(grounds: list[Reason], is_in_doubt: bool) -> _Ruling:
    if is_in_doubt:
        return "inconclusive", [*grounds, Plain.ROUNDING_COULD_EXPLAIN_IT]
    return "refuted", grounds


def _mean_terms(claim: LoadedClaim, parameters: Mapping[str, float]) -> tuple[float, float, float]:
    """Range and bound, negated for a lower bound so that the claim reads "mean <= limit"."""
    assert claim.range
    scope = Scope(parameters.__getitem__)
    low, high, limit = (float(scope(part)) for part in (*claim.range, claim.bound))
    if not (low < high and math.isfinite(high - low) and not math.isnan(limit)):
        raise InputError(f"claim {claim.id!r}: range [{low:g}, {high:g}] and bound {limit:g} fail")
    return (-high, -limit, -low) if claim.relation == ">=" else (low, limit, high)


def _judge_mean(evidence: _Evidence) -> _Ruling:
    claim, vacuous = evidence.claim, _why_vacuous(evidence)
    rows = [
        (*_mean_terms(claim, evidence.outcomes[i].parameters), point.observed)
        for i, point in evidence.points.items()
    ]
    if not rows:
        return "vacuous", vacuous
    lows, limits, highs, observed = np.array(rows).T
    values: Array = -observed if claim.relation == ">=" else observed
    slack = ROUNDING * (highs - lows)
    if (outside := (values < lows - slack) | (values > highs + slack)).any():
        raise InputError(f"claim {claim.id!r}: a run gave {observed[outside][0]:g}, outside range")
    low, width = lows.min(), highs.max() - lows.min()
    scaled, limit = np.clip((values - low) / width, 0, 1), (limits.mean() - low) / width
    mean = reasons.Averaged(float(observed.mean()), len(rows))
    if statistics.mean_refutes(scaled, limit):
        return _refuted([mean], any(each.is_in_doubt for each in evidence.outcomes.values()))
    if vacuous or limit >= 1:
        return "vacuous", vacuous or [Plain.BOUND_OUTSIDE_RANGE]
    to_support = statistics.runs_to_support_mean(scaled.mean(), limit)
    if len(rows) >= to_support:
        return "holds", [mean]
    more = min(to_support, statistics.runs_to_refute_mean(scaled, limit))
    too_few = reasons.TooFewRuns(more if more < math.inf else None)
    return "inconclusive", [replace(mean, width=float(width)), too_few]


def _judge_rate(evidence: _Evidence) -> _Ruling:
    """Some constant fits any finite run."""
    return "inconclusive", [Plain.IS_A_RATE]


_JUDGES: dict[Kind, Callable[[_Evidence], _Ruling]] = {
    "probability": _judge_probability,
    "expectation": _judge_mean,
    "rate": _judge_rate,
}
