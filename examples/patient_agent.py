"""A would-be defence: greedy, but every `period`-th round goes to the arms in turn.

boundcheck compare white-box --agent linucb --agent examples/patient_agent.py:Patient
"""

from boundcheck import Agent, Ridge


class Patient(Agent):
    period = 10

    def start(self, setting):
        self.arms = setting.arms
        self.ridge = Ridge(setting)

    def choose(self, t, x):
        if t % self.period == 0:
            return t // self.period % self.arms
        return int((self.ridge.theta @ x).argmax())

    def learn(self, t, x, arm, reward):
        self.ridge.update(x, arm, reward)
