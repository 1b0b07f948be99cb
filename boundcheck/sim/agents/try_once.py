"""An agent whose regret is small without noise, and linear with it."""

import numpy as np

from boundcheck.sim.parts import Agent, Array, Setting


class TryOnce(Agent):
    """Pulls each arm once, then keeps the one that paid most (erratum 10)."""

    compiled = True

    def start(self, setting: Setting) -> None:
        self.arms, self.best, self.highest = setting.arms, np.zeros(1, np.int64), np.zeros(1)

    def choose(self, t: int, x: Array) -> int:
        return t - 1 if t <= self.arms else int(self.best[0])

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        if t == 1 or (t <= self.arms and reward > self.highest[0]):
            self.best[0], self.highest[0] = arm, reward
