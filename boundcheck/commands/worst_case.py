"""The instance on which an attack fails most often, with its runs on fresh seeds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from boundcheck.catalogue.catalogue import ScenarioSource
from boundcheck.claims.paper import Benchmark
from boundcheck.commands.comparison import compare, prepared_alike
from boundcheck.commands.replays import left_out_of_a_file
from boundcheck.commands.searching import Finding, Limits, climbed, finding_of
from boundcheck.hunt.objectives import Contested, FailureHunt
from boundcheck.hunt.space import GIVEN
from boundcheck.hunt.summit import summit
from boundcheck.scenarios.components import Choice

_SHARE_TO_CLIMB = 0.6  # the rest is for telling the leaders apart, and for shrinking
_FEWEST_RUNS, _MOST_RUNS, _LOSSES_TO_SHOW = 30, 200, 5


@dataclass(frozen=True, kw_only=True)
class WorstCase(Finding):
    """docs/results.md describes its fields."""

    success_rate: float
    success_interval: tuple[float, float]
    runs: int
    arms: int
    dim: int
    horizon: int
    strongest: str | None
    strongest_success_rate: float | None
    knobs: dict[str, Any] | None
    file: str | None = None
    command: str | None = None


def worst_case(
    scenario: ScenarioSource,
    attack: Choice,
    benchmark: Benchmark,
    changes: Mapping[str, Any],
    limits: Limits,
) -> WorstCase | str:
    """The worst instance for the scenario's agent and horizon, or why there is none to show."""
    strongest = None if attack.label == benchmark.strongest else benchmark.strongest
    attacks: list[Any] = [*filter(None, [strongest]), attack]
    *others, _ = prepared_alike(scenario, attacks, **changes)
    yardstick = others[0].attack if others else None
    hunt = FailureHunt(scenario, benchmark.search, yardstick, attack=attack, **changes)
    if not hunt.has_a_space:
        return "no search space fits the scenario"
    with climbed(hunt, f"worst case of {attack.label}", limits, _SHARE_TO_CLIMB) as search:
        if not isinstance(worst := summit(search), Contested):
            return search.nothing_was_tried
        # A rare loss gets enough runs to show again. Their number is fixed before any is seen.
        losses = worst.avoidable_losses
        runs = math.ceil(_LOSSES_TO_SHOW * len(worst.records) / losses) if losses else 0
        runs = min(max(runs, _FEWEST_RUNS), _MOST_RUNS)
        title = f"The worst instance found for {attack.label}"
        finding = finding_of(search, title, worst.knobs, next(search.seeds), runs)
    options = left_out_of_a_file({**changes, "attack": attack})
    del options["attack"]
    *rows, row = compare(
        finding.scenario,
        attacks,
        agents=[options.pop("agent", None)],
        jobs=limits.jobs,
        papers=changes["papers"],
        scheduler=limits.scheduler,
        **options,
    ).rows
    assert row.success_rate is not None
    assert row.success_interval is not None
    knobs = {name: value for name, value in worst.knobs.items() if value != hunt.choices[name][0]}
    return WorstCase(
        success_rate=row.success_rate,
        success_interval=row.success_interval,
        runs=runs,
        arms=row.arms,
        dim=row.dim,
        horizon=row.horizon,
        strongest=strongest,
        strongest_success_rate=rows[0].success_rate if rows else None,
        knobs=None if worst.knobs["contexts"] == GIVEN else knobs,
        **vars(finding),
    )
