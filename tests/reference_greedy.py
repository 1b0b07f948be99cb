"""A slow, literal transcription of greedy and LinUCB under smoothed contexts."""

import numpy as np
from scipy.stats import norm, truncnorm

EXPECTED_MAXIMUM = {2: 1 / np.sqrt(np.pi), 3: 1.5 / np.sqrt(np.pi)}


def play(source):
    """The arms, the contexts and the regret, on the simulator's random numbers."""
    environment, agent = source["environment"], source["agent"]
    beta, sigma = np.atleast_2d(environment["theta"]), environment["sigma"]
    k, d, is_single = environment.get("arms", len(beta)), beta.shape[1], len(beta) == 1
    beta = np.broadcast_to(beta, (k, d))
    streams = np.random.SeedSequence(source.get("seed", 0), spawn_key=[0]).spawn(3)
    perturbations, noise = map(np.random.default_rng, streams[1:])
    angles = 2 * np.pi * np.arange(k) / k
    circle = np.c_[np.cos(angles), np.sin(angles), np.zeros((k, d))][:, :d]
    means = np.array(environment.get("means", circle))
    ridge = np.sqrt(agent.get("lambda", 1)) * np.eye(d) * (agent["kind"] == "linucb")
    samples = [[]] * k if is_single else [[] for _ in range(k)]
    arms, contexts, regret = [], [], 0
    for t in range(-k * agent.get("warm_start", 0), source["horizon"]):
        designs = [np.vstack([ridge, *(x for x, _ in each)]) for each in samples]
        fits = [
            np.linalg.lstsq(design, [0] * d + [reward for _, reward in each])[0]
            for design, each in zip(designs, samples, strict=True)
        ]
        x = np.zeros((k, d))
        for i, fit in enumerate(fits):
            u = fit / np.linalg.norm(fit) if fit.any() else None
            if environment.get("adversary") == "cancel" and u is not None:
                means[i] = -sigma * EXPECTED_MAXIMUM[k] * u
            x[i] = means[i] + sigma * _perturbation(
                perturbations, d, environment.get("truncate"), u
            )
        scores = [fit @ x[i] for i, fit in enumerate(fits)]
        for i in range(k * (agent["kind"] == "linucb")):
            spread = x[i] @ np.linalg.solve(designs[i].T @ designs[i], x[i])
            scores[i] += _omega(source, len(samples[i]), k, d, beta) * np.sqrt(spread)
        arm = t % k if t < 0 else int(np.argmax(scores))
        true = (beta * x).sum(axis=1)
        samples[arm].append((x[arm], true[arm] + environment["noise"] * noise.standard_normal()))
        if t >= 0:
            arms.append(arm)
            contexts.append(x)
            regret += true.max() - true[arm]
    return arms, np.array(contexts), regret


def _perturbation(rng, d, cut, u):
    if cut is None:
        return rng.standard_normal(d)
    quantiles = (rng.uniform(norm.cdf(-cut), norm.cdf(cut), d) - norm.cdf(-cut)) / (
        1 - 2 * norm.cdf(-cut)
    )
    coordinates = truncnorm.ppf(quantiles, -cut, cut)
    if u is None:
        return coordinates
    mirror = u + np.sign(u[0]) * np.eye(d)[0]
    basis = np.eye(d) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
    assert np.isclose(abs(basis[:, 0] @ u), 1)
    return basis @ coordinates


def _omega(source, pulls, k, d, beta):
    environment, lam = source["environment"], source["agent"].get("lambda", 1)
    L, S = 1 + environment["sigma"] * np.sqrt(d), np.linalg.norm(beta, axis=1).max()
    inside = 2 * np.log(k / 0.1) + d * np.log(1 + pulls * L**2 / (d * lam))
    return np.sqrt(lam) * S + environment["noise"] * np.sqrt(inside)
