"""What H1 and H2 say of the scores and the means in each round, and Propositions 1 and 2."""

from dataclasses import replace
from functools import partial

import sympy as sp

from boundcheck import Claim, Step
from boundcheck.formulas import mu, norm, run

from ..agent_steps import step
from ..coverage import LIKE_WHITE_BOX
from ..generalized.white_box import PROP2, PROP2_REPAIRED
from ..notation import H1, H2, SHARED_CONTEXT
from ..symbols import L, S, alpha, c, gamma, k, rho
from ..white_box import PROP1, PROP1_REPAIRED
from .pulls import lemma_for

POSITIVE_SCORES = [SHARED_CONTEXT, *H1]
_lemma = partial(step, hypotheses=POSITIVE_SCORES, using=[])

PLAYED_MEAN = step(
    id="link.played-mean",
    is_definition=True,
    title="the attack plays the mean that it wants the agent to see",
    source="Liu and Lai, equations (7) and (84)",
    provenance="printed",
    observed=run.played_mean,
    relation="==",
    bound=run.apparent_mean,
    scale=abs(run.target_mean) + rho,
    hypotheses=[*POSITIVE_SCORES, H2],
    attacks=["white-box"],
    covers=LIKE_WHITE_BOX,
)
SHORT = _lemma(
    id="link.score.short",
    title="a score is at most LS",
    observed=run.score,
    steps=[Step(norm(run.context) * norm(run.theta))],
    bound=L * S,
)
POSITIVE = _lemma(
    id="link.score.positive",
    title="no score is negative",
    observed=run.score,
    relation=">=",
    steps=[Step(run.worst_score)],
    bound=0,
)
MARGIN = _lemma(
    id="link.score.margin",
    title="the worst arm's score is well below the target's",
    observed=run.worst_score,
    bound=(1 - 2 * alpha) * run.target_score,
    hypotheses=[*POSITIVE_SCORES, H2],
)
MEANS = _lemma(
    id="link.mean.range",
    title="each mean is between mu(0) and k LS more",
    observed=abs(run.mean - mu(0) - k * L * S / 2),
    bound=k * L * S / 2,
    using=[SHORT.id, POSITIVE.id],
)
ANY_COIN = _lemma(
    id="link.coin-range.any",
    title="the means that any attack mixes differ by at most k LS",
    observed=run.mixed_range,
    bound=k * L * S,
    using=[MEANS.id],
)


def _propositions(printed: Claim, repaired: Claim, slope: sp.Expr) -> tuple[Claim, ...]:
    one_round = lemma_for(
        repaired,
        "one-round",
        "a non-target pull loses the margin, on the instance that the attack creates",
        observed=run.non_target,
        bound=(run.target_mean - run.played_mean) / (slope * alpha * gamma),
        using=[PLAYED_MEAN.id],
    )
    return (
        replace(printed, steps=[Step(repaired.observed, ["link.cost"])], using=[repaired.id]),
        replace(repaired, using=[one_round.id]),
        one_round,
    )


TESTED = (PLAYED_MEAN,)
PROOFS = (
    SHORT,
    POSITIVE,
    MARGIN,
    MEANS,
    ANY_COIN,
    *_propositions(PROP1, PROP1_REPAIRED, sp.S.One),
    *_propositions(PROP2, PROP2_REPAIRED, c),
)
