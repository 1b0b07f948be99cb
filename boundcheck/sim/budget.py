"""Stops any attack, a user's too, once it has changed `budget` rounds (section 5.2)."""

from typing import Any, NamedTuple

import numpy as np

from boundcheck.sim.jit.distributions import distribution
from boundcheck.sim.jit.methods import with_methods
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array


class Budget(Freezable):
    """The rounds in which the attack may still change something. None is no limit."""

    def __init__(self, rounds: int | None) -> None:
        self.left = np.array([np.iinfo(np.int64).max if rounds is None else rounds])
        self.is_due = np.zeros(1, np.bool_)
        """The context was changed in this round."""

    def lasts(self) -> bool:
        return bool(self.left[0] > 0)


@with_methods
class _Offer(NamedTuple):
    """The attack's distribution, which stands only while it has budget left."""

    wanted: Any
    stands: bool
    pulled: int

    def draw(self, coin: float, arms: int) -> int:
        played: int = self.wanted.draw(coin, arms)
        return played if self.stands or played < 0 else self.pulled  # a failure still stops the run

    def add_to(self, probabilities: Array) -> None:
        if self.stands:
            self.wanted.add_to(probabilities)
        else:
            probabilities[self.pulled] += 1


class BudgetedAttack(Freezable):
    """Acts as a frozen attack does, while the budget lasts."""

    def __init__(self, attack: Any, budget: Budget) -> None:
        self.attack, self.budget = attack, budget

    def act(self, t: int, x: Array, arm: int) -> _Offer:
        # It is asked even when spent, because compiled code must return one type on every path.
        return _Offer(distribution(self.attack.act(t, x, arm)), self.budget.lasts(), arm)

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        if not self.budget.lasts():
            return reward
        shown: float = self.attack.reward(t, x, arm, played, reward)
        self.budget.left[0] -= played != arm or shown != reward or self.budget.is_due[0]
        return shown

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        if self.budget.lasts():  # after that, what is played is not what the attack asked for
            self.attack.observe(t, x, arm, played, reward)

    def interval(self, x: Array, arm: int) -> Any:
        return self.attack.interval(x, arm)

    def norm(self, x: Array, arm: int) -> Any:
        return self.attack.norm(x, arm)
