"""Plays a report's short scenarios side by side, so that each core compiles other kernels."""

import contextlib
import io
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import joblib
from tqdm import tqdm

from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.commands.checks import play_for_the_report
from boundcheck.judge.tracking import RunRecord
from boundcheck.runner.workers import workers

_LONGEST_HORIZON = 2_000_000  # a longer scenario is better shared out run by run
_SCENARIOS_WORTH_A_PROCESS = 8


def played_side_by_side(
    names: Sequence[str], jobs: int | None, options: RunOptions
) -> dict[str, list[RunRecord]]:
    """The runs of those built-in scenarios for which this pays. It changes only the time taken."""
    jobs = joblib.cpu_count() if jobs is None else jobs
    is_elsewhere = any(options.get(key) for key in ("scheduler", "adversary", "environment"))
    if jobs == 1 or is_elsewhere or len(names) < _SCENARIOS_WORTH_A_PROCESS:
        return {}
    by_kernel = defaultdict(list)
    for name in names:
        experiment = prepare(name, **options)
        if experiment.horizon <= _LONGEST_HORIZON:
            kinds = experiment.agent.kind, experiment.attack.kind, experiment.link is None
            by_kernel[kinds].append(name)
    played: dict[str, list[RunRecord]] = {}
    groups = sorted(by_kernel.values(), key=len, reverse=True)
    with workers(partial(_play, options), jobs=jobs) as team:
        for runs, said in tqdm(team.map(groups), "kinds of run", len(groups), False, disable=None):
            played |= runs
            tqdm.write(said, sys.stderr, end="")
    return played


def _play(options: RunOptions, names: Sequence[str]) -> tuple[dict[str, list[RunRecord]], str]:
    """The runs, and what was written to standard error. In a worker no bar is to be drawn."""
    with contextlib.redirect_stderr(io.StringIO()) as said:
        runs = {name: play_for_the_report(prepare(name, **options), Catalogue()) for name in names}
    return runs, said.getvalue()
