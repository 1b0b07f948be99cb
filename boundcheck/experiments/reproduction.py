"""`reproduce`: runs one of the plans, each row as `compare` would."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from tqdm import tqdm

from boundcheck.bounds.poisoning.experiments import (
    DOWNLOADS,
    ENVIRONMENTS,
    HORIZON,
    SETTING,
    Case,
    Plan,
    plan_named,
)
from boundcheck.check.comparison import Row, compare
from boundcheck.errors import InputError
from boundcheck.output import Curves
from boundcheck.scenarios.experiment import RunOptions, prepare
from boundcheck.scenarios.schema import Ratings, Synthetic

File = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Measured:
    case: Case
    row: Row
    paper: float | None
    """The target pulls that Table 1 prints, if the run is as long as the paper's."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Reproduction(Curves):
    view = "boundcheck.experiments.tables"
    experiment: str
    title: str
    changes: dict[str, Any]
    """The keys that were set otherwise than in the paper."""
    results: list[Measured]
    data: dict[str, str]
    """What was taken from each file of ratings."""
    skipped: list[str]


def reproduce(
    experiment: str,
    *,
    jester: File = None,
    movielens: File = None,
    out: File = None,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Reproduction:
    """Rerun "table1", "figure2" to "figure7", or "appendix-a". `out` is a file for the figure."""
    plan = plan_named(experiment)
    files = {"Jester": jester, "MovieLens": movielens}
    wanted = {case.data for case in plan.cases}
    for data, file in files.items():
        if file is not None and data not in wanted:
            raise InputError(f"{plan.name} uses synthetic data only; remove --{data.lower()}")
    missing = [data for data, file in files.items() if file is None and data in wanted]
    cases = [case for case in plan.cases if case.data not in missing]
    runs = {case: _run_of(plan, case, files, options) for case in cases}
    # All are prepared before any is run, so that a mistake shows at once.
    environments = {
        case.data: prepare(source, case.agent, case.attack, **own).scenario.environment
        for case, (source, own) in runs.items()
    }
    if out is not None:
        from boundcheck.experiments import figures  # matplotlib is slow to import

        figures.prepare_figure(plan, Path(out))
    results = []
    for case, (source, own) in tqdm(runs.items(), plan.name, unit="row", leave=False, disable=None):
        [row] = compare(source, [case.attack], agents=[case.agent], jobs=jobs, **own).rows
        is_printed = plan.name == "table1" and row.horizon == HORIZON
        results.append(Measured(case, row, case.printed_target_pulls if is_printed else None))
    reproduction = Reproduction(
        experiment=plan.name,
        title=plan.title,
        changes=dict(options.get("overrides") or {}),
        results=results,
        data={data: each.remark for data, each in environments.items() if each.remark},
        skipped=[
            f"{data} is skipped: get it from {DOWNLOADS[data]} and pass --{data.lower()} FILE."
            for data in missing
        ],
    )
    if out is not None:
        figures.write_figure(reproduction, Path(out))
    return reproduction


def usual_figure(experiment: str) -> Path | None:
    """Where the command writes the figure, unless it is told."""
    plan = plan_named(experiment)
    return Path(f"{plan.name}.png") if plan.panels else None


def _run_of(
    plan: Plan, case: Case, files: dict[str, File], options: RunOptions
) -> tuple[dict[str, Any], RunOptions]:
    """The scenario, and the options less any key that is meant for the other kind of data."""
    file = files.get(case.data)
    own = {"path": file, "worst_share": case.worst_share, "intercept": case.intercept}
    given = {key: value for key, value in own.items() if value is not None}
    kind, other = (Synthetic, Ratings) if file is None else (Ratings, Synthetic)
    foreign = {*other.known_keys()} - {*kind.known_keys()} if any(files.values()) else set()
    kept = {}
    for key, value in (options.get("overrides") or {}).items():
        if (name := key.lower().removeprefix("environment.")) in given:
            raise InputError(f"cannot set {key}: {plan.name} sets it")
        if name not in foreign:
            kept[key] = value
    return SETTING | {"environment": ENVIRONMENTS[case.data] | given}, options | {"overrides": kept}
