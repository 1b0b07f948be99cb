"""A table with its title and notes, in each format. Every cell is text and stays text."""

import csv
import html
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

WIDTH = 100

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_MARKDOWN_BLOCK = re.compile(r"^\s*(\d*)([-+.)])")  # at the start of a note: a list or a rule


class Command(str):
    """A note that is a command to copy, so that no format may wrap it or escape it."""


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    numeric: range = range(0)
    """The columns that align right."""


class Footnotes:
    """Numbered notes for below a table. Equal notes share a number."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._marks: dict[tuple[str, ...], str] = {}

    def mark(self, note: str, *more: str) -> str:
        """The note's mark, such as "[1]". `more` are lines that follow it."""
        if (note, *more) not in self._marks:
            self._marks[note, *more] = mark = f"[{len(self._marks) + 1}]"
            self.lines += [f"{mark} {note}", *more]
        return self._marks[note, *more]


def number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "-"
    if 100 <= abs(value) < 1e8:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value + 0.0:.3g}")


def setting(key: str, value: Any) -> str:
    """A value that the user gave, with all of its digits."""
    if isinstance(value, bool) or not isinstance(value, int | float) or key.endswith("seed"):
        return str(value)
    return f"{value:,.0f}" if abs(value) < 1e15 and value == int(value) else str(value)


def sentences(notes: Iterable[str | None]) -> str:
    """Notes in one cell, each once."""
    return " ".join(dict.fromkeys(f"{note.rstrip('.')}." for note in notes if note))


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _grid(table: Table, style: str, escape: Callable[[str], str]) -> list[str]:
    if not table.rows:
        return []
    from tabulate import tabulate  # every worker imports this module, and prints no table

    grid = tabulate(
        [[escape(cell) for cell in row] for row in table.rows],
        [escape(header) for header in table.headers],
        tablefmt=style,
        disable_numparse=True,
        colalign=["right" if i in table.numeric else "left" for i in range(len(table.rows[0]))],
    )
    return [grid]


def as_text(table: Table) -> str:
    notes = [
        f"    $ {printable(note)}"
        if isinstance(note, Command)
        else textwrap.fill(printable(note), WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        for note in table.notes
    ]
    grid = _grid(table, "simple" if table.headers else "plain", printable)
    return "\n".join(filter(None, [printable(table.title), *grid, *notes]))


def as_markdown(table: Table) -> str:
    title = f"## {markdown_text(table.title)}" if table.title else ""
    notes = "\n".join(map(_markdown_note, table.notes))
    return "\n\n".join(filter(None, [title, *_grid(table, "pipe", markdown_text), notes]))


def _markdown_note(note: str) -> str:
    if not isinstance(note, Command):
        return "- " + _MARKDOWN_BLOCK.sub(r"\1\\\2", markdown_text(note))
    fence = "`" * (1 + max(map(len, re.findall("`+", note)), default=0))
    return f"  {fence} {printable(note)} {fence}"


def as_html(table: Table) -> str:
    """A bare table, which a notebook styles."""
    title = [f"<p><strong>{html.escape(table.title)}</strong></p>"] if table.title else []
    notes = [
        ("<pre>{}</pre>" if isinstance(note, Command) else "<p>{}</p>").format(html.escape(note))
        for note in table.notes
    ]
    return "\n".join([*title, *_grid(table, "html", printable), *notes])


def _csv_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    if not isinstance(value, str):
        return value
    text = printable(value)  # a bare carriage return would start a new row
    return f"'{text}" if re.match(r"\s*[=+@-]", text) else text


def as_csv(records: Iterable[dict[str, Any]]) -> str:
    """Numbers keep their full precision."""
    rows = [{_csv_cell(key): _csv_cell(value) for key, value in r.items()} for r in records]
    output = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(output, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue().removesuffix("\n")
