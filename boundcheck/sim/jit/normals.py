"""NumPy's normal variables, number for number, in half the time."""

import math

import numpy as np

from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.parts import Array

# NumPy draws the first of a process. They take 0.03 s longer so, and compiling takes 0.2 s.
_left_to_numpy = 10_000_000


def draw_normals(rng: np.random.Generator, deviation: float, *shape: int) -> Array:
    global _left_to_numpy
    if (_left_to_numpy := _left_to_numpy - math.prod(shape)) >= 0:
        return rng.standard_normal(shape) * deviation
    normals = np.empty(shape)
    compiled(_fill)(rng, float(deviation), normals.reshape(-1))
    return normals


def _fill(rng: np.random.Generator, deviation: float, normals: Array) -> None:
    for i in range(len(normals)):
        normals[i] = rng.standard_normal() * deviation
