"""Brings a plug-in's own random numbers under the run's seed.

A plug-in should draw from `setting.rng`. Many use `np.random`, `random` or a generator of their own
instead, and would then repeat one run many times, or never repeat any.
"""

import random

import numpy as np

from boundcheck.base.generators import Source, fingerprint, global_sources, has_drawn, sources_in
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.parts import Setting


class PluginSeeds:
    """Seeds the generators of one run's plug-ins, and notes those that it came too late for."""

    def __init__(self, rng: np.random.Generator, provided: list[np.random.Generator]) -> None:
        self._rng, self._provided = rng, [each.bit_generator for each in provided]
        self.used_states: set[bytes] = set()
        """Two runs that have one of these in common have drawn the same numbers."""

    def _sources(self, part: object) -> list[Source]:
        sources = dict.fromkeys([*global_sources(), *sources_in(part, Setting)])
        return [source for source in sources if source not in self._provided]

    def reseed(self, part: object) -> None:
        np.random.seed(self._rng.integers(2**32, size=4))  # it also drops a spare normal variable
        compiled(_seed_compiled_code)(*self._rng.integers(2**32, size=2))
        for source in self._sources(part):
            seed = int(self._rng.integers(2**63))
            if isinstance(source, random.Random):
                source.seed(seed)
            else:
                source.state = type(source)(seed).state

    def note_states(self, part: object) -> None:
        self.used_states |= set(map(fingerprint, filter(has_drawn, self._sources(part))))


def _seed_compiled_code(first: int, second: int) -> None:
    """Numba keeps generators of its own."""
    np.random.seed(first)
    random.seed(second)
