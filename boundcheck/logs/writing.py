"""Writes simulated runs as a log of rounds."""

import contextlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from boundcheck.base.files import drafting, prepare_folder
from boundcheck.base.isolation import isolated
from boundcheck.logs.columns import REPORTED, names_in_family
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import implements
from boundcheck.sim.run import Run, RunTotals
from boundcheck.sim.trace import Events, Trace
from boundcheck.tables.frames import write_pieces


def write_trace(path: Path, experiment: Experiment, runs: int) -> list[RunTotals]:
    """Play the runs in turn, and return their totals."""
    totals = []
    wanted = {"rounds", "agent"} if implements(experiment.agent.part, "interval") else {"rounds"}

    def pieces() -> Generator[pd.DataFrame, None, None]:
        for index in range(runs):
            with isolated(component.part for component in experiment.components):
                run, warm = Run(experiment, index), list[Events]()
                run.on_warm_start = warm.append
                for block in run.blocks(wanted):
                    while warm:
                        yield _rows(experiment, index, warm.pop(0), None)
                    yield _rows(experiment, index, block.events, block.trace)
                totals.append(run.totals())

    prepare_folder(path.parent)
    with drafting(path) as draft, contextlib.closing(pieces()) as rows:
        write_pieces(draft, rows)
    return totals


def _rows(experiment: Experiment, index: int, events: Events, trace: Trace | None) -> pd.DataFrame:
    """A warm start has no trace, so its odds and estimates are left empty."""
    attack, agent, rounds = experiment.attack.part, experiment.agent.part, len(events.arm)
    unknown = np.full((experiment.shape[0], rounds), np.nan)
    fields: dict[str, Any] = {
        "run": np.full(rounds, index),
        "t": events.done + 1 + np.arange(rounds),
        "arm": events.arm,
        "reward": events.reward,
        "x": events.contexts,
    }
    if implements(attack, "act"):
        fields |= {"played": events.played, "odds": (trace.probabilities if trace else unknown).T}
    if implements(attack, "reward"):
        fields["shown_reward"] = events.shown_reward
    if implements(attack, "shown_context"):
        fields["shown_x"] = events.shown_contexts
    for row, name in enumerate(REPORTED):
        if implements(agent, "interval") and (name != "norm" or implements(agent, "norm")):
            fields[name] = (trace.agent[row] if trace else unknown).T
    return pd.DataFrame(
        {
            name: column
            for key, values in fields.items()
            for name, column in zip(
                names_in_family(key, values.shape[1:]), values.reshape(rounds, -1).T, strict=True
            )
        }
    )
