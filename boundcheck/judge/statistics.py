"""The tests behind the verdicts. All are exact or conservative; none is asymptotic."""

import math

import numpy as np
from scipy.special import bdtr, bdtrc, logsumexp, rel_entr

from boundcheck.sim.parts import Array

REFUTATION_LEVEL = 1e-6
SUPPORT_LEVEL = 0.05
RUNS_FOR_A_SURE_CLAIM = 29  # no violation in 29 runs puts the rate below 0.1
_STAKES = np.array([0.999, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01])
_MOST_RUNS_SEARCHED = 10**9
_LEAST_RATE_TO_SUPPORT = 1e-15


def refutes(violations: int, runs: int, allowed: float) -> bool:
    """The one-sided exact binomial test. For a sure claim, one violation is enough."""
    return violations > 0 and bool(bdtrc(violations - 1, runs, min(allowed, 1)) <= REFUTATION_LEVEL)


def supports(violations: int, runs: int, allowed: float) -> bool:
    """Whether the Clopper-Pearson upper limit of the violation rate is within `allowed`."""
    return bool(bdtr(violations, runs, min(allowed, 1)) <= SUPPORT_LEVEL)


def fewest_runs(allowed: float) -> float:
    """The fewest runs that support a failure rate, if none of them violates."""
    if allowed < _LEAST_RATE_TO_SUPPORT:
        return math.inf
    return 1 if allowed >= 1 else math.ceil(math.log(SUPPORT_LEVEL) / math.log1p(-allowed))


def fewest_runs_to_refute(allowed: float) -> float:
    """The fewest runs that refute a failure rate, if all of them violate."""
    if allowed >= 1:
        return math.inf
    runs = math.ceil(math.log(REFUTATION_LEVEL) / math.log(allowed)) if allowed else 1
    return runs if refutes(runs, runs, allowed) else runs + 1  # 0.1**6 rounds to above 1e-6


def runs_to_decide(violations: int, runs: int, allowed: float) -> float | None:
    """About how many runs would decide, if violations kept their present rate."""
    if violations == 0:
        return fewest_runs(allowed)
    more = runs
    while more < _MOST_RUNS_SEARCHED:
        more = math.ceil(more * 1.05)
        expected = round(more * violations / runs)
        if supports(expected, more, allowed) or refutes(expected, more, allowed):
            return more
    return None


def mean_refutes(values: Array, limit: float) -> bool:
    """Reject "the mean of these independent, non-negative values is at most `limit`".

    Under that claim, prod(1 + stake (value/limit - 1)) has mean at most 1 for each stake in
    [0, 1], and so has its average over the stakes. Markov's inequality gives the level.
    """
    if limit <= 0:
        return bool(limit < 0 or values.any())
    return bool(_log_wealth(values, limit) >= -math.log(REFUTATION_LEVEL))


def _log_wealth(values: Array, limit: float, repeats: float = 1) -> float:
    by_stake = np.log1p(_STAKES[:, None] * (values / limit - 1)).sum(axis=1)
    return float(logsumexp(by_stake * repeats) - math.log(len(_STAKES)))


def runs_to_support_mean(mean: float, limit: float) -> float:
    """The runs, with this mean in [0, 1], that put the true mean within `limit`.

    By Hoeffding's inequality in its relative-entropy form (1963, Theorem 1).
    """
    if limit >= 1:
        return 1
    if mean >= limit:
        return math.inf
    divergence = rel_entr(mean, limit) + rel_entr(1 - mean, 1 - limit)
    return float(np.ceil(-math.log(SUPPORT_LEVEL) / divergence)) if divergence > 0 else math.inf


def runs_to_refute_mean(values: Array, limit: float) -> float:
    """About how many runs like these would refute the limit."""
    for repeats in np.geomspace(1, 1e6, 150) if limit > 0 else ():
        if _log_wealth(values, limit, repeats) >= -math.log(REFUTATION_LEVEL):
            return math.ceil(float(repeats) * len(values))
    return math.inf
