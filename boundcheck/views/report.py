"""The view of `report`: the answers, then bounds against simulation, then each scenario."""

from dataclasses import replace
from typing import Any

from boundcheck.commands.suite import Report, headlines
from boundcheck.views import answers, check
from boundcheck.views.check import tally, verdict_table
from boundcheck.views.proof import rests_on
from boundcheck.views.tables import Table, as_text

_TITLE = "{}: bounds against simulation, at the tightest run and round"


def tables(report: Report, details: bool) -> list[Table]:
    return [*answers.tables(report, details), *_after_the_answers(report, details)]


def answers_as_text(report: Report, details: bool) -> str:
    """The start of its text. A terminal shows it for each paper's part, as soon as it is known."""
    return "".join(f"{as_text(table)}\n\n" for table in answers.tables(report, details))[:-1]


def rest_as_text(report: Report, details: bool) -> str:
    return "\n\n".join(map(as_text, _after_the_answers(report, details)))


def records(report: Report) -> list[dict[str, Any]]:
    """A row for each verdict, and one for each result that has none."""
    false, answered = counterexamples(report), {}
    for each in report.statements:
        answered[each.claim, each.provenance] = {
            "status": each.status,
            "proof": each.proof,
            "false_premises": " ".join(each.false_premises),
        }
    no_answer = dict.fromkeys(["status", "proof", "false_premises"])
    rows = [
        row | answered.get((row["claim"], row["provenance"]), no_answer)
        for each in report.checks
        for row in check.records(replace(each, counterexamples=false))
    ]
    blank: dict[str, Any] = dict.fromkeys(rows[0] if rows else ()) | {"caveats": []}
    for each in report.statements:
        if not each.verdicts:
            own = {"claim": each.claim, "provenance": each.provenance, "reason": each.reason}
            rows.append(blank | own | answered[each.claim, each.provenance])
    return rows


def _after_the_answers(report: Report, details: bool) -> list[Table]:
    summary, false = [answers.key(report)], counterexamples(report)
    for paper, checks in report._papers:
        title = _TITLE.format(paper.title or paper.id)
        shown = headlines(paper, checks)
        summary.append(verdict_table(title, shown, by_scenario=True, known_false=false))
    summary.append(_outcome(report))
    if not details:
        return summary
    scenarios = Table(
        "Scenarios", ["name", "what it is"], [[c.scenario, c.title] for c in report.checks]
    )
    each = [check.tables(replace(one, counterexamples=false), details) for one in report.checks]
    steps = [table for found in each for table in found[1:]]
    if report.proofs:
        summary.append(Table("What each proof rests on", notes=list(map(rests_on, report.proofs))))
    return [*summary, scenarios, *(found[0] for found in each), *steps]


def counterexamples(report: Report) -> dict[str, str]:
    """A scenario that refutes it, for each claim that has one."""
    found = [one for each in report.statements for one in (*each.counterexamples, *each.remarks)]
    return {one.claim: one.scenario for one in reversed(found) if one.scenario}


def _outcome(report: Report) -> Table:
    results, gaps = report.results, [each for each in report.proofs if each.unexpected]
    unexpected = sum(each.unexpected for each in results) + len(gaps)
    steps = [result for result in results if result.link]
    undecided = [each.claim for each in report.proofs if each.status == "undecided"]
    verdicts = tally([result for result in results if not result.link]) or "none"
    notes = [f"Verdicts, one for each claim and scenario: {verdicts}."]
    if steps:
        notes.append(f"Steps of proofs, on runs: {tally(steps)}.")
    notes += map(rests_on, gaps)
    if undecided:
        notes.append(f"Undecided, so perhaps wrong: the proof of {', '.join(undecided)}.")
    calm = "Nothing was judged, so the report fails" if report.is_idle else "Nothing unexpected"
    notes.append(
        f"{f'{unexpected} UNEXPECTED' if unexpected else calm}. "
        "Only printed statements are the papers'. Simulation supports; it never proves."
    )
    return Table("", notes=notes)
