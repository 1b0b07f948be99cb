"""The instances that are searched: a ladder of round values for each knob.

Every ladder starts with its plainest value, so shrinking an instance is stepping down.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp

from boundcheck.check.falsify import smoothed
from boundcheck.claims.claim import Hypothesis
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import names_in

Knobs = Mapping[str, Any]
Ladders = dict[str, list[Any]]
Source = dict[str, Any]
"""A scenario, as TOML would give it."""

GIVEN = "given"
"""The value of the knob `contexts` that keeps the starting scenario's environment."""

_ONE_TWO_FIVE = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]
_SHARES = [1.0, 0.5, 0.1, 0.01]

# Knobs that are a parameter have its name. Each dimension up to 12 would cost a compilation.
_SIZES: Ladders = {
    "T": _ONE_TWO_FIVE[3:],
    "d": [1, 2, 16, 50, 100, 200, 400],
    "K": [2, 3, 5, 10, 20],
    "delta": [0.1, 0.2, 0.4, 0.05, 0.01, 0.001],
    "R": [0.0, 0.01, 0.1, 1.0, 10.0, 100.0],
    "rewards": ["gaussian", "uniform", "bernoulli"],
}
_POISONING: Ladders = {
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
_GENERALIZED: Ladders = {
    "link": ["z", "asinh(z)", "1/(1 + exp(-z))"],
    "slope": [1, 1e3, 1e-3, 1e-6],
    "offset": [0, 1, 100, 10_000],
}
_UCB_GLM: Ladders = {
    "d": [1, 2, 16],
    "rows": [1, 2, 5, 50],
    "J": _ONE_TWO_FIVE[:18],
    "extend_link": [True, False],
}
_LARGEST_LISTED_DIM = 16  # beyond it, a list of contexts that spans the space is slow to load
_KEYS = {
    "T": ("horizon",),
    "delta": ("agent", "delta"),
    "lambda": ("agent", "lambda"),
    "J": ("agent", "forced_pulls"),
    "extend_link": ("agent", "extend_link"),
    "n": ("agent", "warm_start"),
    "alpha": ("attack", "alpha"),
    "attack": ("attack", "kind"),
}
_ENVIRONMENT_KEYS: dict[str, tuple[str, ...]] = {
    "R": ("environment", "noise"),
    **{name: ("environment", name) for name in ("rewards", "link", "sigma", "truncate")},
}


def ladders_for(model: str | None, has_forced_pulls: bool = False) -> Ladders:
    ladders = _SIZES | (smoothed.LADDERS if model == "smoothed" else _POISONING)
    ladders |= _GENERALIZED if model == "generalized" else {}
    ladders |= _UCB_GLM if has_forced_pulls and model == "generalized" else {}
    return {name: list(values) for name, values in ladders.items()}


def narrow(ladders: Ladders, hypotheses: Sequence[Hypothesis]) -> None:
    """Apply each hypothesis about one knob to its ladder, and add the value at its edge."""
    for hypothesis in hypotheses:
        for name, values in smoothed.KINDS.get(hypothesis.condition, {}).items():
            ladders[name] = [value for value in ladders[name] if value in (*values, GIVEN)]
    single = [h.condition for h in hypotheses if len(names_in(h.condition)) == 1]
    single = [condition for condition in single if names_in(condition) <= ladders.keys()]
    for condition in single:
        if set(map(type, condition.args)) & {sp.Symbol} and (edges := _numbers(condition)):
            add_rung(ladders, names_in(condition).pop(), edges[0])
    for condition in single:
        [name] = names_in(condition)
        ladders[name] = [v for v in ladders[name] if Scope({name: v}.__getitem__)(condition)]


def _numbers(condition: sp.Basic) -> list[float]:
    return [float(side) for side in condition.args if side.is_number]


def add_rung(ladders: Ladders, name: str, value: float) -> None:
    ladder = ladders[name]
    is_whole = type(ladder[0]) is int
    rung = math.ceil(value) if is_whole else value
    if rung not in ladder and rung > 0:
        ladders[name] = sorted([*ladder, rung]) if is_whole else [*ladder, rung]


def fixed_by(overrides: Iterable[str], source: Source) -> dict[str, Any]:
    """The knobs that these keys take over, with their values in the overridden scenario."""
    paths = {tuple(key.lower().split(".")) for key in overrides}
    keys = _KEYS | _ENVIRONMENT_KEYS
    fixed = knobs_of(source, {name: path for name, path in keys.items() if path in paths})
    return fixed | ({"slope": 1, "offset": 0} if "link" in fixed else {})


def knobs_of(source: Source, keys: Mapping[str, tuple[str, ...]] = _KEYS) -> dict[str, Any]:
    """The knobs whose values a scenario states."""
    found = {}
    for name, (*section, key) in keys.items():
        table = source.get(section[0], {}) if section else source
        if key in table:
            found[name] = table[key]
    return found


def build(knobs: Knobs, base: Source) -> Source:
    """`base` with these knobs set."""
    source = base | {role: dict(base.get(role, {})) for role in ("agent", "attack")}
    for name, (*section, key) in _KEYS.items():
        if name in knobs:
            (source[section[0]] if section else source)[key] = knobs[name]
    if knobs["contexts"] != GIVEN:
        geometry = smoothed.environment if "sigma" in knobs else _geometry
        source["environment"] = geometry(knobs) | _rewards(knobs)
    return source


def has_spokes(knobs: Knobs) -> bool:
    if knobs["contexts"] == GIVEN or knobs["d"] == 1:
        return False
    return bool(knobs["contexts"] == "spokes" or knobs["d"] > _LARGEST_LISTED_DIM)


def lowered(knobs: Knobs, ladders: Ladders, name: str, most: float) -> Knobs:
    """With the knob at its highest value that is at most `most`, if it is higher and has one."""
    values = [value for value in ladders[name] if value <= most]
    return {**knobs, name: max(values)} if values and knobs[name] > most else knobs


def reaching_lambda(knobs: Knobs, ladders: Ladders) -> Knobs:
    """Few blind draws would meet H4, so lower J and lambda to where it is likely."""
    if "J" not in knobs or knobs["contexts"] == GIVEN:
        return knobs
    knobs = lowered(knobs, ladders, "J", knobs["T"] / knobs["K"])
    knobs = lowered(knobs, ladders, "d", min(knobs["J"], knobs["rows"]))
    weakest = (knobs["L"] * (knobs["shortest"] if knobs["rows"] > 1 else 1)) ** 2
    weakest *= (1 - knobs["lean"] ** 2) / knobs["d"] ** 2 if knobs["d"] > 1 else 1
    return lowered(knobs, ladders, "lambda", knobs["J"] * weakest)


def _rewards(knobs: Knobs) -> Source:
    keys: Source = {} if knobs["rewards"] == "gaussian" else {"rewards": knobs["rewards"]}
    if knobs["R"] and knobs["rewards"] != "bernoulli":
        keys["noise"] = knobs["R"]
    if "link" in knobs:
        link = knobs["link"] + f" + {knobs['offset']}" * bool(knobs["offset"])
        keys["link"] = link if knobs["slope"] == 1 else f"{knobs['slope']:g}*({link})"
    return keys


def _geometry(knobs: Knobs) -> Source:
    """The first arm is a shrunken target, so `worst` decides whether H2 holds."""
    arms, dim, lean = knobs["K"], knobs["d"], knobs["lean"]
    worst = knobs["target"] * knobs["worst"] * (1 - 2 * knobs["alpha"])
    sizes = knobs["S"] * np.array([worst, *[knobs["others"]] * (arms - 2), knobs["target"]])
    order, keys = (-1, {"target": 0}) if knobs["target first"] else (1, {})
    if has_spokes(knobs):
        cycles = min(max(1, (knobs["T"] - 1) // (dim - 1)), 10_000)
        shape = {"spokes": dim - 1, "cycles": cycles, "lean": lean, "length": knobs["L"]}
        return {"kind": "spokes", **shape, "theta": _tidy(sizes[::order]), **keys}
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
