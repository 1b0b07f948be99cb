"""UCB(delta) on K arms: Lemma 6 and Theorem 7, and both rescaled for noise of any level R."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Step
from boundcheck.formulas import after, at_pulled, define, run, sum_arms

from .k_armed import K_ARMED, gap, pulls, regret_by_arm, rule_of
from .notation import NOISE, K, L, R, S, delta, step, t

w = define("w", lambda N: sqrt((1 + N) / N**2 * (1 + 2 * log(K * sqrt(1 + N) / delta))))  # (3)

_UNIT_NOISE = [*K_ARMED, NOISE, Hypothesis("R = 1", sp.Eq(R, 1))]
_ANY_NOISE = [*K_ARMED, NOISE, Hypothesis("R > 0", R > 0)]
_MOST_DELTAS = [*_ANY_NOISE, Hypothesis("K/delta >= 2.5", 5 * delta <= 2 * K)]
_printed = partial(Claim, provenance="printed", failure=delta, when="every round", attacks=["none"])
_rescaled = partial(
    replace, provenance="derived", source="ours, after Abbasi-Yadkori, Pal and Szepesvari"
)
_share = sp.Piecewise(
    (3 * gap + 16 * R**2 / gap * log(2 * K * R / (gap * delta)), gap > 0), (0, True)
)

LEMMA_6 = _printed(
    id="lemma6",
    title="Each arm's mean is within w(N) of its sample mean",
    source="Abbasi-Yadkori, Pal and Szepesvari, Lemma 6",
    observed=abs(run.sample_mean - run.mean),
    bound=w(pulls),
    where=run.N_i >= 1,
    trivial=L * S,
    hypotheses=_UNIT_NOISE,
)
THEOREM_7 = _printed(
    id="thm7",
    title="Regret of UCB(delta), which does not grow with the horizon",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 7",
    observed=run.regret,
    bound=sum_arms(
        sp.Piecewise((3 * gap + 16 / gap * log(2 * K / (gap * delta)), gap > 0), (0, True))
    ),
    hypotheses=_UNIT_NOISE,
    agents=["ucb-delta"],
    rests_on=["lemma6"],
)

INTERVALS = _rescaled(
    LEMMA_6,
    id="ucb-delta.intervals",
    title="Each arm's mean is within R w(N) of its sample mean",
    bound=R * w(pulls),
    hypotheses=_ANY_NOISE,
)
_covered = partial(step, given=[INTERVALS], agents=["ucb-delta"], attacks=["none"])
GAP = _covered(
    id="link.ucb-delta.gap",
    title="an arm is pulled only while its interval is as wide as its gap",
    observed=at_pulled(gap),
    bound=2 * R * at_pulled(w(pulls)),
    where=t > K,
    hypotheses=_ANY_NOISE,
)
SHARE = _covered(
    id="link.ucb-delta.share",
    title="an arm's regret is at most its own term of the sum",
    observed=gap * after(run.N_i),
    bound=_share,
    hypotheses=_MOST_DELTAS,
)
REGRET = _rescaled(
    THEOREM_7,
    id="ucb-delta.regret",
    title="Regret of UCB(delta), for noise of any level",
    bound=sum_arms(_share),
    hypotheses=_MOST_DELTAS,
    rests_on=[],
    steps=[Step(sum_arms(gap * after(run.N_i)), ["link.regret-by-arm"])],
    using=[SHARE.id],
)

CLAIMS = [
    LEMMA_6,
    THEOREM_7,
    INTERVALS,
    REGRET,
    GAP,
    SHARE,
    regret_by_arm("ucb-delta"),
    *rule_of("ucb-delta", R * w(pulls)),
]
