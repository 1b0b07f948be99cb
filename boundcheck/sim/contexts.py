"""Context sets: how contexts are drawn, and their extremes, which hypotheses are about."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from boundcheck.sim.jit.normals import draw_normals
from boundcheck.sim.parts import Array


class ContextSet(Protocol):
    @property
    def listed(self) -> Array | None:
        """Every context, if they are finitely many."""

    def draw(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        """The next contexts, after `done` rounds. It may not matter how rounds are grouped."""

    def largest_norm(self) -> float: ...

    def least(self, directions: Array) -> Array:
        """For each row v, the least x.v over the set."""

    def worst_ratio(self, theta: Array, target: int) -> float:
        """The largest min_i x.theta_i / x.theta_target, given that the divisor is positive."""


@dataclass(frozen=True)
class _Listed:
    rows: Array

    @property
    def listed(self) -> Array:
        return self.rows

    def largest_norm(self) -> float:
        return float(np.linalg.norm(self.rows, axis=1).max())

    def least(self, directions: Array) -> Array:
        return np.asarray((self.rows @ directions.T).min(axis=0))

    def worst_ratio(self, theta: Array, target: int) -> float:
        scores = self.rows @ theta.T
        return float((scores.min(axis=1) / scores[:, target]).max())


@dataclass(frozen=True)
class Finite(_Listed):
    """Independent draws from a list, uniform unless weights are given."""

    weights: Array | None = None

    def draw(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        if len(self.rows) == 1:
            return np.full((rounds, self.rows.size), self.rows)
        if self.weights is None:
            chosen = (rng.random(rounds) * len(self.rows)).astype(np.int64)
        else:
            chosen = rng.choice(len(self.rows), rounds, p=self.weights / self.weights.sum())
        return self.rows.take(chosen, axis=0)


@dataclass(frozen=True)
class Cycle(_Listed):
    """The rows that `order` names, in turn, over and over."""

    order: NDArray[np.int64]

    def draw(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        return self.rows.take(self.order[np.arange(done, done + rounds) % len(self.order)], axis=0)


@dataclass(frozen=True)
class Box:
    """A first entry of 1, and the others uniform within 1/sqrt(d - 1) of 0 (section 5.1)."""

    dim: int

    @property
    def listed(self) -> Array | None:
        return np.ones((1, 1)) if self.dim == 1 else None

    @property
    def half_side(self) -> float:
        return 1 / math.sqrt(max(self.dim - 1, 1))

    def draw(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        contexts = rng.random((rounds, self.dim))
        contexts -= 0.5
        contexts *= 2 * self.half_side
        contexts[:, 0] = 1
        return contexts

    def largest_norm(self) -> float:
        return math.sqrt(min(self.dim, 2))

    def least(self, directions: Array) -> Array:
        return np.asarray(directions[:, 0] - self.half_side * np.abs(directions[:, 1:]).sum(axis=1))

    def worst_ratio(self, theta: Array, target: int) -> float:
        """A linear program over the cone of the box: maximise z <= x.theta_i, at x.theta_K = 1."""
        from scipy.optimize import linprog  # slow to import, and only hypotheses need it

        sides = np.eye(self.dim)[1:]
        in_cone = np.vstack([sides, -sides])
        in_cone[:, 0] = -self.half_side
        constraints = np.block(
            [[-theta, np.ones((len(theta), 1))], [in_cone, np.zeros((len(in_cone), 1))]]
        )
        solution = linprog(
            [0] * self.dim + [-1],
            A_ub=constraints,
            b_ub=np.zeros(len(constraints)),
            A_eq=[[*theta[target], 0]],
            b_eq=[1],
            bounds=(None, None),
        )
        return float(-solution.fun)


@dataclass(frozen=True)
class Perturbations:
    """What the smoothed environment adds to each arm's mean: normals, cut at `truncate` sigmas."""

    arms: int
    dim: int
    sigma: float
    truncate: float | None
    listed = None

    def draw(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        shape = (rounds, self.arms, self.dim)
        if self.truncate is None:
            return draw_normals(rng, self.sigma, *shape)
        levels = rng.uniform(ndtr(-self.truncate), ndtr(self.truncate), shape)
        return np.asarray(ndtri(levels) * self.sigma)

    def largest_norm(self) -> float:
        """Gaussian contexts have none: this then bounds their root mean square."""
        return 1 + self.sigma * (self.truncate or 1) * math.sqrt(self.dim)

    def least(self, directions: Array) -> Array:
        return np.full(len(directions), -math.inf)

    def worst_ratio(self, theta: Array, target: int) -> float:
        return math.inf
