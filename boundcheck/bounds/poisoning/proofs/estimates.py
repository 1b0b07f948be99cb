"""LinUCB's intervals under attack: optimism, L1r and L4r.

Each arm's error is a self-normalised sum of its surprises, which surprises.py bounds.
"""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import sqrt

from boundcheck import Claim, Step
from boundcheck.formulas import at_target, dot, norm, run

from .. import black_box
from ..agent_steps import OPTIMISM, step
from ..notation import LINEAR, OWN_THETA, W1, sigma0
from ..symbols import L, S, lam
from ..white_box import LEMMA1_REPAIRED
from . import surprises
from .from_the_toolbox import SAME_NORM
from .pulls import lemma_for
from .regressions import PULLS, triangle
from .surprises import BIASES, LUCK, SURPRISES, aim, aimed_score

_lemma = partial(step, hypotheses=[*LINEAR, OWN_THETA])
_error, _Z = run.theta_hat - aim, SURPRISES - lam * aim

SAME_ESTIMATE = step(
    id="link.ridge-estimate",
    is_definition=True,
    title="the agent's estimate is that of a ridge regression on its samples",
    observed=run.estimate,
    relation="==",
    bound=run.ridge_estimate,
    scale=1000 * (abs(run.ridge_estimate) + L * S),  # as for SAME_NORM
    agents=["linucb"],
)
ERROR = _lemma(
    id="link.error",
    title="the estimate's error is a self-normalised sum",
    observed=norm(_error, run.gram) ** 2,
    bound=PULLS.size(_Z) ** 2,
    invariant=[sp.Eq(run.gram, PULLS.V), sp.Eq(dot(run.gram, _error), _Z)],
)
FIT = _lemma(
    id="link.fit",
    title="a prediction's error is at most that sum, times the context's norm",
    observed=abs(run.estimate - aimed_score),
    steps=[
        Step(abs(dot(run.context, _error)), [SAME_ESTIMATE.id]),
        Step(norm(_error, run.gram) * run.ridge_norm),
        Step(norm(_error, run.gram) * run.norm, [SAME_NORM.id]),
    ],
    bound=PULLS.size(_Z) * run.norm,
    using=[ERROR.id],
    agents=["linucb"],
)

_noise = surprises.TARGET_NOISE
_OPTIMISM = lemma_for(
    OPTIMISM,
    "interval",
    "the target's estimate is near its score",
    observed=at_target(abs(run.estimate - run.score)),
    where=sp.true,
    steps=[
        Step(at_target(FIT.bound), [FIT.id]),
        Step(sqrt(_noise.observed) * at_target(run.norm), [surprises.OF_THE_TARGET.id]),
    ],
    bound=sqrt(_noise.bound) * at_target(run.norm),
    using=[_noise.id],
)
_luck = PULLS.size(LUCK - lam * aim)


def _lemma4(attacker: black_box.Attacker) -> Claim:
    return replace(
        black_box.lemma4(attacker),
        spends=0,
        steps=[
            Step((_luck + run.arm_bias) * run.norm, [BIASED_FIT.id]),
            Step((W1(run.N_i, sigma0) + run.arm_bias) * run.norm, [surprises.ANY_LUCK.id]),
        ],
        using=[f"link.arm-bias.{attacker.name}"],
    )


_PROJECTION = surprises.projection("link.bias-size", PULLS.V)
BIASED_FIT = lemma_for(
    black_box.LEMMA4,
    "fit",
    "the error is that of the coin and the noise, and at most the root sum of squared biases",
    steps=[
        Step(FIT.bound, [FIT.id]),
        Step(PULLS.size(LUCK - lam * aim + BIASES) * run.norm, [surprises.OF_ANY_ATTACK.id]),
        Step(
            (_luck + PULLS.size(BIASES)) * run.norm, [triangle(LUCK - lam * aim, BIASES, PULLS.V)]
        ),
    ],
    bound=(_luck + run.arm_bias) * run.norm,
    using=[_PROJECTION.id],
    failure=0,
    hypotheses=FIT.hypotheses,
    attacks=black_box.BLACK_BOXES,
    covers=None,
)

TESTED = (SAME_ESTIMATE,)
PROOFS = (
    ERROR,
    FIT,
    _OPTIMISM,
    replace(
        LEMMA1_REPAIRED,
        steps=[Step(FIT.bound, [FIT.id]), Step(_luck * run.norm, [surprises.OF_WHITE_BOX.id])],
        using=[surprises.WHITE_BOX_LUCK.id],
    ),
    _PROJECTION,
    BIASED_FIT,
    *map(_lemma4, (black_box.REPAIRED, black_box.PRINTED)),
)
