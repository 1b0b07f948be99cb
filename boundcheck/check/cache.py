"""Keeps finished runs and proofs on disk, so that a command resumes where it stopped."""

import contextlib
import functools
import os
import pickle
import shutil
import sys
import time
import warnings
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
import platformdirs
from joblib.hashing import NumpyHasher

from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.recipe import Component
from boundcheck.sim.run import Run
from boundcheck.sources import package_source
from boundcheck.usercode import source_of

_LIBRARIES = ("mpmath", "numba", "numpy", "scipy", "sympy", "z3-solver")
_IN_THE_VERSION = {"boundcheck", *_LIBRARIES, *sys.stdlib_module_names}
_NOT_ABOUT_ONE_RUN = {"title", "runs", "claims", "expect_refuted", "conjecture"}
_OURS = "boundcheck-tasks"  # the folder may hold other files, which are never deleted
MOST_BYTES = 1_000_000_000
_BYTES_ON_DISK = 8_192  # besides its content, an entry takes a folder and part of a block
_SECONDS_BETWEEN_TRIMS = 600


@functools.cache
def code_version() -> str:
    """Changes with anything of ours, or of our libraries, that could change a run's result."""
    libraries = [version(name) for name in _LIBRARIES]
    return str(joblib.hash([package_source(), libraries, sys.version_info[:2]]))


class _KeyHasher(NumpyHasher):  # type: ignore[misc]
    """Refuses a user's function or class: its name would be hashed, and outlive an edit."""

    def save(self, thing: Any) -> None:
        is_code = isinstance(thing, type | FunctionType)
        if is_code and str(thing.__module__).partition(".")[0] not in _IN_THE_VERSION:
            raise pickle.PicklingError(f"no key can stand for {thing!r}")
        super().save(thing)


class Cache:
    """The results of one task, by a run's index or a claim's id."""

    def __init__(self, key: str) -> None:
        self._key = key
        folder = os.environ.get("BOUNDCHECK_CACHE") or platformdirs.user_cache_dir("boundcheck")
        # Compression adds a checksum, so a damaged entry cannot be read as a result.
        memory = joblib.Memory(Path(folder, code_version(), _OURS), compress=1, verbose=0)
        self._store, self._folder = memory.store_backend, Path(folder)
        with contextlib.suppress(OSError):  # a task that is used is the last to be deleted
            os.utime(Path(self._store.location, key))

    def load(self, indices: Iterable[Any]) -> dict[Any, Any]:
        found = {}
        for index in indices:
            with contextlib.suppress(Exception):  # missing, or damaged in any way
                found[index] = self._store.load_item([self._key, str(index)], verbose=0)
        return found

    def save(self, index: int | str, result: Any) -> None:
        # joblib reports a full disk by a warning.
        with contextlib.suppress(OSError), warnings.catch_warnings(action="ignore"):
            self._store.dump_item([self._key, str(index)], result, verbose=0)
            _trim(self._folder)


def _trim(folder: Path) -> None:
    """Now and then, delete the tasks that were used longest ago until the rest fit the limit."""
    stamp = folder / "boundcheck-trimmed"
    if stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < _SECONDS_BETWEEN_TRIMS:
        return
    stamp.touch()
    tasks = folder.glob(f"{'[0-9a-f]' * 32}/{_OURS}/*/")
    total = 0
    for rank, task in enumerate(sorted(tasks, key=lambda each: -each.stat().st_mtime)):
        total += sum(entry.stat().st_size + _BYTES_ON_DISK for entry in task.glob("*/*.pkl"))
        if total > MOST_BYTES and rank:  # the newest is still being written
            shutil.rmtree(task, ignore_errors=True)


def cache_for(experiment: Experiment, task: object) -> Cache | None:
    """None if it is off, if no key can stand for a user's code, or if the folder cannot be made."""
    if not experiment.cache or any(
        None in _sources(component.part) for component in experiment.components
    ):
        return None
    try:
        components = [_description(component) for component in experiment.components]
        scenario = experiment.scenario.model_dump(exclude=_NOT_ABOUT_ONE_RUN)
        instance = Run(experiment, 0).theta  # it may come from a file that has changed
        return Cache(_KeyHasher().hash([task, scenario, instance, components]))
    except (OSError, pickle.PicklingError):
        return None


def cache_of_proofs() -> Cache | None:
    """For the built-in papers, whose proofs depend on nothing but the code's version."""
    try:
        return Cache("proofs")
    except OSError:
        return None


def _description(component: Component[Any]) -> dict[str, Any]:
    """Every field of the component but its label, with its part given as code and values."""
    part = component.part
    code_and_values = type(part).__qualname__, _sources(part), _values(part)
    return vars(component) | {"label": None, "part": code_and_values}


def _sources(part: object) -> list[dict[str, bytes] | None]:
    """The files of the part's class and of its parents. A file does not settle a closure."""
    return [
        None if "<locals>" in cls.__qualname__ else source_of(cls.__module__)
        for cls in _classes(part)
    ]


def _values(part: object) -> list[dict[str, Any]]:
    """Its attributes, and those of its classes, which a loop or a caller may have set."""
    shared = [
        {
            name: value
            for name, value in vars(cls).items()
            if not name.startswith(("__", "_abc_")) and not hasattr(value, "__get__")
        }
        for cls in _classes(part)
    ]
    return [vars(part), *shared]


def _classes(part: object) -> list[type]:
    return [cls for cls in type(part).__mro__ if cls.__module__ not in sys.stdlib_module_names]
