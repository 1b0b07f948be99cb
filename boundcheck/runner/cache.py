"""Keeps finished runs and proofs on disk, so that a command resumes where it stopped."""

import contextlib
import functools
import os
import pickle
import shutil
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import joblib
import platformdirs

from boundcheck.runner.keys import code_version

_OURS = "boundcheck-tasks"  # the folder may hold other files, which are never deleted
MOST_BYTES = 1_000_000_000
_BYTES_ON_DISK = 8_192  # besides its content, an entry takes a folder and part of a block
_SECONDS_BETWEEN_TRIMS = 600


class Cache:
    """The results of one task, by a run's index or a claim's id."""

    def __init__(self, key: str | None) -> None:
        """With no key, or no folder that can be written, they last only as long as this object."""
        self._key, self._results = key, dict[Any, Any]()
        folder = os.environ.get("BOUNDCHECK_CACHE") or platformdirs.user_cache_dir("boundcheck")
        self._folder, self._store = Path(folder), None
        if key:
            with contextlib.suppress(OSError):
                # Compression adds a checksum, so a damaged entry cannot be read as a result.
                memory = joblib.Memory(Path(folder, code_version(), _OURS), compress=1, verbose=0)
                self._store = store = memory.store_backend
                os.utime(Path(store.location, key))  # a task that is used is deleted last

    def load(self, names: Iterable[Any]) -> dict[Any, Any]:
        """Those of the results that are known."""
        names = list(names)
        for name in names:
            if self._store and name not in self._results:
                with contextlib.suppress(Exception):  # missing, or damaged in any way
                    stored = self._store.load_item([self._key, str(name)], verbose=0)
                    self._results[name] = pickle.loads(stored)
        return {name: self._results[name] for name in names if name in self._results}

    def save(self, name: int | str, result: Any, *, is_lasting: bool = True) -> None:
        """A result that is not lasting is never given to another process."""
        self._results[name] = result
        if self._store and is_lasting:
            # joblib reports a full disk by a warning, and pickling can raise anything.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                stored = pickle.dumps(result)  # joblib's own pickler takes ten times as long
                self._store.dump_item([self._key, str(name)], stored, verbose=0)
                _trim(self._folder)


@functools.cache
def cache_of_proofs() -> Cache:
    """For the built-in papers, whose proofs depend on nothing but the code's version."""
    return Cache("proofs")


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
