"""The built-in agents. Equation numbers are Liu and Lai's."""

import math

import numpy as np

from boundcheck.sim.baselines import ContextualGreedy, EpsilonGreedy, LinTS
from boundcheck.sim.estimators.glm_fit import GlmFit, UnextendedFit
from boundcheck.sim.estimators.least_squares import LeastSquares
from boundcheck.sim.estimators.ridge import Ridge
from boundcheck.sim.estimators.scan import can_scan, scan_of
from boundcheck.sim.parts import Agent, Array, Setting
from boundcheck.sim.robust import CwOful, RobustBandit


class LinUCB(Agent):
    """Pulls the arm with the highest upper confidence bound (Algorithm 2)."""

    compiled = True
    scan = property(scan_of)

    def start(self, setting: Setting) -> None:
        self.setting = setting
        self.keeps_radii = type(self) in (LinUCB, UcbGlm)
        """A subclass's radius may depend on anything, so it is asked for at each use."""
        self.radii = setting.per_arm(0.0)
        self.estimator = self._estimator()
        self._can_scan = can_scan(self, LinUCB)
        self.radii[:] = [self.radius(arm) for arm in range(setting.arms)]

    def _estimator(self) -> Ridge | GlmFit:
        return Ridge(self.setting)

    def radius(self, arm: int) -> float:
        return self.setting.omega(self.estimator.samples[arm])

    def norm(self, x: Array, arm: int) -> float:
        return self.estimator.norm(x, arm)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        radius = self.radii[arm] if self.keeps_radii else self.radius(arm)
        return self.estimator.predict(x, arm), radius * self.norm(x, arm)

    def choose(self, t: int, x: Array) -> int:
        if self.scan.is_on:
            if not self.keeps_radii:
                for arm in range(self.setting.arms):
                    self.radii[arm] = self.radius(arm)
            return self.scan.extreme(x, self.radii, 1.0, -1)
        return self.most_optimistic(t, x)

    def most_optimistic(self, t: int, x: Array) -> int:
        best, highest, total = 0, -math.inf, 0.0
        for arm in range(self.setting.arms):
            estimate, width = self.interval(x, arm)
            total += estimate + width
            if estimate + width > highest:  # strictly: the lowest index wins a tie
                best, highest = arm, estimate + width
        return -1 if math.isnan(total) else best  # no arm, so a NaN stops the run

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)  # (4)
        self.radii[arm] = self.radius(arm)


class UcbGlm(LinUCB):
    """Pulls each arm `forced_pulls` times, then is optimistic about the likeliest theta.

    This is Algorithm 3.
    """

    compiled = True

    def _estimator(self) -> GlmFit:
        return (GlmFit if self.setting.extend_link else UnextendedFit)(self.setting, self.radii)

    def radius(self, arm: int) -> float:
        s = self.setting
        return 2 * s.R / s.link.c * math.sqrt(s.log_term(self.estimator.samples[arm], s.q))

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        norm = self.norm(x, arm)  # infinite in a direction never seen, even if the radius is 0
        return self.estimator.predict(x, arm), norm if norm == math.inf else self.radii[arm] * norm

    def choose(self, t: int, x: Array) -> int:
        if t <= self.setting.arms * self.setting.forced_pulls:
            return (t - 1) % self.setting.arms
        return self.most_optimistic(t, x)


class Greedy(Agent):
    """Pulls the best arm by unregularized least squares, and never explores (Kannan et al.)."""

    compiled = True
    choose = LinUCB.most_optimistic

    def start(self, setting: Setting) -> None:
        self.setting, self.estimator = setting, LeastSquares(setting)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        return self.estimator.predict(x, arm), 0.0

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)


class TryOnce(Agent):
    """Pulls each arm once, then keeps the one that paid most (erratum 10)."""

    compiled = True

    def start(self, setting: Setting) -> None:
        self.arms, self.best, self.highest = setting.arms, np.zeros(1, np.int64), np.zeros(1)

    def choose(self, t: int, x: Array) -> int:
        return t - 1 if t <= self.arms else int(self.best[0])

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        if t == 1 or (t <= self.arms and reward > self.highest[0]):
            self.best[0], self.highest[0] = arm, reward


AGENTS: dict[str, type[Agent]] = {
    "linucb": LinUCB,
    "ucb-glm": UcbGlm,
    "greedy": Greedy,
    "try-once": TryOnce,
    "lints": LinTS,
    "epsilon-greedy": EpsilonGreedy,
    "contextual-greedy": ContextualGreedy,
    "robust-bandit": RobustBandit,
    "cw-oful": CwOful,
}
