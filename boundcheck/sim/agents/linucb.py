"""LinUCB, as in Liu and Lai's Algorithm 2. Equation numbers are theirs."""

import math

from boundcheck.base.usercode import is_ours
from boundcheck.sim.estimators.glm_fit import GlmFit
from boundcheck.sim.estimators.ridge import Ridge
from boundcheck.sim.estimators.scan import can_scan, scan_of
from boundcheck.sim.parts import Agent, Array, Setting


class LinUCB(Agent):
    """Pulls the arm with the highest upper confidence bound (Algorithm 2)."""

    compiled = True
    scan = property(scan_of)

    def start(self, setting: Setting) -> None:
        self.setting = setting
        self.keeps_radii = is_ours(type(self))
        """A subclass's radius may depend on anything, so it is asked for at each use."""
        self.radii = setting.per_arm(0.0)
        self.estimator = self._estimator()
        self._can_scan = can_scan(self, LinUCB)
        self.radii[:] = [self.radius(arm) for arm in range(setting.arms)]

    def _estimator(self) -> Ridge | GlmFit:
        return Ridge(self.setting)

    def radius(self, arm: int) -> float:
        return self.setting.omega(self.estimator.samples[arm])

    def norm(self, x: Array, arm: int) -> float:
        return self.estimator.norm(x, arm)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        radius = self.radii[arm] if self.keeps_radii else self.radius(arm)
        return self.estimator.predict(x, arm), radius * self.norm(x, arm)

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        estimate, width = self.interval(x, arm)
        return estimate + width

    def choose(self, t: int, x: Array) -> int:
        if self.scan.is_on:
            if not self.keeps_radii:
                for arm in range(self.setting.arms):
                    self.radii[arm] = self.radius(arm)
            return int(self.scan.extreme(x, self.radii, 1.0, -1))
        return self.most_optimistic(t, x)

    def most_optimistic(self, t: int, x: Array) -> int:
        best, highest, total = 0, -math.inf, 0.0
        for arm in range(self.setting.arms):
            estimate, width = self.interval(x, arm)
            total += estimate + width
            if estimate + width > highest:  # strictly: the lowest index wins a tie
                best, highest = arm, estimate + width
        return -1 if math.isnan(total) else best  # no arm, so a NaN stops the run

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)  # (4)
        self.radii[arm] = self.radius(arm)
