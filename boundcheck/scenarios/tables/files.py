"""Text from a user's file, and the cells of its lines. Every table is split here."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from boundcheck.errors import InputError

MAX_FILE_BYTES = 100_000_000
BACKSLASH_HINT = r"put a path with backslashes in single quotes, as in 'data\theta.csv'"
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?")
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_NUMBER_OR_NA = re.compile(rf"{NUMBER.pattern}|n/?a|nan|null", re.IGNORECASE)


def unopened(path: Path, error: OSError) -> InputError:
    """The error for a file that cannot be opened."""
    if not str(path).isprintable():  # TOML has read the \t of "data\theta.csv" as a tab
        return InputError(f"{str(path)!r}: {error.strerror}; {BACKSLASH_HINT}")
    return InputError(f"{path}: {error.strerror}")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise unopened(path, error) from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the limit for a file is {MAX_FILE_BYTES // 10**6} MB")
    return content


def decoding_of(content: bytes) -> CharsetMatch | None:
    """Unicode where it is valid. The library's own ranking is for prose, and fails on numbers."""
    valid = from_bytes(content, threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    return min(valid, key=lambda match: match.encoding == "cp1252", default=None)


def read_text(path: Path) -> str:
    decoded = decoding_of(read_bytes(path))
    if decoded is None:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return str(decoded)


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
