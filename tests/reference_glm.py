"""A slow, literal transcription of Liu and Lai's GLM algorithms: the oracle for the simulator.

It keeps every sample, has scipy refit from scratch, and shares no code with the product.
"""

import numpy as np
from scipy import optimize, special

LINKS = {  # mu and mu'
    "identity": (lambda z: z, np.ones_like),
    "logistic": (special.expit, lambda z: special.expit(z) * special.expit(-z)),
    "probit": (special.ndtr, lambda z: np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)),
    "asinh(z)": (np.arcsinh, lambda z: 1 / np.hypot(1, z)),
    "exp(z)": (np.exp, np.exp),
}


class Link:
    """One of LINKS on [0, reach], where its slope is monotone, and the end tangents beyond."""

    def __init__(self, name, reach):
        (self.raw, self.raw_slope), self.reach = LINKS[name], reach
        self.c, self.k = sorted(self.raw_slope(np.array([0.0, reach])))

    def slope(self, z):
        return self.raw_slope(np.clip(z, 0, self.reach))

    def __call__(self, z):
        inside = np.clip(z, 0, self.reach)
        return self.raw(inside) + self.slope(z) * (z - inside)


def fit(mu, xs, ys, prior=0.0):
    """The root of sum (y - mu(x.theta)) x = c prior theta, sought in a basis in which V = I."""
    identity = np.eye(xs.shape[1])
    basis = np.linalg.inv(np.linalg.cholesky(xs.T @ xs + prior * identity)).T
    xs, ridge = xs @ basis, mu.c * prior * basis.T @ basis

    def equation(theta):
        z = xs @ theta
        return xs.T @ (ys - mu(z)) - ridge @ theta, -(xs.T * mu.slope(z)) @ xs - ridge

    root = optimize.root(equation, np.zeros(len(ridge)), jac=True, method="lm", tol=1e-14)
    assert np.abs(root.fun).max() < 1e-9 * (1 + np.abs(ys).sum()), root
    return basis @ root.x


def unextended_fit(mu, xs, ys, prior):
    """mu^-1 of the mean reward, for x = 1; infinite if that is out of range."""
    if not mu.raw(-1e15) < ys.mean() < mu.raw(1e15):
        return np.array([np.inf if ys.mean() > mu.raw(0) else -np.inf])
    return np.array([optimize.brentq(lambda z: mu.raw(z) - ys.mean(), -1e15, 1e15, maxiter=999)])


class Record:
    """One arm's samples."""

    def __init__(self, mu, dim, prior=0.0, solve=fit):
        self.mu, self.prior, self.solve = mu, prior, solve
        self.xs, self.ys, self.theta = np.zeros((0, dim)), np.zeros(0), None

    def add(self, x, y):
        self.xs, self.ys, self.theta = np.vstack([self.xs, x]), np.append(self.ys, y), None

    def estimate(self, x):
        if self.theta is None:
            self.theta = self.solve(self.mu, self.xs, self.ys, self.prior)
        return x @ self.theta

    def norm(self, x):
        return np.sqrt(x @ np.linalg.solve(self.prior * np.eye(len(x)) + self.xs.T @ self.xs, x))


def g(p, n, q):
    volume = p.dim * np.log(1 + n * p.L**2 / (p.dim * p.lam))
    return np.sqrt(q * np.log(p.arms / p.delta) + volume)


def agent_interval(p, record, x):
    return record.estimate(x), 2 * p.R / record.mu.c * g(p, len(record.ys), p.q) * record.norm(x)


def attacker_interval(p, attack, arm, record, x):
    c, k, n = record.mu.c, record.mu.k, len(record.ys)
    phi = 1 + k / c if arm == p.target else k / (c * p.alpha)
    if attack == "black-box":
        beta = 2 * phi * (k * p.L * p.S + p.R) / c * g(p, n, p.q)  # (89)
    else:
        sigma0 = np.sqrt(p.R**2 + (k * p.L * p.S) ** 2 / 4)
        beta = np.sqrt(p.lam) * p.S + phi * sigma0 * g(p, n, 2) / c
    return record.estimate(x), beta * record.norm(x)


def ratio(p, mu, a, m):
    return 1.0 if mu(a) == mu(m) else (mu((1 - p.alpha) * a) - mu(m)) / (mu(a) - mu(m))


def play(p, link, theta, attack, contexts, randomness, rewards):
    """Algorithms 1 and 3. Yields a dict for each round; beliefs are left out of forced ones."""
    mu = Link(link, p.L * p.S)
    low, high = mu.c / (mu.c + mu.k), 1 - p.alpha * mu.c / mu.k
    is_repaired = attack == "black-box-repaired"
    prior, origin = (p.lam, mu(0)) if is_repaired else (0, 0)
    agent = [Record(mu, p.dim, 0, fit if p.extend_link else unextended_fit) for _ in theta]
    attacker = [Record(mu, p.dim, prior) for _ in theta]
    for t, (x, (noise, coin)) in enumerate(zip(contexts, randomness, strict=True)):
        seen, is_forced = {}, t < p.arms * p.forced_pulls
        if is_forced:
            pulled = t % p.arms
        else:
            seen["agent"] = np.array([agent_interval(p, record, x) for record in agent])
            pulled = int(np.argmax(seen["agent"].sum(axis=1)))

        if pulled == p.target:
            decoy, epsilon = pulled, 1
        elif attack == "white-box":
            decoy = int(np.argmin(theta @ x))
            epsilon = np.clip(ratio(p, mu, theta[p.target] @ x, theta[decoy] @ x), 0, 1)  # (84)
        elif is_forced and not is_repaired:
            decoy, epsilon = pulled, low
        else:
            intervals = [attacker_interval(p, attack, *each, x) for each in enumerate(attacker)]
            seen["attacker"] = np.array(intervals)
            scores, widths = seen["attacker"].T
            lower = np.where(np.arange(p.arms) == p.target, np.inf, scores - widths)
            decoy = int(np.argmin(lower))  # (88)
            epsilon = np.clip(ratio(p, mu, scores[p.target], scores[decoy]), low, high)  # (90)
        odds = np.zeros(p.arms)
        odds[p.target] += epsilon
        odds[decoy] += 1 - epsilon
        played = int(np.searchsorted(np.cumsum(odds), coin, side="right"))

        mean = mu.raw(x @ theta[played])
        reward = float(noise < mean) if rewards == "bernoulli" else mean + noise
        agent[pulled].add(x, reward)
        for arm in np.flatnonzero(odds):
            attacker[arm].add(x, origin + (played == arm) / odds[arm] * (reward - origin))  # (91)
        yield seen | {"arm": pulled, "played": played, "reward": reward, "probabilities": odds}
