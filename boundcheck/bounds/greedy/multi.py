"""One parameter per arm: the warm start, the regret bound G3, and their links."""

import sympy as sp
from sympy import log, sqrt

from boundcheck import Hypothesis
from boundcheck.formulas import define, largest, named, run

from .notation import (
    GAUSSIAN,
    LOW_PERTURBATION,
    MULTI,
    NOISE,
    NONZERO,
    PERTURBED,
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
    greatest,
    kappa,
    least,
    margin,
    n,
    ours,
    radius,
    random_play,
    rate,
    s,
    sigma,
    v,
)

share = delta / 4  # one each for D1, the eigenvalues, the errors and Azuma's inequality
tail = named("Q_r", 1 / sqrt(K * T))
r = named("r", sqrt(2) * sp.erfcinv(2 * tail))
gamma = named("gamma_x", margin(r, 1 / r))
Lam = named("Lambda", sigma**2 * v(r))

# Functions of the warm start's size m, which the least such size needs.
p = define("p", lambda m: share / (K * (m + T)))
eps0 = define("epsilon0", lambda m: sigma * b / (2 * r * radius(p(m))))
spread = define("A", lambda m: 2 * log(K / share) + d * log(1 + (m + T) / d))
_slope = define("slope", lambda m: c * (sigma**2 - kappa(p(m))))
_loss = define("loss", lambda m: burn_in(radius(p(m)), share / K))
_half = define("H", lambda m: s**2 * spread(m) / (2 * eps0(m) ** 2))


def _needed_eigenvalue(m: sp.Expr) -> sp.Expr:
    """(WS), solved for ell0."""
    square = radius(p(m)) ** 2
    return greatest(square, _half(m) + sqrt(_half(m) ** 2 + 2 * _half(m) * square))


least_n = named(
    "n_min", sp.ceiling(largest(lambda m: (_needed_eigenvalue(m) + _loss(m)) / _slope(m)))
)

R = radius(p(n))
ell0 = named("ell0", _slope(n) * n - _loss(n))
W = named("W", s * sqrt((1 + R**2 / ell0) * spread(n)))
unused_odds = tail + kappa(p(n)) / Lam
"""What a round's probability of pulling an arm loses before it counts for the eigenvalue."""
_zeta = K * p(n)
_omega = named("omega", (1 + 1 / gamma) * unused_odds + tail + _zeta / gamma)
_U = named("U", 2 * T / (sqrt(ell0 - c * Lam + c * Lam * T / K) + sqrt(ell0 - c * Lam)))
_eigenvalue = ell0 + c * Lam * run.counted_odds

_SETTING = (MULTI, GAUSSIAN, *PERTURBED, Hypothesis("K*T > 4", K * T > 4))
_TAILS = Hypothesis("the variance outweighs the cut tails", _slope(0) > 0)
_WARM = Hypothesis("WS, a large enough warm start", n >= least_n)
MODEL = (*_SETTING, UNIT_THETA, NONZERO, NOISE, _TAILS, _WARM)

CLAIMS = (
    rate(
        id="rate.multi",
        title="Regret of greedy with one parameter per arm, up to logarithms",
        source="Kannan et al., section 1 and section 4; the warm start's size is ours",
        bound=C * sqrt(T * K * d) / sigma**2,
        hypotheses=(*MODEL, LOW_PERTURBATION),
    ),
    ours(
        id="regret.multi",
        title="Regret with one parameter per arm, after a warm start",
        source="our G3 in docs/theory/greedy.md, after Kannan et al., section 4",
        observed=run.regret,
        bound=R
        * least(
            2 * eps0(n) * T,
            W * (1 + 1 / gamma) * _U + eps0(n) * (K * _omega * T + sqrt(2 * T * log(1 / share))),
        ),
        failure=delta,
        trivial=random_play(R),
        growth=sqrt(T),
        hypotheses=MODEL,
        rests_on=["link.error.multi", "link.pull-odds", "link.regret.multi"],
    ),
    ours(
        id="warm-start",
        title="The samples per arm after which every error stays within epsilon0",
        source="our WS and G1 in docs/theory/greedy.md",
        observed=sp.Piecewise((run.samples + 1, run.error > eps0(n)), (0, True)),
        bound=least_n,
        failure=3 * share,
        when="every round",
        hypotheses=MODEL,
        rests_on=["link.error.multi"],
    ),
    algebra(
        id="link.regret.multi",
        is_step=True,
        title="A round's regret is within the longest context times the two arms' errors",
        source="our A1 in docs/theory/greedy.md",
        observed=run.round_regret,
        bound=run.context_norm * run.pair_error,
        hypotheses=[MULTI],
    ),
    ours(
        id="link.error.any",
        is_step=True,
        title="The least-squares error, from the least eigenvalue and the determinant",
        source="our B1, with a0 = 1 in docs/theory/greedy.md",
        observed=run.error,
        bound=s
        * sqrt(
            (1 + 1 / run.eigenvalue)
            * (2 * log(run.estimates / delta) + run.log_volume)
            / run.eigenvalue
        ),
        failure=delta,
        when="every round",
        where=run.eigenvalue > 0,
        trivial=1,
        scale=run.conditioning,
        hypotheses=[NOISE],
    ),
    ours(
        id="link.eigenvalue.multi",
        is_step=True,
        title="Each arm's least eigenvalue grows with the odds that it had of being pulled",
        source="our G1 in docs/theory/greedy.md",
        observed=run.eigenvalue,
        relation=">=",
        bound=_eigenvalue,
        where=_eigenvalue > 0,
        failure=share,
        when="every round",
        trivial=0,
        hypotheses=(*_SETTING, _TAILS),
        rests_on=["link.arm-diversity"],
    ),
    ours(
        id="link.error.multi",
        is_step=True,
        title="Each arm's error falls with the odds that it had of being pulled",
        source="our G1 in docs/theory/greedy.md",
        observed=run.error,
        bound=W / sqrt(_eigenvalue),
        failure=3 * share,
        when="every round",
        trivial=1,
        scale=run.conditioning,
        hypotheses=MODEL,
        rests_on=["link.eigenvalue.multi"],
    ),
    ours(
        id="link.pull-odds",
        is_step=True,
        title="With small errors, an arm that is often best is often pulled",
        source="our G2 in docs/theory/greedy.md, by Monte Carlo",
        observed=run.pull_odds,
        relation=">=",
        bound=gamma * (run.best_odds - tail) - _zeta - (1 + gamma) * run.odds_error,
        failure=0,
        when="checkpoints",
        where=run.largest_error <= eps0(n),
        trivial=0,
        hypotheses=(*_SETTING, NONZERO),
        rests_on=["link.margin"],
    ),
)
