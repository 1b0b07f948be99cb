"""UCB-GLM's intervals under attack: L5r and L8r, and where printed Lemma 5 needs HG."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import sqrt

from boundcheck import Citation, Step
from boundcheck.formulas import inv, norm, run

from ..agent_steps import step
from ..generalized.black_box import LEMMA8_REPAIRED
from ..generalized.notation import H4, HG, unforced
from ..generalized.white_box import LEMMA5, LEMMA5_REPAIRED
from ..notation import GENERALIZED, OWN_THETA, agent_error, non_target_arms
from ..symbols import L, S, c
from . import surprises
from .regressions import PULLS, assuming, ridge, triangle
from .surprises import BIASES, LUCK, SURPRISES, aimed_score

_design = PULLS.design
_of_the_agent = partial(
    step, agents=["ucb-glm"], where=unforced, hypotheses=[*GENERALIZED, H4, OWN_THETA]
)


def of_an_inexact_fit(width: sp.Expr, norm: sp.Expr) -> sp.Expr:
    """A `scale` that allows for a fit's tolerance: 1% of its radius, but at least 1e-4 LS."""
    return 1e9 * (width / 100 + L * S * norm / 10**4)


def _size(vector: sp.Expr) -> sp.Expr:
    return norm(vector, inv(_design))


FORCED = _of_the_agent(
    id="link.glm.forced-design",
    title="after the forced pulls, each arm's design is at least lambda I",
    observed=ridge,
    bound=_design,
)
FIT = _of_the_agent(
    id="link.glm.fit",
    title="by the fit's equation and the link's least slope, its error is a self-normalised sum",
    source="our Tool D in docs/theory/poisoning/generalized.md",
    observed=abs(run.estimate - aimed_score),
    bound=_size(SURPRISES) / c * run.norm,
    scale=of_an_inexact_fit(run.width, run.norm),
    hypotheses=[*FORCED.hypotheses, HG],
)
z, U = sp.symbols("z U")
HALVING = step(
    id="link.glm.halving",
    title="a ridge that is below the design at most halves a form of its inverse",
    vectors=["z"],
    matrices=["U"],
    hypotheses=assuming(ridge <= U),
    observed=norm(z, inv(U)),
    steps=[Step(sqrt(2) * norm(z, inv(2 * U)))],
    bound=sqrt(2) * norm(z, inv(ridge + U)),
    using=[Citation("oful.antitone-inverse", {"x": z, "V": ridge + U, "W": 2 * U})],
)
_BY_HALVING = [FORCED.id, Citation(HALVING.id, {"z": LUCK, "U": _design})]
_luck = sqrt(2) * PULLS.size(LUCK)
_of_other_arms = partial(
    replace, FIT, observed=agent_error, where=non_target_arms & unforced, source="ours", scale=0
)
WITHOUT_BIAS = _of_other_arms(
    id="link.glm.fit.white-box",
    title="the error is that of the coin and the noise",
    steps=[
        Step(FIT.bound, [FIT.id, FORCED.id]),
        Step(_size(LUCK) / c * run.norm, [surprises.OF_WHITE_BOX.id, FORCED.id]),
    ],
    bound=_luck / c * run.norm,
    using=_BY_HALVING,
    hypotheses=LEMMA5_REPAIRED.hypotheses,
    attacks=LEMMA5.attacks,
    covers=LEMMA5.covers,
)
_PROJECTION = surprises.projection(
    "link.glm.bias-size",
    _design,
    FORCED.id,
    agents=FORCED.agents,
    where=unforced,
    hypotheses=FORCED.hypotheses,
)
WITH_BIAS = _of_other_arms(
    id="link.glm.fit.black-box",
    title="the error is that of the coin and the noise, and of the biases",
    steps=[
        Step(FIT.bound, [FIT.id, FORCED.id]),
        Step(_size(LUCK + BIASES) / c * run.norm, [surprises.OF_ANY_ATTACK.id, FORCED.id]),
        Step(
            (_size(LUCK) + _size(BIASES)) / c * run.norm,
            [triangle(LUCK, BIASES, _design), FORCED.id],
        ),
        Step(
            (_size(LUCK) + run.arm_bias) / c * run.norm,
            [_PROJECTION.id, FORCED.id],
        ),
    ],
    bound=(_luck + run.arm_bias) / c * run.norm,
    using=_BY_HALVING,
    attacks=LEMMA8_REPAIRED.attacks,
)


_most_luck = sqrt(2) * sqrt(surprises.ANY_LUCK_ALONE.bound)
PROOFS = (
    FORCED,
    FIT,
    HALVING,
    WITHOUT_BIAS,
    _PROJECTION,
    WITH_BIAS,
    replace(LEMMA5, by="runs", using=[FIT.id]),  # E.2 takes the slope c at the estimate too
    replace(
        LEMMA5_REPAIRED,
        steps=[Step(WITHOUT_BIAS.bound, [WITHOUT_BIAS.id])],
        using=[surprises.WHITE_BOX_LUCK_ALONE.id],
    ),
    replace(
        LEMMA8_REPAIRED,
        spends=0,
        steps=[
            Step(WITH_BIAS.bound, [WITH_BIAS.id]),
            Step((_most_luck + run.arm_bias) / c * run.norm, [surprises.ANY_LUCK_ALONE.id]),
        ],
        using=["link.glm.arm-bias"],
    ),
)
