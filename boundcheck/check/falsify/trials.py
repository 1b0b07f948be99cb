"""Plays one instance for a few runs, and scores how near it comes to breaking the claim."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from boundcheck.check.measuring import Measurer
from boundcheck.check.plan import parameters_of
from boundcheck.check.selection import Selected, recordings_for
from boundcheck.check.tracking import RunRecord, follow
from boundcheck.check.verdicts import allowed_rate, judge
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import names_in
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.jit.compiler import Stopwatch

MOST_RUNS_TO_CONFIRM = 1_000
_FEWEST_RUNS_TO_CONFIRM = 30
_RUNS_OF_A_LEADER, _RUNS_OF_A_SUSPECT = 3, (12, 24, 48, 96)
_HIGHEST_RATE, _HIGHEST_RATE_OF_AN_EVENT = 0.5, 0.95  # a higher one takes too many runs to refute


class OutOfBudget(Exception):
    pass


class Rejected(Exception):
    """The claim says nothing about this instance. The message says why."""


class Clock:
    """Seconds of search. Compiling is off the clock, so a cold cache costs no trials."""

    def __init__(self, deadline: float, on_tick: Callable[[float], object]) -> None:
        self.deadline, self._on_tick = deadline, on_tick
        self._start, self.compiling = time.monotonic(), Stopwatch()

    @property
    def now(self) -> float:
        return time.monotonic() - self._start - self.compiling.seconds

    def tick(self) -> None:
        self._on_tick(self.now)
        if self.now > self.deadline:
            raise OutOfBudget


@dataclass
class Trial:
    experiment: Experiment
    selected: Selected
    records: list[RunRecord] = field(default_factory=list)
    seconds: float = 0.0

    def extend(self, runs: int, clock: Clock) -> None:
        for index in range(len(self.records), runs):
            clock.tick()
            before = clock.now
            self.records.append(follow(self.experiment, [self.selected], index))
            self.seconds += clock.now - before

    @property
    def excess(self) -> float:
        """The ratio less 1, at the mean or quantile of runs that the claim is about."""
        return self._excess("lower")  # a score that one lucky run of three cannot raise

    @property
    def looks_false(self) -> bool:
        """More of its runs break the claim than the claim allows."""
        return self._excess("inverted_cdf") > ROUNDING

    def _excess(self, method: Literal["lower", "inverted_cdf"]) -> float:
        outcomes = [record.outcomes[0] for record in self.records]
        excesses = [o.tightest.excess if o.tightest and not o.unmet else -1e300 for o in outcomes]
        if self.selected.claim.kind == "expectation":
            return float(np.mean(excesses))
        allowed = allowed_rate(self.selected.claim, outcomes[0].parameters)
        return float(np.quantile(excesses, 1 - allowed, method=method))

    @property
    def score(self) -> float:
        """Every instance where the bound is informative beats every one where it is not."""
        is_informative = any(record.outcomes[0].is_informative for record in self.records)
        return math.atan(self.excess) - math.pi * (not is_informative and self.excess <= ROUNDING)

    @property
    def seconds_a_run(self) -> float:
        return self.seconds / len(self.records)

    def runs_to_confirm(self) -> int | None:
        """Twice the runs like these that would refute the claim; None if that is too many."""
        repeats = 1
        while self.looks_false and 2 * repeats * len(self.records) <= MOST_RUNS_TO_CONFIRM:
            if judge(self.selected, "", self.records * repeats, 0).verdict == "refuted":
                return max(2 * repeats * len(self.records), _FEWEST_RUNS_TO_CONFIRM)
            repeats *= 2
        return None


def work(claim: Claim, is_compiled: bool, arms: int, dim: int, is_sparse: bool) -> float:
    """Roughly the nanoseconds of one round. It is a formula, so that a search can be repeated."""
    per_arm = 30 + (500 if recordings_for([claim]) else 0) + (0 if is_compiled else 2_000)
    return arms * per_arm + dim**2 * (1 if is_sparse else arms)


def play(experiment: Experiment, selected: Selected, to_beat: float, clock: Clock) -> Trial:
    """One run, and more only while the instance looks better than `to_beat`, or false."""
    trial = Trial(experiment, selected)
    trial.extend(1, clock)
    if unmet := trial.records[0].outcomes[0].unmet:
        raise Rejected(unmet[0].partition(", which first")[0].partition(" (")[0])
    with contextlib.suppress(OutOfBudget):  # the runs so far count, and the next tick raises again
        if trial.score > to_beat or trial.looks_false:
            trial.extend(_RUNS_OF_A_LEADER, clock)
        for runs in _RUNS_OF_A_SUSPECT:  # most suspects are failures that the claim allows
            if trial.looks_false and (runs == _RUNS_OF_A_SUSPECT[0] or _is_borderline(trial)):
                trial.extend(runs, clock)
    return trial


def _is_borderline(trial: Trial) -> bool:
    return (trial.runs_to_confirm() or math.inf) > 8 * len(trial.records)


def refuse_if_silent(probe: Measurer, claim: Claim, assumed: Sequence[Hypothesis]) -> None:
    """Before any round is played."""
    scope = Scope(lambda name: probe.fixed(claim.vocabulary[name]))
    for hypothesis in (*claim.hypotheses, *assumed):
        is_fixed = all(claim.vocabulary[name].is_fixed for name in names_in(hypothesis.condition))
        if is_fixed and failed_hypothesis(hypothesis, scope):
            raise Rejected(f"hypothesis {hypothesis.name} fails")
    highest = _HIGHEST_RATE_OF_AN_EVENT if claim.is_event else _HIGHEST_RATE
    if claim.kind == "probability" and allowed_rate(claim, parameters_of(claim, probe)) > highest:
        raise Rejected(f"the allowed failure rate is above {highest}")
