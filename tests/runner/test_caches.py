"""Neither cache answers for code that has changed, and neither stops a run when it breaks."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import sympy as sp

import boundcheck
from boundcheck import Claim, check_scenario, simulate

SHORT = ["--horizon=100", "--runs=1", "--jobs=1", "--format=json"]

CLAIM = """
import sympy as sp
from boundcheck import Claim

class limit(sp.Function):
    _imp_ = staticmethod(lambda horizon: {})

cost, T = sp.symbols("cost T")
MINE = Claim(id="mine", observed=cost, bound=limit(T), failure=0)
"""
PERIODIC = """
from boundcheck import Attack
{}

class Periodic(Attack):
    def act(self, t, x, arm):
        return (arm + (t % EVERY == 0)) % 3
"""


def cost(cli, plugin):
    status, out, errors = cli("simulate", "white-box", "--attack", f"{plugin}:Periodic", *SHORT)
    assert status == 0, errors
    return json.loads(out)["runs"][0]["cost"]


def test_an_edited_sympy_function_is_judged_anew(cli, tmp_path):
    def status(limit):
        (file := tmp_path / "claim.py").write_text(CLAIM.format(limit))
        return cli("check", "white-box", "--claim", f"{file}:MINE", *SHORT)[0]

    assert [status(99), status(1)] == [0, 1]


def test_two_helpers_that_swap_their_contents_are_noticed(cli, tmp_path):
    (plugin := tmp_path / "p.py").write_text(PERIODIC.format("import b\nfrom a import EVERY"))
    for a, b in [(2, 50), (50, 2)]:
        (tmp_path / "a.py").write_text(f"EVERY = {a}")
        (tmp_path / "b.py").write_text(f"EVERY = {b}")
        assert cost(cli, plugin) == 100 // a


@pytest.mark.parametrize("beside", ["link", "file"])
def test_a_helper_of_a_linked_plug_in_is_noticed(cli, tmp_path, beside):
    for folder in ("link", "file"):
        (tmp_path / folder).mkdir()
    (tmp_path / "file/p.py").write_text(PERIODIC.format("from period import EVERY"))
    (plugin := tmp_path / "link/p.py").symlink_to(tmp_path / "file/p.py")
    for every in (2, 50):
        (tmp_path / beside / "period.py").write_text(f"EVERY = {every}")
        assert cost(cli, plugin) == 100 // every


def test_a_helper_in_a_folder_with_no_init_file_is_noticed(cli, tmp_path):
    imports = "from periods import mine\nEVERY = mine.EVERY"
    (plugin := tmp_path / "p.py").write_text(PERIODIC.format(imports))
    (tmp_path / "periods").mkdir()
    for every in (2, 50, 10):
        (tmp_path / "periods/mine.py").write_text(f"EVERY = {every}")
        assert cost(cli, plugin) == 100 // every


class Scheduled(boundcheck.Attack):
    def __init__(self, is_due):
        self.is_due = is_due

    def act(self, t, x, arm):
        return (arm + self.is_due(t)) % 3


def test_a_function_in_an_attribute_is_not_known_by_its_name(monkeypatch):
    module = type(sys)("schedules")
    monkeypatch.setitem(sys.modules, "schedules", module)
    for every in (2, 50):
        exec(f"def is_due(t): return t % {every} == 0", vars(module))
        attack = Scheduled(module.is_due)
        [run] = simulate("white-box", attack=attack, horizon=100, runs=1, cache=True).runs
        assert run.cost == 100 // every


def test_old_code_is_not_stored_under_an_edited_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "in_a_notebook.py").write_text(PERIODIC.format("EVERY = 2"))
    module = importlib.import_module("in_a_notebook")
    file.write_text(PERIODIC.format("EVERY = 50"))
    options = {"horizon": 100, "runs": 1, "cache": True}
    assert simulate("white-box", attack=module.Periodic, **options).runs[0].cost == 50
    importlib.reload(module)
    assert simulate("white-box", attack=module.Periodic, **options).runs[0].cost == 2


def test_every_field_of_a_claim_is_in_the_key(run_cache):
    claim = Claim(id="mine", observed=sp.Symbol("cost"), bound=99.0, failure=0)
    changes = [{}, {"failure": 0.1}, {"range": (0, 100)}, {"bound": 99.00000000000001}]
    for entries, change in enumerate(changes, start=1):
        for _ in range(2):
            check_scenario("white-box", replace(claim, **change), horizon=100, runs=1, cache=True)
            assert len(list(run_cache.rglob("output.pkl"))) == entries


@pytest.mark.slow
def test_another_process_finds_the_runs_of_a_conjecture(tmp_path, run_cache):
    (file := tmp_path / "mine.toml").write_text(
        '[[conjecture]]\nid = "a"\nstatement = "cost <= gap*T"\nfailure = 0\n'
        'define = { gap = "1 - alpha*gamma" }\n'
    )
    command = [sys.executable, "-m", "boundcheck", "check", "white-box", "--claim", file, *SHORT]
    for hash_seed in "12":
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed})
    assert len(list(run_cache.rglob("output.pkl"))) == 1


# A paper's folder, whose class is compiled into a kernel so small that it takes no time.
PAPER = {
    "__init__.py": "",
    "constants.py": "HUNDREDS = 100",
    "notation.py": "from .constants import HUNDREDS",
    "base.py": """
from boundcheck.sim.jit.records import Freezable

class Base(Freezable):
    def tens(self):
        return 10
""",
    "part.py": """
from boundcheck.bounds.paper.base import Base
from boundcheck.bounds.paper.notation import HUNDREDS

class Part(Base):
    def total(self):
        return HUNDREDS + self.tens() + 1
""",
    "loop.py": "def play(part):\n    return part.total()",
}
PROBE = """
from boundcheck.bounds.paper import loop, part
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.records import freeze

frozen = freeze(part.Part())
kernel = compiled(loop.play)
print(kernel(frozen), "loaded" if kernel.stats.cache_hits else "compiled")
"""


@pytest.fixture
def paper(tmp_path):
    """The folder of a further paper, in a copy of the package."""
    package = tmp_path / "boundcheck"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(boundcheck.__file__).parent, package, ignore=ignored)
    (folder := package / "bounds/paper").mkdir()
    for name, text in PAPER.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def python(tmp_path, paper):
    def run(program=PROBE, **variables):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")} | variables
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).strip()

    return run


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.slow
def test_a_kernel_follows_its_class_its_bases_and_their_imports(paper, python):
    assert python() == "111 compiled"
    edit(paper / "part.py", "+ 1", "+ 2")
    assert python() == "112 compiled"
    edit(paper / "base.py", "10", "20")
    assert python() == "122 compiled"
    edit(paper / "constants.py", "100", "200")
    assert python() == "222 compiled"
    (paper / "unused.py").write_text("UNUSED = 1")
    assert python() == "222 loaded"


@pytest.mark.slow
def test_the_run_cache_follows_every_folder_of_the_package(paper, python):
    program = "from boundcheck.runner.keys import code_version; print(code_version())"
    before = python(program)
    (paper.parent.parent / "elsewhere.py").write_text("NEW = 1")
    assert python(program) != before


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.slow
def test_a_damaged_kernel_is_compiled_again_and_replaced(tmp_path, python):
    python()
    for pattern, damage in [
        ("*.nbi", lambda _: b""),
        ("*.nbc", lambda _: b""),
        ("*.nbc", flip_a_byte),
    ]:
        [file] = tmp_path.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert python() == "111 compiled"
    assert python() == "111 loaded"


@pytest.mark.slow
def test_a_kernel_runs_though_it_cannot_be_stored(tmp_path, python):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))"
    assert python(full_disk + PROBE) == "111 compiled"
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
def test_two_processors_share_no_kernel_file(tmp_path, python):
    python()
    python(NUMBA_CPU_NAME="generic")
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
