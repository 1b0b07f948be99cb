"""The view of `proof`."""

import math
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from boundcheck.claims.claim import ROUNDING
from boundcheck.commands.proving import SETTLED, CheckedStep, Proof, Theorem, assignments
from boundcheck.commands.waterfall import Waterfall
from boundcheck.views.tables import Footnotes, Table, number

_LONGEST_LINE, _LONGEST_STEP, _LONGEST_BAR = 46, 32, 20
Bar = tuple[float, float]
"""Where a step starts and ends, from 0 to 1 on a logarithmic scale."""


def tables(proof: Proof, details: bool) -> list[Table]:
    footnotes = Footnotes()
    found = [_steps(title, steps, details, footnotes) for title, steps in groups_of(proof).items()]
    found[-1] = replace(found[-1], notes=[*found[-1].notes, *remarks(proof)])
    if proof.theorems:
        found.append(Table("What each rests on", notes=list(map(rests_on, proof.theorems))))
    if proof.waterfalls:
        found.append(Table("Where the slack arises", notes=[f"On {proof.scenario}."]))
    return found + [_waterfall(each, details) for each in proof.waterfalls]


def groups_of(proof: Proof) -> dict[str, list[CheckedStep]]:
    """The steps by heading: the claims' own, and then any that they cite from other papers."""
    groups = {"Steps, for all values": [s for s in proof.steps if not s.from_another_paper]}
    if cited := [step for step in proof.steps if step.from_another_paper]:
        groups["Cited from other papers"] = cited
    return groups


def _steps(title: str, steps: list[CheckedStep], details: bool, footnotes: Footnotes) -> Table:
    """`footnotes` has the notes of earlier tables, and gains this one's."""
    rows, earlier = [], len(footnotes.lines)
    for step in steps:
        notes = list(step.reasons)
        if details and step.witness:
            notes.append(f"the whole witness: {assignments(step.witness)}")
        statement = step.statement if details else _shortened(step.statement, _LONGEST_STEP)
        if step.unexpected and statement != step.statement:
            notes.append(f"the whole step: {step.statement}")
        status = " ".join([status_of(step), *map(footnotes.mark, notes)])
        rows.append([step.claim, step.provenance, statement, status])
    return Table(title, ["claim", "origin", "step", "status"], rows, footnotes.lines[earlier:])


def _shortened(formula: str, width: int) -> str:
    return formula if len(formula) <= width else f"{formula[: width - 4]} ..."


def remarks(proof: Proof) -> list[str]:
    notes = [f"Assumed throughout: {'; '.join(proof.assumed)}."] if proof.assumed else []
    return [
        *notes,
        "A step that follows says nothing of its premises. `check` tests those on runs.",
    ]


def status_of(checked: CheckedStep | Theorem) -> str:
    if checked.unexpected:
        is_a_fault = checked.status not in SETTLED
        return checked.status.upper() if is_a_fault else f"{checked.status} (UNEXPECTED)"
    expected = checked.expected if isinstance(checked, CheckedStep) else None
    return f"{checked.status} ({expected})" if expected else checked.status


def premises_of(theorem: Theorem) -> dict[str, list[str]]:
    parts = {
        "Not shown to follow": theorem.unsettled,
        "Known to be false as stated": theorem.known_false,
        "Taken on trust": theorem.taken_on_trust,
        "Only tested on runs": theorem.tested,
        "Taken from another paper": theorem.from_other_papers,
        "Note": theorem.caveats,
    }
    return {label: names for label, names in parts.items() if names}


def rests_on(theorem: Theorem) -> str:
    lists = [f"{label}: {'; '.join(names)}." for label, names in premises_of(theorem).items()]
    shown = f"Steps shown: {len(theorem.shown)}."
    return " ".join([f"{theorem.claim}: {status_of(theorem)}.", shown, *lists])


def faults_of(theorem: Theorem, proof: Proof | None) -> list[CheckedStep]:
    """The steps below it that are not settled, or that should not have been."""
    below = {theorem.claim, *theorem.unsettled, *theorem.shown}
    return [step for step in proof.steps if step.claim in below and step.reasons] if proof else []


def title_of(fall: Waterfall) -> str:
    return f"{fall.claim}, in round {fall.round:,}" if fall.round else fall.claim


def falling(fall: Waterfall) -> Iterator[tuple[str, str, str, Bar | None]]:
    """Each line with its value, the factor that its step loses, and that step's bar."""
    logs = [math.log(factor) if factor and math.isfinite(factor) else 0 for factor in fall.factors]
    levels = [sum(logs[:i]) for i in range(len(logs) + 1)]
    span = max(max(levels) - min(levels), 0.01)  # rounding alone must draw no bar
    places = [(level - min(levels)) / span for level in levels]
    for i, (line, value) in enumerate(zip(fall.lines, fall.values, strict=False)):
        factor = fall.factors[i - 1] if i else None
        bar = (places[i - 1], places[i]) if factor else None
        yield line, number(value), f"x {number(factor)}" if factor else "", bar


def notes_on(fall: Waterfall) -> list[str]:
    notes = [f"It does not apply to this run: {remark}." for remark in fall.remarks]
    factors = [factor for factor in fall.factors if factor]
    if fall.factors and len(factors) == len(fall.factors):
        notes.append(f"The factors multiply to {number(math.prod(factors))}.")
    elif fall.factors:
        notes.append("A step has a factor only if both its sides are positive.")
    broken = [i for i, factor in enumerate(fall.factors, 1) if factor and factor < 1 - ROUNDING]
    return notes + [f"Step {i} is false on this run." for i in broken]


def _waterfall(fall: Waterfall, details: bool) -> Table:
    rows = []
    for i, (line, value, factor, bar) in enumerate(falling(fall)):
        start, end = (round(_LONGEST_BAR * place) for place in bar or (0, 0))
        drawn = "." * min(start, end) + "#" * (end - start) + "<" * (start - end)
        line = line if details else _shortened(line, _LONGEST_LINE)
        rows.append([str(i or ""), line, value, factor, drawn.rstrip(".")])
    headers = ["step", "line", "value", "loses", "on a log scale"]
    return Table(title_of(fall), headers, rows, notes_on(fall), range(2, 4))


def records(proof: Proof) -> list[dict[str, Any]]:
    theorems = {each.claim: [rests_on(each)] for each in proof.theorems}
    return [
        asdict(step)
        | {
            "using": " ".join(step.using),
            "reasons": "; ".join(step.reasons),
            "witness": assignments(step.witness or {}),
            "caveats": [*theorems.get(step.claim, ()), *remarks(proof)],
        }
        for step in proof.steps
    ]
