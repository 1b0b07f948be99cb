"""The search finds planted false claims, leaves true ones alone, and writes what check refutes.

Each search is limited by trials, so that none depends on the machine's speed.
"""

import itertools
import json
import shlex
import tomllib
from dataclasses import replace

import numba
import numpy as np
import pytest
from cases import CATALOGUE, CLAIMS, ONE_CONTEXT, ROOT, scenario

from boundcheck import Attack, Claim, Hypothesis, InputError, RunError, check_scenario, falsify
from boundcheck.bounds.poisoning.symbols import K, T, alpha
from boundcheck.check.falsify import search, trials
from boundcheck.check.measuring import Measurer
from boundcheck.check.selection import application
from boundcheck.formulas import run
from boundcheck.report.falsification import scenario_file
from boundcheck.scenarios.experiment import prepare

CONJECTURE = """
[[conjecture]]
id = "mine"
title = "\\"quoted\\" \\\\ \\u00e9 \\u007f \\n"
statement = "cost <= slope*log(T)"
define = { slope = 10 }
failure = 0.1
assume = ["T >= 1000"]
"""


def hunt(claim, source=None, trials=150, assume=(), **options):
    """In one dimension, so that one compiled loop serves."""
    assume = ["d == 1", *assume]
    return falsify(claim, source, trials=trials, budget=1e4, assume=assume, jobs=1, **options)


@pytest.fixture(autouse=True)
def short_runs(request, monkeypatch):
    if not request.node.get_closest_marker("long"):
        monkeypatch.setattr(search, "_FIRST_WORK", 1e6)
        monkeypatch.setattr(search, "_WORK_FACTOR", 1)


def test_it_finds_a_claim_false_only_in_a_corner_and_shrinks_to_its_edge():
    """Non-target pulls are at most T, so this needs K >= 10 and alpha <= 0.1."""
    corner = Claim(id="corner", observed=run.non_target_pulls, bound=T * 90 * alpha / K, failure=0)
    found = hunt(corner, assume=["alpha >= 0.1"])
    assert (found.found, found.result.verdict) == (True, "refuted")
    assert len(found.scenario["environment"]["theta"]) in (10, 20)
    assert found.scenario["horizon"] <= 20
    assert found.scenario["environment"]["contexts"] == [[1.0]]
    assert check_scenario(found.scenario, corner, jobs=1)["corner"].verdict == "refuted"


def test_it_climbs_to_what_blind_draws_miss():
    sizes, seen = [6] * 10, []

    def score(point):
        seen.append(-sum(abs(choice - 4) for choice in point) / 10)
        return seen[-1]

    search.maximise(score, sizes, [0] * 10, np.random.default_rng(0))
    assert max(seen) >= -0.3  # one blind draw in 70,000 is as near


def test_it_keeps_to_the_hypotheses_and_searches_beyond_those_not_assumed():
    link = CLAIMS["poisoning.link.no-bias"]
    assert not hunt(link, trials=25).found
    assert hunt(replace(link, id="without-H2", hypotheses=())).found


def test_allowed_failures_are_no_counterexample():
    """Under H2 the first coin picks the decoy in at most half the runs."""
    first_coin = Claim(
        id="first-coin",
        observed=run.played,
        relation=">=",
        bound=1,
        where=run.t <= 1,
        when="every round",
        failure=0.5,
        hypotheses=CLAIMS["poisoning.thm1.repaired"].hypotheses,
    )
    fixed = {"horizon": 10, "overrides": {"environment.target": 1}, "assume": ["K == 2"]}
    assert not hunt(first_coin, trials=20, **fixed).found
    assert hunt(replace(first_coin, failure=0.05), **fixed).found


def test_a_suspect_that_fresh_seeds_clear_is_not_reported(monkeypatch):
    monkeypatch.setattr(trials.Trial, "runs_to_confirm", lambda _: 30)
    result = hunt("poisoning.thm1", trials=3)
    assert (result.found, result.confirmations) == (False, 4)


def test_a_true_claim_gets_its_tightest_instance_and_the_same_again():
    first, again = (hunt("poisoning.thm1.sharp", trials=25) for _ in range(2))
    assert not first.found
    assert first.result.ratio < 1
    assert (first.trials, first.searched["d"]) == (25, [1])
    assert (first.scenario, first.result) == (again.scenario, again.result)
    assert check_scenario(first.scenario, jobs=1).results[0].ratio == first.result.ratio
    assert "says nothing about instances that were not tried" in first.render()


def test_the_scenario_is_the_first_instance_tried():
    environment = {"kind": "finite", "contexts": [[0.123]], "theta": [[0.1], [0.9]], "noise": 3.0}
    source = scenario(environment, horizon=1234, **tomllib.loads(CONJECTURE))
    result = hunt("mine", source, trials=1)
    assert result.found
    assert hunt("poisoning.thm1", source, trials=1).scenario["environment"] == environment


def test_a_scenario_too_long_for_the_budget_is_said_to_be_cut():
    def output(horizon):
        source = scenario(ONE_CONTEXT, "white-box", 0.4, horizon=horizon)
        return falsify("poisoning.thm1", source, budget=1e3, trials=1, jobs=1).render()

    assert "at its own horizon" not in output(100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_RUNS_IN_A_BUDGET", 1e8)
        assert "at its own horizon, which needs" in output(10_000)


def test_a_key_that_is_set_is_not_listed_as_searched():
    overrides = {"agent.lambda": 5, "Attack.Alpha": 0.2, "environment.noise": 0.5}
    searched = hunt("poisoning.thm1", trials=10, overrides=overrides).searched
    assert [searched[name] for name in ("lambda", "alpha", "R")] == [[5], [0.2], [0.5]]
    assert len(searched["delta"]) > 1
    assert hunt("poisoning.thm1", trials=10, attack="white-box(alpha=0.2)").searched["alpha"] == [
        0.2
    ]


def test_one_violation_in_three_is_suspect_if_the_claim_allows_fewer(monkeypatch):
    def trial(failure):
        claim = Claim(id="rare", observed=run.played, bound=1, when="every round", failure=failure)
        experiment = prepare(scenario(ONE_CONTEXT, "white-box", 0.4, horizon=1))
        played = trials.Trial(experiment, application(claim, Measurer(experiment, 0), CATALOGUE))
        played.extend(60, trials.Clock(np.inf, id))
        played.records.sort(key=lambda record: record.outcomes[0].tightest.excess)
        del played.records[2:-1]
        return played

    assert trial(0.001).looks_false
    assert trial(0.001).runs_to_confirm() == 30
    assert not trial(0.4).looks_false
    for suspect, runs in ((trial(0.001), 12), (trial(0.4), 3)):
        with monkeypatch.context() as patch:
            records = itertools.cycle(reversed(suspect.records))
            patch.setattr(trials, "follow", lambda *_, records=records: next(records))
            played = trials.play(
                suspect.experiment, suspect.selected, np.inf, trials.Clock(np.inf, id)
            )
        assert len(played.records) == runs


def test_smoothed_instances_are_searched():
    """Without noise, greedy knows theta after d rounds. So only a noisy instance breaks this."""
    late = replace(CLAIMS["greedy.link.regret"], id="late", bound=0, where=run.t > 2)
    options = {"trials": 50, "budget": 1e4, "assume": ["d == 2"], "adversary": "cancel"}
    found = falsify(late, overrides={"environment.truncate": 3.0}, **options)
    assert found.found
    assert found.scenario["environment"]["noise"] > 0


def test_a_mean_is_hunted_too():
    mean = Claim(id="mean", observed=run.cost, bound=T / 4, kind="expectation")
    assert hunt(mean).result.reason.startswith("the mean of")


def test_a_users_attack_is_searched_and_its_failure_names_the_instance():
    class Broken(Attack):
        def act(self, t, x, arm):
            raise ArithmeticError("mine")

    with pytest.raises(RunError, match=r"(?s)mine.*The instance: .*theta"):
        hunt(Claim(id="c", observed=run.cost, bound=0, failure=0), attack=Broken)


def test_the_command_writes_what_check_refutes_again(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(CONJECTURE)
    (tmp_path / "counterexample.toml").write_text("kept")
    options = ["--trials", 100, "--budget", 1e4, "--assume", "d == 1", "--jobs", 1]
    status, out, error = cli("falsify", "mine.toml", *options, "--format", "json")
    assert (status, (tmp_path / "counterexample.toml").read_text()) == (1, "kept")
    found = json.loads(out)
    assert found["scenario"]["horizon"] == 1000
    assert tomllib.loads(scenario_file(found["scenario"])) == found["scenario"]
    status, out, _ = cli(*shlex.split(error.partition("boundcheck")[2]), "--format", "json")
    [again] = json.loads(out)["results"]
    assert (status, again["violations"]) == (1, found["result"]["violations"])

    status, out, _ = cli("falsify", "poisoning.thm1", *options, "--trials", 2, "--out", "no.toml")
    assert (status, "no counterexample" in out, (tmp_path / "no.toml").exists()) == (0, True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["poisoning.thm9"], "unknown claim"),
        (["poisoning.thm*"], "name one"),
        (["log-rate", "--scenario", "missing.toml"], "no such file"),
        (["poisoning.thm1", "--budget", "nan"], "budget"),
        (["poisoning.thm1", "--trials", "0"], "trials"),
        (["poisoning.thm1", "--seed", "-1"], "seed"),
        (["poisoning.thm1", "--runs", "5"], "--runs"),
        (["poisoning.thm1", "--assume", "cost > 1"], "--assume"),
        (["poisoning.thm1", "--assume", "sigma > 1"], "unknown name 'sigma'"),
        (["poisoning.thm1", "--assume", "K < 2"], "no value of K"),
        (["poisoning.thm1", "--set", "agent.lamda=1"], "did you mean"),
        (["poisoning.thm3", "--agent", "linucb"], "cannot apply"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, cause):
    status, _, error = cli("falsify", *arguments)
    assert (status, error.count("\n"), cause in error) == (2, 1, True), error


def test_a_search_that_could_try_nothing_is_no_pass(monkeypatch):
    monkeypatch.setattr(search, "_REJECTIONS_TO_GIVE_UP", 1)
    monkeypatch.setattr(search, "_DRAWS_FOR_A_POPULATION", 20)
    monkeypatch.setattr(search, "_GENERATIONS", 1)
    never = replace(CLAIMS["poisoning.thm1"], id="never", hypotheses=[Hypothesis("odd", alpha > K)])
    with pytest.raises(InputError, match=r"no instance could be tried.*odd"):
        hunt(never)
    with pytest.raises(InputError, match="no run can refute a rate"):
        hunt(Claim(id="r", observed=run.cost, bound=run.c, kind="rate", constants=["c"]))


def test_compiling_is_off_the_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(trials.time, "monotonic", lambda: now[0])
    clock = trials.Clock(10, lambda _: None)
    with clock.compiling.watching():
        numba.njit(lambda: 1)()
    assert clock.compiling.seconds > 0
    now[0] = 10 + clock.compiling.seconds / 2
    clock.tick()
    now[0] = 11 + clock.compiling.seconds
    with pytest.raises(trials.OutOfBudget):
        clock.tick()


@pytest.mark.long
@pytest.mark.parametrize("claim", ["poisoning.thm3", "poisoning.lemma6"])
def test_it_finds_the_errata_from_no_hint(claim):
    assert falsify(claim, trials=1000, budget=1e4).found


@pytest.mark.long
def test_a_plug_in_is_named_again_in_the_command(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(CONJECTURE)
    attack = f"{ROOT}/examples/always_worst.py:AlwaysWorst"
    arguments = [tmp_path / "mine.toml", "--attack", attack, "--out", tmp_path / "out.toml"]
    status, _, error = cli("falsify", *arguments, "--trials", 200, "--budget", 1e4)
    assert status == 1
    assert cli(*shlex.split(error.partition("boundcheck")[2]))[0] == 1
