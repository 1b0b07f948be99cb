"""Writes results to disk whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from boundcheck.base.errors import InputError, RunError


def prepare_folder(folder: Path) -> None:
    """Call it before the runs, so that a bad path loses no work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make this folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: this folder is not writable; choose another")


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file to write in place of `path`. It has the same name, which an archive records."""
    try:
        if path.exists() and not path.is_file():  # a rename would destroy a pipe or device
            raise RunError(f"{path}: this is not a regular file; choose another name")
        with tempfile.TemporaryDirectory(prefix=".boundcheck-", dir=path.parent) as folder:
            yield (draft := Path(folder, path.name))
            draft.replace(path)
    except OSError as error:
        raise RunError(f"{path}: cannot be written: {error.strerror or error}") from None


def write_file(path: Path, content: str | bytes) -> None:
    write_files({path: content})


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until all are drafted. Text gains a final newline."""
    with contextlib.ExitStack() as stack:
        for path, content in contents.items():
            if isinstance(content, str):
                content = f"{content}\n".encode(errors="replace")
            stack.enter_context(drafting(path)).write_bytes(content)
