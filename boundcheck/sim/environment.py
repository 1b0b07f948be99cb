"""The environment's side of a round: true means and noisy rewards."""

import math
from typing import Any

import numpy as np

from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.instances import Instance
from boundcheck.sim.jit.compiler import Freezable
from boundcheck.sim.jit.normals import draw_normals
from boundcheck.sim.links import Link
from boundcheck.sim.parts import Array


class Environment(Freezable):
    def __init__(self, instance: Instance, link: Link, rewards: str) -> None:
        self.theta, self.target, self.link = instance.theta, instance.target, link.unextended()
        self.arms, self.axes = len(instance.theta), axes_of(instance.theta.shape[1])
        self.is_bernoulli = rewards == "bernoulli"
        self.placement = np.zeros((2, 0, 0))
        """The estimates that an adversary saw in this round, and the means that it picked."""

    def arrange(self, t: int, x: Array, agent: Any) -> bool:
        """Turn what was drawn into the round's contexts, in place. False if that failed."""
        return True

    def close(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        """Called as a round ends."""

    def score(self, x: Array, arm: int) -> float:
        return score(self.axes, self.theta, x, arm)

    def mean(self, x: Array, arm: int) -> float:
        return self.link.mean(self.score(x, arm))

    def regret(self, x: Array, pulled: int) -> float:
        best, own = -math.inf, self.score(x, pulled)
        for arm in range(self.arms):
            best = max(best, self.score(x, arm))
        return 0.0 if best <= own else self.link.mean(best) - self.link.mean(own)

    def reward(self, x: Array, arm: int, noise: float) -> float:
        if self.is_bernoulli:
            return 1.0 if noise < self.mean(x, arm) else 0.0
        return self.mean(x, arm) + noise


def draw_noise(rewards: str, deviation: float, rng: np.random.Generator, rounds: int) -> Array:
    """One number a round, whichever arm is played, so that two attacks meet the same noise."""
    if rewards == "bernoulli":
        return rng.random(rounds)
    if rewards == "uniform":
        return rng.uniform(-1, 1, rounds) * (math.sqrt(3) * deviation)
    return draw_normals(rng, deviation, rounds)
