"""Steps about sums over pulls, with this round's pull included, as a theorem needs them.

Those of agent_steps.py stop before the round. All of these are tested on runs.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim
from boundcheck.formulas import run

from .. import agent_steps, attack_steps
from ..black_box import LEMMA2_REPAIRED, PRINTED, REPAIRED, Attacker
from ..generalized import steps as glm_steps
from ..generalized.notation import B
from ..notation import E, Gamma, non_target_arms, sigma, sigma0
from ..symbols import K, alpha, c, delta, gamma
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
    """Tools A and B on each arm, and concavity: our proof of T2r."""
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


def _arm_bias(total: str, B: Callable[..., sp.Expr]) -> Claim:
    step = _STEPS[total]
    return replace(
        step,
        id=total.replace("total-bias", "arm-bias"),
        title=f"{step.title}, over one arm's earlier pulls",
        observed=run.arm_bias,
        bound=B(run.M, run.t),
        where=non_target_arms,
    )


ERRORS = _summed(ONE_ARM, "prediction-errors", ONE_ARM.sum(squared_error), E(ONE_ARM.number, sigma))
ERRORS_WITH_BIAS = {attacker.name: _errors_with_bias(attacker) for attacker in (PRINTED, REPAIRED)}

RANGE = replace(
    _STEPS["link.glm.no-bias"],
    id="link.glm.range",
    title="by H2 the target's mean is well above the worst arm's",
    source="ours",
    provenance="derived",
    observed=run.target_mean - run.least_mean,
    relation=">=",
    bound=2 * c * alpha * gamma,
    where=sp.true,
    covers=(),
)

TESTED = (
    RANGE,
    _summed(GLM_ONE_ARM, "potential", GLM_ONE_ARM.sum(u**2), 4 * Gamma(ONE_ARM.number)),
    *map(_determinant_trace, (GLM_ONE_ARM, GLM_ALL_ARMS)),
    *map(_forced_pulls, (GLM_ONE_ARM, GLM_ALL_ARMS)),
    ERRORS,
    *(_arm_bias(f"link.total-bias.{each.name}", each.B) for each in (PRINTED, REPAIRED)),
    _arm_bias("link.glm.total-bias", B),
    *ERRORS_WITH_BIAS.values(),
)
