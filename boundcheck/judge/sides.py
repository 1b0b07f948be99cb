"""Compares the two sides of a claim over a block's arms and rounds, in one compiled pass.

The loop serves every claim, so a new one never waits for the compiler.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from boundcheck.claims.claim import ROUNDING, Relation
from boundcheck.formulas.evaluation import Value
from boundcheck.sim.jit.compiler import compiled_for
from boundcheck.sim.jit.methods import inline
from boundcheck.sim.parts import Array

SMALLEST, LARGEST = 1e-300, 1e300
NEGLIGIBLE = 1e-280
"""So that 0 against a bound of 0 is not a claim's tightest round."""
_DIRECTIONS = {"<=": 1.0, ">=": -1.0, "==": 0.0}

Place = tuple[float, int, int]
"""An excess, its arm, and its round within the block."""


class Scan(NamedTuple):
    """What one pass found. Of two equal excesses the earlier round wins, and then the lower arm."""

    tightest: Place
    violation: Place
    """The worst arm of the first round that violates."""
    first_nan: int
    """A round within the block, or -1."""
    has_negative_scale: bool
    excesses: Array
    """For each arm and round. It is -inf where the claim says nothing."""


def as_table(value: Value, kind: type = float) -> Any:
    """A row for each arm and a column for each round, where one row or column serves for all."""
    return np.array(value, kind, copy=None, order="C", ndmin=2)


def entry(table: Array, arm: int, i: int) -> float:
    rows, columns = table.shape
    return float(table[arm % rows, i % columns])


class Sides:
    def __init__(self, where: Value, observed: Value, bound: Value, scale: Value) -> None:
        self.where, self.observed = as_table(where, bool), as_table(observed)
        self.bound, self.scale = as_table(bound), as_table(scale)

    def scan(self, relation: Relation) -> Scan:
        tables = self.where, self.observed, self.bound, self.scale
        excesses = np.empty(np.broadcast(*tables).shape)
        loop = compiled_for(_find_excesses, "mask, rows, rows, rows, number, results", True)
        has_negative_scale = loop(*tables, _DIRECTIONS[relation], excesses)
        tightest = violation = -math.inf, 0, 0
        for arm, i in enumerate(excesses.argmax(axis=1).tolist()):  # a NaN counts as the largest
            if math.isnan(excess := excesses.item(arm, i)):
                first_nan = int(np.isnan(excesses).any(axis=0).argmax())
                return Scan(tightest, violation, first_nan, has_negative_scale, excesses)
            if (excess, -i) > (tightest[0], -tightest[2]):
                tightest = excess, arm, i
        if tightest[0] > ROUNDING:
            i = int((excesses > ROUNDING).any(axis=0).argmax())
            violation = float(excesses[:, i].max()), int(excesses[:, i].argmax()), i
        return Scan(tightest, violation, -1, has_negative_scale, excesses)


@inline
def _at(table: Any, arm: int, i: int) -> Any:
    row = np.uint64(arm * (table.shape[0] > 1))  # unsigned, to spare the test for a negative
    return table[row, i] if table.shape[1] > 1 else table[row, 0]


def _find_excesses(
    where: Any, observed: Array, bound: Array, scale: Array, direction: float, excesses: Array
) -> bool:
    """Say whether a scale is negative. The loop has no jump, so it takes many rounds at once."""
    negative_scales = 0
    for arm in range(len(excesses)):
        for i in range(excesses.shape[1]):
            counts, limit, allowance = _at(where, arm, i), _at(bound, arm, i), _at(scale, arm, i)
            gap = _at(observed, arm, i) - limit
            gap = (gap * direction if direction else abs(gap)) - ROUNDING * allowance - NEGLIGIBLE
            excess = gap / min(max(abs(limit), SMALLEST), LARGEST)
            excesses[arm, i] = excess if counts else -math.inf
            negative_scales += counts & (allowance < 0)
    return negative_scales > 0
