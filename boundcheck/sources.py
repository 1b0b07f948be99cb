"""The package's own source, of which the keys of both caches are made."""

import ast
import functools
import importlib.util
from collections.abc import Iterable, Iterator
from importlib import resources
from pathlib import Path

_FOLDER = Path(str(resources.files("boundcheck")))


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
    names = []
    for node in _statements(ast.parse(package_source()[module])):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            written = "." * node.level + (node.module or "")
            origin = importlib.util.resolve_name(written, module.rpartition(".")[0])
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return names


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Those inside the node, at any depth. `ast.walk` would visit every expression too."""
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)
