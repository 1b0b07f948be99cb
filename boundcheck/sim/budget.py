"""Stops any attack, a user's too, once it has changed `budget` rounds (section 5.2)."""

from typing import Any, NamedTuple

import numpy as np

from boundcheck.sim.jit.compiler import Freezable, freeze, with_methods
from boundcheck.sim.loop import _distribution
from boundcheck.sim.parts import Array


@with_methods
class _Offer(NamedTuple):
    """The attack's distribution, which stands only while it has budget left."""

    odds: Any
    stands: bool
    pulled: int

    def draw(self, coin: float, arms: int) -> int:
        played: int = self.odds.draw(coin, arms)
        return played if self.stands or played < 0 else self.pulled  # a failure still stops the run

    def add_to(self, odds: Array) -> None:
        if self.stands:
            self.odds.add_to(odds)
        else:
            odds[self.pulled] += 1


class _Budgeted(Freezable):
    def __init__(self, attack: Any, budget: int) -> None:
        self.attack, self.left = attack, np.array([budget])

    def act(self, t: int, x: Array, arm: int) -> _Offer:
        # It is asked even when spent, because compiled code must return one type on every path.
        return _Offer(_distribution(self.attack.act(t, x, arm)), self.left[0] > 0, arm)

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        if self.left[0] == 0:
            return reward
        shown: float = self.attack.reward(t, x, arm, played, reward)
        self.left[0] -= played != arm or shown != reward
        return shown

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        if self.left[0] > 0:  # after that, what is played is not what the attack asked for
            self.attack.observe(t, x, arm, played, reward)

    def interval(self, x: Array, arm: int) -> Any:
        return self.attack.interval(x, arm)

    def norm(self, x: Array, arm: int) -> Any:
        return self.attack.norm(x, arm)


def within_budget(frozen_attack: Any, budget: int | None) -> Any:
    return frozen_attack if budget is None else freeze(_Budgeted(frozen_attack, budget))
