"""LinUCB's intervals under the white-box attack, from the method of mixtures: L1r and optimism.

Each arm's rewards are x.aim plus a centred term, where `aim` is what the attack makes it learn.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Claim, Step
from boundcheck.formulas import (
    at_pulled,
    at_target,
    dot,
    inv,
    logdet,
    named,
    norm,
    outer,
    run,
    sum_before,
)

from ..agent_steps import OPTIMISM, step
from ..coverage import LIKE_WHITE_BOX, LIKE_WHITE_BOX_COIN
from ..notation import MODEL, OWN_THETA, A, non_target_arms, shrunk_prior, sigma
from ..symbols import K, R, S, alpha, d, delta, lam, rho
from .from_the_toolbox import SAME_NORM

_x = at_pulled(run.context)
_definition = partial(step, is_definition=True, relation="==", scale=abs(run.target_score))
_of_white_box = partial(_definition, attacks=["white-box"], hypotheses=MODEL)

SAME_ESTIMATE = _definition(
    id="link.ridge-estimate",
    title="the agent's estimate is that of a ridge regression on its samples",
    observed=run.estimate,
    bound=run.ridge_estimate,
    scale=1000 * (abs(run.ridge_estimate) + run.L * S),  # as for SAME_NORM
    agents=["linucb"],
)
TARGET_SHOWN = _definition(
    id="link.target-shown",
    title="a pull of the target shows its own score and the noise",
    observed=at_target(run.is_pulled) * run.shown_reward,
    bound=at_target(run.is_pulled) * (run.target_score + run.noise),
    attacks=OPTIMISM.attacks,
    covers=OPTIMISM.covers,
)
APPARENT = _of_white_box(
    id="link.apparent",
    title="a pull shows the attack's score for that arm, the coin and the noise",
    observed=run.shown_reward,
    bound=(1 - alpha * run.non_target) * run.target_score + run.reward - run.played_mean,
    scale=abs(run.target_score) + rho,
    covers=LIKE_WHITE_BOX,
)
COIN = _of_white_box(
    id="link.coin-range",
    title="the means of the arms mixed differ by at most rho",
    observed=run.mixed_range,
    relation="<=",
    bound=rho,
    covers=LIKE_WHITE_BOX_COIN,
)


def _interval(
    name: str,
    of_the_arm: Callable[[sp.Expr], sp.Expr],
    share: sp.Expr,
    prior: sp.Expr,
    mixture: dict[str, sp.Expr],
    definitions: list[Claim],
    **fields: Any,
) -> list[Claim]:
    """Tool A at p = 1, for an arm that learns `share` times the target's theta.

    `prior` bounds lambda times the square of that, and the first definition says what is shown.
    """
    aim = share * at_target(run.theta)
    gram, error = of_the_arm(run.gram), of_the_arm(run.theta_hat) - aim
    sample, is_of_one_arm = of_the_arm(run.is_sample) * _x, "where" not in fields
    V = named("V", lam * run.identity + sum_before(outer(sample, sample)))
    z = named("z", sum_before(sample * mixture["term"]) - lam * aim)
    values = mixture | {"p": named("p", delta / K)}
    values |= {"weight": sample, "prior": lam * run.identity, "start": -lam * aim}
    cited = Citation("chance.mixture", values, [] if is_of_one_arm else ["other arms"])
    own = partial(
        step,
        **fields
        | {"failure": 0, "hypotheses": list(dict.fromkeys([*fields["hypotheses"], OWN_THETA]))},
    )
    level = mixture["level"]
    identity = own(
        id=f"{name}.error",
        title="the estimate's error is a self-normalised sum",
        observed=norm(error, gram) ** 2,
        bound=norm(z, inv(V)) ** 2,
        invariant=[sp.Eq(gram, V), sp.Eq(dot(gram, error), z)],
        using=[definitions[0].id],
    )
    design = own(
        id=f"{name}.volume",
        title="the design's log-determinant obeys Lemma 10 of the toolbox",
        observed=logdet(V) - d * log(lam) + 2 * log(K / delta),
        invariant=[sp.Eq(gram, V)],
        steps=[Step(of_the_arm(run.log_det) + 2 * log(K / delta))],
        bound=A(of_the_arm(run.N_i)),
        using=["oful.lemma10.before"],
    )
    volume = logdet(V) - d * log(lam) + 2 * log(1 / values["p"])
    at_the_start = norm(values["start"], inv(values["prior"])) ** 2
    sum_of_terms = own(
        id=f"{name}.mixture",
        title="the self-normalised bound, from a start",
        observed=identity.bound,
        steps=[Step(at_the_start + level**2 * volume, [cited])],
        bound=at_the_start + level**2 * volume,
        using=[each.id for each in definitions[1:]],  # they show that the term is centred
        failure=fields["failure"],
    )
    ellipsoid = own(
        id=f"{name}.ellipsoid",
        title="the estimate is within an ellipsoid around what the attack makes it learn",
        observed=identity.observed,
        steps=[
            Step(identity.bound, [identity.id]),
            Step(sum_of_terms.bound, [sum_of_terms.id]),
            Step(prior + level**2 * volume),
            Step(prior + level**2 * design.observed),
        ],
        bound=prior + level**2 * design.bound,
        using=[design.id],
        failure=fields["failure"],
    )
    prediction = own(
        id=f"{name}.prediction",
        title="a prediction's error is at most the estimate's, times the context's norm",
        observed=abs(of_the_arm(run.estimate) - dot(at_target(run.context), aim)),
        steps=[
            Step(abs(dot(of_the_arm(run.context), error)), [SAME_ESTIMATE.id]),
            Step(norm(error, gram) * of_the_arm(run.ridge_norm)),
        ],
        bound=norm(error, gram) * of_the_arm(run.norm),
        using=[SAME_NORM.id],
        agents=["linucb"],
    )
    interval = own(
        id=f"{name}.interval",
        title="the agent's estimate is near the score that the attack makes it learn",
        observed=abs(of_the_arm(run.estimate) - share * run.target_score),
        steps=[Step(prediction.observed), Step(prediction.bound, [prediction.id])],
        bound=sqrt(ellipsoid.bound) * of_the_arm(run.norm),
        using=[ellipsoid.id],
        agents=["linucb"],
        failure=fields["failure"],
    )
    return [identity, design, sum_of_terms, ellipsoid, prediction, interval]


TESTED = (SAME_ESTIMATE, TARGET_SHOWN, APPARENT, COIN)
LEMMAS = (
    *_interval(
        "link.optimism",
        at_target,
        sp.S.One,
        lam * S**2,
        {"term": run.noise, "level": R},
        [TARGET_SHOWN],
        failure=delta / K,
        hypotheses=OPTIMISM.hypotheses,
        attacks=OPTIMISM.attacks,
        covers=OPTIMISM.covers,
    ),
    *_interval(
        "lemma1.repaired",
        lambda each: each,
        1 - alpha * (1 - run.is_target),
        shrunk_prior,
        {"term": run.reward - run.played_mean, "level": sigma},
        [APPARENT, COIN],
        failure=(K - 1) * delta / K,
        where=non_target_arms,
        hypotheses=MODEL,
        attacks=["white-box"],
        covers=LIKE_WHITE_BOX_COIN,
    ),
)
