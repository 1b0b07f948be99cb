"""An environment whose arms turn after each good reward, so that the contexts depend on the past.

boundcheck check oful-shared --environment examples/follow_the_reward.py:Turning
"""

import numpy as np

from boundcheck import Environment, Instance


class Turning(Environment):
    arms = 3
    step = 0.1

    def draw_instance(self, rng):
        self.angle = rng.uniform(0, 2 * np.pi)
        return Instance([0.6, 0.8], largest_context=1, arms=self.arms)

    def draw_contexts(self, rng, done, rounds):
        return np.zeros((rounds, self.arms, 2))

    def adapt(self, t, x):
        angles = self.angle + 2 * np.pi * np.arange(self.arms) / self.arms
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def observe(self, t, x, arm, played, reward):
        if reward > 0.5:
            self.angle += self.step
