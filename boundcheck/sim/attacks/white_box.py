"""Liu and Lai's white-box attack. Equation numbers are theirs."""

import math

from boundcheck.sim.attacks.decoying import Decoying
from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.parts import Array, Mix, Setting, mix


class WhiteBox(Decoying):
    """Knows theta, and mixes the target with the worst arm (section 4.2)."""

    compiled = True
    white_box = True

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.axes = axes_of(setting)

    def score(self, x: Array, arm: int) -> float:
        return score(self.axes, self.setting.theta, x, arm)

    def decoy(self, x: Array) -> int:
        worst, lowest = 0, math.inf
        for arm in range(self.setting.arms):
            value = self.score(x, arm)
            if value < lowest:
                worst, lowest = arm, value
        return worst

    def epsilon(self, x: Array, decoy: int) -> float:
        ratio = self.ratio(self.score(x, self.setting.target), self.score(x, decoy))
        return min(1.0, max(0.0, ratio))  # the clip acts only outside H2

    def act(self, t: int, x: Array, arm: int) -> Mix:
        if arm == self.setting.target:
            return self.just_the_target
        decoy = self.decoy(x)
        return mix(self.setting.target, self.epsilon(x, decoy), decoy)  # (5)
