"""Reads contexts or theta from a .npy file, or from a table as people save one."""

import csv
import io
import re
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from boundcheck.errors import InputError, InputWarning
from boundcheck.scenarios.tables.files import (
    BLANKS,
    NUMBER,
    read_bytes,
    read_text,
    separator_of,
    split,
)

SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")  # pandas's name for row labels that it read back
_FAILED = r"#[^\s,;]+[!?]|#N/\w|#NV\b|###+(?=[,;\t][-\d#])"  # #DIV/0!, or too narrow a column
_COMMENT = re.compile(rf"\s*(?!{_FAILED})#")
_DATE = r"\d+[-./]\d+[-./]\d+"
# What stands where a number was meant: 0.5%, 1/2, 1;0 and the like. It is never a name.
_VALUE = re.compile(
    rf"(?!{_DATE})(\W?-?(\d*[.,]\d\S*|\d+(%|/\d+|[;|\s][-\d\s.,;|]+))|-?inf|true|false|{_FAILED})",
    re.IGNORECASE,
)
_PADDED = re.compile(r'[,;\t|]("")?$')
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

Row = list[str]
Rows = dict[int, Row]
"""Cells by line number."""


def read_matrix(path: Path, *, vector_is_row: bool = False) -> list[list[float]]:
    if path.suffix.lower() == ".npy":
        return _read_npy(path, vector_is_row)
    lines = read_text(path).replace("\N{MINUS SIGN}", "-").splitlines()
    try:
        rows, doubts = _read_table(lines)
    except (csv.Error, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", InputWarning, stacklevel=2)
    return [[float(cell.replace(",", ".")) for cell in cells] for cells in rows.values()]


def _read_npy(path: Path, vector_is_row: bool) -> list[list[float]]:
    content = io.BytesIO(read_bytes(path))
    try:
        array = np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, MemoryError):
        raise InputError(f"{path}: not an array of numbers saved by numpy.save") from None
    if vector_is_row:
        array = np.atleast_2d(array)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"{path}: needs a 2-D real array, not {array.dtype} {array.shape}")
    return list(array.astype(float).tolist())


def _read_table(lines: list[str]) -> tuple[Rows, list[str]]:
    """The numbers, and a warning for each way in which they may have been misread."""
    filled = ((n, line) for n, line in enumerate(lines, 1) if line.strip() or "\t" in line)
    texts = {n: line for n, line in filled if not _COMMENT.match(line)}
    empty = {n for n, line in texts.items() if not line.strip(' \t,;|"\N{NO-BREAK SPACE}')}
    separator = separator_of([line for n, line in texts.items() if n not in empty], least_cells=2)
    # Line by line, so that a stray quote mark cannot take in the rows below it.
    rows = {n: split([line], separator)[0] for n, line in texts.items() if n not in empty}
    for cells in rows.values():
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
    above, labels = _margins(rows, texts, separator)
    data = {n: cells[labels:] or [""] for n, cells in rows.items() if n not in above}
    _check_numbers(data, separator)
    doubts = list(_doubts(data, separator))
    if labels and rows[max(data)][0].lower() in ("total", "sum", "mean", "average"):
        doubts.append(f"line {max(data)} was read as a row; delete it if it sums up the others")
    skipped = [n for n in empty if n > max(above, default=0)]
    skipped += [n for n in above if _may_be_data(rows[n], texts[n], labels, max(above) == n)]
    if skipped:
        doubts.append(
            f"line {min(skipped)} was skipped; mend it if it is a row, or start it with #"
        )
    return data, doubts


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
    named = (i for i, cell in enumerate(cells) if cell and not SAVED_INDEX.fullmatch(cell))
    count = next(named, 0)
    has_values = any(_is_value(cell) and not cell.isdecimal() for cell in cells)
    if len(cells) != len(last) or not last[0] or has_values or all(map(_is_missing, cells)):
        return 0
    return count


def _is_data(cells: Row, width: int) -> bool:
    """Whether a line is a row of the table, sound or broken, and so no title or header."""
    if len(cells) == 1 < width and re.fullmatch(r"(19|20)\d\d", cells[0]):
        return False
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


def _may_be_data(cells: Row, text: str, labels: int, is_last: bool) -> bool:
    """Whether a line taken for a title or header holds numbers, or is a label and empty cells."""
    if labels and (_counts(cells, 0) or (cells[labels:] and _counts(cells[labels:], 0))):
        return False
    is_bare_label = is_last and labels > 0 and len(cells) == 1 and bool(_PADDED.search(text))
    return is_bare_label or any(map(_is_value, cells)) or bool(re.search(r"\b0\.\d", text))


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


def _doubts(rows: Rows, separator: str) -> Iterator[str]:
    """What the numbers alone cannot settle. It is an error where the other reading is as likely."""
    (first, top), *_ = rows.items()
    cells = [cell for row in rows.values() for cell in row]
    if set(cells) <= {"0", "1"}:
        return  # unit vectors look like all of the below, and are far more common
    marks = {
        mark for cell in cells if not _THOUSANDS.fullmatch(cell) for mark in ".," if mark in cell
    }
    for line, cell in ((n, cell) for n, row in rows.items() for cell in row):
        # 1,250 is a decimal only beside a sure decimal comma, and 1.250 unless it is beside one.
        if _THOUSANDS.fullmatch(cell) and ("," not in marks if "," in cell else marks == {","}):
            doubt = f"line {line}: is {cell!r} in thousands? Use decimal points and no other marks"
            if marks or (separator == "," and len(top) > 1):
                raise InputError(doubt)
            yield doubt
            break
    if separator in ", " and any(re.match(r"0\d\d", cell) for cell in cells):
        yield "a number starts with a spare 0; if it ends one in thousands, remove the mark between"
    if len(rows) > 1 and _counts(top, 0):
        doubt = f"line {first}: a header or data? Delete it, or write 0.0, 1.0"
        if len(top) > 1 and any("." in cell for cell in cells):
            raise InputError(doubt)
        yield doubt
    if len(top) > 1 and any(_counts(cells[:: len(top)], start) for start in (0, 1)):
        yield "the first column counts the rows; delete it if it labels them, or write 1.0 for 1"
    elif separator == "," and len(top) == 2 and re.fullmatch(r"[-+\deE]+", "".join(cells)):
        yield "read as two columns; if the commas are decimal, use points. If not, write 1.0 for 1"
