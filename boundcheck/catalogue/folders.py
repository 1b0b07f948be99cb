"""Finds the built-in papers and scenarios without importing them, so that a run needs no sympy."""

import importlib
from pathlib import Path

DEFAULT_PAPERS: tuple[str, ...] = importlib.import_module("boundcheck.bounds").DEFAULT_PAPERS
BUILT_IN_PAPERS = {
    manifest.parent.name: manifest.parent
    for manifest in sorted((Path(__file__).parent.parent / "bounds").glob("*/__init__.py"))
}


def scenarios_in(folder: Path | None) -> dict[str, Path]:
    """The scenario files of a paper's folder, by their names."""
    files = sorted((folder / "scenarios").glob("*.toml")) if folder else []
    return {path.stem.lower(): path for path in files}


BUILT_IN_SCENARIOS = {
    name: (path, paper)
    for paper, folder in BUILT_IN_PAPERS.items()
    for name, path in scenarios_in(folder).items()
}
