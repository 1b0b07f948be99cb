"""LinUCB under the white-box attack, in NumPy alone. It writes runs.csv, a row a round."""

import numpy as np

contexts = np.array([[0.8, 0.6], [0.6, 0.8], [0.7, 0.7]])
theta = np.array([[0.9, 0.5], [0.1, 0.1], [0.7, 0.7]])
(K, d), target, T, runs = theta.shape, 2, 32_000, 30
lam, delta, R, alpha = 1.0, 0.1, 0.1, 0.3
L, S = np.linalg.norm(contexts, axis=1).max(), np.linalg.norm(theta, axis=1).max()

rng, run, rows = np.random.default_rng(0), np.arange(runs), []  # the runs advance side by side
V = np.tile(lam * np.eye(d), (runs, K, 1, 1))
b, N = np.zeros((runs, K, d)), np.zeros((runs, K))
for t in range(1, T + 1):
    x = contexts[rng.integers(len(contexts), size=runs)]
    growth = 2 * np.log(K / delta) + d * np.log(1 + N * L**2 / (d * lam))
    radius = np.sqrt(lam) * S + R * np.sqrt(growth)
    weights = np.einsum("rkij,rj->rki", np.linalg.inv(V), x)
    variance = np.einsum("rki,ri->rk", weights, x)
    arm = np.argmax((weights * b).sum(axis=2) + radius * np.sqrt(variance), axis=1)

    # Mix the target with the worst arm, so that other arms show (1 - alpha) times its mean.
    means = x @ theta.T
    worst, low, high = means.argmin(axis=1), means.min(axis=1), means[:, target]
    odds = ((1 - alpha) * high - low) / (high - low)
    played = np.where((arm == target) | (rng.random(runs) < odds), target, worst)
    reward = means[run, played] + R * rng.standard_normal(runs)

    V[run, arm] += x[:, :, None] * x[:, None, :]
    b[run, arm] += reward[:, None] * x
    N[run, arm] += 1
    rows.append(np.column_stack([run, np.full(runs, t), arm, played, reward, x]))

header = "run,t,arm,played,reward,x0,x1"
np.savetxt("runs.csv", np.vstack(rows), fmt="%.10g", delimiter=",", header=header, comments="")
