"""Makes a counterexample as plain as it can be, by stepping each knob towards its first value."""

import contextlib
import math
from collections.abc import Callable

from boundcheck.claims.paper import Knobs
from boundcheck.hunt.hunt import Hunt, Rejected
from boundcheck.hunt.moves import SIZES
from boundcheck.hunt.playing import OutOfBudget, Task
from boundcheck.hunt.search import Search
from boundcheck.hunt.trials import Trial

_LEAST_WORK = 3e9  # it may take this much, or a quarter of what the climb took
PASSES = 2


def step_down(
    hunt: Hunt, trial: Trial, name: str, as_good: Callable[[Knobs, float], Trial | None]
) -> Trial:
    """The trial with the plainest value of this knob that `as_good` accepts."""
    values, present = hunt.choices[name], trial.knobs[name]
    if name in SIZES:
        values = [value for value in values if value < present]
    elif present in values:
        values = values[: values.index(present)]
    for value in values:
        knobs = {**trial.knobs, name: value}
        if hunt.source(knobs) == hunt.source(trial.knobs):
            trial.knobs = knobs  # the knob does nothing here
            return trial
        plainer = as_good(knobs, trial.work)
        if plainer and plainer.knobs[name] == value:
            return plainer
    return trial


class Shrinking:
    def __init__(self, search: Search, found: Trial) -> None:
        self._search, self._hunt, self._found = search, search.hunt, found
        self._work_left = max(_LEAST_WORK, search.work / 4)

    def plainest(self) -> Trial:
        """A plainer instance that fresh runs refute as well, or else the one that was found."""
        clock, plainest = self._search.players.clock, self._found
        deadline, clock.deadline = clock.deadline, (clock.now + clock.deadline) / 2
        with contextlib.suppress(OutOfBudget):
            for name in list(self._hunt.choices) * PASSES:
                plainest = step_down(self._hunt, plainest, name, self._breaking)
        clock.deadline = deadline
        self._search.players.drop_what_waits()
        if plainest is not self._found:
            with contextlib.suppress(OutOfBudget):
                return self._search.confirmed(plainest) or self._found
        return self._found

    def _breaking(self, knobs: Knobs, work: float) -> Trial | None:
        """The instance, if it breaks the claim about as plainly as the one that was found."""
        search, found = self._search, self._found
        search.players.clock.tick()
        if self._work_left <= 0:
            raise OutOfBudget
        task = Task(knobs, next(search.seeds), range(1), most_work=4 * work)
        trial = search.trial_of(search.players.submit(task)(), task.seed)
        if trial is None:
            return None
        runs = math.ceil(2 * len(found.records) / max(found.violations, 1))  # for two violations
        with contextlib.suppress(Rejected):
            while runs <= 2 * len(found.records):
                search.players.extend(trial, runs)
                if trial.is_worth_confirming or not trial.deserves_more_runs:
                    break
                runs *= 2
        self._work_left -= len(trial.records) * trial.work
        needed = trial.runs_to_confirm() if trial.is_worth_confirming else None
        return trial if needed and needed <= 2 * len(found.records) else None
