"""Linear Thompson sampling."""

import numpy as np

from boundcheck.base.parameter_types import Size
from boundcheck.sim.agents.ridge_agent import RidgeAgent
from boundcheck.sim.parts import Array, Setting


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
