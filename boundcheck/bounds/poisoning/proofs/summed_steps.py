"""Steps about sums over pulls, with this round's pull included, as a theorem needs them.

Those of agent_steps.py stop before the round. All of these are tested on runs.
"""

from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim
from boundcheck.formulas import run

from .. import agent_steps, attack_steps
from ..black_box import LEMMA2_REPAIRED, PRINTED, REPAIRED, Attacker
from ..coverage import LIKE_WHITE_BOX
from ..generalized import steps as glm_steps
from ..notation import W1, E, Gamma, sigma, sigma0
from ..symbols import K, L, S, alpha, c, delta, gamma, rho
from ..white_box import LEMMA1_REPAIRED
from .pulls import ALL_ARMS, GLM_ALL_ARMS, GLM_ONE_ARM, ONE_ARM, Pulls, u

_STEPS = {step.id: step for step in (*agent_steps.CLAIMS, *attack_steps.CLAIMS, *glm_steps.CLAIMS)}
squared_error = run.prediction_error**2 / (1 + u**2)


def _summed(pulls: Pulls, name: str, observed: sp.Expr, bound: sp.Expr, **changes: Any) -> Claim:
    step = _STEPS[f"{pulls.family}.{changes.pop('like', name)}"]
    scope = "over all non-target arms" if pulls.of_all_arms else "with this round included"
    changes = {"title": f"{step.title}, {scope}", "where": pulls.where} | changes
    return replace(step, id=pulls.step(name), observed=observed, bound=bound, **changes)


def _determinant_trace(pulls: Pulls) -> Claim:
    return _summed(pulls, "determinant-trace", pulls.sum(log(1 + u**2)), pulls.most_log_det)


def _forced_pulls(pulls: Pulls) -> Claim:
    forced = pulls.number - pulls.number_unforced
    title = "each arm has at most J forced pulls"
    return _summed(pulls, "forced-pulls", forced, pulls.most_forced, like="gains", title=title)


def _errors_with_bias(attacker: Attacker) -> Claim:
    """Tools A and B on each arm, and concavity: the proof of T2r in docs/theory.md."""
    M = run.non_target_pulls
    return replace(
        _STEPS[f"link.total-bias.{attacker.name}"],
        id=f"link.prediction-errors.{attacker.name}",
        title="the prediction errors are those of the noise, plus twice the total bias",
        observed=sqrt(ALL_ARMS.sum(squared_error)),
        bound=sqrt((K - 1) * E(M / (K - 1), sigma0)) + 2 * attacker.B(M, run.t),
        failure=(K - 1) * delta / K,
        algebra=False,
        where=sp.true,
        given=[LEMMA2_REPAIRED],
        agents=["linucb"],
    )


ERRORS = _summed(ONE_ARM, "prediction-errors", ONE_ARM.sum(squared_error), E(ONE_ARM.number, sigma))
ERRORS_WITH_BIAS = {attacker.name: _errors_with_bias(attacker) for attacker in (PRINTED, REPAIRED)}

# At the level sigma0 these two hold for any unbiased coin, as printed Theorem 1 needs.
WIDTH_FOR_ANY_COIN = replace(
    LEMMA1_REPAIRED,
    id="link.width.any-coin",
    title="the agent's error is within W1 at the level sigma0",
    provenance="derived",
    is_step=True,
    bound=W1(run.N_i, sigma0) * run.norm,
    trivial=None,
    covers=LIKE_WHITE_BOX,
)
ERRORS_FOR_ANY_COIN = replace(
    ERRORS,
    id="link.prediction-errors.any-coin",
    title="the agent's squared prediction errors total at most E(N) at the level sigma0",
    bound=E(ONE_ARM.number, sigma0),
    covers=LIKE_WHITE_BOX,
)

RANGE = replace(
    _STEPS["link.glm.no-bias"],
    id="link.glm.range",
    title="by H2 rho is positive, and so is the agent's radius even with no noise",
    source="ours",
    provenance="derived",
    observed=sp.Min(rho, run.target_mean - run.least_mean),
    relation=">=",
    bound=2 * c * alpha * gamma,
    where=sp.true,
    covers=(),
)

CLAIMS = (
    RANGE,
    _summed(ONE_ARM, "potential", ONE_ARM.sum(u**2), 2 * Gamma(ONE_ARM.number)),
    _summed(GLM_ONE_ARM, "potential", GLM_ONE_ARM.sum(u**2), 4 * Gamma(ONE_ARM.number)),
    *map(_determinant_trace, (ONE_ARM, ALL_ARMS, GLM_ONE_ARM, GLM_ALL_ARMS)),
    *map(_forced_pulls, (GLM_ONE_ARM, GLM_ALL_ARMS)),
    ERRORS,
    *ERRORS_WITH_BIAS.values(),
    WIDTH_FOR_ANY_COIN,
    ERRORS_FOR_ANY_COIN,
    replace(
        _STEPS["link.no-bias"],
        id="link.target-score",
        title="the target's score is at most LS",
        source="ours",
        provenance="derived",
        observed=run.target_score,
        bound=L * S,
        where=sp.true,
        covers=(),
    ),
)
