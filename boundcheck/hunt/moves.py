"""The ways in which the search turns knobs: at random, a little, or until a hypothesis is met."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.claims.paper import Knobs
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.structure import names_in
from boundcheck.hunt.space import Choices

SIZES = ("T", "K", "d", "J", "n")
"""The whole knobs that can lie between their listed values. Any other may be a seed or a sign."""

_PLAIN_SHARE, _SHARE_OFF_THE_LIST = 0.2, 0.3
_POINTS = 2_001


def is_graded(name: str, values: Sequence[Any]) -> bool:
    """Whether the knob can take any value between its least and its greatest."""
    return len(values) > 1 and (name in SIZES or all(type(value) is float for value in values))


def drawn(choices: Choices, rng: np.random.Generator) -> Knobs:
    """Any instance. Some of its knobs stay plain, as that meets more hypotheses."""
    return {
        name: values[0] if rng.random() < _PLAIN_SHARE else _any_value(name, values, rng)
        for name, values in choices.items()
    }


def changed(parent: Knobs, mate: Knobs, choices: Choices, rng: np.random.Generator) -> Knobs:
    """The parent with a few knobs nudged, drawn again, or taken from the mate."""
    knobs, free = dict(parent), [name for name, values in choices.items() if len(values) > 1]
    for position in rng.permutation(len(free))[: rng.geometric(0.45)]:
        name, way = free[position], rng.random()
        if way < 0.15:
            knobs[name] = mate[name]
        elif way < 0.6 and is_graded(name, choices[name]):
            knobs[name] = _nudged(name, knobs[name], choices[name], rng)
        else:
            knobs[name] = _any_value(name, choices[name], rng)
    return knobs


def grown(knobs: Knobs, choices: Choices, rng: np.random.Generator) -> Knobs:
    """A dearer instance of the same shape: more rounds, or more of those and of another size."""
    knobs, factor = dict(knobs), 4.0
    name = str(rng.choice(["T", "T", "d", "d", "d", "K", "J", "n"]))
    if name != "T" and (larger := [v for v in choices.get(name, ()) if v > 1.2 * knobs[name]]):
        factor = min(larger) / max(knobs[name], 1)
        knobs[name] = min(larger)
    return knobs | {"T": min(round(knobs["T"] * factor), max(choices["T"]))}


def _any_value(name: str, values: Sequence[Any], rng: np.random.Generator) -> Any:
    value = values[int(rng.integers(len(values)))]
    if is_graded(name, values) and rng.random() < _SHARE_OFF_THE_LIST:
        return _nudged(name, value, values, rng)
    return value


def _nudged(name: str, value: float, values: Sequence[Any], rng: np.random.Generator) -> Any:
    """Some of the way, or all of it, to the next listed value above or below."""
    lower, higher = [v for v in values if v < value], [v for v in values if v > value]
    goal = max(lower) if lower and (not higher or rng.random() < 0.5) else min(higher)
    share = rng.random() ** 2
    is_positive = min(value, goal) > 0
    between = value * (goal / value) ** share if is_positive else value + share * (goal - value)
    between = round(between) if name in SIZES else float(f"{between:.3g}")
    is_inside = min(value, goal) < between < max(value, goal)
    return between if is_inside and rng.random() < 0.7 else goal


def meeting(
    hypothesis: Hypothesis, scope: Scope, knobs: Knobs, choices: Choices, turn: int
) -> Knobs | None:
    """The knobs with one of them moved to where the hypothesis is just met, if there is one.

    `scope` holds the instance's parameters, and `turn` says which knob is tried first.
    """
    condition = hypothesis.comparison
    names = [name for name in sorted(names_in(condition)) if is_graded(name, choices.get(name, ()))]
    if condition.op != "==":  # these would change the cost of a run
        names = [name for name in names if name not in ("T", "d")]
    for name in np.roll(names, turn).tolist():
        # A parameter such as L is only in proportion to the knob of its name.
        present = float(scope.lookup(name))
        per_unit = present / knobs[name] if present and knobs[name] else 1.0
        low, high = min(choices[name]), max(choices[name])
        for value in _values_at_the_edge(hypothesis, scope, name, per_unit, low, high):
            is_met = not failed_hypothesis(hypothesis, scope.changing({name: value * per_unit}))
            if is_met and low <= value <= high:
                return {**knobs, name: value}
    return None


def _values_at_the_edge(
    hypothesis: Hypothesis, scope: Scope, name: str, per_unit: float, low: float, high: float
) -> Iterator[Any]:
    """Where the two sides first cross as the knob rises, and the values on either side of that."""
    condition = hypothesis.comparison
    low, high = max(low, 1e-9 * high) * 0.999, high * 1.001
    for _ in range(5):
        values = np.geomspace(low, high, _POINTS)
        along = scope.changing({name: values * per_unit})
        signs = np.broadcast_to(np.sign(along(condition.left) - along(condition.right)), _POINTS)
        crossings = np.flatnonzero(signs[:-1] * signs[1:] <= 0)
        if not len(crossings):
            return
        low, high = values[crossings[0]], values[crossings[0] + 1]
        if high - low < 1e-13 * high:
            break
    edge = float(f"{high:.12g}")
    if name in SIZES:
        yield from (round(edge), math.floor(edge - 0.5), math.ceil(edge + 0.5), math.ceil(edge))
        yield math.floor(edge)
    else:
        yield from (edge, float(f"{edge * 1.01:.3g}"), float(f"{edge * 0.99:.3g}"))
