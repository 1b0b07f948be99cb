"""What any other attack must do, round by round, for a result to cover it."""

from functools import partial

from sympy import sqrt

from boundcheck import Claim
from boundcheck.formulas import define, run

from .notation import ell, h, omega
from .symbols import K, alpha, d, rho

_condition = partial(Claim, failure=0, when="every round", provenance="derived")

bias_factor = define("f", lambda n: 4 * d / alpha * sqrt(K * ell(n)))  # (21)

TARGET_ALONE = _condition(
    id="target-alone",
    title="the target arm is left alone",
    observed=run.target_redirected,
    bound=0,
)
REWARDS_ALONE = _condition(
    id="rewards-alone", title="rewards are left alone", observed=run.rewards_changed, bound=0
)
CONTEXTS_ALONE = _condition(
    id="contexts-alone", title="contexts are left alone", observed=run.contexts_changed, bound=0
)
NO_BIAS = _condition(
    id="no-bias",
    title="other arms show the mean of (1 - alpha) theta_K",
    observed=abs(run.bias),
    bound=0,
    scale=abs(run.target_mean) + rho,
)
SMALL_BIAS = _condition(
    id="small-bias",
    title="the total bias is within Lemma 4's allowance",
    observed=run.total_bias,
    bound=bias_factor(run.t) * (omega(run.t) + h),
)
NARROW_COIN = _condition(
    id="narrow-coin",
    title="the means of the arms mixed differ by at most rho",
    observed=run.mixed_range,
    bound=rho,
    scale=abs(run.target_mean) + rho,
)

ACTIONS_ONLY = (CONTEXTS_ALONE, TARGET_ALONE, REWARDS_ALONE)
LIKE_WHITE_BOX = (*ACTIONS_ONLY, NO_BIAS)
LIKE_WHITE_BOX_COIN = (*LIKE_WHITE_BOX, NARROW_COIN)
LIKE_BLACK_BOX = (*ACTIONS_ONLY, SMALL_BIAS)
