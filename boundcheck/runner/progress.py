"""A progress bar that counts rounds, so that even one long run shows its time remaining."""

import contextlib
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from boundcheck.sim.run import ON_PROGRESS

_SECONDS_BETWEEN_LOOKS = 0.3


class Progress:
    """Each run notes its rounds in a file that this machine's processes share."""

    def __init__(self, name: str, runs: int, horizon: int, finished: Iterable[int]) -> None:
        self._horizon, self._rounds = horizon, np.zeros(runs, np.int64)
        self.finish(finished)
        self._bar = tqdm(
            desc=name,
            total=runs * horizon,
            initial=int(self._rounds.sum()),
            unit="round",
            unit_scale=True,
            leave=False,
            disable=None,
        )
        self.file: Path | None = None
        """None unless a terminal is watching."""
        self._at_the_end, self._has_ended = contextlib.ExitStack(), threading.Event()

    def finish(self, runs: Iterable[int]) -> None:
        self._rounds[list(runs)] = self._horizon

    def __enter__(self) -> Self:
        self._at_the_end.enter_context(self._bar)
        if not self._bar.disable:
            folder = tempfile.TemporaryDirectory(prefix="boundcheck-", ignore_cleanup_errors=True)
            self.file = Path(self._at_the_end.enter_context(folder), "rounds")
            self._rounds.tofile(self.file)
            watcher = threading.Thread(target=self._watch, args=[self.file], daemon=True)
            watcher.start()
            self._at_the_end.callback(watcher.join)
            self._at_the_end.callback(self._has_ended.set)
        return self

    def __exit__(self, *error: Any) -> None:
        self._at_the_end.close()

    def _watch(self, file: Path) -> None:
        while not self._has_ended.wait(_SECONDS_BETWEEN_LOOKS):
            done = np.maximum(self._rounds, np.fromfile(file, np.int64)).sum()
            self._bar.update(int(done) - self._bar.n)


@contextlib.contextmanager
def noting_rounds(file: Path | None, run: int) -> Iterator[None]:
    """Have the run that is played inside write its rounds into a Progress's file."""
    if file is None:
        yield
        return
    rounds = np.memmap(file, np.int64)
    token = ON_PROGRESS.set(lambda done: rounds.put(run, done))
    try:
        yield
    finally:
        ON_PROGRESS.reset(token)
