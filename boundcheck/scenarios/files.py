"""Text from a user's file."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from boundcheck.errors import InputError

MAX_FILE_BYTES = 100_000_000


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the limit for a file is {MAX_FILE_BYTES // 10**6} MB")
    return content


def decoding_of(content: bytes) -> CharsetMatch | None:
    return from_bytes(content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()


def read_text(path: Path) -> str:
    decoded = decoding_of(read_bytes(path))
    if decoded is None:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return str(decoded)
