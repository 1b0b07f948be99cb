"""What the perturbations give: boundedness, diversity and margins (D1-D7), and the control X2.

A claim about a distribution is sure, beyond the error of its quadrature or its Monte Carlo.
"""

from functools import partial

import sympy as sp
from sympy import exp, log, sqrt

from boundcheck import Hypothesis
from boundcheck.formulas import define, run

from .notation import (
    D_K,
    GAUSSIAN,
    HALF,
    PERTURBED,
    TRUNCATED,
    K,
    Q,
    T,
    cut,
    d,
    margin,
    ours,
    phi,
    sigma,
    v,
)
from .shared import R, share

_mass = define("M", lambda r: Q(r) - Q(cut))
v2 = define(  # D4
    "v2",
    lambda r: 1 + (r * phi(r) - cut * phi(cut)) / _mass(r) - ((phi(r) - phi(cut)) / _mass(r)) ** 2,
)


def central_tail(level: sp.Expr) -> sp.Expr:
    return exp(-(level**2) / 2)  # D4


_LEVEL = sqrt(2 * log(2 * K))  # makes K delta0 = 1/2
TRUNCATED_CONSTANTS = {
    "reach": 1 + sigma * cut * sqrt(d),
    "delta0": central_tail(_LEVEL),
    "lambda0": sp.Piecewise((sigma**2 * v2(_LEVEL), cut > _LEVEL + sp.Rational(1, 100)), (0, True)),
}
"""The constants of C1-C3 with which D4 enters F4."""

_GAUSSIAN = (GAUSSIAN, *PERTURBED)
_of_any_agent = partial(ours, agents=None, attacks=None, failure=0)
_redrawn = partial(ours, failure=0, when="checkpoints", hypotheses=_GAUSSIAN)
_ARM_GAIN = sigma**2 * v(1) * (run.pull_odds - run.odds_error - Q(1)) - run.arm_moment_error
_within_the_cut = (run.level >= 0) & (run.level <= cut - sp.Rational(1, 10))

RESTATED_DIVERSITY = _of_any_agent(
    id="control.diversity",
    title="A negative control: diversity sigma^2/(2 log T), which is too large under C3",
    source="X2, as Raghavan et al. restate Kannan et al.; by quadrature",
    provenance="conjecture",
    observed=run.least_moment,
    relation=">=",
    bound=sigma**2 / (2 * log(T)),
    trivial=0,
    hypotheses=(*_GAUSSIAN, Hypothesis("T >= 2", T >= 2)),
    note="X2 is a negative control and no erratum: we could not compare C3 with the paper's text.",
)

CLAIMS = (
    _of_any_agent(
        id="link.bounded",
        is_step=True,
        title="Every context is shorter than R_x",
        source="our D1 in docs/theory/greedy.md, after Kannan et al., Lemma 3.5",
        observed=run.context_norm,
        bound=R,
        failure=share,
        when="every round",
        hypotheses=_GAUSSIAN,
    ),
    _of_any_agent(
        id="link.central",
        is_step=True,
        title="A perturbation seldom passes `level` sigmas in a fixed direction",
        source="our D2 in docs/theory/greedy.md, after Kannan et al., Lemma 3.6; by Monte Carlo",
        observed=run.central_odds,
        bound=Q(run.level) + run.odds_error,
        trivial=1,
        hypotheses=_GAUSSIAN,
    ),
    _of_any_agent(
        id="link.diversity",
        is_step=True,
        title="A context keeps some variance in every direction, given that it passes a threshold",
        source="our D3 in docs/theory/greedy.md, after Kannan et al., Lemma 3.7; by quadrature",
        observed=run.least_moment,
        relation=">=",
        bound=sigma**2 * v(run.level),
        trivial=0,
        hypotheses=_GAUSSIAN,
    ),
    _of_any_agent(
        id="link.margin",
        is_step=True,
        title="A perturbation that passes a threshold often passes it by sigma/2",
        source="our D5 in docs/theory/greedy.md, by quadrature",
        observed=run.least_margin,
        relation=">=",
        bound=margin(run.level, HALF),
        trivial=0,
        hypotheses=_GAUSSIAN,
    ),
    _redrawn(
        id="link.auspicious",
        is_step=True,
        title="An arm seldom wins a round that is not good for it, so most rounds are auspicious",
        source="our D6 in docs/theory/greedy.md, after Kannan et al., Lemmas 3.2 and 3.4; "
        "by Monte Carlo",
        observed=run.lucky_odds,
        bound=Q(run.level) + run.odds_error,
        where=run.level >= 0,
        trivial=1,
        rests_on=["link.central"],
    ),
    _redrawn(
        id="link.pulled-diversity",
        is_step=True,
        title="The pulled context has a second moment in every direction",
        source="our D7 i in docs/theory/greedy.md, by Monte Carlo",
        observed=run.pulled_moment,
        relation=">=",
        bound=sigma**2 * D_K - run.pulled_moment_error,
        trivial=0,
        rests_on=["link.diversity"],
    ),
    _redrawn(
        id="link.arm-diversity",
        is_step=True,
        title="An arm's expected gain in its least eigenvalue follows its odds of being pulled",
        source="our D7 ii, at r = 1 in docs/theory/greedy.md, by Monte Carlo",
        observed=run.arm_moment,
        relation=">=",
        bound=_ARM_GAIN,
        where=_ARM_GAIN > 0,
        trivial=0,
        rests_on=["link.diversity"],
    ),
    _of_any_agent(
        id="link.bounded.truncated",
        is_step=True,
        title="Truncated contexts are never longer than 1 + sigma cut sqrt(d)",
        source="our D4 in docs/theory/greedy.md, after Kannan et al., Lemma 3.5",
        observed=run.context_norm,
        bound=run.reach,
        when="every round",
        algebra=True,
        hypotheses=[TRUNCATED],
    ),
    _of_any_agent(
        id="link.aligned.truncated",
        is_step=True,
        title="The truncation's first axis lies along the estimate",
        source="our D4 in docs/theory/greedy.md",
        observed=run.along_estimate,
        bound=sigma * cut,
        when="every round",
        algebra=True,
        scale=1,
        hypotheses=[TRUNCATED],
    ),
    _of_any_agent(
        id="link.central.truncated",
        is_step=True,
        title="A truncated perturbation seldom passes `level` sigmas in a fixed direction",
        source="our D4 in docs/theory/greedy.md, after Kannan et al., Lemma 3.6; by Monte Carlo",
        observed=run.central_odds,
        bound=central_tail(run.level) + run.odds_error,
        where=run.level >= 0,
        trivial=1,
        hypotheses=[TRUNCATED, *PERTURBED],
    ),
    _of_any_agent(
        id="link.diversity.truncated",
        is_step=True,
        title="A truncated context keeps some variance, given that it passes a threshold",
        source="our D4 in docs/theory/greedy.md, after Kannan et al., Lemma 3.7; by quadrature",
        observed=run.least_moment,
        relation=">=",
        bound=sigma**2 * v2(run.level),
        where=_within_the_cut,
        trivial=0,
        scale=sigma**2,
        hypotheses=[TRUNCATED, *PERTURBED],
    ),
    RESTATED_DIVERSITY,
)
