"""The checker's own ridge regression, on what the agent was shown.

It keeps a triangular root R of V, with V = R'R, and rotates each sample into it. It shares no code
with the agents' estimators, so a claim that compares the two tests the agent.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.methods import inline
from boundcheck.sim.parts import Array


class Fit(NamedTuple):
    """Each but the last has a row per arm and a column per round."""

    estimate: Array
    """x.thetahat."""
    norm: Array
    """sqrt(x'V^-1 x)."""
    log_det: Array
    """log det(V/lambda)."""
    error: Array
    """The V-norm of thetahat less theta."""
    coefficients: Array
    """Thetahat itself, in the shape (d, regressions, rounds), if it was asked for."""


class Regression:
    """One regression for each row of `theta`. If there is one row, every arm reads it."""

    def __init__(
        self,
        theta: Array,
        lam: float,
        arms: int,
        earlier: Array | None = None,
        includes_the_round: bool = False,
    ) -> None:
        """`earlier` holds, for each regression, a sum of v v' with v = (x, response)."""
        self._arms, self._includes_the_round = arms, includes_the_round
        dim = theta.shape[1]
        self._theta, self._lam = np.array(theta, float, order="C"), float(lam)
        self._roots = np.tile(math.sqrt(lam) * np.eye(dim, dim + 1), (len(theta), 1, 1))
        """R, and beside it R thetahat."""
        for root, sums in zip(self._roots, () if earlier is None else earlier, strict=False):
            if sums.any():
                values, vectors = np.linalg.eigh(sums)
                rows = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
                root[:] = np.linalg.qr(np.vstack([rows, root]), mode="r")[:dim]

    def add(
        self,
        contexts: Array,
        pulled: Any,
        responses: Array,
        clip: float = math.inf,
        keeps_coefficients: bool = False,
    ) -> Fit:
        """Learn a block's samples in turn, and give the fit in each round.

        In a fit that leaves the round out, a sample has the weight min(1, clip/norm).
        """
        if contexts.ndim == 2:
            contexts = contexts[:, None]
        found = np.empty((len(Fit._fields) - 1, self._arms, len(pulled)))
        coefficients = np.empty((*self._theta.T.shape, len(pulled) if keeps_coefficients else 0))
        samples = np.array(contexts), np.array(pulled, np.int64), np.array(responses, float)
        state = self._roots, self._theta, self._lam, np.empty(contexts.shape[-1] + 1)
        options = self._includes_the_round, float(clip)
        compiled(_add_in_turn)(*state, *samples, *options, found, coefficients)
        return Fit._make([*found, coefficients])


def _add_in_turn(
    roots: Array,
    theta: Array,
    lam: float,
    scratch: Array,
    contexts: Array,
    pulled: Any,
    responses: Array,
    includes_the_round: bool,
    clip: float,
    found: Array,
    coefficients: Array,
) -> None:
    # Where the arms share a regression or a context, each of them reads the only row.
    last_fit, last_context, changed = len(roots) - 1, contexts.shape[1] - 1, -1
    for i in range(len(pulled)):
        own, x = min(pulled[i], last_fit), contexts[i, min(pulled[i], last_context)]
        if includes_the_round:
            _rotate_in(roots[own], x, responses[i], 1.0, scratch)
            changed = own
        for arm in range(found.shape[1]):
            fit, context = min(arm, last_fit), contexts[i, min(arm, last_context)]
            found[0, arm, i], found[1, arm, i] = _estimate_and_norm(roots[fit], context, scratch)
            if fit < arm:
                found[2, arm, i], found[3, arm, i] = found[2, fit, i], found[3, fit, i]
            elif i == 0 or fit == changed:
                found[2, arm, i], found[3, arm, i] = _log_det_and_error(roots[fit], theta[fit], lam)
            else:
                found[2, arm, i], found[3, arm, i] = found[2, arm, i - 1], found[3, arm, i - 1]
        for fit in range(len(roots) if coefficients.size else 0):
            for j in range(len(x) - 1, -1, -1):
                if i == 0 or fit == changed:  # by back substitution in R thetahat
                    rest = roots[fit, j, -1]
                    for k in range(j + 1, len(x)):
                        rest -= roots[fit, j, k] * coefficients[k, fit, i]
                    coefficients[j, fit, i] = rest / roots[fit, j, j]
                else:
                    coefficients[j, fit, i] = coefficients[j, fit, i - 1]
        if not includes_the_round:
            norm = found[1, pulled[i], i]
            scale = math.sqrt(clip / norm) if norm > clip else 1.0
            _rotate_in(roots[own], x, responses[i], scale, scratch)
            changed = own


@inline
def _estimate_and_norm(root: Array, x: Array, rest: Array) -> tuple[float, float]:
    """Solve R'y = x. Then x.thetahat is y.(R thetahat), and x'V^-1 x is y.y."""
    dim, estimate, squares = len(x), 0.0, 0.0
    for j in range(dim):
        rest[j] = x[j]
    for j in range(dim):
        if rest[j] != 0:
            y = rest[j] / root[j, j]
            for k in range(j + 1, dim):
                rest[k] -= root[j, k] * y
            estimate += y * root[j, dim]
            squares += y * y
    return estimate, math.sqrt(squares)


@inline
def _log_det_and_error(root: Array, theta: Array, lam: float) -> tuple[float, float]:
    dim, log_det, squares = len(theta), 0.0, 0.0
    for j in range(dim):
        log_det += 2 * math.log(abs(root[j, j]) / math.sqrt(lam))
        difference = root[j, dim]
        for k in range(j, dim):
            difference -= root[j, k] * theta[k]
        squares += difference**2
    return log_det, math.sqrt(squares)


@inline
def _rotate_in(root: Array, x: Array, response: float, scale: float, rest: Array) -> None:
    """Add the row (x, response), times `scale`, to the root, by Givens rotations."""
    dim = len(x)
    for j in range(dim):
        rest[j] = scale * x[j]
    rest[dim] = scale * response
    for j in range(dim):
        if rest[j] != 0:
            length = math.sqrt(root[j, j] ** 2 + rest[j] ** 2)
            cosine, sine = root[j, j] / length, rest[j] / length
            for k in range(j, dim + 1):
                entry = root[j, k]
                root[j, k] = cosine * entry + sine * rest[k]
                rest[k] = cosine * rest[k] - sine * entry
