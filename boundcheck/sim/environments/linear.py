"""The standard linear bandit: one theta, and a set of arms in each round."""

import numpy as np
from numpy.typing import ArrayLike

from boundcheck.sim.parts import Array, Environment, Instance


class Linear(Environment):
    """Offers `arms` of the listed vectors in each round, or with no list draws them on a sphere."""

    def __init__(self, theta: ArrayLike, arms: int, listed: ArrayLike | None, length: float):
        self.theta, self.arms, self.length = np.array(theta), arms, length
        self.rows = None if listed is None else np.array(listed)

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        if self.rows is None:
            return Instance(self.theta, self.length, arms=self.arms)
        longest, scores = float(np.linalg.norm(self.rows, axis=1).max()), self.rows @ self.theta
        return Instance(self.theta, longest, arms=self.arms, scores=(scores.min(), scores.max()))

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        if self.rows is None:
            normals = rng.standard_normal((rounds, self.arms, len(self.theta)))
            return np.asarray(self.length * normals / np.linalg.norm(normals, axis=2)[..., None])
        if len(self.rows) == self.arms:
            return np.tile(self.rows, (rounds, 1, 1))
        chosen = [rng.choice(len(self.rows), self.arms, replace=False) for _ in range(rounds)]
        return self.rows.take(chosen, axis=0)

    def facts(self) -> dict[str, float]:
        return {"iid_contexts": 1}
