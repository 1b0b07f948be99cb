"""Finds the horizons at which something starts and stops being true."""

from collections.abc import Callable

import numpy as np

from boundcheck.formulas.evaluation import Value

LONGEST_HORIZON_SEARCHED = 1e30


def first_horizon(is_informative: Callable[[Value], Value]) -> int | None:
    """Where the last informative stretch begins: a fine scan, then bisection."""
    horizons, informative = _scan(is_informative, 1)
    if not informative.any():
        return None
    first = int(np.flatnonzero(np.diff(informative.astype(int), prepend=0) == 1)[-1])
    return _first_where(is_informative, horizons[max(first - 1, 0)], horizons[first])


def last_horizon(is_informative: Callable[[Value], Value], start: float) -> int | None:
    """Where the informative stretch around `start` ends, or None if there is none or no end."""
    horizons, informative = _scan(is_informative, start)
    if informative.all() or not informative[0]:
        return None
    past = int(informative.argmin())
    return _first_where(lambda at: not is_informative(at), horizons[past - 1], horizons[past]) - 1


def _scan(is_informative: Callable[[Value], Value], start: float) -> tuple[Value, Value]:
    horizons = np.unique(np.ceil(np.geomspace(float(start), LONGEST_HORIZON_SEARCHED, 1000)))
    return horizons, np.broadcast_to(is_informative(horizons), horizons.shape)


def _first_where(holds: Callable[[float], Value], before: float, after: float) -> int:
    low, high = int(before), int(after)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(float(middle)) else (middle, high)
    return high
