"""Greedy with exploration at a constant rate."""

from boundcheck.base.parameter_types import Share
from boundcheck.sim.agents.ridge_agent import RidgeAgent
from boundcheck.sim.parts import Array


class EpsilonGreedy(RidgeAgent):
    """Pulls a random arm with probability `epsilon`, and otherwise the highest estimate."""

    compiled = True
    epsilon: Share = 0.01

    def choose(self, t: int, x: Array) -> int:
        if self.setting.rng.random() < self.epsilon:
            return int(self.setting.rng.random() * self.setting.arms)
        return self.highest(x)
