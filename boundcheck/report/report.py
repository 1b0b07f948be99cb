"""The view of `report`: a summary of one screen, then each scenario, and the files."""

from pathlib import Path

from boundcheck.check.suite import Report
from boundcheck.check.verdicts import Result
from boundcheck.report import check
from boundcheck.report.check import REGIME, labelled_verdict, records, tally, verdict_table
from boundcheck.report.files import write_files
from boundcheck.report.tables import Table

__all__ = ["records", "tables", "write_report"]

_TITLE = "{}: bounds against simulation, at the tightest run and round"


def tables(report: Report, details: bool) -> list[Table]:
    regimes = {c.scenario: c.low_perturbation for c in report.checks}
    poisoning = [result for result in report.headlines if regimes[result.scenario] is None]
    greedy = [result for result in report.headlines if regimes[result.scenario] is not None]
    inside = ", ".join(name for name, is_inside in regimes.items() if is_inside) or "none"
    summary = [
        verdict_table(_TITLE.format("Action poisoning"), poisoning, by_scenario=True),
        verdict_table(_TITLE.format("Smoothed greedy"), greedy, [f"In {REGIME}: {inside}."], True),
        _errata(report),
    ]
    if not details:
        return summary
    scenarios = Table(
        "Scenarios", ["name", "what it is"], [[c.scenario, c.title] for c in report.checks]
    )
    each = [check.tables(one, details) for one in report.checks]
    links = [table for found in each for table in found[1:]]
    return [*summary, scenarios, *(found[0] for found in each), *links]


def _errata(report: Report) -> Table:
    results = report.results
    unexpected = sum(result.unexpected for result in results)
    notes = [
        f"All statements: {tally([result for result in results if not result.link])}.",
        f"Proof links: {tally([result for result in results if result.link])}.",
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
    return Table("Counterexamples to printed statements", headers, rows, notes)


def write_report(report: Report, folder: Path, command: str) -> list[Path]:
    from boundcheck.report.page import page  # matplotlib is slow to import

    contents = {
        folder / "report.md": "# boundcheck report\n\n" + report.render("markdown", details=True),
        folder / "report.json": report.render("json"),
        folder / "report.html": page(report, command),
    }
    write_files(contents)
    return list(contents)
