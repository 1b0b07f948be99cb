"""After a climb on an objective: picks the best of its leaders, and makes that plain."""

import contextlib
import math

from boundcheck.claims.paper import Knobs
from boundcheck.hunt.hunt import Rejected
from boundcheck.hunt.playing import OutOfBudget, Task
from boundcheck.hunt.search import Search
from boundcheck.hunt.shrinking import PASSES, step_down
from boundcheck.hunt.trials import Trial

_LEADERS, _RUNS_OF_A_LEADER = 4, 8


def summit(search: Search) -> Trial | None:
    """The plainest instance that scores about as high as any. None if none has a score."""
    best = search.found or _best_leader(search)
    if best is None:
        return None
    least, runs = best.score_of_an_equal, len(best.records)

    def as_high(knobs: Knobs, work: float) -> Trial | None:
        search.players.clock.tick()
        task = Task(knobs, next(search.seeds), range(1))
        trial = search.trial_of(search.players.submit(task)(), task.seed)
        with contextlib.suppress(Rejected):
            while trial and trial.may_reach(least, runs):
                if len(trial.records) >= runs:
                    return trial
                search.players.extend(trial, min(2 * len(trial.records), runs))
        return None

    with contextlib.suppress(OutOfBudget):
        for name in list(search.hunt.choices) * PASSES:
            best = step_down(search.hunt, best, name, as_high)
    search.players.drop_what_waits()
    return best


def _best_leader(search: Search) -> Trial | None:
    """A score of few runs is the best of many, so a leader has to keep it over more."""
    scored = [each for each in search.niches.ranked() if each.score > -math.inf]
    with contextlib.suppress(OutOfBudget):
        for leader in sorted(scored, key=lambda each: -each.score)[:_LEADERS]:
            leader.runs_asked = len(leader.records)  # the climb dropped those under way
            if leader.runs_asked < _RUNS_OF_A_LEADER:
                with contextlib.suppress(Rejected):
                    search.players.extend(leader, _RUNS_OF_A_LEADER)
    tested = [each for each in scored if len(each.records) >= _RUNS_OF_A_LEADER]
    return max(tested or scored, key=lambda each: each.score, default=None)
