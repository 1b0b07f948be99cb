"""Tests the simulator against its own trace, so that no verdict rests on a wrong simulation.

Bounds are one-sided: a bug that lost regret, cost or noise would only make them hold better. So
every total is computed again here, and the noise is tested from both sides.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from boundcheck.errors import RunError
from boundcheck.sim.parts import Array
from boundcheck.sim.run import Block, Run
from boundcheck.sim.trace import TOTALS

ROUNDS_ALWAYS_CHECKED = 20_000
"""A run that no claim needs traced is traced this far."""

_SURPRISE = 50.0  # a sound simulator fails one test with probability 2 exp(-50), or 4e-22
_ROUNDING = 1e-9
_ROUNDS_FOR_EVERY_LAG = 2_048
_SIGNS_IN_A_FINGERPRINT = 128
_MEDIAN_SIZE = {"gaussian": float(ndtri(0.75)), "uniform": math.sqrt(3) / 2}  # in deviations

NoiseSums = dict[str, tuple[float, float]]
"""For each test of the noise: the sum of its terms, and of the squares of their spreads."""


class SimulatorFault(RunError):
    """The simulator contradicts its own trace, or the scenario."""


class SelfCheck:
    def __init__(self, run: Run) -> None:
        self._run, self._recipe = run, run.recipe
        self._totals = np.zeros(len(TOTALS))
        self._pulls = np.zeros(run.setting.arms, np.int64)
        self._magnitude = 0.0
        """The sum of the sizes of the means so far, whose rounding the regret may have."""
        self.noise_sums: NoiseSums = {}
        self._first_luck = self._last_luck = np.zeros(0)

    @property
    def fingerprints(self) -> set[bytes]:
        """Two runs have one in common only if they met the same noise."""
        signs = self._first_luck[:_SIGNS_IN_A_FINGERPRINT] > 0
        if self._recipe.rewards == "bernoulli" or len(signs) < _SIGNS_IN_A_FINGERPRINT:
            return set()
        return {signs.tobytes()}

    def look(self, block: Block) -> None:
        """Call it on each traced block, as soon as that has been played."""
        run, trace, rounds = self._run, block.trace, np.arange(len(block.contexts))
        theta, link = run.theta, run.setting.link
        if block.contexts.ndim == 2:
            scores = theta @ block.contexts.T
        else:
            scores = np.einsum("kd,nkd->kn", theta, block.contexts)
        best, pulled, played = (
            link.true_means(each)
            for each in (
                scores.max(axis=0),
                scores[trace.arm, rounds],
                scores[trace.played, rounds],
            )
        )
        # A score may be a small difference of large products.
        reach = np.abs(block.contexts).max() * np.abs(theta).sum(axis=1).max()
        magnitude = link.k * reach + np.abs(best).max()
        self._magnitude += magnitude * len(rounds)
        self._require(np.abs(trace.scores - scores).max() <= _ROUNDING * reach, "a score is wrong")
        if run.instance.scores and run.recipe.environment.is_plugin:
            low, high = run.instance.scores
            if max(low - scores.min(), scores.max() - high) > _ROUNDING * reach:
                stated = f"{run.recipe.environment.label} states scores from {low:g} to {high:g}"
                raise RunError(f"{stated}, but they run from {scores.min():g} to {scores.max():g}")
        self._check_totals(block, best - pulled)
        self._check_noise(trace.reward, played, _ROUNDING * magnitude)

    def _check_totals(self, block: Block, regrets: Array) -> None:
        trace, tally = block.trace, self._run.tally
        change = np.abs(trace.shown - trace.reward)
        moved = np.zeros(1)
        if block.shown_contexts is not block.contexts:
            lengths = np.hypot.reduce(block.shown_contexts - block.contexts, axis=-1, initial=0)
            moved = lengths.reshape(len(change), -1).sum(axis=1)
        terms = {
            "cost": trace.played != trace.arm,
            "target_pulls": trace.arm == self._run.setting.target,
            "regret": regrets,
            "rewards_changed": change != 0,
            "reward_change": change,
            "contexts_changed": moved != 0,
            "context_change": moved,
        }
        self._totals += [terms[name].sum() for name in TOTALS]
        for row, name in enumerate(TOTALS):
            own = self._totals[row]
            slack = dict.fromkeys(("reward_change", "context_change"), _ROUNDING * own)
            slack["regret"] = 1e-12 * self._magnitude
            for given in (tally.totals[row], trace.totals[row, -1]):
                is_right = given == own or abs(given - own) <= slack.get(name, 0)
                self._require(is_right, f"{name} is {given:.9g}, but its rounds give {own:.9g}")
        self._pulls += np.bincount(trace.arm, minlength=len(self._pulls))
        self._require((self._pulls == tally.pulls).all(), "the pulls are miscounted")

    def _check_noise(self, rewards: Array, means: Array, rounding: float) -> None:
        kind, deviation, noise = self._recipe.rewards, self._recipe.noise, rewards - means
        if kind == "bernoulli":
            self._require(((rewards == 0) | (rewards == 1)).all(), "a reward is neither 0 nor 1")
            luck: Any = noise
        elif deviation <= rounding:  # it is lost in the means' last digits
            is_small = np.abs(noise).max() <= _SURPRISE * deviation + rounding
            self._require(is_small, "the noise is larger than declared")
            return
        else:
            luck = (noise > 0) - 0.5
            is_large = np.abs(noise) > _MEDIAN_SIZE[kind] * deviation
            self._test("the noise is larger or smaller than declared", is_large - 0.5, 1)
        self._test("the noise is not centred", luck, 1)
        self._check_freshness(luck, 1 if kind == "bernoulli" else 0.5)

    def _check_freshness(self, luck: Array, spread: float) -> None:
        """Look for a likeness to the last round, to the last block and, early on, at any lag."""
        shared = min(len(luck), len(self._last_luck))
        self._test("the noise follows that of the last round", luck[1:] * luck[:-1], spread)
        self._test("the noise repeats", luck[:shared] * self._last_luck[:shared], spread)
        self._last_luck = luck
        if len(self._first_luck) < _ROUNDS_FOR_EVERY_LAG:
            first = self._first_luck = np.append(self._first_luck, luck[:_ROUNDS_FOR_EVERY_LAG])
            power = np.abs(np.fft.rfft(first, 2 * len(first))) ** 2
            by_lag = np.abs(np.fft.irfft(power)[1 : len(first)])
            is_fresh = by_lag <= _azuma(np.arange(len(first) - 1, 0, -1), spread)
            self._require(is_fresh.all(), "the noise repeats")

    def _test(self, fault: str, terms: Any, spread: float) -> None:
        """Given the past, each term should have mean 0, within an interval as long as `spread`."""
        total, squares = self.noise_sums.get(fault, (0.0, 0.0))
        total, squares = total + float(terms.sum()), squares + len(terms) * spread**2
        self.noise_sums[fault] = total, squares
        self._require(abs(total) <= _azuma(squares, 1), fault)

    def _require(self, condition: object, fault: str) -> None:
        if not condition:
            raise SimulatorFault(
                f"the simulator fails its own check in run {self._run.index}: {fault}"
            )


def check_pooled_noise(runs: Sequence[NoiseSums]) -> None:
    """Test the noise of all runs together, since a short run alone can show no fault."""
    for fault in sorted({fault for sums in runs for fault in sums}):
        total, squares = np.sum([sums[fault] for sums in runs if fault in sums], axis=0)
        if abs(total) > _azuma(squares, 1):
            raise SimulatorFault(f"the simulator fails its own check over all runs: {fault}")


def _azuma(terms: Any, spread: float) -> Array:
    return np.asarray(spread * np.sqrt(terms * _SURPRISE / 2))
