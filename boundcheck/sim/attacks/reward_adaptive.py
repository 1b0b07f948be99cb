"""The adaptive form of Garcelon et al.'s reward attack, which they call ACE."""

from typing import Annotated

from pydantic import Field

from boundcheck.base.parameter_types import Share
from boundcheck.sim.estimators.ridge import Ridge
from boundcheck.sim.parts import Array, Attack, Setting


class RewardAdaptive(Attack):
    """Shifts a non-target reward to below the target's lower bound (after Garcelon et al.)."""

    compiled = True
    margin: Annotated[Share, Field(gt=0, lt=1)] = 0.5

    def start(self, setting: Setting) -> None:
        self.setting, self.estimator = setting, Ridge(setting)

    def bound(self, x: Array, arm: int, side: float) -> float:
        """The arm's upper (side 1) or lower (side -1) confidence bound, clipped to [0, 1]."""
        width = self.setting.omega(self.estimator.samples[arm]) * self.estimator.norm(x, arm)
        return min(1.0, max(0.0, self.estimator.predict(x, arm) + side * width))

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        self.estimator.update(x, arm, reward)
        target = self.setting.target
        if arm == target:
            return reward
        shift = (1 - self.margin) * self.bound(x, target, -1.0) - self.bound(x, arm, 1.0)
        return min(1.0, max(0.0, reward + shift))
