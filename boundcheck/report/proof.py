"""The view of `proof`."""

import textwrap
from dataclasses import asdict
from typing import Any

from boundcheck.check.proving import CheckedStep, Proof, Theorem
from boundcheck.report.tables import Table

_LONGEST_STATEMENT = 44


def tables(proof: Proof, details: bool) -> list[Table]:
    marks: dict[str, str] = {}
    rows = []
    for step in proof.steps:
        notes = [marks.setdefault(reason, f"[{len(marks) + 1}]") for reason in step.reasons]
        statement = step.statement
        if not details:
            statement = textwrap.shorten(statement, _LONGEST_STATEMENT, placeholder=" ...")
        rows.append([step.claim, statement, " ".join([_status(step), *notes])])
    notes = [f"{mark} {reason}" for reason, mark in marks.items()]
    notes.append("A step that follows says nothing of its premises. `check` tests those on runs.")
    found = [Table("Steps: no simulation was run", ["claim", "step", "status"], rows, notes)]
    if proof.theorems:
        found.append(Table("What each rests on", notes=list(map(_rests_on, proof.theorems))))
    return found


def _status(step: CheckedStep) -> str:
    if step.unexpected:
        return step.status.upper()
    return f"{step.status} ({step.expected})" if step.expected else step.status


def _rests_on(theorem: Theorem) -> str:
    parts = {
        "Not settled": theorem.unsettled,
        "Only tested on runs": theorem.tested,
        "Taken from another paper": theorem.from_other_papers,
    }
    lists = [f"{label}: {'; '.join(names)}." for label, names in parts.items() if names]
    shown = f"Steps shown: {len(theorem.shown)}."
    return " ".join([f"{theorem.claim}: {theorem.status}.", shown, *lists])


def records(proof: Proof) -> list[dict[str, Any]]:
    return [
        asdict(step)
        | {
            "using": " ".join(step.using),
            "reasons": "; ".join(step.reasons),
            "witness": " ".join(f"{name}={value}" for name, value in (step.witness or {}).items()),
        }
        for step in proof.steps
    ]
