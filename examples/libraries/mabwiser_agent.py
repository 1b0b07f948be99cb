"""MABWiser's LinUCB as an agent. It needs `pip install mabwiser`."""

import numpy as np
from mabwiser.mab import MAB, LearningPolicy

from boundcheck import Agent


class Mabwiser(Agent):
    alpha = 1.0
    """The library's constant radius."""
    scale = False

    def start(self, setting):
        policy = LearningPolicy.LinUCB(self.alpha, l2_lambda=setting.lam, scale=self.scale)
        self.bandit = MAB(list(range(setting.arms)), policy)
        self.bandit.fit(np.zeros(0, int), np.zeros(0), np.zeros((0, setting.dim)))  # before predict

    def choose(self, t, x):
        return self.bandit.predict(x[None])

    def learn(self, t, x, arm, reward):
        self.bandit.partial_fit([arm], [reward], x[None])

    def interval(self, x, arm):
        """The library publishes only the sum, so the estimate is read from its model."""
        model = self.bandit._imp.arm_to_model[arm]
        seen = model._scale_predict_context(x[None])[0] if self.scale else x
        estimate = float(seen @ model.beta)
        return estimate, max(0.0, float(model.predict(x[None])[0]) - estimate)
