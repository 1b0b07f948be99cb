"""The falsifier brings no attack that nobody asked for, and owns up to a suspect."""

import itertools
import json
import shlex
import time
from types import SimpleNamespace

import pytest
import sympy as sp

from boundcheck import Claim, falsify
from boundcheck.check.falsify import playing

regret, cost, epsilon, non_target_pulls = sp.symbols("regret cost epsilon non_target_pulls")
T, alpha = sp.symbols("T alpha")


def hunt(observed, bound=10 * T, fields=None, **options):
    claim = Claim(id="mine", observed=observed, bound=bound, failure=0, **(fields or {}))
    return falsify(claim, trials=1, budget=1e4, jobs=1, **options)


def test_a_plain_regret_conjecture_meets_no_attack():
    result = hunt(regret)
    assert (result.attack, result.scenario["attack"]["kind"]) == ("none", "none")


@pytest.mark.parametrize(
    ("observed", "options"),
    [
        (cost, {}),
        (non_target_pulls, {}),
        (epsilon, {}),
        (regret, {"bound": 10 * T / alpha}),
        (regret, {"fields": {"attacks": ["white-box"]}}),
        (regret, {"attack": "white-box"}),
        (regret, {"scenario": "white-box", "horizon": 10}),
        (regret, {"overrides": {"attack.alpha": 0.3}}),
        (regret, {"assume": ["alpha >= 0.3"]}),
    ],
)
def test_the_attack_of_the_claim_the_scenario_or_the_command_is_kept(observed, options):
    assert hunt(observed, **options).attack == "white-box"


@pytest.fixture
def short_of_time(cli, tmp_path, monkeypatch):
    """Falsifies a statement on a clock that gains 1,000 s whenever a run is played."""
    monkeypatch.chdir(tmp_path)
    runs, follow, start = itertools.count(1), playing.follow, time.monotonic()
    clock = SimpleNamespace(monotonic=lambda: start)
    clock.perf_counter = lambda: clock.monotonic()

    def slow_follow(*arguments):
        now = start + 1000 * next(runs)
        clock.monotonic = lambda: now
        return follow(*arguments)

    monkeypatch.setattr(playing, "time", clock)
    monkeypatch.setattr(playing, "follow", slow_follow)

    def run(statement, budget, *more, kind="failure = 0.1"):
        text = f'[[conjecture]]\nid = "mine"\nstatement = "{statement}"\n{kind}'
        (tmp_path / "mine.toml").write_text(text)
        options = ["--budget", budget, "--horizon=100", "--jobs=1", *more]
        return cli("falsify", "mine.toml", *options)

    return run


@pytest.mark.parametrize("budget", [500, 13_900])  # it ends in the trial, or before the test
def test_a_suspect_is_named_with_the_command_that_settles_it(cli, short_of_time, tmp_path, budget):
    status, out, err = short_of_time("cost <= 0", budget, "--out=found.toml")
    assert (status, "unconfirmed" in out, "no counterexample" in out) == (0, True, False)
    assert not (tmp_path / "found.toml").exists()
    status, out, _ = cli(*shlex.split(err.partition("boundcheck")[2]), "--format=json")
    assert (status, json.loads(out)["results"][0]["verdict"]) == (1, "refuted")


@pytest.mark.parametrize("kind", ["failure = 0.1", 'kind = "expectation"'])
def test_the_json_has_the_suspect(short_of_time, kind):
    result = json.loads(short_of_time("cost <= 1", 500, "--format=json", kind=kind)[1])
    assert (result["found"], result["result"]["runs"]) == (False, 1)
    assert result["suspect"]["runs"] >= 30
    assert result["suspect"]["seed"] != result["scenario"]["seed"]


def test_a_claim_that_held_is_no_suspect(short_of_time, tmp_path):
    status, out, _ = short_of_time("cost <= T - 1", 500, "--format=json")
    assert (status, json.loads(out)["suspect"]) == (0, None)
    assert not list(tmp_path.glob("suspect*"))
