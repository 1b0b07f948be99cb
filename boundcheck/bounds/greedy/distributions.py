"""Measures the distribution of a round's contexts, with the estimates and the means frozen.

Monte Carlo draws from the simulator's own perturbations. Quadrature integrates their density, and
shares no formula with the claims.
"""

import math

import numpy as np
from numpy.polynomial.legendre import leggauss

from boundcheck.formulas import evaluate

from .shared import R
from .trace_measures import Array, Rounds, lengths

DRAWS = 20_000
STANDARD_ERRORS = 6
ODDS_ERROR = math.sqrt(math.log(1e12) / (2 * DRAWS))  # Hoeffding: passed once in 1e12
_LEVELS = 25
_NUMBERS_AT_ONCE = 1_000_000
_NODES, _WEIGHTS = leggauss(96)
_NEGLIGIBLE_BEYOND = 14.0  # sigmas


def levels(horizon: float) -> Array:
    """Thresholds in sigmas, as a column, up to the sqrt(2 log T) that the paper uses."""
    return np.linspace(-2, math.sqrt(2 * math.log(horizon)), _LEVELS)[:, None]


def redrawn(rounds: Rounds) -> dict[str, Array]:
    """Greedy's choice in the block's last round, over fresh perturbations."""
    estimates, means = (part[-1] for part in rounds.placement)
    rng, arms = rounds.rng, np.arange(len(means))
    diagonal = np.full(means.shape[1], means.shape[1] ** -0.5)
    pieces, size = [], max(1, _NUMBERS_AT_ONCE // means.size)
    for done in range(0, DRAWS, size):
        noise = rounds.environment.draw_contexts(rng, 0, min(size, DRAWS - done))
        x, draws = means + noise, np.arange(len(noise))
        guessed, true = (np.einsum("nkd,kd->nk", x, each) for each in (estimates, rounds.theta))
        arm = guessed.argmax(axis=1)
        guessed[draws, arm] = -np.inf
        pieces.append(
            {
                "arm": arm,
                "best": true.argmax(axis=1),
                "pulled": x[draws, arm],
                "regret": true.max(axis=1) - true[draws, arm],
                "longest": lengths(x).max(axis=1),
                "runner-up": guessed.max(axis=1),
                "sideways": np.c_[noise[:, 0, 0], noise[:, -1] @ diagonal],
            }
        )
    drawn = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    arm, thresholds = drawn["arm"], rounds["sigma"] * levels(rounds["T"])
    # C4: the round is good for the winner unless the runner-up is this far above its mean.
    hurdle, reach = (
        drawn["runner-up"] - (estimates * means).sum(axis=1)[arm],
        lengths(estimates)[arm],
    )
    lucky = [np.bincount(arm, is_lucky).max() for is_lucky in hurdle > thresholds * reach]
    passing = [max(np.count_nonzero(x > y) for x in drawn["sideways"].T) for y in thresholds.flat]
    radius = evaluate(R, rounds)
    regret = drawn["regret"] * (drawn["longest"] <= radius)
    cut = drawn["pulled"] * (lengths(drawn["pulled"]) <= radius)[:, None]
    by_arm = np.array([_least_moment(drawn["pulled"] * (arm == i)[:, None]) for i in arms]).T
    measures = {
        "pull_odds": np.bincount(arm, minlength=len(arms)) / DRAWS,
        "best_odds": np.bincount(drawn["best"], minlength=len(arms)) / DRAWS,
        "lucky_odds": np.array(lucky) / DRAWS,
        "central_odds": np.array(passing) / DRAWS,
    }
    for name, (mean, error) in {
        "expected_regret": _mean_and_error(regret),
        "pulled_moment": _least_moment(drawn["pulled"]),
        "cut_moment": _least_moment(cut),
        "arm_moment": by_arm,
    }.items():
        measures |= {name: mean, f"{name}_error": error}
    return {name: np.reshape(values, (-1, 1)) for name, values in measures.items()}


def _mean_and_error(values: Array) -> Array:
    return np.array([values.mean(), STANDARD_ERRORS * values.std() / math.sqrt(len(values))])


def _least_moment(x: Array) -> Array:
    """Half of the draws find the weakest direction, so the other half measure it without bias."""
    finding, measuring = np.array_split(x, 2)
    return _mean_and_error((measuring @ np.linalg.eigh(finding.T @ finding)[1][:, 0]) ** 2)


def integrated(rounds: Rounds) -> dict[str, Array]:
    """For each level, the worst case over the thresholds up to it and the means in the ball."""
    sigma, cut, horizon = rounds["sigma"], rounds["cut"], rounds["T"]

    def above(threshold: Array) -> tuple[Array, Array]:
        high = min(cut, _NEGLIGIBLE_BEYOND)
        low = np.clip(threshold, -high, high)
        g = low + (high - low) * (_NODES + 1) / 2
        return g, (high - low) * _WEIGHTS * np.exp(-(g**2) / 2)

    g, weights = above(levels(horizon))
    mass = weights.sum(axis=1, keepdims=True)
    worst_mean = np.clip(-sigma * (weights * g).sum(axis=1, keepdims=True) / mass, -1, 1)
    moment = (weights * (worst_mean + sigma * g) ** 2).sum(axis=1, keepdims=True) / mass
    margin = above(levels(horizon) + 0.5)[1].sum(axis=1, keepdims=True) / mass
    return {"least_moment": np.fmin.accumulate(moment), "least_margin": np.fmin.accumulate(margin)}
