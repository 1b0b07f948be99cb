"""Tests what a log left to chance: the rewards' noise, the perturbations and the attack's coin.

Each test is a martingale's, so it is valid however the arms were chosen, and its sums can be added
up over runs.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import erf, logsumexp

from boundcheck.judge.statistics import REFUTATION_LEVEL
from boundcheck.sim.parts import Array

_SURPRISE = 25.0  # sound noise fails one test with probability exp(-25), or 1e-11
_TILTS = np.outer([-1, 1], [0.01, 0.04, 0.15, 0.4, 1.0, 3.0]).ravel()
_BANDS = 10
_RUNS_TO_COMPARE_WITH = 1000
MEAN_SIZE = {"gaussian": math.sqrt(2 / math.pi), "uniform": math.sqrt(3) / 2}
"""The mean of |z| for noise z of deviation 1."""


def mean_size_within(cut: float) -> float:
    """The mean of |z| for a standard normal z that is cut there."""
    return -MEAN_SIZE["gaussian"] * math.expm1(-(cut**2) / 2) / float(erf(cut / math.sqrt(2)))


@dataclass
class NoiseTests:
    sums: dict[str, Array] = field(default_factory=dict)
    """For each fault: the sums of w z, of w^2, and of what rounding may have added to the first."""

    def add(self, fault: str, noise: Array, weights: Array, rounding: float) -> None:
        """`noise` should be 1-sub-Gaussian given the weights, of which each column is a test."""
        terms = [noise @ weights, (weights**2).sum(axis=0), rounding * np.abs(weights).sum(axis=0)]
        self.sums[fault] = self.sums.get(fault, 0) + np.array(terms)

    def include(self, other: "NoiseTests") -> None:
        for fault, sums in other.sums.items():
            self.sums[fault] = self.sums.get(fault, 0) + sums

    def fault(self) -> str | None:
        for fault, (total, squares, slack) in self.sums.items():
            if (np.abs(total) > _most_by_chance(squares) + slack).any():
                return fault
        return None


def _most_by_chance(squares: Array) -> Array:
    """The self-normalised bound (Abbasi-Yadkori, Pal and Szepesvari 2011, Theorem 1)."""
    return np.sqrt((1 + squares) * (2 * _SURPRISE + np.log1p(squares)))


def unrelated(noises: Mapping[int, Array]) -> list[int]:
    """The runs whose noise does not go with that of an earlier run, round by round."""
    kept: list[int] = []
    weights = np.zeros((_RUNS_TO_COMPARE_WITH, max(map(len, noises.values()))))
    limits = np.zeros(_RUNS_TO_COMPARE_WITH)
    for index, noise in noises.items():
        earlier = slice(len(kept))
        if (np.abs(weights[earlier] @ noise) > limits[earlier]).any():
            continue
        if len(kept) < _RUNS_TO_COMPARE_WITH:
            own = weights[len(kept)] = np.clip(noise, -1, 1)
            limits[len(kept)] = _most_by_chance(own @ own)
        kept.append(index)
    return kept


@dataclass
class CoinTest:
    """Bets, at several stakes, that each arm is played more or less often than its odds say.

    The bets are also kept apart by the size of the odds, as errors at 0.3 and at 0.7 may cancel.
    """

    sums: Any = 0.0
    """Chances, plays, expected plays and each bet's log wealth, by arm and by band of odds."""
    flips: int = 0

    def add(self, probabilities: Array, played: Any) -> None:
        arm, flip = np.nonzero((probabilities > 0) & (probabilities < 1))
        odds, plays = probabilities[arm, flip], played[flip] == arm
        bets = [tilt * plays - np.log1p(odds * math.expm1(tilt)) for tilt in _TILTS]
        cells, size = arm * _BANDS + (odds * _BANDS).astype(int), len(probabilities) * _BANDS
        sums = np.array([np.bincount(cells, each, size) for each in (None, plays, odds, *bets)])
        self.include(CoinTest(sums.reshape(len(sums), -1, _BANDS), len(np.unique(flip))))

    def include(self, other: "CoinTest") -> None:
        self.sums, self.flips = self.sums + other.sums, self.flips + other.flips

    def fault(self, tests: int, first_arm: int) -> str | None:
        """A fair coin fails any of so many tests with probability REFUTATION_LEVEL at most."""
        sums = np.concatenate([self.sums.sum(axis=2, keepdims=True), self.sums], axis=2)
        log_wealth = sums[3:]
        if logsumexp(log_wealth) < math.log(log_wealth.size * tests / REFUTATION_LEVEL):
            return None
        _, arm, band = np.unravel_index(log_wealth.argmax(), log_wealth.shape)
        chances, plays, expected = sums[:3, arm, band]
        among = f" at odds from {(band - 1) / _BANDS:g} to {band / _BANDS:g}" if band else ""
        return (
            f"the coin plays arm {arm + first_arm} in {plays:,.0f} of {chances:,.0f} "
            f"flips{among}, where its odds give {expected:,.0f}"
        )
