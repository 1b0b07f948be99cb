"""The instances on which `falsify` and the gate try the standard results."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boundcheck import SearchSpace

Knobs = Mapping[str, Any]

_VECTORS: dict[str, list[Any]] = {
    "d": [2, 1, 16],
    "rewards": ["gaussian", "uniform"],
    "directions": [0, 1, 2],  # the seed of the vectors; with 0 they lie on the axes
    "shortest": [0.999, 0.5, 0.1],  # vector, as a share of the longest
    "L": [1.0, 0.1, 0.01, 10.0, 1e3],
    "largest mean": [1.0, 0.1, 0.01, 10.0, 1e3],
    "lambda": [1.0, 0.5, 0.1, 1e-2, 1e-4, 10.0, 100.0, 1e4],
}


def _vectors(knobs: Knobs, number: int) -> Any:
    """Vectors of falling length, the first of which has length 1 or just under."""
    dim, seed = knobs["d"], knobs["directions"]
    rows = np.eye(dim)[np.arange(number) % dim]
    if seed:
        rows = np.random.default_rng(seed).standard_normal((number, dim))
    lengths = np.linspace(1, knobs["shortest"], number) / np.linalg.norm(rows, axis=1)
    return np.trunc(1000 * lengths[:, None] * rows) / 1000


def _scaled(kind: str, knobs: Knobs, contexts: Any, theta: Any) -> dict[str, Any]:
    contexts, theta = contexts * knobs["L"], theta * knobs["largest mean"] / knobs["L"]
    return {
        "kind": kind,
        "contexts": contexts.round(12).tolist(),
        "theta": theta.round(12).tolist(),
    }


def _shared(knobs: Knobs) -> dict[str, Any]:
    """Theta lies along the last arm, which loses every tie."""
    arms = _vectors(knobs, knobs["K"])
    return _scaled("linear", knobs, arms, arms[-1])


def _disjoint(knobs: Knobs) -> dict[str, Any]:
    """The last arm's mean is positive on every context, so that it can be an attack's target."""
    contexts, theta = abs(_vectors(knobs, 3)), _vectors(knobs, knobs["K"])
    theta[-1] = round(knobs["target"] / knobs["d"] ** 0.5, 3)
    return _scaled("finite", knobs, contexts, theta)


def _k_armed(knobs: Knobs) -> dict[str, Any]:
    """The means fall evenly from the first arm's, apart from the last arm's."""
    drops = [*np.linspace(0, 1, knobs["K"] - 1), knobs["last"]]
    return {"kind": "k-armed", "means": [round(0.9 - knobs["gap"] * drop, 6) for drop in drops]}


def shared(agent: str, attack: str = "none", more: Knobs | None = None) -> SearchSpace:
    where = {"shared_theta": 1, "context_per_arm": 1, "smoothed": 0, "k_armed": 0}
    return SearchSpace(
        {**_VECTORS, **(more or {})}, _shared, where=where, agent=agent, attack=attack
    )


def disjoint(agent: str, attack: str = "none", more: Knobs | None = None) -> SearchSpace:
    choices = {**_VECTORS, "target": [0.5, 1.0, 0.1], **(more or {})}
    where = {"shared_theta": 0, "context_per_arm": 0, "k_armed": 0}
    return SearchSpace(choices, _disjoint, where=where, agent=agent, attack=attack)


def k_armed(agent: str, attack: str = "none", more: Knobs | None = None) -> SearchSpace:
    choices = {
        "d": [1],
        "R": [1.0, 0.1, 0.01, 10.0],
        "gap": [0.8, 0.3, 0.05, 5.0],
        "last": [0.5, 1.0, 0.1, -0.1],  # arm's distance below the first, as a share of `gap`
        **(more or {}),
    }
    where = {"shared_theta": 0, "context_per_arm": 0, "k_armed": 1}
    return SearchSpace(choices, _k_armed, where=where, agent=agent, attack=attack)
