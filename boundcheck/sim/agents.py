"""The built-in agents. Equation numbers are Liu and Lai's."""

import math

import numpy as np

from boundcheck.sim.parts import Agent, Array, Setting
from boundcheck.sim.ridge import Ridge


class LinUCB(Agent):
    """Pulls the arm with the highest upper confidence bound (Algorithm 2)."""

    compiled = True

    def start(self, setting: Setting) -> None:
        self.setting = setting
        self.estimator = Ridge(setting)
        self.radii = np.array([self.radius(arm) for arm in range(setting.arms)], float)

    def radius(self, arm: int) -> float:
        return self.setting.omega(self.estimator.samples[arm])

    def norm(self, x: Array, arm: int) -> float:
        return self.estimator.norm(x, arm)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        return self.estimator.predict(x, arm), self.radii[arm] * self.norm(x, arm)

    def choose(self, t: int, x: Array) -> int:
        best, highest, total = 0, -math.inf, 0.0
        for arm in range(self.setting.arms):
            estimate, width = self.interval(x, arm)
            total += estimate + width
            if estimate + width > highest:  # strictly: the lowest index wins a tie
                best, highest = arm, estimate + width
        return best if math.isfinite(total) else -1  # no arm, so a NaN stops the run

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)  # (4)
        self.radii[arm] = self.radius(arm)


AGENTS: dict[str, type[Agent]] = {"linucb": LinUCB}
