"""The view of `reproduce`."""

from dataclasses import asdict
from typing import Any

from boundcheck.bounds.poisoning.experiments import NARROW
from boundcheck.experiments.reproduction import Measured, Reproduction
from boundcheck.report.comparison import INTERVALS, flat_estimates, with_margin
from boundcheck.report.simulation import FAILED, heading
from boundcheck.report.tables import Table, number

_MEASURES = ("cost", "non_target_pulls", "regret")
_NARROW = (
    "black-box has the widths that the paper prints. width_scale=0.3 is not the paper's attack: "
    "that factor was chosen because it comes closer to the paper's figures."
)


def caption(reproduction: Reproduction) -> str:
    row = reproduction.results[0].row
    runs = f"{row.runs:,} run{'s' * (row.runs != 1)}"
    changes = "".join(f", {key} = {value}" for key, value in reproduction.changes.items())
    sizes = f"K = {row.arms:,}, d = {row.dim:,}, T = {row.horizon:,}"
    return f"{reproduction.title}. {sizes}, {runs}, seed {row.seed}{changes}"


def tables(reproduction: Reproduction, details: bool) -> list[Table]:
    results = reproduction.results
    notes = [INTERVALS] * (results[0].row.runs > 1)
    notes += [_NARROW] * any(result.case.attack == NARROW for result in results)
    notes += [f"{data}: {remark}." for data, remark in reproduction.data.items()]
    notes += reproduction.skipped
    table = _target_pulls if reproduction.experiment == "table1" else _totals
    return [table(caption(reproduction), results, notes)]


def _target_pulls(title: str, results: list[Measured], notes: list[str]) -> Table:
    has_paper = results[0].paper is not None
    headers = ["agent", "attack"]
    for data in dict.fromkeys(result.case.data for result in results):
        headers += [data, *["paper"] * has_paper]
    lines: dict[tuple[str, str], list[str]] = {}
    for result in results:
        line = lines.setdefault((result.case.agent, result.case.attack), [])
        line.append(
            with_margin(result.row.means["target_pulls"]) + " failed" * result.row.attack_failed
        )
        line += [number(result.paper)] * has_paper
    notes = [FAILED] * any(result.row.attack_failed for result in results) + notes
    rows = [[*pair, *line] for pair, line in lines.items()]
    return Table(title, headers, rows, notes, range(2, len(headers)))


def _totals(title: str, results: list[Measured], notes: list[str]) -> Table:
    cases = [asdict(result.case) for result in results]
    keys = [key for key in cases[0] if len({case[key] for case in cases}) > 1]
    rows = [
        [
            *(str(case[key]) for key in keys),
            *(with_margin(result.row.means[name]) for name in _MEASURES),
            "failed" if result.row.attack_failed else "",
            "" if result.case.attack == "none" else result.row.growth,
        ]
        for case, result in zip(cases, results, strict=True)
    ]
    headers = [*map(heading, [*keys, *_MEASURES]), "outcome", "cost's growth"]
    notes = [FAILED] * any(result.row.attack_failed for result in results) + notes
    return Table(title, headers, rows, notes, range(len(keys), len(keys) + len(_MEASURES)))


def draw(reproduction: Reproduction, axes: Any, **choice: str) -> Any:
    from boundcheck.experiments import figures  # matplotlib is slow to import

    return figures.draw(reproduction, axes, **choice)


def records(reproduction: Reproduction) -> list[dict[str, Any]]:
    plain = ("horizon", "runs", "seed", "attack_failed", "growth")
    return [
        asdict(result.case)
        | flat_estimates(result.row.means)
        | {"paper_target_pulls": result.paper}
        | {name: getattr(result.row, name) for name in plain}
        for result in reproduction.results
    ]
