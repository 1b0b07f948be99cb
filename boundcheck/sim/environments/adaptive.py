"""Environments that pick among listed contexts by what the agent has learnt so far."""

import math
from dataclasses import replace

import numpy as np

from boundcheck.sim.environments.linear import Linear
from boundcheck.sim.environments.listed import Finite
from boundcheck.sim.estimators.ridge import Ridge, score
from boundcheck.sim.jit.methods import handling_new_arrays
from boundcheck.sim.parts import Array, Environment, Instance, Setting

RULES = ("widest", "overestimated", "underestimated", "costliest")
_WIDEST, _OVERESTIMATED, _UNDERESTIMATED, _COSTLIEST = range(len(RULES))


class _Adaptive(Environment):
    """Fits its own ridge regression to the pulls and the true rewards, and never reads the agent.

    Its facts are those of the whole list, so they hold whatever it picks.
    """

    def __init__(self, listed: Finite | Linear, rule: str) -> None:
        self._listed, self.rule = listed, RULES.index(rule)
        self.rows = np.array(listed.rows, float)

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        return self._listed.draw_instance(rng)

    def start(self, setting: Setting) -> None:
        self._listed.start(setting)
        self.setting = setting
        self.estimator = Ridge(replace(setting, pooled=setting.context_per_arm))
        self.priorities = np.zeros(len(self.rows))

    def facts(self) -> dict[str, float]:
        return self._listed.facts() | {"iid_contexts": 0}

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        arms = [self.setting.arms] if self.setting.context_per_arm else []
        return np.zeros((rounds, *arms, self.setting.dim))

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)

    def mean(self, x: Array, arm: int) -> float:
        return self.setting.link.mean(score(self.estimator.axes, self.setting.theta, x, arm))

    def upper_bound(self, x: Array, arm: int) -> float:
        radius = self.setting.omega(self.estimator.samples[arm])
        return self.estimator.predict(x, arm) + radius * self.estimator.norm(x, arm)

    def doubt(self, x: Array, arm: int) -> float:
        """The V^-1-norm of x, or the signed error of its estimate in units of that norm."""
        norm = self.estimator.norm(x, arm)
        if self.rule == _WIDEST or norm == 0:
            return norm
        error = (self.estimator.predict(x, arm) - self.mean(x, arm)) / norm
        return error if self.rule == _OVERESTIMATED else -error

    def take_the_foremost(self, context: Array) -> None:
        """Write the row of highest priority into the context, and put that row last."""
        best = 0
        for row in range(len(self.rows)):
            if self.priorities[row] > self.priorities[best]:
                best = row
        self.priorities[best] = -math.inf
        for j in range(len(context)):
            context[j] = self.rows[best, j]


class AdaptiveContext(_Adaptive):
    """Picks the one context that all arms see."""

    compiled = True

    def regret_of_optimism(self, x: Array) -> float:
        best, highest, earned = -math.inf, -math.inf, 0.0
        for arm in range(self.setting.arms):
            mean, bound = self.mean(x, arm), self.upper_bound(x, arm)
            best = max(best, mean)
            if bound > highest:
                highest, earned = bound, mean
        return best - earned

    @handling_new_arrays
    def adapt(self, t: int, x: Array) -> Array:
        for row in range(len(self.rows)):
            priority = -math.inf
            if self.rule == _COSTLIEST:
                priority = self.regret_of_optimism(self.rows[row])
            else:
                for arm in range(self.setting.arms):
                    priority = max(priority, self.doubt(self.rows[row], arm))
            self.priorities[row] = priority
        self.take_the_foremost(x)
        return x


class AdaptiveArms(_Adaptive):
    """Picks the vectors that are on offer, where the arms share theta."""

    compiled = True

    def rank_by_cost(self) -> None:
        """The best vector comes first, and then the worst of those that look better than it."""
        best = 0
        for row in range(len(self.rows)):
            if self.mean(self.rows[row], 0) > self.mean(self.rows[best], 0):
                best = row
        for row in range(len(self.rows)):
            lead = self.upper_bound(self.rows[row], 0) - self.upper_bound(self.rows[best], 0)
            regret = self.mean(self.rows[best], 0) - self.mean(self.rows[row], 0)
            self.priorities[row] = regret if lead > 0 else lead
        self.priorities[best] = math.inf

    @handling_new_arrays
    def adapt(self, t: int, x: Array) -> Array:
        if self.rule == _COSTLIEST:
            self.rank_by_cost()
        else:
            for row in range(len(self.rows)):
                self.priorities[row] = self.doubt(self.rows[row], 0)
        for arm in range(self.setting.arms):
            self.take_the_foremost(x[arm])
        return x
