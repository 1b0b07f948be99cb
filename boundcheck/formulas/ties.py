"""Decides in high precision on which side of a number a formula lies, where doubles cannot."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from boundcheck.formulas.enclosure import Enclosure
from boundcheck.formulas.intervals import Interval, between, point
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import is_condition
from boundcheck.formulas.terms import Term, remembered, unique

ONE_ROUNDING = 2 * np.finfo(float).eps  # relative; it allows for log, exp and the like
_SAMPLES = 3
_UNDERFLOWING = 1e-290  # below it, a computed value may have lost any number of digits


def side_of_a_tie(term: Term, level: Any, is_tie: Any, value_of: Callable[[Term], Any]) -> Any:
    """Where `is_tie`, 1 if the term is surely above the level, -1 if surely below, or else 0.

    High precision is slow, and nearly every tie is a true one. So the first, the middle and the
    last are tried, and the others only if one of those is no true tie.
    """
    if not is_tie.any():
        return np.int8(0)
    inputs = [value_of(each) for each in _taken_as_given(term)]
    is_tie, *columns = np.broadcast_arrays(is_tie, level, *inputs)
    places = np.flatnonzero(is_tie)

    def side_at(place: Any) -> int:
        return _side(term, *[float(column.flat[place]) for column in columns])

    if not any(map(side_at, places[np.linspace(0, len(places) - 1, _SAMPLES, dtype=int)])):
        return np.int8(0)
    sides = np.zeros(is_tie.shape, np.int8)
    sides.flat[places] = list(map(side_at, places))
    return sides


@remembered
def _taken_as_given(term: Term) -> tuple[Term, ...]:
    """The names, and the other parts that intervals have no rule for."""
    if term.op == "number":
        return ()
    if term.op == "named":
        return _taken_as_given(term.args[0])
    if row_of(term).interval is None and term.op != "if" and not is_condition(term):
        return (term,)
    return unique(each for part in term.args for each in _taken_as_given(part))


@functools.lru_cache(maxsize=4096)
def _side(term: Term, level: float, *values: float) -> int:
    given = dict(zip(_taken_as_given(term), map(_around, values), strict=True))
    found, exact_level = Enclosure(given.get)(term), point(Fraction(level))
    return 0 if found is None else exact_level.is_below(found) - found.is_below(exact_level)


def _around(value: float) -> Interval | None:
    """A short decimal is what somebody typed. Any other double was rounded."""
    if not np.isfinite(value):
        return None
    if 0 < abs(value) < _UNDERFLOWING:
        return between(-_UNDERFLOWING, _UNDERFLOWING)
    if value.is_integer() or float(f"{value:.12g}") == value:
        return point(Fraction(repr(value)))
    error = Fraction(4 * ONE_ROUNDING) * abs(Fraction(value))
    return Interval(Fraction(value) - error, Fraction(value) + error)
