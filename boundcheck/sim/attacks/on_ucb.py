"""Two attacks on UCB with K arms. docs/standard.md has their rules and our bounds."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from boundcheck.base.parameter_types import Size
from boundcheck.sim.parts import Array, Attack, Setting


class _SampleMeans(Attack):
    """Keeps the mean of each arm's true rewards, as played."""

    def start(self, setting: Setting) -> None:
        self.setting = setting
        self.plays, self.sums = np.zeros(setting.arms), np.zeros(setting.arms)

    def lower_bound(self, arm: int, widths: float) -> float:
        """The arm's sample mean, less so many times beta(N)."""
        s, plays = self.setting, self.plays[arm]
        if plays == 0:
            return -math.inf
        beta = s.R * math.sqrt(2 * math.log(math.pi**2 * s.arms * plays**2 / (3 * s.delta)) / plays)
        return float(self.sums[arm] / plays - widths * beta)

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        self.plays[played] += 1
        self.sums[played] += reward


class RewardMargin(_SampleMeans):
    """Lowers a non-target arm's sample mean to a margin below the target's (after Jun et al.)."""

    compiled = True
    margin: Annotated[Size, Field(gt=0)] = 0.1

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.shown = np.zeros(setting.arms)

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        target = self.setting.target
        if t > self.setting.arms and arm != target and self.plays[target] > 0:
            highest_mean = self.lower_bound(target, 2.0) - self.margin
            reward = min(reward, (self.plays[arm] + 1) * highest_mean - self.shown[arm])
        self.shown[arm] += reward
        return reward


class Lcb(_SampleMeans):
    """Answers a non-target pull with the arm of the lowest lower bound (after Liu and Lai 2020)."""

    compiled = True

    def act(self, t: int, x: Array, arm: int) -> int:
        if t <= self.setting.arms or arm == self.setting.target:
            return arm
        worst, lowest = 0, math.inf
        for other in range(self.setting.arms):
            bound = self.lower_bound(other, 1.0)
            if bound < lowest:
                worst, lowest = other, bound
        return worst
