"""The tests start with the oldest releases that pyproject.toml allows."""

import re

from cases import ROOT


def test_no_private_module_of_hypothesis_is_imported():
    private = re.compile(r"^\s*(from|import) hypothesis\.(internal|_|\w+\._)", re.M)
    files = [*(ROOT / "tests").rglob("*.py"), *(ROOT / "boundcheck").rglob("*.py")]
    assert ROOT / "tests/conftest.py" in files
    assert [file.name for file in files if private.search(file.read_text("utf-8"))] == []
