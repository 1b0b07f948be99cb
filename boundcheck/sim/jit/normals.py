"""NumPy's normal variables, number for number, in half the time."""

import numpy as np

from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.parts import Array


def draw_normals(rng: np.random.Generator, deviation: float, *shape: int) -> Array:
    normals = np.empty(shape)
    compiled(_fill)(rng, float(deviation), normals.reshape(-1))
    return normals


def _fill(rng: np.random.Generator, deviation: float, normals: Array) -> None:
    for i in range(len(normals)):
        normals[i] = rng.standard_normal() * deviation
