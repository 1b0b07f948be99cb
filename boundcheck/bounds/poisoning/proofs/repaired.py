"""The proofs of our repaired theorems, as docs/theory/poisoning gives them."""

from dataclasses import replace

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Step
from boundcheck.formulas import at_pulled, run

from .. import black_box
from ..generalized.black_box import AGENT_RADIUS, LEMMA8_REPAIRED, THM4_REPAIRED
from ..generalized.notation import W5r, beta
from ..generalized.white_box import LEMMA5_REPAIRED, THM3_REPAIRED
from ..notation import W1, E, count, omega, sigma
from ..symbols import T, rho
from ..white_box import LEMMA1_REPAIRED, THM1_REPAIRED, THM1_SHARP
from .pulls import ALL_ARMS, GAP, GLM_ALL_ARMS, GLM_ONE_ARM, ONE_ARM, Pulls, gap_step, lemma_for, u
from .summed_steps import (
    ERRORS,
    ERRORS_WITH_BIAS,
    RANGE,
    squared_error,
)

_COUNT = "the number of pulls meets the inequality whose largest solution bounds it"


def _by_the_determinant(
    theorem: Claim, lemma: Claim, radius: sp.Expr, pulls: Pulls, *about_radius: str
) -> list[Claim]:
    """Tool C. `radius` is the agent's own plus the lemma's. The first lemma is the count."""
    last = radius.xreplace({run.N_i: pulls.number, run.M: pulls.number, run.t: T})
    gap = gap_step(theorem, pulls, at_pulled(radius * run.norm), lemma)
    log_det, shared = pulls.sum(log(1 + u**2)), {"where": pulls.where, "failure": gap.failure}
    summed = lemma_for(
        theorem,
        "summed",
        "each unforced pull adds to the log-determinant",
        observed=pulls.number_unforced * log(1 + (GAP / last) ** 2),
        bound=log_det,
        using=[gap.id, *about_radius],
        **shared,
    )
    cited = [summed.id, *about_radius, *([pulls.step("forced-pulls")] if pulls.is_glm else [])]
    counted = lemma_for(
        theorem,
        "count",
        _COUNT,
        observed=pulls.number,
        steps=[Step(pulls.most_forced + count(log_det, last), cited)],
        bound=pulls.most_forced + count(pulls.most_log_det, last),
        using=[pulls.step("determinant-trace"), *about_radius],
        **shared,
    )
    return [counted, gap, summed]


def _by_prediction_errors(theorem: Claim, lemma: Claim, size: sp.Expr, pulls: Pulls) -> list[Claim]:
    """As for T1b. By `lemma`, the prediction errors have a norm of at most `size`."""
    radius, most = omega(pulls.number), pulls.most_log_det
    gap = gap_step(theorem, pulls, run.prediction_error + at_pulled(omega(run.N_i)) * u)
    weights, gains = pulls.sum(1 / (1 + u**2)), pulls.sum(u**2 / (1 + u**2))
    errors, norms = pulls.sum(abs(run.prediction_error) / (1 + u**2)), pulls.sum(u / (1 + u**2))
    summed = lemma_for(
        theorem,
        "weighted",
        "the gap step, summed with the weights 1/(1+s), and Cauchy-Schwarz",
        observed=GAP * weights,
        steps=[
            Step(errors + radius * norms, [gap.id]),
            Step(sqrt(weights * pulls.sum(squared_error)) + radius * norms),
        ],
        bound=sqrt(weights * pulls.sum(squared_error)) + radius * sqrt(weights * gains),
        where=pulls.where,
        failure=gap.failure,
    )
    gained = lemma_for(
        theorem,
        "gains",
        "sum s/(1+s) is at most the log-determinant",
        observed=gains,
        steps=[Step(pulls.sum(log(1 + u**2)))],
        bound=most,
        using=[pulls.step("determinant-trace")],
        where=pulls.where,
        failure=0,
    )
    norm_of_errors = sqrt(pulls.sum(squared_error))
    counted = lemma_for(
        theorem,
        "weighted-count",
        _COUNT,
        observed=pulls.number,
        steps=[
            Step(gains + weights),
            Step(gains + (radius * sqrt(gains) + norm_of_errors) ** 2 / GAP**2, [summed.id]),
            Step(most + (radius * sqrt(most) + norm_of_errors) ** 2 / GAP**2, [gained.id]),
        ],
        bound=most + (radius * sqrt(most) + size) ** 2 / GAP**2,
        using=[lemma.id],
        where=pulls.where,
    )
    return [counted, gap, summed, gained]


def _proof(theorem: Claim, lemmas: list[Claim], *also: str) -> list[Claim]:
    return [replace(theorem, using=[lemmas[0].id, *also]), *lemmas]


def _thm2(attacker: black_box.Attacker) -> list[Claim]:
    theorem, lemma = black_box.thm2(attacker), ERRORS_WITH_BIAS[attacker.name]
    size = lemma.bound.xreplace({run.t: T})
    return _proof(theorem, _by_prediction_errors(theorem, lemma, size, ALL_ARMS))


_N, _n = run.N_i, ONE_ARM.number
_RHO = lemma_for(
    THM3_REPAIRED,
    "rho",
    "rho is positive, so that the radius is too, even with no noise",
    observed=RANGE.bound,
    bound=rho,
    failure=0,
    using=[RANGE.id],
)

PROOFS = (
    *_proof(
        THM1_REPAIRED,
        _by_the_determinant(THM1_REPAIRED, LEMMA1_REPAIRED, omega(_N) + W1(_N, sigma), ONE_ARM),
    ),
    *_proof(THM1_SHARP, _by_prediction_errors(THM1_SHARP, ERRORS, sqrt(E(_n, sigma)), ONE_ARM)),
    *_thm2(black_box.REPAIRED),
    *_thm2(black_box.PRINTED),
    *_proof(
        THM3_REPAIRED,
        _by_the_determinant(
            THM3_REPAIRED, LEMMA5_REPAIRED, beta(_N) + W5r(_N, sigma), GLM_ONE_ARM, _RHO.id
        ),
        _RHO.id,
    ),
    _RHO,
    *_proof(
        THM4_REPAIRED,
        _by_the_determinant(THM4_REPAIRED, LEMMA8_REPAIRED, beta(_N) + AGENT_RADIUS, GLM_ALL_ARMS),
    ),
)
