"""Spreads independent runs over the cores, or over a Dask cluster."""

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
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import joblib
from joblib.externals import loky
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from boundcheck.check.cache import cache_for, code_version
from boundcheck.check.progress import Progress, noting_rounds
from boundcheck.errors import InputError, RunError
from boundcheck.notices import sending_our_warnings_to
from boundcheck.scenarios.experiment import Experiment
from boundcheck.usercode import dumps_with_code

Task = TypeVar("Task")
Result = TypeVar("Result")
Batch = tuple[dict[int, Any], list[Warning]]
"""The results by the run's index, and those of our warnings that a worker did not show."""
Batches = Generator[Batch, None, None]

_BATCHES_PER_JOB = 8
_WORK_WORTH_A_PROCESS = 1_000_000  # rounds times the dimension; starting a worker takes a second
_WORK_OF_A_BATCH = 10_000_000  # at most, so that an interruption loses little
_WORK_OF_A_START = 2_000
_SECONDS_TO_CONNECT = 10


def map_runs(
    function: Callable[[int], Result],
    task: object,
    experiment: Experiment,
    runs: int,
    jobs: int | None,
    user_objects: Sequence[object] = (),
) -> list[Result]:
    """`function` of each run's index, in order. `task` describes the function, for the cache.

    Where the runs are played changes nothing but the time taken.
    """
    _require_jobs(jobs)
    scenario, cache = experiment.scenario, cache_for(experiment, task)
    results = cache.load(range(runs)) if cache else {}
    missing = [index for index in range(runs) if index not in results]
    work = scenario.horizon * experiment.shape[1] + _WORK_OF_A_START
    jobs = jobs or (joblib.cpu_count() if len(missing) * work > _WORK_WORTH_A_PROCESS else 1)
    size = max(1, min(len(missing) // (jobs * _BATCHES_PER_JOB), _WORK_OF_A_BATCH // work))
    batches = [missing[start : start + size] for start in range(0, len(missing), size)]

    with Progress(scenario.name, runs, scenario.horizon, finished=results) as progress:
        address = experiment.scheduler
        noting = functools.partial(_noting, function, None if address else progress.file)
        finished: Batches = ((_run_batch(noting, batch), []) for batch in batches)
        if missing and (address or min(jobs, len(missing)) > 1):
            parts = [*(component.part for component in experiment.components), *user_objects]
            play = functools.partial(_run_pickled, code_version(), dumps_with_code(noting, parts))
            finished = (
                _on_cluster(play, batches, address) if address else on_cores(play, batches, jobs)
            )
        with contextlib.closing(finished):
            for batch, unshown in finished:
                for warning in unshown:
                    warnings.warn(warning, stacklevel=1)
                results |= batch
                for index in batch if cache else ():
                    cache.save(index, batch[index])  # type: ignore[union-attr]
                progress.finish(batch)
    return [results[index] for index in range(runs)]


def _noting(function: Callable[[int], Result], file: Path | None, index: int) -> Result:
    with noting_rounds(file, index):
        return function(index)


class Workers(NamedTuple):
    submit: Callable[[Any], Callable[[], Any]]
    """Starts a task, and returns a function that waits for its result."""
    drop_what_waits: Callable[[], None]
    """Cancels the tasks that no worker has taken yet."""
    cores: int


@contextlib.contextmanager
def workers(
    function: Callable[[Any], Any], user_objects: Sequence[object], jobs: int, scheduler: str | None
) -> Iterator[Workers]:
    """Processes that apply `function` to tasks as they come."""
    _require_jobs(jobs)
    if jobs == 1 and not scheduler:
        with _one_thread():
            yield Workers(lambda task: functools.partial(function, task), lambda: None, 1)
        return
    play = functools.partial(_run_pickled, code_version(), dumps_with_code(function, user_objects))
    if scheduler:
        with _cluster(scheduler) as client:
            cores = max(1, sum(client.nthreads().values()))
            yield _workers_behind(functools.partial(client.submit, pure=False), play, cores)
        return
    with _explaining_a_dead_worker():
        most = min(jobs, joblib.cpu_count() * 4)
        pool = loky.ProcessPoolExecutor(most, initializer=_serve, initargs=(os.getpid(),))
        try:
            yield _workers_behind(pool.submit, play, min(jobs, joblib.cpu_count()))
        finally:
            pool.shutdown(kill_workers=True)


def _workers_behind(submit: Callable[..., Any], play: Callable[..., Batch], cores: int) -> Workers:
    unread: set[Any] = set()

    def start(task: object) -> Callable[[], Any]:
        unread.add(future := submit(play, [task]))
        return functools.partial(result_of, future)

    def result_of(future: Any) -> Any:
        results, unshown = future.result()
        unread.discard(future)
        for warning in unshown:
            warnings.warn(warning, stacklevel=1)
        return results.popitem()[1]

    def drop_what_waits() -> None:
        while unread:
            unread.pop().cancel()
        submit(int).result()  # loky cannot shut down while a cancelled task is in its queue

    return Workers(start, drop_what_waits, cores)


def _require_jobs(jobs: int | None) -> None:
    if jobs is not None and not (isinstance(jobs, numbers.Integral) and jobs >= 1):
        raise InputError(f"--jobs must be at least 1, not {jobs!r}")


def on_cores(
    play: Callable[..., Result], batches: Sequence[object], jobs: int
) -> Generator[Result, None, None]:
    """`play` of each batch, in the order in which they finish."""
    with joblib.parallel_config("loky", initializer=_serve, initargs=(os.getpid(),)):
        parallel = joblib.Parallel(
            min(jobs, joblib.cpu_count() * 4), batch_size=1, return_as="generator_unordered"
        )
    with _explaining_a_dead_worker():
        yield from parallel(map(joblib.delayed(play), batches))


@contextlib.contextmanager
def _explaining_a_dead_worker() -> Iterator[None]:
    # Compiling grows a worker, so loky replaces it, and warns, between batches. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    try:
        yield
    except BrokenExecutor as error:
        raise RunError(
            "a worker died: it was killed, ran out of memory or crashed; "
            "repeat the command to resume, perhaps with fewer --jobs"
        ) from error


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and stop when it is gone, even if it was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if isinstance(sys.stdout, io.TextIOWrapper):  # a plug-in may print, in any script
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(play: Callable[..., Any], batches: list[list[int]], address: str) -> Batches:
    with _cluster(address) as client:
        import distributed

        futures = client.map(play, batches, pure=False)
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()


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
    with _without_dasks_log(), client:  # closing it cancels what is left
        try:
            yield client
        except distributed.KilledWorker as error:
            raise RunError(f"--scheduler {address}: every worker that took a run died") from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise RunError(
                f"--scheduler {address}: the scheduler was lost; repeat the command to resume"
            ) from error


@contextlib.contextmanager
def _without_dasks_log() -> Iterator[None]:
    """Silence Dask's client, which logs a traceback for a lost scheduler."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _one_thread() -> Any:
    """Threads would reorder sums, and so make `jobs` matter."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Finding them takes as long as a short run, so it is repeated only after an import."""
    return ThreadpoolController()


def _run_batch(function: Callable[[Task], Result], batch: list[Task]) -> dict[Task, Result]:
    with _one_thread():
        return {index: function(index) for index in batch}


_unpickled = functools.lru_cache(maxsize=1)(pickle.loads)  # formulas are slow to unpickle


def _run_pickled(version: str, function: bytes, batch: list[Any]) -> Batch:
    if version != code_version():
        raise RunError("a worker has other versions of boundcheck or its libraries than this one")
    unshown: list[Warning] = []
    with sending_our_warnings_to(unshown.append):  # or each worker would repeat them
        return _run_batch(_unpickled(function), batch), unshown
