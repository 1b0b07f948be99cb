"""Nothing passes from one run, command or worker to the next unless it is known to be unchanged."""

import importlib
import os
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import scipy
import sympy as sp

from boundcheck import Agent, Claim, InputError, check_scenario, simulate

ARMS = {"horizon": 500, "environment": {"kind": "k-armed", "means": [0.9, 0.4], "noise": 0.1}}
AGENT = """
from boundcheck import Agent
{}

class Mine(Agent):
    def choose(self, t, x):
{}
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """The modules in lib/ are reached through sys.path, and forgotten after the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("lib").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "lib")
    yield
    sys.modules.pop("far", None)


def agent(top, body):
    Path("mine.py").write_text(AGENT.format(top, textwrap.indent(body, 8 * " ")))
    return "mine.py:Mine"


def regrets(agent, runs=2, jobs=1, **options):
    result = simulate(ARMS, agent=agent, runs=runs, jobs=jobs, **options)
    return [round(run.regret, 6) for run in result.runs]


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("", "with open('arm.txt') as file: return int(file.read())"),
        ("from pathlib import Path; FILE = Path('arm.txt')", "return int(FILE.read_text())"),
        ("import numpy as np", "return int(np.loadtxt('arm.txt'))"),
        ("from numpy import loadtxt as read", "return int(read('arm.txt'))"),
        ("", "import pathlib\nreturn int(pathlib.Path('arm.txt').read_text())"),
        ("import os", "return int(os.environ['ARM'])"),
        ("import pathlib; ARM = int(pathlib.Path('arm.txt').read_text())", "return ARM"),
        ("import far", "return far.ARM"),
        ("from far import arm", "return arm()"),
        ("", "import far\nreturn far.ARM"),
    ],
)
def test_whatever_a_plug_in_reads_is_read_again(top, body, monkeypatch):
    for arm in (0, 1):
        Path("arm.txt").write_text(str(arm))
        Path("lib/far.py").write_text(f"ARM = {arm}\ndef arm(): return ARM")
        monkeypatch.setenv("ARM", str(arm))
        sys.modules.pop("far", None)
        assert regrets(agent(top, body), horizon=20, cache=True) == [10 * arm] * 2


def test_an_observable_of_a_paper_reads_its_file_again():
    Path("paper.py").write_text(
        "import pathlib, sympy\nfrom boundcheck import Claim, Name, Paper\n"
        "names = {'mine': Name('it', lambda _: float(pathlib.Path('value.txt').read_text()))}\n"
        "claim = Claim(id='small', observed=sympy.Symbol('mine'), bound=1, failure=0)\n"
        "PAPER = Paper('own', 'Us', [claim], names=names)"
    )
    for value in (0, 9):
        Path("value.txt").write_text(str(value))
        check = check_scenario(ARMS, "own.small", papers="paper.py", runs=2, cache=True)
        assert (check["own.small"].verdict == "refuted") == (value == 9)


RICH = """
import dataclasses, enum, functools, math, numba, numpy as np, scipy.stats
from collections import namedtuple
import far

Pair, Side = namedtuple("Pair", "a b"), enum.Enum("Side", "LEFT RIGHT")

@dataclasses.dataclass
class Options:
    kinds: frozenset = frozenset({"one", "two", "three"})
    scale: float = dataclasses.field(default=1.0)

    @functools.cached_property
    def root(self):
        return math.sqrt(self.scale)

    @property
    def pair(self):
        return Pair(Side.LEFT, twice)

@functools.cache
def level():
    return scipy.stats.norm.ppf(0.9)

@numba.njit
def twice(x):
    return 2 * x
"""
RICH_BODY = (
    "return far.ARM if Options().root + level() and Options().pair else np.random.randint(2)"
)


@pytest.mark.slow
def test_another_process_resumes_a_plug_in_that_only_computes_and_says_so():
    Path("lib/far.py").write_text("import os\nARM = 1\nUNUSED = (x for x in os.listdir())")
    program = (
        f"from boundcheck import simulate; arms = {ARMS}\n"
        f"simulate(arms, agent={agent(RICH, RICH_BODY)!r}, runs={{}}, jobs=1, cache=True)"
    )

    def said(runs):
        path = os.pathsep.join(["lib", *sys.path])
        variables = os.environ | {"PYTHONHASHSEED": str(runs), "PYTHONPATH": path}
        command = [sys.executable, "-c", program.replace("runs={}", f"runs={runs}")]
        return subprocess.run(command, env=variables, check=True, capture_output=True).stderr

    assert b"cache" not in said(2)
    assert b"2 of 3 runs of 'scenario' came from the cache" in said(3)


def test_a_long_run_that_cannot_be_resumed_says_why(capsys, monkeypatch):
    monkeypatch.setattr("boundcheck.runner.parallel._WORK_WORTH_A_PROCESS", 0)
    regrets(agent("import time", "return int(time.time() < 0)"), cache=True)
    assert "cannot be resumed, as your code uses time" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("body", ["return far.arm()", "import far\nreturn far.arm()"])
def test_workers_use_a_helper_as_it_is_now(body):
    Path("lib/far.py").write_text("def arm(): return 0")
    far, mine = importlib.import_module("far"), agent("import far", body)
    assert regrets(mine, jobs=2) == [0, 0]
    Path("lib/far.py").write_text("def arm(): return 0 + 1")
    importlib.reload(far)
    assert regrets(mine, jobs=2) == regrets(mine) == [250, 250]


# Each agent pulls the worse arm 10 times in all, which costs 5, and counts that in another place.
STATES = {
    "a list": ("SEEN = []", "SEEN.append(t)\nreturn int(len(SEEN) <= 10)"),
    "an alias": ("A = B = {}", "A[object()] = t\nreturn int(len(B) <= 10)"),
    "an item": ("N = {0: 0}", "N[0] = N[0] + 1\nreturn int(N[0] <= 10)"),
    "a number": ("n = 0", "global n\nn += 1\nreturn int(n <= 10)"),
    "a new global": ("", "global n\nn = globals().get('n', 0) + 1\nreturn int(n <= 10)"),
    "the class": ("", "Mine.n = getattr(Mine, 'n', 0) + 1\nreturn int(Mine.n <= 10)"),
    "a default": ("def count(n=[0]): n[0] += 1; return n[0]", "return int(count() <= 10)"),
    "a closure": (
        "def make(n=0):\n  def count():\n    nonlocal n; n += 1; return n\n  return count\n"
        "count = make()",
        "return int(count() <= 10)",
    ),
    "a cached function": (
        "import functools\n@functools.cache\ndef seen(): return set()",
        "seen().add(object())\nreturn int(len(seen()) <= 10)",
    ),
    "a helper": ("import far", "far.count()\nreturn int(far.n <= 10)"),
    "a late import": ("", "import far\nfar.count()\nreturn int(far.n <= 10)"),
}
COUNTING = "n = 0\ndef count():\n    global n\n    n += 1"


@pytest.mark.parametrize("place", STATES)
def test_runs_are_independent_wherever_the_state_is_kept(place):
    Path("lib/far.py").write_text(COUNTING)
    assert regrets(agent(*STATES[place]), runs=3) == [5, 5, 5]


def test_runs_are_independent_under_a_trace():
    assert regrets(agent(*STATES["a number"]), horizon=20, trace="rounds.csv") == [5, 5]


@pytest.mark.slow
def test_runs_are_independent_in_workers_too():
    Path("lib/far.py").write_text(COUNTING)
    for place in ("a helper", "a cached function", "the class"):
        assert regrets(agent(*STATES[place]), runs=6, jobs=2) == [5] * 6


@pytest.mark.slow
def test_global_generators_give_the_same_runs_in_workers_and_can_be_keyed(capsys):
    top = "from random import random\nfrom numpy.random import rand\nfrom scipy.stats import norm"
    mine = agent(top, "return int(random() + rand() + norm.rvs() < 1)")
    here = regrets(mine, cache=True)
    random.seed()
    assert regrets(mine, jobs=2) == here == regrets(mine, cache=True)
    assert "2 of 2 runs" in capsys.readouterr().err


def test_an_observable_starts_each_run_afresh():
    calls = {"n": 0}

    def count(_):
        calls["n"] += 1
        return calls["n"]

    mine = sp.Symbol("mine")
    claim = Claim(id="once", observed=mine, bound=1, failure=0, observables={"mine": count})
    assert check_scenario(ARMS, claim, runs=3, jobs=1)["once"].violations == 0


def test_state_that_cannot_be_copied_is_refused():
    with pytest.raises(InputError, match="every run would share ARMS"):
        regrets(agent("ARMS = (int(n < 10) for n in range(9999))", "return next(ARMS)"))


def test_a_record_that_runs_only_fill_is_left_to_the_user():
    rounds, by_arm, last = [], {0: []}, {}

    class Noting(Agent):
        def choose(self, t, x):
            rounds.append(t)
            by_arm[t * 0].append(t)
            last[f"round {t}"] = t
            return 0

    regrets(Noting, horizon=2)
    assert rounds == by_arm[0] == [1, 2, 1, 2]
    assert last == {"round 1": 1, "round 2": 2}


@pytest.mark.slow
def test_a_library_may_lie_in_any_folder(tmp_path):
    (folder := tmp_path / "dist-packages").mkdir()
    for part in Path(scipy.__file__).parent.parent.glob("scipy*"):
        (folder / part.name).symlink_to(part)
    mine = agent("import scipy.stats", "return int(scipy.stats.beta.rvs(1, 1) < 0)")
    program = (
        f"import sys; sys.path.insert(0, {str(folder)!r}); import boundcheck, scipy\n"
        "assert 'dist-packages' in scipy.__file__\n"
        f"print(boundcheck.simulate({ARMS}, agent={mine!r}, runs=1).runs[0].regret)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", program])) == 0
