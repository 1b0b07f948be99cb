"""A corruption of limited total size, of the kind that robust learners are stated for."""

import math

import numpy as np

from boundcheck.base.parameter_types import Number, Size
from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.parts import Array, Attack, Setting


class Suppress(Attack):
    """Takes a good arm's mean off its reward, until the changes add up to `corruption`."""

    compiled = True
    white_box = True
    corruption: Size = 20.0
    above: Number | None = None
    """An arm is good if its mean exceeds this. Unless it is given, only the best arm is."""

    def start(self, setting: Setting) -> None:
        self.setting, self.axes = setting, axes_of(setting)
        self.level = math.inf if self.above is None else self.above
        self.left = np.full(1, float(self.corruption))

    def mean(self, x: Array, arm: int) -> float:
        return self.setting.link.mean(score(self.axes, self.setting.theta, x, arm))

    def is_good(self, x: Array, arm: int) -> bool:
        if self.level < math.inf:
            return self.mean(x, arm) > self.level
        best = -math.inf
        for other in range(self.setting.arms):
            best = max(best, self.mean(x, other))
        return self.mean(x, arm) >= best

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        if self.left[0] == 0 or not self.is_good(x, arm):
            return reward
        change = min(self.left[0], max(-self.left[0], self.mean(x, arm)))
        self.left[0] -= abs(change)
        return float(reward - change)
