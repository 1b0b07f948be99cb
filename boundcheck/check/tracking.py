"""Follows claims through one run, block by block, in constant memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from boundcheck.check.observables import OBSERVABLES
from boundcheck.check.parameters import parameters_of
from boundcheck.check.rounds import Rounds
from boundcheck.check.selection import Terms, needs_of, why_undefined
from boundcheck.check.self_check import ROUNDS_ALWAYS_CHECKED, SelfCheck
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope, Value, formula, is_undefined
from boundcheck.claims.expressions import text
from boundcheck.claims.judging import beats_trivial, failed_hypothesis, size_of_the_terms
from boundcheck.errors import InputError, RunError
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import implements
from boundcheck.sim.run import Block, Run, RunTotals, geometric_stops
from boundcheck.usercode import user_traceback

CHECKPOINT_FACTOR = 4
RUNS_WITH_CURVES = 5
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
    is_lost_in_rounding: bool = False
    """It would be informative, but the allowance for rounding is as large as the bound."""
    constant: float | None = None
    curve: tuple[Point, ...] = ()
    """A point for each doubling of time: its tightest round, or its end taken as the horizon."""


@dataclass(frozen=True)
class RunRecord:
    parameters: dict[str, float]
    totals: RunTotals
    outcomes: list[Outcome]
    plugin_draws: set[bytes]
    noise_draws: set[bytes]
    """Fingerprints of random numbers, which independent runs never have in common."""


class _Tracker:
    def __init__(self, claim: Claim, keeps_trivial: bool = False) -> None:
        self.claim = claim
        self._keeps_trivial = claim.trivial is not None and (
            keeps_trivial or claim.when == "horizon"
        )
        self.tightest: Point | None = None
        self.first_violation: Point | None = None
        self.first_nan: int | None = None
        self.is_informative = False
        self.is_lost_in_rounding = False
        parts = (claim.where, claim.observed, claim.bound, claim.scale)
        self._where, self._observed, self._bound, self._scale = map(formula, parts)

    @np.errstate(all="ignore")
    def look(self, scope: Scope, first_round: int) -> None:
        claim, where = self.claim, scope(self._where)
        if claim.where is not sp.true and np.any(undefined := is_undefined(claim.where, scope)):
            rounds = np.atleast_2d(undefined).any(axis=0)
            self.first_nan = self.first_nan or first_round + int(rounds.argmax())
        if not where.any():
            return
        if claim.constants:
            scope = scope.changing(dict.fromkeys(claim.constants, 1.0))
        observed, bound, scale = scope(self._observed), scope(self._bound), scope(self._scale)
        if np.any(scale < 0) and np.any(where & (scale < 0)):
            raise InputError(f"claim {claim.id!r}: scale is {np.min(scale):g}, below 0")
        gap = bound - observed if claim.relation == ">=" else observed - bound
        gap = (np.abs(gap) if claim.relation == "==" else gap) - ROUNDING * scale
        excess = gap / np.clip(np.abs(bound), _SMALLEST, _LARGEST)
        excess = np.atleast_2d(excess if where.all() else np.where(where, excess, -np.inf))
        if claim.kind == "expectation" and (excess > -np.inf).sum() > 1:
            raise InputError(
                f"claim {claim.id!r}: an expectation needs one number a run, but "
                f"{text(claim.observed)} has one per arm; pick an arm with `where`"
            )
        by_round = excess.max(axis=0)  # NaN wins both max and argmax

        def point(i: int, among: Value) -> Point:
            arm = among[:, i].argmax()

            def at(side: Value) -> float:
                return float(np.broadcast_to(side, excess.shape)[arm, i])

            trivial = at(scope(claim.trivial)) if self._keeps_trivial else None
            return Point(at(excess), at(observed), at(bound), first_round + i, trivial)

        worst = int(by_round.argmax())
        if np.isnan(by_round[worst]):
            self.first_nan = self.first_nan or first_round + worst
            return
        if self.tightest is None or by_round[worst] > self.tightest.excess:
            self.tightest = point(worst, excess)
        if self.first_violation is None and by_round[worst] > ROUNDING:
            violates = (excess > ROUNDING) & (gap > ROUNDING * self._size_of_the_terms(scope))
            if violates.any():
                first = int(violates.any(axis=0).argmax())
                self.first_violation = point(first, np.where(violates, excess, -np.inf))
        if not self.is_informative:
            self._look_for_information(scope, first_round, where & np.isfinite(bound))

    def _size_of_the_terms(self, scope: Scope) -> Value:
        """A side may be a small difference of large terms, and then has their rounding."""
        sides = (self.claim.observed, self.claim.bound)
        size = np.maximum(*(scope(size_of_the_terms(side)) for side in sides))
        return np.where(np.isfinite(size), size, 0)

    def _look_for_information(self, scope: Scope, first_round: int, useful: Value) -> None:
        claim, bound = self.claim, scope(self._bound)
        if claim.trivial is not None:
            trivial = scope(claim.trivial)
            if np.any(useful & np.isnan(trivial)):
                self.first_nan = self.first_nan or first_round
            useful = useful & beats_trivial(claim, bound, trivial)
        if np.any(useful) and not claim.algebra:
            rounding = ROUNDING * (scope(self._scale) + self._size_of_the_terms(scope))
            useful = useful & np.isfinite(rounding) & ((np.abs(bound) > rounding) | (bound == 0))
            self.is_lost_in_rounding = not np.any(useful)
        self.is_informative = bool(np.any(useful))


class _Curve:
    """A claim's course over time, for a plot. No verdict reads it."""

    def __init__(self, claim: Claim) -> None:
        self.points: list[Point] = []
        self._stretch = _Tracker(claim, keeps_trivial=True)

    def look(self, whole: Scope, last: Scope, block: Block, is_stop: bool) -> None:
        claim = self._stretch.claim
        if claim.when == "every round":
            self._stretch.look(whole, block.done + 1)
        elif is_stop:
            self._stretch.look(last.changing({"T": block.last_round}), block.last_round)
        if is_stop:
            self.points += filter(None, [self._stretch.tightest])
            self._stretch = _Tracker(claim, keeps_trivial=True)


def follow(
    experiment: Experiment, selected: Sequence[Terms], index: int, curves: bool = False
) -> RunRecord:
    """Play one run, and say how each claim fared. `curves` applies to the first few runs."""
    run = Run(experiment, index)
    parameters = parameters_of(run)
    trackers: dict[Claim, _Tracker] = {}
    pending = [c for t in selected if t.is_measurable for c in (t.claim, *(t.conditions or ()))]
    while pending:
        claim = pending.pop()
        trackers.setdefault(claim, _Tracker(claim))
        pending += claim.given

    measures = {
        name: _refusal(why) if (why := why_undefined(name, experiment)) else observable.measure
        for name, observable in OBSERVABLES.items()
    }
    own_measures = {
        claim: {name: _guarded(name, measure, index) for name, measure in claim.observables.items()}
        for claim in trackers
        if claim.observables
    }
    occasional = {name for name, each in OBSERVABLES.items() if not each.is_cumulative}
    horizon = run.setting.horizon
    has_checkpoints = any(claim.when == "checkpoints" for claim in trackers)
    checkpoints = geometric_stops(horizon, CHECKPOINT_FACTOR) if has_checkpoints else []
    wanted = _recording(experiment, list(trackers))
    carried: dict[Any, Any] = {}
    self_check = SelfCheck(run)
    drawn = [t.claim for t in selected if t.is_measurable and not t.claim.is_link]
    plots = {claim: _Curve(claim) for claim in drawn if curves and index < RUNS_WITH_CURVES}
    doublings = geometric_stops(horizon, 2) if plots else []

    for block in run.blocks(wanted, [*checkpoints, *doublings], ROUNDS_ALWAYS_CHECKED):
        end = block.last_round
        if len(block.trace.arm):
            self_check.look(block)
        if not wanted and end < horizon and end not in doublings:
            continue
        rounds = Rounds(run, block, parameters, measures, carried)
        shared = Scope(rounds.__getitem__), Scope(_in_last_round(rounds))
        scopes = dict.fromkeys(trackers, shared)
        for claim, tracker in trackers.items():
            own = rounds
            if claim.observables:
                own = rounds._with_own(claim, own_measures[claim])
                scopes[claim] = Scope(own.__getitem__), Scope(_in_last_round(own))
            with np.errstate(all="ignore"):  # a tracker reports any NaN that matters
                for name in claim.names - occasional:  # running sums must see every block
                    own[name]
            whole, last = scopes[claim]
            if claim.when == "every round":
                tracker.look(whole, block.done + 1)
            elif end == horizon or (claim.when == "checkpoints" and end in checkpoints):
                tracker.look(last, end)
        for claim, plot in plots.items():
            plot.look(*scopes[claim], block, end in doublings)

    outcomes = [
        _outcome(terms, trackers, scopes.get(terms.claim, shared)[1], index) for terms in selected
    ]
    outcomes = [
        replace(outcome, curve=tuple(plots[terms.claim].points))
        if terms.claim in plots
        else outcome
        for terms, outcome in zip(selected, outcomes, strict=True)
    ]
    if run.setting.smoothed:  # for the horizon from which a bound would beat random play
        parameters |= {"random_gap": float(rounds["random_gap"])}
    draws = run.plugin_seeds.used_states, self_check.fingerprints
    return RunRecord(parameters, run.totals(), outcomes, *draws)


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


def _refusal(reason: str) -> Callable[[Rounds], Value]:
    def refuse(_: Rounds) -> Value:
        raise InputError(f"an observable reads a name that this scenario lacks: {reason}")

    return refuse


def _guarded(name: str, measure: Callable[[Rounds], Value], run: int) -> Callable[[Rounds], Value]:
    def guarded(rounds: Rounds) -> Value:
        try:
            value = np.array(measure(rounds), float)
        except (InputError, RunError):
            raise
        except (Exception, SystemExit) as error:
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
            parts = "a side of it, its `where` or its `trivial`"
            raise RunError(f"claim {each.claim.id}, {where}: {parts} is not a number")
    return Outcome(
        uncovered=uncovered,
        unmet=unmet,
        tightest=tracker.tightest,
        first_violation=tracker.first_violation,
        is_informative=tracker.is_informative,
        is_lost_in_rounding=tracker.is_lost_in_rounding,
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
