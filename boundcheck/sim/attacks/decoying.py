"""What Liu and Lai's attacks have in common. Equation numbers are theirs.

Each step of those attacks is a small method, so that a variant is a subclass that overrides one.
"""

from boundcheck.base.errors import InputError
from boundcheck.base.parameter_types import Size
from boundcheck.sim.parts import Attack, Setting, mix


class Decoying(Attack):
    """Answers a non-target pull with the target or a decoy, to show mu((1 - alpha) x.theta_K)."""

    shift: Size = 0.0
    """The attacker adds it to every reward, so that they are positive (section 5.4)."""

    def start(self, setting: Setting) -> None:
        if self.shift and setting.generalized:
            raise InputError("attack.shift: it is defined for the linear model only; remove it")
        self.setting = setting
        self.just_the_target = mix(setting.target, 1.0, setting.target)
        """Made once, as making it is a tenth of a round in plain Python."""

    def ratio(self, target_score: float, decoy_score: float) -> float:
        """The probability of playing the target that shows just that mean, (6) and (84)."""
        link = self.setting.link
        high, low = link.mean(target_score), link.mean(decoy_score)
        wanted = link.mean((1 - self.setting.alpha) * (target_score + self.shift) - self.shift)
        return 1.0 if high == low else (wanted - low) / (high - low)
