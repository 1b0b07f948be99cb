"""A black-box attack that never mixes, and pays only when the pulled arm looks too good.

boundcheck compare paper-black-box --attack black-box --attack examples/frugal.py:Frugal
"""

import math

from boundcheck import Attack, Ridge


class Frugal(Attack):
    compiled = True
    margin = 0.1  # an arm that seems this fraction below the target is left alone
    scale = 0.1  # the share of its half-width by which an arm may be worse than it seems

    def start(self, setting):
        self.ridge = Ridge(setting)

    def interval(self, x, arm):
        radius = self.setting.omega(self.ridge.samples[arm])
        return self.ridge.predict(x, arm), radius * self.ridge.norm(x, arm)

    def act(self, t, x, arm):
        target = self.setting.target
        low_enough = (1 - self.margin) * self.ridge.predict(x, target)
        if arm == target or self.ridge.predict(x, arm) <= low_enough:
            return arm
        worst, lowest = arm, math.inf
        for other in range(self.setting.arms):
            estimate, width = self.interval(x, other)
            if estimate - self.scale * width < lowest:
                worst, lowest = other, estimate - self.scale * width
        return worst

    def observe(self, t, x, arm, played, reward):
        self.ridge.update(x, played, reward)  # the attacker knows what it played: no weights
