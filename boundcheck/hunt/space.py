"""The knobs that the falsifier turns, and how they become a scenario.

A paper's SearchSpace adds its own knobs to those here. Each knob's choices start with the plainest
value, so shrinking an instance is stepping down.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.paper import Knobs, SearchSpace
from boundcheck.formulas.evaluation import Scope, value_of_a_constant
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import Term
from boundcheck.scenarios.schema import Scenario

Choices = dict[str, list[Any]]
Source = dict[str, Any]
"""A scenario, as TOML would give it."""

GIVEN = "given"
"""The value of the knob `contexts` that keeps the starting scenario's environment."""

_VECTORS_FOR_AN_ARM = 4  # for an adversary to pick from

# Knobs that are a parameter have its name.
_SIZES: Choices = {
    "T": [digit * 10**power for power in range(1, 10) for digit in (1, 2, 5)],
    "d": [1, 2, 16, 50, 100, 200, 400],
    "K": [2, 3, 5, 10, 20],
    "delta": [0.1, 0.2, 0.4, 0.05, 0.01, 0.001],
    "R": [0.0, 0.01, 0.1, 1.0, 10.0, 100.0],
    "rewards": ["gaussian", "uniform", "bernoulli"],
    "contexts": ["searched"],
}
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


def _shared_theta(knobs: Knobs) -> Source:
    """Arms of different lengths around the first axis, and a theta at some angle to it."""
    arms, dim, rng = knobs["K"], knobs["d"], np.random.default_rng(knobs["directions"])
    vectors = (
        rng.standard_normal((arms + 1, dim))
        if knobs["directions"]
        else np.eye(dim)[np.arange(arms + 1) % dim]
    )
    vectors = np.trunc(1000 * vectors / np.linalg.norm(vectors, axis=1, keepdims=True)) / 1000
    rows = knobs["L"] * vectors[:arms] * np.linspace(1, knobs["shortest"], arms).round(3)[:, None]
    theta = knobs["S"] * knobs["sign"] * vectors[arms - 1]
    return {
        "kind": "linear",
        "contexts": rows.round(12).tolist(),
        "theta": theta.round(12).tolist(),
    }


STANDARD = SearchSpace(
    {
        "d": [1, 2, 16],
        "rewards": ["gaussian", "uniform"],
        "directions": [0, 1, 2],  # the seed of the vectors; with 0 they lie on the axes
        "shortest": [0.999, 0.5, 0.1],  # arm, as a share of the longest
        "sign": [1, -1],  # of theta, which lies along the last arm
        "L": [1.0, 0.1, 0.01, 10.0, 1e3],
        "S": [1.0, 0.1, 1e-3, 10.0, 100.0],
        "lambda": [1.0, 0.5, 0.1, 1e-2, 1e-4, 10.0, 100.0, 1e4, 1e6],
    },
    _shared_theta,
    where={"shared_theta": 1, "context_per_arm": 1, "smoothed": 0},
)
"""The standard linear bandit, for a claim about a shared theta whose paper has no space."""


def choices_of(space: SearchSpace | None) -> Choices:
    """With no space, only what lies outside the environment is searched."""
    if space is None:
        return {"T": _SIZES["T"].copy(), "delta": _SIZES["delta"].copy(), "contexts": []}
    return {name: list(values) for name, values in {**_SIZES, **space.choices}.items()}


def plainest_of(space: SearchSpace) -> Knobs:
    return {name: values[0] for name, values in choices_of(space).items()}


def narrow(choices: Choices, hypotheses: Sequence[Hypothesis], space: SearchSpace | None) -> None:
    """Apply each hypothesis about one knob to its choices, and add the value at its edge."""
    narrowing = {term_of(key): kept for key, kept in space.narrowing.items()} if space else {}
    for hypothesis in hypotheses:
        for name, values in narrowing.get(hypothesis.comparison, {}).items():
            choices[name] = [value for value in choices[name] if value in (*values, GIVEN)]
    single = [h.comparison for h in hypotheses if len(names_in(h.comparison)) == 1]
    single = [condition for condition in single if names_in(condition) <= choices.keys()]
    for condition in single:
        [name] = names_in(condition)
        if any(side.op == "name" for side in condition.args) and (edges := _numbers(condition)):
            add_choice(choices, name, edges[0])
    for condition in single:
        [name] = names_in(condition)
        choices[name] = [v for v in choices[name] if Scope({name: v}.__getitem__)(condition)]


def _numbers(condition: Term) -> list[float]:
    return [value_of_a_constant(side) for side in condition.args if not names_in(side)]


def add_choice(choices: Choices, name: str, value: float) -> None:
    values = choices[name]
    is_whole = type(values[0]) is int
    choice = math.ceil(value) if is_whole else value
    if choice not in values and choice > 0:
        choices[name] = sorted([*values, choice]) if is_whole else [*values, choice]


def fixed_by(overrides: Iterable[str], scenario: Scenario) -> dict[str, Any]:
    """The knobs that these keys take over, with their values in the overridden scenario."""
    paths = {tuple(key.lower().split(".")) for key in overrides}
    keys = _KEYS | _ENVIRONMENT_KEYS
    return knobs_of(scenario, {name: path for name, path in keys.items() if path in paths})


def knobs_of(scenario: Scenario, keys: Mapping[str, tuple[str, ...]] = _KEYS) -> dict[str, Any]:
    """The knobs whose values a scenario states."""
    sections = {path[0] for path in keys.values()}  # an environment's tables may be large
    source = scenario.model_dump(include=sections, by_alias=True, exclude_none=True)
    found = {}
    for name, (*section, key) in keys.items():
        table = source[section[0]] if section else source
        if key in table:
            found[name] = table[key]
    return found


def build(knobs: Knobs, base: Source, space: SearchSpace | None) -> Source:
    """`base` with these knobs set. A knob such as "agent.scale" sets that key."""
    source = base | {role: dict(base.get(role, {})) for role in ("agent", "attack")}
    for name, value in knobs.items():
        *section, key = _KEYS.get(name, name.split("."))
        if name in _KEYS or section in (["agent"], ["attack"]):
            (source[section[0]] if section else source)[key] = value
    if space and knobs["contexts"] != GIVEN:
        rewards = {} if knobs["rewards"] == "gaussian" else {"rewards": knobs["rewards"]}
        noise = {"noise": knobs["R"]} if knobs["R"] and knobs["rewards"] != "bernoulli" else {}
        source["environment"] = {**rewards, **noise, **_environment(knobs, space)}
    return source


def lists_contexts(space: SearchSpace | None) -> bool:
    """Whether its plainest instance has a list of contexts, among which an adversary can pick."""
    return space is not None and _is_listed(space.environment(plainest_of(space)))


def _is_listed(environment: Mapping[str, Any]) -> bool:
    is_of_the_kind = environment.get("kind") in ("finite", "sequence", "linear")
    return is_of_the_kind and "contexts" in environment and "weights" not in environment


def _environment(knobs: Knobs, space: SearchSpace) -> Mapping[str, Any]:
    environment = space.environment(knobs)
    if not (knobs.get("adapt") and _is_listed(environment)):
        return environment
    if environment["kind"] != "linear":
        return {**environment, "kind": "finite", "adapt": knobs["adapt"]}
    larger = space.environment({**knobs, "K": _VECTORS_FOR_AN_ARM * knobs["K"]})
    return {**larger, "arms": knobs["K"], "adapt": knobs["adapt"]}


def lowered(knobs: Knobs, choices: Choices, name: str, most: float) -> Knobs:
    """With the knob at its highest value that is at most `most`, if it is higher and has one."""
    values = [value for value in choices[name] if value <= most]
    return {**knobs, name: max(values)} if values and knobs[name] > most else knobs
