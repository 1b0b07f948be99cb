"""`reproduce`: runs one of a paper's plans, each row as `compare` would."""

import itertools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from tqdm import tqdm

from boundcheck.base.errors import InputError
from boundcheck.base.output import VIEWS, Curves
from boundcheck.catalogue.catalogue import Catalogue, catalogue_of
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.claims.plans import Case, Plan
from boundcheck.commands.comparison import Row, compare
from boundcheck.scenarios.schema import Ratings, Synthetic

File = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Measured:
    case: Case
    row: Row
    paper: float | None
    """The target pulls that the paper prints, if the run is as long as its own."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Reproduction(Curves):
    experiment: str
    title: str
    changes: dict[str, Any]
    """The keys that were set otherwise than in the paper."""
    results: list[Measured]
    data: dict[str, str]
    """What was taken from each file of ratings."""
    skipped: list[str]
    notes: list[str]
    """What the plan says of the agents and attacks that were run."""
    _plan: Plan = field(repr=False, compare=False)


def reproduce(
    experiment: str,
    *,
    jester: File = None,
    movielens: File = None,
    out: File = None,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Reproduction:
    """Rerun a paper's table or figure, such as "table1". `out` is a file for the figure."""
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    plan = plan_named(experiment, catalogue)
    files = {"Jester": jester, "MovieLens": movielens}
    wanted = {case.data for case in plan.cases}
    for data, file in files.items():
        if file is not None and data not in wanted:
            raise InputError(f"{plan.name} uses synthetic data only; remove --{data.lower()}")
    missing = [data for data in plan.downloads if data in wanted and files.get(data) is None]
    cases = [case for case in plan.cases if case.data not in missing]
    if not cases:
        raise InputError(f"{plan.name} has no case that can be run with the files given")
    runs = {case: _run_of(plan, case, files, options) for case in cases}
    # All are prepared before any is run, so that a mistake shows at once.
    environments = {
        case.data: prepare(source, case.agent, case.attack, **own).scenario.environment
        for case, (source, own) in runs.items()
    }
    write_figure = None if out is None else VIEWS["Reproduction"].figure_at(Path(out), plan)
    results = []
    for case, (source, own) in tqdm(runs.items(), plan.name, unit="row", leave=False, disable=None):
        [row] = compare(source, [case.attack], agents=[case.agent], jobs=jobs, **own).rows
        is_printed = row.horizon == plan.scenario["horizon"]
        results.append(Measured(case, row, plan.printed.get(case) if is_printed else None))
    reproduction = Reproduction(
        experiment=plan.name,
        title=plan.title,
        changes=dict(options.get("overrides") or {}),
        results=results,
        data={data: each.remark for data, each in environments.items() if each.remark},
        skipped=[
            f"{data} is skipped: get it from {plan.downloads[data]} and pass --{data.lower()} FILE."
            for data in missing
        ],
        notes=[
            note
            for name, note in plan.notes.items()
            if any(name in (case.agent, case.attack) for case in cases)
        ],
        _plan=plan,
    )
    if write_figure:
        write_figure(reproduction)
    return reproduction


def plan_named(name: str, catalogue: Catalogue) -> Plan:
    """The plan of a paper that was given, or else of a built-in one. "Table 1" finds table1."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    names = []
    for paper in itertools.chain(catalogue.requested.values(), catalogue.papers.values()):
        for plan in paper.manifest.experiments:
            if letters(plan.name) == letters(name):
                return plan
            names.append(plan.name)
    raise InputError(f"unknown experiment {name!r}; choose from: {', '.join(dict.fromkeys(names))}")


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
    environment = {**plan.environments[case.data], **given}
    return {**plan.scenario, "environment": environment}, options | {"overrides": kept}
