"""RobustBandit, with one estimate per arm. docs/agents.md has its rule."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from boundcheck.base.parameter_types import Count
from boundcheck.sim.agents.ridge_agent import RidgeAgent
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting


class Exp3(Freezable):
    """An adversarial bandit over `options`, for so many gains in [0, 1] (Auer et al. 2002)."""

    def __init__(self, options: int, gains: int) -> None:
        self.mixing = min(1.0, math.sqrt(options * math.log(options) / ((math.e - 1) * gains)))
        self.logs, self.weights = np.zeros(options), np.ones(options)
        self.chosen, self.probability = np.zeros(1, np.int64), np.zeros(1)

    def draw(self, coin: float) -> None:
        options, total = len(self.weights), 0.0
        for option in range(options):
            total += self.weights[option]
        floor, rate = self.mixing / options, (1 - self.mixing) / total
        for option in range(options):
            self.chosen[0], self.probability[0] = option, floor + rate * self.weights[option]
            coin -= self.probability[0]
            if coin < 0:
                break

    def credit(self, gain: float) -> None:
        chosen, logs = self.chosen[0], self.logs
        logs[chosen] += self.mixing * gain / (len(logs) * self.probability[0])
        self.weights[chosen] = math.exp(logs[chosen])
        excess = logs[chosen]
        if excess > 1:  # only ratios matter, and the weights would overflow
            for option in range(len(logs)):
                logs[option] -= excess
                self.weights[option] = math.exp(logs[option])


class RobustBandit(RidgeAgent):
    """LinUCB, widened for an attack budget that EXP3 guesses in each epoch (Ding et al. 2022)."""

    compiled = True
    epoch: Annotated[Count, Field(ge=1)] = 1

    def start(self, setting: Setting) -> None:
        super().start(setting)
        self.budgets = np.append(0.0, 2.0 ** np.arange(setting.horizon.bit_length()))
        self.guess = Exp3(len(self.budgets), math.ceil(setting.horizon / self.epoch))
        self.radii = setting.per_arm(setting.omega(0))
        self.squared_norms, self.widening, self.epoch_reward = np.zeros((3, 1))

    def index(self, x: Array, arm: int) -> float:
        radius = float(self.radii[arm] + self.widening[0])
        return self.estimator.predict(x, arm) + radius * self.estimator.norm(x, arm)

    def choose(self, t: int, x: Array) -> int:
        if (t - 1) % self.epoch == 0:
            self.guess.draw(self.setting.rng.random())
        self.widening[0] = self.budgets[self.guess.chosen[0]] * math.sqrt(self.squared_norms[0])
        return self.highest(x)

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        norm = self.estimator.norm(x, arm)
        self.estimator.update(x, arm, reward)
        self.radii[arm] = self.setting.omega(self.estimator.samples[arm])
        if t < 1:  # a warm start, which no guess earned and no attack reached
            return
        self.squared_norms[0] += norm**2
        self.epoch_reward[0] += reward
        if t % self.epoch == 0:
            gain = self.epoch_reward[0] / (self.epoch * self.setting.L * self.setting.S)
            self.guess.credit(min(1.0, max(0.0, gain)))
            self.epoch_reward[0] = 0
