"""One parameter shared by the arms: the regret bounds F1-F4, and their links A, B and E."""

from typing import Any

import sympy as sp
from sympy import ceiling, log, sqrt

from boundcheck import Claim, Hypothesis, Step
from boundcheck.formulas import at_best, at_pulled, define, dot, named, run

from .notation import (
    COLD,
    D_K,
    GAUSSIAN,
    LINEAR,
    LOW_PERTURBATION,
    NOISE,
    NONZERO,
    PERTURBED,
    SINGLE,
    TRUNCATED,
    UNIT_THETA,
    C,
    K,
    T,
    algebra,
    b,
    burn_in,
    c,
    d,
    delta,
    kappa,
    least,
    ours,
    radius,
    random_play,
    rate,
    s,
    sigma,
)

share = delta / 3  # one each for D1, E2 and the least-squares error
p = named("p", share / (K * T))
R = radius(p)
lam = named("lambda_x", sigma**2 * D_K - K * kappa(p))  # E2
general_lam = named("lambda_x", run.lambda0 * (1 - K * run.delta0))  # F4

spread = define("A", lambda m: 2 * log(1 / share) + d * log(1 + m / d))


def eigenvalue(R: sp.Expr, lam: sp.Expr, samples: sp.Expr) -> sp.Expr:
    return define("ell", lambda m: c * lam * m - burn_in(R, share))(samples)  # E2


def error(R: sp.Expr, samples: sp.Expr, smallest: sp.Expr) -> sp.Expr:
    bound = define("B", lambda m, e: s * sqrt((1 + R**2 / e) * spread(m) / e))  # B1
    return bound(samples, smallest)


def summed_errors(R: sp.Expr, lam: sp.Expr) -> sp.Expr:
    """F1. Before round m0 the eigenvalue's bound is not positive, and each term is 1."""
    m = sp.Dummy("m")
    m0 = named("m0", least(T, sp.floor(burn_in(R, share) / (c * lam)) + 1))
    return 2 * R * (m0 + sp.Sum(least(1, error(R, m, eigenvalue(R, lam, m))), (m, m0, T - 1)))


MODEL = (SINGLE, GAUSSIAN, *PERTURBED, UNIT_THETA, NOISE, COLD)
DIVERSE = Hypothesis("diversity outweighs the cut tails", lam > 0)
_ON_TRUNCATED = (SINGLE, TRUNCATED, UNIT_THETA, NOISE, COLD)
_GENERAL = (*_ON_TRUNCATED, Hypothesis("diverse and centrally bounded", general_lam > 0))
_LINKS = ["link.bounded", "link.eigenvalue"]


def _regret(name: str, title: str, label: str, bound: sp.Expr, *links: str, logs: Any = 1) -> Claim:
    return ours(
        id=name,
        title=title,
        source=f"our {label} in docs/theory/greedy.md, after Kannan et al., Theorem 3.2",
        observed=run.regret,
        bound=bound,
        failure=delta,
        trivial=random_play(R),
        hypotheses=(*MODEL, DIVERSE),
        growth=sqrt(T) * log(T) ** logs,
        rests_on=[*_LINKS, *links],
    )


_t0 = named("t0", ceiling((R**2 + burn_in(R, share)) / (c * lam)))
_t1 = named("t1", ceiling(2 * burn_in(R, share) / (c * lam)))
_crude = define("B2", lambda m: s * R * sqrt(2 * d * m * log(2 * d * T / share)))
_bounded_so_far = (run.largest_norm <= R) & (run.eigenvalue > 0)
_gap = at_best(run.context) - at_pulled(run.context)

CLAIMS = (
    rate(
        id="rate",
        title="Regret of greedy with one shared parameter, up to logarithms",
        source="Kannan et al., section 1 and Theorem 3.2",
        bound=C * sqrt(T * d) / sigma**2,
        hypotheses=(*MODEL, LOW_PERTURBATION),
    ),
    _regret(
        "regret",
        "Regret with one shared parameter, as a sum of errors",
        "F1",
        summed_errors(R, lam),
        "link.error",
        "link.regret.capped",
    ),
    _regret(
        "regret.closed",
        "Regret with one shared parameter, in closed form",
        "F2",
        2 * R * (_t0 + 1) + 4 * R * s * sqrt(2 * spread(T) * T / (c * lam)),
        "link.error",
        "link.regret.summed",
    ),
    _regret(
        "regret.paper-rate",
        "Regret with one shared parameter, with the paper's 1/sigma^2",
        "F3",
        2 * R * (_t1 + 1) + 8 * R * _crude(T) / (c * lam),
        "link.error.crude",
        "link.regret.summed",
        logs=sp.Rational(3, 2),
    ),
    ours(
        id="regret.general",
        title="Regret under any bounded, centrally bounded and diverse perturbations",
        source="our F4 in docs/theory/greedy.md, after Kannan et al., Theorem 3.1",
        observed=run.regret,
        bound=summed_errors(run.reach, general_lam),
        failure=delta,
        trivial=random_play(run.reach),
        hypotheses=_GENERAL,
        growth=sqrt(T * log(T)),
        rests_on=["link.bounded.truncated", "link.eigenvalue.general"],
    ),
    algebra(
        id="link.regret",
        is_step=True,
        title="A round's regret is within the error times the distance between the two contexts",
        source="our A1 in docs/theory/greedy.md",
        observed=run.round_regret,
        steps=[
            Step(dot(_gap, run.theta)),
            Step(dot(_gap, run.theta - run.theta_greedy), ["link.choice"]),
        ],
        bound=run.error * run.context_gap,
        hypotheses=[SINGLE, LINEAR],
    ),
    algebra(
        id="link.choice",
        is_definition=True,
        is_step=True,
        title="Greedy's one estimate scores the pulled context no lower than the best arm's",
        source="Kannan et al., Algorithm 1",
        observed=dot(at_best(run.context), run.theta_greedy),
        bound=dot(at_pulled(run.context), run.theta_greedy),
        hypotheses=[SINGLE],
    ),
    algebra(
        id="link.regret.capped",
        is_step=True,
        title="A round's regret is within twice the longest context times the error, or |theta|",
        source="our A1 in docs/theory/greedy.md",
        observed=run.round_regret,
        bound=2 * run.context_norm * least(run.error, b),
        hypotheses=[SINGLE],
    ),
    algebra(
        id="link.regret.summed",
        is_step=True,
        title="Regret is within the summed errors, after a start of d rounds",
        source="our A2 in docs/theory/greedy.md, after Kannan et al., Lemma 3.1",
        observed=run.regret,
        bound=2 * run.largest_norm * (d + run.summed_error),
        hypotheses=[SINGLE, UNIT_THETA],
        rests_on=["link.regret.capped"],
    ),
    ours(
        id="link.regret.expected",
        is_step=True,
        title="A round's expected regret is quadratic in the error",
        source="our A3 in docs/theory/greedy.md, by Monte Carlo",
        observed=run.expected_regret,
        bound=K * (K - 1) * R**2 * run.error**2 / (sqrt(sp.pi) * sigma * b)
        + run.expected_regret_error,
        failure=0,
        when="checkpoints",
        trivial=2 * R * b,
        hypotheses=[SINGLE, GAUSSIAN, *PERTURBED, NONZERO],
    ),
    ours(
        id="link.error",
        is_step=True,
        title="The least-squares error, from the least eigenvalue",
        source="our B1 in docs/theory/greedy.md, in the role of Kannan et al., Lemma 3.3",
        observed=run.error,
        bound=error(R, run.samples, run.eigenvalue),
        failure=share,
        where=_bounded_so_far,
        trivial=1,
        scale=run.conditioning,
        hypotheses=[SINGLE, NOISE, COLD],
        when="every round",
    ),
    ours(
        id="link.error.crude",
        is_step=True,
        title="The least-squares error, from a bound on each coordinate of the noise",
        source="our B2 in docs/theory/greedy.md, after Kannan et al., Lemma 3.3",
        observed=run.error,
        bound=_crude(run.samples) / run.eigenvalue,
        failure=share,
        where=_bounded_so_far,
        trivial=1,
        scale=run.conditioning,
        hypotheses=[SINGLE, NOISE, COLD],
        when="every round",
    ),
    ours(
        id="link.eigenvalue",
        is_step=True,
        title="The least eigenvalue grows linearly, whatever the adversary does",
        source="our E2 in docs/theory/greedy.md, after Kannan et al., Corollary 3.1",
        observed=run.eigenvalue,
        relation=">=",
        bound=eigenvalue(R, lam, run.samples),
        where=eigenvalue(R, lam, run.samples) > 0,
        failure=share,
        trivial=0,
        hypotheses=[SINGLE, GAUSSIAN, *PERTURBED, COLD, DIVERSE],
        rests_on=["link.pulled-diversity"],
        when="every round",
    ),
    ours(
        id="link.eigenvalue.general",
        is_step=True,
        title="The least eigenvalue grows linearly under truncated perturbations",
        source="our E1 with D6 in docs/theory/greedy.md",
        observed=run.eigenvalue,
        relation=">=",
        bound=eigenvalue(run.reach, general_lam, run.samples),
        where=eigenvalue(run.reach, general_lam, run.samples) > 0,
        failure=share,
        trivial=0,
        hypotheses=_GENERAL,
        rests_on=["link.central.truncated", "link.diversity.truncated"],
        when="every round",
    ),
)
