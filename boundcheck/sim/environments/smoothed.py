"""Kannan et al.'s environment: an adversary picks a mean for each arm, and noise perturbs it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from boundcheck.sim.estimators.ridge import score
from boundcheck.sim.jit.normals import draw_normals
from boundcheck.sim.parts import Array, Environment, Instance, Setting
from boundcheck.sim.world import World


class Smoothed(Environment):
    """Draws the perturbations: normal variables, cut at `truncate` sigmas. The means come later."""

    def __init__(
        self, theta: ArrayLike, sigma: float, truncate: float | None, means: Array, moves: bool
    ) -> None:
        """The adversary starts from `means`, and leaves them there unless it `moves`."""
        self.theta, self.sigma, self.truncate = np.array(theta), sigma, truncate
        self.first_means, self.reads_estimates = means, moves or truncate is not None
        self.random_regret = np.zeros(1)
        """The regret so far of uniformly random play."""

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        arms, dim = self.first_means.shape
        # Gaussian contexts have no largest norm, and this bounds their root mean square.
        length = 1 + self.sigma * (self.truncate or 1) * math.sqrt(dim)
        theta = self.theta[0] if len(self.theta) == 1 else self.theta
        return Instance(theta, length, arms=arms, context_per_arm=True)

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        shape = (rounds, *self.first_means.shape)
        if self.truncate is None:
            return draw_normals(rng, self.sigma, *shape)
        levels = rng.uniform(ndtr(-self.truncate), ndtr(self.truncate), shape)
        return np.asarray(ndtri(levels) * self.sigma)

    def facts(self) -> dict[str, float]:
        return {
            "sigma": self.sigma,
            "cut": self.truncate or math.inf,
            "truncated": self.truncate is not None,
            "unit_means": not self.reads_estimates and bool((self.first_means == 1).all()),
        }


class SmoothedWorld(World):
    """Adds the frozen adversary's means to the perturbations. With `peeks` it gets estimates."""

    def __init__(
        self, setting: Setting, rewards: str, environment: Smoothed, adversary: Any, peeks: bool
    ) -> None:
        super().__init__(setting, rewards)
        self.adversary, self.peeks = adversary, peeks
        self.rotates = environment.truncate is not None
        self.placement = np.zeros((2, setting.arms, setting.dim))
        self.placement[1] = environment.first_means
        self.estimates, self.means = self.placement
        self.seen = self.estimates.view()
        self.seen.setflags(write=False)
        # probes[j] gives every arm the j-th unit vector as its context.
        self.probes = np.repeat(np.eye(setting.dim)[:, None], setting.arms, axis=1)
        self.probes.setflags(write=False)
        self.random_regret = environment.random_regret

    def arrange(self, t: int, x: Array, agent: Any) -> bool:
        if self.peeks:
            for arm in range(self.arms):
                for j in range(len(self.axes)):
                    self.estimates[arm, j] = agent.interval(self.probes[j], arm)[0]
        self.adversary.place(t, self.seen, self.means)
        for arm in range(self.arms):
            if not score(self.axes, self.means, self.means, arm) <= 1 + 1e-12:
                return False
            if self.rotates:
                self.turn_to_estimate(x, arm)
            for j in range(len(self.axes)):
                x[arm, j] += self.means[arm, j]
        return True

    def turn_to_estimate(self, x: Array, arm: int) -> None:
        """Reflect x[arm] so that its first axis lies along the estimate (D4), by Householder."""
        estimate = self.estimates
        size = math.copysign(math.sqrt(score(self.axes, estimate, estimate, arm)), estimate[arm, 0])
        if size != 0:  # the mirror's normal is estimate + size e_0
            along = score(self.axes, estimate, x, arm) + size * x[arm, 0]
            step = along / (size * (size + estimate[arm, 0]))
            for j in range(len(self.axes)):
                x[arm, j] -= step * estimate[arm, j]
            x[arm, 0] -= step * size

    def close(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        best, total = -math.inf, 0.0
        for each in range(self.arms):
            best, total = max(best, self.score(x, each)), total + self.score(x, each)
        self.random_regret[0] += (best - total / self.arms) * (t > 0)
        self.adversary.observe(t, x, arm, played, reward)
