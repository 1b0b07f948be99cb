"""Terms and hypotheses of the linear results. The generalized ones share many."""

import sympy as sp
from sympy import log, sqrt

from boundcheck import Hypothesis
from boundcheck.formulas import define, named, run

from .symbols import K, L, R, S, T, alpha, d, delta, gamma, lam, rho

HALF = sp.Rational(1, 2)

ell = define("ell", lambda n: log(1 + n * L**2 / (d * lam)))
Gamma = define("Gamma", lambda n: d * ell(n))
G = define("G", lambda n: (K - 1) * Gamma(n / (K - 1)))
A = define("A", lambda n: 2 * log(K / delta) + Gamma(n))
omega = define("omega", lambda n: sqrt(lam) * S + R * sqrt(A(n)))  # Algorithm 2
h = named("h", L * S * sqrt(log(2 * K * T / delta) / 2))  # the Azuma term of (8)

# Coin and noise as one sub-Gaussian variable, under the white-box and the black-box attack.
sigma = named("sigma", sqrt(R**2 + rho**2 / 4))
sigma0 = named("sigma0", sqrt(R**2 + (L * S) ** 2 / 4))

shrunk_prior = (1 - alpha) ** 2 * lam * S**2
W1 = define(
    "W1", lambda n, s: sqrt(shrunk_prior + s**2 * A(n))
)  # docs/theory/poisoning/linear.md, Tool A
E = define(  # docs/theory/poisoning/linear.md, Tool A at p = 1/2
    "E", lambda n, s: 2 * shrunk_prior + s**2 * (2 * Gamma(n) + 8 * log(K / delta))
)
count = define(
    "count", lambda D, W: D / log(1 + (alpha * gamma / W) ** 2)
)  # docs/theory/poisoning/linear.md, Tool C

non_target_arms = sp.Eq(run.is_target, 0)
non_target_rounds = sp.Eq(run.non_target, 1)

# The agent's error on a non-target arm, whose parameter the attack makes (1 - alpha) theta_K.
agent_error = abs(run.estimate - (1 - alpha) * run.target_score)

SHARED_CONTEXT = Hypothesis("the arms share a context", sp.Eq(run.context_per_arm, 0), selects=True)
LINEAR = (
    SHARED_CONTEXT,
    Hypothesis("linear rewards", sp.Eq(run.has_link, 0), selects=True),
    Hypothesis("no forced pulls", sp.Eq(run.J, 0), selects=True),
)
GENERALIZED = (
    SHARED_CONTEXT,
    Hypothesis("a link, or forced pulls", run.has_link + run.J >= 1, selects=True),
)

OWN_THETA = Hypothesis("each arm has its own theta", sp.Eq(run.shared_theta, 0))
BOUNDED_CONTEXTS = Hypothesis("H1, |x| <= L", run.largest_context <= L)
WELL_SPECIFIED = (
    BOUNDED_CONTEXTS,
    Hypothesis("H1, |theta| <= S", run.largest_theta <= S),
    Hypothesis("H1, R-sub-Gaussian noise", run.noise_level <= R),
)
H1 = (
    *WELL_SPECIFIED,
    Hypothesis("H1, positive scores", run.least_score > 0),
    Hypothesis("H1, the target's score is at least gamma", gamma <= run.least_target_score),
    Hypothesis("H1, delta <= 1/2", delta <= HALF),
)
H2 = Hypothesis("H2, an arm is well below the target", run.worst_to_target <= 1 - 2 * alpha)  # (3)
H3 = Hypothesis("H3, lambda >= L", lam >= L)  # stated only inside B.2
HD = Hypothesis("HD, low dimension (ours)", Gamma(T) <= 2 * log(2 * T))
MODEL = (*H1, H2, *LINEAR)
PRINTED_MODEL = (*H1, H2, H3, *LINEAR)
