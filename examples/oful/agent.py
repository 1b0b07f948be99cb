"""OFUL: optimism over a confidence ellipsoid whose radius follows the determinant."""

import math

import numpy as np

from boundcheck import Agent, Ridge


class Oful(Agent):
    """Pulls the arm with the largest x.thetahat + beta sqrt(x'V^-1 x)."""

    compiled = True

    def start(self, setting):
        self.ridge = Ridge(setting)
        self.log_det = np.zeros(1)

    def interval(self, x, arm):
        s = self.setting
        beta = math.sqrt(s.lam) * s.S + s.R * math.sqrt(self.log_det[0] + 2 * math.log(1 / s.delta))
        return self.ridge.predict(x, arm), beta * self.ridge.norm(x, arm)

    def pull_index(self, t, x, arm):
        estimate, width = self.interval(x, arm)
        return estimate + width

    def choose(self, t, x):
        best, highest = 0, -math.inf
        for arm in range(self.setting.arms):
            index = self.pull_index(t, x, arm)
            if index > highest:
                best, highest = arm, index
        return best

    def learn(self, t, x, arm, reward):
        self.log_det[0] += math.log1p(self.ridge.norm(x, arm) ** 2)
        self.ridge.update(x, arm, reward)
