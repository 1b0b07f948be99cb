"""What a formula with vectors costs a round at K = 10 and d = 6, beside careful batched NumPy."""

import time

import numpy as np

from boundcheck import check_scenario

ROUNDS, DIM, WINDOW = 200_000, 6, 50
DEFINE = {
    "x": "at_pulled(context)",
    "W": f"lambda*identity + sum_before(outer(x, x), window={WINDOW})",
}


def seconds(work):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(3))


def checking(statement):
    claim = {
        "id": "a",
        "statement": statement,
        "when": "every round",
        "failure": 0,
        "define": DEFINE,
    }
    changes = {"conjecture": [claim], "claims": ["a"]}
    options = {"horizon": ROUNDS, "runs": 1, "jobs": 1, "cache": False, "overrides": changes}
    return seconds(lambda: check_scenario("paper-white-box", **options))


def in_numpy():
    for x in np.random.default_rng(0).random((ROUNDS // 2000, 2000, DIM)):
        sums = np.cumsum(x[:, :, None] * x[:, None, :], axis=0)
        sums[WINDOW:] -= sums[:-WINDOW].copy()
        solved = np.linalg.solve(sums + np.eye(DIM), x[..., None])[..., 0]
        np.sqrt(np.einsum("nd,nd->n", x, solved))


def test_formulas_with_vectors(capsys):
    plain = checking("reward <= 1e9")
    costs = {"batched NumPy, for the first": seconds(in_numpy)}
    for formula in (
        "norm(x, inv(W))",
        "at_pulled(norm(context, inv(gram)))",
        "sum_rounds(norm(x, inv(W))**2)",
        "logdet(W)",
        "eigmin(W)",
        "norm(theta_hat - theta, gram)",
    ):
        costs[formula] = checking(f"{formula} <= 1e9") - plain
    with capsys.disabled():
        for what, cost in costs.items():
            print(f"\n{cost / ROUNDS * 1e6:5.1f} microseconds a round: {what}", end="")
    assert min(costs.values()) > 0
