"""Writes a report as Markdown, JSON and a page."""

from pathlib import Path

from boundcheck.commands.suite import Report
from boundcheck.views.own_files import write_own_files


def files_in(folder: Path) -> list[Path]:
    return [folder / f"report.{suffix}" for suffix in ("md", "json", "html")]


def write_report(report: Report, folder: Path, command: str) -> list[Path]:
    from boundcheck.views.page.document import page  # matplotlib is slow to import

    markdown = "# boundcheck report\n\n" + report.render("markdown", details=True)
    contents = markdown, report.render("json"), page(report, command)
    write_own_files(dict(zip(files_in(folder), contents, strict=True)))
    return files_in(folder)
