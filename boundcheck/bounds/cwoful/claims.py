"""CW-OFUL's confidence lemma and its regret. The paper's K is our T, and its alpha our a."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.bounds.oful.notation import (
    DISJOINT,
    SHARED,
    STANDING,
    TRUE_CONTEXTS,
    TWO_DIMENSIONS,
    Gamma,
    K,
    L,
    R,
    S,
    T,
    assuming,
    d,
    delta,
    highest_index,
    kappa,
    lam,
    lemma,
    regressions,
    step,
)
from boundcheck.formulas import (
    at_pulled,
    inv,
    named,
    norm,
    outer,
    run,
    sum_before,
    sum_rounds,
)

a, C, radius = run.a, run.C, run.radius


def _beta(level: sp.Expr) -> sp.Expr:
    return R * sqrt(d * log((1 + T * L**2 / lam) / level)) + sqrt(lam) * S + a * C


beta = named("beta", _beta(delta))
u = named("u", at_pulled(run.weighted_norm))
v = named("v", sp.Min(u**2, a * u))  # the weight times u^2
_most = sp.Min(L**2 / lam, a * L / sqrt(lam))
k = named("k", kappa(_most))
p = named("p", 2 * d * log(1 + T * L**2 / lam))

MODEL = [
    *STANDING,
    TRUE_CONTEXTS,
    Hypothesis("the corruption is at most C", sum_rounds(abs(run.corruption)) <= C),
]
WIDE_ENOUGH = Hypothesis(
    "the agent's radius is at least beta", radius >= _beta(delta / regressions)
)
_PAPER = "He, Zhou, Zhang and Gu"
_step = partial(step, agents=["cw-oful-shared", "cw-oful"], hypotheses=MODEL)
_printed = partial(
    Claim,
    provenance="printed",
    failure=delta,
    agents=["cw-oful-shared"],
    hypotheses=[SHARED, *MODEL],
)

NOISE = _step(
    id="link.noise",
    title="the self-normalised bound, for the weighted samples",
    observed=run.weighted_noise,
    bound=R * sqrt(run.weighted_log_det + 2 * log(regressions / delta)),
    failure=delta,
    algebra=False,
)
_received = sum_before(run.is_sample * abs(run.corruption))
z, x, V, w, c = sp.symbols("z x V w c")
ONE_CORRUPTION = lemma(
    id="one-corruption",
    title="a corrupted sample adds at most its weight times its norm, per unit of corruption",
    variables=["w", "c"],
    vectors=["z", "x"],
    matrices=["V"],
    hypotheses=assuming(V > 0, w >= 0),
    observed=norm(z + w * c * x, inv(V + w * outer(x, x))),
    steps=[
        Step(
            norm(z + w * c * x, inv(V)),
            [
                Citation(
                    "oful.antitone-inverse", {"x": z + w * c * x, "V": V, "W": V + w * outer(x, x)}
                )
            ],
        ),
        Step(norm(z, inv(V)) + abs(w * c) * norm(x, inv(V))),
    ],
    bound=norm(z, inv(V)) + abs(c) * w * norm(x, inv(V)),
)
_x, _V = at_pulled(run.context), run.weighted_gram
_shifts = named("Z", sum_before(run.sample_weight * run.corruption * _x))
WEIGHTS = _step(
    id="link.weights",
    is_definition=True,
    title="a sample's weight brings its norm within a",
    observed=run.sample_weight * norm(_x, inv(_V)),
    bound=a * run.is_sample,
    hypotheses=[],
)
_ERROR_STEPS = [
    NOISE,
    _step(
        id="link.error",
        title="the estimate's error is that of the noise, the corruption and the ridge",
        observed=run.weighted_error,
        bound=run.weighted_noise + run.weighted_corruption + sqrt(lam) * S,
        scale=S * sqrt(lam + T * L**2),
    ),
    _step(
        id="link.corruption",
        title="the weights keep a corruption's effect within a times its size",
        observed=run.weighted_corruption,
        bound=a * _received,
        invariant=[norm(_shifts, inv(_V)) <= a * _received],
        using=[
            WEIGHTS.id,
            Citation(
                ONE_CORRUPTION.id,
                {"z": _shifts, "x": _x, "V": _V, "w": run.sample_weight, "c": run.corruption},
            ),
        ],
    ),
    _step(
        id="link.budget",
        title="no regression has received more corruption than C",
        observed=_received,
        bound=C,
    ),
    _step(
        id="link.trace",
        title="Lemma 10 of the toolbox, for the weighted samples",
        observed=run.weighted_log_det,
        bound=Gamma(T),
    ),
]
ELLIPSOID = _step(
    id="link.ellipsoid",
    title="each regression's theta is in its ellipsoid",
    observed=run.weighted_error,
    steps=[
        Step(
            R * sqrt(Gamma(T) + 2 * log(regressions / delta)) + sqrt(lam) * S + a * C,
            [each.id for each in _ERROR_STEPS],
        )
    ],
    bound=_beta(delta / regressions),
    using=[Citation("oful.one-logarithm", {"z": T * L**2 / lam, "odds": regressions / delta})],
    given=[NOISE],
    hypotheses=[*MODEL, TWO_DIMENSIONS],
)
LEMMA = _printed(
    id="lemma4.1",
    title="Theta lies in CW-OFUL's ellipsoid",
    source=f"{_PAPER}, Lemma 4.1",
    observed=run.weighted_error,
    bound=beta,
    when="every round",
    trivial=S * sqrt(lam + T * L**2),  # the error of guessing 0
    using=[ELLIPSOID.id],
)
LEMMA_REPAIRED = replace(
    LEMMA,
    id="lemma4.1.repaired",
    title="Theta lies in CW-OFUL's ellipsoid, in two or more dimensions",
    source="the same with d >= 2",
    provenance="repaired",
    hypotheses=[SHARED, *MODEL, TWO_DIMENSIONS],
)

ONE_ROUND = _step(
    id="link.one-round",
    title="a round's regret is at most twice the pulled arm's width",
    observed=run.round_regret,
    bound=2 * radius * u,
    given=[NOISE],
    hypotheses=[*MODEL, TWO_DIMENSIONS, WIDE_ENOUGH],
    using=["link.choice", "link.interval"],
)
_gains = sum_rounds(log(1 + v))
_REGRET_STEPS = [
    _step(
        id="link.choice",
        is_definition=True,
        title="the agent pulls the largest upper confidence bound",
        **highest_index(run.weighted_estimate, radius * run.weighted_norm),
        hypotheses=[],
    ),
    _step(
        id="link.prediction",
        title="a prediction's error is at most the estimate's, times the context's norm",
        observed=abs(run.weighted_estimate - run.score),
        bound=run.weighted_error * run.weighted_norm,
        scale=L * S + abs(run.weighted_estimate),
    ),
    replace(
        ONE_ROUND,
        id="link.interval",
        title="each arm's mean is within the agent's width of its estimate",
        observed=abs(run.weighted_estimate - run.mean),
        bound=radius * run.weighted_norm,
        using=[ELLIPSOID.id, "link.prediction"],
    ),
    ONE_ROUND,
    _step(
        id="link.norm",
        title="V is at least lambda I",
        observed=run.weighted_norm,
        bound=L / sqrt(lam),
    ),
    _step(
        id="link.gains",
        title="the weighted samples' log-determinants obey Lemma 10 of the toolbox",
        observed=_gains,
        bound=regressions * Gamma(T / regressions),
    ),
    _step(
        id="link.potential",
        title="the elliptical potential of the weighted samples",
        observed=sum_rounds(v),
        steps=[Step(k * _gains, ["link.norm", Citation("oful.chord", {"z": v, "most": _most})])],
        bound=k * regressions * Gamma(T / regressions),
        using=["link.gains"],
    ),
]


def _regret(width: sp.Expr, G: sp.Expr) -> sp.Expr:
    return 2 * width * (sqrt(T * k * G) + k * G / a)


ANY_RADIUS = replace(
    ONE_ROUND,
    id="any-radius",
    title="the regret, for any radius that is at least beta",
    observed=run.regret,
    when="horizon",
    steps=[
        Step(2 * radius * sum_rounds(u), [ONE_ROUND.id]),
        Step(2 * radius * (sum_rounds(sqrt(v)) + sum_rounds(v) / a)),
        Step(2 * radius * (sqrt(T * sum_rounds(v)) + sum_rounds(v) / a)),  # Cauchy-Schwarz
    ],
    bound=_regret(radius, regressions * Gamma(T / regressions)),
    using=["link.potential"],
)
_THE_RADIUS = Hypothesis("the agent's radius is beta", sp.Eq(radius, beta))
_theorem = partial(_printed, observed=run.regret, growth=sqrt(T) * log(T))

REGRET = _theorem(
    id="regret",
    title="Regret of CW-OFUL under corruption",
    source=f"{_PAPER}, the last display in the proof of Theorem 4.2",
    bound=2 * beta * sqrt(T * p) + (2 + 2 * beta / a) * p,
    hypotheses=[SHARED, *MODEL, _THE_RADIUS],
    rests_on=[LEMMA.id],
)
REGRET_REPAIRED = _theorem(
    id="regret.repaired",
    title="Regret of CW-OFUL, for gaps of any size",
    source=f"ours, after {_PAPER}",
    provenance="repaired",
    bound=_regret(beta, Gamma(T)),
    hypotheses=[SHARED, *MODEL, _THE_RADIUS, TWO_DIMENSIONS],
    using=[ANY_RADIUS.id],
)
REGRET_DISJOINT = replace(
    REGRET_REPAIRED,
    id="regret.disjoint",
    title="Regret of CW-OFUL with an estimate for each arm",
    provenance="derived",
    bound=_regret(radius, K * Gamma(T / K)),
    hypotheses=[DISJOINT, *MODEL, TWO_DIMENSIONS, WIDE_ENOUGH],
    agents=["cw-oful"],
    growth=None,  # the radius and a are the agent's, and depend on T
)
RADIUS = _step(
    id="link.radius",
    title="the agent's radius is that of Lemma 4.1",
    observed=run["agent.beta"],
    relation="==",
    bound=beta,
    hypotheses=[SHARED],
    agents=["cw-oful-shared"],
)

CLAIMS = [
    LEMMA,
    LEMMA_REPAIRED,
    REGRET,
    REGRET_REPAIRED,
    REGRET_DISJOINT,
    *_ERROR_STEPS,
    WEIGHTS,
    ELLIPSOID,
    *_REGRET_STEPS,
    RADIUS,
]
LEMMAS = [ANY_RADIUS, ONE_CORRUPTION]
