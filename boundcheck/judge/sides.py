"""Compares the two sides of a claim over a block's arms and rounds, in one compiled pass.

The loops serve every claim, so a new one never waits for the compiler.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boundcheck.claims.claim import ROUNDING, Relation
from boundcheck.formulas.evaluation import Value
from boundcheck.sim.jit.compiler import for_any_layout
from boundcheck.sim.jit.methods import inline
from boundcheck.sim.parts import Array

SMALLEST, LARGEST = 1e-300, 1e300
NEGLIGIBLE = 1e-280
"""So that 0 against a bound of 0 is not a claim's tightest round."""
_DIRECTIONS = {"<=": 1.0, ">=": -1.0, "==": 0.0}
_ABSENT = np.zeros((0, 0))

Place = tuple[float, int, int]
"""An excess, its arm, and its round within the block."""


class Scan(NamedTuple):
    """What one pass found. Of two equal excesses the earlier round wins, and then the lower arm."""

    tightest: Place
    violation: Place
    """The worst arm of the first round that violates."""
    first_nan: int
    """A round within the block, or -1."""
    least_scale: float
    entries: int
    """How many pairs of an arm and a round have an excess."""


def as_table(value: Value, kind: type = float) -> Any:
    """A row for each arm and a column for each round, where one row or column serves for all."""
    return np.array(value, kind, copy=None, ndmin=2)


def entry(table: Array, arm: int, i: int) -> float:
    rows, columns = table.shape
    return float(table[arm % rows, i % columns])


class Sides:
    def __init__(self, where: Value, observed: Value, bound: Value, scale: Value) -> None:
        self.where, self.observed = as_table(where, bool), as_table(observed)
        self.bound, self.scale = as_table(bound), as_table(scale)

    def scan(self, relation: Relation) -> Scan:
        loop = for_any_layout(_scan, "mask, table, table, table, number")
        return Scan(*loop(self.where, self.observed, self.bound, self.scale, _DIRECTIONS[relation]))

    def informs(
        self, relation: Relation, trivial: Value | None, is_beyond_rounding: bool = False
    ) -> tuple[bool, bool]:
        """Whether the bound is ever finite and beats the trivial one, and whether that is ever NaN.

        With `is_beyond_rounding`, the bound must also stand out from the allowance for rounding.
        """
        loop = for_any_layout(_informs, "mask, table, table, table, number")
        tables = (
            self.bound,
            _optional(self.scale if is_beyond_rounding else None),
            _optional(trivial),
        )
        informs, is_undefined = loop(self.where, *tables, _DIRECTIONS[relation])
        return informs, is_undefined


def _optional(value: Value | None) -> Any:
    return _ABSENT if value is None else as_table(value)


@inline
def _shape_of(mask: Any, tables: Any) -> tuple[int, int]:
    arms, rounds = mask.shape
    for table in tables:
        arms, rounds = max(arms, table.shape[0]), max(rounds, table.shape[1])
    for table in tables:
        if table.size and (table.shape[0] not in (1, arms) or table.shape[1] not in (1, rounds)):
            raise ValueError("the formulas of a claim have shapes that do not fit")
    if mask.shape[0] not in (1, arms) or mask.shape[1] not in (1, rounds):
        raise ValueError("the formulas of a claim have shapes that do not fit")
    return arms, rounds


@inline
def _at(table: Any, arm: int, i: int) -> Any:
    row, column = arm * (table.shape[0] > 1), i * (table.shape[1] > 1)
    return table[np.uint64(row), np.uint64(column)]  # unsigned, to spare the test for a negative


def _scan(where: Any, observed: Array, bound: Array, scale: Array, direction: float) -> Any:
    arms, rounds = _shape_of(where, (observed, bound, scale))
    tightest, violation = (-math.inf, 0, 0), (-math.inf, 0, rounds)
    first_nan, least_scale, entries = rounds, 0.0, 0
    for arm in range(arms):
        for i in range(rounds):
            if not _at(where, arm, i):
                continue
            limit, allowance = _at(bound, arm, i), _at(scale, arm, i)
            gap = _at(observed, arm, i) - limit
            gap = (gap * direction if direction else abs(gap)) - ROUNDING * allowance - NEGLIGIBLE
            excess = gap / min(max(abs(limit), SMALLEST), LARGEST)
            entries += excess > -math.inf
            if allowance < least_scale:
                least_scale = allowance
            if excess < tightest[0] and excess <= ROUNDING:  # as nearly all are
                continue
            if math.isnan(excess):
                first_nan = min(first_nan, i)
            if excess > tightest[0] or (excess == tightest[0] and i < tightest[2]):
                tightest = excess, arm, i
            is_first = i < violation[2] or (i == violation[2] and excess > violation[0])
            if is_first and excess > ROUNDING:
                violation = excess, arm, i
    return tightest, violation, first_nan if first_nan < rounds else -1, least_scale, entries


def _informs(
    where: Any, bound: Array, scale: Array, trivial: Array, direction: float
) -> tuple[bool, bool]:
    arms, rounds = _shape_of(where, (bound, scale, trivial))
    is_useful = is_undefined = False
    for arm in range(arms):
        for i in range(rounds):
            limit = _at(bound, arm, i)
            if not (_at(where, arm, i) and math.isfinite(limit)):
                continue
            if trivial.size:  # as in `beats_trivial`
                plain = _at(trivial, arm, i)
                is_undefined |= math.isnan(plain)
                slack = math.copysign(ROUNDING, plain)
                if direction < 0 and not limit > plain * (1 + slack):
                    continue
                if direction >= 0 and not limit < plain * (1 - slack):
                    continue
            if scale.size:
                rounding = ROUNDING * _at(scale, arm, i)
                if not (math.isfinite(rounding) and (abs(limit) > rounding or limit == 0)):
                    continue
            is_useful = True
            if scale.size or not trivial.size:  # there is no NaN left to look for
                return is_useful, is_undefined
    return is_useful, is_undefined
