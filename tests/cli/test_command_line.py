"""Standard output holds only results, and a mishap gets one line and never the status 1."""

import contextlib
import json
import os
import subprocess
import sys
import warnings

import click
import pytest
from cases import ROOT

from boundcheck import InputError, simulate
from boundcheck.base import errors
from boundcheck.cli.main import main

SHORT = ["--horizon=20", "--runs=2"]
PLUGIN = """
import os, signal, warnings
import boundcheck.base.errors

class Ledger(boundcheck.Attack):
    until, note = 3, ""

    def act(self, t, x, arm):
        return (arm + (t <= self.until)) % 3

class Chatty(Ledger):
    def start(self, setting):
        print("from Python: \\u03b5")
        os.write(1, b"from a library\\n")

class Killing(Ledger):
    victim = 0

    def start(self, setting):
        os.kill(self.victim or os.getpid(), signal.SIGKILL)

class Doubting(Ledger):
    def start(self, setting):
        # As a reader does that doubts a file, in whichever process it runs.
        ours = type("Doubt", (UserWarning,), {"__module__": "boundcheck.base.errors"})
        warnings.warn(vars(boundcheck.base.errors).setdefault("Doubt", ours)("two\\nlines"))
"""


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ledger.py").write_text(PLUGIN)


def command(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **variables):
    words = [sys.executable, "-m", "boundcheck", *arguments]
    streams = {"stdout": stdout, "stderr": stderr, "encoding": "utf-8"}
    done = subprocess.run(words, env=os.environ | variables, **streams)
    return done.returncode, done.stdout, done.stderr


def attacked_by(attack, *more, **options):
    return command("simulate", "white-box", "--attack", attack, *SHORT, *more, **options)


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.slow
def test_what_a_plug_in_prints_goes_to_standard_error(tmp_path, jobs):
    (tmp_path / "ledger.py").write_text(f"{PLUGIN}print('loading')")
    options = ["--format=json", "--jobs", jobs]
    _, out, err = attacked_by("ledger.py:Chatty", *options, PYTHONIOENCODING="cp1252")
    assert len(json.loads(out)["runs"]) == 2
    assert [err.count(text) for text in ("loading", "Python: ε", "from a library")] == [1, 2, 2]


def test_redirected_output_is_utf_8_in_any_locale():
    status, out, _ = attacked_by("ε=white-box", PYTHONIOENCODING="cp1252")
    assert (status, "attack ε" in out) == (0, True)


@pytest.mark.slow
def test_a_killed_worker_gets_one_line():
    status, _, err = attacked_by("ledger.py:Killing", "--jobs=2")
    assert (status, err.count("\n"), "a worker died" in err) == (3, 1, True), err


@pytest.mark.slow
def test_a_killed_scheduler_gets_one_line(tmp_path):
    distributed = pytest.importorskip("distributed")
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    local += [f"--scheduler-file={tmp_path / 'scheduler.json'}"]
    scheduler, worker = (
        subprocess.Popen([sys.executable, "-m", "dask", *words, *local], stderr=subprocess.DEVNULL)
        for words in (["scheduler", "--port=0"], ["worker", "--nthreads=1", "--no-nanny"])
    )
    try:
        with distributed.Client(scheduler_file="scheduler.json", set_as_default=False) as client:
            address = client.scheduler.address
        attack = f"ledger.py:Killing(victim={scheduler.pid})"
        status, _, err = attacked_by(attack, "--scheduler", address)
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()
    assert (status, err.count("\n"), "scheduler was lost" in err) == (3, 1, True), err


def test_a_disabled_compiler_gets_one_line():
    status, _, err = attacked_by("white-box", NUMBA_DISABLE_JIT="1")
    assert (status, err.count("\n"), "unset NUMBA_DISABLE_JIT" in err) == (2, 1, True), err


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.slow
def test_a_closed_pipe_gets_one_line_and_costs_no_file(tmp_path, closed_pipe):
    arguments = ["compare", "white-box", *SHORT, "--curves=curves.csv"]
    status, _, err = command(*arguments, stdout=closed_pipe)
    assert (status, err.count("\n"), (tmp_path / "curves.csv").exists()) == (141, 1, True), err


@pytest.mark.parametrize(("argument", "status"), [("--help", 141), ("nonsense", 2)])
def test_the_status_is_not_1_when_the_message_is_lost_too(closed_pipe, argument, status):
    assert command(argument, stdout=closed_pipe, stderr=closed_pipe)[0] == status


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.slow
def test_a_warning_of_ours_is_one_line_once(cli, monkeypatch, jobs):
    ours = type("Doubt", (UserWarning,), {"__module__": errors.__name__})
    monkeypatch.setattr(errors, "Doubt", ours, raising=False)
    with warnings.catch_warnings(action="always"):
        status, _, err = cli(
            "simulate", "white-box", "--attack=ledger.py:Doubting", *SHORT, "--jobs", jobs
        )
    assert (status, err) == (0, "boundcheck: warning: two lines\n")


def test_a_pattern_of_claims_is_not_taken_for_files_on_windows(tmp_path, monkeypatch, capsys):
    (tmp_path / "poisoning.prop1.html").touch()
    windows = type(os)("os")
    vars(windows).update(vars(os), name="nt")
    monkeypatch.setattr(click.core, "os", windows)
    monkeypatch.setattr(sys, "argv", ["boundcheck", "audit", "poisoning.prop1.*", "--all"])
    assert main() == 0
    assert "prop1.repaired" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spec", "label", "cost"),
    [
        ("Ledger (ours)=ledger.py:Ledger", "Ledger (ours)", 3),
        ("Ledger(ours)=ledger.py:Ledger(until=5)", "Ledger(ours)", 5),
        ("n=5=ledger.py:Ledger(until=5)", "n=5", 5),
        ("lr=0.1 (b)/ledger.py:Ledger", "Ledger", 3),
        ("n=5=lr=0.1 (b)/ledger.py:Ledger(until=5)", "n=5", 5),
        ("ours: n=5=ledger:Ledger(until=5, note='C:/a=(b')", "ours: n=5", 5),
        ("idle (p=0)=none", "idle (p=0)", 0),
        ("v(1) #2=ledger.py:Ledger(until=5)", "v(1) #2", 5),
    ],
)
def test_a_label_or_a_folder_may_hold_signs_and_brackets(cli, tmp_path, spec, label, cost):
    (tmp_path / "lr=0.1 (b)").mkdir()
    (tmp_path / "lr=0.1 (b)/ledger.py").write_text(PLUGIN)
    _, out, err = cli("compare", "white-box", "--attack", spec, *SHORT, "--format=csv")
    assert label in out, err
    assert simulate("white-box", attack=spec, horizon=20, runs=1).runs[0].cost == cost


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("a (b)=white-box(alpha=0.3", "not closed"),
        ("ledger.py:Ledger(until=5", "not closed"),
        ("ledger.py:Ledger(until=)", "name=literal"),
        ("a (b)=ledger.py:Ledger(until=five)", "name=literal"),
        ("a (b)=absent.py:Ledger", "^absent.py: no such file"),
    ],
)
def test_a_mistake_after_such_a_label_is_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        simulate("white-box", attack=spec)


@pytest.mark.slow
def test_a_terminal_gets_the_same_report_as_a_pipe(cli):
    pty = pytest.importorskip("pty")
    arguments = ["report", f"--paper={ROOT}/examples/note.toml", *SHORT, "--jobs=1"]
    screen, terminal = pty.openpty()
    command(*arguments, stdout=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert shown.decode().replace("\r\n", "\n") == cli(*arguments)[1]
