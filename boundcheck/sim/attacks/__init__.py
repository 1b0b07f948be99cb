"""The built-in attacks, by the name that a scenario gives them."""

from boundcheck.sim.attacks.black_box import BlackBox
from boundcheck.sim.attacks.dilation import Dilation
from boundcheck.sim.attacks.flatter_target import FlatterTarget
from boundcheck.sim.attacks.no_attack import NoAttack
from boundcheck.sim.attacks.on_ucb import Lcb, RewardMargin
from boundcheck.sim.attacks.repaired_black_box import RepairedBlackBox
from boundcheck.sim.attacks.reward_adaptive import RewardAdaptive
from boundcheck.sim.attacks.reward_noise import RewardNoise
from boundcheck.sim.attacks.suppress import Suppress
from boundcheck.sim.attacks.white_box import WhiteBox
from boundcheck.sim.parts import Attack

ATTACKS: dict[str, type[Attack]] = {
    "none": NoAttack,
    "white-box": WhiteBox,
    "black-box": BlackBox,
    "black-box-repaired": RepairedBlackBox,
    "flatter-target": FlatterTarget,
    "reward-noise": RewardNoise,
    "reward-adaptive": RewardAdaptive,
    "reward-margin": RewardMargin,
    "lcb": Lcb,
    "dilation": Dilation,
    "suppress": Suppress,
}
