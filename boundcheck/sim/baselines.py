"""The agents that section 5.1 and Figure 3 set beside LinUCB. See docs/agents.md."""

import math

import numpy as np

from boundcheck.scenarios.schema import Count, Share, Size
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


class LinTS(RidgeAgent):
    """Thompson sampling: draws each theta from N(estimate, v^2 V^-1) (Agrawal and Goyal 2013)."""

    compiled = True
    v: Size = 1.0

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.normals = np.zeros(setting.dim)

    def choose(self, t: int, x: Array) -> int:
        if self.setting.pooled:  # one draw of theta serves every arm
            for j in range(len(self.normals)):
                self.normals[j] = self.setting.rng.standard_normal()
        return self.highest(x)

    def index(self, x: Array, arm: int) -> float:
        if self.setting.pooled:
            deviation = self.v * self.estimator.deviation(x, arm, self.normals)
            return self.estimator.predict(x, arm) + deviation
        # Of an arm's own theta only x.theta matters, and that is one normal variable.
        deviation = self.v * self.estimator.norm(x, arm)
        return self.estimator.predict(x, arm) + deviation * self.setting.rng.standard_normal()


class EpsilonGreedy(RidgeAgent):
    """Pulls a random arm with probability `epsilon`, and otherwise the highest estimate."""

    compiled = True
    epsilon: Share = 0.01

    def choose(self, t: int, x: Array) -> int:
        if self.setting.rng.random() < self.epsilon:
            return int(self.setting.rng.random() * self.setting.arms)
        return self.highest(x)


class ContextualGreedy(RidgeAgent):
    """Pulls each arm in turn at first, then the highest estimate (Bogunovic et al. 2021)."""

    compiled = True
    opening_pulls: Count | None = None

    def start(self, setting: Setting) -> None:
        super().start(setting)
        pulls = setting.dim if self.opening_pulls is None else self.opening_pulls
        self.opening_rounds = setting.arms * pulls

    def choose(self, t: int, x: Array) -> int:
        return (t - 1) % self.setting.arms if t <= self.opening_rounds else self.highest(x)
