"""The package's own source, of which the keys of both caches are made."""

import functools
import importlib.util
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

_FOLDER = Path(str(resources.files("boundcheck")))
# To parse the modules would add 0.15 s to each check. A name too many does no harm.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def package_source() -> dict[str, bytes]:
    """The text of every module, by its name. A package's name ends in `.__init__`."""
    return {
        ".".join(path.relative_to(_FOLDER.parent).with_suffix("").parts): path.read_bytes()
        for path in sorted(_FOLDER.rglob("*.py"))
        if path.is_file()  # an editor's lock file is a link to nothing
    }


def with_their_imports(modules: Iterable[str]) -> set[str]:
    """Those of the modules that are ours, and all of ours that they import, however indirectly."""
    found, pending = set(), list(modules)
    while pending:
        name = pending.pop()
        for module in (name, f"{name}.__init__"):
            if module in package_source() and module not in found:
                found.add(module)
                pending += _imported_by(module)
    return found


@functools.cache
def _imported_by(module: str) -> list[str]:
    """The names in its import statements. Only the text tells where a constant came from."""
    names: list[str] = []
    for written, listed in _IMPORT.findall(package_source()[module].decode()):
        origin = importlib.util.resolve_name(written, module.rpartition(".")[0])
        members = re.findall(r"[\w.]+", listed)
        names += [origin, *(f"{origin}.{name}" for name in members)] if origin else members
    return names
