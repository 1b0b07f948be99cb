"""A slow, literal transcription of the comparison agents and the attack options.

Like reference.py it keeps every sample, refits in every round, and shares no code with the product.
Each agent is a generator: it yields its arm, and is sent the reward that it is shown.
"""

import numpy as np
from reference import Record, attacker_beta, omega


def lints(p, rng, contexts, v=1.0):
    arms = [Record(p) for _ in range(p.arms)]
    for x in contexts:
        z = rng.standard_normal(p.arms)
        i = np.argmax([arm.estimate(x) + v * arm.norm(x) * z[j] for j, arm in enumerate(arms)])
        arms[i].add(x, (yield i))


def epsilon_greedy(p, rng, contexts, epsilon=0.01):
    arms = [Record(p) for _ in range(p.arms)]
    for x in contexts:
        i = np.argmax([arm.estimate(x) for arm in arms])
        if rng.random() < epsilon:
            i = int(np.floor(p.arms * rng.random()))
        arms[i].add(x, (yield i))


def contextual_greedy(p, rng, contexts, opening_pulls=None):
    arms = [Record(p) for _ in range(p.arms)]
    opening = list(range(p.arms)) * (p.dim if opening_pulls is None else opening_pulls)
    for x in contexts:
        i = opening.pop(0) if opening else np.argmax([arm.estimate(x) for arm in arms])
        arms[i].add(x, (yield i))


def robust_bandit(p, rng, contexts, epoch=1):
    arms = [Record(p) for _ in range(p.arms)]
    budgets = [0] + [2**k for k in range(int(np.floor(np.log2(p.horizon))) + 1)]
    n, norms = len(budgets), []
    w = np.ones(n)
    a = min(1, np.sqrt(n * np.log(n) / ((np.e - 1) * np.ceil(p.horizon / epoch))))
    for first in range(0, p.horizon, epoch):
        odds = a / n + (1 - a) * w / w.sum()
        j = np.searchsorted(np.cumsum(odds), rng.random(), side="right")
        rewards = []
        for x in contexts[first : first + epoch]:
            extra = budgets[j] * np.linalg.norm(norms)
            i = np.argmax([r.estimate(x) + (omega(p, len(r.ys)) + extra) * r.norm(x) for r in arms])
            norms.append(arms[i].norm(x))
            rewards.append((yield i))
            arms[i].add(x, rewards[-1])
        w[j] *= np.exp(a * np.clip(np.mean(rewards) / (p.L * p.S), 0, 1) / (n * odds[j]))


def cw_oful(p, rng, contexts, corruption=None, tuned=False):
    arms = [Record(p) for _ in range(p.arms)]
    B = p.R * np.sqrt(p.dim * np.log((1 + p.horizon * p.L**2 / p.lam) / (p.delta / p.arms)))
    B += np.sqrt(p.lam) * p.S
    C = corruption or np.sqrt(p.horizon)
    a = (p.R * np.sqrt(p.dim) + np.sqrt(p.lam) * p.S) / C
    beta = B + a * C if corruption else 2 * B
    if tuned:
        a, beta = 0.2, 1.5
    for x in contexts:
        i = np.argmax([arm.estimate(x) + beta * arm.norm(x) for arm in arms])
        root_w = np.sqrt(min(1, a / arms[i].norm(x)))
        arms[i].add(root_w * x, root_w * (yield i))


AGENTS = {
    "lints": lints,
    "epsilon-greedy": epsilon_greedy,
    "contextual-greedy": contextual_greedy,
    "robust-bandit": robust_bandit,
    "cw-oful": cw_oful,
}


def attack_odds(p, kind, theta, records, x, shift, width_scale):
    """Section 5.4: the attacker's means are those of the shifted rewards."""
    if kind == "black-box":
        means = np.array([record.estimate(x) for record in records])
        widths = [attacker_beta(p, kind, j, len(r.ys)) * r.norm(x) for j, r in enumerate(records)]
        lower = means - width_scale * np.array(widths)
        lower[p.target] = np.inf
        decoy, low, high = np.argmin(lower), 0.5, 1 - p.alpha
    else:
        means = theta @ x + shift
        decoy, low, high = np.argmin(means), 0, 1
    gap = means[p.target] - means[decoy]
    wanted = (1 - p.alpha) * means[p.target] - means[decoy]
    return decoy, np.clip(wanted / gap, low, high) if gap else high


def play(p, theta, agent, contexts, randomness, kind, budget=np.inf, shift=0, width_scale=1):
    """Returns the arms pulled and the arms played."""
    attacker = [Record(p) for _ in range(p.arms)]
    pulls, plays, reward = [], [], None
    for x, (noise, coin) in zip(contexts, randomness, strict=True):
        pulled = played = agent.send(reward)
        is_active = kind != "none" and np.not_equal(pulls, plays).sum() < budget
        is_attacked = is_active and pulled != p.target
        if is_attacked:
            decoy, epsilon = attack_odds(p, kind, theta, attacker, x, shift, width_scale)
            odds = np.zeros(p.arms)
            odds[p.target] += epsilon
            odds[decoy] += 1 - epsilon
            played = np.searchsorted(np.cumsum(odds), coin, side="right")
        elif is_active and kind == "flatter-target":
            played = np.argmax(theta @ x)
        reward = x @ theta[played] + noise
        if not is_attacked:
            attacker[p.target].add(x, reward + shift)
        elif kind == "black-box":
            attacker[p.target].add(x, (reward + shift) * (played == p.target) / epsilon)
            attacker[decoy].add(x, (reward + shift) * (played == decoy) / (1 - epsilon))
        pulls.append(int(pulled))
        plays.append(int(played))
    return pulls, plays
