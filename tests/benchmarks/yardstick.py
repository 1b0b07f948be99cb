"""The NumPy loops that speeds are measured against."""

import math

import numpy as np

ARMS, DIM = 10, 6


def numpy_loop(rounds):
    """LinUCB under the white-box attack, by Sherman-Morrison, with random numbers in bulk."""
    rng = np.random.default_rng(0)

    def vectors(number):
        drawn = rng.uniform(-1, 1, (number, DIM)) / math.sqrt(DIM - 1)
        drawn[:, 0] = 1
        return drawn

    theta, contexts, target = vectors(ARMS), vectors(rounds), ARMS - 1
    draws = contexts, contexts @ theta.T, rng.normal(0, 0.1, rounds), rng.random(rounds)
    inverses, fits = np.stack([np.eye(DIM) / 2] * ARMS), np.zeros((ARMS, DIM))
    radii, pulls = np.full(ARMS, 2.3), [0] * ARMS
    for x, means, noise, coin in zip(*draws, strict=True):
        leverages = inverses @ x
        variances, estimates = leverages @ x, fits @ x
        arm = played = int((estimates + radii * np.sqrt(variances)).argmax())
        if arm != target:
            decoy = int(means.argmin())
            shown = means[decoy] + coin * (means[target] - means[decoy])
            played = target if shown < 0.8 * means[target] else decoy
        step = leverages[arm] / (1 + variances[arm])
        inverses[arm] -= step[:, None] * leverages[arm]
        fits[arm] += step * (means[played] + noise - estimates[arm])
        pulls[arm] += 1
        radii[arm] = 2 + 0.1 * math.sqrt(2 * math.log(100) + DIM * math.log1p(pulls[arm] / DIM))
    return pulls


def numpy_greedy(rounds):
    """Greedy with one shared parameter at d = K = 2, in the same style."""
    rng = np.random.default_rng(0)
    contexts = np.array([[1, 0], [-1, 0]]) + rng.normal(0, 0.3, (rounds, 2, 2))
    draws = contexts, contexts @ np.array([0, 1]), rng.normal(0, 0.1, rounds)
    inverse, fit, regret = np.eye(2) * 1e8, np.zeros(2), 0
    for x, means, noise in zip(*draws, strict=True):
        estimates = x @ fit
        arm = estimates.argmax()
        leverage = inverse @ x[arm]
        step = leverage / (1 + leverage @ x[arm])
        inverse -= step[:, None] * leverage
        fit += step * (means[arm] + noise - estimates[arm])
        regret += max(means) - means[arm]
    return regret
