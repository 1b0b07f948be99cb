"""Tests the simulator against its own trace, so that no verdict rests on a wrong simulation.

Bounds are one-sided: a bug that lost regret, cost or noise would only make them hold better. So
every total is computed again here, and the noise and the attack's coins are tested from both sides.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from boundcheck.base.errors import RunError
from boundcheck.sim.parts import Array
from boundcheck.sim.run import Block, Run
from boundcheck.sim.trace import TOTALS, Trace

ROUNDS_ALWAYS_CHECKED = 20_000
"""A run that no claim needs traced is traced this far."""

_SURPRISE = 50.0  # a sound simulator fails one test with a probability of order exp(-50)
_ROUNDING = 1e-9
_ROUNDS_FOR_EVERY_LAG = 2_048
_SIGNS_IN_A_FINGERPRINT = 128
_MEDIAN_SIZE = {"gaussian": float(ndtri(0.75)), "uniform": math.sqrt(3) / 2}  # in deviations

NoiseSums = dict[str, tuple[float, float]]
"""For each test of luck: the sum of its terms, and of the squares of their spreads."""


class Luck(NamedTuple):
    values: Array
    """Given the past, each has mean 0, within an interval of length 1."""
    is_random: Any
    """The rounds in which it was not sure to be 0."""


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
        self._first: dict[str, Luck] = defaultdict(lambda: Luck(np.zeros(0), np.zeros(0, bool)))
        self._last = self._first.copy()
        """For the noise and for the coin: the luck of the first rounds, and of the last block."""

    @property
    def fingerprints(self) -> set[bytes]:
        """Two runs have one in common only if they met the same noise."""
        signs = self._first["noise"].values[:_SIGNS_IN_A_FINGERPRINT] > 0
        if self._recipe.rewards == "bernoulli" or len(signs) < _SIGNS_IN_A_FINGERPRINT:
            return set()
        return {signs.tobytes()}

    def look(self, block: Block) -> None:
        """Call it on each block, as soon as that has been played. It needs a traced one."""
        if not len(block.trace.arm):
            return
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
        coins = self._check_coins(trace)
        noise = self._check_noise(trace.reward, played, _ROUNDING * magnitude)
        if coins and noise:
            self._test_likeness("the noise follows the coin", coins.values, noise)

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
                if not (given == own or abs(given - own) <= slack.get(name, 0)):
                    self._require(False, f"{name} is {given:.9g}, but its rounds give {own:.9g}")
        self._pulls += np.bincount(trace.arm, minlength=len(self._pulls))
        self._require((self._pulls == tally.pulls).all(), "the pulls are miscounted")

    def _check_noise(self, rewards: Array, means: Array, rounding: float) -> Luck | None:
        kind, deviation, noise = self._recipe.rewards, self._recipe.noise, rewards - means
        if kind == "bernoulli":
            self._require(((rewards == 0) | (rewards == 1)).all(), "a reward is neither 0 nor 1")
            luck: Any = noise
        elif deviation <= rounding:  # it is lost in the means' last digits
            is_small = np.abs(noise).max() <= _SURPRISE * deviation + rounding
            self._require(is_small, "the noise is larger than declared")
            return None
        else:
            luck = (noise > 0) - 0.5
            is_large = np.abs(noise) > _MEDIAN_SIZE[kind] * deviation
            self._test("the noise is larger or smaller than declared", is_large - 0.5, len(noise))
        return self._check_luck("noise", Luck(luck, np.ones(len(luck), bool)))

    def _check_coins(self, trace: Trace) -> Luck | None:
        """The arm that was played should be a fresh draw from the attack's distribution."""
        chance = trace.probabilities[trace.played, np.arange(len(trace.played))]
        self._require(chance.min() > 0, "an arm was played that had no chance")
        is_random = chance < 1 - _ROUNDING
        if not is_random.any():
            return None
        # The event is that the arm lies at or below a cut, placed so that the odds are most even.
        below = trace.probabilities[:, is_random].cumsum(axis=0)
        cut, luck = np.abs(below - 0.5).argmin(axis=0), np.zeros(len(chance))
        luck[is_random] = (trace.played[is_random] <= cut) - below[cut, np.arange(len(cut))]
        return self._check_luck("coin", Luck(luck, is_random))

    def _check_luck(self, source: str, luck: Luck) -> Luck:
        """Look for a bias, and a likeness to the last round and to the last block."""
        values, is_random = luck
        self._test(f"the {source} is not centred", values, is_random.sum())
        later = Luck(values[1:], is_random[1:])
        self._test_likeness(f"the {source} follows that of the last round", values, later)
        self._test_likeness(f"the {source} repeats", self._last[source].values, luck)
        self._last[source] = luck
        if len(self._first[source].values) < _ROUNDS_FOR_EVERY_LAG:
            pairs = zip(self._first[source], luck, strict=True)
            joined = (np.append(old, new[:_ROUNDS_FOR_EVERY_LAG]) for old, new in pairs)
            self._first[source] = Luck(*joined)
        return luck

    def finish(self) -> None:
        """Look for a likeness between the first rounds, at any lag."""
        for source, (values, is_random) in self._first.items():
            if len(values):
                squares, products = _by_lag([values**2, values], [is_random, values])
                self._require((np.abs(products) <= _azuma(squares)).all(), f"the {source} repeats")

    def _test_likeness(self, fault: str, earlier: Array, later: Luck) -> None:
        rounds = min(len(earlier), len(later.values))
        weights = earlier[:rounds] * later.is_random[:rounds]
        self._test(fault, weights * later.values[:rounds], weights @ weights)

    def _test(self, fault: str, terms: Any, spreads: float) -> None:
        """Given the past, each term should have mean 0, within an interval of known length.

        `spreads` is the sum of the squares of those lengths.
        """
        total, squares = self.noise_sums.get(fault, (0.0, 0.0))
        total, squares = total + float(terms.sum()), squares + float(spreads)
        self.noise_sums[fault] = total, squares
        self._require(abs(total) <= _azuma(squares), fault)

    def _require(self, condition: object, fault: str) -> None:
        if not condition:
            raise SimulatorFault(
                f"the simulator fails its own check in run {self._run.index}: {fault}"
            )


def check_pooled_noise(runs: Sequence[NoiseSums]) -> None:
    """Test the noise of all runs together, since a short run alone can show no fault."""
    for fault in sorted({fault for sums in runs for fault in sums}):
        total, squares = np.sum([sums[fault] for sums in runs if fault in sums], axis=0)
        if abs(total) > _azuma(squares):
            raise SimulatorFault(f"the simulator fails its own check over all runs: {fault}")


def _by_lag(earlier: list[Array], later: list[Array]) -> Array:
    """For each pair of rows and each lag from 1, the sum over i of earlier[i] later[i + lag]."""
    rounds = len(later[0])
    size = 2 << (rounds - 1).bit_length()  # a power of 2 is quickest
    first, second = np.fft.rfft([earlier, later], size)
    return np.fft.irfft(first.conj() * second)[:, 1:rounds]


def _azuma(squares: Any) -> Array:
    """Azuma and Hoeffding's limit. The 1 keeps it above rounding where nothing was random."""
    return np.asarray(np.sqrt((squares + 1) * _SURPRISE / 2))
