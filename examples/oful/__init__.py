"""Abbasi-Yadkori, Pal and Szepesvari's analysis of OFUL, as a paper of one's own.

boundcheck report --paper examples/oful --out oful-report
"""

from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Name, Paper, Step
from boundcheck.formulas import after, at_pulled, define, named, run, sum_rounds

from .agent import Oful

t, d, L, S, R, lam, delta = sp.symbols("t d L S R lambda delta")

Gamma = define("Gamma", lambda n: d * log(1 + n * L**2 / (d * lam)))
beta = named("beta", sqrt(lam) * S + R * sqrt(run.log_det + 2 * log(1 / delta)))
largest_beta = named("beta_t", sqrt(lam) * S + R * sqrt(Gamma(t) + 2 * log(1 / delta)))
kappa = named("kappa", L**2 / lam / log(1 + L**2 / lam))

SHARED = Hypothesis("the arms share theta", sp.Eq(run.shared_theta, 1), selects=True)
BOUNDED = Hypothesis("|x| <= L", run.largest_context <= L)
STANDING = [
    Hypothesis("linear rewards", sp.Eq(run.has_link, 0), selects=True),
    BOUNDED,
    Hypothesis("|theta| <= S", run.largest_theta <= S),
    Hypothesis("R-sub-Gaussian noise", run.noise_level <= R),
]

claim = partial(Claim, provenance="printed", when="every round", attacks=["none"])
sure = partial(claim, failure=0, algebra=True)
step = partial(sure, provenance="derived", source="ours", is_step=True)

THEOREM_2 = claim(
    id="thm2",
    title="theta lies in the confidence ellipsoid",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 2, first form",
    observed=run.ridge_error,
    bound=beta,
    failure=delta,
    hypotheses=[SHARED, *STANDING],
)
LEMMA_10 = sure(
    id="lemma10",
    title="The determinant is at most what the trace allows",
    source="Abbasi-Yadkori, Pal and Szepesvari, Lemma 10",
    observed=after(run.log_det),
    bound=Gamma(t),
    trivial=t * L**2 / lam,
    hypotheses=[SHARED, BOUNDED],
)
LEMMA_11 = sure(
    id="lemma11",
    title="The elliptical potential",
    source="Abbasi-Yadkori, Pal and Szepesvari, Lemma 11",
    observed=sum_rounds(run.u**2),
    bound=2 * after(run.log_det),
    trivial=t * L**2 / lam,
    hypotheses=[SHARED, BOUNDED, Hypothesis("lambda >= max(1, L^2)", lam >= sp.Max(1, L**2))],
)
POTENTIAL = step(
    id="potential",
    title="the elliptical potential, for any lambda",
    observed=sum_rounds(run.u**2),
    bound=kappa * after(run.log_det),
    hypotheses=[SHARED, BOUNDED],
)
WIDTH = step(
    id="width",
    title="the agent's width is the ellipsoid's",
    observed=run.width,
    relation="==",
    bound=beta * run.ridge_norm,
    hypotheses=[SHARED],
    agents=["oful"],
)
ONE_ROUND = step(
    id="one-round",
    title="a round's regret is at most twice the pulled arm's width",
    observed=run.round_regret,
    bound=2 * beta * run.u,
    given=[THEOREM_2],
    hypotheses=[SHARED, *STANDING],
    agents=["oful"],
)
THEOREM_3 = claim(
    id="thm3.repaired",
    title="Regret of OFUL, for any lambda and L",
    source="ours, after Abbasi-Yadkori, Pal and Szepesvari, Theorem 3",
    provenance="repaired",
    observed=run.regret,
    bound=2 * largest_beta * sqrt(t * kappa * Gamma(t)),
    failure=delta,
    hypotheses=[SHARED, *STANDING],
    agents=["oful"],
    growth=sqrt(t) * log(t),
    rests_on=["thm2", "one-round", "potential", "lemma10"],
    steps=[
        Step(2 * largest_beta * sum_rounds(run.u), ["one-round", "lemma10"]),
        Step(2 * largest_beta * sqrt(t * sum_rounds(run.u**2))),  # Cauchy-Schwarz
    ],
    using=["potential", "lemma10"],
)

PAPER = Paper(
    "oful",
    'Abbasi-Yadkori, Pal and Szepesvari, "Improved Algorithms for Linear Stochastic Bandits"',
    [THEOREM_2, LEMMA_10, LEMMA_11, THEOREM_3, WIDTH, ONE_ROUND, POTENTIAL],
    title="OFUL",
    names={"u": Name("the pulled arm's norm, before it is added", at_pulled(run.ridge_norm))},
    hypotheses={"standing": STANDING},
    agents={"oful": Oful},
)
