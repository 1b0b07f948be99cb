"""Opens a log of either kind, and keeps its rounding from refuting anything."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from boundcheck.base.errors import InputError, RunError
from boundcheck.judge.selection import Selected
from boundcheck.judge.tracking import RunRecord
from boundcheck.logs.columns import SINGLE, Renaming, our_names, renamed
from boundcheck.logs.rounds_log import RoundsLog
from boundcheck.logs.spool import Spooler
from boundcheck.logs.totals import TOTALS
from boundcheck.logs.totals_log import TotalsLog
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.run import Run
from boundcheck.tables.frames import pieces_of

Log = RoundsLog | TotalsLog
_NUDGES = 4


def name_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise InputError(
            f"log takes a file's name or a pandas DataFrame, not {type(source).__name__}"
        )
    return "the DataFrame" if isinstance(source, pd.DataFrame) else os.fspath(source)


def open_log(
    source: Any,
    experiment: Experiment,
    folder: Path,
    renaming: Renaming,
    first_arm: int | None,
    first_round: int,
    jobs: int | None,
) -> Log:
    """`folder` is for the rounds, which do not stay in memory."""
    if experiment.scheduler:
        raise InputError("a log is judged on this machine; leave out --scheduler")
    if not {first_arm, first_round} <= {0, 1, None}:
        raise InputError("arms and rounds count from 0 or from 1")
    experiment = replace(experiment, cache=False, is_altered=True)
    run = Run(experiment, 0)
    if not np.array_equal(run.theta, Run(experiment, 1).theta):
        raise InputError(
            "the scenario draws a new theta for each run, and a log needs the one that it was "
            "made on; write theta out, or set environment.instance_seed"
        )
    ours = our_names(renaming, run.setting)
    label = next((theirs for theirs, name in ours.items() if name == "run"), "run")
    pieces = renamed(pieces_of(source, {"run", *SINGLE, *TOTALS, *ours}, label), ours)
    if (first := next(pieces, None)) is None:
        raise InputError("it has no rows")
    pieces = itertools.chain([first], pieces)
    if "arm" not in first and {*TOTALS} & {*first.columns}:
        return TotalsLog(experiment, pieces)
    spooler = Spooler(run, first, folder, first_arm, first_round)
    try:
        for piece in pieces:
            spooler.add(piece)
    except OSError as error:
        raise InputError(f"its rounds cannot be kept in {folder}: {error.strerror}") from None
    spool = spooler.finished()
    scenario = experiment.scenario.model_copy(update={"horizon": spool.horizon})
    log = RoundsLog(replace(experiment, scenario=scenario, horizon=spool.horizon), spool, jobs)
    if spool.horizon != experiment.horizon:
        log.remarks.append(
            f"The horizon is the log's, and not the scenario's {experiment.horizon:,}."
        )
    return log


def doubt_what_rounding_explains(
    log: Log, selected: Sequence[Selected], records: Sequence[RunRecord], refuted: Sequence[int]
) -> None:
    """Judge the refuted claims again with the rounded numbers moved, and see how far they move.

    A run whose violation is no larger than the most that any run moved is marked as in doubt.
    """
    claims, written = [selected[i] for i in refuted], _excesses(records, refuted)
    sways = np.zeros(len(claims))
    for nudge in range(_NUDGES):
        try:
            moved = _excesses(log.nudged_records(claims, nudge), range(len(claims)))
        except (InputError, RunError):  # a formula is undefined that near to the log's numbers
            sways[:] = np.inf
            break
        changes = np.subtract(moved, written, out=np.zeros_like(moved), where=moved != written)
        sways = np.maximum(sways, np.abs(changes).max(axis=0))
    for i, excesses, sway in zip(refuted, written.T, sways, strict=True):
        if selected[i].claim.kind == "expectation":
            excesses = np.full(len(records), excesses[np.isfinite(excesses)].mean())
        for record, excess in zip(records, excesses, strict=True):
            if sway and excess <= sway:
                record.outcomes[i] = replace(record.outcomes[i], is_in_doubt=True)


def _excesses(records: Sequence[RunRecord], positions: Sequence[int]) -> Any:
    points = [[record.outcomes[i].tightest for i in positions] for record in records]
    return np.array([[point.excess if point else -np.inf for point in row] for row in points])
