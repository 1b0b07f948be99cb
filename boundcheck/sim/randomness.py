"""Brings a plug-in's own random numbers under the run's seed.

A plug-in should draw from `setting.rng`. Many use `np.random`, `random` or a generator of their own
instead, and would then repeat one run many times, or never repeat any.
"""

import contextlib
import hashlib
import inspect
import pickle
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from boundcheck.base.usercode import Reach, module_of
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.parts import Setting

USE_THE_SETTING = "draw from setting.rng, in start or later, so that each run has its own numbers"

Source = np.random.BitGenerator | random.Random
_JUST_SEEDED = 624  # a Mersenne Twister's position until its first draw


def _global_sources() -> list[Any]:
    return [np.random.get_bit_generator(), random.random.__self__]  # type: ignore[attr-defined]


def _fingerprint(source: Source) -> bytes:
    state = source.getstate() if isinstance(source, random.Random) else source.state
    return hashlib.sha256(pickle.dumps(state)).digest()


def _has_drawn(source: Source) -> bool:
    if isinstance(source, random.Random):
        return bool(source.getstate()[1][-1] != _JUST_SEEDED)
    state: Any = source.state
    if isinstance(source, np.random.MT19937):  # NumPy's two ways of seeding it differ by one
        return bool(state["state"]["pos"] < _JUST_SEEDED - 1)
    return repr(state) != repr(type(source)(source.seed_seq).state)  # type: ignore[arg-type]


def sources_in(part: object, *, follow_code: bool = True) -> list[Source]:
    """The generators that the object holds, and those that its class and methods can reach."""
    things = Reach([part], ends_at=_is_not_searched, follows_code=follow_code).things.values()
    generators = [thing for thing in things if isinstance(thing, Source)]
    return [each for each in generators if not isinstance(each, random.SystemRandom)]


def _is_not_searched(thing: Any) -> bool:
    # One of our methods, such as would_pull, leads to the whole run.
    is_our_method = inspect.ismethod(thing) and module_of(thing).startswith("boundcheck.")
    return is_our_method or isinstance(thing, Setting | Source)


@contextlib.contextmanager
def keeping_the_global_state() -> Iterator[None]:
    """Leave the caller's `np.random` and `random` as they were."""
    saved = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(saved[0])
        random.setstate(saved[1])


def construct(cls: type, arguments: dict[str, Any]) -> tuple[Any, bool]:
    """Make an object, and say whether that drew random numbers, which every run would share."""
    with keeping_the_global_state():
        np.random.seed(0)
        random.seed(0)
        older = sources_in(cls)
        before = list(map(_fingerprint, older))
        part = cls(**arguments)
        newer = [each for each in sources_in(part, follow_code=False) if each not in older]
        has_moved = before != list(map(_fingerprint, older))
        return part, has_moved or any(map(_has_drawn, [*newer, *_global_sources()]))


class PluginSeeds:
    """Seeds the generators of one run's plug-ins, and notes those that it came too late for."""

    def __init__(self, rng: np.random.Generator, provided: list[np.random.Generator]) -> None:
        self._rng, self._provided = rng, [each.bit_generator for each in provided]
        self.used_states: set[bytes] = set()
        """Two runs that have one of these in common have drawn the same numbers."""

    def _sources(self, part: object) -> list[Source]:
        sources = dict.fromkeys([*_global_sources(), *sources_in(part)])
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
        self.used_states |= set(map(_fingerprint, filter(_has_drawn, self._sources(part))))


def _seed_compiled_code(first: int, second: int) -> None:
    """Numba keeps generators of its own."""
    np.random.seed(first)
    random.seed(second)
