"""Greedy after some opening pulls."""

from boundcheck.base.parameter_types import Count
from boundcheck.sim.agents.ridge_agent import RidgeAgent
from boundcheck.sim.parts import Array, Setting


class ContextualGreedy(RidgeAgent):
    """Pulls each arm in turn at first, then the highest estimate (Bogunovic et al. 2021)."""

    compiled = True
    opening_pulls: Count | None = None

    def start(self, setting: Setting) -> None:
        super().start(setting)
        pulls = setting.dim if self.opening_pulls is None else self.opening_pulls
        self.opening_rounds = setting.arms * pulls

    def choose(self, t: int, x: Array) -> int:
        return (t - 1) % self.setting.arms if t <= self.opening_rounds else self.highest(x)
