"""The view of `report`: a summary of one screen, then each scenario, and the files."""

from pathlib import Path

from boundcheck.check.suite import Report, headlines
from boundcheck.check.verdicts import Result
from boundcheck.compat import REGIME
from boundcheck.report import check
from boundcheck.report.check import labelled_verdict, records, tally, verdict_table
from boundcheck.report.files import write_files
from boundcheck.report.proof import rests_on, status_of
from boundcheck.report.tables import Table

__all__ = ["records", "tables", "write_report"]

_TITLE = "{}: bounds against simulation, at the tightest run and round"


def tables(report: Report, details: bool) -> list[Table]:
    summary, proofs = [], {each.claim: status_of(each) for each in report.proofs}
    for paper, checks in report._papers:
        notes = []
        if any(each.low_perturbation is not None for each in checks):
            inside = ", ".join(each.scenario for each in checks if each.low_perturbation)
            notes.append(f"In {REGIME}: {inside or 'none'}.")
        title = _TITLE.format(paper.title or paper.id)
        shown = headlines(paper, checks)
        summary.append(verdict_table(title, shown, notes, by_scenario=True, proofs=proofs))
    summary.append(_errata(report))
    if not details:
        return summary
    scenarios = Table(
        "Scenarios", ["name", "what it is"], [[c.scenario, c.title] for c in report.checks]
    )
    each = [check.tables(one, details) for one in report.checks]
    links = [table for found in each for table in found[1:]]
    if report.proofs:
        summary.append(Table("What each proof rests on", notes=list(map(rests_on, report.proofs))))
    return [*summary, scenarios, *(found[0] for found in each), *links]


def _errata(report: Report) -> Table:
    results = report.results
    unexpected = sum(each.unexpected for each in results)
    unexpected += sum(each.unexpected for each in report.proofs)
    notes = [
        f"All statements: {tally([result for result in results if not result.link])}.",
        f"Proof links: {tally([result for result in results if result.link]) or 'none'}.",
        *(rests_on(each) for each in report.proofs if each.unexpected),
        f"{f'{unexpected} UNEXPECTED' if unexpected else 'Nothing unexpected'}. "
        "Only `printed` statements are the papers'. Simulation supports; it never proves.",
    ]

    def cells(result: Result) -> list[str]:
        return [f"{result.violations}/{result.runs}", labelled_verdict(result)]

    rows = [
        [printed.scenario, printed.claim.split(".", 1)[-1], *cells(printed), *cells(repair)]
        for printed, repair in report.errata
    ]
    headers = ["scenario", "printed claim", "violations", "verdict", "our repair", "verdict"]
    return Table("Counterexamples to printed statements" if rows else "", headers, rows, notes)


def write_report(report: Report, folder: Path, command: str) -> list[Path]:
    from boundcheck.report.page import page  # matplotlib is slow to import

    contents = {
        folder / "report.md": "# boundcheck report\n\n" + report.render("markdown", details=True),
        folder / "report.json": report.render("json"),
        folder / "report.html": page(report, command),
    }
    write_files(contents)
    return list(contents)
