"""Finds the random generators of users' code, and tells whether they have drawn."""

import contextlib
import hashlib
import inspect
import pickle
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from boundcheck.base.usercode import Reach, is_ours

USE_THE_SETTING = "draw from setting.rng, in start or later, so that each run has its own numbers"

Source = np.random.BitGenerator | random.Random
_JUST_SEEDED = 624  # a Mersenne Twister's position until its first draw


def global_sources() -> list[Any]:
    return [np.random.get_bit_generator(), random.random.__self__]  # type: ignore[attr-defined]


def fingerprint(source: Source) -> bytes:
    state = source.getstate() if isinstance(source, random.Random) else source.state
    return hashlib.sha256(pickle.dumps(state)).digest()


def has_drawn(source: Source) -> bool:
    if isinstance(source, random.Random):
        return bool(source.getstate()[1][-1] != _JUST_SEEDED)
    state: Any = source.state
    if isinstance(source, np.random.MT19937):  # NumPy's two ways of seeding it differ by one
        return bool(state["state"]["pos"] < _JUST_SEEDED - 1)
    return repr(state) != repr(type(source)(source.seed_seq).state)  # type: ignore[arg-type]


def sources_in(part: object, *skipped: type, follow_code: bool = True) -> list[Source]:
    """The generators that the object holds, and those that its class and methods can reach."""

    def is_not_searched(thing: Any) -> bool:
        # One of our methods, such as would_pull, leads to the whole run.
        is_our_method = inspect.ismethod(thing) and is_ours(thing)
        return is_our_method or isinstance(thing, (Source, *skipped))

    things = Reach([part], ends_at=is_not_searched, follows_code=follow_code).things.values()
    generators = [thing for thing in things if isinstance(thing, Source)]
    return [each for each in generators if not isinstance(each, random.SystemRandom)]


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
        before = list(map(fingerprint, older))
        part = cls(**arguments)
        newer = [each for each in sources_in(part, follow_code=False) if each not in older]
        has_moved = before != list(map(fingerprint, older))
        return part, has_moved or any(map(has_drawn, [*newer, *global_sources()]))
