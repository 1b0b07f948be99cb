"""A running sum or maximum over the rounds, a block at a time."""

import math

import numpy as np

from boundcheck.base.errors import RunError
from boundcheck.formulas.evaluation import Value
from boundcheck.sim.jit.compiler import for_any_layout
from boundcheck.sim.parts import Array


class Running:
    def __init__(self, is_largest: bool) -> None:
        self._is_largest = is_largest
        self._carry = np.zeros((1, 2)) - (math.inf if is_largest else 0)

    def add(self, values: Value, rounds: int) -> Array:
        """Its value before the block, and then after each round. Rounds are the last axis."""
        terms = np.asarray(values, float)
        if terms.shape[-1:] != (rounds,):
            terms = np.broadcast_to(terms, (*terms.shape[:-1], rounds))
        rows = terms.reshape(-1, rounds)
        # An observable may give one number for all arms in one block, and one for each in another.
        if len(self._carry) == 1 < len(rows):
            self._carry = self._carry.repeat(len(rows), axis=0)
        elif len(rows) == 1 < len(self._carry):
            rows = terms = rows.repeat(len(self._carry), axis=0)
        if len(self._carry) != len(rows):
            raise RunError("the terms of a running sum have another shape in each block")
        running = np.empty((len(rows), rounds + 1))
        if self._is_largest:
            np.maximum.accumulate(np.c_[self._carry[:, 0], rows], axis=1, out=running)
            self._carry[:, 0] = running[:, -1]
        else:
            for_any_layout(_add_up, "table, results, results")(rows, self._carry, running)
        return running.reshape(*terms.shape[:-1], -1)


def _add_up(terms: Array, carry: Array, sums: Array) -> None:
    """Keeps what each addition rounds off (Knuth's TwoSum), so that 10^8 terms lose no digit.

    `carry` holds each sum, and all that it has lost.
    """
    for row in range(len(terms)):
        total, lost = carry[row, 0], carry[row, 1]
        sums[row, 0] = total + lost
        for i in range(terms.shape[1]):
            term = terms[row, i]
            total, before = total + term, total
            if math.isfinite(total):
                added = total - before
                lost += (before - (total - added)) + (term - added)
            sums[row, i + 1] = total + lost
        carry[row, 0], carry[row, 1] = total, lost
