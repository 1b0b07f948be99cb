"""The cache of finished runs, interruption, and a real Dask cluster on loopback."""

import functools
import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import sympy as sp

from boundcheck import Attack, Claim, check_scenario, falsify, simulate
from boundcheck.check import cache, progress

# Each run leaves a mark as it starts, so a test can tell which runs were played.
MARKING = """
import os, pathlib, time
from boundcheck import Attack
from helper import SHIFT

class Marking(Attack):
    folder, pause = "", 0.0

    def start(self, setting):
        (pathlib.Path(self.folder) / f"{os.getpid()}-{time.time_ns()}.mark").touch()

    def act(self, t, x, arm):
        time.sleep(self.pause) if self.pause else None
        return (arm + SHIFT * (t % 7 == 0)) % 3
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(MARKING)
    (tmp_path / "helper.py").write_text("SHIFT = 1")
    return tmp_path


def arguments(folder, *more, pause=0.0):
    attack = f"mine={folder}/mine.py:Marking(folder='{folder}', pause={pause})"
    return ["white-box", "--attack", attack, "--horizon=100", "--format=json", *more]


def marks(folder):
    return list(folder.glob("*.mark"))


def wait_until(condition):
    """Only a guard against hanging: nothing here is asserted about time."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def started():
    processes = []

    def start(module, *arguments):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A test run started in the background ignores Ctrl-C, and its children would inherit that.
        heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        processes.append(psutil.Popen(command, start_new_session=True, preexec_fn=heed, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.parametrize("command", ["simulate", "check", "compare"])
def test_only_new_runs_are_played(cli, folder, command):
    def played(*more):
        before = len(marks(folder))
        _, out, _ = cli(command, *arguments(folder, "--jobs=1", *more))
        return len(marks(folder)) - before, json.loads(out)

    assert played("--runs=2")[0] == 2
    number, resumed = played("--runs=5")
    assert (number, played("--runs=5")) == (3, (0, resumed))
    assert played("--runs=5", "--no-cache") == (5, resumed)
    assert played("--runs=1", "--seed=1")[0] == played("--runs=1", "--set=agent.lambda=2")[0] == 1
    (folder / "helper.py").write_text("SHIFT = 2")
    assert played("--runs=1")[0] == 1
    (folder / "mine.py").write_text(MARKING.replace("% 7", "% 5"))
    assert played("--runs=1")[0] == 1


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"x" + b[-8:]])
def test_a_damaged_entry_is_played_again(cli, folder, run_cache, damage):
    first = cli("simulate", *arguments(folder, "--runs=3"))
    entry = next(run_cache.rglob("output.pkl"))
    entry.write_bytes(damage(entry.read_bytes()))
    assert cli("simulate", *arguments(folder, "--runs=3")) == first
    assert len(marks(folder)) == 4


def test_an_edited_conjecture_is_judged_anew():
    def verdict(limit):
        conjecture = {"id": "mine", "statement": f"cost <= {limit}", "failure": 0}
        options = {"horizon": 100, "runs": 29, "overrides": {"conjecture": [conjecture]}}
        return check_scenario("white-box", "mine", cache=True, **options)["mine"].verdict

    assert [verdict(99), verdict(1), verdict(99)] == ["holds", "refuted", "holds"]


FAMILIES = """
from boundcheck import Attack

def make(every):
    class Periodic(Attack):
        def act(self, t, x, arm):
            return (arm + (t % every == 0)) % 3
    return Periodic

looped = []
for n in (2, 50):
    class Periodic(Attack):
        every = n
        def act(self, t, x, arm):
            return (arm + (t % self.every == 0)) % 3
    looped.append(Periodic)
A, B, C, D = make(2), make(50), *looped
"""


def test_classes_of_one_name_and_file_do_not_share_entries(tmp_path):
    (file := tmp_path / "family.py").write_text(FAMILIES)
    options = {"horizon": 100, "runs": 1, "cache": True}
    runs = [simulate("white-box", attack=f"{file}:{name}", **options).runs for name in "ABCD"]
    assert [run.cost for [run] in runs] == [50, 2, 50, 2]


def test_an_observable_of_a_premise_is_measured_anew():
    def verdict(value):
        cost, mine = sp.symbols("cost mine")
        observables = {"mine": lambda _: value}
        premise = Claim(id="premise", observed=mine, bound=1, failure=0, observables=observables)
        claim = Claim(id="mine", observed=cost, bound=1, failure=0, given=[premise])
        return check_scenario("white-box", [claim], horizon=100, runs=2, cache=True)["mine"].verdict

    assert [verdict(0.0), verdict(9.0)] == ["refuted", "inapplicable"]


def test_a_cache_that_cannot_be_written_is_skipped(monkeypatch, folder):
    monkeypatch.setenv("BOUNDCHECK_CACHE", str(folder / "mine.py" / "cache"))
    options = {"horizon": 100, "runs": 2}
    assert simulate("white-box", cache=True, **options) == simulate("white-box", **options)


def test_a_full_cache_drops_what_was_used_longest_ago(cli, folder, run_cache, monkeypatch):
    def played(seed):
        before = len(marks(folder))
        cli("simulate", *arguments(folder, "--runs=1", "--jobs=1", f"--seed={seed}"))
        return len(marks(folder)) - before

    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_TRIMS", 0)
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * cache._BYTES_ON_DISK)  # room for two runs
    (own := run_cache / ("0" * 32) / "joblib" / "old" / "0" / "output.pkl").parent.mkdir(
        parents=True
    )
    own.write_text("a user's file")
    assert [played(seed) for seed in (1, 2, 1, 3, 1, 3, 2)] == [1, 1, 0, 1, 0, 0, 1]
    assert own.exists()


def test_the_bar_counts_the_rounds_of_a_run_that_is_under_way(monkeypatch):
    seen = []

    class Watching(Attack):
        def act(self, t, x, arm):
            if t == 99_999:
                wait_until(lambda: any(seen))
            return arm

    class Bar(progress.tqdm):
        def __init__(self, **options):
            super().__init__(**options | {"disable": False, "file": io.StringIO()})

        def update(self, rounds):
            super().update(rounds)
            seen.append(self.n / self.total)

    monkeypatch.setattr(progress, "tqdm", Bar)
    simulate("white-box", attack=Watching, horizon=100_000, runs=1, jobs=1)
    assert 0 < next(filter(None, seen)) < 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_no_worker_and_resumes(cli, folder, run_cache, started, how):
    options = arguments(folder, "--runs=12", "--jobs=2", pause=0.003)
    process = started("boundcheck", "simulate", *options)
    wait_until(lambda: len(list(run_cache.rglob("output.pkl"))) >= 2)
    workers = process.children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # a terminal signals all
    _, errors = process.communicate()
    if how == signal.SIGINT:
        assert (process.returncode, errors.strip()) == (130, "boundcheck: interrupted")
    assert len(workers) >= 2
    wait_until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    before, kept = len(marks(folder)), len(list(run_cache.rglob("output.pkl")))
    status, out, _ = cli("simulate", *options, "--jobs=1")
    assert (status, len(json.loads(out)["runs"])) == (0, 12)
    assert len(marks(folder)) - before == 12 - kept > 0


def test_a_cluster_gives_the_local_result_though_a_worker_dies(cli, folder, started, monkeypatch):
    file, local = folder / "scheduler.json", ["--host=127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
    monkeypatch.setenv("DASK_DISTRIBUTED__LOGGING__DISTRIBUTED", "error")
    started("dask", "scheduler", "--port=0", *local)
    workers = [started("dask", "worker", "--nthreads=1", "--no-nanny", *local) for _ in range(2)]
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    options = arguments(folder, "--runs=16", "--no-cache", pause=0.002)
    address = json.loads(file.read_text())["address"]
    command = started("boundcheck", "check", *options, "--scheduler", address)

    def busy():
        return {int(Path(mark).name.split("-")[0]) for mark in marks(folder)}

    wait_until(lambda: len(busy()) == 2 or command.poll() is not None)
    workers[0].kill()
    out, errors = command.communicate()
    assert busy() == {worker.pid for worker in workers}, errors
    assert (command.returncode, out) == cli("check", *options, "--jobs=1")[:2]

    search = functools.partial(falsify, "poisoning.thm1", trials=10, horizon=100, budget=1e4)
    there, here = search(scheduler=address), search(jobs=1)
    assert there.rejected == here.rejected
    assert (there.scenario, there.result) == (here.scenario, here.result)


def test_a_scheduler_that_is_no_address_is_bad_input(cli):
    status, _, errors = cli("simulate", "white-box", "--scheduler", "nonsense://x")
    assert (status, len(errors.splitlines())) == (2, 1)
