"""The greedy algorithm of Kannan et al."""

from boundcheck.sim.agents.linucb import LinUCB
from boundcheck.sim.estimators.least_squares import LeastSquares
from boundcheck.sim.parts import Agent, Array, Setting


class Greedy(Agent):
    """Pulls the best arm by unregularized least squares, and never explores (Kannan et al.)."""

    compiled = True
    choose = LinUCB.most_optimistic
    pull_index = LinUCB.pull_index

    def start(self, setting: Setting) -> None:
        self.setting, self.estimator = setting, LeastSquares(setting)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        return self.estimator.predict(x, arm), 0.0

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.estimator.update(x, arm, reward)
