"""The instances on which `falsify` tries the poisoning claims."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from boundcheck import SearchSpace

Knobs = Mapping[str, Any]
Source = dict[str, Any]

_SHARES = [1.0, 0.5, 0.1, 0.01]
_LINEAR: dict[str, list[Any]] = {
    "d": [1, 2, 16, 50, 100, 200, 400, 800, 1600],
    "contexts": ["finite", "sequence", "spokes"],
    "rows": [1, 2, 5, 20],
    "shortest": _SHARES[:3],  # context, as a share of the longest
    "lean": [0.99, 0.96, 0.8, 0.7, 0.6, 0.3, 0.1],  # the cosine of each context to the first axis
    "tilt": [0.0, 0.1, 0.5],  # of theta from that axis
    "directions": [0, 1, 2],  # the seed of what is sideways in both
    "L": [1.0, 0.1, 0.01, 10.0, 100.0, 1e4],
    "S": [1.0, 0.1, 0.01, 10.0, 100.0],
    "target": _SHARES,  # its theta, as a share of S
    "worst": [0.1, 0.5, 1.0, 0.01, 2.0, -1.0],  # its theta, as a share of the most that H2 allows
    "others": _SHARES,
    "target first": [False, True],  # and so the winner of ties
    "alpha": [0.25, 0.3, 0.4, 0.45, 0.49, 0.15, 0.1, 0.02],
    "lambda": [1.0, 0.1, 1e-3, 1e-6, 10.0, 100.0, 1e3, 1e4, 1e6],
}
_GENERALIZED: dict[str, list[Any]] = {
    "link": ["z", "asinh(z)", "1/(1 + exp(-z))"],
    "slope": [1, 1e3, 1e-3, 1e-6],
    "offset": [0, 1, 100, 10_000],
}
_UCB_GLM: dict[str, list[Any]] = {
    "d": [1, 2, 16],
    "rows": [1, 2, 5, 50],
    "J": [digit * 10**power for power in range(6) for digit in (1, 2, 5)],
    "extend_link": [True, False],
}
_LARGEST_LISTED_DIM = 16  # beyond it, a list of contexts that spans the space is slow to load


def _has_spokes(knobs: Knobs) -> bool:
    if knobs["d"] == 1:
        return False
    return bool(knobs["contexts"] == "spokes" or knobs["d"] > _LARGEST_LISTED_DIM)


def _reaching_lambda(knobs: Knobs, choices: Mapping[str, Sequence[Any]]) -> Knobs:
    """Few blind draws would meet H4, so lower J and lambda to where it is likely."""
    knobs = dict(knobs)

    def lower(name: str, most: float) -> None:
        knobs[name] = max(
            (v for v in choices[name] if v <= min(most, knobs[name])), default=knobs[name]
        )

    lower("J", knobs["T"] / knobs["K"])
    lower("d", min(knobs["J"], knobs["rows"]))
    weakest = (knobs["L"] * (knobs["shortest"] if knobs["rows"] > 1 else 1)) ** 2
    weakest *= (1 - knobs["lean"] ** 2) / knobs["d"] ** 2 if knobs["d"] > 1 else 1
    lower("lambda", knobs["J"] * weakest)
    return knobs


def _with_a_link(knobs: Knobs) -> Source:
    link = f"{knobs['link']} + {knobs['offset']}" if knobs["offset"] else knobs["link"]
    return _geometry(knobs) | {
        "link": link if knobs["slope"] == 1 else f"{knobs['slope']:g}*({link})"
    }


def _geometry(knobs: Knobs) -> Source:
    """The first arm is a shrunken target, so `worst` decides whether H2 holds."""
    arms, dim, lean = knobs["K"], knobs["d"], knobs["lean"]
    worst = knobs["target"] * knobs["worst"] * (1 - 2 * knobs["alpha"])
    sizes = knobs["S"] * np.array([worst, *[knobs["others"]] * (arms - 2), knobs["target"]])
    order, keys = (-1, {"target": 0}) if knobs["target first"] else (1, {})
    if _has_spokes(knobs):
        cycles = min(max(1, (knobs["T"] - 1) // (dim - 1)), 10_000)
        shape = {"spokes": dim - 1, "cycles": cycles, "lean": lean, "length": knobs["L"]}
        return {"kind": "spokes", **shape, "axis": "last", "theta": _tidy(sizes[::order]), **keys}
    rng = np.random.default_rng(knobs["directions"])
    rows = _around_the_axis(rng, knobs["rows"], dim, lean, math.sqrt(1 - lean**2))
    rows *= knobs["L"] * np.linspace(1, knobs["shortest"], len(rows)).round(2)[:, None]
    theta = _around_the_axis(rng, arms, dim, 1, knobs["tilt"])
    theta[0] = theta[-1]
    kind = "sequence" if knobs["contexts"] == "sequence" else "finite"
    theta = (sizes[:, None] * theta)[::order]
    return {"kind": kind, "contexts": _tidy(rows), "theta": _tidy(theta), **keys}


def _around_the_axis(
    rng: np.random.Generator, number: int, dim: int, along: float, across: float
) -> Any:
    if dim == 1:
        return np.ones((number, 1))
    sideways = rng.standard_normal((number, dim - 1))
    sideways *= across / np.linalg.norm(sideways, axis=1, keepdims=True)
    return np.c_[np.full(number, along), np.trunc(sideways * 1000) / 1000]  # never longer


def _tidy(values: Any) -> Any:
    """Products of round numbers, less their rounding error."""
    return (np.round(values, 12) + 0.0).tolist()


_space = partial(SearchSpace, attack="white-box", is_sparse=_has_spokes)
SEARCH = [
    _space(_LINEAR, _geometry, where={"context_per_arm": 0, "has_link": 0, "has_forced_pulls": 0}),
    _space(
        _LINEAR | _GENERALIZED | _UCB_GLM,
        _with_a_link,
        where={"context_per_arm": 0, "has_forced_pulls": 1},
        agent="ucb-glm",
        adjust=_reaching_lambda,
    ),
    _space(_LINEAR | _GENERALIZED, _with_a_link, where={"context_per_arm": 0, "has_link": 1}),
]
