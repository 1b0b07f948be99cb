"""LinUCB with a detector: it raises an alarm when an arm's rewards scatter more than noise can.

boundcheck check examples/detector.toml --agent examples/detector.py:Watchful
"""

import math
from dataclasses import replace

from boundcheck import LinUCB, Ridge

TINY = 1e-6


class Watchful(LinUCB):
    """With no attack, it raises the alarm with probability at most delta.

    An arm's ridge objective at its minimum is at most that at the true theta, which is the noise's
    sum of squares plus TINY S^2. That sum obeys a chi-square's tail bound, at the level
    delta/(K n (n + 1)) after n samples.
    """

    def start(self, setting):
        super().start(setting)
        self.fit = Ridge(replace(setting, lam=TINY))
        self.scatter = setting.per_arm(0.0)
        self.alarm = 0

    def learn(self, t, x, arm, reward):
        super().learn(t, x, arm, reward)
        error, norm = reward - self.fit.predict(x, arm), self.fit.norm(x, arm)
        self.scatter[arm] += error**2 / (1 + norm**2)  # what the sample adds to that minimum
        self.fit.update(x, arm, reward)
        s, n = self.setting, int(self.fit.samples[arm])
        level = math.log(s.arms * n * (n + 1) / s.delta)
        if self.scatter[arm] > s.R**2 * (n + 2 * math.sqrt(n * level) + 2 * level) + TINY * s.S**2:
            self.alarm = 1
