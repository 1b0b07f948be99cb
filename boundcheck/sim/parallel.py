"""Spreads independent runs over the cores."""

import pickle
from collections.abc import Callable, Sequence
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from boundcheck.errors import InputError
from boundcheck.sim.experiment import Experiment
from boundcheck.usercode import dumps_with_code

Result = TypeVar("Result")

_BATCHES_PER_JOB = 8
_WORK_WORTH_A_PROCESS = 1_000_000  # rounds; starting a worker takes a second or two
_ROUNDS_PER_START = 5_000


def map_runs(
    function: Callable[[int], Result],
    experiment: Experiment,
    runs: int,
    jobs: int | None,
    user_objects: Sequence[object] = (),
) -> list[Result]:
    """`function` of each run's index, in order. `jobs` changes nothing but the time taken."""
    scenario = experiment.scenario
    if jobs is None:
        work = runs * (scenario.horizon * scenario.environment.shape[1] + _ROUNDS_PER_START)
        jobs = joblib.cpu_count() if work > _WORK_WORTH_A_PROCESS else 1
    if jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}")
    size = max(1, runs // (jobs * _BATCHES_PER_JOB))
    batches = [range(start, min(start + size, runs)) for start in range(0, runs, size)]
    if jobs == 1 or runs == 1:
        finished = (_run_batch(function, batch) for batch in batches)
    else:
        parts = [*(player.part for player in experiment.players), *user_objects]
        task = dumps_with_code(function, parts)
        parallel = joblib.Parallel(min(jobs, joblib.cpu_count() * 4), return_as="generator")
        finished = parallel(joblib.delayed(_run_pickled)(task, batch) for batch in batches)
    results: list[Result] = []
    with tqdm(total=runs, desc=scenario.name, unit="run", leave=False, disable=None) as progress:
        for batch_results in finished:
            results += batch_results
            progress.update(len(batch_results))
    return results


def _run_batch(function: Callable[[int], Result], batch: range) -> list[Result]:
    with threadpool_limits(1):  # threads would reorder sums, and so make `jobs` matter
        return [function(index) for index in batch]


_last_task: dict[bytes, Callable[[int], object]] = {}


def _run_pickled(task: bytes, batch: range) -> list[object]:
    if task not in _last_task:  # formulas are slow to unpickle
        _last_task.clear()
        _last_task[task] = pickle.loads(task)
    return _run_batch(_last_task[task], batch)
