"""A block of rounds, from which observables are measured by name."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from boundcheck.bounds.evaluation import Value
from boundcheck.sim.parts import Array
from boundcheck.sim.run import Block, Run

Measured = TypeVar("Measured")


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
        measures: Mapping[str, Callable[["Rounds"], Value]],
        carried: dict[str, Any],
    ) -> None:
        self.contexts = block.contexts
        self._run, self._block, self._measures, self._carried = run, block, measures, carried
        self._values: dict[str, Value] = dict(parameters)

    def __getitem__(self, name: str) -> Value:
        if name not in self._values:
            value = self._values[name] = self._measures[name](self)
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
        if f"sum {key}" not in self._values:
            sums = np.empty((*np.shape(values)[:-1], len(self.contexts) + 1))
            # The carry goes first, so the result does not depend on where blocks end.
            sums[..., 0], sums[..., 1:] = self._carried.get(key, 0), values
            self._values[f"sum {key}"] = np.cumsum(sums, axis=-1, out=sums)
            self._carried[key] = sums[..., -1].copy()
        return np.asarray(self._values[f"sum {key}"])


def once_per_block(measure: Callable[[Rounds], Measured]) -> Callable[[Rounds], Measured]:
    """For a computation that several observables share."""

    @functools.wraps(measure)
    def remembered(rounds: Rounds) -> Any:
        key = f"{measure.__module__} {measure.__name__}"
        if key not in rounds._values:
            rounds._values[key] = measure(rounds)
        return rounds._values[key]

    return remembered
