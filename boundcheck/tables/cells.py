"""The cells of a line, and the numbers in them."""

import contextlib
import csv
import math
import re
from collections.abc import Iterable

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
IN_THOUSANDS = "may be in thousands; write decimal points, and no other marks"
_NUMBER_OR_NA = re.compile(rf"{NUMBER.pattern}|n/?a|nan|null", re.IGNORECASE)
_THOUSANDS = r"^[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[%s]\d{3} *$"
_DECIMAL_COMMA = re.compile(rf"(?m)(?!{_THOUSANDS % ','})^(?=.*,){NUMBER.pattern} *$")


def with_points(text: str) -> str:
    return text.replace("\N{MINUS SIGN}", "-").replace(",", ".")


def number_in(cell: str) -> float | None:
    """NaN for a blank, and None for what is not a number."""
    if cell.strip().lower() in BLANKS:
        return math.nan
    with contextlib.suppress(ValueError):
        return value if math.isfinite(value := float(with_points(cell))) else None
    return None


def perhaps_thousands(cells: Iterable[str]) -> str | None:
    """1,250 is a decimal only beside a sure decimal comma, and 1.250 unless it is beside one."""
    text = "\n".join(cells)
    found = "," in text and re.search(
        _THOUSANDS % ("." if _DECIMAL_COMMA.search(text) else ","), text, re.MULTILINE
    )
    return found[0] if found else None


def split(lines: Iterable[str], separator: str) -> list[list[str]]:
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def separator_of(lines: list[str], least_cells: int) -> str:
    """The mark that best splits the lines into enough cells of numbers. The first wins a tie."""
    starts, is_inside_quotes = [], False  # a quoted cell, such as a review, may span lines
    for line in lines:
        if not is_inside_quotes:
            starts.append(line)
        if line.count('"') % 2 and (is_inside_quotes or re.search(r'(^|[,;\t|]) *"', line)):
            is_inside_quotes = not is_inside_quotes
    sample = starts[len(starts) // 2 :][-50:]  # the later lines: a title may hold any punctuation
    if sample and all("::" in line for line in sample if line.strip(":\n")):
        return ":"  # pandas is fast only on one character; the empty columns are passed over
    if sample and all(re.match(r'"[^"]*" +[-\d]', line) for line in sample):
        return " "  # what follows a quoted label, though a decimal comma would fit as well

    def fit(mark: str) -> tuple[int, int, int]:
        """How many lines hold only numbers; any number; only numbers after a label."""
        rows = (split([line], mark)[0] for line in sample if mark in line)
        full = (row for row in rows if len(row) >= least_cells)
        numeric = [[bool(_NUMBER_OR_NA.fullmatch(cell)) for cell in row if cell] for row in full]
        numeric = [row for row in numeric if any(row)]
        return sum(map(all, numeric)), len(numeric), sum(all(row[1:]) for row in numeric)

    best = max(";\t|, ", key=fit)
    return best if any(fit(best)) else ","
