"""The root of sum (response - mu(x.theta)) x = c prior theta, for each arm.

Each sample is linearised at an anchor, and the estimate is one Newton step from there. The anchor
moves, at the price of a pass over the samples, only when the step's error could pass a tolerance.
docs/generalized.md derives that error.
"""

import math

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.sim.estimators.gram import Gram
from boundcheck.sim.estimators.history import History
from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.jit.compiler import compile_for_python
from boundcheck.sim.jit.methods import out_of_line
from boundcheck.sim.jit.primitives import context_of
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array, Setting

SHARE_OF_WIDTH = 0.01
INFINITY = 1e100  # stands for an infinite estimate, and keeps sums finite
_MOST_PASSES = 2_000


class GlmFit(Freezable):
    """Has Ridge's methods. `radii` is the owner's array of confidence radii, as it changes."""

    def __init__(self, setting: Setting, radii: Array, prior: float = 0.0) -> None:
        self.link, self.radii, self.L = setting.link, radii, setting.L
        self.axes = axes_of(setting)
        self.design, self.hessian = Gram(setting, prior), Gram(setting, prior * self.link.c)
        self.history = History(setting, is_needed=self.link.curvature > 0)
        self.theta, self.anchor, self.gradient = np.zeros((3, setting.arms, setting.dim))
        self.newton_step, self.direction = np.zeros((2, setting.dim))
        self.samples = np.zeros(setting.arms, np.int64)
        self.share = 0.0 if self.history.merges else SHARE_OF_WIDTH
        self.least_tolerance = setting.L * setting.S * (1e-10 if self.history.merges else 1e-4)
        compile_for_python(self, "update")

    def predict(self, x: Array, arm: int) -> float:
        return score(self.axes, self.theta, x, arm)

    def norm(self, x: Array, arm: int) -> float:
        return self.design.norm(context_of(x, arm), arm)

    @out_of_line
    def update(self, x: Array, arm: int, response: float) -> None:
        own = context_of(x, arm)
        self.design.add(own, arm, 1.0)
        self.samples[arm] += 1
        self.linearise(own, arm, 1.0, response)
        error = self.step(arm)
        if self.link.curvature > 0:
            self.history.add(own, arm, response)
            tolerance = max(self.share * self.radii[arm], self.least_tolerance)
            if error > tolerance:
                self.refit(arm, tolerance)

    def linearise(self, x: Array, arm: int, count: float, total: float) -> None:
        at_anchor = score(self.axes, self.anchor, x, arm)
        self.hessian.add(x, arm, count * self.link.slope(at_anchor))
        residual = total - count * self.link.mean(at_anchor)
        for j in range(len(self.axes)):
            self.gradient[arm, j] += residual * x[j]

    def step(self, arm: int) -> float:
        """Take the Newton step. Return a bound on its distance from the root, in the V-norm."""
        step, length = self.newton_step, 0.0
        self.hessian.solve(self.gradient[arm], arm, step)
        for j in range(len(self.axes)):
            self.theta[arm, j] = self.anchor[arm, j] + step[j]
            length += step[j] ** 2
        in_v = abs(score(self.axes, self.gradient, step, arm)) / self.link.c
        return self.link.curvature / (2 * self.link.c) * self.L * math.sqrt(length * in_v)

    @out_of_line
    def refit(self, arm: int, tolerance: float) -> None:
        """Newton's method, backing off from any step that passes the minimum along its line."""
        direction, history = self.direction, self.history
        size = descent = 0.0
        for _ in range(_MOST_PASSES):
            still_to_go = score(self.axes, self.gradient, direction, arm)
            if size == 0 or still_to_go >= -1e-6 * descent:
                for j in range(len(self.axes)):
                    direction[j] = self.theta[arm, j] - self.anchor[arm, j]
                descent = score(self.axes, self.gradient, direction, arm)
                size = move = 1.0
            else:
                move = size * max(-0.5, 2 * still_to_go / descent)
                size += move
            for j in range(len(self.axes)):
                self.anchor[arm, j] += move * direction[j]
                self.gradient[arm, j] = -self.hessian.prior * self.anchor[arm, j]
            self.hessian.reset(arm)
            row = history.last[arm]
            while row >= 0:
                self.linearise(history.contexts[row], arm, history.counts[row], history.sums[row])
                row = history.previous[row]
            if self.step(arm) <= tolerance:
                return
        raise ArithmeticError("the maximum-likelihood fit did not converge")


class UnextendedFit(GlmFit):
    """The fit under the link as written, in one dimension. It may have no root (erratum 7)."""

    def __init__(self, setting: Setting, radii: Array) -> None:
        super().__init__(setting, radii)
        self.link = setting.link.unextended()
        means = self.link.true_means(np.sinh(np.linspace(-1, 1, 4001) * math.asinh(INFINITY)))
        if setting.dim > 1 or not self.history.merges or not (means[1:] >= means[:-1]).all():
            raise InputError(
                "agent.extend_link: false needs one dimension, a finite context set, and a link "
                "that increases on the whole line"
            )
        self.history = History(setting, is_needed=True)
        self.floor, self.ceiling = float(means[0]), float(means[-1])
        self.ends = np.zeros((setting.arms, 2))
        """The equation's left side at theta = -infinity and at infinity."""
        self.rootless = np.zeros(1, np.int64)
        self.scale = setting.S

    @out_of_line
    def update(self, x: Array, arm: int, response: float) -> None:
        self.design.add(x, arm, 1.0)
        self.samples[arm] += 1
        if x[0] == 0:
            return
        self.history.add(x, arm, response)
        self.ends[arm, 0] += (response - (self.floor if x[0] > 0 else self.ceiling)) * x[0]
        self.ends[arm, 1] += (response - (self.ceiling if x[0] > 0 else self.floor)) * x[0]
        if self.ends[arm, 0] > 0 > self.ends[arm, 1]:
            self.theta[arm, 0] = self.root(arm)
        else:
            self.theta[arm, 0] = INFINITY if self.ends[arm, 1] >= 0 else -INFINITY
            self.rootless[0] += 1

    def root(self, arm: int) -> float:
        """Newton's method inside a bracket, which is halved when a step would leave it."""
        history, theta, low, high = self.history, self.theta[arm, 0], -INFINITY, INFINITY
        for _ in range(_MOST_PASSES):
            excess, slope, row = 0.0, 0.0, history.last[arm]
            while row >= 0:
                x, count = history.contexts[row, 0], history.counts[row]
                excess += (history.sums[row] - count * self.link.mean(x * theta)) * x
                slope += count * self.link.slope(x * theta) * x * x
                row = history.previous[row]
            step = excess / slope
            if abs(step) <= 1e-7 * (self.scale + abs(theta)):  # the next would be near 1e-14
                return float(theta + step)
            low, high = (theta, high) if excess > 0 else (low, theta)
            middle = math.sinh((math.asinh(low) + math.asinh(high)) / 2)
            theta = theta + step if low < theta + step < high else middle
        raise ArithmeticError("the maximum-likelihood fit did not converge")
