"""The paper's proofs of Theorems 1-4 (B.3, C.4, E.3 and E.7), and the last step of Lemma 8's."""

from dataclasses import replace

import sympy as sp
from sympy import sqrt

from boundcheck import Citation, Claim, Step
from boundcheck.formulas import (
    at_played,
    at_pulled,
    dot,
    inv,
    named,
    outer,
    run,
    sum_arms,
    sum_before,
)

from ..black_box import LEMMA2, LEMMA4, THM2
from ..coverage import bias_factor
from ..generalized import notation as glm
from ..generalized.black_box import LEMMA8, THM4
from ..generalized.notation import W5, W8, beta
from ..generalized.white_box import LEMMA5, THM3
from ..notation import Gamma, h, omega
from ..symbols import J, K, L, S, T, c, delta, lam
from ..white_box import LEMMA1, THM1
from .pulls import GAP, GLM_ONE_ARM, ONE_ARM, Pulls, gap_step, lemma_for, u


def _by_cauchy_schwarz(
    theorem: Claim, lemma: Claim, radius: sp.Expr, pulls: Pulls, *last_steps: Step
) -> tuple[Claim, ...]:
    """`radius` covers the agent's own plus the lemma's. It grows, so its last value bounds it."""
    last = named("U", radius.xreplace({run.N_i: T, run.t: T}))
    norms, squares, forced = pulls.sum(u), pulls.sum(u**2), pulls.most_forced
    gap = gap_step(theorem, pulls, at_pulled(radius * run.norm), lemma)
    summed = lemma_for(
        theorem,
        "summed",
        "the gap step, summed over an arm's pulls",
        observed=GAP * pulls.number_unforced,
        bound=last * norms,
        where=pulls.where,
        failure=gap.failure,
        hypotheses=gap.hypotheses,
        using=[gap.id],
    )
    cauchy_schwarz = lemma_for(
        theorem,
        "cauchy-schwarz",
        "Cauchy-Schwarz over an arm's pulls",
        observed=norms,
        bound=sqrt(pulls.number_unforced * squares),
        failure=0,
    )

    def over_the_arms(term: sp.Expr) -> sp.Expr:
        return sum_arms((1 - run.is_target) * term)

    potential = (4 if pulls.is_glm else 2) * Gamma(T)
    forced_pulls = [pulls.step("forced-pulls")] if pulls.is_glm else []
    steps = [
        Step(run.non_target_pulls, ["link.cost"]),
        Step(over_the_arms(forced + last * norms / GAP), [summed.id, *forced_pulls]),
        Step(over_the_arms(forced + last**2 * squares / GAP**2), [summed.id, cauchy_schwarz.id]),
        Step((K - 1) * (forced + last**2 * potential / GAP**2), [pulls.step("potential")]),
    ]
    return replace(theorem, steps=[*steps, *last_steps]), gap, summed, cauchy_schwarz


_WIDTH_WITH_THE_SLOPE = lemma_for(
    LEMMA8,
    "width",
    "the width that (155) gives, with its 1/c_mu",
    source="Liu and Lai, E.6, equation (155)",
    bound=(1 + glm.bias_factor(run.t) / c) * W5(run.t) * run.norm,
    rests_on=LEMMA8.rests_on,
    using=None,
)
_WITHOUT_THE_AGENTS_RADIUS = Step((K - 1) * (J + W8(T) ** 2 * 4 * Gamma(T) / GAP**2))  # (162)


def _by_azuma(lemma: Claim, V: sp.Expr, arms: str, **values: sp.Expr) -> Claim:
    """B.2 and C.1 weigh round k's centred term by x'V^-1 x_k, for this round's x and V."""
    direction = dot(inv(V), run.context)
    values = {"direction": direction, **values, "p": delta / (K * T)}
    values["v"] = values["level"] ** 2 * dot(run.context, direction)
    return replace(
        lemma, by="runs", using=[Citation("chance.azuma.along", values, [arms, "rounds"])]
    )


_x, _may_be_played = at_pulled(run.context), run.play_probability > 0
_ATTACKERS_DESIGN = named(
    "V0",
    lam * run.identity + sum_before(sp.Piecewise((1, _may_be_played), (0, True)) * outer(_x, _x)),
)

PROOFS = (
    _by_azuma(
        LEMMA1,
        run.gram,
        "other arms",
        term=at_played(run.mean) - run.played_mean,
        weight=run.is_pulled * _x,
        level=L * S / 2,
    ),
    _by_azuma(
        LEMMA2,
        _ATTACKERS_DESIGN,
        "arms",
        term=run.is_played - run.play_probability,
        weight=sp.Piecewise((run.mean / run.play_probability, _may_be_played), (0, True)) * _x,
        level=sp.S.Half,
    ),
    *_by_cauchy_schwarz(THM1, LEMMA1, 2 * omega(run.N_i) + h, ONE_ARM),
    *_by_cauchy_schwarz(THM2, LEMMA4, (2 + bias_factor(run.t)) * (omega(run.t) + h), ONE_ARM),
    *_by_cauchy_schwarz(THM3, LEMMA5, beta(run.N_i) + W5(run.N_i), GLM_ONE_ARM),
    *_by_cauchy_schwarz(
        THM4, LEMMA8, beta(run.N_i) + W8(run.t), GLM_ONE_ARM, _WITHOUT_THE_AGENTS_RADIUS
    ),
    replace(LEMMA8, using=[_WIDTH_WITH_THE_SLOPE.id]),
    _WIDTH_WITH_THE_SLOPE,
)
