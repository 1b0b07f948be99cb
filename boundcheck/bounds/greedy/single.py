"""One parameter shared by the arms: the regret bounds F1-F4, and their links A, B and E."""

from typing import Any

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Step
from boundcheck.formulas import at_best, at_pulled, dot, run

from .notation import (
    COLD,
    GAUSSIAN,
    LINEAR,
    LOW_PERTURBATION,
    NOISE,
    NONZERO,
    PERTURBED,
    SINGLE,
    TRUNCATED,
    UNIT_THETA,
    C,
    K,
    T,
    algebra,
    b,
    d,
    delta,
    least,
    ours,
    random_play,
    rate,
    sigma,
)
from .proofs.regret import CLOSED_FORM, PAPER_RATE
from .shared import (
    DIVERSE,
    MODEL,
    R,
    closed_form,
    crude,
    eigenvalue,
    error,
    general_lam,
    lam,
    paper_rate,
    share,
    summed_errors,
)

_ON_TRUNCATED = (SINGLE, TRUNCATED, UNIT_THETA, NOISE, COLD)
_GENERAL = (*_ON_TRUNCATED, Hypothesis("diverse and centrally bounded", general_lam > 0))


def _regret(
    name: str, title: str, label: str, bound: sp.Expr, logs: Any = 1, **proof: Any
) -> Claim:
    return ours(
        id=name,
        title=title,
        source=f"our {label} in docs/theory/greedy.md, after Kannan et al., Theorem 3.2",
        observed=run.regret,
        bound=bound,
        failure=delta,
        trivial=random_play(R),
        hypotheses=(*MODEL, DIVERSE),
        growth=sqrt(T) * log(T) ** logs,
        opaque=[R, lam],
        **proof,
    )


_bounded_so_far = (run.largest_norm <= R) & (run.eigenvalue > 0)
_gap = at_best(run.context) - at_pulled(run.context)

CLAIMS = (
    rate(
        id="rate",
        title="Regret of greedy with one shared parameter, up to logarithms",
        source="Kannan et al., section 1 and Theorem 3.2",
        bound=C * sqrt(T * d) / sigma**2,
        hypotheses=(*MODEL, LOW_PERTURBATION),
    ),
    _regret(
        "regret",
        "Regret with one shared parameter, as a sum of errors",
        "F1",
        summed_errors(R, lam),
        rests_on=["link.bounded", "link.eigenvalue", "link.error", "link.regret.capped"],
    ),
    _regret(
        "regret.closed",
        "Regret with one shared parameter, in closed form",
        "F2",
        closed_form,
        **CLOSED_FORM,
    ),
    _regret(
        "regret.paper-rate",
        "Regret with one shared parameter, with the paper's 1/sigma^2",
        "F3",
        paper_rate,
        logs=sp.Rational(3, 2),
        **PAPER_RATE,
    ),
    ours(
        id="regret.general",
        title="Regret under any bounded, centrally bounded and diverse perturbations",
        source="our F4 in docs/theory/greedy.md, after Kannan et al., Theorem 3.1",
        observed=run.regret,
        bound=summed_errors(run.reach, general_lam),
        failure=delta,
        trivial=random_play(run.reach),
        hypotheses=_GENERAL,
        growth=sqrt(T * log(T)),
        rests_on=["link.bounded.truncated", "link.eigenvalue.general"],
    ),
    algebra(
        id="link.regret",
        is_step=True,
        title="A round's regret is within the error times the distance between the two contexts",
        source="our A1 in docs/theory/greedy.md",
        observed=run.round_regret,
        steps=[
            Step(dot(_gap, run.theta)),
            Step(dot(_gap, run.theta - run.theta_greedy), ["link.choice"]),
        ],
        bound=run.error * run.context_gap,
        hypotheses=[SINGLE, LINEAR],
    ),
    algebra(
        id="link.choice",
        is_definition=True,
        is_step=True,
        title="Greedy's one estimate scores the pulled context no lower than the best arm's",
        source="Kannan et al., Algorithm 1",
        observed=dot(at_best(run.context), run.theta_greedy),
        bound=dot(at_pulled(run.context), run.theta_greedy),
        hypotheses=[SINGLE],
    ),
    algebra(
        id="link.regret.capped",
        is_step=True,
        title="A round's regret is within twice the longest context times the error, or |theta|",
        source="our A1 in docs/theory/greedy.md",
        observed=run.round_regret,
        bound=2 * run.context_norm * least(run.error, b),
        hypotheses=[SINGLE],
    ),
    algebra(
        id="link.regret.summed",
        is_step=True,
        title="Regret is within the summed errors, after a start of d rounds",
        source="our A2 in docs/theory/greedy.md, after Kannan et al., Lemma 3.1",
        observed=run.regret,
        bound=2 * run.largest_norm * (d + run.summed_error),
        hypotheses=[SINGLE, UNIT_THETA],
        rests_on=["link.regret.capped"],
    ),
    ours(
        id="link.regret.expected",
        is_step=True,
        title="A round's expected regret is quadratic in the error",
        source="our A3 in docs/theory/greedy.md, by Monte Carlo",
        observed=run.expected_regret,
        bound=K * (K - 1) * R**2 * run.error**2 / (sqrt(sp.pi) * sigma * b)
        + run.expected_regret_error,
        failure=0,
        when="checkpoints",
        trivial=2 * R * b,
        hypotheses=[SINGLE, GAUSSIAN, *PERTURBED, NONZERO],
    ),
    ours(
        id="link.error",
        is_step=True,
        title="The least-squares error, from the least eigenvalue",
        source="our B1 in docs/theory/greedy.md, in the role of Kannan et al., Lemma 3.3",
        observed=run.error,
        bound=error(R, run.samples, run.eigenvalue),
        failure=share,
        where=_bounded_so_far,
        trivial=1,
        scale=run.conditioning,
        hypotheses=[SINGLE, NOISE, COLD],
        when="every round",
    ),
    ours(
        id="link.error.crude",
        is_step=True,
        title="The least-squares error, from a bound on each coordinate of the noise",
        source="our B2 in docs/theory/greedy.md, after Kannan et al., Lemma 3.3",
        observed=run.error,
        bound=crude(run.samples) / run.eigenvalue,
        failure=share,
        where=_bounded_so_far,
        trivial=1,
        scale=run.conditioning,
        hypotheses=[SINGLE, NOISE, COLD],
        when="every round",
    ),
    ours(
        id="link.eigenvalue",
        is_step=True,
        title="The least eigenvalue grows linearly, whatever the adversary does",
        source="our E2 in docs/theory/greedy.md, after Kannan et al., Corollary 3.1",
        observed=run.eigenvalue,
        relation=">=",
        bound=eigenvalue(R, lam, run.samples),
        where=eigenvalue(R, lam, run.samples) > 0,
        failure=share,
        trivial=0,
        hypotheses=[SINGLE, GAUSSIAN, *PERTURBED, COLD, DIVERSE],
        rests_on=["link.pulled-diversity"],
        when="every round",
    ),
    ours(
        id="link.eigenvalue.general",
        is_step=True,
        title="The least eigenvalue grows linearly under truncated perturbations",
        source="our E1 with D6 in docs/theory/greedy.md",
        observed=run.eigenvalue,
        relation=">=",
        bound=eigenvalue(run.reach, general_lam, run.samples),
        where=eigenvalue(run.reach, general_lam, run.samples) > 0,
        failure=share,
        trivial=0,
        hypotheses=_GENERAL,
        rests_on=["link.central.truncated", "link.diversity.truncated"],
        when="every round",
    ),
)
