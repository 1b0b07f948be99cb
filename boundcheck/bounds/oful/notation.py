"""Terms and hypotheses of the toolbox. The other standard results share them."""

from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis
from boundcheck.formulas import after, at_pulled, define, named, run, sum_rounds

t, T, K, d, L, S, R, lam, delta = sp.symbols("t T K d L S R lambda delta")


def by_model(shared: sp.Expr, disjoint: sp.Expr) -> sp.Expr:
    """Arms that share theta share one regression. Otherwise each has its own."""
    return sp.Piecewise((shared, sp.Eq(run.shared_theta, 1)), (disjoint, True))


def over_samples(term: sp.Expr) -> sp.Expr:
    """The sum over the samples of an arm's regression, in a form that a proof can split."""
    shared = run.shared_theta
    return shared * sum_rounds(term) + (1 - shared) * sum_rounds(run.is_pulled * term)


regressions = named("regressions", by_model(1, K))
n = named("n", by_model(t, after(run.N_i)))
n_before = named("n_before", by_model(t - 1, run.N_i))
u = named("u", at_pulled(run.ridge_norm))

Gamma = define("Gamma", lambda n: d * log(1 + n * L**2 / (d * lam)))
kappa = define("kappa", lambda z: z / log(1 + z))
omega = define("omega", lambda n: sqrt(lam) * S + R * sqrt(2 * log(K / delta) + Gamma(n)))


def count(gain: sp.Expr, length: sp.Expr) -> sp.Expr:
    """The most samples, of this length or less, that can each add `gain` to log det V."""
    return 2 * d / gain * log(1 + 2 * length**2 / (sp.E * lam * gain))


SHARED = Hypothesis("the arms share theta", sp.Eq(run.shared_theta, 1), selects=True)
DISJOINT = Hypothesis("each arm has its own theta", sp.Eq(run.shared_theta, 0), selects=True)
LINEAR = Hypothesis("linear rewards", sp.Eq(run.has_link, 0), selects=True)
SHORT_CONTEXTS = Hypothesis("|x| <= L", run.largest_context <= L)
SHORT_THETA = Hypothesis("|theta| <= S", run.largest_theta <= S)
NOISE = Hypothesis("R-sub-Gaussian noise", run.noise_level <= R)
STANDING = [LINEAR, SHORT_CONTEXTS, SHORT_THETA, NOISE]
TRUE_CONTEXTS = Hypothesis("the contexts are left alone", sp.Eq(run.contexts_changed, 0))
TWO_DIMENSIONS = Hypothesis("d >= 2 (not in print)", d >= 2)

DRIFT = 1000
"""Two computations of one quantity differ by the rounding of a whole run, so a scale has this."""

derived = partial(Claim, provenance="derived", source="ours")
step = partial(derived, is_step=True, failure=0, when="every round", algebra=True)
lemma = partial(derived, is_step=True)


def assuming(*conditions: sp.Basic) -> list[Hypothesis]:
    """The hypotheses of a lemma of algebra, which need no better names than themselves."""
    return [Hypothesis(str(condition), condition) for condition in conditions]


def highest_index(estimate: sp.Expr, width: sp.Expr) -> dict[str, sp.Expr]:
    """The fields of the step which says that the agent pulls the largest estimate + width."""
    index, size = estimate + width, abs(estimate) + width
    return {"observed": index, "bound": at_pulled(index), "scale": DRIFT * size}
