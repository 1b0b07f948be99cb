"""Too small a warm start leaves greedy stuck with constant probability (H1-H3)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from sympy import sqrt

from boundcheck import Claim, Hypothesis
from boundcheck.formulas import evaluate, named, run

from .notation import (
    GAUSSIAN,
    HALF,
    MULTI,
    K,
    Q,
    T,
    d,
    greatest,
    kind,
    least,
    n,
    ours,
    s,
    sigma,
)

best, worst, w, y = run.beta1, run.beta2, run.window, run.threshold
Delta = named("Delta", best - worst)
A = named("A", best - least(y / (1 + w), y / (1 - w)))
B = named("B", worst - greatest(y / (1 + w), y / (1 - w)))

_is_stuck = sp.Eq(run.beta1_pulls, 0) & (run.regret >= Delta * T / 2)
stuck = named("stuck", sp.Piecewise((1, _is_stuck), (0, True)))
stuck_odds = (
    Q(A * sqrt(n * (1 + sigma**2)) / s) * (1 - 2 * Q(B * sqrt(n / (s**2 + B**2 * sigma**2))))
    - 4 * T * Q(w / sigma)
    - Q(Delta * sqrt(T) / (2 * sigma * sqrt(best**2 + worst**2)))
)


def best_on_a_grid(values: Any) -> dict[str, float]:
    """The free parameters w and y. They depend on the instance alone, and so not on the data."""
    windows = np.minimum(0.99, values["sigma"] * np.linspace(3, 10, 29))[:, None]
    spread = values["s"] / np.sqrt(max(values["n"], 1))
    lowered = values["beta2"] - spread * np.linspace(0.1, 2, 39)  # beta2 - B
    thresholds = lowered * (1 - np.sign(lowered) * windows)
    chances = evaluate(stuck_odds, values, window=windows, threshold=thresholds)
    i, j = np.unravel_index(np.nan_to_num(chances, nan=-np.inf).argmax(), chances.shape)
    return {"window": windows[i, 0], "threshold": thresholds[i, j]}


_SETTING = (
    MULTI,
    GAUSSIAN,
    kind("two arms", sp.Eq(K, 2)),
    kind("one dimension", sp.Eq(d, 1)),
    kind("both means are always 1", sp.Eq(run.unit_means, 1)),
    Hypothesis("Gaussian noise", sp.Eq(run.gaussian_noise, 1)),
    Hypothesis("the noise is s", sp.Eq(run.noise_level, s)),
    Hypothesis("s > 0", s > 0),
    Hypothesis("sigma > 0", sigma > 0),
    Hypothesis("a warm start", n >= 1),
    Hypothesis("beta2 > 0", worst > 0),
    Hypothesis("beta1 > beta2", best > worst),
)


def _at_least(
    name: str, title: str, label: str, odds: sp.Expr, hypotheses: Sequence[Hypothesis]
) -> Claim:
    return ours(
        id=name,
        title=title,
        source=f"our {label} in docs/theory/greedy.md, after Kannan et al., section 5",
        observed=stuck,
        relation=">=",
        bound=odds,
        failure=1 - odds,
        trivial=0,
        note="Our lower bounds are on how often greedy is stuck: other runs count as violations.",
        hypotheses=(*_SETTING, *hypotheses),
    )


def _family(best_is: sp.Expr, size: sp.Expr, *others: Hypothesis) -> tuple[Hypothesis, ...]:
    return (
        *others,
        kind("beta1 is the family's", sp.Eq(best, best_is, evaluate=False)),
        kind("n is the family's", sp.Eq(n, sp.floor(size + HALF, evaluate=False), evaluate=False)),
        Hypothesis("s = 1", sp.Eq(s, 1)),
        Hypothesis("T >= 100", T >= 100),
        Hypothesis("T <= 1e9", T <= 10**9),
    )


_FLOOR = sp.Rational(7, 100)
CLAIMS = (
    _at_least(
        "lower",
        "The probability that greedy never pulls the better arm, and has linear regret",
        "H1",
        greatest(0, stuck_odds),
        [Hypothesis("B > 0", B > 0), Hypothesis("w > 0", w > 0), Hypothesis("w < 1", w < 1)],
    ),
    _at_least(
        "lower.small-sigma",
        "A warm start of 1/(100 sigma)^2 is too small",
        "H2",
        _FLOOR,
        _family(
            HALF + 25 * sigma,
            (100 * sigma) ** -2,
            kind("beta2 = 1/2", sp.Eq(worst, HALF)),
            Hypothesis("sigma <= 0.005", sigma <= sp.Rational(1, 200)),
        ),
    ),
    _at_least(
        "lower.small-theta",
        "A warm start of 1/(2 |theta|)^2 is too small",
        "H3",
        _FLOOR,
        _family(
            3 * worst / 2,
            (2 * worst) ** -2,
            kind("sigma = 0.1", sp.Eq(sigma, sp.Rational(1, 10))),
            Hypothesis("beta2 <= 1/4", worst <= sp.Rational(1, 4)),
        ),
    ),
)
