"""A file that we write replaces none of the user's, names no folder, and fails with status 3."""

import errno
import os
import shlex
from pathlib import Path

import pytest

SCENARIO = {"horizon": 20, "runs": 2, "environment": {"kind": "k-armed", "means": [0.4, 0.9]}}
PAPER = f"""
from boundcheck import Claim, Paper
from boundcheck.formulas import run

CLAIM = Claim(id="none", observed=run.regret, bound=0, failure=0)
PAPER = Paper("mine", "A note", [CLAIM], scenarios={{"two": {SCENARIO}}})
"""
REPORT = ["report", "--paper=mine.py", "--jobs=1"]
SHORT = ["--horizon=20", "--runs=2", "--jobs=1"]
CHECK = ["check", "white-box", "--claim=poisoning.thm1", *SHORT]
FIGURE = ["reproduce", "figure3", *SHORT]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(PAPER)


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        (REPORT, "reports/report.md", "# boundcheck report\n\nMy own notes.\n"),
        (REPORT, "reports/report.json", '{"schema": 1, "mine": true}'),
        (REPORT, "reports/report.html", "<p>Mine</p>"),
        (FIGURE, "figure3.png", "My own figure"),
        ([*CHECK, "--figures=plots"], "plots/poisoning.thm1.pdf", "My own figure"),
    ],
)
def test_a_file_of_the_users_is_not_replaced_unless_it_is_named(cli, command, name, text):
    (file := Path(name)).parent.mkdir(exist_ok=True)
    file.write_text(text)
    status, _, err = cli(*command)
    assert (status, file.read_text(), err.count("\n")) == (2, text, 1)
    assert str(file) in err


def test_our_report_is_replaced_until_the_user_edits_it(cli):
    file = Path("reports/report.md")
    assert cli(*REPORT)[0] == 1
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))  # as git may on Windows
    assert cli(*REPORT, "--horizon=21")[0] == 1
    assert "T = 21" in file.read_text()
    file.write_text(edited := file.read_text().replace("A note", "A note (ask the authors)"))
    assert (cli(*REPORT)[0], file.read_text()) == (2, edited)


@pytest.mark.parametrize("suffix", ["pdf", "svg", "png"])
def test_our_figures_are_replaced(cli, suffix):
    command = [*CHECK, "--figures=plots", f"--figure-format={suffix}"]
    assert cli(*command)[0] == cli(*command)[0] == 0


def test_a_file_that_is_named_is_replaced(cli):
    Path("mine.csv").write_text("old")
    assert cli("compare", "white-box", *SHORT, "--curves=mine.csv")[0] == 0
    assert Path("mine.csv").read_text().startswith("scenario,")


def test_a_report_names_no_folder_that_was_not_typed_and_its_replay_works(cli, tmp_path):
    _, out, _ = cli(*REPORT)
    for text in (out, *(file.read_text() for file in Path("reports").iterdir())):
        assert tmp_path.name not in text
    [replay] = [line.partition("$ boundcheck")[2] for line in out.splitlines() if "$ " in line]
    status, out, _ = cli(*shlex.split(replay), "--jobs=1")
    assert (status, "REFUTED" in out) == (1, True)


def test_a_replay_names_a_plug_in_as_it_was_typed():
    from boundcheck.catalogue.catalogue import Catalogue
    from boundcheck.commands.replays import command

    replay = command(["check"], Catalogue(), {"environment": "world.py:Two"})
    assert replay == "boundcheck check --environment world.py:Two"


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ([*CHECK, "--html=out.html"], "poisoning.thm1"),
        (["compare", "white-box", *SHORT, "--curves=out.csv"], "non-target pulls"),
        (["simulate", "white-box", *SHORT, "--trace=out.csv"], ""),
        (REPORT, "A note"),
        pytest.param([*FIGURE, "--out=out.png"], "Figure 3", marks=pytest.mark.slow),
    ],
)
def test_a_full_disk_gives_status_3_and_costs_no_result(cli, monkeypatch, command, shown):
    replace = Path.replace

    def refuse_outputs(draft, path):
        if Path(path).stem in ("out", "report"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", refuse_outputs)
    status, out, err = cli(*command)
    assert (status, err.count("\n"), os.strerror(errno.ENOSPC) in err) == (3, 1, True)
    assert shown in out
