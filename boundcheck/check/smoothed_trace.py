"""What a smoothed run's trace shows in each round: errors, designs and the odds of a pull.

The designs are summed here from the contexts, and never read from the agent.
"""

from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr

from boundcheck.bounds.greedy.multi import unused_odds
from boundcheck.check.rounds import Rounds, once_per_block
from boundcheck.claims.evaluation import Scope
from boundcheck.sim.parts import Array

_SINGULAR = 1e-12  # a smaller share of the largest eigenvalue is rounding
_NODES, _WEIGHTS = hermegauss(24)


@once_per_block
def placement(r: Rounds) -> Any:
    """The agent's estimates and the adversary's means, each of shape (rounds, arms, dim)."""
    return r._block.trace.placement.reshape(2, *r.contexts.shape[1:], -1).transpose(0, 3, 1, 2)


def lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...d,...d", vectors, vectors)))


def of_arm(r: Rounds, arms: Any) -> Array:
    return np.asarray(r.contexts[np.arange(len(arms)), arms])


def errors(r: Rounds) -> Array:
    return lengths(placement(r)[0] - r._run.instance.theta).T


def largest_norm(r: Rounds) -> Array:
    so_far = np.maximum.accumulate(np.maximum(r["context_norm"], r._carried.get("norm so far", 0)))
    r._carried["norm so far"] = so_far[-1]
    return np.asarray(so_far)


def along_estimate(r: Rounds) -> Array:
    estimates, means = placement(r)
    along = np.abs(((r.contexts - means) * estimates).sum(axis=-1))
    return np.asarray((along / np.maximum(lengths(estimates), 1e-300)).T)


def samples(r: Rounds) -> Any:
    if r._run.shares_theta:
        return np.broadcast_to(r["K"] * r["n"] + r["t"] - 1, r["is_pulled"].shape)
    return r["n"] + r["N_i"]


@once_per_block
def spectrum(r: Rounds) -> dict[str, Array]:
    """Of each arm's design as each round begins. Only a pulled arm's design changes."""
    warm, is_shared = r._run.warm_sums[:, :-2, :-2], r._run.shares_theta
    designs = r._carried.setdefault("designs", warm.sum(0)[None] if is_shared else warm.copy())
    pulled, rows = of_arm(r, r["arm"]), []
    for arm, design in enumerate(designs):
        is_added = (r["arm"] == arm) | is_shared
        x = pulled[is_added]
        sums = np.cumsum(np.concatenate([design[None], x[:, :, None] * x[:, None, :]]), axis=0)
        designs[arm] = sums[-1]
        values = np.linalg.eigvalsh(sums)
        least = np.where(values[:, 0] > _SINGULAR * values[:, -1], values[:, 0], 0)
        measures = [least, np.log1p(np.maximum(values, 0)).sum(axis=1), values[:, -1] / least]
        rows.append(np.array(measures)[:, np.cumsum(is_added) - is_added])
    by_arm = np.broadcast_to(np.stack(rows, axis=1), (3, *r["is_pulled"].shape))
    return dict(zip(("eigenvalue", "log_volume", "conditioning"), by_arm, strict=True))


def greedy_odds(estimates: Array, means: Array, sigma: float) -> Array:
    """Each arm's probability of the highest score, by Gauss-Hermite quadrature over that score."""
    # Estimates of 0 tie, and the lowest arm wins.
    centres = (estimates * means).sum(axis=-1) - 1e-200 * np.arange(means.shape[1])
    deviations = np.maximum(sigma * lengths(estimates), 1e-300)
    odds = np.empty(centres.shape)
    for arm in range(centres.shape[1]):
        own = centres[:, arm, None, None] + deviations[:, arm, None, None] * _NODES
        others = (np.delete(values, arm, axis=1)[..., None] for values in (centres, deviations))
        odds[:, arm] = ndtr((own - next(others)) / next(others)).prod(axis=1) @ _WEIGHTS
    return np.asarray(odds.T / _WEIGHTS.sum())


def counted_odds(r: Rounds) -> Array:
    """PP_i of G1."""
    estimates, means = placement(r)
    counted = greedy_odds(estimates, means, r["sigma"]) - Scope(r.__getitem__)(unused_odds)
    return r.sum_before("counted odds", np.maximum(0, counted))
