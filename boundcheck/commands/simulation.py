"""`simulate`: runs, and no theory."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import ScenarioSource
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.commands.given import require_each_key_once
from boundcheck.judge.success import success_rate
from boundcheck.runner.parallel import map_runs
from boundcheck.scenarios.experiment import AgentSource, AttackSource, Experiment
from boundcheck.sim.run import Run, RunTotals

RUNS_WITHOUT_A_CLAIM = 10
MEASURES = (
    "cost",
    "non_target_pulls",
    "target_pulls",
    "regret",
    "rewards_changed",
    "reward_change",
    "contexts_changed",
    "context_change",
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Simulation(Output):
    scenario: str
    description: str
    horizon: int
    seed: int
    attack_failed: bool
    success_rate: float | None
    runs: list[RunTotals]


def simulate(
    scenario: ScenarioSource,
    *,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    jobs: int | None = None,
    trace: str | os.PathLike[str] | None = None,
    **options: Unpack[RunOptions],
) -> Simulation:
    """Run a scenario: a built-in name, a TOML file, or a dict of the same shape.

    `trace` is a file to write every round to, as a log that `check` can read.
    """
    require_each_key_once(options)
    experiment = prepare(scenario, agent, attack, **options)
    loaded = experiment.scenario
    runs = RUNS_WITHOUT_A_CLAIM if loaded.runs == "auto" else loaded.runs
    if trace is None:
        totals = map_runs(partial(_play, experiment), "totals", experiment, runs, jobs)
    else:
        from boundcheck.logs.writing import write_trace  # pandas is slow to import

        totals = write_trace(Path(trace), experiment, runs)
    return Simulation(
        scenario=loaded.name,
        description=experiment.describe(runs),
        horizon=loaded.horizon,
        seed=loaded.seed,
        attack_failed=attack_failed(experiment, totals),
        success_rate=success_rate(experiment, totals),
        runs=totals,
    )


def _play(experiment: Experiment, index: int) -> RunTotals:
    run = Run(experiment, index)
    for _ in run.blocks():
        pass
    return run.totals()


def attack_failed(experiment: Experiment, runs: list[RunTotals]) -> bool:
    """Whether the target got less than half of the pulls in the second half of the runs."""
    horizon = experiment.scenario.horizon
    share = sum(run.late_target_pulls for run in runs) / (len(runs) * (horizon - horizon // 2))
    return experiment.attack.name != "none" and share < 0.5
