"""Climbs towards an instance that breaks the claim, confirms it, and shrinks it."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

from boundcheck.check.checking import Check
from boundcheck.check.falsify.hunt import GIVEN_IS_CUT, Hunt
from boundcheck.check.falsify.space import knobs_of
from boundcheck.check.falsify.trials import (
    MOST_RUNS_TO_CONFIRM,
    Clock,
    OutOfBudget,
    Rejected,
    Trial,
    play,
)
from boundcheck.check.verdicts import Result
from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.paper import Knobs
from boundcheck.errors import RunError

_POPULATION, _GENERATIONS, _DRAWS_FOR_A_POPULATION = 20, 15, 500
_FIRST_WORK, _WORK_FACTOR = 1e7, 3  # nanoseconds a run; cheap instances are searched first
_RUNS_IN_A_BUDGET = 200  # of the dearest instance
_REJECTIONS_TO_GIVE_UP = 5_000
_REJECTED = -10.0


@dataclass(frozen=True)
class Candidate:
    knobs: Knobs
    trial: Trial


@dataclass(frozen=True)
class Checked(Candidate):
    check: Check

    @property
    def result(self) -> Result:
        return self.check.results[0]

    @property
    def looks_false(self) -> bool:
        """Whether the fresh runs break the claim more often, or their mean more, than it allows."""
        result = self.result
        if result.verdict == "inapplicable" or result.observed is None or result.bound is None:
            return False
        if result.allowed is not None:
            return result.violations > result.allowed * result.applicable_runs
        excess = result.observed - result.bound
        if self.trial.selected.claim.relation == ">=":
            excess = -excess
        return excess > ROUNDING * abs(result.bound)


@dataclass(frozen=True)
class Suspect:
    """How to test an instance that looks false, but was neither refuted nor cleared."""

    runs: int
    seed: int
    seconds: float
    advice: str


class _Found(Exception):
    pass


def maximise(
    score: Callable[[Sequence[int]], float],
    sizes: Sequence[int],
    start: Sequence[int],
    rng: np.random.Generator,
) -> None:
    """One round of search over points whose i-th entry is below sizes[i]."""
    draws = rng.integers(sizes, size=(_DRAWS_FOR_A_POPULATION, len(sizes))).tolist()
    usable = (point for point in draws if score(point) > _REJECTED)
    population = [start, *itertools.islice(usable, _POPULATION - 1), *draws][:_POPULATION]
    differential_evolution(
        lambda point: -score([int(position) for position in point]),
        [(0, size - 1) for size in sizes],
        init=population,
        integrality=[True] * len(sizes),
        maxiter=_GENERATIONS,
        tol=0,
        atol=-1,  # a population of equal scores has not converged: it is on a plateau
        polish=False,
        seed=rng,
    )


class Search:
    def __init__(self, hunt: Hunt, clock: Clock, seed: int, most_trials: float) -> None:
        self.hunt, self.clock, self.most_trials = hunt, clock, most_trials
        self.leaders: list[Candidate] = []
        self.found: Checked | None = None
        self._untested: list[Candidate] = []  # they look false, and the budget cannot test them
        self.played: list[Knobs] = []
        self.rejections: Counter[str] = Counter()
        self.confirmations = 0
        self._rng = np.random.default_rng(seed)
        self._seeds = itertools.count(seed * 10**9)  # no two trials or confirmations share one
        self._scores: dict[tuple[object, ...], float] = {}

    def climb(self) -> None:
        """Until a counterexample is confirmed, or the time or the trials run out."""
        choices, start = self.hunt.choices, self.hunt.start
        sizes = [len(values) for values in choices.values()]
        most_work = self.clock.deadline * 1e9 / _RUNS_IN_A_BUDGET
        work, previous = min(_FIRST_WORK, most_work), 0.0

        def point_of(knobs: Knobs) -> list[int]:
            return [values.index(knobs[name]) for name, values in choices.items()]

        with contextlib.suppress(OutOfBudget, _Found):
            if (needed := self.hunt.work_of_the_given()) > most_work:
                longer = math.ceil(needed / most_work)
                self.rejections[f"{GIVEN_IS_CUT}, which needs {longer:,} times this budget"] += 1
            self._score(most_work, point_of(start))
            while (
                self.leaders or work > previous or self.rejections.total() < _REJECTIONS_TO_GIVE_UP
            ):
                best = self.leaders[-1].knobs if self.leaders else start
                maximise(partial(self._score, work), sizes, point_of(best), self._rng)
                work, previous = min(work * _WORK_FACTOR, most_work), work

    def _score(self, most_work: float, point: Sequence[int]) -> float:
        self.clock.tick()
        choices = self.hunt.choices
        knobs = {
            name: choices[name][position] for name, position in zip(choices, point, strict=True)
        }
        with self._passing_over():
            return self._visit(self.hunt.within(knobs, most_work))
        return _REJECTED

    def _visit(self, knobs: Knobs) -> float:
        key = tuple(knobs.values())
        if key not in self._scores:
            if len(self.played) >= self.most_trials:
                raise OutOfBudget
            to_beat = self.leaders[-1].trial.score if self.leaders else _REJECTED
            candidate = self._try(knobs, to_beat)
            self._scores[key] = candidate.trial.score if candidate else _REJECTED
            if candidate and candidate.trial.score > to_beat:
                self.leaders.append(candidate)
            if candidate and (found := self._confirm(candidate)):
                self.found = found
                raise _Found
        return self._scores[key]

    def _try(self, knobs: Knobs, to_beat: float) -> Candidate | None:
        with self._passing_over(), self.hunt.blaming(knobs):
            trial = play(*self.hunt.prepare(knobs, next(self._seeds)), to_beat, self.clock)
            # The parameters of --agent or --attack win over a knob.
            players = trial.experiment.scenario.model_dump(
                include={"agent", "attack"}, by_alias=True, exclude_none=True
            )
            self.played.append({**knobs, **knobs_of(players)})
            return Candidate(knobs, trial)
        return None

    def _confirm(self, candidate: Candidate) -> Checked | None:
        """The exact test, on a seed that the search has not seen and runs fixed beforehand."""
        trial, clock = candidate.trial, self.clock
        runs = trial.runs_to_confirm()
        if runs is None:
            return None
        if clock.now + runs * trial.seconds_a_run > clock.deadline:
            self._untested.append(candidate)
            return None
        checked = self._check(candidate, runs)
        return checked if checked and checked.result.verdict == "refuted" else None

    def run_the_tightest_again(self, most_runs: int) -> Checked:
        """Its score was the best of many, so only new runs give a fair ratio."""
        clock = self.clock
        untested = sorted(self._untested, key=lambda candidate: candidate.trial.score)
        for leader in reversed([*self.leaders, *untested]):
            affordable = int((clock.deadline - clock.now) / leader.trial.seconds_a_run)
            if checked := self._check(leader, max(1, min(most_runs, affordable))):
                return checked
        raise RunError(f"{self.hunt.claim.id}: runs failed on every instance that led")

    def suspicion_of(self, last: Checked, enough_runs: int) -> Suspect | None:
        """How to go on if the instance still looks false, or had too few runs to be cleared."""
        if last.result.verdict == "refuted":
            return None
        is_untested = any(candidate.trial is last.trial for candidate in self._untested)
        if not last.looks_false and not (is_untested and last.result.runs < enough_runs):
            return None
        runs, seed = last.trial.runs_to_confirm() or MOST_RUNS_TO_CONFIRM, next(self._seeds)
        seconds = runs * last.trial.seconds_a_run
        advice = (
            f"Raise the budget, or check this instance with {runs:,} runs and the seed {seed}, "
            f"which takes about {math.ceil(seconds):,} s on one core."
        )
        return Suspect(runs, seed, seconds, advice)

    def _check(self, candidate: Candidate, runs: int) -> Checked | None:
        self.confirmations += 1
        with self._passing_over(), self.hunt.blaming(candidate.knobs):
            check = self.hunt.check(candidate.knobs, next(self._seeds), runs)
            return Checked(candidate.knobs, candidate.trial, check)
        return None

    @contextlib.contextmanager
    def _passing_over(self) -> Iterator[None]:
        try:
            yield
        except Rejected as reason:
            self.rejections[str(reason)] += 1

    def shrink(self) -> None:
        """Step each knob down while the claim breaks as plainly. Keep the result if confirmed."""
        assert self.found
        smallest: Candidate = self.found
        clock, most_runs = self.clock, 2 * self.found.result.runs
        deadline, clock.deadline = clock.deadline, (clock.now + clock.deadline) / 2
        with contextlib.suppress(OutOfBudget):
            previous = None
            while smallest is not previous:
                previous = smallest
                for name in self.hunt.choices:
                    smallest = self._step_down(smallest, name, most_runs)
        clock.deadline = deadline
        if smallest is not self.found:
            self.found = self._confirm(smallest) or self.found

    def _step_down(self, candidate: Candidate, name: str, most_runs: int) -> Candidate:
        values = self.hunt.choices[name]
        for value in values[: values.index(candidate.knobs[name])]:
            knobs = {**candidate.knobs, name: value}
            if self.hunt.source(knobs) == self.hunt.source(candidate.knobs):
                return Candidate(knobs, candidate.trial)  # the knob does nothing here
            smaller = self._try(knobs, np.inf)
            self.clock.tick()  # a trial that was cut short says too little
            if smaller and (smaller.trial.runs_to_confirm() or np.inf) <= most_runs:
                return smaller
        return candidate
