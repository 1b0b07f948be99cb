"""What a smoothed run's trace shows in each round: errors, designs and the odds of a pull.

The designs are summed here from the contexts, and never read from the agent.
"""

from typing import Any

import numpy as np
import scipy
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray

from boundcheck.formulas import evaluate

from .multi import unused_odds

Array = NDArray[np.float64]
Rounds = Any

_SINGULAR = 1e-12  # a smaller share of the largest eigenvalue is rounding
_NODES, _WEIGHTS = hermegauss(24)


def lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...d,...d", vectors, vectors)))


def of_arm(rounds: Rounds, arms: Any) -> Array:
    return np.asarray(rounds.contexts[np.arange(len(arms)), arms])


def beta1_pulls(rounds: Rounds) -> Any:
    return (rounds["N_i"] + rounds["is_pulled"])[rounds.theta[:, 0].argmax()]


def random_gap(rounds: Rounds) -> Any:
    """The environment keeps this sum, so that a long run need not be traced for it."""
    return rounds.environment.random_regret[0] / np.max(rounds["t"])


def spectrum(rounds: Rounds) -> dict[str, Array]:
    """Of each arm's design as each round begins. Only a pulled arm's design changes."""
    warm, is_shared = rounds.warm_designs, bool(rounds["shared_theta"])
    designs = rounds.memory.setdefault("designs", warm.sum(0)[None] if is_shared else warm)
    pulled, rows = of_arm(rounds, rounds["arm"]), []
    for arm, design in enumerate(designs):
        is_added = (rounds["arm"] == arm) | is_shared
        x = pulled[is_added]
        sums = np.cumsum(np.concatenate([design[None], x[:, :, None] * x[:, None, :]]), axis=0)
        designs[arm] = sums[-1]
        values = np.linalg.eigvalsh(sums)
        least = np.where(values[:, 0] > _SINGULAR * values[:, -1], values[:, 0], 0)
        measures = [least, np.log1p(np.maximum(values, 0)).sum(axis=1), values[:, -1] / least]
        rows.append(np.array(measures)[:, np.cumsum(is_added) - is_added])
    by_arm = np.broadcast_to(np.stack(rows, axis=1), (3, *rounds["is_pulled"].shape))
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
        beaten = scipy.special.ndtr((own - next(others)) / next(others))
        odds[:, arm] = beaten.prod(axis=1) @ _WEIGHTS
    return np.asarray(odds.T / _WEIGHTS.sum())


def counted_odds(rounds: Rounds) -> Any:
    """PP_i of docs/theory/greedy.md, G1."""
    estimates, means = rounds.placement
    counted = greedy_odds(estimates, means, rounds["sigma"]) - evaluate(unused_odds, rounds)
    return rounds.sum_before("counted odds", np.maximum(0, counted))
