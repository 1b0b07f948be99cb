"""The search finds planted false claims, leaves true ones alone, and writes what check refutes.

Each search is limited by trials, so that none depends on the machine's speed.
"""

import json
import shlex
import tomllib
from dataclasses import replace

import pytest
import sympy as sp
import tomli_w
from cases import CLAIMS, ONE_CONTEXT, ROOT, scenario

from boundcheck import Attack, Claim, Hypothesis, InputError, RunError, check_scenario, falsify
from boundcheck.bounds.poisoning.symbols import K, T, alpha
from boundcheck.formulas import run
from boundcheck.hunt import playing, search, trials
from boundcheck.views.instances import scenario_file

PLANTED = tomllib.loads((ROOT / "tests/hunt/planted.toml").read_text())["conjecture"]
CONJECTURE = """
[[conjecture]]
id = "mine"
title = "\\"quoted\\" \\\\ \\u00e9 \\u007f \\n"
statement = "cost <= slope*log(T)"
define = { slope = 10 }
failure = 0.1
assume = ["T >= 1000"]
"""


def hunt(claim, source=None, trials=150, assume=(), jobs=1, **options):
    assume = ["d == 1", *assume]
    return falsify(claim, source, trials=trials, budget=1e4, assume=assume, jobs=jobs, **options)


def conjecture(folder, **keys):
    (file := folder / "mine.toml").write_text(
        tomli_w.dumps({"conjecture": [{"id": "mine"} | keys]})
    )
    return file


def test_it_finds_a_claim_false_only_in_a_corner_and_shrinks_to_its_edge():
    """Non-target pulls are at most T, so this needs K >= 10 and alpha <= 0.1."""
    corner = Claim(id="corner", observed=run.non_target_pulls, bound=T * 90 * alpha / K, failure=0)
    found = hunt(corner, assume=["alpha >= 0.1"])
    assert (found.found, found.result.verdict) == (True, "refuted")
    assert len(found.scenario["environment"]["theta"]) >= 10
    assert found.scenario["horizon"] <= 20
    assert found.scenario["environment"]["contexts"] == [[1.0]]
    assert check_scenario(found.scenario, corner, jobs=1)["corner"].verdict == "refuted"


@pytest.mark.slow
def test_it_climbs_to_a_narrow_window_between_the_listed_values(tmp_path):
    """It fails only within 2% of alpha = 0.137 and delta = 0.073, which no list has."""
    statement = "min(cost + 1, 1) <= 0.98 + max(abs(alpha/0.137 - 1), abs(delta/0.073 - 1))"
    claim = conjecture(tmp_path, statement=statement, when="every round", failure=0)
    found = hunt(claim, trials=3000, horizon=10, assume=["K == 2"])
    assert found.found
    assert found.scenario["attack"]["alpha"] == pytest.approx(0.137, rel=0.02)


def test_it_meets_an_equality_between_parameters(tmp_path):
    keys = {"statement": "cost <= 0", "failure": 0, "assume": ["lambda == 7.3*K*alpha"]}
    found = hunt(conjecture(tmp_path, **keys), trials=20).scenario
    arms, margin = len(found["environment"]["theta"]), found["attack"]["alpha"]
    assert found["agent"]["lambda"] == pytest.approx(7.3 * arms * margin, rel=1e-11)


@pytest.mark.parametrize(("allowed", "is_false"), [(0.01, True), (0.04, False)])
@pytest.mark.slow
def test_a_violation_at_three_times_the_allowed_rate_is_found(tmp_path, allowed, is_false):
    """A standard normal exceeds 1.881 with probability 0.03, whatever the instance."""
    keys = {"statement": "reward - at_pulled(mean) <= 1.881", "where": "t == 1", "failure": allowed}
    claim = conjecture(tmp_path, when="every round", attacks=["none"], **keys)
    noise = {"environment.noise": 1.0, "environment.rewards": "gaussian"}
    assert hunt(claim, trials=100, horizon=10, overrides=noise).found == is_false


@pytest.mark.slow
def test_a_ratio_near_one_under_a_huge_lambda_is_set_aside():
    result = hunt("poisoning.lemma1.repaired", trials=150)
    assert not result.found
    assert result.result.ratio < result.idle_ratio < 1 + 1e-9
    assert "was set aside" in result.render()
    assert not result.is_idle


def test_a_search_that_meets_only_such_ratios_says_so():
    huge = {"agent.lambda": 1e12}
    result = hunt("poisoning.lemma1.repaired", trials=20, horizon=10, overrides=huge)
    assert (result.found, result.is_idle) == (False, True)
    assert "This ratio says little" in result.render()


def test_it_tries_contexts_that_adapt_unless_the_claim_needs_them_drawn():
    claim = Claim(id="any", observed=run.regret, bound=10 * T, failure=0)
    assert len(hunt(claim, trials=40, horizon=10).searched["adapt"]) > 1
    drawn = Hypothesis("drawn", sp.Eq(sp.Symbol("iid_contexts"), 1))
    assert "adapt" not in hunt(replace(claim, hypotheses=[drawn]), trials=5, horizon=10).searched


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing():
    def outcome(claim, jobs):
        result = hunt(claim, trials=60, jobs=jobs, seed=3)
        return replace(result, seconds=0, seconds_compiling=0).to_dict()

    false = Claim(id="false", observed=run.cost, bound=T / 2, failure=0.1)
    for claim, is_found in ((false, True), ("poisoning.thm1", False)):
        alone = outcome(claim, 1)
        assert (alone["found"], alone) == (is_found, outcome(claim, 2))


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
    monkeypatch.setattr(trials.Trial, "is_worth_confirming", True)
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
        patch.setattr(search, "_RUNS_IN_A_BUDGET", 4e5)
        assert "at its own horizon, which needs" in output(10_000)


def test_a_key_that_is_set_is_not_listed_as_searched():
    overrides = {"agent.lambda": 5, "Attack.Alpha": 0.2, "environment.noise": 0.5}
    searched = hunt("poisoning.thm1", trials=10, overrides=overrides).searched
    assert [searched[name] for name in ("lambda", "alpha", "R")] == [[5], [0.2], [0.5]]
    assert len(searched["delta"]) > 1
    assert hunt("poisoning.thm1", trials=10, attack="white-box(alpha=0.2)").searched["alpha"] == [
        0.2
    ]


def test_an_assumption_binds_every_run_of_an_environment_that_is_drawn():
    keys = {"id": "mine", "statement": "regret <= (10*T if rho < 0.8 else -1)", "failure": 0}
    drawn = scenario({"kind": "random", "arms": 2, "dim": 2, "noise": 0.2}, conjecture=[keys])
    options = {"trials": 20, "budget": 1e4, "horizon": 10, "jobs": 1}
    assert falsify("mine", drawn, **options).found
    assert not falsify("mine", drawn, assume=["rho < 0.8"], **options).found


def test_a_suspect_is_judged_on_its_own_seed():
    """The instance that seed 0 draws breaks the hypothesis."""
    keys = {"id": "mine", "statement": "regret <= 0.01", "failure": 0, "assume": ["rho < 0.7859"]}
    drawn = scenario({"kind": "random", "arms": 2, "dim": 2, "noise": 0.2}, conjecture=[keys])
    assert falsify("mine", drawn, trials=40, budget=1e4, seed=1, jobs=1).found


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

    status, out, _ = cli(
        "falsify", "poisoning.thm1", *options[2:], "--trials=2", "--out", "no.toml"
    )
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
    monkeypatch.setattr(search, "_REJECTIONS_TO_GIVE_UP", 20)
    never = replace(CLAIMS["poisoning.thm1"], id="never", hypotheses=[Hypothesis("odd", alpha > K)])
    with pytest.raises(InputError, match=r"no instance could be tried.*odd"):
        hunt(never)
    with pytest.raises(InputError, match="no run can refute a rate"):
        hunt(Claim(id="r", observed=run.cost, bound=run.c, kind="rate", constants=["c"]))


def test_compiling_is_off_the_clock_and_workers_compile_side_by_side(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(playing.time, "monotonic", lambda: now[0])
    clock = playing.Clock(10, lambda _: None)
    for worker, seconds in (("a", 3), ("b", 4), ("a", 2)):
        clock.note(playing.Played({}, seconds_compiling=seconds, worker=worker))
    now[0] = 14.5
    clock.tick()
    now[0] = 15.5
    with pytest.raises(playing.OutOfBudget):
        clock.tick()


@pytest.mark.long
@pytest.mark.parametrize("planted", PLANTED, ids=lambda planted: planted["id"])
def test_planted_statements(tmp_path, planted):
    if planted["id"] == "extrapolation.false":
        pytest.skip("the search misses this one, as docs/hunting.md says")
    result = falsify(conjecture(tmp_path, **planted), trials=10_000, budget=1e4)
    assert result.found == planted["id"].endswith("false")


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
