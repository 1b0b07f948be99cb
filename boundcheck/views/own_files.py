"""Writes the files whose names we choose. Such a file replaces only one that we wrote."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from boundcheck.base.errors import InputError
from boundcheck.base.files import write_files

MAKER = "Drawn by boundcheck"
"""It stands in the metadata of a PDF or a PNG."""
_SEALED = (".md", ".html", ".svg")
_SEAL = b"<!-- Written by boundcheck; the SHA-256 of the above is "
_START_OF_A_REPORT = [b"{", b'"schema":', b"1,", b'"statements":']


def write_own_files(contents: Mapping[Path, str | bytes]) -> None:
    require_ours(contents)
    write_files({path: _sealed(path, content) for path, content in contents.items()})


def require_ours(paths: Iterable[Path]) -> None:
    """Call it before the runs too, so that a taken name loses no work."""
    for path in paths:
        if path.is_file() and not _is_ours(path):
            raise InputError(
                f"{path}: boundcheck cannot tell that it wrote this file as it stands, and will "
                "not replace it; move it away, or name another place for the output"
            )


def _sealed(path: Path, content: str | bytes) -> str | bytes:
    """What people edit ends with a digest, so that their edits are kept too."""
    if path.suffix not in _SEALED:
        return content
    body = f"{content}\n\n".encode(errors="replace") if isinstance(content, str) else content
    return body + _SEAL + hashlib.sha256(body).hexdigest().encode() + b" -->\n"


def _is_ours(path: Path) -> bool:
    content = path.read_bytes().replace(b"\r\n", b"\n")  # git changes line ends on Windows
    if path.suffix in _SEALED:
        return content == _sealed(path, content.rpartition(_SEAL)[0])
    if path.suffix == ".json":
        return content.split(maxsplit=4)[:4] == _START_OF_A_REPORT
    return MAKER.encode() in content
