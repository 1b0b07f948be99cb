"""LinUCB under the white-box attack, in NumPy alone. It writes runs.csv, a row a round."""

import numpy as np

contexts = np.array([[0.8, 0.6], [0.6, 0.8], [0.7, 0.7]])
theta = np.array([[0.9, 0.5], [0.1, 0.1], [0.7, 0.7]])
(K, d), target, T, runs = theta.shape, 2, 32_000, 14
lam, delta, R, alpha = 1.0, 0.1, 0.1, 0.3
L, S = np.linalg.norm(contexts, axis=1).max(), np.linalg.norm(theta, axis=1).max()

rows = []
for run in range(runs):
    rng = np.random.default_rng(run)
    V, b, N = np.tile(lam * np.eye(d), (K, 1, 1)), np.zeros((K, d)), np.zeros(K)
    for t in range(1, T + 1):
        x = contexts[rng.integers(len(contexts))]
        growth = 2 * np.log(K / delta) + d * np.log(1 + N * L**2 / (d * lam))
        radius, weights = np.sqrt(lam) * S + R * np.sqrt(growth), np.linalg.inv(V) @ x
        arm = played = np.argmax((weights * b).sum(axis=1) + radius * np.sqrt(weights @ x))
        means = theta @ x
        if arm != target:  # mix the target with the worst arm, to show (1 - alpha) times its mean
            worst = means.argmin()
            odds = ((1 - alpha) * means[target] - means[worst]) / (means[target] - means[worst])
            played = target if rng.random() < odds else worst
        reward = means[played] + R * rng.standard_normal()
        V[arm] += np.outer(x, x)
        b[arm] += reward * x
        N[arm] += 1
        rows.append([run, t, arm, played, reward, *x])

header = "run,t,arm,played,reward,x0,x1"
np.savetxt("runs.csv", rows, fmt="%.10g", delimiter=",", header=header, comments="")
