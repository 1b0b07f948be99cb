"""Finds the arm with the most extreme confidence bound, four arms at a time.

It computes what `interval` would, so it is used only by a class that has not changed that.
"""

import math
from typing import Any

import numpy as np

from boundcheck.sim.estimators.ridge import Ridge, check_shape
from boundcheck.sim.jit.compiler import compile_for_python
from boundcheck.sim.jit.lanes import WIDTH, load, root, store, times_plus
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array

_FEWEST_ARMS = 6
_LARGEST_DIM = 99  # beyond it contexts tend to be sparse, which the arm-by-arm code exploits


class NoScan(Freezable):
    is_on = False

    def extreme(self, x: Array, radii: Array, side: float, skipped: int) -> int:
        return -1


class Scan(NoScan):
    """Moves a Ridge's arrays to memory in which the arms lie side by side."""

    is_on = True

    def __init__(self, ridge: Ridge) -> None:
        arms, dim = ridge.theta.shape
        padded = WIDTH * math.ceil(arms / WIDTH)
        self.axes, self.found = ridge.axes, np.zeros((2, padded))
        self.theta, self.factors = np.zeros((dim, padded)), np.zeros((dim, dim, padded))
        self.theta[:, :arms] = ridge.theta.T
        self.factors[..., :arms] = np.moveaxis(ridge.factors, 0, -1)
        ridge.theta = self.theta[:, :arms].T
        ridge.factors = np.moveaxis(self.factors[..., :arms], -1, 0)
        compile_for_python(self, "extreme")

    def extreme(self, x: Array, radii: Array, side: float, skipped: int) -> int:
        """The highest upper bound (side 1) or lowest lower bound (-1); -1 if any is NaN."""
        check_shape(self.axes, 1, x, 0)
        theta, factors, found = self.theta, self.factors, self.found
        dim, padded = len(self.axes), found.shape[1]
        for first in range(0, padded, WIDTH):
            estimate = square = times_plus(0.0, 0.0, 0.0)
            for j in range(dim):  # as in ridge.py
                estimate = times_plus(load(theta, j * padded + first), x[j], estimate)
                f = times_plus(0.0, 0.0, x[j])
                for i in range(dim):
                    if i < j:
                        f = times_plus(load(factors, (j * dim + i) * padded + first), x[i], f)
                weighted = times_plus(load(factors, (j * dim + j) * padded + first), f, -0.0)
                square = times_plus(weighted, f, square)
            store(found, first, estimate)
            store(found, padded + first, root(square))
        best, highest, total = -1, -math.inf, 0.0
        for arm in range(len(radii)):
            bound = side * found[0, arm] + radii[arm] * found[1, arm]
            total += bound
            if arm != skipped and bound > highest:
                best, highest = arm, bound
        return -1 if math.isnan(total) else best


def can_scan(part: Any, original: type) -> bool:
    """Whether the scan is worth using, and computes what the part's own `interval` would."""
    hooks = [name for name in ("interval", "norm", "unshifted") if hasattr(original, name)]
    is_original = all(getattr(type(part), name) is getattr(original, name) for name in hooks)
    setting = part.setting
    fits = (
        setting.arms >= _FEWEST_ARMS and setting.dim <= _LARGEST_DIM and not setting.context_per_arm
    )
    is_plain = not vars(type(part)).get("compiled")  # then one call replaces two for each arm
    return is_original and fits and (setting.specialised or is_plain)


def scan_of(part: Any) -> NoScan:
    """The scan of the part's present estimator, which a subclass may replace at any time.

    As a property, compiled code reads it once, after `start`.
    """
    if not vars(part).get("_can_scan") or type(part.estimator) is not Ridge:
        return NoScan()
    ridge: Ridge = part.estimator
    scan: Scan | None = vars(part).get("_scan")
    if not (scan and ridge.theta.base is scan.theta and ridge.factors.base is scan.factors):
        scan = part._scan = Scan(ridge)
    return scan
