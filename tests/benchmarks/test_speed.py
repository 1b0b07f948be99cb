"""Speed on one core at the paper's K = 10, d = 6, random numbers included. No time is asserted."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from benchmarks.yardstick import numpy_greedy
from cases import ROOT

from boundcheck import check_scenario, simulate
from boundcheck.base.usercode import load_object

ONE_RUN = {"runs": 1, "jobs": 1}


@pytest.mark.parametrize(
    ("attack", "rounds"),
    [
        ("white-box", 1_000_000),
        ("black-box", 1_000_000),
        ("always_worst.py:AlwaysWorst", 200_000),
        ("narrow_widths.py:Narrow", 100_000),
        ("narrow_widths.py:CompiledNarrow", 1_000_000),
    ],
)
def test_simulate(against_numpy, attack, rounds):
    attack = load_object(f"{ROOT}/examples/{attack}") if ":" in attack else attack
    result = against_numpy(
        lambda: simulate("paper-white-box", attack=attack, horizon=rounds, **ONE_RUN), rounds
    )
    assert sum(result.runs[0].pulls) == rounds


@pytest.mark.parametrize("rounds", [100_000, 1_000_000])
def test_logistic_fit_on_continuous_contexts(against_numpy, rounds):
    logistic = {"environment.link": "logistic", "agent.forced_pulls": 50}
    options = {"agent": "ucb-glm", "overrides": logistic, "horizon": rounds, **ONE_RUN}
    result = against_numpy(lambda: simulate("paper-white-box", **options), rounds)
    assert sum(result.runs[0].pulls) == rounds


def test_black_box_at_two_arms_in_one_dimension(against_numpy):
    two_arms = {"environment.theta": [[0.1], [0.9]], "environment.target": 1}
    options = {"overrides": two_arms, "horizon": 4_000_000, **ONE_RUN}
    result = against_numpy(lambda: simulate("black-box", **options), 4_000_000)
    assert result.runs[0].target_pulls > 3_900_000


@pytest.mark.parametrize(("arms", "dim"), [(100, 6), (10, 60)])
def test_ten_times_the_size(against_numpy, arms, dim):
    size = {"environment.arms": arms, "environment.dim": dim, "environment.target": 0}
    options = {"overrides": size, "horizon": 3_000_000 // dim // 5, **ONE_RUN}
    result = against_numpy(lambda: simulate("paper-white-box", **options), options["horizon"], 3)
    assert len(result.runs[0].pulls) == arms


def test_two_cores(note):
    def seconds(jobs):
        start = time.perf_counter()
        assert len(simulate("paper-white-box", horizon=1_000_000, runs=16, jobs=jobs).runs) == 16
        return time.perf_counter() - start

    one, two = np.min([[seconds(1), seconds(2)] for _ in range(3)], axis=0)
    note(f"two cores: {one / two:.2f} times one")


def test_start(note):
    def seconds():
        start = time.perf_counter()
        command = "check", "white-box", "--horizon=100", "--runs=1", "--no-cache"
        subprocess.run(
            [sys.executable, "-m", "boundcheck", *command], check=True, capture_output=True
        )
        return time.perf_counter() - start

    note(f"a warm check of 100 rounds: {min(seconds() for _ in range(3)):.1f} s")


@pytest.mark.parametrize("scenario", ["white-box", "black-box", "glm-black-box-forced"])
def test_first_check(note, tmp_path, scenario):
    """In processor time, with no kernel and no run on disk; and then with the kernels."""

    def seconds():
        command = "check", scenario, "--horizon=1000", "--runs=2", "--jobs=1", "--no-cache"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        before = os.times()
        subprocess.check_output([sys.executable, "-m", "boundcheck", *command], env=variables)
        return sum(os.times()[2:4]) - sum(before[2:4])

    first = seconds()
    kernels = sorted(tmp_path.rglob("*.nbc"))
    note(f"a first check of {scenario}: {first:.1f} s, and then {seconds():.1f} s")
    assert sorted(tmp_path.rglob("*.nbc")) == kernels != []


def test_greedy(against_numpy):
    result = against_numpy(
        lambda: simulate("greedy-s1", horizon=2_000_000, **ONE_RUN), 2_000_000, loop=numpy_greedy
    )
    assert result.runs[0].regret < 10


def test_check_with_every_claim(against_numpy):
    result = against_numpy(
        lambda: check_scenario("paper-white-box", attack="black-box", horizon=500_000, **ONE_RUN),
        500_000,
        repeats=3,
    )
    assert len(result.results) > 25


def test_memory_is_the_same_at_any_horizon(note):
    def peak_megabytes(horizon):
        program = (
            "import boundcheck;"
            f"boundcheck.check_scenario('paper-white-box', horizon={horizon}, runs=1, jobs=1);"
            # Not ru_maxrss, which starts from the parent's size.
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.check_output([sys.executable, "-c", program])) / 1024

    peak_megabytes(10)  # compiles
    short, long = peak_megabytes(10**6), peak_megabytes(10**8)
    note(f"peak memory: {short:.0f} MB at 10^6 rounds, {long:.0f} MB at 10^8")
    assert long < 1.03 * short
