"""Terms and hypotheses that the generalized linear results share. Here lambda is lambda0."""

from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis
from boundcheck.formulas import define, named, run

from ..notation import GENERALIZED, H1, H2, A, G, Gamma, ell, non_target_arms
from ..symbols import J, K, L, R, S, T, alpha, c, d, delta, k, lam, q

# With no ridge, an arm that is always pulled on one context has this norm.
NO_RIDGE = 1 / sqrt(T)
claim = partial(Claim, best_case={"norm": NO_RIDGE, "attacker_norm": NO_RIDGE})

g = define("g", lambda n: sqrt(q * log(K / delta) + Gamma(n)))
beta = define("beta", lambda n: 2 * R / c * g(n))  # Algorithm 3
W5 = define("W5", lambda n: 2 * (k * L * S + R) / c * g(n))  # Lemma 5
bias_factor = define("f8", lambda n: 16 * k**2 * d / (c * alpha) * sqrt(K * ell(n)))
W8 = define("W8", lambda n: (1 + bias_factor(n)) * W5(n))  # Lemma 8

phi_K, phi_i = named("phi_K", 1 + k / c), named("phi_i", k / (c * alpha))
phi_j = named("phi_j", sp.Piecewise((phi_i, non_target_arms), (phi_K, True)))

sigma0 = named("sigma0", sqrt(R**2 + (k * L * S) ** 2 / 4))
W5r = define("W5r", lambda n, s: s * sqrt(2 * A(n)) / c)
v = define("v", lambda n, phi: sqrt(lam) * S + phi * sigma0 * sqrt(A(n)) / c)
B = define(  # the root sum of squared biases, after M non-target pulls in t rounds
    "B",
    lambda M, t: (
        k * sqrt((v(t, phi_K) ** 2 + (L * S) ** 2) * Gamma(M))
        + k * sqrt((4 * v(M, phi_i) ** 2 + (L * S) ** 2) * G(M))
    ),
)

unforced = run.t > K * J

H4 = Hypothesis("H4, the forced pulls reach lambda", run.forced_eigenvalue >= lam)
HG = Hypothesis("HG, the slope is within [c_mu, k_mu] everywhere (ours)", run.extended_link >= 1)
MODEL = (*H1, H2, *GENERALIZED)
REPAIRED_MODEL = (*H1, H2, H4, HG, *GENERALIZED)
PRINTED_MODEL = (
    *H1,
    H2,
    H4,
    Hypothesis("H4, independent contexts", run.iid_contexts >= 1),
    Hypothesis("H4, contexts in the unit ball", run.largest_context <= 1),
    *GENERALIZED,
)
