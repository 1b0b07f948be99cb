"""Text from a user's file, and the cells of its lines. Every table is split here."""

import csv
import itertools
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
    """The mark that gives the most lines enough cells and a number; then, numbers alone."""
    # A line that starts inside quotes is the rest of a cell, such as a review.
    quotes = itertools.accumulate((line.count('"') for line in lines), initial=0)
    starts = [line for line, before in zip(lines, quotes, strict=False) if before % 2 == 0]
    sample = starts[len(starts) // 2 :][-50:]  # the later lines: a title may hold any punctuation
    if sample and all("::" in line for line in sample if line.strip(":\n")):
        return ":"  # pandas is fast only on one character; the empty columns are passed over

    def fit(mark: str) -> tuple[int, int]:
        rows = (split([line], mark)[0] for line in sample if mark in line)
        numeric = [
            [bool(NUMBER.fullmatch(cell)) or cell.lower() in BLANKS for cell in row if cell]
            for row in rows
            if len(row) >= least_cells
        ]
        return sum(map(any, numeric)), sum(any(row) and all(row[1:]) for row in numeric)

    best = max(";\t|, ", key=fit)
    return best if any(fit(best)) else ","
