"""Writes results to disk whole or not at all."""

import os
import uuid
from collections.abc import Mapping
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


def write_file(path: Path, content: str | bytes) -> None:
    write_files({path: content})


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until all are drafted. Text gains a final newline."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():  # a rename would destroy a pipe or device
                raise InputError(f"{path}: this is not a regular file; choose another name")
            if isinstance(content, str):
                content = f"{content}\n".encode(errors="replace")
            drafts[path] = path.with_name(f".boundcheck-{uuid.uuid4().hex}")
            drafts[path].write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
