"""The view of `audit`."""

from collections import Counter
from dataclasses import asdict
from typing import Any, get_args

from boundcheck.claims.audit.evidence import Status
from boundcheck.commands.auditing import CHECKS, Audit, Finding
from boundcheck.commands.proving import assignments
from boundcheck.views.tables import Footnotes, Table

_STATUSES = get_args(Status)
_MOST_CLAIMS_LISTED = 5


def tables(audit: Audit, details: bool) -> list[Table]:
    if details or len(audit.claims) <= _MOST_CLAIMS_LISTED:
        return [_listing("Audit: no simulation was run", audit.findings)]
    counts = Counter((finding.check, finding.status) for finding in audit.findings)
    summary = Table(
        f"Audit of {len(audit.claims)} claims: no simulation was run",
        ["check", *_STATUSES],
        [[check, *(str(counts[check, status]) for status in _STATUSES)] for check in CHECKS],
        ["--all lists every result."],
        range(1, len(_STATUSES) + 1),
    )
    faults = [each for each in audit.findings if each.status == "fails" or each.unexpected]
    return [summary, _listing("Failures", faults)] if faults else [summary]


def _listing(title: str, findings: list[Finding]) -> Table:
    rows, notes = [], Footnotes()
    for finding in findings:
        checked, fault = finding._evidence.checked, finding._evidence.fault
        result = _result(finding)
        if fault:
            place = f" at {assignments(finding.witness)}" if finding.witness else ""
            result += f" {notes.mark(fault + place)}"
        rows.append([finding.claim, finding.provenance, checked, result])
    return Table(title, ["claim", "origin", "statement", "result"], rows, notes.lines)


def _result(finding: Finding) -> str:
    if finding.status == "fails":
        return "FAILS" if finding.unexpected else f"fails ({finding.known})"
    points = f" on {finding.points:,} points" if finding.points else ""
    missing = f" (UNEXPECTED: it should fail, {finding.known})" if finding.unexpected else ""
    return finding.status + points + missing


def records(audit: Audit) -> list[dict[str, Any]]:
    return [asdict(each) | {"witness": assignments(each.witness)} for each in audit.findings]
