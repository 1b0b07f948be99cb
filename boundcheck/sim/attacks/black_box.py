"""Liu and Lai's black-box attack. Equation numbers are theirs."""

import math

import numpy as np

from boundcheck.base.parameter_types import Size
from boundcheck.base.usercode import is_ours
from boundcheck.sim.attacks.decoying import Decoying
from boundcheck.sim.estimators.glm_fit import GlmFit
from boundcheck.sim.estimators.ridge import Ridge
from boundcheck.sim.estimators.scan import can_scan, scan_of
from boundcheck.sim.parts import Array, Mix, Setting, mix


class BlackBox(Decoying):
    """Estimates theta by importance sampling, with the paper's widths (section 4.3)."""

    compiled = True
    width_scale: Size = 1.0
    scan = property(scan_of)
    _glm_fit_has_a_prior = False

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.radii = np.zeros(setting.arms)
        s, prior = setting, setting.lam * self._glm_fit_has_a_prior
        self.estimator = GlmFit(s, self.radii, prior) if s.generalized else Ridge(s)
        self._can_scan = can_scan(self, BlackBox)
        self.keeps_radii = is_ours(type(self))
        """A subclass's radius may depend on anything, so it is asked for at each use."""
        union = math.log(2.0 * setting.arms * setting.horizon / setting.delta)
        self.azuma = setting.L * setting.S * math.sqrt(union / 2)
        c, k = setting.link.c, setting.link.k
        self.slope_ratio = k / c
        self.radii[:] = [self.width_scale * self.radius(arm) for arm in range(setting.arms)]
        self.last_decoy, self.last_epsilon = np.zeros(1, np.int64), np.zeros(1)
        self.least_epsilon, self.greatest_epsilon = c / (c + k), 1 - setting.alpha * c / k
        self.forced_rounds = setting.arms * setting.forced_pulls
        self.origin = 0.0
        """Importance weights scale a reward's distance from this."""

    def phi(self, arm: int) -> float:
        """The largest importance weight that the arm's samples can get."""
        s = self.setting
        return 1 + self.slope_ratio if arm == s.target else self.slope_ratio / s.alpha

    def radius(self, arm: int) -> float:
        """beta0, defined after (15) and (88)."""
        s, samples = self.setting, self.estimator.samples[arm]
        if s.generalized:
            spread = (s.link.k * s.L * s.S + s.R) / s.link.c
            return 2 * self.phi(arm) * spread * math.sqrt(s.log_term(samples, s.q))
        return self.phi(arm) * (s.omega(samples) + self.azuma)

    def norm(self, x: Array, arm: int) -> float:
        return self.estimator.norm(x, arm)

    def unshifted(self, x: Array, arm: int) -> float:
        return self.estimator.predict(x, arm) - self.shift

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        radius = self.radii[arm] if self.keeps_radii else self.width_scale * self.radius(arm)
        return self.unshifted(x, arm), radius * self.norm(x, arm)

    def decoy(self, x: Array) -> int:
        """(15) and (88)."""
        scan, target = self.scan, self.setting.target
        if scan.is_on:
            for arm in range(0 if self.keeps_radii else self.setting.arms):
                if arm != target:
                    self.radii[arm] = self.width_scale * self.radius(arm)
            return int(scan.extreme(x, self.radii, -1.0, target))
        worst, lowest = -1, math.inf
        for arm in range(self.setting.arms):
            if arm == target:
                continue
            estimate, width = self.interval(x, arm)
            if estimate - width < lowest:
                worst, lowest = arm, estimate - width
        return worst

    def epsilon(self, x: Array, decoy: int) -> float:
        """(16) and (90)."""
        ratio = self.ratio(self.unshifted(x, self.setting.target), self.unshifted(x, decoy))
        return min(self.greatest_epsilon, max(self.least_epsilon, ratio))

    def act(self, t: int, x: Array, arm: int) -> Mix:
        if arm == self.setting.target:
            return self.just_the_target
        decoy, epsilon = arm, self.least_epsilon  # our choice, so that every arm gets samples
        if t > self.forced_rounds:
            decoy = self.decoy(x)
            epsilon = self.epsilon(x, decoy)
        self.last_decoy[0], self.last_epsilon[0] = decoy, epsilon
        return mix(self.setting.target, epsilon, decoy)  # (14)

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        """(17) and (18): an arm that could have been played gets a sample, zero if it was not."""
        target = self.setting.target
        if arm == target:
            self.record(x, target, 1.0, reward)
        else:
            decoy, epsilon = int(self.last_decoy[0]), float(self.last_epsilon[0])
            self.record(x, target, 1 / epsilon if played == target else 0.0, reward)
            self.record(x, decoy, 1 / (1 - epsilon) if played == decoy else 0.0, reward)

    def record(self, x: Array, arm: int, weight: float, reward: float) -> None:
        self.estimator.update(x, arm, self.origin + weight * (reward + self.shift - self.origin))
        self.radii[arm] = self.width_scale * self.radius(arm)
