"""Reads contexts or theta from a .npy file, or from a table as people save one."""

import csv
import io
import re
from pathlib import Path

import numpy as np

from boundcheck.errors import InputError
from boundcheck.scenarios.files import read_bytes, read_text

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\deE]")
_SPLIT_DECIMAL = re.compile(r"[+-]?\d+,0\d+")  # no program writes the whole number 05

Rows = dict[int, list[str]]
"""Cells by line number."""


def read_matrix(path: Path) -> list[list[float]]:
    return _read_npy(path) if path.suffix.lower() == ".npy" else _read_table(path)


def _read_npy(path: Path) -> list[list[float]]:
    content = io.BytesIO(read_bytes(path))
    try:
        array = np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, MemoryError):
        raise InputError(f"{path}: not an array of numbers saved by numpy.save") from None
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"{path}: needs a 2-D real array, not {array.dtype} {array.shape}")
    return list(array.astype(float).tolist())


def _read_table(path: Path) -> list[list[float]]:
    lines = read_text(path).replace("\N{MINUS SIGN}", "-").splitlines()
    try:
        rows = _without_labels(_split(lines))
    except csv.Error as error:
        raise InputError(f"{path}: not a table: {error}") from None
    if not rows:
        raise InputError(f"{path}: found no rows of numbers; save it as .csv or .npy")
    (first, top), *rest = rows.items()
    for line, cells in rows.items():
        if len(cells) == 2 and _SPLIT_DECIMAL.fullmatch(lines[line - 1].strip()):
            raise InputError(f"{path}, line {line}: one number or two? Use decimal points")
        if bad := [cell for cell in cells if not _NUMBER.fullmatch(cell)]:
            raise InputError(f"{path}, line {line}: {bad[0]!r:.40} is not a number")
        if len(cells) != len(top):
            raise InputError(f"{path}, line {line}: {len(cells)} numbers, not {len(top)} as above")
    counts_columns = len(top) > 1 and top == [str(column) for column in range(len(top))]
    if counts_columns and any("." in cell for _, cells in rest for cell in cells):
        raise InputError(f"{path}, line {first}: a header or data? Delete it, or write 0.0, 1.0")
    return [[float(cell.replace(",", ".")) for cell in cells] for cells in rows.values()]


def _split(lines: list[str]) -> Rows:
    """Only lines of data show the separator: a title may hold any punctuation."""
    filled = {
        number: line
        for number, line in enumerate(lines, 1)
        if line.strip(' \t,;|"\N{NO-BREAK SPACE}') and not line.lstrip().startswith("#")
    }
    data = [line for line in filled.values() if not _WORD.search(line)]
    sample = "".join(data or list(filled.values())[-1:])
    separator = next((mark for mark in ";\t|," if mark in sample), " ")
    reader = csv.reader(filled.values(), delimiter=separator, skipinitialspace=True)
    rows = {
        number: [c.strip() for c in cells] for number, cells in zip(filled, reader, strict=False)
    }
    for cells in rows.values():
        while cells and not cells[-1]:
            cells.pop()
    return {number: cells for number, cells in rows.items() if cells}


def _without_labels(rows: Rows) -> Rows:
    """Drop the titles and header above the numbers, and a column of names beside them."""
    width = len(next(reversed(rows.values()), []))
    has_index = False
    for line, cells in list(rows.items()):
        is_numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
        below = [row for number, row in rows.items() if number > line][:1]
        if len(cells) == width > 1 and not cells[0] and below and below[0][0]:
            has_index = True  # as pandas and R save a table: no name over the row labels
        elif (
            any(is_numeric) and (len(cells) > 1 or width == 1) and not _is_prose(is_numeric, width)
        ):
            break
        del rows[line]
    while rows and (has_index or not any(_NUMBER.fullmatch(row[0]) for row in rows.values())):
        rows, has_index = {line: cells[1:] or [""] for line, cells in rows.items()}, False
        if all(cells == [""] for cells in rows.values()):
            return {}
    return rows


def _is_prose(is_numeric: list[bool], width: int) -> bool:
    """A title such as "Study 2", split at its spaces or commas."""
    return not is_numeric[0] and len(is_numeric) != width
