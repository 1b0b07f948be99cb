"""Terms and hypotheses of the linear results. The generalized ones share many."""

import sympy as sp
from sympy import log, sqrt

from boundcheck.bounds.symbols import K, L, R, S, T, alpha, d, delta, fact, gamma, lam, rho, run
from boundcheck.claims.claim import Hypothesis
from boundcheck.claims.expressions import define, named

HALF = sp.Rational(1, 2)

ell = define("ell", lambda n: log(1 + n * L**2 / (d * lam)))
Gamma = define("Gamma", lambda n: d * ell(n))
G = define("G", lambda n: (K - 1) * Gamma(n / (K - 1)))
A = define("A", lambda n: 2 * log(K / delta) + Gamma(n))
omega = define("omega", lambda n: sqrt(lam) * S + R * sqrt(A(n)))  # Algorithm 2
h = named("h", L * S * sqrt(log(2 * K * T / delta) / 2))  # the Azuma term of (8)
lead = (K - 1) * Gamma(T) / (alpha * gamma) ** 2

# Coin and noise as one sub-Gaussian variable, under the white-box and the black-box attack.
sigma = named("sigma", sqrt(R**2 + rho**2 / 4))
sigma0 = named("sigma0", sqrt(R**2 + (L * S) ** 2 / 4))

shrunk_prior = (1 - alpha) ** 2 * lam * S**2
W1 = define("W1", lambda n, s: sqrt(shrunk_prior + s**2 * A(n)))  # Tool A, p = 1
E = define(  # Tool A, p = 1/2
    "E", lambda n, s: 2 * shrunk_prior + s**2 * (2 * Gamma(n) + 8 * log(K / delta))
)
count = define("count", lambda D, W: D / log(1 + (alpha * gamma / W) ** 2))  # Tool C

non_target_arms = sp.Eq(run.is_target, 0)
non_target_rounds = sp.Eq(run.non_target, 1)

# The agent's error on a non-target arm, whose parameter the attack makes (1 - alpha) theta_K.
agent_error = abs(run.estimate - (1 - alpha) * run.target_score)

BOUNDED_CONTEXTS = Hypothesis("H1, |x| <= L", fact.largest_context <= L)
WELL_SPECIFIED = (
    BOUNDED_CONTEXTS,
    Hypothesis("H1, |theta| <= S", fact.largest_theta <= S),
    Hypothesis("H1, R-sub-Gaussian noise", fact.noise_level <= R),
)
H1 = (
    *WELL_SPECIFIED,
    Hypothesis("H1, positive scores", fact.least_score > 0),
    Hypothesis("H1, the target's score is at least gamma", gamma <= fact.least_target_score),
    Hypothesis("H1, delta <= 1/2", delta <= HALF),
)
H2 = Hypothesis("H2, an arm is well below the target", fact.worst_to_target <= 1 - 2 * alpha)  # (3)
H3 = Hypothesis("H3, lambda >= L", lam >= L)  # stated only inside B.2
HD = Hypothesis("HD, low dimension (ours)", Gamma(T) <= 2 * log(2 * T))
MODEL = (*H1, H2)
PRINTED_MODEL = (*MODEL, H3)
