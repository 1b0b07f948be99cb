"""Small matrices that are given entry by entry, as those of a witness are."""

import functools
import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from boundcheck.formulas import linear
from boundcheck.formulas.intervals import PRECISE, Interval, point

Rows = Sequence[Sequence[Any]]
"""Of fractions or of terms."""

_MARGIN = Fraction(1, 10**40)  # relative; mpmath's eigenvalue is far closer than this


def minor(rows: Rows, kept_rows: Sequence[int], kept_columns: Sequence[int]) -> Any:
    """The determinant of some rows and columns, by Laplace's expansion."""
    first, *others = kept_rows
    if not others:
        return rows[first][kept_columns[0]]
    terms = [
        rows[first][j] * minor(rows, others, [k for k in kept_columns if k != j]) * (-1) ** place
        for place, j in enumerate(kept_columns)
    ]
    return sum(terms[1:], terms[0])


def _as_rows(entries: Sequence[Any]) -> Rows:
    size = math.isqrt(len(entries))
    return [entries[i : i + size] for i in range(0, len(entries), size)]


def least_eigenvalue(*entries: Any) -> Any:
    """Of the symmetric matrix with these entries, row by row. Each may be an array."""
    entries = np.broadcast_arrays(*entries)
    matrix: Any = np.array(_as_rows([each.reshape(1, -1) for each in entries]))
    return np.reshape(linear.eigenvalue(matrix, 0), entries[0].shape)[()]


def enclosed_least_eigenvalue(*entries: Interval) -> Interval | None:
    """Mpmath proposes the ends, and exact minors confirm them."""
    if not all(each.is_finite for each in entries):
        return None
    rows = _as_rows([each.middle for each in entries])
    precise = PRECISE.matrix([[PRECISE.mpf(x.numerator) / x.denominator for x in r] for r in rows])
    least = min(PRECISE.eigsy(precise, eigvals_only=True))
    guess = Fraction(*mpmath.libmp.to_rational(least._mpf_))
    margin = _MARGIN * max(abs(each.middle) for each in entries)
    minors = functools.partial(_principal_minors, rows)
    if min(minors(plain := guess.limit_denominator(1000))) == 0:  # semidefinite, and singular
        found = point(plain)
    elif min(minors(guess - margin)) > 0 > min(minors(guess + margin)):
        found = Interval(guess - margin, guess + margin)
    else:
        return None
    # By Weyl's inequality an eigenvalue moves no more than the matrix does.
    reach = len(rows) * max(each.high - each.low for each in entries)
    return found + Interval(-reach, reach)


def _principal_minors(rows: Rows, shift: Fraction) -> list[Fraction]:
    """Of the matrix less `shift` times the identity."""
    places = range(len(rows))
    shifted = [[rows[i][j] - shift * (i == j) for j in places] for i in places]
    chosen = [each for size in places for each in itertools.combinations(places, size + 1)]
    return [minor(shifted, each, each) for each in chosen]
