"""Records the attributes of plug-ins that formulas name, as they stand after each round."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.sim.parts import Array
from boundcheck.sim.recipe import Recipe


class Watcher:
    def __init__(self, wanted: Collection[str], parts: Mapping[str, Any], recipe: Recipe) -> None:
        """Of `wanted`, it takes the names such as "attack.ledger". `parts` is by role."""
        self._constants: dict[str, Any] = {}
        self._sources: dict[str, tuple[Any, str]] = {}
        for name in (each for each in wanted if "." in each):
            role, attribute = name.split(".")
            value = getattr(parts[role], attribute)
            if getattr(recipe, role).is_compiled and np.isscalar(value):  # it cannot change
                self._constants[name] = float(_as_numbers(name, [value])[0])
            else:
                self._sources[name] = parts[role], attribute
        self.address = id(self) if self._sources else 0
        self._values: dict[str, list[Any]] = {name: [] for name in self._sources}
        self._failure: Exception | None = None

    def __call__(self) -> None:
        """The loop calls it as each round ends."""
        try:
            for name, (part, attribute) in self._sources.items():
                self._values[name].append(np.array(getattr(part, attribute)))
        except Exception as error:  # it is not the loop's
            self._failure = self._failure or error

    def take(self) -> dict[str, Array]:
        """What was recorded since the last call, with the rounds along the first axis."""
        if self._failure:
            raise self._failure
        taken, self._values = self._values, {name: [] for name in self._sources}
        return self._constants | {name: _as_numbers(name, each) for name, each in taken.items()}


def _as_numbers(name: str, values: list[Any]) -> Array:
    try:
        array = np.array(values)
    except ValueError:  # its shape changes
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a number, or an array of numbers that keeps its shape")
    return array.astype(float)
