"""Kannan et al.'s environment: an adversary picks a mean for each arm, and noise perturbs it."""

import math
from typing import Any

import numpy as np

from boundcheck.scenarios import schema
from boundcheck.sim.environment import Environment
from boundcheck.sim.estimators.ridge import score
from boundcheck.sim.instances import Instance
from boundcheck.sim.parts import Array, Setting


class SmoothedEnvironment(Environment):
    """`adversary` is frozen, and starts from `means`. Estimates are asked for only if `peeks`."""

    def __init__(
        self,
        instance: Instance,
        setting: Setting,
        section: schema.Smoothed,
        adversary: Any,
        means: Array,
        peeks: bool,
    ) -> None:
        super().__init__(instance, setting.link, section.rewards)
        self.adversary, self.peeks, self.rotates = adversary, peeks, section.truncate is not None
        self.placement = np.zeros((2, setting.arms, setting.dim))
        self.placement[1] = means
        self.estimates, self.means = self.placement
        self.seen = self.estimates.view()
        self.seen.setflags(write=False)
        # probes[j] gives every arm the j-th unit vector as its context.
        self.probes = np.repeat(np.eye(setting.dim)[:, None], setting.arms, axis=1)
        self.probes.setflags(write=False)
        self.random_regret = np.zeros(1)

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
