"""Three agents for K arms, which ignore the context and differ only in their bonus."""

import math

import numpy as np

from boundcheck.sim.parts import Agent, Array, Setting


class _SampleMeans(Agent):
    """Pulls each arm once, and then the arm with the largest sample mean + bonus."""

    def start(self, setting: Setting) -> None:
        self.setting = setting
        self.pulls, self.sums = np.zeros(setting.arms), np.zeros(setting.arms)

    def bonus(self, t: int, pulls: float) -> float:
        raise NotImplementedError

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        if t <= self.setting.arms:  # any order will do
            return math.inf if self.pulls[arm] == self.setting.warm_start else -math.inf
        return float(self.sums[arm] / self.pulls[arm]) + self.bonus(t, self.pulls[arm])

    def choose(self, t: int, x: Array) -> int:
        best, highest = 0, -math.inf
        for arm in range(self.setting.arms):
            index = self.pull_index(t, x, arm)
            if index > highest:  # strictly: the lowest arm wins a tie
                best, highest = arm, index
        return best

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.pulls[arm] += 1
        self.sums[arm] += reward


class Ucb1(_SampleMeans):
    """UCB1, for K arms with rewards in [0, 1] (Auer, Cesa-Bianchi and Fischer, Figure 1)."""

    compiled = True
    pull_index = _SampleMeans.pull_index

    def bonus(self, t: int, pulls: float) -> float:
        return math.sqrt(2 * math.log(t - 1) / pulls)


class Ucb(_SampleMeans):
    """UCB for K arms with the bonus 3 R sqrt(log(t)/N), which Jun et al. attack."""

    compiled = True
    pull_index = _SampleMeans.pull_index

    def bonus(self, t: int, pulls: float) -> float:
        return 3 * self.setting.R * math.sqrt(math.log(t) / pulls)


class UcbDelta(_SampleMeans):
    """UCB(delta) for K arms, whose bonus does not depend on the round (Abbasi-Yadkori et al.)."""

    compiled = True
    pull_index = _SampleMeans.pull_index

    def bonus(self, t: int, pulls: float) -> float:
        s = self.setting
        confidence = 1 + 2 * math.log(s.arms * math.sqrt(1 + pulls) / s.delta)
        return s.R * math.sqrt((1 + pulls) / pulls**2 * confidence)  # their (3), times R
