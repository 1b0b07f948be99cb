"""Opens any table: delimited text or a workbook, either of them compressed or not."""

import contextlib
import csv
import io
import itertools
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd
from pandas.io.common import get_handle  # type: ignore[import-not-found]
from python_calamine import CalamineError, CalamineWorkbook, CellError

from boundcheck.base.errors import InputError
from boundcheck.tables.cells import IN_THOUSANDS, perhaps_thousands, split
from boundcheck.tables.text import decoded, read_whole

CELLS_IN_A_PIECE = 1_000_000
MAX_LINE, _HEAD_LINES = 10**6, 100
_DAMAGE = (
    *(ValueError, OSError, EOFError, csv.Error, CalamineError),
    *(lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error),
    *(RuntimeError, ImportError),  # a zip with a password; a suffix that needs a library
)
# What the library takes for an empty cell: a formula with no result, in .xlsx and in .ods.
_NO_RESULT = re.compile(
    rb'<c (?![^>]*"str")[^>]*>\s*<f\b[^>]*(/>|>[^<]*</f>)(?!\s*<v>[^<])'
    rb'|<table:table-cell (?![^>]*value-type="(?!error))[^>]*table:formula|value-type="error"'
)


class Table:
    """Rows of text. Its reader finds the separator and the header among the first `lines`."""

    def __init__(self, name: str, text: IO[str]) -> None:
        self.name, self.text = name, text
        self.lines = list(itertools.islice(iter(lambda: text.readline(MAX_LINE), ""), _HEAD_LINES))
        text.seek(0)
        if any("\0" in line for line in self.lines):
            raise InputError("not a text file; save it as .csv or .xlsx")
        if any(len(line) == MAX_LINE for line in self.lines):
            raise InputError(f"the limit for a line is {MAX_LINE:,} characters")
        if self.lines and self.lines[0].lower().startswith("%%matrixmarket"):
            raise InputError("is in Matrix Market form; load it by scipy.io.mmread, and save a CSV")

    def head(self, separator: str) -> list[list[str]]:
        """The first rows, of equal length. The spare last column shows a row that is too long."""
        rows = split(self.lines, separator)
        width = max(map(len, rows), default=0) + 1
        return [row + [""] * (width - len(row)) for row in rows]

    def pieces(
        self, separator: str, first_row: int, end: int, names: Sequence[int], numeric: Sequence[int]
    ) -> Iterator[pd.DataFrame]:
        """The rows from `first_row` on, indexed by line, and the columns before `end`.

        The columns in `names` are text as it was written. Those in `numeric` are numbers
        where pandas reads them, and else text in which a comma can only be a decimal mark.
        """
        head = self.head(separator)
        width = len(head[0])
        early = [row[column] for row in head[first_row:] for column in numeric]
        # Beside a decimal comma, 1.250 must stay text until it has been looked at.
        as_text = numeric if re.search(r"\d,\d", " ".join(early)) else ()
        blanks: Any = {column: [""] for column in range(width) if column not in names}
        for piece in pd.read_csv(
            self.text,
            sep=separator,
            names=range(width),
            index_col=False,
            skiprows=first_row,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=blanks,
            dtype=dict.fromkeys([*names, *as_text, *range(end, width)], object),
            low_memory=False,
            chunksize=CELLS_IN_A_PIECE // width + 1,
        ):
            piece.index = (piece.index + first_row + 1).rename("line")
            for column in range(end, width):
                cells = piece[column].dropna()
                fault = "is one cell more than the table has columns; is a decimal comma unquoted?"
                refuse(cells, cells.str.strip() != "", fault)
            texts = piece[list(numeric)].select_dtypes(exclude=["number", "bool"])
            distinct = (str(cell) for _, cells in texts.items() for cell in cells.unique())
            if doubtful := perhaps_thousands(itertools.chain(distinct, early)):
                for _, cells in texts.items():
                    refuse(cells, cells.str.strip() == doubtful.strip(), IN_THOUSANDS)
            yield piece.iloc[:, :end]


def refuse(cells: "pd.Series[Any]", is_bad: Any, fault: str) -> None:
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(f"line {cells.index[row]:,}: {str(cells.iloc[row])!r:.40} {fault}")


@contextlib.contextmanager
def naming_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"cannot be read as a table: {' '.join(str(error).split())}") from None


@contextlib.contextmanager
def open_table(path: Path, limit: int | None, usual: Collection[str] = ()) -> Iterator[Table]:
    """A file with no `limit` of bytes is streamed. `usual` names the one to take from a zip."""
    name, size = path.name.lower(), path.stat().st_size
    if limit and size > limit:
        raise InputError(f"the limit for this kind of file is {limit // 10**6:,} MB")
    with naming_damage(), contextlib.ExitStack() as stack:
        if name.endswith(".zip"):
            archive = stack.enter_context(zipfile.ZipFile(path))
            name, member = _table_in(archive, usual)
            stream: Any = stack.enter_context(archive.open(member))
        else:
            handles = get_handle(path, "rb", compression="infer", is_text=False)
            stream = stack.enter_context(handles).handle
        if name.endswith((".xls", ".xlsx", ".ods")):
            yield Table(name, _sheet_in(read_whole(stream)))
            return
        if limit:
            encoding = decoded(read_whole(stream, limit)).encoding.replace("utf_8", "utf-8-sig")
        else:  # a stream is Unicode, of the kind that its first bytes declare
            encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        yield Table(name, io.TextIOWrapper(stream, encoding, "backslashreplace"))


def _table_in(archive: zipfile.ZipFile, usual: Collection[str]) -> tuple[str, str]:
    """The name and the path of its one table. macOS adds files whose names start with a dot."""
    paths = (each.filename for each in archive.infolist() if not each.is_dir())
    files = [(PurePosixPath(path.lower()).name, path) for path in paths]
    tables = [each for each in files if not each[0].startswith((".", "readme"))]
    found = [each for each in tables if each[0] in usual or len(tables) == 1]
    if len(found) != 1:
        raise InputError(f"holds {len(tables)} files; unzip it, and give the path of the table")
    return found[0]


def _sheet_in(content: bytes) -> IO[str]:
    """A workbook's one table, as a spreadsheet would save it as text."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    sheets = [sheet for sheet in every if sheet.height]
    tables = [sheet for sheet in sheets if sheet.width >= 3] or sheets
    if len(tables) != 1:
        raise InputError(f"{len(tables)} sheets hold a table; save the right one in a file alone")
    rows = tables[0].to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as parts:
            names = filter(re.compile(r"worksheets/|content\.xml").search, parts.namelist())
            lacks_a_result = any(_NO_RESULT.search(parts.read(name)) for name in names)
    else:  # .xls stores such a formula as an empty text
        lacks_a_result = any("" in row for row in rows)
    if lacks_a_result:
        raise InputError("a formula has no result; open the workbook, and save it as .csv")
    csv.writer(text := io.StringIO(), "excel-tab", lineterminator="\n").writerows(
        map(_written, row) for row in rows
    )
    return io.StringIO(text.getvalue())


def _written(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
