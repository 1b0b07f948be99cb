"""The cells of a large table: delimited text or a workbook, either of them zipped or not."""

import contextlib
import csv
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import pandas as pd
from python_calamine import CalamineError

from boundcheck.errors import InputError
from boundcheck.scenarios.tables.files import MAX_FILE_BYTES, decoding_of, separator_of, split

MAX_TEXT_BYTES = 10**9
MAX_LINE = 50_000
_WORKBOOKS = (".xls", ".xlsx", ".ods")
_MOVIELENS_NAMES = ("ratings.csv", "ratings.dat", "u.data")
_HEAD_BYTES, _HEAD_LINES = 1 << 18, 100
_CELLS_PER_CHUNK = 4_000_000
_UNREADABLE = (
    *(csv.Error, pd.errors.ParserError, UnicodeError, CalamineError),
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),  # the last: a zip with a password
)


class Sheet:
    """`head` is the first rows, as stripped text of equal length; `chunks` reads them all."""

    def __init__(self, stream: IO[bytes]) -> None:
        start = stream.read(_HEAD_BYTES)
        if len(start) == _HEAD_BYTES:  # end on a whole line, which in UTF-16 has an even length
            start = start[: (start.rfind(b"\n") + 1 or len(start)) // 2 * 2]
        decoded = decoding_of(start)
        if decoded is None or "\0" in str(decoded):
            raise InputError("not a text file; save it as .csv or .xlsx")
        lines = io.StringIO(str(decoded), newline=None).readlines()[:_HEAD_LINES]
        if any(len(line) > MAX_LINE for line in lines):
            raise InputError(f"the limit for a line is {MAX_LINE:,} characters")
        self._stream, self._encoding = stream, decoded.encoding
        self.separator = separator_of([line for line in lines if line.strip()], least_cells=3)
        rows = split(lines, self.separator)
        self.width = max(map(len, rows), default=0) + 1  # the spare column shows a row too long
        self.head = [row + [""] * (self.width - len(row)) for row in rows]

    def chunks(self, first_row: int, text_columns: Iterable[int]) -> Iterator[pd.DataFrame]:
        """The rows from `first_row` on, a few million cells at a time, indexed by line."""
        self._stream.seek(0)
        for chunk in pd.read_csv(
            # The encoding is that of the head alone.
            io.TextIOWrapper(self._stream, self._encoding, "backslashreplace"),
            sep=self.separator,
            names=range(self.width),
            index_col=False,
            skiprows=first_row,
            skip_blank_lines=False,
            skipinitialspace=True,
            na_filter=False,
            dtype=dict.fromkeys([*text_columns, self.width - 1], object),
            low_memory=False,
            chunksize=max(1, _CELLS_PER_CHUNK // self.width),
        ):
            chunk.index += first_row + 1
            yield chunk


@contextlib.contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    try:
        with contextlib.ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
            name, size = path.name.lower(), path.stat().st_size
            if name.endswith(".zip"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                member = _table_in(archive)
                name, size = member.filename.lower(), member.file_size
                stream = stack.enter_context(archive.open(member))
            limit = MAX_FILE_BYTES if name.endswith(_WORKBOOKS) else MAX_TEXT_BYTES
            if size > limit:
                raise InputError(f"the limit for this kind of file is {limit // 10**6:,} MB")
            yield Sheet(_as_text(stream) if name.endswith(_WORKBOOKS) else stream)
    except _UNREADABLE as error:
        raise InputError(f"cannot be read as a table: {' '.join(str(error).split())}") from None


def _table_in(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [(PurePosixPath(each.filename.lower()).name, each) for each in archive.infolist()]
    tables = [
        (name, each)
        for name, each in files
        if not each.is_dir() and not name.startswith((".", "readme"))
    ]
    found = [each for name, each in tables if name in _MOVIELENS_NAMES or len(tables) == 1]
    if len(found) != 1:
        raise InputError(f"holds {len(tables)} files; unzip it, and give the path of the ratings")
    return found[0]


def _as_text(stream: IO[bytes]) -> IO[bytes]:
    content = io.BytesIO(stream.read())
    sheets = pd.read_excel(
        content, None, header=None, dtype=str, na_filter=False, engine="calamine"
    )
    tables = [sheet for sheet in sheets.values() if sheet.shape[1] >= 3]
    if len(tables) != 1:
        raise InputError(f"{len(tables)} sheets hold a table; save the ratings in a file alone")
    return io.BytesIO(tables[0].to_csv(sep="\t", header=False, index=False).encode())
