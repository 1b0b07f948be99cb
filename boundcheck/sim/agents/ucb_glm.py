"""UCB-GLM, as in Liu and Lai's Algorithm 3."""

import math

from boundcheck.sim.agents.linucb import LinUCB
from boundcheck.sim.estimators.glm_fit import GlmFit, UnextendedFit
from boundcheck.sim.parts import Array


class UcbGlm(LinUCB):
    """Pulls each arm `forced_pulls` times, then is optimistic about the likeliest theta."""

    compiled = True

    def _estimator(self) -> GlmFit:
        fit = (GlmFit if self.setting.extend_link else UnextendedFit)(self.setting, self.radii)
        self.index_error = fit.share  # of the width: the fit stops that near to the root
        return fit

    def radius(self, arm: int) -> float:
        s = self.setting
        return 2 * s.R / s.link.c * math.sqrt(s.log_term(self.estimator.samples[arm], s.q))

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        norm = self.norm(x, arm)  # infinite in a direction never seen, even if the radius is 0
        return self.estimator.predict(x, arm), norm if norm == math.inf else self.radii[arm] * norm

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        if t <= self.setting.arms * self.setting.forced_pulls:
            return math.inf if arm == (t - 1) % self.setting.arms else -math.inf
        estimate, width = self.interval(x, arm)
        return estimate + width

    def choose(self, t: int, x: Array) -> int:
        if t <= self.setting.arms * self.setting.forced_pulls:
            return (t - 1) % self.setting.arms
        return self.most_optimistic(t, x)
