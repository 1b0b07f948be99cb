"""The samples that a nonlinear fit must go back over."""

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting

MAX_BYTES = 8 * 10**9
_SAMPLES_PER_ROUND = 2  # an attacker samples the target and a decoy


class History(Freezable):
    """Row i is `contexts[i]`, seen `counts[i]` times, with responses that total `sums[i]`.

    On a finite context set equal contexts share a row, so memory does not grow with the horizon.
    An arm's rows start at `last[arm]` and follow `previous` until -1.
    """

    def __init__(self, setting: Setting, is_needed: bool) -> None:
        self.merges = setting.distinct_contexts > 0
        samples = _SAMPLES_PER_ROUND * setting.horizon + setting.arms * setting.warm_start
        rows = samples if is_needed else 0
        if self.merges:
            rows = min(rows, setting.arms * setting.distinct_contexts)
        if (size := rows * 8 * (setting.dim + 3)) > MAX_BYTES:
            raise InputError(
                f"horizon: this link's fit could keep {size / 1e9:,.1f} GB of samples, and the "
                f"limit is {MAX_BYTES / 1e9:g} GB; shorten the run, or use a finite context set"
            )
        self.contexts = np.empty((rows, setting.dim))  # pages are taken only as they are written
        self.counts, self.sums = np.empty(rows), np.empty(rows)
        self.previous = np.empty(rows, np.int64)
        self.last, self.used = np.full(setting.arms, -1), np.zeros(1, np.int64)

    def add(self, x: Array, arm: int, response: float) -> None:
        row = self.last[arm] if self.merges else -1
        while row >= 0 and not self.holds(row, x):
            row = self.previous[row]
        if row < 0:
            row = self.used[0]
            if row == len(self.counts):
                raise IndexError("the fit got more samples than it has room for")
            for j in range(len(x)):
                self.contexts[row, j] = x[j]
            self.counts[row], self.sums[row] = 0, 0
            self.previous[row], self.last[arm], self.used[0] = self.last[arm], row, row + 1
        self.counts[row] += 1
        self.sums[row] += response

    def holds(self, row: int, x: Array) -> bool:
        j = 0
        while j < len(x) and self.contexts[row, j] == x[j]:
            j += 1
        return j == len(x)
