"""Records the attributes of plug-ins that formulas name, as they stand after each round."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.sim.parts import Array


class Watcher:
    def __init__(self, sources: Mapping[str, tuple[Any, str]]) -> None:
        """`sources` maps a name such as "attack.ledger" to the object and its attribute."""
        self._sources = sources
        self._values: dict[str, list[Any]] = {name: [] for name in sources}
        self._failure: BaseException | None = None
        self._callback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64)(self._look)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value
        self.address = address if address and sources else 0

    def _look(self, _: int) -> float:
        try:
            for name, (part, attribute) in self._sources.items():
                self._values[name].append(np.array(getattr(part, attribute)))
        except BaseException as error:  # Ctrl-C too: C would swallow it
            self._failure = self._failure or error
        return 0.0

    def take(self) -> dict[str, Array]:
        """What was recorded since the last call, with the rounds along the first axis."""
        if self._failure:
            raise self._failure
        taken, self._values = self._values, {name: [] for name in self._sources}
        return {name: as_numbers(name, values) for name, values in taken.items()}


def as_numbers(name: str, values: list[Any]) -> Array:
    try:
        array = np.array(values)
    except ValueError:  # its shape changes
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a number, or an array of numbers that keeps its shape")
    return array.astype(float)
