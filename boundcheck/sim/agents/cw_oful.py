"""CW-OFUL, with one estimate per arm. docs/agents.md has its rule."""

import math
from typing import Annotated

from pydantic import Field

from boundcheck.sim.agents.cw_oful_shared import CwOfulShared
from boundcheck.sim.agents.ridge_agent import RidgeAgent
from boundcheck.sim.parameter_types import Size
from boundcheck.sim.parts import Setting

_TUNED_THRESHOLD, _TUNED_RADIUS = 0.2, 1.5  # from the code that He et al. published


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
