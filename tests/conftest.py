import gc
import os
import signal
import sys
import uuid

import pytest
from hypothesis import HealthCheck, settings

from boundcheck.cli.main import main
from boundcheck.commands import proof_graph

_SIMULATING = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("gate", max_examples=40, derandomize=True, database=None, **_SIMULATING)
settings.register_profile("long", max_examples=600, derandomize=False, **_SIMULATING)
settings.load_profile("gate")
# Recent releases of Hypothesis also draw the numbers written in whichever modules are loaded, so
# the gate's examples would depend on the tests that ran before. No setting turns that off.
_providers = sys.modules.get("hypothesis.internal.conjecture.providers")
if hasattr(_providers, "_local_constants"):
    _providers._get_local_constants = lambda: _providers._local_constants
# Each worker imports the package and loads its kernels again, so a test must ask for them.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores Ctrl-C


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through every module and every test


def pytest_sessionfinish():
    gc.freeze()  # pytest collects five times as it ends, through all that numba has compiled


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    for item in items:
        if not item.get_closest_marker("xdist_group"):  # a file's tests share compiled code
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
        if item.get_closest_marker("long") and config.getoption("--hypothesis-profile") != "long":
            item.add_marker(pytest.mark.skip(reason="slow: run `make test-long`"))


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory, worker_id):
    """A folder that all processes share. It starts empty, unless .ci/run hands on another's."""
    own = tmp_path_factory.getbasetemp()
    return os.environ.get("TEST_CACHE") or str(own if worker_id == "master" else own.parent)


@pytest.fixture(scope="session", autouse=True)
def _shared_proofs(shared_cache):
    """The built-in proofs are checked once for each test run, and not in each of its processes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOUNDCHECK_CACHE", shared_cache)
        cache = proof_graph.cache_of_proofs()
        patch.setattr(proof_graph, "cache_of_proofs", lambda: cache)
        yield


@pytest.fixture(autouse=True)
def run_cache(tmp_path_factory, monkeypatch):
    """Each test starts with no finished runs, and leaves none in the user's own cache."""
    folder = tmp_path_factory.getbasetemp() / f"runs-{uuid.uuid4().hex}"
    monkeypatch.setenv("BOUNDCHECK_CACHE", str(folder))
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Returns its status, output and error text."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
