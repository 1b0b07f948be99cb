"""Reads contexts or theta from a .npy file, or from a table as people save one."""

import io
import os
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.tables.cells import (
    BLANKS,
    IN_THOUSANDS,
    NUMBER,
    perhaps_thousands,
    separator_of,
    split,
    with_points,
)
from boundcheck.tables.summaries import is_named_a_summary, summary_in
from boundcheck.tables.text import MAX_FILE_BYTES, read_whole, reading

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")  # pandas's name for row labels that it read back
_FAILED = r"#[^\s,;]+[!?]|#N/\w|#NV\b|###+(?=[,;\t][-\d#])"  # #DIV/0!, or too narrow a column
_COMMENT = re.compile(rf"\s*(?!{_FAILED})#")
_DATE = r"\d+[-./]\d+[-./]\d+"
# What stands where a number was meant: 0.5%, 1/2, 1;0 and the like. It is never a name.
_VALUE = re.compile(
    rf"(?!{_DATE})(\W?-?(\d*[.,]\d\S*|\d+(%|/\d+|[;|\s][-\d\s.,;|]+))|-?inf|true|false|{_FAILED})",
    re.IGNORECASE,
)
_PADDED = re.compile(r'[,;\t|]("")?$')
_ID = re.compile(r"(?i:(.*[\W_])?(id|idx|index|nr)|arm|row|no|user|item|#)|.*[a-z](Id|ID)")
_AS_DATA = "if it is data, save the matrix as .npy, or write it in the scenario"

Row = list[str]
Rows = dict[int, Row]
"""Cells by line number."""


class Matrix(list[list[float]]):
    """Rows of numbers, with the names of their columns if the table gave them."""

    def __init__(self, rows: Iterable[list[float]], names: Sequence[str] = ()) -> None:
        super().__init__(rows)
        self.names = [name.lower() for name in names]
        for name, column in zip(names, zip(*self, strict=True), strict=False):
            if _ID.fullmatch(name) and len({x for x in column if x % 1 == 0}) == len(column):
                raise InputError(f"the column {name} labels the rows; delete it, or rename it")
        if names and is_named_a_summary(names[-1]) and summary_in(np.transpose(self), -1):
            raise InputError(f"the column {names[-1]} sums up the others; delete it, or rename it")

    def require_the_order_of(self, other: "Matrix", key: str) -> None:
        """Columns are matched by position, so their names must not say otherwise."""
        pairs = [(self.names, other.names)]
        if sorted(stems := _stems(self.names)) == sorted(_stems(other.names)):
            pairs.append((stems, _stems(other.names)))
        if any(a != b and (a in y or b in x) for x, y in pairs for a, b in zip(x, y, strict=False)):
            own, its = (", ".join(each.names) for each in (self, other))
            raise InputError(f"has the columns {own}, and {key} has {its}; put them in one order")


def _stems(names: list[str]) -> list[str]:
    """The names less the start that they share, as in theta_age and theta_price."""
    return [name.removeprefix(os.path.commonprefix(names)) for name in names]  # noqa: RUF071


def read_matrix(path: Path, *, vector_is_row: bool = False) -> Matrix:
    from boundcheck.tables.table import open_table  # pandas is slow to import

    with reading(path):
        if path.suffix.lower() == ".npy":
            return _read_npy(path, vector_is_row)
        with open_table(path, MAX_FILE_BYTES) as table:
            return _read_table(table.text.read().replace("\N{MINUS SIGN}", "-").splitlines())


def matrix_in(frame: Any) -> Any:
    """The numbers of a DataFrame. Anything else in it is left for the schema to name."""
    frame = frame.loc[:, [not _SAVED_INDEX.fullmatch(str(name)) for name in frame.columns]]
    if (values := np.asarray(frame)).dtype.kind not in "iuf" or not values.size:
        return values.tolist()
    if any(isinstance(label, str) for label in frame.index):
        _refuse_a_summary(values, [f"row {label}" for label in frame.index], list(frame.index))
    return Matrix(values.tolist(), [name for name in frame.columns if isinstance(name, str)])


def _read_npy(path: Path, vector_is_row: bool) -> Matrix:
    with path.open("rb") as file:
        content = io.BytesIO(read_whole(file))
    try:
        array = np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, MemoryError):
        raise InputError("not an array of numbers saved by numpy.save") from None
    if vector_is_row:
        array = np.atleast_2d(array)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"needs a 2-D real array, not {array.dtype} {array.shape}")
    return Matrix(array.astype(float).tolist())


def _read_table(lines: list[str]) -> Matrix:
    filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip() or "\t" in line)
    texts = {n: line for n, line in filled if not _COMMENT.match(line)}
    empty = {n for n, line in texts.items() if not line.strip(' \t,;|"\N{NO-BREAK SPACE}')}
    separator = separator_of([line for n, line in texts.items() if n not in empty], least_cells=2)
    rows = {n: _cells(line, separator) for n, line in texts.items() if n not in empty}
    above, labels = _margins(rows, texts, separator)
    data = {n: cells[labels:] or [""] for n, cells in rows.items() if n not in above}
    _check_numbers(data, separator)
    first, width = min(data), len(data[min(data)])
    # pandas saves a row of NaN as empty cells, but with its label if it has one.
    skipped = [n for n in empty if n > max(above, default=0) and not labels]
    skipped += [n for n in above if _may_be_data(rows[n], texts[n], labels, width, max(above) == n)]
    if skipped:
        fault = "is no row of numbers; mend it if it is a row, or else delete it"
        raise InputError(f"line {min(skipped)}: {lines[min(skipped) - 1]!r:.40} {fault}")
    header = next(filter(str.strip, reversed(lines[: first - 1])), "").lstrip("# ")
    fitting = (_cells(header, mark) for mark in (separator, ",", " "))
    names = next((c[-width:] for c in fitting if len(c) in (width, width + labels)), [])
    _refuse_two_readings(data, separator, is_headed=bool(above and names))
    values = np.array([[float(with_points(cell)) for cell in cells] for cells in data.values()])
    row_labels = [rows[n][0] for n in data] if labels else []
    _refuse_a_summary(values, [f"line {n}" for n in data], row_labels)
    return Matrix(values.tolist(), [] if any(map(_is_value, names)) else names)


def _cells(line: str, separator: str) -> Row:
    """Line by line, so that a stray quote mark cannot take in the rows below it."""
    [cells] = split([line], separator)
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or _VALUE.fullmatch(cell))


def _is_missing(cell: str) -> bool:
    return cell.lower() in BLANKS


def _counts(cells: Row, start: int) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _margins(rows: Rows, texts: dict[int, str], separator: str) -> tuple[set[int], int]:
    """The lines of titles and headers, and the number of columns of row labels."""
    last = next(reversed(rows.values()), [])
    above: list[int] = []
    labels = 0
    for line, cells in rows.items():
        if unnamed := _unnamed_columns(cells, last):
            labels = unnamed
        elif len(cells) == len(last) - 1 and _counts(cells, 0) and not _is_value(last[0]):
            labels = 1  # pandas's column numbers, with no cell over the names
        elif _is_data(cells, len(last)):
            break
        above.append(line)
    body = [cells for n, cells in rows.items() if n > max(above[-1:], default=0)]
    if not body:
        raise InputError("found no rows of numbers; save it as .csv or .npy")
    if above and _is_header_of_r(rows[above[-1]], body, texts[line]):
        labels = 1
    while labels < len(last) - 1 and _are_names(
        [cell for row in body for cell in row[labels:][:1]]
    ):
        labels += 1
    if above and labels and last[0]:
        # Beside row labels, a name with too few or too many numbers is a broken row. So is a name
        # with none, under a header. "Study 2" is a title.
        *higher, nearest = above
        rest = [cell for cell in rows[nearest][labels:] if separator != " " or not cell.isdecimal()]
        has_header = any(len(rows[n]) == len(last) for n in higher)
        is_bare = has_header and not rest and _PADDED.search(texts[nearest])
        starts_as_row = any(_is_value(cell) or _is_missing(cell) for cell in rest[:1])
        if is_bare or (starts_as_row and len(rows[nearest]) != len(last)):
            above.pop()
    return set(above), labels


def _unnamed_columns(cells: Row, last: Row) -> int:
    """The row labels under a header as pandas and R save one, with no name over them."""
    named = (i for i, cell in enumerate(cells) if cell and not _SAVED_INDEX.fullmatch(cell))
    count = next(named, 0)
    has_values = any(_is_value(cell) and not cell.isdecimal() for cell in cells)
    if len(cells) != len(last) or not last[0] or has_values or all(map(_is_missing, cells)):
        return 0
    return count


def _is_data(cells: Row, width: int) -> bool:
    """Whether a line is a row of the table, sound or broken, and so no title or header."""
    if _is_value(next(filter(None, cells), "")) or all(map(_is_missing, cells)):
        return True
    lacks_all = width > 1 and all(map(_is_missing, cells[1:]))
    return len(cells) == width and (lacks_all or any(map(_is_value, cells)))


def _is_header_of_r(names: Row, body: list[Row], first_line: str) -> bool:
    """One name short, as write.table saves it. So may a title be, which has neither mark."""
    if len(names) != len(body[0]) - 1 or not all(row[0].isdecimal() for row in body):
        return False
    are_numbered = len(names) > 1 and all(re.fullmatch(r"\D+\d+", name) for name in names)
    return are_numbered or (first_line.startswith('"') and first_line.count('"') == 2)


def _are_names(column: Row) -> bool:
    are_broken = all(_is_value(cell) or (cell and _is_missing(cell)) for cell in column)
    return not are_broken and not any(map(NUMBER.fullmatch, column))


def _may_be_data(cells: Row, text: str, labels: int, width: int, is_last: bool) -> bool:
    """Whether a line taken for a title or header starts as rows do, or is a label alone."""
    if labels and (_counts(cells, 0) or (cells[labels:] and _counts(cells[labels:], 0))):
        return False
    if is_last and labels and len(cells) == 1 and _PADDED.search(text):
        return True
    has_decimals = len(cells) == labels + width and re.search(r"\b0\.\d", text)
    return bool(has_decimals) or any(map(_is_value, cells if labels else cells[:1]))


def _check_numbers(rows: Rows, separator: str) -> None:
    width = statistics.mode(map(len, rows.values()))
    for line, cells in rows.items():
        if bad := [cell for cell in cells if not NUMBER.fullmatch(cell)]:
            raise InputError(f"line {line}: {bad[0]!r:.40} is not a number")
        if separator == "," and re.fullmatch(r"[+-]?\d+ 0\d+", " ".join(cells)):  # as in 0,05
            raise InputError(f"line {line}: one number or two? Use decimal points")
    for line, cells in rows.items():
        if len(cells) != width:
            raise InputError(f"line {line}: {len(cells)} numbers, not {width} as in other rows")


def _refuse_two_readings(rows: Rows, separator: str, is_headed: bool) -> None:
    """What the numbers alone cannot settle."""
    (first, top), *_ = rows.items()
    cells = [cell for row in rows.values() for cell in row]
    if set(cells) <= {"0", "1"}:
        return  # unit vectors look like all of the below, and are far more common
    doubtful = perhaps_thousands(cells)
    if separator in ", ":  # an unquoted 1,050 is split in two
        doubtful = doubtful or next(filter(re.compile(r"0\d\d").match, cells), None)
    if doubtful:
        line = next(n for n, row in rows.items() if doubtful in row)
        raise InputError(f"line {line}: {doubtful!r} {IN_THOUSANDS}")
    is_size = top == [str(len(rows) - 1), str(len(top))]
    if len(rows) > 1 and not is_headed and (_counts(top, 0) or is_size):
        raise InputError(f"line {first}: a header or data? Delete it, or write 1.0 for 1")
    start = int(top[0]) if top[0].isdecimal() and len(top) > 1 else None
    if start is not None and (start < 2 or len(rows) > 1) and _counts(cells[:: len(top)], start):
        raise InputError("the first column counts the rows; delete it, or write 1.0 for 1")
    may_be_decimals = (re.fullmatch(r"[-+]?\d+,\d+([eE].*)?", ",".join(r)) for r in rows.values())
    if separator == "," and len(top) == 2 and not is_headed and all(may_be_decimals):
        raise InputError("two columns, or decimal commas? Use decimal points, and write 1.0 for 1")


def _refuse_a_summary(values: Any, places: list[str], labels: list[Any]) -> None:
    """Without labels, one number or a few whole ones are too often a sum by design."""
    for row in (len(values) - 1, 0):
        if labels and is_named_a_summary(labels[row]):
            raise InputError(f"{places[row]} sums up the others; delete it, or rename it")
        is_telling = labels or (row and values[:row].size >= 4 and (values[:row] % 1).any())
        if is_telling and (kind := summary_in(values, row)):
            raise InputError(f"{places[row]} is the {kind} of the others; delete it or, {_AS_DATA}")
