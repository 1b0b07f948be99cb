"""Reads and writes a table a piece at a time: CSV, compressed CSV, Parquet or a DataFrame."""

import codecs
import contextlib
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.common import get_handle  # type: ignore[import-not-found]

from boundcheck.errors import InputError
from boundcheck.files import drafting, prepare_folder
from boundcheck.scenarios.tables.files import decoding_of, split

CELLS_IN_A_PIECE = 1_000_000
_BYTES_TO_SNIFF, _LINES_TO_SNIFF = 1 << 20, 100
_PARQUET = (".parquet", ".pq")
_DAMAGE = (ValueError, OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def plain(column: object) -> str:
    """A column's name as it is compared. `numpy.savetxt` puts a # before the first."""
    return re.sub(r"[ -]+", "_", str(column).strip("#\ufeff \t").lower())


def pieces_of(source: Any, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    """The table's rows, indexed by names such as "line 7". Its header has some of `expected`."""
    pieces = _from_a_frame(source) if isinstance(source, pd.DataFrame) else _read(source, expected)
    for piece in pieces:
        piece.columns = pd.Index([plain(column) for column in piece.columns])
        if len(filled := piece.dropna(how="all")):
            yield filled


def _from_a_frame(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    size = CELLS_IN_A_PIECE // max(1, frame.shape[1]) + 1
    for start in range(0, len(frame), size):
        piece = frame.iloc[start : start + size]
        yield _numbered(piece.reset_index(levels) if levels else piece, "row", start)


def _numbered(piece: pd.DataFrame, word: str, first: int) -> pd.DataFrame:
    return piece.set_axis(pd.RangeIndex(first, first + len(piece), name=word))


def _read(source: str | os.PathLike[str], expected: Collection[str]) -> Iterator[pd.DataFrame]:
    if not (path := Path(source)).is_file():
        raise InputError("no such file")
    try:
        yield from _parquet(path) if path.suffix.lower() in _PARQUET else _csv(path, expected)
    except InputError:
        raise
    except (*_DAMAGE, ImportError) as error:  # pandas names the library that a suffix needs
        raise InputError(f"cannot be read: {' '.join(str(error).split())}") from None


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install 'boundcheck[parquet]'") from None
    return pyarrow


def _parquet(path: Path) -> Iterator[pd.DataFrame]:
    # With pyarrow's defaults, all that it has read stays in memory.
    with _pyarrow().parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        done = 0
        for batch in file.iter_batches(CELLS_IN_A_PIECE // len(file.schema) + 1):
            yield _numbered(batch.to_pandas(ignore_metadata=True), "row", done)
            done += len(batch)


def _header_among(lines: list[str], expected: Collection[str]) -> tuple[str, int, list[str]]:
    """The separator, the line and its cells that give the most known names. A title may lead."""
    readings = [
        (separator, number, split([line.strip("#\ufeff ")], separator)[0])
        for separator in ",;\t| "
        for number, line in enumerate(lines)
    ]
    matches = [len({*map(plain, cells)} & {*expected}) for *_, cells in readings]
    if not any(matches):
        raise InputError("no line names its columns, such as run, t, arm and reward; see --column")
    return readings[matches.index(max(matches))]


def _csv(path: Path, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        start = opened.handle.read(_BYTES_TO_SNIFF)
    if not (decoded := decoding_of(start)):
        raise InputError("not a text file; save it as CSV in UTF-8, or as Parquet")
    lines = re.split(r"\r\n|\r|\n", str(decoded))[:_LINES_TO_SNIFF]
    separator, above, header = _header_among(lines, expected)
    has_commas = separator != "," and re.search(r"\d,\d", "\n".join(lines[above + 1 :]))
    done = above + 1
    with pd.read_csv(
        path,
        sep=r"\s+" if separator == " " else separator,
        decimal="," if has_commas else ".",
        encoding=codecs.lookup(decoded.encoding).name,
        encoding_errors="replace",
        skiprows=done,
        names=range(len(header)),
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        chunksize=CELLS_IN_A_PIECE // len(header) + 1,
    ) as reader:
        for piece in reader:
            if not isinstance(piece.index, pd.RangeIndex):  # pandas took the surplus for an index
                raise InputError(f"line {done + 1:,} has more cells than the header has names")
            yield _numbered(piece.set_axis(header, axis=1), "line", done + 1)
            done += len(piece)


def write_pieces(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Write the table whole or not at all, in the format that the file's suffix names."""
    prepare_folder(path.parent)
    try:
        with drafting(path) as draft:
            (_write_parquet if path.suffix.lower() in _PARQUET else _write_csv)(draft, pieces)
    except ImportError as error:  # pandas names the library that a suffix needs
        raise InputError(f"{path}: {error}") from None


def _write_csv(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    with get_handle(path, "w", compression="infer") as opened:
        for number, piece in enumerate(pieces):
            piece.to_csv(opened.handle, header=number == 0, index=False)


def _write_parquet(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    pyarrow, writer = _pyarrow(), None
    with contextlib.ExitStack() as stack:
        for piece in pieces:
            table = pyarrow.Table.from_pandas(piece, preserve_index=False)
            writer = writer or stack.enter_context(
                pyarrow.parquet.ParquetWriter(path, table.schema)
            )
            writer.write_table(table)
