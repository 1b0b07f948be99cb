"""Follows claims through one run, block by block, in constant memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boundcheck.bounds.claim import ROUNDING, Claim
from boundcheck.bounds.evaluation import Scope, Value, formula
from boundcheck.bounds.expressions import text
from boundcheck.bounds.judging import beats_trivial, failed_hypothesis
from boundcheck.check.observables import OBSERVABLES
from boundcheck.check.parameters import parameters_of
from boundcheck.check.rounds import Rounds
from boundcheck.check.selection import Terms, needs_of
from boundcheck.errors import InputError, RunError
from boundcheck.sim.experiment import Experiment
from boundcheck.sim.parts import implements
from boundcheck.sim.run import Run, RunTotals, geometric_stops
from boundcheck.usercode import user_traceback

CHECKPOINT_FACTOR = 4
_SMALLEST, _LARGEST = 1e-300, 1e300


class Point(NamedTuple):
    excess: float
    """By how much the observed value passes the bound, relatively. Above ROUNDING it violates."""
    observed: float
    bound: float
    round: int
    trivial: float | None


@dataclass(frozen=True)
class Outcome:
    """One claim on one run."""

    uncovered: str | None = None
    unmet: tuple[str, ...] = ()
    """Every reason why the claim says nothing about this run."""
    tightest: Point | None = None
    first_violation: Point | None = None
    is_informative: bool = False
    constant: float | None = None


@dataclass(frozen=True)
class RunRecord:
    parameters: dict[str, float]
    totals: RunTotals
    outcomes: list[Outcome]


class _Tracker:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.tightest: Point | None = None
        self.first_violation: Point | None = None
        self.first_nan: int | None = None
        self.is_informative = False
        parts = (claim.where, claim.observed, claim.bound, claim.scale)
        self._where, self._observed, self._bound, self._scale = map(formula, parts)

    def look(self, scope: Scope, first_round: int) -> None:
        claim, where = self.claim, scope(self._where)
        if not where.any():
            return
        if claim.constants:
            scope = scope.changing(dict.fromkeys(claim.constants, 1.0))
        observed, bound = scope(self._observed), scope(self._bound)
        with np.errstate(all="ignore"):
            gap = bound - observed if claim.relation == ">=" else observed - bound
            gap = (np.abs(gap) if claim.relation == "==" else gap) - ROUNDING * scope(self._scale)
            excess = gap / np.clip(np.abs(bound), _SMALLEST, _LARGEST)
        excess = np.atleast_2d(excess if where.all() else np.where(where, excess, -np.inf))
        if claim.kind == "expectation" and (excess > -np.inf).sum() > 1:
            raise InputError(
                f"claim {claim.id!r}: an expectation needs one number a run, but "
                f"{text(claim.observed)} has one per arm; pick an arm with `where`"
            )
        by_round = excess.max(axis=0)  # NaN wins both max and argmax

        def point(i: int) -> Point:
            arm = excess[:, i].argmax()

            def at(side: Value) -> float:
                return float(np.broadcast_to(side, excess.shape)[arm, i])

            is_kept = claim.when == "horizon" and claim.trivial is not None
            trivial = at(scope(claim.trivial)) if is_kept else None
            return Point(float(by_round[i]), at(observed), at(bound), first_round + i, trivial)

        worst = int(by_round.argmax())
        if np.isnan(by_round[worst]):
            self.first_nan = self.first_nan or first_round + worst
            return
        if self.tightest is None or by_round[worst] > self.tightest.excess:
            self.tightest = point(worst)
        if self.first_violation is None and by_round[worst] > ROUNDING:
            self.first_violation = point(int((by_round > ROUNDING).argmax()))
        if not self.is_informative:
            limit = claim.trivial
            useful = bound < np.inf if limit is None else beats_trivial(claim, bound, scope(limit))
            self.is_informative = bool((where & useful).any())


def follow(experiment: Experiment, selected: Sequence[Terms], index: int) -> RunRecord:
    """Play one run, and say how each claim fared."""
    run = Run(experiment, index)
    parameters = parameters_of(run)
    trackers: dict[Claim, _Tracker] = {}
    pending = [c for t in selected if t.is_measurable for c in (t.claim, *(t.conditions or ()))]
    while pending:
        claim = pending.pop()
        trackers.setdefault(claim, _Tracker(claim))
        pending += claim.given

    measures = {name: observable.measure for name, observable in OBSERVABLES.items()}
    for claim in trackers:
        measures |= {name: _guarded(name, fn, index) for name, fn in claim.observables.items()}
    names = set().union(*(claim.names for claim in trackers)) - parameters.keys()
    names -= {name for name, each in OBSERVABLES.items() if not each.is_cumulative}
    horizon = run.setting.horizon
    has_checkpoints = any(claim.when == "checkpoints" for claim in trackers)
    checkpoints = geometric_stops(horizon, CHECKPOINT_FACTOR) if has_checkpoints else []
    wanted = _recording(experiment, list(trackers))
    carried: dict[str, Any] = {}

    for block in run.blocks(wanted, checkpoints):
        end = block.last_round
        if not wanted and end < horizon:
            continue
        rounds = Rounds(run, block, parameters, measures, carried)
        with np.errstate(all="ignore"):  # a tracker reports any NaN that matters
            for name in names:  # running sums must see every block
                rounds[name]
        whole, last = Scope(rounds.__getitem__), Scope(_in_last_round(rounds))
        for claim, tracker in trackers.items():
            if claim.when == "every round":
                tracker.look(whole, block.done + 1)
            elif end == horizon or (claim.when == "checkpoints" and end in checkpoints):
                tracker.look(last, end)

    outcomes = [_outcome(terms, trackers, last, index) for terms in selected]
    if run.setting.smoothed:  # for the horizon from which a bound would beat random play
        parameters |= {"random_gap": float(last.lookup("random_gap"))}
    return RunRecord(parameters, run.totals(), outcomes)


def _recording(experiment: Experiment, claims: list[Claim]) -> set[str]:
    needs = set().union(*map(needs_of, claims))
    reads_anything = any(claim.observables for claim in claims)
    wanted = needs & {"rounds"}
    for role, recording in (("agent", "agent"), ("attack", "attacker")):
        reports = implements(getattr(experiment, role).part, "interval")
        if f"{role}.interval" in needs or (reads_anything and reports):
            wanted.add(recording)
    return wanted


def _in_last_round(rounds: Rounds) -> Callable[[str], Value]:
    return lambda name: rounds[name][..., -1:] if np.ndim(rounds[name]) else rounds[name]


def _guarded(name: str, measure: Callable[[Rounds], Value], run: int) -> Callable[[Rounds], Value]:
    def guarded(rounds: Rounds) -> Value:
        try:
            value = np.array(measure(rounds), float)
        except RunError:
            raise
        except Exception as error:
            raise RunError(f"observable {name}, run {run}: {user_traceback(error)}") from error
        arms, length = int(rounds["K"]), len(rounds.contexts)
        if value.shape not in ((), (length,), (arms, length)):
            raise RunError(
                f"observable {name}, run {run}: returned shape {value.shape}; "
                f"it must be (), ({length},) or ({arms}, {length})"
            )
        return value

    return guarded


def _outcome(terms: Terms, trackers: dict[Claim, _Tracker], last: Scope, run: int) -> Outcome:
    claim = terms.claim
    if not terms.is_measurable:
        return Outcome(unmet=(str(terms.mismatch),))
    conditions = [trackers[condition] for condition in terms.conditions or ()]
    given = [trackers[other] for other in claim.given]
    uncovered = _first_broken(conditions, run, "not covered: it needs that")
    reasons = [
        terms.mismatch,
        uncovered,
        *(failed_hypothesis(hypothesis, last) for hypothesis in claim.hypotheses),
        _first_broken(given, run, "it is conditional on this:"),
    ]
    unmet = tuple(reason for reason in reasons if reason)
    tracker = trackers[claim]
    for each in (tracker, *conditions, *given):
        if each.first_nan and not unmet:
            where = f"run {run}, round {each.first_nan}"
            raise RunError(f"claim {each.claim.id}, {where}: a side of it is not a number")
    return Outcome(
        uncovered=uncovered,
        unmet=unmet,
        tightest=tracker.tightest,
        first_violation=tracker.first_violation,
        is_informative=tracker.is_informative,
        constant=_fitted_constant(claim, last) if claim.kind == "rate" else None,
    )


def _first_broken(trackers: list[_Tracker], run: int, preface: str) -> str | None:
    broken = [(t.first_violation, t.claim) for t in trackers if t.first_violation]
    if not broken:
        return None
    point, claim = min(broken, key=lambda pair: pair[0].round)
    return (
        f"{preface} {claim.title or claim.id}, which first fails in round {point.round:,} "
        f"of run {run} ({text(claim.observed)} is {point.observed:.3g} "
        f"against a bound of {point.bound:.3g})"
    )


def _fitted_constant(claim: Claim, scope: Scope) -> float:
    """The value that, given to every free constant, makes the rate just true on this run."""

    def is_true(constant: float) -> bool:
        trial = scope.changing(dict.fromkeys(claim.constants, constant))
        return bool(np.all(trial(claim.statement) | ~trial(claim.where)))

    low, high = 1e-30, 1e30
    at_low = is_true(low)
    if at_low == is_true(high):
        return 0.0 if at_low == (claim.relation == "<=") else np.inf
    for _ in range(50):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if is_true(middle) == at_low else (low, middle)
    return high
