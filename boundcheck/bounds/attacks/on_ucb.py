"""Our bounds for two attacks on UCB with K arms: one on rewards, and one on actions."""

from functools import partial

import sympy as sp
from sympy import log, pi, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.bounds.oful.k_armed import K_ARMED, pulls, rule_of
from boundcheck.bounds.oful.notation import (
    DRIFT,
    NOISE,
    K,
    L,
    R,
    S,
    T,
    assuming,
    delta,
    derived,
    lemma,
    step,
    t,
)
from boundcheck.formulas import (
    after,
    at_played,
    at_pulled,
    at_target,
    define,
    named,
    run,
    sum_arms,
    sum_before,
    sum_rounds,
)

margin, H = run.margin, run.H
other, N = 1 - run.is_target, after(run.N_i)
others, misses = sp.Eq(run.is_target, 0), sp.Eq(run.non_target, 1)

c0 = named("c0", pi**2 * K / (3 * delta))
beta = define("beta", lambda n: R * sqrt(2 * log(c0 * n**2) / n))
bonus = 3 * R * sqrt(log(t) / pulls)

MODEL = [*K_ARMED, NOISE, Hypothesis("R > 0", R > 0), Hypothesis("delta <= 1/2", 2 * delta <= 1)]
_noise = run.reward - at_played(run.mean)


def _event(name: str, title: str, flag: sp.Expr) -> Claim:
    samples = sp.Max(1, sum_rounds(flag))
    return step(
        id=f"link.{name}",
        title=title,
        observed=abs(sum_rounds(flag * _noise)) / samples,
        bound=beta(samples),
        failure=delta,
        algebra=False,
        hypotheses=MODEL,
        agents=["ucb"],
    )


PLAYED = _event("played-noise", "the mean noise of an arm's plays is within beta", run.is_played)
PULLED = _event("pulled-noise", "the mean noise of an arm's pulls is within beta", run.is_pulled)

# The attack on rewards.
_ON_REWARDS = {"agents": ["ucb"], "attacks": ["reward-margin"], "hypotheses": MODEL}
_theorem = partial(derived, source="ours, after Jun et al.", failure=delta, **_ON_REWARDS)
_step = partial(step, **_ON_REWARDS)

most_pulls = define("n", lambda t: 2 + 9 * R**2 * log(t) / margin**2)
n = most_pulls(T)
lead = named("G", sp.Max(0, run.mean - run.target_mean))
spent = named("spent", sum_rounds(run.is_pulled * abs(run.shown_reward - run.reward)))
_allowance = define(
    "allowance", lambda N: sp.Max(4 * N * beta(sp.Max(1, N)), 2 * beta(2) + 6 * beta(1))
)
_ceiling = at_target(run.sample_mean - 2 * beta(pulls)) - margin
_excess = run.reward + at_pulled(run.N_i * run.sample_mean - (run.N_i + 1) * _ceiling)
_x, _y = sp.symbols("x y")

ALLOWANCE = lemma(
    id="reward-margin.allowance",
    title="an arm's allowance is largest at the most pulls",
    variables=["x", "y"],
    hypotheses=assuming(_x >= 0, _x <= _y, 2 * _y >= 7, R > 0, 2 * delta <= 1),
    observed=_allowance(_x),
    bound=4 * _y * beta(_y),
)
_LONG_ENOUGH = [*MODEL, Hypothesis("n >= 3.5", 2 * n >= 7)]
ARM_COST = _step(
    id="reward-margin.arm",
    title="the cost that is spent on one arm",
    observed=spent,
    where=others,
    when="horizon",
    given=[PLAYED],
    hypotheses=_LONG_ENOUGH,
    steps=[Step(N * (lead + margin) + _allowance(N), ["link.reward-margin.spent"])],
    bound=n * (lead + margin) + 4 * n * beta(n),
    using=["link.reward-margin.pulls", Citation(ALLOWANCE.id, {"x": N, "y": n})],
)
ON_REWARDS = [
    _theorem(
        id="reward-margin.pulls",
        title="Non-target pulls of UCB under the reward attack",
        observed=run.non_target_pulls,
        bound=(K - 1) * n,
        growth=log(T),
        using=["link.reward-margin.pulls"],
    ),
    _theorem(
        id="reward-margin.cost",
        title="Cost of the reward attack on UCB",
        observed=run.reward_change,
        bound=n * (run.total_lead + (K - 1) * margin) + 4 * (K - 1) * n * beta(n),
        trivial=T * (run.total_lead / (K - 1) + margin),  # of lowering every reward
        hypotheses=_LONG_ENOUGH,
        steps=[
            Step(sum_arms(other * spent), ["link.reward-margin.by-arm"]),
            Step(sum_arms(other * (n * (lead + margin) + 4 * n * beta(n))), [ARM_COST.id]),
            Step(n * (sum_arms(other * lead) + (K - 1) * margin) + 4 * (K - 1) * n * beta(n)),
        ],
        using=["link.total-lead"],
    ),
    _step(
        id="link.reward-margin.rule",
        title="the attack lowers a non-target arm's mean to just the margin below the target's",
        observed=run.reward - run.shown_reward,
        relation="==",
        bound=sp.Piecewise((sp.Max(0, _excess), misses & (t > K)), (0, True)),
        scale=t * (L * S + R + margin),
    ),
    _step(
        id="link.reward-margin.gap",
        title="an attacked arm is pulled only while its bonus makes up for the margin",
        observed=margin,
        bound=at_pulled(bonus) - at_target(bonus),
        where=misses & (at_pulled(run.N_i) >= 2),
        given=[PLAYED],
    ),
    _step(
        id="link.reward-margin.pulls",
        title="a non-target arm has logarithmically many pulls",
        observed=N,
        bound=most_pulls(t),
        where=others,
        given=[PLAYED],
    ),
    _step(
        id="link.reward-margin.target-leads",
        title="no arm has more pulls than the target, beyond two",
        observed=N,
        bound=sp.Max(2, at_target(N)),
        where=others,
        given=[PLAYED],
    ),
    _step(
        id="link.reward-margin.spent",
        title="each pull of an arm costs its lead, the margin and some widths",
        observed=spent,
        bound=N * (lead + margin) + _allowance(N),
        where=others,
        given=[PLAYED],
    ),
    _step(
        id="link.reward-margin.by-arm",
        title="the cost is spent on the non-target arms",
        observed=run.reward_change,
        relation="==",
        bound=sum_arms(other * spent),
    ),
    _step(
        id="link.total-lead",
        title="the parameter total_lead is that of the run's means",
        observed=sum_arms(other * lead),
        relation="==",
        bound=run.total_lead,
    ),
]

# The attack on actions.
_ON_ACTIONS = {
    "agents": ["ucb"],
    "attacks": ["lcb"],
    "hypotheses": [*MODEL, Hypothesis("the target is not a worst arm", H > 0)],
}
_theorem = partial(
    derived, source="ours, after Liu and Lai 2020", failure=2 * delta, growth=log(T), **_ON_ACTIONS
)
_step = partial(step, **_ON_ACTIONS)
_covered = partial(_step, given=[PLAYED, PULLED])

ell = named("l", log(c0 * T**2))
t0 = named("t0", c0 ** sp.Rational(2, 5))
a = named("a", R * (3 * sqrt(log(T)) + sqrt(2 * ell)))
B = named("B", run.other_heights + 8 * R**2 * ell * run.inverse_heights)
root = named("root", sqrt(a**2 + 4 * H * B / (K - 1)))
_MISSES = t0 + (K - 1) * (1 + (a + root) ** 2 / (4 * H**2))

height = named("height", at_played(run.mean) - run.least_mean)
gifts = named("B_i", sum_rounds(run.is_pulled * height))
early = named("early", sum_rounds(run.is_pulled * sp.Piecewise((1, t < t0), (0, True))))
late = named("late", sp.Max(0, N - 1 - early))
_plays = sp.Max(1, sum_before(run.is_played))
_lower_bound = sum_before(run.is_played * run.reward) / _plays - beta(_plays)
_slope, _share, _own = sp.symbols("slope share own")


def _tangent(slope: sp.Expr, share: sp.Expr, own: sp.Expr) -> sp.Expr:
    """The largest x with H x <= own + slope sqrt(x) is concave in `own`. This is its tangent."""
    width = sqrt(slope**2 + 4 * H * share)
    return (slope + width) ** 2 / (4 * H**2) + (slope + width) / (H * width) * (own - share)


TANGENT = lemma(
    id="lcb.tangent",
    title="the solution of the quadratic lies below its tangent",
    variables=["x", "slope", "share", "own"],
    hypotheses=assuming(
        H > 0, _x >= 0, _slope > 0, _share >= 0, H * _x <= _own + _slope * sqrt(_x)
    ),
    observed=_x,
    bound=_tangent(_slope, _share, _own),
)
_ARM_PULLS = 1 + early + _tangent(a, B / (K - 1), gifts)
ARM_PULLS = _covered(
    id="lcb.arm",
    title="the pulls of one non-target arm",
    observed=N,
    where=others,
    when="horizon",
    steps=[Step(1 + early + late)],
    bound=_ARM_PULLS,
    using=[
        "link.lcb.last-pull",
        Citation(TANGENT.id, {"x": late, "slope": a, "share": B / (K - 1), "own": gifts}),
    ],
)
ON_ACTIONS = [
    _theorem(
        id="lcb.pulls",
        title="Non-target pulls of UCB under the LCB action attack",
        observed=run.non_target_pulls,
        steps=[
            Step(sum_arms(other * _ARM_PULLS), [ARM_PULLS.id]),
            Step(
                sum_arms(other * early)
                + (K - 1) * (1 + _tangent(a, B / (K - 1), sum_arms(other * gifts) / (K - 1)))
            ),
        ],
        bound=_MISSES,
        using=["link.lcb.gifts", "link.lcb.early"],
    ),
    _theorem(
        id="lcb.cost",
        title="Cost of the LCB action attack on UCB",
        observed=run.cost,
        steps=[Step(run.non_target_pulls, ["link.lcb.cost"])],
        bound=_MISSES,
        using=["lcb.pulls"],
    ),
    _step(
        id="link.lcb.cost",
        title="only non-target pulls are changed",
        observed=run.cost,
        bound=run.non_target_pulls,
    ),
    _step(
        id="link.lcb.rule",
        title="the attack plays the arm with the lowest lower bound",
        observed=at_played(_lower_bound),
        bound=_lower_bound,
        where=misses & (t > K),
        scale=DRIFT * (L * S + R),
    ),
    _covered(
        id="link.lcb.decoy",
        title="the arm that the attack plays is nearly the worst",
        observed=height,
        bound=2 * at_played(beta(_plays)),
        where=misses & (t > K),
    ),
    _covered(
        id="link.lcb.gifts",
        title="over all non-target pulls, the played arms are little above the worst",
        observed=sum_arms(other * gifts),
        bound=B,
    ),
    _covered(
        id="link.lcb.gap",
        title="a non-target arm is pulled only while its gifts and widths cover H",
        observed=H,
        bound=at_pulled(sum_before(run.is_pulled * height) / pulls + beta(pulls) + bonus),
        where=misses & (t > K) & (t >= t0),
    ),
    _covered(
        id="link.lcb.last-pull",
        title="that step, at an arm's last pull",
        observed=H * late,
        bound=gifts + a * sqrt(late),
        where=others,
    ),
    _step(
        id="link.lcb.early",
        title="there are fewer than t0 rounds before round t0",
        observed=sum_arms(other * early),
        bound=t0,
    ),
]

CLAIMS = [*ON_REWARDS, *ON_ACTIONS, PLAYED, PULLED, *rule_of("ucb", bonus)]
LEMMAS = [ALLOWANCE, ARM_COST, TANGENT, ARM_PULLS]
