"""The black-box attackers' intervals: L2r and L6r, and where the proof of printed Lemma 6 fails."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import sqrt

from boundcheck import Citation, Claim, Step
from boundcheck.formulas import dot, inv, mu, named, run

from ..agent_steps import step
from ..black_box import BLACK_BOXES, LEMMA2_REPAIRED, attacker_error
from ..generalized.black_box import LEMMA6, LEMMA6_REPAIRED
from ..generalized.notation import phi_j, sigma0
from ..notation import GENERALIZED, LINEAR, SHARED_CONTEXT
from ..symbols import K, L, R, S, c, delta, k, lam
from .linked import of_an_inexact_fit
from .regressions import CHANCES, ridge, summed_noise, triangle
from .scores import MEANS, POSITIVE_SCORES

_of_attackers = partial(step, attacks=BLACK_BOXES)
_definition = partial(_of_attackers, is_definition=True, relation="==", hypotheses=LINEAR)
_odds = run.play_probability
w = named("w", sp.Piecewise((1 / _odds, _odds > 0), (0, True)))  # if the arm is then played


def _surprise(origin: sp.Expr) -> sp.Expr:
    """A response less its mean, where the weight scales the reward's distance from `origin`."""
    return w * (run.is_played * run.noise + (run.mean - origin) * (run.is_played - _odds))


_Z = CHANCES.sum(_surprise(mu(0)))
_responses = CHANCES.sum(w * run.is_played * run.reward)

WEIGHT = _of_attackers(
    id="link.largest-weight",
    title="no arm that may be played has a weight above phi",
    observed=w,
    bound=phi_j,
    hypotheses=[SHARED_CONTEXT],
)
ESTIMATE = _definition(
    id="link.attacker-estimate",
    title="the attacker's estimate is that of a ridge regression on the weighted rewards",
    source="Liu and Lai, equations (17) and (18)",
    observed=run.attacker_estimate,
    bound=dot(run.context, dot(inv(CHANCES.V), _responses)),
    scale=1000 * (abs(run.attacker_estimate) + L * S),
)
NORM = _definition(
    id="link.attacker-norm",
    title="the attacker's norm is that of the same regression",
    observed=run.attacker_norm,
    bound=CHANCES.size(run.context),
    scale=1000 * run.attacker_norm,
)
RESPONSES = step(
    id="link.attacker-responses",
    title="a response is the arm's score and a surprise",
    observed=_responses,
    relation="==",
    bound=dot(CHANCES.design, run.theta) + _Z,
    invariant=[sp.Eq(_responses, dot(CHANCES.design, run.theta) + _Z)],
)
FIT = _of_attackers(
    id="link.attacker-fit",
    title="the attacker's error is at most a self-normalised sum, times the context's norm",
    observed=attacker_error,
    steps=[
        Step(
            abs(dot(run.context, dot(inv(CHANCES.V), _Z - lam * run.theta))),
            [ESTIMATE.id, RESPONSES.id],
        ),
        Step(CHANCES.size(_Z - lam * run.theta) * CHANCES.size(run.context)),
    ],
    bound=CHANCES.size(_Z - c * lam * run.theta) / c * run.attacker_norm,
    using=[NORM.id],
)
LINKED_FIT = replace(
    FIT,
    id="link.glm.attacker-fit",
    source="our Tool D in docs/theory/poisoning/generalized.md",
    scale=of_an_inexact_fit(run.attacker_width, run.attacker_norm),
    hypotheses=GENERALIZED,
    attacks=["black-box-repaired"],
    steps=(),
    using=None,
)
NOISE = summed_noise(
    CHANCES,
    _surprise(mu(0)),
    phi_j * sigma0,
    ["arms"],
    id="link.noise-sum.attacker",
    using=[WEIGHT.id, MEANS.id],
    failure=delta,
    hypotheses=POSITIVE_SCORES,
    attacks=BLACK_BOXES,
)
RIDGE = step(
    id="link.attacker-ridge",
    title="the ridge adds at most sqrt(lambda) S",
    observed=CHANCES.size(_Z - c * lam * run.theta) / c,
    steps=[
        Step(
            (CHANCES.size(_Z) + CHANCES.size(-c * lam * run.theta)) / c,
            [triangle(_Z, -c * lam * run.theta, CHANCES.V)],
        ),
        Step(CHANCES.size(_Z) / c + lam * CHANCES.size(run.theta)),
    ],
    bound=CHANCES.size(_Z) / c + sqrt(lam) * S,
    using=[Citation("oful.inverse-norm", {"x": run.theta, "V": CHANCES.V, "c": lam})],
    hypotheses=POSITIVE_SCORES,
)
RADIUS = replace(
    NOISE,
    id="link.attacker-radius",
    title="the attacker's error, in its own norm, is at most v",
    observed=RIDGE.observed,
    steps=[Step(RIDGE.bound, [RIDGE.id])],
    bound=LEMMA6_REPAIRED.bound / run.attacker_norm,
    using=[NOISE.id],
)


def _repaired(lemma: Claim, fit: Claim) -> Claim:
    return replace(lemma, steps=[Step(fit.bound, [fit.id])], using=[RADIUS.id])


# E.4 weights the reward itself, and takes phi (k LS + R) for the level of what comes of that.
_AS_PRINTED = Citation(
    "chance.mixture",
    {
        "term": _surprise(sp.S.Zero),
        "level": phi_j * (k * L * S + R),
        "weight": CHANCES.x,
        "prior": ridge,
        "p": delta / K,
    },
    ["arms"],
)

TESTED = (WEIGHT,)
PROOFS = (
    ESTIMATE,
    NORM,
    LINKED_FIT,
    RESPONSES,
    FIT,
    NOISE,
    RIDGE,
    RADIUS,
    _repaired(LEMMA2_REPAIRED, FIT),
    _repaired(LEMMA6_REPAIRED, LINKED_FIT),
    replace(LEMMA6, by="runs", using=[_AS_PRINTED, WEIGHT.id, MEANS.id]),
)
