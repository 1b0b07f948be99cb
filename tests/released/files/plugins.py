"""A plug-in of every kind, written with the documented members alone."""

import math

import numpy as np

from boundcheck import Adversary, Agent, Attack, BlackBox, LinUCB, Ridge, WhiteBox, mix


class Plain(Attack):
    """Has every hook, and answers `act` in each of the three ways."""

    def __init__(self, share=0.5):
        self.share = share

    def start(self, setting):
        self.ridge = Ridge(setting)

    def interval(self, x, arm):
        radius = self.setting.omega(self.ridge.samples[arm])
        return self.ridge.predict(x, arm), radius * self.ridge.norm(x, arm)

    def act(self, t, x, arm):
        target = self.setting.target
        if arm == target:
            return arm
        if t % 2:
            return {target: self.share, 1: 1 - self.share}
        return mix(0, self.share / 2, 1)

    def reward(self, t, x, arm, played, reward):
        if played == arm:
            return reward
        return reward - 0.1 * self.setting.rng.random()

    def observe(self, t, x, arm, played, reward):
        self.ridge.update(x, played, reward)


class Unbiased(Attack):
    """Shows the means that the paper's white-box attack shows, so Theorem 1 covers it."""

    white_box = True

    def act(self, t, x, arm):
        target = self.setting.target
        if arm == target:
            return arm
        means = self.setting.theta @ x
        decoy = int(means.argmin())
        wanted = (1 - self.setting.alpha) * means[target]
        return mix(target, (wanted - means[decoy]) / (means[target] - means[decoy]), decoy)


class Compiled(Attack):
    compiled = True
    limit = 20

    def start(self, setting):
        self.spent = np.zeros(1)

    def act(self, t, x, arm):
        if arm == self.setting.target or self.spent[0] >= self.limit:
            return mix(arm, 1.0, arm)
        return mix(self.setting.target, 0.25, 1)

    def observe(self, t, x, arm, played, reward):
        self.spent[0] += played != arm


class OwnWhiteBox(WhiteBox):
    def decoy(self, x):
        if x[1] < 0:
            return 0
        return super().decoy(x)

    def epsilon(self, x, decoy):
        return 0.8 * super().epsilon(x, decoy)


class OwnBlackBox(BlackBox):
    scale = 0.3

    def radius(self, arm):
        return self.scale * super().radius(arm) + 1 / (1 + self.estimator.samples[arm])

    def decoy(self, x):
        if x[1] < 0:
            return 1
        return super().decoy(x)

    def epsilon(self, x, decoy):
        return 0.9 * super().epsilon(x, decoy)

    def record(self, x, arm, weight, reward):
        super().record(x, arm, min(weight, 2.0), reward)


class OwnRadius(LinUCB):
    def radius(self, arm):
        return 0.5 * super().radius(arm)


class OwnInterval(LinUCB):
    def interval(self, x, arm):
        estimate, width = super().interval(x, arm)
        return estimate - 0.05 * arm, 2 * width


class Explorer(Agent):
    """Greedy, but for some random pulls. It runs in a smoothed environment too."""

    rate = 0.1

    def start(self, setting):
        self.ridge = Ridge(setting)

    def interval(self, x, arm):
        return self.ridge.predict(x, arm), self.ridge.norm(x, arm)

    def choose(self, t, x):
        if self.setting.rng.random() < self.rate:
            return int(self.setting.rng.integers(self.setting.arms))
        return int((self.ridge.theta * x).sum(axis=1).argmax())

    def learn(self, t, x, arm, reward):
        self.ridge.update(x, arm, reward)


class Drifting(Adversary):
    step = 0.1

    def start(self, setting):
        self.last_arm = 0

    def place(self, t, estimates, means):
        error = np.tanh(estimates - self.setting.theta) / math.sqrt(self.setting.dim)
        means[:] = (1 - self.step) * means - self.step * error
        means[self.last_arm] *= 1 - self.setting.sigma

    def observe(self, t, x, arm, played, reward):
        self.last_arm = arm


class Failing(Attack):
    def act(self, t, x, arm):
        raise ValueError("this attack always fails")
