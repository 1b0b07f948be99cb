"""A running sum or maximum over the rounds, a block at a time."""

import math

import numpy as np

from boundcheck.base.errors import InputError, RunError
from boundcheck.formulas.evaluation import Value
from boundcheck.sim.jit.compiler import compiled_for
from boundcheck.sim.parts import Array

_MOST_IN_A_WINDOW = 50_000_000


class Running:
    def __init__(self, is_largest: bool) -> None:
        self._is_largest = is_largest
        self._carry = np.zeros((1, 2)) - (math.inf if is_largest else 0)

    def add(self, values: Value, rounds: int) -> Array:
        """Its value before the block, and then after each round. Rounds are the last axis."""
        terms = _for_every_round(values, rounds)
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
            compiled_for(_add_up, "table, results, results")(rows, self._carry, running)
        return running.reshape(*terms.shape[:-1], -1)


class Recent:
    """A sum that weighs round s by discount^(t - s), over the last `window` rounds."""

    def __init__(self, discount: float, window: float, horizon: int) -> None:
        if not 0 <= discount <= 1:
            raise InputError(f"the discount is {discount:g}, but it must be from 0 to 1")
        if not (window >= 1 and window.is_integer()):
            raise InputError(f"the window is {window:g}, but it must be a whole number from 1")
        self._discount, self._window = discount, int(window) if window < horizon else 0
        self._done, self._carry = 0, np.zeros((0, 0))

    def add(self, values: Value, rounds: int) -> Array:
        """As `Running.add`."""
        terms = _for_every_round(values, rounds)
        rows = terms.reshape(-1, rounds)
        if not self._done:
            if len(rows) * self._window > _MOST_IN_A_WINDOW:
                kept = (
                    f"{len(rows) * self._window:,} numbers, and {_MOST_IN_A_WINDOW:,} is the most"
                )
                raise InputError(f"a window of {self._window:,} rounds would keep {kept}")
            self._carry = np.zeros((len(rows), 3 + self._window))
        if len(self._carry) != len(rows):
            raise RunError("the terms of a running sum have another shape in each block")
        running = np.empty((len(rows), rounds + 1))
        loop = compiled_for(_add_recent, "table, number, number, results, results")
        loop(rows, self._discount, float(self._done), self._carry, running)
        self._done += rounds
        return running.reshape(*terms.shape[:-1], -1)


def _for_every_round(values: Value, rounds: int) -> Array:
    terms = np.asarray(values, float)
    shape = *terms.shape[:-1], rounds
    return terms if terms.shape == shape else np.broadcast_to(terms, shape)


def _add_recent(terms: Array, discount: float, done: float, carry: Array, sums: Array) -> None:
    """Nothing is ever subtracted, so a term that has left the window leaves no rounding behind.

    The rounds are cut into stretches of one window. A row of `carry` holds the last sum, that of
    the present stretch, and then this stretch's terms followed by the tails of the last one's.
    """
    window = carry.shape[1] - 3
    for row in range(len(terms)):
        own, kept = carry[row, 1], carry[row, 2:]
        place = int(done) % window if window else 0
        weight, sums[row, 0] = discount**place, carry[row, 0]
        for i in range(terms.shape[1]):
            own = discount * own + terms[row, i]
            sums[row, i + 1] = own
            if window:
                kept[place] = terms[row, i]
                place, weight = place + 1, weight * discount
                sums[row, i + 1] += weight * kept[place]
            if window and place == window:
                weight = 1.0
                for j in range(window - 1, -1, -1):
                    kept[j] = weight * kept[j] + kept[j + 1]
                    weight *= discount
                own, place, weight = 0.0, 0, 1.0
        carry[row, 0], carry[row, 1] = sums[row, -1], own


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
            added = total - before
            rounded_off = (before - (total - added)) + (term - added)
            lost += 0.0 if math.isnan(rounded_off) else rounded_off  # NaN once the sum is infinite
            sums[row, i + 1] = total + lost
        carry[row, 0], carry[row, 1] = total, lost
