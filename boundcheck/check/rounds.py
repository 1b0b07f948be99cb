"""A block of rounds, from which observables are measured by name."""

import copy
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from boundcheck.claims.evaluation import Value
from boundcheck.errors import RunError
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.parts import Array
from boundcheck.sim.run import Block, Run

Measured = TypeVar("Measured")
Measures = Mapping[str, Callable[["Rounds"], Value]]


class Rounds:
    """Consecutive rounds of one run, as a user's observable receives them.

    `rounds["cost"]` is any parameter or observable: a number, an array over the rounds, or an
    array of shape (arms, rounds). `rounds.contexts` has one entry per round.
    """

    def __init__(
        self,
        run: Run,
        block: Block,
        parameters: Mapping[str, float],
        measures: Measures,
        carried: dict[Any, Any],
    ) -> None:
        self.contexts = block.contexts
        self._run, self._block, self._measures, self._carried = run, block, measures, carried
        self._values: dict[Any, Value] = dict(parameters)
        self._outer: Rounds | None = None
        self._measuring = ""

    def _with_own(self, owner: object, measures: Measures) -> "Rounds":
        """The same rounds, with observables that no other owner sees."""
        own = Rounds(self._run, self._block, {}, measures, self._carried.setdefault(owner, {}))
        own._outer = self
        return own

    def __getitem__(self, name: str) -> Value:
        if self._outer and name not in self._measures:
            return self._outer[name]
        if name not in self._values:
            private = copy.copy(self)  # the keys of its sums are its own
            private._measuring = name
            value = self._values[name] = self._measures[name](private)
            if isinstance(value, np.ndarray):
                value.setflags(write=False)  # every claim reads the same array
        return self._values[name]

    def sum_through(self, key: str, values: Value) -> Array:
        """The running sum since round 1, with each round included. `key` names the sum."""
        return self._sums(key, values)[..., 1:]

    def sum_before(self, key: str, values: Value) -> Array:
        """The running sum since round 1, with each round left out of its own."""
        return self._sums(key, values)[..., :-1]

    def _sums(self, key: str, values: Value) -> Array:
        place, rounds = (self._measuring, key), len(self.contexts)
        terms = np.array(np.broadcast_to(values, (*np.shape(values)[:-1], rounds)), float)
        if place in self._values:
            earlier_terms, sums = self._values[place]
            if not np.array_equal(earlier_terms, terms, equal_nan=True):
                raise RunError(f"observable {self._measuring}: two sums have the key {key!r}")
            return np.asarray(sums)
        rows = terms.reshape(-1, rounds)
        done, carry = self._carried.get(place, (0, np.zeros((len(rows), 2))))
        if done != self._block.done or len(carry) != len(rows):
            raise RunError(
                f"observable {self._measuring}: its sum missed the rounds before round "
                f"{self._block.done + 1:,}; take it, in the same shape, on every block"
            )
        sums = np.empty((*terms.shape[:-1], rounds + 1))
        compiled(_add_up)(rows, carry, sums.reshape(-1, rounds + 1))
        self._values[place], self._carried[place] = (terms, sums), (self._block.last_round, carry)
        return sums


def _add_up(terms: Array, carry: Array, sums: Array) -> None:
    """Kahan's summation, so that 10^8 terms lose no digit. `carry` is each sum, and its error."""
    for row in range(len(terms)):
        total, lost = carry[row, 0], carry[row, 1]
        sums[row, 0] = total
        for i in range(terms.shape[1]):
            term = terms[row, i] + lost
            total, before = total + term, total
            lost = term - (total - before) if math.isfinite(total) else 0.0
            sums[row, i + 1] = total
        carry[row, 0], carry[row, 1] = total, lost


def once_per_block(measure: Callable[[Rounds], Measured]) -> Callable[[Rounds], Measured]:
    """For a computation that several observables share."""

    @functools.wraps(measure)
    def remembered(rounds: Rounds) -> Any:
        key = f"{measure.__module__} {measure.__name__}"
        if key not in rounds._values:
            rounds._values[key] = measure(rounds)
        return rounds._values[key]

    return remembered
