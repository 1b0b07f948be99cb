"""Ridge regression for each arm, one sample at a time.

V^-1 is kept as U D U' (Bierman, "Factorization Methods for Discrete Sequential Estimation"), with
U unit upper triangular. Then x'V^-1 x is a sum of squares, so unlike the Sherman-Morrison form it
cannot cancel to a wrong or negative value.
"""

import math
from typing import Any

import numpy as np

from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.primitives import context_of
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting

LARGEST_UNROLLED_DIM = 12


def axes_of(setting: Setting) -> Any:
    """Something as long as a context. A tuple's length is known when compiling, so loops unroll."""
    is_unrolled = setting.specialised and setting.dim <= LARGEST_UNROLLED_DIM
    return (0,) * setting.dim if is_unrolled else np.zeros(setting.dim)


class Ridge(Freezable):
    """One ridge estimate per arm: `theta[arm]`, fitted to `samples[arm]` samples."""

    def __init__(self, setting: Setting) -> None:
        dim = setting.dim
        self.axes = axes_of(setting)
        self.theta = setting.per_arm(np.zeros(dim))
        self.samples = setting.per_arm(0)
        # factors[arm, j] is column j of U above the diagonal, then D[j].
        self.factors = setting.per_arm(np.eye(dim) / setting.lam)
        self.scratch = np.zeros((2, dim))

    def predict(self, x: Array, arm: int) -> float:
        return score(self.axes, self.theta, x, arm)

    def norm(self, x: Array, arm: int) -> float:
        """sqrt(x' V^-1 x)."""
        return _norm(self.axes, self.factors, self.scratch, context_of(x, arm), arm)

    def deviation(self, x: Array, arm: int, normals: Array) -> float:
        """x.(U sqrt(D) normals): standard normals give a vector with covariance V^-1."""
        own, total = context_of(x, arm), 0.0
        _project(self.axes, self.factors, self.scratch, own, arm)
        for j in range(len(self.axes)):
            f = _projected(self.axes, self.factors, self.scratch, own, arm, j)
            total += f * math.sqrt(self.factors[arm, j, j]) * normals[j]
        return total

    def update(self, x: Array, arm: int, response: float, weight: float = 1.0) -> None:
        """V gains weight x x', and b gains weight response x. The weight is above 0."""
        _update(
            self.axes,
            self.factors,
            self.scratch,
            self.theta,
            self.samples,
            x,
            arm,
            response,
            weight,
        )


@compiled
def check_shape(axes: Any, arms: int, x: Array, arm: int) -> None:
    if x.shape[-1] != len(axes) or not 0 <= arm < arms:
        raise IndexError("the arm is out of range, or the context has the wrong length")


@compiled
def score(axes: Any, theta: Array, x: Array, arm: int) -> float:
    """x.theta[arm]."""
    check_shape(axes, len(theta), x, arm)
    total, own = 0.0, context_of(x, arm)
    for j in range(len(axes)):
        total += theta[arm, j] * own[j]
    return total


@compiled
def _project(axes: Any, factors: Array, scratch: Array, x: Array, arm: int) -> None:
    """In high dimension, put U'x in scratch[0]. Zeros of x cost nothing."""
    check_shape(axes, len(factors), x, arm)
    if len(axes) > LARGEST_UNROLLED_DIM:
        for j in range(len(axes)):
            scratch[0, j] = x[j]
        for i in range(len(axes)):
            if x[i] != 0:
                for j in range(i + 1, len(axes)):
                    scratch[0, j] += factors[arm, j, i] * x[i]


@compiled
def _projected(axes: Any, factors: Array, scratch: Array, x: Array, arm: int, j: int) -> float:
    """(U'x)[j], after `_project`. In low dimension it never leaves the registers."""
    if len(axes) > LARGEST_UNROLLED_DIM:
        return float(scratch[0, j])
    total = x[j]
    for i in range(len(axes)):  # not range(j): LLVM unrolls only a loop of fixed length
        if i < j:
            total += factors[arm, j, i] * x[i]
    return float(total)


@compiled
def _norm(axes: Any, factors: Array, scratch: Array, x: Array, arm: int) -> float:
    _project(axes, factors, scratch, x, arm)
    total = 0.0
    for j in range(len(axes)):
        f = _projected(axes, factors, scratch, x, arm, j)
        if len(axes) <= LARGEST_UNROLLED_DIM or f != 0:
            total += factors[arm, j, j] * f * f
    return math.sqrt(total)


@compiled
def _update(
    axes: Any,
    factors: Array,
    scratch: Array,
    theta: Array,
    samples: Any,
    contexts: Array,
    arm: int,
    response: float,
    weight: float,
) -> None:
    """Bierman's update. `spread` ends as 1/weight + x'V^-1 x, and scratch[1] as V^-1 x."""
    x = context_of(contexts, arm)
    residual = response - score(axes, theta, x, arm)
    samples[arm] += 1
    _project(axes, factors, scratch, x, arm)
    spread, inverse = 1 / weight, weight
    for j in range(len(axes)):
        f = _projected(axes, factors, scratch, x, arm, j)
        if len(axes) > LARGEST_UNROLLED_DIM and f == 0:  # this column stays as it is
            scratch[1, j] = 0.0
            continue
        weighted, step = factors[arm, j, j] * f, -f * inverse
        previous, spread = spread, spread + weighted * f
        inverse = 1 / spread
        factors[arm, j, j] *= previous * inverse
        for i in range(j):
            entry = factors[arm, j, i]
            factors[arm, j, i] = entry + step * scratch[1, i]
            scratch[1, i] += entry * weighted
        scratch[1, j] = weighted
    for j in range(len(axes)):
        theta[arm, j] += scratch[1, j] * (residual * inverse)
