"""The text of a user's file."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from charset_normalizer import CharsetMatch, from_bytes

from boundcheck.base.errors import InputError, within

MAX_FILE_BYTES = 100_000_000
BACKSLASH_HINT = r"put a path with backslashes in single quotes, as in 'data\theta.csv'"


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any error that reading it gives."""
    try:
        with within(str(path)):
            yield
    except OSError as error:
        if not str(path).isprintable():  # TOML has read the \t of "data\theta.csv" as a tab
            raise InputError(f"{str(path)!r}: {error.strerror}; {BACKSLASH_HINT}") from None
        raise InputError(f"{path}: {error.strerror}") from None


def read_whole(stream: IO[bytes], limit: int = MAX_FILE_BYTES) -> bytes:
    if len(content := stream.read(limit + 1)) > limit:
        raise InputError(f"the limit for this kind of file is {limit // 10**6:,} MB")
    return content


def decoded(content: bytes) -> CharsetMatch:
    """Unicode where it is valid. The library's own ranking is for prose, and fails on numbers."""
    valid = from_bytes(content, threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    if not valid:
        raise InputError("not a text file; save it as UTF-8")
    return min(valid, key=lambda match: match.encoding == "cp1252")


def read_text(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return str(decoded(read_whole(file)))
