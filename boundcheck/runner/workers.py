"""Applies a function to tasks: in this process, on this machine's cores, or on a Dask cluster."""

import contextlib
import functools
import io
import logging
import numbers
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from pathlib import Path
from typing import Any

import joblib
import psutil  # type: ignore[import-untyped]
from joblib.externals import loky
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from boundcheck.base.errors import InputError, RunError
from boundcheck.base.notices import sending_our_warnings_to
from boundcheck.base.usercode import Reach, dumps_with_code
from boundcheck.runner.keys import NoKey, code_version, key_of

_SECONDS_TO_CONNECT, _SECONDS_IDLE = 10, 300
_idle: dict[object, Any] = {}
"""The last pool, by all that its processes took from this one when they started."""


class Workers:
    def __init__(self, function: Callable[[Any], Any], submit: Any = None, cores: int = 1) -> None:
        """`submit` is loky's or Dask's. With none, a task is done when its result is asked for."""
        self._function, self._submit, self.cores = function, submit, cores
        self.unread: set[Any] = set()
        """The futures whose results nobody has asked for."""

    def submit(self, task: Any) -> Callable[[], Any]:
        """Start a task, and return a function that waits for its result."""
        if self._submit is None:
            return functools.partial(_on_one_thread, self._function, task)
        self.unread.add(future := self._submit(self._function, task))
        return functools.partial(self._result_of, future)

    def map(self, tasks: Iterable[Any]) -> Iterator[Any]:
        """Start all the tasks, and give their results in order."""
        waits = [self.submit(task) for task in tasks]
        return (wait() for wait in waits)

    def drop_what_waits(self) -> None:
        """Cancel the tasks that no worker has taken yet."""
        if self._submit is not None:
            self.unread = {future for future in self.unread if not future.cancel()}
            self._submit(int).result()  # loky cannot stop while a cancelled task is in its queue

    def _result_of(self, future: Any) -> Any:
        result, unshown = future.result()
        self.unread.discard(future)
        for warning in unshown:
            warnings.warn(warning, stacklevel=1)
        return result


@contextlib.contextmanager
def workers(
    function: Callable[[Any], Any],
    user_objects: Sequence[object] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Workers]:
    """Where tasks are done changes only the time taken. By default it is on every core.

    `user_objects` are the plug-ins and the users' functions that `function` calls.
    """
    require_jobs(jobs)
    processes, pickled = min(jobs or joblib.cpu_count(), 4 * joblib.cpu_count()), None
    if scheduler or processes > 1:
        try:
            pickled = dumps_with_code(function, user_objects)
        except RunError:
            if scheduler or jobs:
                raise
    if pickled is None:
        yield Workers(function)
        return
    sent = functools.partial(_in_a_worker, code_version(), pickled)
    if scheduler:
        with _cluster(scheduler) as client:
            cores = max(1, sum(client.nthreads().values()))
            yield Workers(sent, functools.partial(client.submit, pure=False), cores)
        return
    origin = processes, Path.cwd(), tuple(sys.path), frozenset(os.environ.items())
    may_share = _is_sent_whole(function, user_objects)
    pool = (may_share and _idle.pop(origin, None)) or loky.ProcessPoolExecutor(
        processes, timeout=_SECONDS_IDLE, initializer=_serve, initargs=(os.getpid(),)
    )
    # Compiling grows a worker, so loky replaces it, and warns, between tasks. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    try:
        yield (team := Workers(sent, pool.submit, min(processes, joblib.cpu_count())))
        if may_share and not team.unread:  # keep it, and stop the one that was kept before
            last = _idle.popitem()[1] if _idle else None
            _idle[origin], pool = pool, last
    except BrokenExecutor as error:
        raise RunError(
            "a worker died: it was killed, ran out of memory or crashed; "
            "repeat the command to resume, perhaps with fewer --jobs"
        ) from error
    finally:
        if pool:
            _kill(pool)


def _kill(pool: Any) -> None:
    """Once it has dropped the waiting tasks, loky's thread may still look one up, and say so."""
    report = threading.excepthook
    threading.excepthook = lambda fault: None if fault.exc_type is KeyError else report(fault)
    try:
        pool.shutdown(kill_workers=True)
    finally:
        threading.excepthook = report


def require_jobs(jobs: int | None) -> None:
    if jobs is not None and not (isinstance(jobs, numbers.Integral) and jobs >= 1):
        raise InputError(f"--jobs must be at least 1, not {jobs!r}")


def _is_sent_whole(function: object, user_objects: Sequence[object]) -> bool:
    """Whether nothing that a worker kept from earlier tasks, such as an import, can matter."""
    with contextlib.suppress(NoKey):
        return bool(key_of(Reach([function, *user_objects]).definitions, user_objects))
    return False


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and stop when it is gone, even if it was killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    if isinstance(sys.stdout, io.TextIOWrapper):  # a plug-in may print, in any script
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Any]:
    """A Dask client, whose failures become our errors."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'boundcheck[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers ({error})") from None
    logger = logging.getLogger("distributed.client")  # it logs a traceback for a lost scheduler
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with client:  # closing it cancels what is left
            yield client
    except distributed.KilledWorker as error:
        raise RunError(f"--scheduler {address}: every worker that took a run died") from error
    except (CancelledError, distributed.comm.CommClosedError) as error:
        raise RunError(
            f"--scheduler {address}: the scheduler was lost; repeat the command to resume"
        ) from error
    finally:
        logger.disabled = was_disabled


def _on_one_thread(function: Callable[[Any], Any], task: Any) -> Any:
    """Threads would reorder sums, and so make `jobs` matter."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return function(task)


@functools.lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding them takes as long as a short run, so it is repeated only after an import."""
    return ThreadpoolController()


_unpickled = functools.lru_cache(maxsize=1)(pickle.loads)  # formulas are slow to unpickle
_one_at_a_time = threading.Lock()  # a Dask worker's threads would share a plug-in's globals


def _in_a_worker(version: str, function: bytes, task: Any) -> tuple[Any, list[Warning]]:
    """The result, and our warnings, which each worker would otherwise repeat."""
    if version != code_version():
        raise RunError("a worker has other versions of boundcheck or its libraries than this one")
    unshown: list[Warning] = []
    with _one_at_a_time, sending_our_warnings_to(unshown.append):
        return _on_one_thread(_unpickled(function), task), unshown
