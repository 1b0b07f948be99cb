"""Reads the core's observables that have no formula from a block's trace."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.formulas.evaluation import Value
from boundcheck.measure.regression import Fit, Regression
from boundcheck.measure.rounds import Rounds
from boundcheck.sim.trace import TOTALS


def _traced(field: str, rounds: Rounds) -> Value:
    return getattr(rounds._block.trace, field)


def _reported(field: str, row: int, rounds: Rounds) -> Value:
    beliefs = _traced(field, rounds)
    if not beliefs.shape[-1]:
        raise InputError(f"{rounds._name.spelling} needs the {field}'s method `interval`")
    return beliefs[row]


def _total(row: int, rounds: Rounds) -> Value:
    """An untraced block has only the totals at its end."""
    totals = _traced("totals", rounds)
    return totals[row] if totals.size else rounds._run.tally.totals[row]


def _round_number(rounds: Rounds) -> Value:
    block = rounds._block
    if not len(block.trace.arm):
        return float(block.last_round)
    return np.arange(block.done + 1.0, block.last_round + 1)


def _is(arms: Any, rounds: Rounds) -> Value:
    return (np.arange(len(rounds.theta))[:, None] == arms).astype(float)


def _context_norm(rounds: Rounds) -> Value:
    lengths = np.sqrt(np.einsum("...d,...d", rounds.contexts, rounds.contexts))
    return lengths.max(axis=1) if lengths.ndim == 2 else lengths


def _context(rounds: Rounds) -> Value:
    shown = rounds.shown_contexts
    return np.ascontiguousarray(shown.T if shown.ndim == 3 else shown.T[:, None])


def _theta(rounds: Rounds) -> Value:
    return (rounds.theta[:1] if rounds._run.shares_theta else rounds.theta).T[..., None]


def _of_the_warm_start(columns: Any, rounds: Rounds) -> Value:
    """Some columns of the sum of x v', where v is (x, reward, 1)."""
    sums = rounds._run.warm_sums[:, :-2, columns]
    return (sums.sum(axis=0, keepdims=True) if rounds._run.shares_theta else sums).T[..., None]


def _fitted(field: str, includes_the_round: bool, rounds: Rounds) -> Value:
    """One regression serves all four numbers. Arms that share theta share their samples."""
    run, is_a_vector = rounds._run, field == "coefficients"

    def start() -> Regression:
        theta, earlier = run.theta, run.warm_sums[:, :-1, :-1]
        if run.shares_theta:
            theta, earlier = theta[:1], earlier.sum(axis=0, keepdims=True)
        return Regression(theta, run.setting.lam, run.setting.arms, earlier, includes_the_round)

    def step(regression: Regression) -> Fit:
        samples = rounds.shown_contexts, rounds["arm"], rounds["shown_reward"]
        return regression.add(*samples, keeps_coefficients=is_a_vector)

    key = Regression, includes_the_round, is_a_vector
    return getattr(rounds._measurer.carried(key, start, step), field)


_FITS = {
    "ridge_estimate": "estimate",
    "ridge_norm": "norm",
    "log_det": "log_det",
    "ridge_error": "error",
    "theta_hat": "coefficients",
}
_BELIEFS = ("estimate", "width", "norm")

RECORDED: dict[str, Callable[[Rounds], Value]] = {
    "t": _round_number,
    "arm": partial(_traced, "arm"),
    "played": partial(_traced, "played"),
    "reward": partial(_traced, "reward"),
    "shown_reward": partial(_traced, "shown"),
    "score": partial(_traced, "scores"),
    "play_probability": partial(_traced, "probabilities"),
    "mean": lambda rounds: rounds.link(rounds["score"]),
    "_link": lambda rounds: np.float64(rounds["has_link"]),
    "is_target": lambda rounds: _is(rounds._run.setting.target, rounds),
    "is_pulled": lambda rounds: _is(rounds["arm"], rounds),
    "is_played": lambda rounds: _is(rounds["played"], rounds),
    "is_sample": lambda rounds: np.float64(1) if rounds._run.shares_theta else rounds["is_pulled"],
    "context": _context,
    "theta": _theta,
    "context_norm": _context_norm,
    "_warm_design": partial(_of_the_warm_start, slice(-2)),
    "_warm_moment": partial(_of_the_warm_start, -2),
    "_warm_rewards": lambda rounds: rounds._run.warm_sums[:, -1, -2, None],
    **{name: partial(_total, row) for row, name in enumerate(TOTALS)},
    **{name: partial(_reported, "agent", row) for row, name in enumerate(_BELIEFS)},
    **{
        f"attacker_{name}": partial(_reported, "attacker", row) for row, name in enumerate(_BELIEFS)
    },
    **{name: partial(_fitted, field, False) for name, field in _FITS.items()},
    **{f"after({name})": partial(_fitted, field, True) for name, field in _FITS.items()},
}
