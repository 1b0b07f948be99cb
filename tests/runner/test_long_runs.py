"""The cache of finished runs, interruption, and a real Dask cluster on loopback."""

import functools
import io
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import sympy as sp

from boundcheck import Attack, Claim, check_scenario, falsify, simulate
from boundcheck.runner import cache, progress

# Each run prints a mark as it starts, so a test can tell which runs were played.
MARKING = """
from boundcheck import Attack
from helper import SHIFT

class Marking(Attack):
    work = 0

    def start(self, setting):
        print("a run starts")

    def act(self, t, x, arm):
        sum(range(self.work))
        return (arm + SHIFT * (t % 7 == 0)) % 3
"""
SIGNING = """
import os, pathlib, time
from boundcheck import Attack

class Signing(Attack):
    def act(self, t, x, arm):
        pathlib.Path(__file__).with_name(f"{os.getpid()}.mark").touch()
        time.sleep(0.002)
        return (arm + (t % 7 == 0)) % 3
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(MARKING)
    (tmp_path / "helper.py").write_text("SHIFT = 1")
    return tmp_path


def arguments(folder, *more, attack="Marking"):
    attack = f"mine={folder}/mine.py:{attack}"
    return ["white-box", "--attack", attack, "--horizon=100", "--format=json", *more]


def marks(errors):
    return errors.count("a run starts")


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
        _, out, errors = cli(command, *arguments(folder, "--jobs=1", *more))
        runs = int(more[0].removeprefix("--runs="))
        note = f"{runs - marks(errors)} of {runs} runs of 'white-box' came from the cache"
        assert note in errors if marks(errors) < runs else "cache" not in errors
        return marks(errors), json.loads(out)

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
    _, out, errors = cli("simulate", *arguments(folder, "--runs=3"))
    assert (out, marks(errors)) == (first[1], 1)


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
        return marks(cli("simulate", *arguments(folder, "--runs=1", f"--seed={seed}"))[2])

    monkeypatch.setattr(cache, "_SECONDS_BETWEEN_TRIMS", 0)
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * cache._BYTES_ON_DISK)  # room for two runs
    (own := run_cache / ("0" * 32) / "joblib" / "old" / "0" / "output.pkl").parent.mkdir(
        parents=True
    )
    own.write_text("a user's file")
    assert [played(seed) for seed in (1, 2, 1, 3, 1, 3, 2)] == [1, 1, 0, 1, 0, 0, 1]
    assert own.exists()


def test_the_bar_counts_the_rounds_of_a_run_that_is_under_way(monkeypatch):
    class Watching(Attack):
        def act(self, t, x, arm):
            if t == 99_999:
                wait_until(lambda: any(progress.tqdm.seen))
            return arm

    seen = []

    class Bar(progress.tqdm):
        def __init__(self, **options):
            super().__init__(**options | {"disable": False, "file": io.StringIO()})

        def update(self, rounds):
            super().update(rounds)
            seen.append(self.n / self.total)

    Bar.seen = seen  # a run would get its own copy of a variable that it names
    monkeypatch.setattr(progress, "tqdm", Bar)
    simulate("white-box", attack=Watching, horizon=100_000, runs=1, jobs=1)
    assert 0 < next(filter(None, seen)) < 1


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_no_worker_and_resumes(cli, folder, run_cache, started, how):
    options = arguments(folder, "--runs=12", "--jobs=2", attack="Marking(work=150_000)")
    process = started("boundcheck", "simulate", *options)
    wait_until(lambda: len(list(run_cache.rglob("output.pkl"))) >= 2)
    workers = process.children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)  # a terminal signals all
    _, errors = process.communicate()
    if how == signal.SIGINT:
        errors = errors.replace("a run starts", "")
        assert (process.returncode, errors.strip()) == (130, "boundcheck: interrupted")
    assert len(workers) >= 2
    wait_until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    kept = len(list(run_cache.rglob("output.pkl")))
    status, out, errors = cli("simulate", *options[:-1], "--jobs=1")
    assert (status, len(json.loads(out)["runs"])) == (0, 12)
    assert marks(errors) == 12 - kept > 0


@pytest.mark.slow
def test_workers_notice_a_dead_parent_where_its_id_is_kept(folder, started, monkeypatch):
    """On Windows, getppid gives the id that the parent had."""
    (folder / "sitecustomize.py").write_text("import os; os.getppid = lambda id=os.getppid(): id")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), *sys.path]))
    (folder / "mine.py").write_text(SIGNING)
    options = arguments(folder, "--runs=200", "--jobs=2", attack="Signing")
    process = started("boundcheck", "simulate", *options)
    wait_until(lambda: list(folder.glob("*.mark")))
    workers = [psutil.Process(int(mark.stem)) for mark in folder.glob("*.mark")]
    process.kill()
    wait_until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    process.communicate()


@pytest.mark.slow
def test_a_cluster_gives_the_local_result_though_a_worker_dies(cli, folder, started, monkeypatch):
    file, local = folder / "scheduler.json", ["--host=127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"]
    monkeypatch.setenv("DASK_DISTRIBUTED__LOGGING__DISTRIBUTED", "error")
    started("dask", "scheduler", "--port=0", *local)
    workers = [started("dask", "worker", "--nthreads=1", "--no-nanny", *local) for _ in range(2)]
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    (folder / "mine.py").write_text(SIGNING)
    options = arguments(folder, "--runs=16", attack="Signing")
    address = json.loads(file.read_text())["address"]
    command = started("boundcheck", "check", *options, "--scheduler", address)

    def busy():
        return {int(mark.stem) for mark in folder.glob("*.mark")}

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
