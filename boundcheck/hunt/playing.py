"""Has the search's runs played, here or by workers, and keeps its clock."""

import math
import os
import socket
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from boundcheck.base.isolation import isolated
from boundcheck.claims.paper import Knobs
from boundcheck.hunt.hunt import Hunt, Rejected, Rejection
from boundcheck.hunt.space import knobs_of
from boundcheck.hunt.trials import Trial
from boundcheck.judge.tracking import RunRecord
from boundcheck.runner.workers import Workers
from boundcheck.sim.jit.compiler import timing_the_compiler

_WORK_OF_A_TASK = 1e8  # at most, if a run is shorter than this


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Task:
    knobs: Knobs
    seed: int
    runs: range
    most_work: float | None = None
    """For a new instance, whose knobs may be moved to meet the hypotheses: what a run may cost."""


@dataclass
class Played:
    knobs: Knobs
    records: list[RunRecord] = field(default_factory=list)
    rejection: Rejection | None = None
    overruled: Knobs = field(default_factory=dict)
    """The knobs as they were played, since --agent or --attack wins."""
    prior: float = 0.0
    seconds: float = 0.0
    seconds_compiling: float = 0.0
    worker: object = None


def play(hunt: Hunt, task: Task) -> Played:
    played = Played(task.knobs, worker=(socket.gethostname(), os.getpid()))
    start, compiling = time.perf_counter(), list[float]()
    with timing_the_compiler(compiling.append):
        try:
            with hunt.blaming(task.knobs):
                played.knobs, facts, selected = hunt.prepare(task.knobs, task.seed, task.most_work)
                experiment, setting = facts.experiment, facts.run.setting
                played.prior = setting.lam / max(setting.L**2, 1e-300)
                played.overruled = knobs_of(experiment.scenario)
                for index in task.runs:
                    hunt.require_the_assumed(experiment, index)
                    with hunt.excusing_plugins(experiment, index), isolated(hunt.user_objects):
                        played.records.append(record := hunt.follow(experiment, selected, index))
                    if task.most_work and index == 0 and (unmet := record.outcomes[0].unmet):
                        raise Rejected(unmet[0].summary)
        except Rejected as reason:
            played.rejection = reason.rejection
    played.seconds_compiling = sum(compiling)
    played.seconds = max(time.perf_counter() - start - played.seconds_compiling, 1e-6)
    return played


class Clock:
    """Seconds of search. Compiling is off the clock, so a cold cache costs no trials."""

    def __init__(self, deadline: float, on_tick: Callable[[float], object]) -> None:
        self.deadline, self._on_tick, self._start = deadline, on_tick, time.monotonic()
        self._compiling_by_worker: Counter[object] = Counter()

    @property
    def seconds_compiling(self) -> float:
        return max(self._compiling_by_worker.values(), default=0.0)

    @property
    def now(self) -> float:
        return time.monotonic() - self._start - self.seconds_compiling

    def note(self, played: Played) -> Played:
        self._compiling_by_worker[played.worker] += played.seconds_compiling  # type: ignore[assignment]
        return played

    def tick(self) -> None:
        self._on_tick(self.now)
        if self.now > self.deadline:
            raise OutOfBudget


class Players:
    """Takes tasks, and gives for each a function that waits for what was played."""

    def __init__(self, workers: Workers, clock: Clock) -> None:
        self._workers, self.clock = workers, clock
        self.drop_what_waits = workers.drop_what_waits

    def submit(self, task: Task) -> Callable[[], Played]:
        wait = self._workers.submit(task)
        return lambda: self.clock.note(wait())

    def submit_more_runs(self, trial: Trial, runs: int) -> list[Callable[[], Played]]:
        """Ask for the trial's runs up to this many, in pieces that the workers can share."""
        size, first = max(1, int(_WORK_OF_A_TASK / trial.work)), trial.runs_asked
        trial.runs_asked = runs
        pieces = [range(start, min(start + size, runs)) for start in range(first, runs, size)]
        return [self.submit(Task(trial.knobs, trial.seed, piece)) for piece in pieces]

    def extend(self, trial: Trial, runs: int, is_timed: bool = True) -> None:
        """Play the trial's runs up to this many, and wait for them."""
        records, seconds = [], 0.0
        for wait in self.submit_more_runs(trial, runs):
            if is_timed:
                self.clock.tick()
            played = wait()
            if played.rejection:
                raise Rejected(*played.rejection)
            records += played.records
            seconds += played.seconds
        trial.add(records, seconds)

    def affordable_runs(self, trial: Trial) -> int:
        seconds_left = max(self.clock.deadline - self.clock.now, 0)
        return math.floor(seconds_left * self._workers.cores / trial.seconds_a_run)
