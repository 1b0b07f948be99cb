"""The falsifier brings no attack that nobody asked for, and owns up to a suspect."""

import itertools
import json
import math
import shlex
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import sympy as sp
from cases import scenario

from boundcheck import Agent, Claim, RunError, falsify
from boundcheck.catalogue.preparing import load_scenario
from boundcheck.hunt import playing
from boundcheck.hunt.hunt import Hunt
from boundcheck.views.falsification import save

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
    runs, follow, start = itertools.count(1), Hunt.follow, time.monotonic()
    clock = SimpleNamespace(monotonic=lambda: start)
    clock.perf_counter = lambda: clock.monotonic()

    def slow_follow(*arguments):
        now = start + 1000 * next(runs)
        clock.monotonic = lambda: now
        return follow(*arguments)

    monkeypatch.setattr(playing, "time", clock)
    monkeypatch.setattr(Hunt, "follow", slow_follow)

    def run(statement, budget, *more, kind="failure = 0.1"):
        text = f'[[conjecture]]\nid = "mine"\nstatement = "{statement}"\n{kind}'
        (tmp_path / "mine.toml").write_text(text)
        options = ["--budget", budget, "--horizon=100", "--jobs=1", *more]
        return cli("falsify", "mine.toml", *options)

    return run


@pytest.mark.parametrize("budget", [500, 13_900])  # it ends in the trial, or before the test
@pytest.mark.slow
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


SIGNED = scenario({"kind": "finite", "contexts": [[1.0], [-1.0]], "theta": [[0.5], [0.2]]}, "none")


def test_an_instance_outside_the_hypotheses_may_break_a_plug_in():
    class Fussy(Agent):
        def choose(self, t, x):
            return 0

        def learn(self, t, x, arm, reward):
            math.sqrt(reward)

    def search(*assume):
        keys = {"id": "mine", "statement": "regret <= 9*T", "failure": 0, "assume": assume}
        source = SIGNED | {"conjecture": [keys]}
        options = {"horizon": 20, "overrides": {"environment.noise": 0}, "jobs": 1}
        return falsify("mine", source, agent=Fussy, trials=3, budget=1e4, **options)

    result = search("mean >= 0")
    assert result.trials == 3
    assert "a run failed where hypothesis mean >= 0 fails" in result.render()
    assert "a run failed" in result.render("csv")
    with pytest.raises(RunError, match="raised ValueError"):
        search("mean >= -1000")


def test_a_file_that_appears_during_the_search_is_kept(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notes, follow = tmp_path / "counterexample.toml", Hunt.follow
    monkeypatch.setattr(Hunt, "follow", lambda *a: notes.write_text("mine") and follow(*a))
    text = '[[conjecture]]\nid = "mine"\nstatement = "cost <= 0"\nfailure = 0'
    (tmp_path / "mine.toml").write_text(text)
    status, _, errors = cli("falsify", "mine.toml", "--horizon=20", "--trials=3", "--jobs=1")
    assert (status, notes.read_text()) == (1, "mine")
    assert "counterexample-2.toml" in errors


def test_a_ratings_file_is_found_from_the_scenario_and_from_what_is_written(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    rows = [f"{user},{item},{1 + user * item % 5}" for user in range(1, 9) for item in (1, 2, 3)]
    (tmp_path / "data/r.csv").write_text("\n".join(["user,item,rating", *rows]))
    (tmp_path / "data/s.toml").write_text(
        'horizon = 20\n[environment]\nkind = "ratings"\npath = "r.csv"\narms = 3\ndim = 2\n'
        '[[conjecture]]\nid = "mine"\nstatement = "regret <= 0"\nfailure = 0'
    )
    result = falsify("mine", "data/s.toml", trials=1, budget=1e4, jobs=1)
    given = load_scenario("data/s.toml").environment.model_dump(exclude_unset=True)
    (tmp_path / "out").mkdir()
    on_ratings = {"horizon": 20, "environment": given | {"path": "data/r.csv"}}
    path = save(replace(result, scenario=on_ratings, suspect=None), Path("out/found.toml"))
    assert load_scenario(path).environment.path == "../data/r.csv"


def test_the_replay_sets_the_attacks_parameter_again(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text('[[conjecture]]\nid = "m"\nstatement = "cost >= 1"\nfailure = 0')
    options = ["--scenario=white-box", "--attack=white-box", "--set=attack.budget=0", "--jobs=1"]
    status, _, said = cli("falsify", "mine.toml", "--horizon=200", "--trials=1", *options)
    replay = shlex.split(said.partition("again: boundcheck")[2])
    assert "attack.budget=0" in replay
    assert (status, cli(*replay)[0]) == (1, 1)
