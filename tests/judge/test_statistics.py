"""Calibration of the verdicts, by exact binomial sums in rational arithmetic."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest

from boundcheck.judge import statistics


def chance(decides, runs, allowed, rate):
    """The probability of a decision when each run violates with probability `rate`."""
    p = Fraction(rate).limit_denominator(10**6)
    counts = [count for count in range(runs + 1) if decides(count, runs, allowed)]
    return float(sum(comb(runs, k) * p**k * (1 - p) ** (runs - k) for k in counts))


@pytest.mark.parametrize("allowed", [0.01, 0.05, 0.1, 0.2, 0.3])
@pytest.mark.parametrize("runs", [1, 9, 29, 89, 400])
def test_a_claim_at_exactly_its_rate_is_misjudged_within_the_levels(allowed, runs):
    assert chance(statistics.refutes, runs, allowed, allowed) <= 1e-6
    assert chance(statistics.supports, runs, allowed, allowed) <= 0.05


@pytest.mark.parametrize(("allowed", "runs"), [(0.02, 1500), (0.1, 300), (0.2, 100), (0.3, 40)])
def test_three_times_the_rate_is_caught(allowed, runs):
    assert chance(statistics.refutes, runs, allowed, 3 * allowed) > 0.99


@pytest.mark.parametrize(
    ("allowed", "to_hold", "to_refute"), [(0.3, 9, 12), (0.2, 14, 9), (0.1, 29, 7), (0.01, 299, 4)]
)
def test_the_fewest_runs(allowed, to_hold, to_refute):
    assert statistics.fewest_runs(allowed) == to_hold
    assert statistics.supports(0, to_hold, allowed)
    assert not statistics.supports(0, to_hold - 1, allowed)
    assert statistics.refutes(to_refute, to_refute, allowed)
    assert not statistics.refutes(to_refute - 2, to_refute - 2, allowed)


def test_one_violation_refutes_a_sure_claim_and_none_a_certain_failure():
    assert statistics.refutes(1, 10_000, 0)
    assert not statistics.refutes(0, 10, 0)
    assert not statistics.refutes(50, 50, 1.5)


@pytest.mark.parametrize(
    ("violations", "decides"), [(1, statistics.supports), (6, statistics.refutes)]
)
def test_the_runs_advised_would_decide(violations, decides):
    runs = statistics.runs_to_decide(violations, 20, 0.1)
    assert decides(round(runs * violations / 20), runs, 0.1)
    assert not decides(round(runs * violations / 40), runs // 2, 0.1)


def _coins(heads, runs):
    return np.arange(runs) < heads


@pytest.mark.parametrize("mean", [0.01, 0.2, 0.7])
@pytest.mark.parametrize("runs", [5, 60, 400])
def test_the_mean_tests_keep_their_levels_on_the_widest_distribution(mean, runs):
    def refutes(heads, runs, limit):
        return statistics.mean_refutes(_coins(heads, runs), limit)

    def supports(heads, runs, limit):
        return runs >= statistics.runs_to_support_mean(heads / runs, limit)

    assert chance(refutes, runs, mean, mean) <= 1e-6
    assert chance(supports, runs, mean, mean) <= 0.05
    if (mean, runs) == (0.2, 400):
        assert chance(refutes, runs, mean, 2 * mean) > 0.99
        assert chance(supports, runs, mean, mean / 2) > 0.99
