"""The README and the docs: their commands run, their scenarios load, and their links lead on."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from cases import ROOT

from boundcheck.scenarios.loading import load_scenario

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHORT = ["--horizon=60", "--runs=2", "--jobs=1"]
OPTIONS = {"bound": [], "list": [], "audit": [], "proof": [], "falsify": ["--trials=1", "--jobs=1"]}
# They need the reader's own files or cluster, or have a test of their own that is slow enough.
NOT_RUN = r"boundcheck report(?! --paper examples)|--jester|--scheduler|mine\.toml|d >= 100"
NOT_RUN += "|erratum-2-attacker|--log |examples/libraries"
SLOW = "erratum|figure6"  # the gate runs these scenarios by name, and that figure in miniature


def blocks(language):
    for page in PAGES:
        yield from re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


COMMANDS = sorted(
    command
    for block in blocks(r"(?:console|sh)")
    for command in re.findall(r"^(?:\$ )?(boundcheck .*)", block.replace("\\\n", ""), re.M)
    if not re.search(NOT_RUN, command)
)


@pytest.mark.parametrize(
    "command",
    [pytest.param(c, marks=[pytest.mark.long] * bool(re.search(SLOW, c))) for c in COMMANDS],
)
def test_a_documented_command_runs(command, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    _, *arguments = shlex.split(command, comments=True)
    status, out, errors = cli(*arguments, *OPTIONS.get(arguments[0], SHORT))
    assert status in (0, 1), errors  # so short a run may lose an expected refutation
    assert out


def test_there_are_commands_and_scenarios_to_try():
    assert len(COMMANDS) > 40
    scenarios = [tomllib.loads(block) for block in blocks("toml") if "horizon" in block]
    loaded = [load_scenario(each) for each in scenarios if "path" not in each["environment"]]
    assert len(loaded) >= 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    assert "@@" not in page.read_text()
    for file, anchor in re.findall(r"\]\(([\w./-]+\.\w+|)(?:#([\w-]+))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.long
@pytest.mark.parametrize("block", list(blocks("python")))
def test_a_documented_program_runs(block, tmp_path):
    (tmp_path / "test_block.py").write_text(block)
    runner = ["-m", "pytest", "-q"] if "def test_" in block else []
    subprocess.run([sys.executable, *runner, "test_block.py"], cwd=tmp_path, check=True)
