"""Terms and hypotheses of the results about greedy."""

from functools import partial

import sympy as sp
from sympy import exp, log, sqrt

from boundcheck import Claim, Hypothesis
from boundcheck.formulas import chi_quantile, chi_tail, define, named, run

# Sympy would spend half a second of every command on comparing their arguments.
least, greatest = partial(sp.Min, evaluate=False), partial(sp.Max, evaluate=False)

T, K, d, delta, sigma, s, n, b, cut = sp.symbols("T K d delta sigma s n b cut")

HALF = sp.Rational(1, 2)
TILT = HALF  # theta of the matrix Chernoff bound E1
c = named("c", (1 - exp(-TILT)) / TILT)

Q = define("Q", lambda r: sp.erfc(r / sqrt(2)) / 2)
phi = define("phi", lambda r: exp(-(r**2) / 2) / sqrt(2 * sp.pi))
v = define("v", lambda r: 1 - phi(r) / Q(r) * (phi(r) / Q(r) - r))  # D3
margin = define("margin", lambda r, a: Q(r + a) / Q(r))  # D5

_g = sp.Dummy("g")
D_K = named("D_K", sp.Integral(v(_g) * K * phi(_g) * (1 - Q(_g)) ** (K - 1), (_g, -10, 10)))  # D7

# D1, for a probability p that one context is longer than R_x(p).
radius = define("R_x", lambda p: 1 + sigma * chi_quantile(d, p))
_chi_mean = sqrt(2) * exp(sp.loggamma((d + 1) / 2) - sp.loggamma(d / 2))
kappa = define(
    "kappa",
    lambda p: (
        p
        + 2 * sigma * _chi_mean * chi_tail(d + 1, chi_quantile(d, p))
        + sigma**2 * d * chi_tail(d + 2, chi_quantile(d, p))
    ),
)


def burn_in(R: sp.Expr, failure: sp.Expr) -> sp.Expr:
    """What E1 takes off the least eigenvalue."""
    return R**2 * log(d / failure) / TILT


def random_play(R: sp.Expr) -> sp.Expr:
    """The trivial bound on regret."""
    return named("random_play", T * least(2 * R, run.random_gap))


def kind(name: str, condition: sp.Basic) -> Hypothesis:
    return Hypothesis(name, condition, selects=True)


SMOOTHED = kind("smoothed contexts", sp.Eq(run.smoothed, 1))
SINGLE = kind("the arms share one parameter", sp.Eq(run.estimates, 1))
MULTI = kind("each arm has its own parameter", sp.Eq(run.estimates, K))
LINEAR = kind("linear rewards", sp.Eq(run.has_link, 0))
GAUSSIAN = kind("Gaussian perturbations", sp.Eq(run.truncated, 0))
TRUNCATED = kind("truncated perturbations", sp.Eq(run.truncated, 1))
PERTURBED = (Hypothesis("sigma > 0", sigma > 0), Hypothesis("sigma <= 1", sigma <= 1))
UNIT_THETA = Hypothesis("|theta| <= 1", run.largest_theta <= 1)
NOISE = Hypothesis("s-sub-Gaussian noise", run.noise_level <= s)
NONZERO = Hypothesis("|theta| >= b > 0", b > 0)
COLD = Hypothesis("no warm start", sp.Eq(n, 0))
LOW_PERTURBATION = Hypothesis("low perturbation", sigma <= 1 / sqrt(d * log(T * K * d / delta)))

OUR_CONSTANTS = "Kannan et al. state only rates: the constants of `derived` greedy claims are ours."
ours = partial(
    Claim,
    agents=["greedy"],
    attacks=["none"],
    provenance="derived",
    note=OUR_CONSTANTS,
)
algebra = partial(ours, when="every round", failure=0, algebra=True, scale=run.context_norm)
rate = partial(
    ours,
    provenance="printed",
    observed=run.regret,
    kind="rate",
    constants=["C"],
    note="The paper's rates hold up to logarithms, which the fitted constant C takes in.",
)
C = sp.Symbol("C")
