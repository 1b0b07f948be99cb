"""Environments whose contexts are the rows of a list."""

import math

import numpy as np
from numpy.typing import ArrayLike

from boundcheck.sim.environments.shared_context import SharedContext
from boundcheck.sim.parts import Array, Instance


class Finite(SharedContext):
    """Draws contexts independently from a list, uniformly unless weights are given."""

    def __init__(
        self,
        contexts: ArrayLike,
        theta: ArrayLike,
        weights: ArrayLike | None = None,
        target: int | None = None,
    ) -> None:
        self.rows, self.theta, self.target = np.array(contexts), np.array(theta), target
        self.weights = None if weights is None else np.array(weights)
        if self.weights is not None:
            self.rows, self.weights = self.rows[self.weights > 0], self.weights[self.weights > 0]

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        longest = float(np.linalg.norm(self.rows, axis=1).max())
        return self.instance_of(longest, self.target, len(self.rows))

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        if len(self.rows) == 1:
            return np.full((rounds, self.rows.size), self.rows)
        if self.weights is None:
            chosen = (rng.random(rounds) * len(self.rows)).astype(np.int64)
        else:
            chosen = rng.choice(len(self.rows), rounds, p=self.weights / self.weights.sum())
        return self.rows.take(chosen, axis=0)

    def least(self, directions: Array) -> Array:
        return np.asarray((self.rows @ directions.T).min(axis=0))

    def worst_ratio(self, target: int) -> float:
        scores = self.rows @ self.theta.T
        return float((scores.min(axis=1) / scores[:, target]).max())

    def lead_of_the_target(self, target: int) -> float:
        means = self.setting.link.true_means(self.rows @ self.theta.T)
        return float((means[:, target] - means.min(axis=1)).max())


class Cycle(Finite):
    """Goes through the rows that `order` names, over and over."""

    def __init__(self, contexts: ArrayLike, theta: ArrayLike, order: ArrayLike) -> None:
        super().__init__(contexts, theta)
        self.order, self.is_independent = np.array(order), len(self.rows) == 1

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        return self.rows.take(self.order[np.arange(done, done + rounds) % len(self.order)], axis=0)


def spokes(
    number: int, cycles: int, lean: float, length: float, sizes: list[float], axis: str = "first"
) -> Cycle:
    """Contexts around a common axis, in turn, and then their average.

    If the axis is the last coordinate, a Ridge's factors stay sparse, and a round costs O(d).
    """
    position = 0 if axis == "first" else number
    rows = np.insert(math.sqrt(1 - lean**2) * np.eye(number), position, lean, axis=1)
    rows = length * np.vstack([rows, rows.mean(axis=0)])
    order = np.append(np.tile(np.arange(number), cycles), number)
    return Cycle(rows, np.outer(sizes, np.eye(1, number + 1, position)), order)
