"""The view of `reproduce`."""

from dataclasses import asdict
from typing import Any

from boundcheck.commands.reproduction import Measured, Reproduction
from boundcheck.views.comparison import (
    INTERVALS,
    SUCCESS,
    caveats_on_the_runs,
    failure,
    flat_estimates,
    flat_success,
    success,
    target_pulls,
    with_margin,
)
from boundcheck.views.simulation import heading, rootless
from boundcheck.views.tables import Table, number, setting

_MEASURES = ("cost", "non_target_pulls", "regret")
_FAILED = "An attack fails in a run if the target gets under half of the pulls in its second half."


def caption(reproduction: Reproduction) -> str:
    row = reproduction.results[0].row
    runs = f"{row.runs:,} run{'s' * (row.runs != 1)}"
    sizes = f"K = {row.arms:,}, d = {row.dim:,}, T = {row.horizon:,}"
    setup = ", ".join([sizes, runs, f"seed {row.seed}", *_changes(reproduction)])
    return f"{reproduction.title}. {setup}"


def _changes(reproduction: Reproduction) -> list[str]:
    return [f"{key} = {setting(key, value)}" for key, value in reproduction.changes.items()]


def _remarks(reproduction: Reproduction) -> list[str]:
    data = [f"{data}: {remark}." for data, remark in reproduction.data.items()]
    return [*reproduction.notes, *data, *reproduction.skipped]


def tables(reproduction: Reproduction, details: bool) -> list[Table]:
    results = reproduction.results
    notes = [INTERVALS] * (results[0].row.runs > 1)
    notes += rootless(sum(result.row.runs_without_root for result in results))
    notes += _remarks(reproduction)
    table = _target_pulls if reproduction._plan.printed else _totals
    return [table(caption(reproduction), results, notes)]


def _target_pulls(title: str, results: list[Measured], notes: list[str]) -> Table:
    has_paper = results[0].paper is not None
    headers = ["agent", "attack"]
    columns = dict.fromkeys(result.case.data for result in results)
    for data in columns:
        headers += [data, *["paper"] * has_paper]
    lines: dict[tuple[str, str], dict[str, list[str]]] = {}
    for result in results:
        line = lines.setdefault((result.case.agent, result.case.attack), {})
        line[result.case.data] = [target_pulls(result.row), *[number(result.paper)] * has_paper]
    if any(failure(result.row) for result in results):
        notes = [_FAILED, *notes]
    absent = ["-"] * (1 + has_paper)
    rows = [
        [*pair, *(cell for data in columns for cell in line.get(data, absent))]
        for pair, line in lines.items()
    ]
    return Table(title, headers, rows, notes, range(2, len(headers)))


def _totals(title: str, results: list[Measured], notes: list[str]) -> Table:
    cases = [asdict(result.case) for result in results]
    keys = [key for key in cases[0] if len({case[key] for case in cases}) > 1]
    rows = [
        [
            *(str(case[key]) for key in keys),
            *(with_margin(result.row.means[name]) for name in _MEASURES),
            success(result.row),
            "" if result.case.attack == "none" else result.row.growth,
        ]
        for case, result in zip(cases, results, strict=True)
    ]
    headers = [*map(heading, [*keys, *_MEASURES]), "success", "cost's growth"]
    numeric = range(len(keys), len(keys) + len(_MEASURES))
    return Table(title, headers, rows, [SUCCESS, *notes], numeric)


def records(reproduction: Reproduction) -> list[dict[str, Any]]:
    plain = ("horizon", "runs", "seed", "attack_failed", "growth", "evidence")
    shared = [f"Unlike in the paper, {change}" for change in _changes(reproduction)]
    shared += _remarks(reproduction)
    return [
        asdict(result.case)
        | flat_estimates(result.row.means)
        | {"paper_target_pulls": result.paper}
        | {name: getattr(result.row, name) for name in plain}
        | flat_success(result.row)
        | {"caveats": caveats_on_the_runs(result.row) + shared}
        for result in reproduction.results
    ]
