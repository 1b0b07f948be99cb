"""Searches along one parameter for the values at which a bound stays under a limit."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

LEAST_SEARCHED, MOST_SEARCHED = 1e-30, 1e30
_POINTS, _WHOLE_NUMBERS_TRIED, _BISECTIONS = 421, 30, 64


@dataclass(frozen=True)
class Obstacle:
    """Why a value of the parameter is no answer."""

    kind: Literal["limit", "hypothesis", "failure rate", "no value", "range"]
    hypotheses: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Span:
    least: float
    largest: float
    below: Obstacle | None
    """What rules out the values just below it. None where the search ends."""
    above: Obstacle | None


@dataclass(frozen=True, kw_only=True)
class Solution:
    """Where one claim's bound is under the limit, and the claim applies."""

    claim: str
    parameter: str
    under: str
    where: dict[str, float]
    """The parameters that were given as lists."""
    spans: list[Span]
    obstacles: list[Obstacle]
    """Each that the search met."""


def search(
    obstacle_at: Callable[[float], Obstacle | None], is_whole: bool
) -> tuple[list[Span], list[Obstacle]]:
    """A scan on a logarithmic scale, then bisection at each end of a span."""
    points = np.geomspace(LEAST_SEARCHED, MOST_SEARCHED, _POINTS)
    if is_whole:
        points = np.union1d(np.round(points), range(_WHOLE_NUMBERS_TRIED))
    found = {float(x): obstacle_at(float(x)) for x in points}

    def end(inside: float, outside: float | None) -> tuple[float, Obstacle | None]:
        if outside is None:
            return inside, None
        inside, outside = edge(lambda x: obstacle_at(x) is None, inside, outside, is_whole)
        return inside, obstacle_at(outside)

    def spans() -> Iterator[Span]:
        before, after = (
            dict(itertools.pairwise(order)) for order in (reversed(found.keys()), found.keys())
        )
        for is_met, group in itertools.groupby(found, lambda x: found[x] is None):
            if is_met:
                inside = list(group)
                least, below = end(inside[0], before.get(inside[0]))
                largest, above = end(inside[-1], after.get(inside[-1]))
                yield Span(least=least, largest=largest, below=below, above=above)

    obstacles = {repr(each): each for each in found.values() if each}
    return list(spans()), list(obstacles.values())


def edge(
    holds: Callable[[float], bool], inside: float, outside: float, is_whole: bool
) -> tuple[float, float]:
    """Narrows two values to neighbours, of which `holds` is still true of the first alone."""
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        if (middle := float(round(middle)) if is_whole else middle) in (inside, outside):
            break
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside, outside
