"""The view of `bound` with several claims or values."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from boundcheck.commands.calculator import Bounds, Evaluation
from boundcheck.views.tables import Footnotes, Table, number


def tables(bounds: Bounds, details: bool) -> list[Table]:
    origins = {row.claim: row.provenance for row in bounds.rows}
    footnotes = Footnotes()

    def cell(row: Evaluation) -> str:
        return " ".join([*map(footnotes.mark, _remarks(row)), number(row.value)])

    lines = [bounds.rows[i : i + len(origins)] for i in range(0, len(bounds.rows), len(origins))]
    rows = [
        [*(_exactly(line[0].parameters[name]) for name in bounds.varied), *map(cell, line)]
        for line in lines
    ]
    notes = footnotes.lines + [
        f"{each.smaller} is below {each.larger} from {each.parameter} = {_exactly(each.at)}"
        + f", at {settings(each.where)}" * bool(each.where)
        + "."
        + (f" But {'; '.join(each.caveats)}." if each.caveats else "")
        for each in bounds.crossings
    ]
    if any(row.missing for row in bounds.rows):
        notes.append("Give each missing value as NAME=VALUE, or take them from a --scenario.")
    has_values = all(row.value is not None for row in bounds.rows)
    if len(origins) > 1 and bounds.varied and has_values and not bounds.crossings:
        notes.append(f"None was found to overtake another over this range of {bounds.varied[-1]}.")
    notes += _falsity(bounds).values()
    headers = [*bounds.varied, *(f"{claim} ({origin})" for claim, origin in origins.items())]
    return [Table("The bounds' values", headers, rows, notes, range(len(headers)))]


def _falsity(bounds: Bounds) -> dict[str, str]:
    known = bounds.counterexamples.items()
    return {claim: f"{claim} is false: {scenario} refutes it." for claim, scenario in known}


def _remarks(row: Evaluation) -> list[str]:
    found = [f"the hypothesis {name} fails" for name in row.unmet]
    if row.missing:
        return [f"it needs a value for {', '.join(row.missing)}", *found]
    if number(row.value) == "-":
        return ["it has no real value here", *found]
    return ["vacuous: it says no more than the trivial bound"] * (row.informative is False) + found


def _exactly(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e10 else f"{value:.6g}"


def settings(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {_exactly(value)}" for name, value in values.items())


def records(bounds: Bounds) -> list[dict[str, Any]]:
    found = []
    for row in bounds.rows:
        own: dict[str, Any] = asdict(row)
        own |= {"unmet": "; ".join(row.unmet), "missing": " ".join(row.missing)}
        own["caveats"] = [*_remarks(row), _falsity(bounds).get(row.claim)]
        parameters = own.pop("parameters")
        found.append(own | {f"{k}_" if k in own else k: value for k, value in parameters.items()})
    return found
