"""The view of `simulate`."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

from boundcheck.commands.simulation import Simulation
from boundcheck.views.tables import Table, number

CHANGES = {"rewards_changed": "reward_change", "contexts_changed": "context_change"}
"""Totals that are shown only if the attack made such a change."""


def tables(simulation: Simulation, details: bool) -> list[Table]:
    names = ["cost", "non_target_pulls", "target_pulls", "regret"]
    for count, size in CHANGES.items():
        if any(getattr(run, count) for run in simulation.runs):
            names += [count, size]
    values = [[getattr(run, name) for name in names] for run in simulation.runs]
    rows = [[str(i), *map(number, row)] for i, row in enumerate(values)]
    rows.append(["mean", *(number(fmean(column)) for column in zip(*values, strict=True))])
    headers = ["run", *map(heading, names)]
    return [Table(simulation.description, headers, rows, _caveats(simulation), range(len(headers)))]


def _caveats(simulation: Simulation) -> list[str]:
    notes = lost_runs(simulation.success_rate, len(simulation.runs))
    return notes + rootless(sum(run.fits_without_root > 0 for run in simulation.runs))


def lost_runs(success_rate: float | None, runs: int) -> list[str]:
    """A note, if the attack failed in any run."""
    if success_rate is None or success_rate == 1:
        return []
    return [
        f"The attack failed in {runs - round(success_rate * runs):,} of {runs:,} "
        f"run{'s' * (runs != 1)}: the target got under half of the pulls in the second half."
    ]


def rootless(runs: int) -> list[str]:
    return [
        f"In {runs:,} run{'s' * (runs != 1)} the agent's likelihood equation at times had no root, "
        "and the estimate was then taken as infinite."
    ] * (runs > 0)


def heading(name: str) -> str:
    return name.replace("non_", "non-").replace("_", " ")


def records(simulation: Simulation) -> list[dict[str, Any]]:
    caveats = _caveats(simulation)
    return [
        {"run": i}
        | {key: value for key, value in asdict(run).items() if key != "pulls"}
        | {f"pulls_{arm}": pulls for arm, pulls in enumerate(run.pulls)}
        | {"caveats": caveats}
        for i, run in enumerate(simulation.runs)
    ]
