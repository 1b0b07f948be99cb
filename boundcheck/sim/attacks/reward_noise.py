"""A reward-poisoning attack, for comparison."""

from boundcheck.sim.parts import Array, Attack


class RewardNoise(Attack):
    """Shows zero-mean noise for a non-target pull (Garcelon et al. 2020). Poisons rewards."""

    compiled = True

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        if arm == self.setting.target:
            return reward
        return self.setting.R * self.setting.rng.standard_normal()
