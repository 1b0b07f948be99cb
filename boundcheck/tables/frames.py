"""Reads and writes a table with named columns a piece at a time: text, Parquet or a DataFrame."""

import contextlib
import csv
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.common import get_handle  # type: ignore[import-not-found]

from boundcheck.base.errors import InputError
from boundcheck.tables import table
from boundcheck.tables.cells import split, with_points

_PARQUET = (".parquet", ".pq")


def plain(column: object) -> str:
    """A column's name as it is compared. `numpy.savetxt` puts a # before the first."""
    return re.sub(r"[\s-]+", "_", str(column).strip("#\ufeff \t\xa0").lower())


def pieces_of(source: Any, expected: Collection[str], label: str) -> Iterator[pd.DataFrame]:
    """The rows, indexed by line or row. The header has some of `expected`. `label` holds text."""
    if isinstance(source, pd.DataFrame):
        yield from _from_a_frame(source)
    elif not (path := Path(source)).exists():
        raise InputError("no such file")
    elif path.is_dir() or path.suffix.lower() in _PARQUET:
        with table.naming_damage():
            yield from _from_parquet(path)
    else:
        with table.open_table(path, limit=None) as opened:
            yield from _from_text(opened, expected, label)


def _from_a_frame(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    size = table.CELLS_IN_A_PIECE // max(1, frame.shape[1]) + 1
    for start in range(0, len(frame), size):
        piece = frame.iloc[start : start + size]
        yield _numbered(piece.reset_index(levels) if levels else piece, start)


def _numbered(piece: pd.DataFrame, first: int) -> pd.DataFrame:
    return piece.set_axis(pd.RangeIndex(first, first + len(piece), name="row"))


def _pyarrow() -> Any:
    try:
        import pyarrow.dataset
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install 'boundcheck[parquet]'") from None
    return pyarrow


def _from_parquet(path: Path) -> Iterator[pd.DataFrame]:
    """A file, or a folder of parts, whose folders may be named as in run=3."""
    pyarrow, done = _pyarrow(), 0
    parts = pyarrow.dataset.dataset(path, partitioning="hive" if path.is_dir() else None)
    for part in sorted(parts.get_fragments(), key=lambda part: _by_number(part.path)):
        keys, start = pyarrow.dataset.get_partition_keys(part.partition_expression), done
        # With pyarrow's defaults, all that it has read stays in memory.
        with pyarrow.parquet.ParquetFile(part.path, pre_buffer=False, buffer_size=1 << 20) as file:
            indices = (file.schema_arrow.pandas_metadata or {}).get("index_columns", ())
            for batch in file.iter_batches(table.CELLS_IN_A_PIECE // len(file.schema) + 1):
                piece = _numbered(batch.to_pandas(ignore_metadata=True), done).assign(**keys)
                for index in indices:  # pandas stores an evenly spaced index as its ends alone
                    if isinstance(index, dict) and index["name"] not in (None, *piece.columns):
                        steps = piece.index - start
                        piece[index["name"]] = index["start"] + index["step"] * steps
                yield piece
                done += len(piece)


def _by_number(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _from_text(
    opened: table.Table, expected: Collection[str], label: str
) -> Iterator[pd.DataFrame]:
    """The header is the row that gives the most known names, under any separator."""
    readings = [
        (len({*map(plain, cells)} & {*expected}), separator, number, cells)
        for separator in ",;\t| "
        for number, cells in enumerate(_rows_or_none(opened.lines, separator))
    ]
    known, separator, above, header = max(readings, key=lambda r: r[0], default=(0, "", 0, []))
    if not known:
        raise InputError("no line names its columns, such as run, t, arm and reward; see --column")
    header = header[1:] if header[0] == "#" and separator == " " else header
    while not header[-1]:
        header.pop()
    labels = [i for i, name in enumerate(header) if plain(name) == label]
    numeric = [i for i in range(len(header)) if i not in labels]
    for piece in opened.pieces(separator, above + 1, len(header), labels, numeric):
        piece = piece.copy(deep=False)
        for column, cells in piece.select_dtypes(exclude=["number", "bool"]).items():
            is_label = column in labels
            cells = cells if is_label else cells.map(str, "ignore").map(with_points, "ignore")
            piece[column] = cells.where(cells != "")
        yield piece.set_axis(header, axis=1)


def _rows_or_none(lines: list[str], separator: str) -> list[list[str]]:
    """Under the wrong separator, a wide table has a cell that is too long for `csv`."""
    with contextlib.suppress(csv.Error):
        return split(lines, separator)
    return []


def write_pieces(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Write the table in the format that the file's suffix names."""
    with contextlib.ExitStack() as stack:
        if path.suffix.lower() in _PARQUET:
            pyarrow, writer = _pyarrow(), None
            for piece in pieces:
                rows = pyarrow.Table.from_pandas(piece, preserve_index=False)
                writer = writer or stack.enter_context(
                    pyarrow.parquet.ParquetWriter(path, rows.schema)
                )
                writer.write_table(rows)
            return
        try:
            handle = stack.enter_context(get_handle(path, "w", compression="infer")).handle
        except ImportError as error:  # pandas names the library that a suffix needs
            raise InputError(f"{path.name}: {error}") from None
        for number, piece in enumerate(pieces):
            piece.to_csv(handle, header=number == 0, index=False)
