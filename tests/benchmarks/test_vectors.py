"""What a formula with vectors costs a round at K = 10 and d = 6, beside careful batched NumPy."""

import time

import numpy as np
import pytest

from boundcheck import check_scenario
from boundcheck.catalogue.preparing import prepare
from boundcheck.sim.run import Run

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


def checking(formula):
    claim = {"id": "a", "statement": f"{formula} <= 1e9", "when": "every round", "failure": 0}
    changes = {"conjecture": [claim | {"define": DEFINE}], "claims": ["a"]}
    options = {"horizon": ROUNDS, "runs": 1, "jobs": 1, "cache": False, "overrides": changes}
    return lambda: check_scenario("paper-white-box", **options)["a"].observed


def in_numpy(blocks):
    """norm(x, inv(W)) in each round, with lambda = 2."""
    norms, recent = [], np.zeros((WINDOW + 1, DIM))
    for x in blocks:
        recent = np.vstack([recent[-WINDOW - 1 :], x])
        sums = np.cumsum(recent[:, :, None] * recent[:, None, :], axis=0)
        windows = sums[WINDOW:-1] - sums[: -WINDOW - 1] + 2 * np.eye(DIM)
        solved = np.linalg.solve(windows, x[..., None])[..., 0]
        norms.append(np.sqrt(np.einsum("nd,nd->n", x, solved)))
    return np.concatenate(norms)


def test_formulas_with_vectors(note):
    run = Run(prepare("paper-white-box", horizon=ROUNDS), 0)
    blocks = [block.contexts for block in run.blocks(longest=2000)]
    plain = seconds(checking("reward"))
    costs = {"batched NumPy, for the first": seconds(lambda: in_numpy(blocks))}
    for formula in (
        "norm(x, inv(W))",
        "at_pulled(norm(context, inv(gram)))",
        "sum_rounds(norm(x, inv(W))**2)",
        "logdet(W)",
        "eigmin(W)",
        "norm(theta_hat - theta, gram)",
    ):
        costs[formula] = seconds(checking(formula)) - plain
    for what, cost in costs.items():
        note(f"{cost / ROUNDS * 1e6:5.1f} microseconds a round: {what}")
    total = checking("sum_rounds(norm(x, inv(W)))")()
    assert total == pytest.approx(in_numpy(blocks).sum(), rel=1e-9)  # so both do the same work
