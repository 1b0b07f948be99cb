from types import SimpleNamespace

import mpmath
import numpy as np
import pytest

from boundcheck import Ridge


def ridge(dim, lam):
    known = {"dim": dim, "lam": lam, "specialised": True}
    return Ridge(SimpleNamespace(per_arm=lambda one: np.array([one] * 2), **known))


@pytest.mark.parametrize(
    ("x", "times", "lam"), [((0.6, 0.8), 20_000, 1e-8), ((3e8, 7e8), 2, 1.0)], ids=["tiny", "huge"]
)
@pytest.mark.parametrize("padding", [0, 13], ids=["unrolled", "looped"])
def test_stays_exact_where_sherman_morrison_does_not(x, times, lam, padding):
    x = np.pad(x, (0, padding))
    estimator = ridge(len(x), lam)
    for _ in range(times):
        estimator.update(x, 1, 0.5)
    with mpmath.workdps(60):
        column = mpmath.matrix(x[:2].tolist())
        inverse = (lam * mpmath.eye(2) + times * column * column.T) ** -1
        variance = float((column.T * inverse * column)[0])
    assert estimator.norm(x, 1) ** 2 == pytest.approx(variance, rel=1e-9)
    assert estimator.predict(x, 1) == pytest.approx(0.5 * times * variance, rel=1e-9)
    assert estimator.samples.tolist() == [0, times]


@pytest.mark.parametrize("dim", [2, 15])
def test_matches_a_batch_fit_on_sparse_and_dense_samples(dim):
    rng = np.random.default_rng(0)
    xs, ys = rng.normal(size=(60, dim)) * (rng.random((60, dim)) < 0.6), rng.normal(size=60)
    estimator = ridge(dim, 0.3)
    for x, y in zip(xs, ys, strict=True):
        estimator.update(x, 0, y)
    matrix, x = 0.3 * np.eye(dim) + xs.T @ xs, rng.normal(size=dim)
    assert estimator.theta[0] == pytest.approx(np.linalg.solve(matrix, xs.T @ ys))
    assert estimator.norm(x, 0) ** 2 == pytest.approx(x @ np.linalg.solve(matrix, x))


@pytest.mark.parametrize(("length", "arm"), [(3, 0), (2, 2), (2, -1)])
def test_misuse_is_an_error_and_not_a_stray_write(length, arm):
    with pytest.raises(IndexError):
        ridge(2, 1.0).update(np.ones(length), arm, 1.0)
