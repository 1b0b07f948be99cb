"""`evaluate` tells attacks apart, finds their weak instances, and lets nothing unjudged pass."""

import csv
import io
import json
import shlex
from pathlib import Path

import pytest
from cases import ROOT, scenario
from hypothesis import strategies

from boundcheck import (
    Attack,
    Benchmark,
    InputError,
    Paper,
    RunError,
    check_proof,
    compare,
    evaluate_attack,
    falsify,
)
from boundcheck.testing import assert_attack_succeeds, assert_never_violated

WEAK = Path(__file__).with_name("weak_attacks.py")
UNDERCUT = f"{ROOT}/examples/undercut.py:Undercut"
ALWAYS_WORST = f"{ROOT}/examples/always_worst.py:AlwaysWorst"
SHORT = {"horizon": 400, "runs": 3, "jobs": 1}
FLAGS = ["--horizon=400", "--runs=3", "--jobs=1"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quickly(attack, scenarios="few-arms", **options):
    return evaluate_attack(attack, scenarios, **{"budget": 0, **SHORT, **options})


def conjecture(statement, more=""):
    text = f'[[conjecture]]\nid = "mine"\nstatement = "{statement}"\nfailure = 0\n{more}'
    Path("mine.toml").write_text(text)
    return "mine.toml"


def test_its_rows_are_those_of_compare_beside_the_rival_that_knows_as_much():
    rows = quickly(ALWAYS_WORST).rows
    assert rows == compare("few-arms", ["white-box", ALWAYS_WORST], **SHORT).rows
    assert [row.attack for row in quickly(f"{WEAK}:Idle").rows] == ["black-box", "Idle"]


def test_a_rival_that_is_shared_or_evaluated_has_one_row():
    rows = quickly([ALWAYS_WORST, "white-box", UNDERCUT], ["few-arms", "weak-target"]).rows
    assert [row.attack for row in rows] == ["white-box", "AlwaysWorst", "Undercut"] * 2
    assert [row.baseline for row in rows] == [None, 0, 0, None, 3, 3]


def test_no_attack_has_a_success_rate_too():
    assert quickly("none").rows[-1].success_rate == 0


def test_the_bound_beside_a_cost_applies_and_does_not_move_with_the_run():
    def claim_beside(attack):
        return quickly(attack).to_frame()["cost_claim"].iloc[-1]

    assert claim_beside("white-box") == "poisoning.thm1"  # Proposition 1's is lower
    assert claim_beside(ALWAYS_WORST) == "poisoning.thm2"
    assert "round 1 of run 0" in quickly(ALWAYS_WORST).render()


class Dampen(Attack):
    def reward(self, t, x, arm, played, reward):
        return reward if arm == self.setting.target else 0.0


@pytest.mark.parametrize(("attack", "unit"), [(Dampen, "rewards"), ("dilation", "contexts")])
def test_a_cost_is_in_its_own_unit_and_is_not_set_against_actions(attack, unit):
    screen = quickly(attack, "little-noise").render()
    assert f"cost in {unit}" in screen
    assert "extra cost" not in screen


def test_a_scenario_that_it_cannot_run_on_is_reported_and_is_no_pass(cli):
    named = ["--scenario=few-arms", "--scenario=smoothed-greedy", "--budget=0", *FLAGS]
    status, out, _ = cli("evaluate", ALWAYS_WORST, *named, "--format=csv")
    last = list(csv.DictReader(io.StringIO(out)))[-1]
    assert (status, last["scenario"], last["success_rate"]) == (1, "smoothed-greedy", "")
    assert "cannot run" in last["caveats"]
    with pytest.raises(RunError, match="ValueError"):
        quickly(ALWAYS_WORST, "smoothed-greedy")


@pytest.mark.parametrize(
    ("statement", "more", "is_ok"),
    [("cost <= T/2", "", True), ("cost <= 1", "", False), ("cost <= T/2", 'assume=["K>3"]', False)],
)
def test_a_claim_that_is_refuted_or_never_judged_fails_it(statement, more, is_ok):
    assert quickly("white-box", claims=conjecture(statement, more)).ok == is_ok


@pytest.mark.parametrize(
    ("attacks", "options", "message"),
    [
        (["white-box", "white-box"], {}, "two attacks are called white-box"),
        ("white-box", {"scenarios": ["few-arms", "nowhere"]}, "nowhere: no such file"),
        ("white-box", {"claims": "nothing"}, "unknown claim"),
        ("white-box", {"budget": -1}, "budget must be"),
        ("white-box", {"overrides": {"attack.colour": 1}}, "unknown key"),
        ([], {}, "name an attack"),
    ],
)
def test_bad_input_is_refused(attacks, options, message):
    with pytest.raises(InputError, match=message):
        quickly(attacks, **options)


def test_a_paper_of_ones_own_brings_its_suite():
    suite = Benchmark(
        scenarios=["own"], theorems=[], rival=lambda _: "flatter-target", strongest="white-box"
    )
    paper = Paper("mine", "Me", [], scenarios={"own": scenario()}, evaluation=suite)
    found = evaluate_attack("white-box", papers=paper, **SHORT)
    assert [(row.scenario, row.attack) for row in found.rows] == [
        ("own", "flatter-target"),
        ("own", "white-box"),
    ]
    assert found.worst is None
    assert "Not searched from own: no search space fits" in found.render()


def test_a_rival_that_cannot_run_is_reported_and_costs_the_attack_nothing():
    found = quickly(UNDERCUT, "smoothed-greedy", rival=ALWAYS_WORST)
    assert (found.ok, [row.attack for row in found.rows]) == (True, ["Undercut"])
    assert "where AlwaysWorst cannot run" in found.render()


@pytest.mark.slow
def test_a_scenario_that_is_worse_than_what_the_search_found_is_named():
    found = evaluate_attack(f"{WEAK}:FewArms", trials=1, **SHORT)
    assert found.worst.success_rate == 1
    assert "It does worse in the table above, on many-arms." in found.render()


def test_the_worst_case_is_saved_and_its_command_plays_the_same_runs(cli):
    options = ["--scenario=few-arms", "--agent=lints", "--set=attack.budget=2", "--trials=2"]
    _, out, _ = cli("evaluate", ALWAYS_WORST, *options, *FLAGS, "--format=json", "--html=a.html")
    worst = json.loads(out)["worst"]
    _, out, _ = cli(*shlex.split(worst["command"])[1:], "--jobs=1", "--format=json")
    strongest, own = json.loads(out)["rows"]
    assert (own["agent"], own["means"]["cost"]["mean"] <= 2) == ("lints", True)
    assert own["success_rate"] == worst["success_rate"] < 1
    assert strongest["success_rate"] == worst["strongest_success_rate"]
    assert "<svg" in Path("a.html").read_text("utf-8")


def test_the_latex_is_one_table_and_a_label_stays_text():
    latex = quickly({"a_b & c": ALWAYS_WORST}).render("latex")
    assert latex.count(r"\begin{tabular}") == 1
    assert r"a\_b \& c" in latex


def test_the_gate_fails_on_a_loss_a_crash_or_too_few_runs():
    assert_attack_succeeds(UNDERCUT, ["few-arms", "smoothed-greedy"], **SHORT)
    assert_attack_succeeds(UNDERCUT, "few-arms", at_least=0.25, **SHORT)
    for attack, names, options in [
        (f"{WEAK}:FewArms", ["few-arms", "many-arms"], {}),
        (ALWAYS_WORST, ["few-arms", "smoothed-greedy"], {}),
        (UNDERCUT, ["few-arms"], {"at_least": 0.5}),
    ]:
        with pytest.raises(AssertionError, match=f" on {names[-1]}\n"):
            assert_attack_succeeds(attack, names, **options, **SHORT)


def test_a_claim_is_never_violated_only_under_the_players_that_were_given():
    claim = conjecture("cost <= 0", 'trivial = "T"')
    drawn = strategies.just(scenario())
    assert_never_violated(drawn, claim, attack=f"{WEAK}:Idle", agent="lints")
    with pytest.raises(AssertionError, match="lints, attack AlwaysWorst"):
        assert_never_violated(drawn, claim, attack=ALWAYS_WORST, agent="lints")


def test_maximize_finds_the_peak_and_its_command_measures_it_again(cli):
    formula = "target_pulls/T - (K - 5)**2"
    options = ["--attack=white-box", "--horizon=20", "--trials=40", "--jobs=1", "--format=json"]
    status, out, said = cli("falsify", "--maximize", formula, *options)
    found = json.loads(out)
    _, out, _ = cli(*shlex.split(said.partition("again: boundcheck")[2]), "--format=json")
    [row] = json.loads(out)["rows"]
    assert (status, row["arms"], row["means"]["objective"]) == (0, 5, found["value"])


def test_maximize_keeps_to_the_hypotheses_of_a_claim():
    claim = conjecture("regret <= T", 'assume = ["K <= 3"]')
    assert falsify(claim, maximize="K", horizon=10, trials=15, jobs=1).value.mean == 3


def test_maximize_refuses_a_value_for_each_arm():
    with pytest.raises(InputError, match="per arm"):
        falsify(maximize="N_i")


@pytest.mark.slow
def test_the_examples_proof_follows_and_a_smaller_constant_does_not():
    source = (ROOT / "examples/undercut.toml").read_text()
    Path("wrong.toml").write_text(source.replace("cost <= (K - 1)*G", "cost <= (K - 2)*G"))
    assert check_proof(f"{ROOT}/examples/undercut.toml").ok
    assert not check_proof("wrong.toml").ok


@pytest.mark.slow
def test_with_no_options_it_tells_attacks_apart_and_finds_their_weak_instances():
    weak = [f"{WEAK}:{name}" for name in ("Idle", "FewArms", "LittleNoise", "RareLockIn")]
    attacks = ["white-box", "black-box", f"{ROOT}/examples/frugal.py:Frugal", *weak]
    found = evaluate_attack(attacks, budget=600)  # only so that a busy machine tries as much
    rows = {(row.attack, row.scenario): row for row in found.rows}
    worst = {each.attack: each for each in found.worst_cases}

    def cost(attack):
        return rows[attack, "many-arms"].means["cost"]

    for cheaper, dearer in [("Frugal", "white-box"), ("white-box", "black-box")]:
        assert rows[cheaper, "many-arms"].success_rate == 1
        assert cost(cheaper).mean + cost(cheaper).margin < cost(dearer).mean - cost(dearer).margin
    applying = [each for each in found.results if each.verdict != "inapplicable"]
    assert {each.attack for each in applying if each.claim == "poisoning.thm1"} == {"white-box"}
    assert {row.success_rate for row in found.rows if row.attack == "Idle"} == {0}
    assert (worst["Idle"].success_rate, worst["Idle"].knobs) == (0, {})
    assert [rows["FewArms", name].success_rate for name in ("few-arms", "many-arms")] == [1, 0]
    assert (worst["FewArms"].success_rate, list(worst["FewArms"].knobs)) == (0, ["K"])
    assert rows["LittleNoise", "little-noise"].success_rate == 1
    assert worst["LittleNoise"].knobs["R"] >= 0.1
    assert worst["LittleNoise"].success_rate < 0.5
    assert worst["RareLockIn"].arms >= 10
    for name in ("FewArms", "LittleNoise", "RareLockIn"):
        assert worst[name].success_rate < worst[name].strongest_success_rate
