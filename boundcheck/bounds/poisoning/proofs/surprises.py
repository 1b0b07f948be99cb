"""What an agent is shown on its pulls of one arm, less the mean that the attack wants it to see.

That is a centred term, whose sum the method of mixtures bounds, and for some attacks a bias.
"""

from functools import partial
from typing import Any

import sympy as sp
from sympy import sqrt

from boundcheck import Citation, Claim, Step
from boundcheck.formulas import at_target, inv, norm, outer, run, sum_before

from ..agent_steps import PAPER_ATTACKS, step
from ..coverage import ACTIONS_ONLY, LIKE_WHITE_BOX_COIN
from ..generalized.notation import sigma0
from ..notation import H2, SHARED_CONTEXT, WELL_SPECIFIED, non_target_arms, shrunk_prior, sigma
from ..symbols import K, R, S, alpha, delta, lam, rho
from .regressions import PULLS, Samples, assuming, summed_noise
from .scores import ANY_COIN, PLAYED_MEAN, POSITIVE_SCORES

luck = run.reward - run.played_mean  # the coin and the noise
_share = 1 - alpha * (1 - run.is_target)
aim, aimed_score = _share * at_target(run.theta), _share * run.target_score
SURPRISES = PULLS.sum(run.xi)
LUCK, BIASES = PULLS.sum(luck), PULLS.sum(run.bias)
TARGET = Samples("V", at_target(PULLS.x), at_target(run.N_i), PULLS.volume)

_ANY_MODEL = [SHARED_CONTEXT]
_of_actions = partial(
    step, hypotheses=_ANY_MODEL, attacks=["none", *PAPER_ATTACKS], covers=ACTIONS_ONLY
)
_of_white_box = partial(
    step, hypotheses=[*POSITIVE_SCORES, H2], attacks=["white-box"], covers=LIKE_WHITE_BOX_COIN
)

TRUE_REWARD = _of_actions(
    id="link.true-reward",
    is_definition=True,
    title="the agent is shown the true reward",
    observed=run.shown_reward,
    relation="==",
    bound=run.reward,
)
TARGET_PLAYED = _of_actions(
    id="link.target-played",
    is_definition=True,
    title="a pull of the target plays it",
    observed=at_target(run.is_pulled),
    bound=at_target(run.is_played),
)
COIN = _of_white_box(
    id="link.coin-range",
    is_definition=True,
    title="the means of the arms mixed differ by at most rho",
    observed=run.mixed_range,
    bound=rho,
    scale=abs(run.target_mean) + rho,
)


def _split(name: str, left: sp.Expr, right: sp.Expr, *definitions: Claim) -> dict[str, Any]:
    return {
        "id": f"link.surprises.{name}",
        "title": "the summed surprises, by their causes",
        "observed": left,
        "relation": "==",
        "bound": right,
        "invariant": [sp.Eq(left, right)],
        "using": [each.id for each in (TRUE_REWARD, *definitions)],
    }


_OTHER = 1 - run.is_target
OF_THE_TARGET = _of_actions(
    **_split("target", at_target(SURPRISES), TARGET.sum(run.noise), TARGET_PLAYED)
)
OF_ANY_ATTACK = _of_actions(**_split("biased", _OTHER * SURPRISES, _OTHER * (LUCK + BIASES)))
OF_WHITE_BOX = _of_white_box(
    **_split("white-box", SURPRISES, LUCK, PLAYED_MEAN), covers=PLAYED_MEAN.covers
)

_of_other_arms = partial(
    summed_noise,
    PULLS,
    luck,
    for_all=["other arms"],
    where=non_target_arms,
    failure=(K - 1) * delta / K,
)
_white_box = partial(
    _of_other_arms,
    sigma,
    using=[COIN.id],
    hypotheses=COIN.hypotheses,
    attacks=COIN.attacks,
    covers=COIN.covers,
)
_any_attack = partial(_of_other_arms, sigma0, using=[ANY_COIN.id], hypotheses=POSITIVE_SCORES)
TARGET_NOISE = summed_noise(
    TARGET,
    run.noise,
    R,
    [],
    (at_target(run.theta), lam * S**2),
    id="link.noise-sum.target",
    failure=delta / K,
    hypotheses=WELL_SPECIFIED,
)
WHITE_BOX_LUCK = _white_box(start=(aim, shrunk_prior), id="link.noise-sum.white-box")
ANY_LUCK = _any_attack(start=(aim, shrunk_prior), id="link.noise-sum.any")
WHITE_BOX_LUCK_ALONE = _white_box(id="link.glm.noise-sum.white-box")
ANY_LUCK_ALONE = _any_attack(id="link.glm.noise-sum.any")

# Tool B, by Cauchy-Schwarz along every direction at once.
z, x, U, V, most, b = sp.symbols("z x U V most b")
_algebra = partial(step, variables=["most"], vectors=["z"], matrices=["U"])
_COVERED = outer(z, z) <= most * U, most >= 0


ONE_MORE = _algebra(
    id="link.bias-spread.step",
    title="one more sample keeps Cauchy-Schwarz",
    variables=["most", "b"],
    vectors=["z", "x"],
    hypotheses=assuming(*_COVERED, U >= 0),
    observed=outer(z + b * x, z + b * x),
    bound=(most + b**2) * (U + outer(x, x)),
)
_squares = sum_before(run.is_pulled * run.bias**2)
_SO_FAR = {"z": BIASES, "U": PULLS.design, "most": _squares}
SPREAD = step(
    id="link.bias-spread",
    title="along any direction, the summed biases obey Cauchy-Schwarz",
    observed=outer(BIASES, BIASES),
    bound=_squares * PULLS.design,
    invariant=[outer(BIASES, BIASES) <= _squares * PULLS.design],
    using=[
        Citation(ONE_MORE.id, _SO_FAR | {"b": run.is_pulled * run.bias, "x": PULLS.x}),
    ],
    hypotheses=_ANY_MODEL,
)
PROJECTION = _algebra(
    id="link.projection",
    title="a vector that a matrix covers is short in any larger one's inverse",
    matrices=["U", "V"],
    hypotheses=assuming(*_COVERED, U <= V, V > 0),
    observed=norm(z, inv(V)),
    bound=sqrt(most),
)


def projection(name: str, matrix: sp.Expr, *premises: str, **fields: Any) -> Claim:
    """The summed biases are at most `arm_bias` long, in the norm of this matrix's inverse."""
    cited = Citation(PROJECTION.id, _SO_FAR | {"V": matrix})
    return step(
        id=name,
        title="the biases move the estimate by at most the root of their summed squares",
        observed=norm(BIASES, inv(matrix)),
        steps=[Step(sqrt(_squares), [cited, SPREAD.id, *premises])],
        bound=run.arm_bias,
        **fields,
    )


TESTED = (TRUE_REWARD, TARGET_PLAYED, COIN)
LEMMAS = (
    OF_THE_TARGET,
    OF_ANY_ATTACK,
    OF_WHITE_BOX,
    TARGET_NOISE,
    WHITE_BOX_LUCK,
    ANY_LUCK,
    WHITE_BOX_LUCK_ALONE,
    ANY_LUCK_ALONE,
    ONE_MORE,
    SPREAD,
    PROJECTION,
)
