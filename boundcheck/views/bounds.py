"""The view of `bound` with several claims or values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from boundcheck.commands.calculator import Bounds, Evaluation
from boundcheck.commands.solving import LEAST_SEARCHED, MOST_SEARCHED, Obstacle, Solution
from boundcheck.views.tables import Footnotes, Table, number

_OBSTACLES = {
    "limit": "the bound is over the limit",
    "failure rate": "the failure rate is 1 or more",
    "no value": "the formula is negative or has no value",
    "range": "the parameter is outside its range",
}


def tables(bounds: Bounds, details: bool) -> list[Table]:
    if bounds.solutions:
        return [_solutions(bounds)]
    origins = {row.claim: row.provenance for row in bounds.rows}
    footnotes = Footnotes()

    def cell(row: Evaluation) -> str:
        return " ".join([*map(footnotes.mark, _remarks(row)), number(row.value)])

    lines = [bounds.rows[i : i + len(origins)] for i in range(0, len(bounds.rows), len(origins))]
    rows = [
        [*(exactly(line[0].parameters[name]) for name in bounds.varied), *map(cell, line)]
        for line in lines
    ]
    notes = footnotes.lines + [
        f"{each.smaller} is below {each.larger} from {each.parameter} = {exactly(each.at)}"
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
    notes += _about_the_claims(bounds)
    headers = [*bounds.varied, *(f"{claim} ({origin})" for claim, origin in origins.items())]
    return [Table("The bounds' values", headers, rows, notes, range(len(headers)))]


def _solutions(bounds: Bounds) -> Table:
    first, footnotes, rows = bounds.solutions[0], Footnotes(), []

    def cell(solution: Solution, x: float, obstacle: Obstacle | None, side: str) -> str:
        notes = [f"{side.capitalize()} this, {_in_words(obstacle)}."] if obstacle else []
        notes += [f"Here it is {each}." for each in _remarks(_row_at(bounds, solution, x))]
        if obstacle is None and side == "above":
            return "no end"
        # Rounded inwards, so that the span is never overstated.
        digits = Context(6, ROUND_CEILING if side == "below" else ROUND_FLOOR)
        shown = x if x.is_integer() and x < 1e10 else float(digits.plus(Decimal(f"{x:.14g}")))
        return " ".join([*map(footnotes.mark, notes), exactly(shown)])

    for each in bounds.solutions:
        start = [each.claim, *map(exactly, each.where.values())]
        for span in each.spans:
            least = cell(each, span.least, span.below, "below")
            rows.append([*start, least, cell(each, span.largest, span.above, "above")])
        if not each.spans:
            rows.append([*start, f"{footnotes.mark(_why_none(each))} none", "none"])
    headers = ["claim", *first.where, f"least {first.parameter}", f"largest {first.parameter}"]
    searched = f"The search covers {number(LEAST_SEARCHED)} to {number(MOST_SEARCHED)}."
    notes = [*footnotes.lines, searched, *_about_the_claims(bounds)]
    title = f"Where the bound is at most {first.under}"
    return Table(title, headers, rows, notes, range(1, len(headers)))


def _row_at(bounds: Bounds, solution: Solution, x: float) -> Evaluation:
    place = {**solution.where, solution.parameter: x}.items()
    own = (row for row in bounds.rows if row.claim == solution.claim)
    return next(row for row in own if place <= row.parameters.items())


def _in_words(obstacle: Obstacle) -> str:
    if obstacle.kind == "hypothesis":
        return f"a hypothesis fails ({'; '.join(obstacle.hypotheses)})"
    return _OBSTACLES[obstacle.kind]


def _why_none(solution: Solution) -> str:
    reasons = [_in_words(each) for each in solution.obstacles if each.kind != "range"]
    return f"At each value that was tried, {' or '.join(reasons) or _OBSTACLES['range']}."


def _about_the_claims(bounds: Bounds) -> list[str]:
    changed = {row.claim: row.terms_set for row in bounds.rows if row.terms_set}
    return [*map(not_as_stated, changed, changed.values()), *_falsity(bounds).values()]


def not_as_stated(claim: str, terms: Sequence[str]) -> str:
    return f"This is not {claim} as stated: a number replaces its definition of {', '.join(terms)}."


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


def exactly(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() and abs(value) < 1e10 else f"{value:,.6g}"


def settings(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {exactly(value)}" for name, value in values.items())


def records(bounds: Bounds) -> list[dict[str, Any]]:
    if bounds.solutions:
        return [record for each in bounds.solutions for record in _spans(bounds, each)]
    found = []
    for row in bounds.rows:
        own: dict[str, Any] = asdict(row)
        own |= {"unmet": "; ".join(row.unmet), "missing": " ".join(row.missing)}
        own["caveats"] = [*_remarks(row), _falsity(bounds).get(row.claim)]
        if own.pop("terms_set"):
            own["caveats"].append(not_as_stated(row.claim, row.terms_set))
        parameters = own.pop("parameters")
        found.append(own | {f"{k}_" if k in own else k: value for k, value in parameters.items()})
    return found


def _spans(bounds: Bounds, solution: Solution) -> list[dict[str, Any]]:
    """A record for each span, or one without ends if there is none."""
    start: dict[str, Any] = {key: getattr(solution, key) for key in ("claim", "parameter", "under")}
    start |= {f"{key}_" if key in start else key: x for key, x in solution.where.items()}
    falsity = _falsity(bounds).get(solution.claim)
    found: list[dict[str, Any]] = []
    for span in solution.spans:
        ends = [_row_at(bounds, solution, x) for x in (span.least, span.largest)]
        caveats = [f"At an end it is {remark}" for row in ends for remark in _remarks(row)]
        caveats += [not_as_stated(row.claim, row.terms_set) for row in ends if row.terms_set]
        largest = span.largest if span.above else math.inf
        found.append({"least": span.least, "largest": largest, "caveats": [*caveats, falsity]})
    nothing = {"least": None, "largest": None, "caveats": [_why_none(solution), falsity]}
    return [start | each for each in found or [nothing]]
