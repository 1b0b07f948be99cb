"""The environment's side of a round, inside the loop: true means and noisy rewards."""

import math
from typing import Any

import numpy as np

from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.jit.methods import handling_new_arrays, inline
from boundcheck.sim.jit.normals import draw_normals
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting


class World(Freezable):
    def __init__(self, setting: Setting, rewards: str) -> None:
        self.theta, self.link = setting.theta, setting.link.unextended()
        self.arms, self.axes = setting.arms, axes_of(setting)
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


class AdaptingWorld(World):
    """Lets a frozen environment change each round's contexts, and learn from the round."""

    def __init__(self, setting: Setting, rewards: str, environment: Any) -> None:
        super().__init__(setting, rewards)
        self.environment = environment

    @handling_new_arrays
    def arrange(self, t: int, x: Array, agent: Any) -> bool:
        return copy_if_valid(self.environment.adapt(t, x.copy()), x)

    def close(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        self.environment.observe(t, x, arm, played, reward)


@inline
def copy_if_valid(answer: Array, context: Array) -> bool:
    """Copy a plug-in's answer over the context, if it has that shape and is finite."""
    if answer.shape != context.shape:
        return False
    for entry in range(context.size):
        context.flat[entry] = answer.flat[entry]
        if not math.isfinite(context.flat[entry]):
            return False
    return True


def draw_noise(rewards: str, deviation: float, rng: np.random.Generator, rounds: int) -> Array:
    """One number a round, whichever arm is played, so that two attacks meet the same noise."""
    if rewards == "bernoulli":
        return rng.random(rounds)
    if rewards == "uniform":
        return rng.uniform(-1, 1, rounds) * (math.sqrt(3) * deviation)
    return draw_normals(rng, deviation, rounds)
