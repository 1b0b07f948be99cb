"""Plays an experiment's runs, each apart from the others, and reuses those that are known."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from boundcheck.base.isolation import isolated
from boundcheck.runner.cache import Cache
from boundcheck.runner.keys import NoKey, key_of
from boundcheck.runner.progress import Progress, noting_rounds
from boundcheck.runner.workers import require_jobs, workers
from boundcheck.scenarios.experiment import Experiment

Result = TypeVar("Result")

_NOT_ABOUT_ONE_RUN = {"title", "runs", "claims", "expect_refuted", "conjecture"}
_BATCHES_PER_CORE = 8
_WORK_WORTH_A_PROCESS = 1_000_000  # rounds times the dimension; starting a worker takes a second
_WORK_OF_A_BATCH = 10_000_000  # at most, so that an interruption loses little
_WORK_OF_A_START = 2_000


def map_runs(
    function: Callable[[int], Result],
    task: object,
    experiment: Experiment,
    runs: int,
    jobs: int | None,
    user_objects: Sequence[object] = (),
) -> list[Result]:
    """`function` of each run's index, in order. `task` describes the function, for the cache."""
    require_jobs(jobs)
    scenario = experiment.scenario
    own = [*(component.part for component in experiment.components), *user_objects]
    work = scenario.horizon * experiment.shape[1] + _WORK_OF_A_START
    try:
        cache = Cache(_key(experiment, task, own) if experiment.cache else None)
    except NoKey as use:
        cache = Cache(None)
        if runs * work > _WORK_WORTH_A_PROCESS:
            _tell(f"the runs of {scenario.name!r} cannot be resumed, as your code uses {use}")
    if known := cache.load(range(runs)):
        _tell(f"{len(known):,} of {runs:,} runs of {scenario.name!r} came from the cache")
    missing = [index for index in range(runs) if index not in known]
    if len(missing) < 2 or (jobs is None and len(missing) * work <= _WORK_WORTH_A_PROCESS):
        jobs = 1

    with Progress(scenario.name, runs, scenario.horizon, finished=known) as progress:
        scheduler = experiment.scheduler if missing else None
        play = functools.partial(_play, function, own, None if scheduler else progress.file)
        with workers(play, own, jobs, scheduler) as team:
            share = len(missing) // (team.cores * _BATCHES_PER_CORE)
            size = max(1, min(share, _WORK_OF_A_BATCH // work))
            for batch in team.map(missing[i : i + size] for i in range(0, len(missing), size)):
                for index, result in batch.items():
                    cache.save(index, result)
                progress.finish(batch)
    return list(cache.load(range(runs)).values())


def _key(experiment: Experiment, task: object, user_objects: Sequence[object]) -> str:
    scenario = experiment.scenario.model_dump(exclude=_NOT_ABOUT_ONE_RUN)
    components = [vars(component) | {"label": None} for component in experiment.components]
    return key_of([task, scenario, components], user_objects)


def _tell(news: str) -> None:
    if sys.stderr:  # standard output holds only results, which are the same either way
        print(f"boundcheck: {news}", file=sys.stderr)


def _play(
    function: Callable[[int], Any], own: Sequence[object], file: Path | None, batch: list[int]
) -> dict[int, Any]:
    results = {}
    for index in batch:
        with noting_rounds(file, index), isolated(own):
            results[index] = function(index)
    return results
