"""The options with which `check`, `compare` and `proof` write a page and figures."""

import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from boundcheck.base.files import prepare_folder
from boundcheck.cli.options import FILE, together
from boundcheck.commands.quoting import command_line

html_option = click.option("--html", type=FILE, help="Write the page.")
page_options = together(
    html_option,
    click.option(
        "--figures", type=Path, metavar="DIR", help="Write each plot to a file in this folder."
    ),
    click.option(
        "--figure-format",
        type=click.Choice(["pdf", "svg", "png"], case_sensitive=False),
        default="pdf",
    ),
)


def typed_command() -> str:
    context = click.get_current_context(silent=True)
    return command_line(["boundcheck", *(context.obj if context and context.obj else sys.argv[1:])])


@dataclass(frozen=True)
class Pages:
    html: Path | None
    figures: Path | None
    figure_format: str

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Pages":
        """Call it before the runs, so that a bad path loses no work."""
        pages = cls(**{each.name: options.pop(each.name, None) for each in fields(cls)})
        for folder in filter(None, [pages.html and pages.html.parent, pages.figures]):
            prepare_folder(folder)
        return pages

    @property
    def are_wanted(self) -> bool:
        return bool(self.html or self.figures)

    def write(self, result: Any) -> None:
        if self.html:
            from boundcheck.views.page.document import write_page

            write_page(result, self.html, typed_command())
        if self.figures:
            from boundcheck.views.page.images import write_figures

            write_figures(result, self.figures, self.figure_format)
