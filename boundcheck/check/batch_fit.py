"""The checker's own regressions on a trace, for the proof links that need a matrix.

They use QR on the pulled contexts and never read the agent's matrices, so a link that compares
them with the agent's numbers tests its estimator.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from boundcheck.check.regression import Fit, Regression
from boundcheck.check.rounds import Rounds, once_per_block
from boundcheck.sim.estimators.ridge import Ridge, prediction_terms
from boundcheck.sim.parts import Array
from boundcheck.sim.run import Run


def apparent_theta(run: Run) -> Array:
    """What the agent should learn: theta, or under attack theta_K and (1 - alpha) theta_K."""
    setting = run.setting
    if run.experiment.attack.name == "none":
        return run.instance.theta
    shrink = np.where(np.arange(setting.arms) == setting.target, 1, 1 - setting.alpha)
    return np.outer(shrink, run.instance.theta[setting.target])


def apparent_score(r: Rounds) -> Array:
    """The pulled arm's score under `apparent_theta`."""
    pulled = (
        r.contexts[np.arange(len(r.contexts)), r["arm"]] if r.contexts.ndim == 3 else r.contexts
    )
    return np.asarray(np.einsum("nd,nd->n", apparent_theta(r._run)[r["arm"]], pulled))


def surprise(r: Rounds) -> Array:
    return np.asarray(r["shown_reward"] - r._run.setting.link.true_means(apparent_score(r)))


@once_per_block
def regression(r: Rounds) -> Fit:
    run = r._run
    if "regression" not in r._carried:
        theta, earlier = run.instance.theta, run.warm_sums[:, :-1, :-1]
        if run.shares_theta:
            theta, earlier = theta[:1], earlier.sum(axis=0, keepdims=True)
        r._carried["regression"] = Regression(theta, run.setting.lam, earlier)
    fit = r._carried["regression"].add(r.contexts, r["arm"], r["shown_reward"], run.setting.arms)
    return Fit(*(values[:, :-1] for values in fit))


class _Factors:
    """Per arm, the first d rows of R in the QR of [contexts | bias | xi] under the prior's rows."""

    def __init__(self, run: Run) -> None:
        arms, dim, self._lam = run.setting.arms, run.setting.dim, run.setting.lam
        self._r = np.tile(np.eye(dim, dim + 2), (arms, 1, 1))
        self._r[:, :, -1] = -apparent_theta(run)
        self._r *= np.sqrt(self._lam)

    def add(self, arms: NDArray[np.int64], rows: Array) -> None:
        for arm in np.flatnonzero(np.bincount(arms)):
            stacked = np.vstack([rows[arms == arm], self._r[arm]])
            self._r[arm] = np.linalg.qr(stacked, mode="r")[: self._r.shape[1]]

    def measure(self, x: Array) -> dict[str, Array]:
        roots = self._r[:, :, :-2]
        leverage = []
        for root in roots:  # V = R'R, and the sum of x_k x_k' is V - lambda I
            half = solve_triangular(root, x, trans="T", check_finite=False)
            whole = solve_triangular(root, half, check_finite=False)
            leverage.append(half @ half - self._lam * whole @ whole)
        measures = {
            "leverage": np.array(leverage),
            "bias_projection": np.linalg.norm(self._r[:, :, -2], axis=1),
            "Q_direct": (self._r[:, :, -1] ** 2).sum(axis=1),
        }
        return {name: values[:, None] for name, values in measures.items()}


@once_per_block
def before_last_round(r: Rounds) -> Any:
    """Each arm's measures as the block's last round begins."""
    if "batch fit" not in r._carried:
        r._carried["batch fit"] = _Factors(r._run)
    factors, rows = r._carried["batch fit"], np.c_[r.contexts, r["bias"], surprise(r)]
    factors.add(r["arm"][:-1], rows[:-1])
    measures = factors.measure(r.contexts[-1])
    factors.add(r["arm"][-1:], rows[-1:])
    return measures


def bias_prediction_terms(r: Rounds) -> Array:
    """e^2/(1+s) in each round, for ridge regression on the responses `bias` (Tool B)."""
    if "bias ridge" not in r._carried:
        r._carried["bias ridge"] = Ridge(r._run.setting)
    terms, rows = np.zeros(len(r.contexts)), np.flatnonzero(r["non_target"])
    if len(rows):
        samples = r.contexts[rows], r["arm"][rows], r["bias"][rows]
        terms[rows] = prediction_terms(r._carried["bias ridge"], *samples)
    return terms
