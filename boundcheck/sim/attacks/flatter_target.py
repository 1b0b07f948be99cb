"""The attack of Liu and Lai's Appendix A, for a target that is always the worst arm."""

from boundcheck.sim.attacks.white_box import WhiteBox
from boundcheck.sim.parts import Array, Mix, mix


class FlatterTarget(WhiteBox):
    """White-box, and answers a pull of the target with the best arm (Appendix A)."""

    compiled = True
    decoying = WhiteBox.act

    def act(self, t: int, x: Array, arm: int) -> Mix:
        if arm != self.setting.target:
            return self.decoying(t, x, arm)
        best = arm
        for other in range(self.setting.arms):
            if self.score(x, other) > self.score(x, best):
                best = other
        return mix(best, 1.0, best)
