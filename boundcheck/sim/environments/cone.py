"""Random instances on which an attack with the margin alpha can succeed."""

import numpy as np

from boundcheck.sim.environments.listed import Finite
from boundcheck.sim.parts import Array, Instance

_CONTEXTS = 20
_SPREAD = 0.4  # the tangent of the widest angle to the common direction


class Cone(Finite):
    """Draws vectors in a narrow cone, so that means are positive, and shrinks one arm."""

    def __init__(self, arms: int, dim: int, target: int, alpha: float) -> None:
        self.arms, self.dim, self.alpha = arms, dim, alpha
        self.target: int = target
        self.weights = None

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        axis = rng.standard_normal(self.dim)
        axis /= np.linalg.norm(axis)

        def in_cone(number: int, shortest: float, longest: float) -> Array:
            sideways = rng.standard_normal((number, self.dim))
            sideways *= _SPREAD / np.linalg.norm(sideways, axis=1, keepdims=True)
            vectors = axis + sideways - np.outer(sideways @ axis, axis)
            lengths = rng.uniform(shortest, longest, number)
            return np.asarray(vectors * (lengths / np.linalg.norm(vectors, axis=1))[:, None])

        rows, theta = in_cone(_CONTEXTS, 0.9, 1), in_cone(self.arms, 0.8, 1)
        low = (self.target + rng.integers(1, self.arms)) % self.arms
        highest_ratio = (rows @ theta[low] / (rows @ theta[self.target])).max()
        theta[low] *= rng.uniform(0.5, 1) * (1 - 2 * self.alpha) / highest_ratio
        self.rows, self.theta = rows, theta
        return super().draw_instance(rng)
