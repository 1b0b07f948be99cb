"""`simulate`: runs, and no theory."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Unpack

from boundcheck.scenarios.loading import ScenarioSource
from boundcheck.sim.experiment import AgentSource, AttackSource, Experiment, RunOptions, prepare
from boundcheck.sim.parallel import map_runs
from boundcheck.sim.run import Run

RUNS_WITHOUT_A_CLAIM = 10


@dataclass(frozen=True, kw_only=True)
class RunTotals:
    cost: int
    target_pulls: int
    non_target_pulls: int
    regret: float
    rewards_changed: int
    reward_change: float
    target: int
    pulls: list[int]


@dataclass(frozen=True, kw_only=True)
class Simulation:
    scenario: str
    description: str
    horizon: int
    seed: int
    runs: list[RunTotals]

    def to_dict(self) -> dict[str, Any]:
        return {"schema": 1, **asdict(self)}


def simulate(
    scenario: ScenarioSource,
    *,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Simulation:
    """Run a scenario: a built-in name, a TOML file, or a dict of the same shape."""
    experiment = prepare(scenario, agent, attack, **options)
    loaded = experiment.scenario
    runs = RUNS_WITHOUT_A_CLAIM if loaded.runs == "auto" else loaded.runs
    return Simulation(
        scenario=loaded.name,
        description=experiment.describe(runs),
        horizon=loaded.horizon,
        seed=loaded.seed,
        runs=map_runs(partial(_play, experiment), experiment, runs, jobs),
    )


def _play(experiment: Experiment, index: int) -> RunTotals:
    run = Run(experiment, index)
    for _ in run.blocks():
        pass
    return totals_so_far(run)


def totals_so_far(run: Run) -> RunTotals:
    totals = run.totals
    return RunTotals(
        cost=int(totals["cost"]),
        target_pulls=int(totals["target_pulls"]),
        non_target_pulls=int(run.tally.pulls.sum() - totals["target_pulls"]),
        regret=totals["regret"],
        rewards_changed=int(totals["rewards_changed"]),
        reward_change=totals["reward_change"],
        target=run.setting.target,
        pulls=run.tally.pulls.tolist(),
    )
