"""Our repair of Liu and Lai's black-box attack."""

import math

from boundcheck.sim.attacks.black_box import BlackBox
from boundcheck.sim.parts import Setting


class RepairedBlackBox(BlackBox):
    """The black-box attack with our widths, which are valid in any dimension and need no T."""

    compiled = True
    _glm_fit_has_a_prior = True

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.forced_rounds, self.origin = 0, setting.link.mean(0.0)

    def radius(self, arm: int) -> float:
        """v of docs/theory.md and docs/generalized.md."""
        s = self.setting
        sigma0 = math.sqrt(s.R**2 + (s.link.k * s.L * s.S) ** 2 / 4)
        noise = self.phi(arm) * sigma0 * math.sqrt(s.log_term(self.estimator.samples[arm]))
        return math.sqrt(s.lam) * s.S + noise / s.link.c
