"""What the comparison agents of docs/agents.md have in common."""

import math

from boundcheck.sim.estimators.ridge import Ridge
from boundcheck.sim.parts import Agent, Array, Setting


class RidgeAgent(Agent):
    """Fits ridge regression to each arm, and pulls the arm with the highest `index`."""

    def start(self, setting: Setting) -> None:
        self.setting, self.estimator = setting, Ridge(setting)

    def index(self, x: Array, arm: int) -> float:
        return self.estimator.predict(x, arm)

    def highest(self, x: Array) -> int:
        best, top, total = 0, -math.inf, 0.0
        for arm in range(self.setting.arms):
            value = self.index(x, arm)
            total += value
            if value > top:  # strictly: the lowest arm wins a tie
                best, top = arm, value
        return -1 if math.isnan(total) else best  # no arm, so a NaN stops the run

    def choose(self, t: int, x: Array) -> int:
        return self.highest(x)

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)
