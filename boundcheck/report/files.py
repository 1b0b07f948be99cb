"""Writes a result to disk whole or not at all."""

import os
from pathlib import Path

from boundcheck.errors import InputError


def prepare_folder(folder: Path) -> None:
    """Call it before the runs, so that a bad path loses no work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: this folder is not writable; choose another")


def write_file(path: Path, content: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(content + "\n", encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InputError(f"{path}: {error.strerror}") from None
