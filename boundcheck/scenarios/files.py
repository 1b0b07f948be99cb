"""Text from a user's file."""

from pathlib import Path

from charset_normalizer import from_bytes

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


def read_text(path: Path) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(read_bytes(path), threshold=1, cp_isolation=encodings).best()
    if decoded is None:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return str(decoded)
