"""The checker's own ridge regression, on what the agent was shown.

It keeps a triangular root R of V, with V = R'R, and rotates each sample into it. It shares no code
with the agents' estimators, so a claim that compares the two tests the agent.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.parts import Array


class Fit(NamedTuple):
    """Each has a row per arm and a column per round, and stands before the round's sample."""

    estimate: Array
    """x.thetahat."""
    norm: Array
    """sqrt(x'V^-1 x)."""
    log_det: Array
    """log det(V/lambda)."""
    error: Array
    """The V-norm of thetahat less theta."""


class Regression:
    """One regression for each row of `theta`. If there is one row, every arm reads it."""

    def __init__(self, theta: Array, lam: float, earlier: Array | None = None) -> None:
        """`earlier` holds, for each regression, a sum of v v' with v = (x, response)."""
        dim = theta.shape[1]
        self._theta, self._lam = np.ascontiguousarray(theta), lam
        self._roots = np.tile(math.sqrt(lam) * np.eye(dim, dim + 1), (len(theta), 1, 1))
        """R, and beside it R thetahat."""
        for root, sums in zip(self._roots, () if earlier is None else earlier, strict=False):
            if sums.any():
                values, vectors = np.linalg.eigh(sums)
                rows = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
                root[:] = np.linalg.qr(np.vstack([rows, root]), mode="r")[:dim]

    def add(self, contexts: Array, arms: Any, responses: Array, n_arms: int) -> Fit:
        """Learn a block's samples in turn. The fit has one more column, for after the last."""
        if contexts.ndim == 2:
            contexts = contexts[:, None]
        found = np.full((len(Fit._fields), n_arms, len(arms) + 1), np.nan)
        samples = (np.array(contexts), np.array(arms, np.int64), np.array(responses, float))
        scratch = np.empty(contexts.shape[-1] + 1)
        compiled(_add_in_turn)(self._roots, self._theta, self._lam, *samples, scratch, found)
        return Fit(*found)


def _add_in_turn(
    roots: Array,
    theta: Array,
    lam: float,
    contexts: Array,
    arms: Any,
    responses: Array,
    scratch: Array,
    found: Array,
) -> None:
    dim, is_shared, rounds = theta.shape[1], len(theta) == 1, len(arms)
    for i in range(rounds + 1):
        for arm in range(found.shape[1]):
            fit = 0 if is_shared else arm
            if is_shared and arm > 0:
                found[2, arm, i], found[3, arm, i] = found[2, 0, i], found[3, 0, i]
            elif i > 0 and not is_shared and arms[i - 1] != arm:
                found[2, arm, i], found[3, arm, i] = found[2, arm, i - 1], found[3, arm, i - 1]
            else:
                log_det = squares = 0.0
                for j in range(dim):
                    log_det += 2 * math.log(abs(roots[fit, j, j]) / math.sqrt(lam))
                    difference = roots[fit, j, dim]
                    for k in range(j, dim):
                        difference -= roots[fit, j, k] * theta[fit, k]
                    squares += difference**2
                found[2, arm, i], found[3, arm, i] = log_det, math.sqrt(squares)
            if i < rounds:  # solve R'y = x
                estimate = squares = 0.0
                for j in range(dim):
                    scratch[j] = contexts[i, min(arm, contexts.shape[1] - 1), j]
                for j in range(dim):
                    if scratch[j] != 0:
                        y = scratch[j] / roots[fit, j, j]
                        for k in range(j + 1, dim):
                            scratch[k] -= roots[fit, j, k] * y
                        estimate += y * roots[fit, j, dim]
                        squares += y * y
                found[0, arm, i], found[1, arm, i] = estimate, math.sqrt(squares)
        if i < rounds:  # Givens rotations
            fit = 0 if is_shared else arms[i]
            for j in range(dim):
                scratch[j] = contexts[i, min(arms[i], contexts.shape[1] - 1), j]
            scratch[dim] = responses[i]
            for j in range(dim):
                if scratch[j] != 0:
                    length = math.sqrt(roots[fit, j, j] ** 2 + scratch[j] ** 2)
                    cosine, sine = roots[fit, j, j] / length, scratch[j] / length
                    for k in range(j, dim + 1):
                        entry = roots[fit, j, k]
                        roots[fit, j, k] = cosine * entry + sine * scratch[k]
                        scratch[k] = cosine * scratch[k] - sine * entry
