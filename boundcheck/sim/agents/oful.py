"""OFUL, as in Abbasi-Yadkori, Pal and Szepesvari's Figure 1."""

import math

from boundcheck.sim.agents.linucb import LinUCB
from boundcheck.sim.parts import Array, Setting


class Oful(LinUCB):
    """Optimism over an ellipsoid whose radius follows the determinant (Abbasi-Yadkori et al.)."""

    compiled = True
    pull_index = LinUCB.pull_index

    def start(self, setting: Setting) -> None:
        regressions = 1 if setting.pooled else setting.arms
        self.confidence = 2 * math.log(regressions / setting.delta)
        self.log_det = setting.per_arm(0.0)
        super().start(setting)

    def radius(self, arm: int) -> float:
        s = self.setting
        return math.sqrt(s.lam) * s.S + s.R * math.sqrt(self.log_det[arm] + self.confidence)

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.log_det[arm] += math.log1p(self.norm(x, arm) ** 2)
        self.estimator.update(x, arm, reward)
        self.radii[arm] = self.radius(arm)
