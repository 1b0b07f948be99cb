"""One parameter shared by the arms: the regret bounds F1-F4, and their links A, B and E."""

from typing import Any

import sympy as sp
from sympy import ceiling, log, sqrt

from boundcheck.bounds.greedy.notation import (
    COLD,
    D_K,
    GAUSSIAN,
    LOW_PERTURBATION,
    NOISE,
    NONZERO,
    PERTURBED,
    SINGLE,
    TRUNCATED,
    UNIT_THETA,
    C,
    algebra,
    b,
    burn_in,
    c,
    kappa,
    ours,
    radius,
    random_play,
    rate,
    s,
    sigma,
)
from boundcheck.bounds.symbols import K, T, d, delta, fact, run
from boundcheck.claims.claim import Claim, Hypothesis
from boundcheck.claims.expressions import define, named

share = delta / 3  # one each for D1, E2 and the least-squares error
p = named("p", share / (K * T))
R = radius(p)
lam = named("lambda_x", sigma**2 * D_K - K * kappa(p))  # E2
general_lam = named("lambda_x", fact.lambda0 * (1 - K * fact.delta0))  # F4

spread = define("A", lambda m: 2 * log(1 / share) + d * log(1 + m / d))


def eigenvalue(R: sp.Expr, lam: sp.Expr, samples: sp.Expr) -> sp.Expr:
    return define("ell", lambda m: c * lam * m - burn_in(R, share))(samples)  # E2


def error(R: sp.Expr, samples: sp.Expr, least: sp.Expr) -> sp.Expr:
    return define("B", lambda m, e: s * sqrt((1 + R**2 / e) * spread(m) / e))(samples, least)  # B1


def summed_errors(R: sp.Expr, lam: sp.Expr) -> sp.Expr:
    """F1. Before round m0 the eigenvalue's bound is not positive, and each term is 1."""
    m = sp.Dummy("m")
    m0 = named("m0", sp.Min(T, sp.floor(burn_in(R, share) / (c * lam)) + 1))
    return 2 * R * (m0 + sp.Sum(sp.Min(1, error(R, m, eigenvalue(R, lam, m))), (m, m0, T - 1)))


MODEL = (SINGLE, GAUSSIAN, *PERTURBED, UNIT_THETA, NOISE, COLD)
DIVERSE = Hypothesis("diversity outweighs the cut tails", lam > 0)
_ON_TRUNCATED = (SINGLE, TRUNCATED, UNIT_THETA, NOISE, COLD)
_GENERAL = (*_ON_TRUNCATED, Hypothesis("diverse and centrally bounded", general_lam > 0))
_LINKS = ["greedy.link.bounded", "greedy.link.eigenvalue"]


def _regret(name: str, title: str, label: str, bound: sp.Expr, *links: str, logs: Any = 1) -> Claim:
    return ours(
        id=name,
        title=title,
        source=f"ours ({label}), after Kannan et al., Theorem 3.2",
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

CLAIMS = (
    rate(
        id="greedy.rate",
        title="Regret of greedy with one shared parameter, up to logarithms",
        source="Kannan et al., section 1 and Theorem 3.2",
        bound=C * sqrt(T * d) / sigma**2,
        hypotheses=(*MODEL, LOW_PERTURBATION),
    ),
    _regret(
        "greedy.regret",
        "Regret with one shared parameter, as a sum of errors",
        "F1",
        summed_errors(R, lam),
        "greedy.link.error",
        "greedy.link.regret.capped",
    ),
    _regret(
        "greedy.regret.closed",
        "Regret with one shared parameter, in closed form",
        "F2",
        2 * R * (_t0 + 1) + 4 * R * s * sqrt(2 * spread(T) * T / (c * lam)),
        "greedy.link.error",
        "greedy.link.regret.summed",
    ),
    _regret(
        "greedy.regret.paper-rate",
        "Regret with one shared parameter, with the paper's 1/sigma^2",
        "F3",
        2 * R * (_t1 + 1) + 8 * R * _crude(T) / (c * lam),
        "greedy.link.error.crude",
        "greedy.link.regret.summed",
        logs=sp.Rational(3, 2),
    ),
    ours(
        id="greedy.regret.general",
        title="Regret under any bounded, centrally bounded and diverse perturbations",
        source="ours (F4), after Kannan et al., Theorem 3.1",
        observed=run.regret,
        bound=summed_errors(fact.reach, general_lam),
        failure=delta,
        trivial=random_play(fact.reach),
        hypotheses=_GENERAL,
        growth=sqrt(T * log(T)),
        rests_on=["greedy.link.bounded.truncated", "greedy.link.eigenvalue.general"],
    ),
    algebra(
        id="greedy.link.regret",
        title="A round's regret is within the error times the distance between the two contexts",
        source="ours (A1)",
        observed=run.round_regret,
        bound=run.error * run.context_gap,
        hypotheses=[SINGLE],
    ),
    algebra(
        id="greedy.link.regret.capped",
        title="A round's regret is within twice the longest context times the error, or |theta|",
        source="ours (A1)",
        observed=run.round_regret,
        bound=2 * run.context_norm * sp.Min(run.error, b),
        hypotheses=[SINGLE],
    ),
    algebra(
        id="greedy.link.regret.summed",
        title="Regret is within the summed errors, after a start of d rounds",
        source="ours (A2), after Kannan et al., Lemma 3.1",
        observed=run.regret,
        bound=2 * run.largest_norm * (d + run.summed_error),
        hypotheses=[SINGLE, UNIT_THETA],
        rests_on=["greedy.link.regret.capped"],
    ),
    ours(
        id="greedy.link.regret.expected",
        title="A round's expected regret is quadratic in the error",
        source="ours (A3), by Monte Carlo",
        observed=run.expected_regret,
        bound=K * (K - 1) * R**2 * run.error**2 / (sqrt(sp.pi) * sigma * b)
        + run.expected_regret_error,
        failure=0,
        when="checkpoints",
        trivial=2 * R * b,
        hypotheses=[SINGLE, GAUSSIAN, *PERTURBED, NONZERO],
    ),
    ours(
        id="greedy.link.error",
        title="The least-squares error, from the least eigenvalue",
        source="ours (B1), in the role of Kannan et al., Lemma 3.3",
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
        id="greedy.link.error.crude",
        title="The least-squares error, from a bound on each coordinate of the noise",
        source="ours (B2), after Kannan et al., Lemma 3.3",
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
        id="greedy.link.eigenvalue",
        title="The least eigenvalue grows linearly, whatever the adversary does",
        source="ours (E2), after Kannan et al., Corollary 3.1",
        observed=run.eigenvalue,
        relation=">=",
        bound=eigenvalue(R, lam, run.samples),
        where=eigenvalue(R, lam, run.samples) > 0,
        failure=share,
        trivial=0,
        hypotheses=[SINGLE, GAUSSIAN, *PERTURBED, COLD, DIVERSE],
        rests_on=["greedy.link.pulled-diversity"],
        when="every round",
    ),
    ours(
        id="greedy.link.eigenvalue.general",
        title="The least eigenvalue grows linearly under truncated perturbations",
        source="ours (E1 with D6)",
        observed=run.eigenvalue,
        relation=">=",
        bound=eigenvalue(fact.reach, general_lam, run.samples),
        where=eigenvalue(fact.reach, general_lam, run.samples) > 0,
        failure=share,
        trivial=0,
        hypotheses=_GENERAL,
        rests_on=["greedy.link.central.truncated", "greedy.link.diversity.truncated"],
        when="every round",
    ),
)
