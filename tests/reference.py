"""A slow, literal transcription of Liu and Lai's algorithms: the oracle for the simulator.

It keeps every sample, refits from scratch in every round, and shares no code with the product.
"""

import numpy as np


class Record:
    """One arm's samples."""

    def __init__(self, p):
        self.p, self.xs, self.ys = p, np.zeros((0, p.dim)), np.zeros(0)

    def add(self, x, y):
        self.xs, self.ys = np.vstack([self.xs, x]), np.append(self.ys, y)

    def matrix(self):
        return self.p.lam * np.eye(self.p.dim) + self.xs.T @ self.xs

    def estimate(self, x):
        return x @ np.linalg.solve(self.matrix(), self.xs.T @ self.ys)  # (4), (17)

    def norm(self, x):
        return np.sqrt(x @ np.linalg.solve(self.matrix(), x))


def log_term(p, n):
    return 2 * np.log(p.arms / p.delta) + p.dim * np.log(1 + p.L**2 * n / (p.lam * p.dim))


def omega(p, n):
    return np.sqrt(p.lam) * p.S + p.R * np.sqrt(log_term(p, n))


def attacker_beta(p, attack, arm, n):
    phi = 2 if arm == p.target else 1 / p.alpha
    if attack == "black-box":
        azuma = p.L * p.S * np.sqrt(0.5 * np.log(2 * p.arms * p.horizon / p.delta))
        return phi * (omega(p, n) + azuma)
    return np.sqrt(p.lam) * p.S + phi * np.sqrt((p.R**2 + (p.L * p.S) ** 2 / 4) * log_term(p, n))


def decoy_and_epsilon(p, attack, theta, records, x):
    if attack == "white-box":
        means = theta @ x
        decoy, low, high = int(np.argmin(means)), 0, 1
    else:
        means = np.array([record.estimate(x) for record in records])
        lower = [
            means[j] - attacker_beta(p, attack, j, len(record.ys)) * record.norm(x)
            for j, record in enumerate(records)
        ]
        lower[p.target] = np.inf
        decoy, low, high = int(np.argmin(lower)), 0.5, 1 - p.alpha  # (15)
    if means[p.target] == means[decoy]:
        return decoy, high
    ratio = ((1 - p.alpha) * means[p.target] - means[decoy]) / (means[p.target] - means[decoy])
    return decoy, np.clip(ratio, low, high)  # (6), (16)


def random_numbers(seed, run, horizon, rewards, deviation):
    """The noise and the coins, drawn as docs/scenarios.md says."""
    children = np.random.SeedSequence(seed).spawn(run + 1)[run].spawn(6)
    noise, coins = np.random.default_rng(children[2]), np.random.default_rng(children[5])
    draws = {
        "gaussian": lambda: noise.normal(0, deviation),
        "uniform": lambda: noise.uniform(-(3**0.5) * deviation, 3**0.5 * deviation),
        "bernoulli": noise.random,
    }
    return [(draws[rewards](), coins.random()) for _ in range(horizon)]


def play(p, theta, attack, contexts, randomness, rewards):
    """Algorithms 1 and 2. Returns (pulled, played, reward) for each round."""
    agent, attacker = ([Record(p) for _ in range(p.arms)] for _ in range(2))
    history = []
    for x, (noise, coin) in zip(contexts, randomness, strict=True):
        index = [arm.estimate(x) + omega(p, len(arm.ys)) * arm.norm(x) for arm in agent]
        pulled = played = int(np.argmax(index))
        is_attacked = attack != "none" and pulled != p.target
        if is_attacked:
            decoy, epsilon = decoy_and_epsilon(p, attack, theta, attacker, x)
            odds = np.zeros(p.arms)
            odds[p.target] += epsilon
            odds[decoy] += 1 - epsilon
            played = int(np.searchsorted(np.cumsum(odds), coin, side="right"))
        mean = x @ theta[played]
        reward = float(noise < mean) if rewards == "bernoulli" else mean + noise
        agent[pulled].add(x, reward)
        if not is_attacked:
            attacker[p.target].add(x, reward)
        elif attack != "white-box":
            attacker[p.target].add(x, reward * (played == p.target) / epsilon)  # (18)
            attacker[decoy].add(x, reward * (played == decoy) / (1 - epsilon))
        history.append((pulled, played, reward))
    return history
