"""Tells a row that sums up the others, by its values or its label."""

import re
from typing import Any

import numpy as np

# A weighted mean, a deviation or a quartile cannot be told by its values.
_WORDS = r"(grand|sub)?.?totals?|all|overall|sum|mean|average|avg|median|std|sd|min|max|count"


def is_named_a_summary(label: object) -> bool:
    return bool(re.fullmatch(_WORDS, str(label).strip(" :"), re.IGNORECASE))


def summary_in(rows: Any, position: int) -> str | None:
    """Whether that row is the "sum" or the "mean" of the rows above it, or, if first, below it."""
    row, others = rows[position], rows[:position] if position else rows[1:]
    if len(others) < 2 or not np.ptp(others, axis=0).any():
        return None
    # Numbers with one decimal are taken as exact, or a tenth of all rows would pass for a mean.
    decimals = [
        next((n for n in range(7) if (column.round(n) == column).all()), 6) for column in rows.T
    ]
    rounding = np.array([0.5 * 10.0**-n if n > 1 else 0 for n in decimals]) + 1e-9 * np.abs(row)
    for name, value, roundings in (
        ("sum", others.sum(axis=0), 1 + np.sqrt(len(others))),
        ("mean", others.mean(axis=0), 1.5),
    ):
        if (np.abs(row - value) <= roundings * rounding).all():
            return name
    return None
