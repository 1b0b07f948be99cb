"""The smoothed instances on which `falsify` tries the greedy claims."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from boundcheck import SearchSpace
from boundcheck.formulas import run

from .notation import GAUSSIAN, MULTI, SINGLE, TRUNCATED

_CHOICES: dict[str, list[Any]] = {
    "d": [1, 2, 16],
    "K": [2, 3, 5],
    "rewards": ["gaussian", "uniform"],
    "contexts": ["circle", "cancel", "fixed"],  # the adversary; the fixed means are all alike
    "sigma": [0.1, 0.3, 0.5, 1.0, 0.03, 0.003],
    "truncate": [0.0, 5.0, 3.0, 1.0],  # 0 for Gaussian perturbations
    "shared": [True, False],
    "S": [1.0, 0.5, 0.1, 0.01],
    "others": [1.0, 0.9, 0.7, 0.5, 0.1],  # their theta, as a share of the first arm's
    "fanned": [False, True],  # the arms' thetas point around the circle
    "across": [False, True],  # the first theta is at a right angle to the first mean
    "n": [0, *(digit * 10**power for power in range(8) for digit in (1, 3))],
}
# What a hypothesis about the kind of instance leaves of the choices. Few blind draws meet them all.
_NARROWING: dict[sp.Basic, dict[str, list[Any]]] = {
    SINGLE.condition: {"shared": [True]},
    MULTI.condition: {"shared": [False]},
    GAUSSIAN.condition: {"truncate": _CHOICES["truncate"][:1]},
    TRUNCATED.condition: {"truncate": _CHOICES["truncate"][1:]},
    sp.Eq(run.unit_means, 1): {"contexts": ["fixed"], "fanned": [False]},
}


def _environment(knobs: Mapping[str, Any]) -> dict[str, Any]:
    arms, dim = knobs["K"], knobs["d"]
    alike = np.tile(np.eye(1, dim), (arms, 1))
    angles = 2 * np.pi * np.arange(arms) / arms
    circle = np.column_stack([np.cos(angles), np.sin(angles)]) @ np.eye(2, dim)
    theta = np.trunc(circle * 1000) / 1000 if knobs["fanned"] else alike.copy()
    theta[1:] *= knobs["others"]
    theta = (knobs["S"] * np.roll(theta, int(knobs["across"]), axis=1)).round(12) + 0.0
    keys = {"kind": "smoothed", "sigma": knobs["sigma"], "adversary": knobs["contexts"]}
    keys |= {"arms": arms, "theta": theta[: 1 if knobs["shared"] else arms].tolist()}
    keys |= {"means": alike.tolist()} if knobs["contexts"] == "fixed" else {}
    return keys | ({"truncate": knobs["truncate"]} if knobs["truncate"] else {})


SEARCH = [
    SearchSpace(_CHOICES, _environment, where={"smoothed": 1}, agent="greedy", narrowing=_NARROWING)
]
