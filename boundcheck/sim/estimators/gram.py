"""A weighted sum of x x' for each arm, which may be singular.

It is kept as U'DU, with U unit upper triangular, and updated by Gentleman's rotations ("Least
Squares Computations by Givens Transformations Without Square Roots"). A direction that no sample
has reached keeps a pivot of exactly 0, so no ridge is needed.
"""

import math
from typing import Any

import numpy as np

from boundcheck.sim.estimators.ridge import axes_of, check_shape
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting

_NEGLIGIBLE = 1e-10  # a smaller share of a context outside the span is rounding


class Gram(Freezable):
    def __init__(self, setting: Setting, prior: float = 0.0) -> None:
        self.axes, self.prior = axes_of(setting), float(prior)
        # factors[arm, j] is D[j], then row j of U beyond the diagonal.
        self.factors = setting.per_arm(np.eye(setting.dim) * prior)
        self.scratch = np.zeros(setting.dim)

    def reset(self, arm: int) -> None:
        for j in range(len(self.axes)):
            for i in range(len(self.axes)):
                self.factors[arm, j, i] = self.prior if i == j else 0.0

    def add(self, x: Array, arm: int, weight: float) -> None:
        factors, rest = self.factors, self.scratch
        negligible = _load(self.axes, factors, rest, x, arm)
        for j in range(len(self.axes)):
            lead, pivot = rest[j], factors[arm, j, j]
            if weight > 0 and (pivot > 0 or abs(lead) > negligible):
                grown = factors[arm, j, j] = pivot + weight * lead * lead
                kept, taken = pivot / grown, weight * lead / grown
                weight *= kept
                for i in range(j + 1, len(self.axes)):
                    entry = factors[arm, j, i]
                    factors[arm, j, i] = kept * entry + taken * rest[i]
                    rest[i] -= lead * entry

    def norm(self, x: Array, arm: int) -> float:
        """sqrt(x' V^-1 x); infinite for an x outside the span of the samples."""
        return _norm(self.axes, self.factors, self.scratch, x, arm)

    def solve(self, right_side: Array, arm: int, z: Array) -> None:
        """Fill z with a solution of V z = right_side."""
        factors = self.factors
        _load(self.axes, factors, z, right_side, arm)
        _substitute(self.axes, factors, z, arm)
        for back in range(len(self.axes)):
            j = len(self.axes) - 1 - back
            z[j] = z[j] / factors[arm, j, j] if factors[arm, j, j] > 0 else 0.0
            for i in range(j + 1, len(self.axes)):
                z[j] -= factors[arm, j, i] * z[i]


@compiled
def _load(axes: Any, factors: Array, scratch: Array, x: Array, arm: int) -> float:
    """Copy x, and return the size below which a part of it is rounding."""
    check_shape(axes, len(factors), x, arm)
    size = 0.0
    for j in range(len(axes)):
        scratch[j] = x[j]
        size += abs(x[j])
    return _NEGLIGIBLE * size


@compiled
def _substitute(axes: Any, factors: Array, z: Array, arm: int) -> None:
    """Replace z by the solution of U'y = z."""
    for j in range(len(axes)):
        for i in range(j + 1, len(axes)):
            z[i] -= factors[arm, j, i] * z[j]


@compiled
def _norm(axes: Any, factors: Array, z: Array, x: Array, arm: int) -> float:
    negligible = _load(axes, factors, z, x, arm)
    _substitute(axes, factors, z, arm)
    total = 0.0
    for j in range(len(axes)):
        if factors[arm, j, j] > 0 or abs(z[j]) > negligible:
            total += z[j] * z[j] / factors[arm, j, j]
    return math.sqrt(total)
