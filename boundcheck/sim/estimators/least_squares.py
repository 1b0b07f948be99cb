"""Unregularized least squares for each arm, one sample at a time."""

import math

import numpy as np

from boundcheck.sim.estimators.gram import Gram
from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.jit.primitives import context_of
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting


class LeastSquares(Freezable):
    """`theta[arm]` is the fit of least norm: it has no part outside the span of the samples."""

    def __init__(self, setting: Setting) -> None:
        self.axes, self.design = axes_of(setting), Gram(setting)
        self.theta = setting.per_arm(np.zeros(setting.dim))
        # The projector onto the directions that no sample has reached, and their number.
        self.unseen = setting.per_arm(np.eye(setting.dim))
        self.missing = setting.per_arm(setting.dim)
        self.gain, self.outside = np.zeros((2, setting.dim))

    def predict(self, x: Array, arm: int) -> float:
        return score(self.axes, self.theta, x, arm)

    def update(self, x: Array, arm: int, response: float) -> None:
        """theta moves by the residual times V^+ x, where V includes x."""
        own = context_of(x, arm)
        residual = response - self.predict(own, arm)
        if self.missing[arm] and self.design.norm(own, arm) == math.inf:
            self.widen_span(own, arm)
        self.design.add(own, arm, 1.0)
        self.design.solve(own, arm, self.gain)
        if self.missing[arm]:
            self.find_outside(self.gain, arm)
            for j in range(len(self.axes)):
                self.gain[j] -= self.outside[j]
        for j in range(len(self.axes)):
            self.theta[arm, j] += residual * self.gain[j]

    def find_outside(self, x: Array, arm: int) -> None:
        for j in range(len(self.axes)):
            self.outside[j] = score(self.axes, self.unseen[arm], x, j)

    def widen_span(self, x: Array, arm: int) -> None:
        self.find_outside(x, arm)
        self.missing[arm] -= 1
        length = 0.0
        for j in range(len(self.axes)):
            length += self.outside[j] ** 2
        for j in range(len(self.axes)):
            for i in range(len(self.axes)):
                self.unseen[arm, j, i] -= self.outside[j] * self.outside[i] / length
