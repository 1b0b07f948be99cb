"""UCB(delta) on K arms: Lemma 6 and Theorem 7, and both rescaled for noise of any level R."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.formulas import after, at_pulled, max_arms, named, run, sum_arms, sum_before

from .counts import FIRST_PULLS, LATER_PULLS, ROOT, WIDER, share, term_of_the_sum, w, w0
from .k_armed import K_ARMED, gap, pulls, regret_by_arm, rule_of
from .notation import NOISE, K, L, R, S, delta, step, t

_UNIT_NOISE = [*K_ARMED, NOISE, Hypothesis("R = 1", sp.Eq(R, 1))]
_ANY_NOISE = [*K_ARMED, NOISE, Hypothesis("R > 0", R > 0)]
_printed = partial(Claim, provenance="printed", failure=delta, when="every round", attacks=["none"])
_rescaled = partial(
    replace, provenance="derived", source="ours, after Abbasi-Yadkori, Pal and Szepesvari"
)
_step = partial(step, hypotheses=_ANY_NOISE, attacks=["none"])


_noise = named("z", sum_before(run.is_pulled * run.noise))
_error = abs(run.sample_mean - run.mean)

FIXED_MEAN = _step(
    id="link.fixed-mean",
    title="each arm's mean is the same in every round",
    observed=run.mean,
    relation="==",
    bound=run.fixed_mean,
    hypotheses=K_ARMED,
)
SHOWN = _step(
    id="link.shown",
    title="a pull of an arm shows its mean and the noise",
    observed=run.is_pulled * run.shown_reward,
    relation="==",
    bound=run.is_pulled * run.fixed_mean + run.is_pulled * run.noise,
    hypotheses=K_ARMED,
    using=[FIXED_MEAN.id],
)
ALL_SHOWN = _step(
    id="link.all-shown",
    title="an arm's rewards sum to its mean for each pull, and its noise",
    observed=sum_before(SHOWN.observed),
    relation="==",
    bound=run.N_i * run.fixed_mean + _noise,
    hypotheses=K_ARMED,
    using=[SHOWN.id],
)
SAMPLE_MEAN = _step(
    id="link.sample-mean",
    title="a sample mean is off by the mean of the arm's noise",
    observed=run.sample_mean,
    relation="==",
    bound=run.mean + _noise / pulls,
    where=run.N_i >= 1,
    hypotheses=K_ARMED,
    using=[ALL_SHOWN.id, FIXED_MEAN.id],
)
_mixture = {"term": run.noise, "level": R, "weight": run.is_pulled, "prior": 1, "p": delta / K}
MIXTURE = _step(
    id="link.noise-of-an-arm",
    title="the self-normalised bound for each arm's noise",
    observed=_noise**2 / (1 + run.N_i),
    bound=R**2 * (log(1 + run.N_i) + 2 * log(K / delta)),
    invariant=[sp.Eq(sum_before(run.is_pulled**2), run.N_i)],
    using=[Citation("chance.mixture", _mixture, for_all=["arms"])],
    failure=delta,
    algebra=False,
)
SHARP = _step(
    id="link.ucb-delta.sharp",
    title="each arm's mean is within R w0(N) of its sample mean",
    observed=_error,
    steps=[
        Step(abs(_noise) / run.N_i, [SAMPLE_MEAN.id]),
        Step(R * w0(run.N_i), [MIXTURE.id, Citation(ROOT.id, {"N": run.N_i, "z": _noise})]),
    ],
    bound=R * w0(pulls),
    where=run.N_i >= 1,
    failure=delta,
    algebra=False,
)
LEMMA_6 = _printed(
    id="lemma6",
    title="Each arm's mean is within w(N) of its sample mean",
    source="Abbasi-Yadkori, Pal and Szepesvari, Lemma 6",
    observed=_error,
    bound=w(pulls),
    where=run.N_i >= 1,
    trivial=L * S,
    hypotheses=_UNIT_NOISE,
    using=["ucb-delta.intervals"],
)
INTERVALS = _rescaled(
    LEMMA_6,
    id="ucb-delta.intervals",
    title="Each arm's mean is within R w(N) of its sample mean",
    steps=[Step(R * w0(pulls), [SHARP.id])],
    bound=R * w(pulls),
    hypotheses=_ANY_NOISE,
    using=[],
)

_of_the_agent = partial(_step, agents=["ucb-delta"])
_covered = partial(_of_the_agent, given=[SHARP])
_widths = R * (w(pulls) + w0(pulls))
_fixed_gap = named("fixed_gap", max_arms(run.fixed_mean) - run.fixed_mean)
OPENING, CHOICE = (replace(x, is_definition=True) for x in rule_of("ucb-delta", R * w(pulls)))
OPENED = _of_the_agent(
    id="link.ucb-delta.opened",
    title="after its first K rounds the agent has pulled every arm",
    observed=run.N_i,
    relation=">=",
    bound=1,
    where=t > K,
    hypotheses=K_ARMED,
)
INDEX = _covered(
    id="link.ucb-delta.index",
    title="an arm's index is at least its mean",
    observed=run.mean,
    steps=[Step(run.sample_mean + R * w0(pulls), [SHARP.id, OPENED.id])],
    bound=run.sample_mean + R * w(pulls),
    using=[Citation(WIDER.id, {"N": pulls})],
    where=t > K,
    scale=abs(run.mean),
)
GAP = _covered(
    id="link.ucb-delta.gap",
    title="an arm is pulled only while its interval is as wide as its gap",
    observed=at_pulled(gap),
    steps=[
        Step(at_pulled(run.sample_mean + R * w(pulls) - run.mean), [INDEX.id, CHOICE.id]),
    ],
    bound=at_pulled(_widths),
    using=[SHARP.id, OPENED.id],
    where=t > K,
)
SAME_GAP = _step(
    id="link.fixed-gap",
    title="each arm's gap is the same in every round",
    observed=gap,
    relation="==",
    bound=_fixed_gap,
    hypotheses=K_ARMED,
    using=[FIXED_MEAN.id],
)
_g, _n = at_pulled(_fixed_gap), at_pulled(pulls)
FIXED_GAP = _covered(
    id="link.ucb-delta.fixed-gap",
    title="an arm is pulled again only while its interval is as wide as its gap",
    observed=_g,
    steps=[Step(GAP.observed, [SAME_GAP.id])],
    bound=GAP.bound,
    where=_n >= 2,
    using=[GAP.id, OPENING.id],
)
_share = share(_fixed_gap)
LATER_PULL = _covered(
    id="link.ucb-delta.later-pull",
    title="an arm's third pull, and each later one, is within its term of the sum",
    observed=_g * (_n + 1),
    bound=at_pulled(_share),
    where=(_g > 0) & (_n >= 2),
    using=[FIXED_GAP.id, Citation(LATER_PULLS.id, {"N": _n, "g": _g})],
)
TWO_PULLS = _step(
    id="link.ucb-delta.two-pulls",
    title="an arm's first two pulls are within its term of the sum",
    observed=2 * _fixed_gap,
    bound=_share,
    using=[Citation(FIRST_PULLS.id, {"g": _fixed_gap})],
)
EACH_PULL = _covered(
    id="link.ucb-delta.each-pull",
    title="the pulled arm is still within its term of the sum",
    observed=_fixed_gap * after(run.N_i),
    bound=_share,
    where=sp.Eq(run.is_pulled, 1),
    using=[TWO_PULLS.id, LATER_PULL.id],
    opaque=[_share],
)
ALL_PULLS = _covered(
    id="link.ucb-delta.all-pulls",
    title="all of an arm's pulls are within its term of the sum",
    observed=_fixed_gap * after(run.N_i),
    bound=_share,
    invariant=[_fixed_gap * run.N_i <= _share],
    using=[TWO_PULLS.id, EACH_PULL.id],
    opaque=[_share],
)
SHARE = _covered(
    id="link.ucb-delta.share",
    title="an arm's regret is at most its own term of the sum",
    observed=gap * after(run.N_i),
    steps=[Step(ALL_PULLS.observed, [SAME_GAP.id]), Step(_share, [ALL_PULLS.id])],
    bound=share(gap),
    using=[SAME_GAP.id],
)
REGRET = _printed(
    id="ucb-delta.regret",
    title="Regret of UCB(delta), for noise of any level",
    observed=run.regret,
    steps=[
        Step(sum_arms(gap * after(run.N_i)), ["link.regret-by-arm"]),
        Step(sum_arms(share(gap)), [SHARE.id]),
    ],
    bound=sum_arms(term_of_the_sum(gap)),
    using=[],
    hypotheses=_ANY_NOISE,
    agents=["ucb-delta"],
)
THEOREM_7 = replace(
    REGRET,
    id="thm7",
    title="Regret of UCB(delta), which does not grow with the horizon",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 7",
    steps=[],
    # Written as printed, so that a change to our form cannot change the paper's.
    bound=sum_arms(
        sp.Piecewise((3 * gap + 16 / gap * log(2 * K / (gap * delta)), gap > 0), (0, True))
    ),
    using=[REGRET.id],
    hypotheses=_UNIT_NOISE,
)

CLAIMS = [
    LEMMA_6,
    THEOREM_7,
    INTERVALS,
    _rescaled(REGRET),
    SHARP,
    GAP,
    SHARE,
    regret_by_arm("ucb-delta"),
    FIXED_MEAN,
    OPENING,
    OPENED,
    CHOICE,
]
LEMMAS = [
    SHOWN,
    ALL_SHOWN,
    SAMPLE_MEAN,
    MIXTURE,
    INDEX,
    SAME_GAP,
    FIXED_GAP,
    LATER_PULL,
    TWO_PULLS,
    EACH_PULL,
    ALL_PULLS,
]
