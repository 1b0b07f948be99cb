"""The terms and hypotheses of F1 to F4, for one parameter that the arms share."""

import sympy as sp
from sympy import ceiling, log, sqrt

from boundcheck import Hypothesis
from boundcheck.formulas import define, named, run

from .notation import (
    COLD,
    D_K,
    GAUSSIAN,
    LINEAR,
    NOISE,
    PERTURBED,
    SINGLE,
    UNIT_THETA,
    K,
    T,
    burn_in,
    c,
    d,
    delta,
    kappa,
    least,
    radius,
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


MODEL = (SINGLE, LINEAR, GAUSSIAN, *PERTURBED, UNIT_THETA, NOISE, COLD)
DIVERSE = Hypothesis("diversity outweighs the cut tails", lam > 0)

_t0 = named("t0", ceiling((R**2 + burn_in(R, share)) / (c * lam)))
_t1 = named("t1", ceiling(2 * burn_in(R, share) / (c * lam)))
crude = define("B2", lambda m: s * R * sqrt(2 * d * m * log(2 * d * T / share)))
closed_form = 2 * R * (_t0 + 1) + 4 * R * s * sqrt(2 * spread(T) * T / (c * lam))  # F2
paper_rate = 2 * R * (_t1 + 1) + 8 * R * crude(T) / (c * lam)  # F3
