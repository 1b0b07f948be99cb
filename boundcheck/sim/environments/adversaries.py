"""The built-in adversaries of the smoothed environment."""

import math

import numpy as np
from scipy.special import ndtr

from boundcheck.sim.estimators.ridge import axes_of, score
from boundcheck.sim.parts import Adversary, Array, Setting


class Fixed(Adversary):
    """Keeps the scenario's `means`."""

    compiled = True


class Circle(Adversary):
    """Keeps the means evenly spaced on the unit circle of the first two coordinates."""

    compiled = True


class Cancel(Adversary):
    """Moves every mean against the learner's estimate, by what choosing the best arm adds.

    The pulled context then has mean 0 along the estimate, which keeps the least eigenvalue small.
    """

    compiled = True

    def start(self, setting: Setting) -> None:
        self.axes = axes_of(setting)
        self.length = min(1.0, setting.sigma * _expected_maximum(setting.arms))

    def place(self, t: int, estimates: Array, means: Array) -> None:
        for arm in range(len(means)):
            size = math.sqrt(score(self.axes, estimates, estimates, arm))
            if size > 0:
                for j in range(len(self.axes)):
                    means[arm, j] = -self.length / size * estimates[arm, j]


def circle(arms: int, dim: int) -> Array:
    angles = 2 * np.pi * np.arange(arms) / arms
    return np.asarray(np.column_stack([np.cos(angles), np.sin(angles)]) @ np.eye(2, dim))


def _expected_maximum(number: int) -> float:
    """Of so many standard normals."""
    levels = np.linspace(0, 10, 1001)
    return float(np.trapezoid(1 - ndtr(levels) ** number - ndtr(-levels) ** number, levels))


ADVERSARIES: dict[str, type[Adversary]] = {"fixed": Fixed, "circle": Circle, "cancel": Cancel}
