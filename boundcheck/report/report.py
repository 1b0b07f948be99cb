"""The view of `report`: the answers, then bounds against simulation, then each scenario."""

from pathlib import Path

from boundcheck.check.suite import Report, headlines
from boundcheck.compat import REGIME
from boundcheck.report import answers, check
from boundcheck.report.check import records, tally, verdict_table
from boundcheck.report.own_files import write_own_files
from boundcheck.report.proof import rests_on
from boundcheck.report.tables import Table

__all__ = ["files_in", "records", "tables", "write_report"]

_TITLE = "{}: bounds against simulation, at the tightest run and round"


def tables(report: Report, details: bool) -> list[Table]:
    summary, false = answers.tables(report, details), counterexamples(report)
    for paper, checks in report._papers:
        notes = []
        if any(each.low_perturbation is not None for each in checks):
            inside = ", ".join(each.scenario for each in checks if each.low_perturbation)
            notes.append(f"In {REGIME}: {inside or 'none'}.")
        title = _TITLE.format(paper.title or paper.id)
        shown = headlines(paper, checks)
        summary.append(verdict_table(title, shown, notes, by_scenario=True, known_false=false))
    summary.append(_outcome(report))
    if not details:
        return summary
    scenarios = Table(
        "Scenarios", ["name", "what it is"], [[c.scenario, c.title] for c in report.checks]
    )
    each = [check.tables(one, details, false) for one in report.checks]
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
    notes = [
        f"Verdicts, one for each claim and scenario: {tally([r for r in results if not r.link])}.",
        *([f"Steps of proofs, on runs: {tally(steps)}."] if steps else []),
        *map(rests_on, gaps),
        *([f"Undecided, so perhaps wrong: the proof of {', '.join(undecided)}."] * bool(undecided)),
        f"{f'{unexpected} UNEXPECTED' if unexpected else 'Nothing unexpected'}. "
        "Only printed statements are the papers'. Simulation supports; it never proves.",
    ]
    return Table("", notes=notes)


def files_in(folder: Path) -> list[Path]:
    return [folder / f"report.{suffix}" for suffix in ("md", "json", "html")]


def write_report(report: Report, folder: Path, command: str) -> list[Path]:
    from boundcheck.report.page import page  # matplotlib is slow to import

    markdown = "# boundcheck report\n\n" + report.render("markdown", details=True)
    contents = markdown, report.render("json"), page(report, command)
    write_own_files(dict(zip(files_in(folder), contents, strict=True)))
    return files_in(folder)
