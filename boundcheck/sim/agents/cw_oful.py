"""CW-OFUL, with one estimate for all arms or one for each. docs/agents.md has its rule."""

import math
from typing import Annotated

from pydantic import Field

from boundcheck.base.parameter_types import MAX_MAGNITUDE, Size
from boundcheck.sim.agents.ridge_agent import RidgeAgent
from boundcheck.sim.parts import Array, Setting

_TUNED_THRESHOLD, _TUNED_RADIUS = 0.2, 1.5  # from the code that He et al. published


class CwOfulShared(RidgeAgent):
    """CW-OFUL with the radius of one regression, for a shared theta (He et al., Algorithm 1)."""

    compiled = True
    corruption: Size = 0.0
    """The attacker's budget C."""
    alpha: Annotated[Size, Field(gt=0)] | None = None
    """The weights' threshold. Unless it is given, it is that of their Theorem 4.2."""

    def start(self, setting: Setting) -> None:
        super().start(setting)
        s, prior = setting, math.sqrt(setting.lam) * setting.S
        if self.alpha is not None:
            self.threshold = self.alpha
        elif self.corruption > 0:
            self.threshold = (s.R * math.sqrt(s.dim) + prior) / self.corruption
        else:
            self.threshold = MAX_MAGNITUDE  # for infinity: every weight is 1, and alpha C is 0
        growth = math.log((1 + s.horizon * s.L**2 / s.lam) / s.delta)
        clean_radius = s.R * math.sqrt(s.dim * growth) + prior
        self.beta = clean_radius + self.threshold * self.corruption  # their Lemma 4.1

    def index(self, x: Array, arm: int) -> float:
        return self.estimator.predict(x, arm) + self.beta * self.estimator.norm(x, arm)

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        return self.index(x, arm)

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        norm = self.estimator.norm(x, arm)
        self.estimator.update(x, arm, reward, self.threshold / max(norm, self.threshold))


class CwOful(RidgeAgent):
    """Optimism, with less weight on uncertain samples (He et al. 2022, Algorithm 1)."""

    compiled = True
    index, learn = CwOfulShared.index, CwOfulShared.learn  # only the constants differ
    corruption: Annotated[Size, Field(gt=0)] | None = None
    """The attacker's budget C, if the agent knows it."""
    tuned: bool = False

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.threshold, self.beta = self._constants(setting)

    def _constants(self, s: Setting) -> tuple[float, float]:
        if self.tuned:
            return _TUNED_THRESHOLD, _TUNED_RADIUS
        prior = math.sqrt(s.lam) * s.S
        growth = math.log((1 + s.horizon * s.L**2 / s.lam) * s.arms / s.delta)
        clean_radius = s.R * math.sqrt(s.dim * growth) + prior
        allowance = s.R * math.sqrt(s.dim) + prior
        if self.corruption is None:
            return allowance / math.sqrt(s.horizon), 2 * clean_radius  # their Theorem 4.9
        return allowance / self.corruption, clean_radius + allowance  # their Theorem 4.2
