"""The regret of OFUL (Theorem 3), and of LinUCB with an estimate for each arm."""

from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Step
from boundcheck.formulas import after, at_pulled, named, run, sum_arms, sum_rounds

from .ellipsoids import THEOREM_2, beta
from .notation import (
    DISJOINT,
    SHARED,
    STANDING,
    Gamma,
    K,
    L,
    R,
    S,
    d,
    delta,
    derived,
    highest_index,
    kappa,
    lam,
    omega,
    step,
    t,
    u,
)
from .potential import BOUNDED

beta_t = named("beta_t", sqrt(lam) * S + R * sqrt(2 * log(1 / delta) + Gamma(t)))
_kappa = kappa(L**2 / lam)
_regret = partial(
    derived,
    observed=run.regret,
    failure=delta,
    when="every round",
    attacks=["none"],
    growth=sqrt(t) * log(t),
)


def _optimism(agent: str, model: Hypothesis, radius: sp.Expr, last: sp.Expr) -> list[Claim]:
    """The agent's rule, and what it costs in one round. `last` bounds the radius in round t."""
    choice = step(
        id=f"link.{agent}.choice",
        title="the agent pulls the largest upper confidence bound",
        **highest_index(run.ridge_estimate, radius * run.ridge_norm),
        hypotheses=[model],
        is_definition=True,
        agents=[agent],
    )
    covered = partial(
        step, given=[THEOREM_2], hypotheses=[model, *STANDING], agents=[agent], attacks=["none"]
    )
    ellipsoid = covered(
        id=f"link.{agent}.ellipsoid",
        title="theta lies in the agent's own ellipsoid",
        observed=run.ridge_error,
        bound=radius,
        using=["thm2", "lemma10.before"],
    )
    interval = covered(
        id=f"link.{agent}.interval",
        title="each arm's mean is within the agent's width of its estimate",
        observed=abs(run.ridge_estimate - run.mean),
        steps=[Step(run.ridge_error * run.ridge_norm, ["link.prediction"])],
        bound=radius * run.ridge_norm,
        using=[ellipsoid.id],
    )
    largest = covered(
        id=f"link.{agent}.radius",
        title="the agent's radius is at most that of t samples",
        observed=radius,
        bound=last,
        given=[],
        using=["lemma10.before"],
    )
    one_round = covered(
        id=f"link.{agent}.one-round",
        title="a round's regret is at most twice the pulled arm's width",
        observed=run.round_regret,
        steps=[Step(2 * at_pulled(radius) * u, [choice.id, interval.id])],
        bound=2 * last * u,
        using=[largest.id],
    )
    return [choice, ellipsoid, interval, largest, one_round]


def _cauchy_schwarz(agent: str, last: sp.Expr) -> list[Step]:
    return [
        Step(2 * last * sum_rounds(u), [f"link.{agent}.one-round"]),
        Step(2 * last * sqrt(t * sum_rounds(u**2))),
    ]


THEOREM_3 = _regret(
    id="thm3",
    title="Regret of OFUL",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 3",
    provenance="printed",
    # The Max acts only where rounding takes the logarithm of a number just below 1.
    bound=(
        4 * sqrt(t * d * sp.Max(0, log(lam + t * L / d)))
        * (sqrt(lam) * S + R * sqrt(2 * log(1 / delta) + d * log(1 + t * L / (lam * d))))
    ),
    where=lam + t * L / d >= 1,
    hypotheses=[
        SHARED,
        *STANDING,
        Hypothesis("|x.theta| <= 1", abs(run.score) <= 1),
        Hypothesis("lambda + T L/d >= 1, for a real root (not in print)", lam + run.T * L / d >= 1),
    ],
    agents=["oful"],
    using=["thm3.repaired"],
)  # fmt: skip
THEOREM_3_REPAIRED = _regret(
    id="thm3.repaired",
    title="Regret of OFUL, for any lambda and L",
    source="ours, by the proof of Abbasi-Yadkori, Pal and Szepesvari",
    provenance="repaired",
    bound=2 * beta_t * sqrt(t * _kappa * Gamma(t)),
    hypotheses=[SHARED, *STANDING],
    agents=["oful"],
    steps=_cauchy_schwarz("oful", beta_t),
    using=["potential", "lemma10"],
)

_by_arm = partial(step, relation="==", hypotheses=[DISJOINT], using=[])
POTENTIAL_BY_ARM = _by_arm(
    id="link.potential-by-arm",
    title="each round's term belongs to one arm",
    observed=sum_rounds(u**2),
    bound=sum_arms(sum_rounds(run.is_pulled * u**2)),
)
PULLS_BY_ARM = _by_arm(
    id="link.pulls-by-arm",
    title="each round's pull belongs to one arm",
    observed=sum_arms(after(run.N_i)),
    bound=t,
)
ALL_ARMS = step(
    id="link.potential-of-all-arms",
    title="the arms' potentials are largest when they share the rounds equally",
    observed=sum_rounds(u**2),
    steps=[
        Step(POTENTIAL_BY_ARM.bound, [POTENTIAL_BY_ARM.id]),
        Step(_kappa * sum_arms(after(run.log_det)), ["potential"]),
        Step(_kappa * d * sum_arms(log(1 + after(run.N_i) * L**2 / (d * lam))), ["lemma10"]),
    ],
    bound=_kappa * K * Gamma(t / K),
    hypotheses=[DISJOINT, *BOUNDED],
    using=[PULLS_BY_ARM.id],  # and Jensen's inequality
)
LINUCB = _regret(
    id="linucb",
    title="Regret of LinUCB with an estimate for each arm",
    source="ours, after Abbasi-Yadkori, Pal and Szepesvari",
    bound=2 * omega(t) * sqrt(t * _kappa * K * Gamma(t / K)),
    hypotheses=[DISJOINT, *STANDING],
    agents=["linucb"],
    steps=_cauchy_schwarz("linucb", omega(t)),
    using=[ALL_ARMS.id],
)

CLAIMS = [
    THEOREM_3,
    THEOREM_3_REPAIRED,
    LINUCB,
    *_optimism("oful", SHARED, beta, beta_t),
    *_optimism("linucb", DISJOINT, omega(run.N_i), omega(t)),
    POTENTIAL_BY_ARM,
    PULLS_BY_ARM,
    ALL_ARMS,
]
