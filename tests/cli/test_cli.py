import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from cases import ROOT

GOOD = """
horizon = 300
runs = 2
[environment]
kind = "finite"
contexts = [[1.0]]
theta = [[1.0], [0.1], [0.9]]
noise = 0.1
[agent]
lambda = 1.0
[attack]
kind = "white-box"
alpha = 0.4
"""
RESULT_KEYS = {"claim", "scenario", "verdict", "expected", "reason", "bound", "observed"}
RESULT_KEYS |= {"ratio", "runs", "violations", "allowed"}


@pytest.fixture
def file(tmp_path):
    def write(text=GOOD, name="mine.toml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


def test_json_contracts(cli, file):
    values = "T=20000 K=3 d=1 L=1 S=1 R=.1 lambda=1 delta=0.1 alpha=0.4 gamma=0.9".split()  # noqa: SIM905
    outputs = [
        json.loads(cli(*command, "--format", "json")[1])
        for command in (
            ["bound", "poisoning.thm1", *values],
            ["simulate", file(), "--horizon", "2e4"],
            ["check", file(), "--horizon", "20_000", "--claim", "poisoning.thm1"],
        )
    ]
    bound, simulation, check = outputs
    assert [output["schema"] for output in outputs] == [1, 1, 1]
    assert {"cost", "target_pulls", "regret", "pulls"} <= simulation["runs"][0].keys()
    assert sum(simulation["runs"][0]["pulls"]) == 20_000
    [result] = check["results"]
    assert result.keys() >= RESULT_KEYS
    assert result["bound"] == pytest.approx(bound["value"])
    assert result["observed"] == max(run["cost"] for run in simulation["runs"])


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json"])
@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["list"], "erratum-1"),
        (["bound", "poisoning.thm2.repaired", "K=2"], "thm2.repaired"),
        (["simulate", "erratum-1", "--runs", "2"], "cost"),
        (["check", "erratum-1"], "refuted"),
        (["compare", "erratum-1", "--runs", "2", "--sweep", "seed=1,2"], "white-box"),
    ],
)
def test_every_command_in_every_format(cli, command, shown, format):
    status, out, err = cli(*command, "--format", format)
    assert (status, err) == (0, "")
    assert shown in out


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("lambda = 1.0", "lambda = 0", "agent.lambda"),
        ("lambda = 1.0", "lamda = 1", "did you mean 'lambda'"),
        ("noise", "niose", "did you mean 'noise'"),
        ("noise = 0.1", "noise = nan", "environment.noise"),
        ("noise = 0.1", "noise = -1", "environment.noise"),
        ("noise = 0.1", 'noise = "0.1"', "environment.noise"),
        ("noise = 0.1", "target = 3", "from 0 to 2"),
        ("noise = 0.1", "weights = [1, 2]", "weights"),
        ("noise = 0.1", 'noise = 0.1\nrewards = "bernoulli"', "remove the key noise"),
        ("[0.9]]\nnoise = 0.1", '[1.9]]\nrewards = "bernoulli"', "[0, 1]"),
        ("[[1.0]]", "[1.0]", "environment.contexts[0]"),
        ("[[1.0]]", "[]", "at least one row"),
        ("[[1.0]]", "[[1.0, 2.0]]", "same length"),
        ("[[1.0]]", "[[1e200]]", "at most 1e+30"),
        ("[[1.0]]", '"absent.csv"', "absent.csv"),
        ("[0.1],", "[0.1, 2],", "row 1"),
        ("[[1.0], [0.1], [0.9]]", "[[1.0]]", "from 2 to"),
        ('"finite"', '"finit"', "did you mean 'finite'"),
        ('kind = "finite"', "", "environment.kind"),
        ('"white-box"', '"whitebox"', "did you mean 'white-box'"),
        ('"white-box"', '"evil.py:Attack"', "on the command line"),
        ("alpha = 0.4", "alpha = 0.5", "attack.alpha"),
        ("horizon = 300", "", "horizon: is required"),
        ("horizon = 300", "horizon = 2.5", "horizon"),
        ("horizon = 300", "horizon = 1e15", "at most 1e+12"),
        ("horizon = 300", "horizon = ", "line 2"),
        ("runs = 2", "runs = 0", "runs"),
        ("runs = 2", "seed = -1", "seed"),
        ("runs = 2", 'claims = ["poisoning.thm9"]', "unknown claim"),
    ],
)
def test_a_bad_scenario_gets_one_line_naming_the_file_and_the_cause(cli, file, old, new, named):
    status, out, err = cli("check", file(GOOD.replace(old, new)))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "mine.toml" in err
    assert named in err


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("check whitebox", "did you mean 'white-box'"),
        ("check absent.toml", "no such file"),
        ("check .", "directory"),
        ("bound thm1", "did you mean 'poisoning.thm1'"),
        ("check white-box --set horizon", "NAME=VALUE"),
        ("check white-box --set horizon.x=1", "not a section"),
        ("check white-box --set attack.alpah=0.1", "did you mean 'alpha'"),
        ("check white-box --runs many", "runs"),
        ("check white-box --jobs 0", "--jobs"),
        ("check white-box --format xml", "--format"),
        ("check white-box --attack absent.py:A", "no such file"),
        ("check white-box --attack absent:A", "no module"),
        ("check white-box --attack white-box(0.3)", "name=literal"),
        ("check white-box --attack os:getcwd", "subclass of boundcheck.Attack"),
        ("simulate paper-white-box --set environment.dim=100000", "the limit is"),
        ("bound poisoning.thm1 gama=1", "did you mean 'gamma'"),
        ("list clams", "did you mean 'claims'"),
        ("report --out /dev/null/reports", "cannot make"),
        ("check white-box --attack white-box(alpha=0.3", "not closed"),
        ("compare white-box --sweep alpha=0.1,0.2", "attack.alpha"),
        ("prove", "No such command"),
    ],
)
def test_a_bad_command_gets_one_line(cli, command, named):
    status, out, err = cli(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert named in err


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (GOOD.replace("\n", "\r\n"), "utf-8-sig"),
        (GOOD, "utf-16"),
        ("# Größe\n" + GOOD, "cp1252"),
        (GOOD.upper(), "utf-8"),
        (GOOD.replace("300", "3e2").replace("1.0", "1"), "utf-8"),
    ],
)
def test_a_scenario_as_people_save_it_gives_the_same_result(cli, file, text, encoding):
    clean = cli("check", file(), "--format", "csv", "--no-cache")
    assert clean[0] == 0
    assert cli("check", file(text, encoding=encoding), "--format", "csv", "--no-cache") == clean


def test_an_unexpected_refutation_exits_with_1_and_users_text_stays_text(cli, file):
    path = file(
        GOOD + '[[conjecture]]\nid = "=a|<b>_%\\u001b"\nstatement = "cost <= 0"\nfailure = 0\n'
    )
    outputs = {f: cli("check", path, "--format", f) for f in ("table", "markdown", "latex", "csv")}
    assert {status for status, _, _ in outputs.values()} == {1}
    assert "\x1b" not in outputs["table"][1]
    assert r"=a\|\<b\>\_%" in outputs["markdown"][1]
    assert r"=a\textbar{}$<$b$>$\_\%" in outputs["latex"][1]
    assert next(csv.DictReader(io.StringIO(outputs["csv"][1])))["claim"].startswith("'=a|")


@pytest.mark.slow
def test_an_edit_reaches_a_cached_kernel_and_the_package_folder_need_not_be_writable(tmp_path):
    package = tmp_path / "boundcheck"
    shutil.copytree(ROOT / "boundcheck", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "sim" / "__pycache__").touch()  # a file in its place stops even root
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)

    def regret():
        command = [sys.executable, "-m", "boundcheck", "simulate", "white-box", "--runs", "1"]
        output = subprocess.check_output(
            [*command, "--format", "json"], cwd=tmp_path, env=environment
        )
        return json.loads(output)["runs"][0]["regret"]

    before = regret()
    assert list(tmp_path.rglob("*.nbi"))
    tally = package / "sim" / "trace.py"
    tally.write_text(tally.read_text().replace("(2, regret)", "(2, 2 * regret)"))
    assert regret() == 2 * before
