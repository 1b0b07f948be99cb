"""Decides in high precision what doubles cannot: a tie, or a value beyond their range."""

import functools
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from boundcheck.formulas.enclosure import Enclosure
from boundcheck.formulas.intervals import Interval, between, point
from boundcheck.formulas.kinds import has_vectors
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import is_condition
from boundcheck.formulas.terms import Term, remembered, unique

ONE_ROUNDING = 2 * np.finfo(float).eps  # relative; it allows for log, exp and the like
_UNDERFLOWING = 1e-290  # below it, a computed value may have lost any number of digits
_MOST_RECOMPUTED = 200  # values of one array

Measure = Callable[[Term], tuple[Any, Any]]
"""A term's values, and how far off each may be."""


def side_of_a_tie(term: Term, level: Any, is_tie: Any, measure: Measure) -> Any:
    """Where `is_tie`, 1 if the term is surely above the level, -1 if surely below, or else 0.

    High precision is slow, and nearly every tie is a true one. So it is first tried where each
    input is least and greatest, and elsewhere only if one of those is no true tie.
    """
    if not is_tie.any() or has_vectors(term):  # linear algebra has no such precision
        return np.int8(0)
    is_tie, rows = _inputs_where(is_tie, term, measure, level)

    def side_at(row: Any) -> int:
        found, exact_level = _enclosed(term, *row[1:].tolist()), point(Fraction(row[0]))
        return 0 if found is None else exact_level.is_below(found) - found.is_below(exact_level)

    if not any(map(side_at, rows[[*{*rows.argmin(axis=0), *rows.argmax(axis=0)}]])):
        return np.int8(0)
    sides = np.zeros(is_tie.shape, np.int8)
    sides[is_tie] = list(map(side_at, rows))
    return sides


def recomputed(term: Term, value: Any, is_lost: Any, measure: Measure) -> Any:
    """With high precision where a part of it left the range of doubles, or else with NaN there."""
    is_lost, rows = _inputs_where(is_lost, term, measure, value)

    def value_at(row: Any) -> float:
        found = _enclosed(term, *row[1:].tolist())
        if found is None or not found.is_finite or abs(found).high > sys.float_info.max:
            return np.nan
        return float(found.middle) if found.high - found.low <= abs(found).low / 10**9 else np.nan

    values = np.array(np.broadcast_to(value, is_lost.shape))
    values[is_lost] = list(map(value_at, rows)) if len(rows) <= _MOST_RECOMPUTED else np.nan
    return values[()]


def _inputs_where(is_chosen: Any, term: Term, measure: Measure, first: Any) -> tuple[Any, Any]:
    """A row for each chosen place: `first`, and then each input's value and error."""
    inputs = [each for given in _taken_as_given(term) for each in measure(given)]
    is_chosen, *columns = np.broadcast_arrays(is_chosen, first, *inputs)
    return is_chosen, np.array([column[is_chosen] for column in columns], float).T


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
def _enclosed(term: Term, *values_and_errors: float) -> Interval | None:
    intervals = map(_around, values_and_errors[::2], values_and_errors[1::2])
    return Enclosure(dict(zip(_taken_as_given(term), intervals, strict=True)).get)(term)


def _around(value: float, error: float) -> Interval | None:
    """A short decimal is what somebody typed. Any other double was rounded."""
    if not np.isfinite(value + error):
        return None
    if 0 < abs(value) < _UNDERFLOWING:
        return between(-_UNDERFLOWING, _UNDERFLOWING)
    is_measured = error > 4 * ONE_ROUNDING * abs(value)
    if not is_measured and (value.is_integer() or float(f"{value:.12g}") == value):
        return point(Fraction(repr(value)))
    reach = Fraction(max(error, 4 * ONE_ROUNDING * abs(value)))
    return Interval(Fraction(value) - reach, Fraction(value) + reach)
