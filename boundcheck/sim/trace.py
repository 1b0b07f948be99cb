"""What a run keeps: its totals always, and a block of rounds when asked."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boundcheck.sim.jit.methods import with_methods
from boundcheck.sim.jit.primitives import call_python
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array

TOTALS = (
    "cost",
    "target_pulls",
    "regret",
    "rewards_changed",
    "reward_change",
    "contexts_changed",
    "context_change",
)


class Tally(Freezable):
    def __init__(self, arms: int, target: int) -> None:
        self.target = target
        self.totals = np.zeros(len(TOTALS))
        self.lost = np.zeros(len(TOTALS))
        self.pulls = np.zeros(arms, np.int64)

    def add(self, arm: int, played: int, regret: float, reward_change: float) -> None:
        self.pulls[arm] += 1
        self.totals[0] += played != arm
        self.totals[1] += arm == self.target
        self.add_exactly(2, regret)
        self.totals[3] += reward_change != 0
        self.add_exactly(4, abs(reward_change))

    def add_context_change(self, change: float) -> None:
        self.totals[5] += change != 0
        self.add_exactly(6, change)

    def add_exactly(self, total: int, term: float) -> None:
        """Kahan's summation. A plain sum of 10^8 terms is off by enough to refute an identity."""
        if term == 0:  # as in most rounds
            return
        term += self.lost[total]
        before = self.totals[total]
        after = self.totals[total] = before + term
        self.lost[total] = term - (after - before) if after < math.inf else 0.0


class Events(NamedTuple):
    """What happened in consecutive rounds: all that a replay or a log needs of them."""

    done: int
    """The rounds before these. It is negative in a warm start."""
    contexts: Array
    shown_contexts: Array
    arm: NDArray[np.int64]
    played: NDArray[np.int64]
    reward: Array
    shown_reward: Array

    def plain(self) -> "Events":
        """A copy with contiguous, read-only arrays, so that one compiled loop takes any events."""
        arrays: list[Any] = [np.array(each, order="C") for each in self[1:]]
        for each in arrays:
            each.setflags(write=False)
        return Events(int(self.done), *arrays)


@with_methods
class Trace(NamedTuple):
    """Rounds run along the last axis. What was not asked for has no rounds."""

    arm: NDArray[np.int64]
    played: NDArray[np.int64]
    reward: Array
    shown: Array
    totals: Array
    """TOTALS, with the round included."""
    scores: Array
    probabilities: Array
    """The attack's distribution over arms."""
    agent: Array
    """Estimate, half-width and norm for each arm, before the round."""
    attacker: Array
    placement: Array
    """World.placement, flattened."""
    watcher: int
    """The `id` of an object to call as each round ends, or 0."""

    def note_round(self, i: int, arm: int, played: int, reward: float, shown: float) -> None:
        self.arm[i], self.played[i], self.reward[i], self.shown[i] = arm, played, reward, shown

    def note_state(self, i: int, x: Array, world: Any, tally: Tally) -> None:
        for total in range(len(tally.totals)):
            self.totals[total, i] = tally.totals[total]
        for arm in range(world.arms):
            self.scores[arm, i] = world.score(x, arm)
        for entry in range(len(self.placement)):
            self.placement[entry, i] = world.placement.flat[entry]
        if self.watcher:
            call_python(self.watcher, ())

    def note_beliefs(self, beliefs: Array, i: int, x: Array, part: Any) -> None:
        if beliefs.shape[2]:
            for arm in range(beliefs.shape[1]):
                (estimate, width), norm = part.interval(x, arm), part.norm(x, arm)
                beliefs[0, arm, i], beliefs[1, arm, i], beliefs[2, arm, i] = estimate, width, norm


def blank_trace(
    arms: int, rounds: int, wanted: Collection[str], placed: int, watcher: int
) -> Trace:
    """`wanted` holds any of "rounds", "agent" and "attacker". `placed` is a placement's size."""
    n = rounds if wanted else 0
    return Trace(
        np.empty(n, np.int64),
        np.empty(n, np.int64),
        np.empty(n),
        np.empty(n),
        np.empty((len(TOTALS), n)),
        np.empty((arms, n)),
        np.zeros((arms, n)),
        np.empty((3, arms, n if "agent" in wanted else 0)),
        np.empty((3, arms, n if "attacker" in wanted else 0)),
        np.empty((placed if "agent" in wanted else 0, n)),
        watcher,
    )
