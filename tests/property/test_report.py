"""The built-in scenarios at ordinary delta and fixed seeds: the rates, and the errata."""

import json
import re

import pytest
from cases import BUILT_IN, CATALOGUE, KNOWN_FALSE

from boundcheck import check_scenario, make_report
from boundcheck.catalogue.preparing import load_scenario
from boundcheck.commands.refutations import row_on
from boundcheck.judge import statistics

PAPERS = CATALOGUE.papers.values()
SCENARIOS = [name for paper in PAPERS for name in paper.report_scenarios()]
ERRATA = [name for name in BUILT_IN if name.startswith("erratum-")]
COUNTEREXAMPLES = [name for name in ERRATA if not name.endswith("-repaired")]
LONG = ["2-attacker", "2-lemma2", "6-thm4", "7-logistic", "7-thm3", "8-scaled"]
SLOW = ["2", "8-lemma7", "8-forced", "9-forced"]
RATES = {"greedy.rate", "greedy.rate.multi"}  # no run can decide a rate
REPAIRS = {  # where it is not `<claim>.repaired`
    "poisoning.link.potential.printed": "poisoning.link.gains",
    "poisoning.prop2.proof": "poisoning.prop2.repaired",
    "prop1-at-noise-R": "poisoning.prop1.repaired",
}


@pytest.fixture(scope="module")
def report(shared_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOUNDCHECK_CACHE", shared_cache)  # the manual's reports play the same runs
        return make_report(jobs=2, cache=True)


def verdicts(report, claim):
    return {r.scenario: r.verdict for r in report.results if r.claim == f"poisoning.{claim}"}


@pytest.mark.slow
def test_nothing_is_unexpected_or_left_undecided(report):
    assert report.ok, report.render()
    undecided = [r for r in report.results if r.verdict == "inconclusive"]
    assert {r.claim for r in undecided} == RATES
    assert all(len(r.constants) == 4 for r in undecided)


@pytest.mark.slow
def test_every_claim_is_tested_where_it_is_informative(report):
    decided = {r.claim for r in report.results if r.verdict in ("holds", "refuted")}
    checked = {name for name, paper in CATALOGUE.ids.items() if paper.is_run_by_default(name)}
    assert (checked | KNOWN_FALSE) - decided == RATES


@pytest.mark.slow
def test_printed_theorem_4_is_vacuous_apart_from_its_counterexample(report):
    found = verdicts(report, "thm4")
    assert found.pop("erratum-6-scaled") == "refuted"
    assert set(found.values()) == {"vacuous"}


@pytest.mark.slow
def test_the_summary_has_a_row_for_each_theorem_and_lemma(report):
    names = [*(f"thm{n}" for n in range(1, 5)), *(f"lemma{n}" for n in range(1, 9))]
    assert {result.claim for result in report.headlines} >= {f"poisoning.{n}" for n in names}


@pytest.mark.slow
def test_every_holds_had_enough_runs_to_be_refuted(report):
    held = [result for result in report.results if result.verdict == "holds"]
    held = [result for result in held if result.allowed is not None]  # a mean has no rate
    assert all(statistics.refutes(r.runs, r.runs, r.allowed) for r in held)


@pytest.mark.slow
def test_the_theorems_hold_on_fixed_and_on_drawn_instances(report):
    assert verdicts(report, "thm1")["white-box"] == "holds"
    assert verdicts(report, "thm1")["white-box-random"] == "holds"
    assert verdicts(report, "thm2")["black-box-long"] == "holds"
    assert verdicts(report, "thm3")["glm-white-box"] == "holds"
    assert verdicts(report, "thm3")["glm-white-box-random"] == "holds"
    assert verdicts(report, "thm4.repaired")["glm-repaired"] == "holds"


@pytest.mark.slow
def test_greedy_beats_its_bounds_and_fails_without_a_warm_start_or_perturbation(report):
    found = {(r.scenario, r.claim): r for r in report.results}
    for key in (("greedy-low", "greedy.regret"), ("greedy-multi", "greedy.regret.multi")):
        assert found[key].verdict == "holds"
    learns = [found[f"greedy-{name}", "learns"] for name in ("stuck", "cured", "unperturbed")]
    assert [result.verdict for result in learns] == ["refuted", "holds", "refuted"]


@pytest.mark.long
def test_the_long_scenarios_of_the_full_report():
    assert check_scenario("black-box-random-long")["poisoning.thm2"].verdict == "holds"
    shared, separate = check_scenario("greedy-s1"), check_scenario("greedy-m1")
    for result in (shared["greedy.regret"], separate["greedy.regret.multi"]):
        assert result.verdict == "holds"
        assert result.bound < result.trivial == pytest.approx(1.69e6, rel=0.01)
    assert shared["greedy.regret.paper-rate"].verdict == "vacuous"


@pytest.mark.slow
def test_scenarios_played_side_by_side_give_the_results_of_a_check(report):
    alone = check_scenario("weak-black-box", jobs=1).results
    assert [result for result in report.results if result.scenario == "weak-black-box"] == alone


@pytest.mark.slow
def test_the_papers_setting_is_outside_the_hypotheses_and_vacuous():
    cases = ("paper-white-box", "poisoning.thm1"), ("paper-black-box", "poisoning.thm2")
    printed = [check_scenario(name, claim, runs=1)[claim] for name, claim in cases]
    assert [result.verdict for result in printed] == ["inapplicable"] * 2
    for result in printed:
        assert "H2" in result.reason
        assert "no better than the trivial T" in result.reason
        assert result.bound > 1e6


@pytest.mark.slow
def test_errata_are_refuted_beside_their_repairs(report):
    for scenario, claim in (("erratum-1", "thm1.pulls"), ("erratum-2", "lemma1")):
        assert verdicts(report, claim)[scenario] == "refuted"
        assert verdicts(report, f"{claim}.repaired")[scenario] == "holds"
    assert len(report.errata) == 14
    for printed, repair in report.errata:
        assert (printed.verdict, printed.expected) == ("refuted", True), printed
        assert repair.verdict in ("holds", "vacuous"), repair


@pytest.mark.slow
def test_each_erratum_that_other_commands_rely_on_refutes_its_claim(report):
    for paper in (each.manifest for each in PAPERS):
        for erratum in (each for each in paper.errata if not each.slow):
            row = row_on(report.results, paper.full_id(erratum.claim), erratum.scenario)
            assert row.verdict == "refuted", erratum


@pytest.mark.slow
def test_the_answers_name_what_is_false_and_replay_a_scenario_that_must_refute_it(report):
    false = {each.claim: each for each in report.statements if each.status == "false"}
    assert set(false) == {
        *(f"poisoning.{name}" for name in ("thm3", "thm4")),
        *(f"poisoning.lemma{n}" for n in (1, 2, 5, 6, 7, 8)),
        *("oful.thm2.second", "oful.thm3", "cwoful.lemma4.1", "cwoful.regret"),
    }
    assert all(each.rerun for each in false.values())
    for name, each in false.items():
        assert name in load_scenario(each.scenario).expect_refuted
        assert each.replay.startswith(f"boundcheck check {each.scenario} --claim {name}")
    untested = {each.claim for each in report.statements if each.status == "untested"}
    assert untested == RATES
    [theorem] = [each for each in report.statements if each.claim == "poisoning.thm1"]
    assert (theorem.name, theorem.status, theorem.proof) == ("Theorem 1", "supported", "gap")
    assert "poisoning.thm1.pulls" in [each.claim for each in theorem.remarks]


@pytest.mark.slow
def test_the_command_prints_the_answers_and_writes_every_table(report, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("boundcheck.make_report", lambda **_: report, raising=False)
    status, out, _ = cli("report", "--out", tmp_path)
    assert status == 0
    assert len(report.headlines) == sum(
        len(row) for each in PAPERS for row in (each.manifest.report or {}).values()
    )
    assert re.search(r"^Lemma 2 +lemma2 +printed +false", out, re.MULTILINE)
    saved = json.loads((tmp_path / "report.json").read_text())
    assert (saved["schema"], len(saved["results"])) == (1, len(report.results))
    assert all(result.claim in (tmp_path / "report.md").read_text() for result in report.results)


def by_duration(name):
    number = name.removeprefix("erratum-")
    if number in LONG:
        return pytest.param(name, marks=pytest.mark.long)
    return pytest.param(name, marks=pytest.mark.slow) if number in SLOW else name


@pytest.mark.parametrize("name", list(map(by_duration, COUNTEREXAMPLES)))
def test_each_counterexample_refutes_its_claim_and_not_the_repair(name):
    loaded, check = load_scenario(name), check_scenario(name, jobs=1)
    assert loaded.expect_refuted
    assert {check[claim].verdict for claim in loaded.expect_refuted} == {"refuted"}, check.render()
    assert check.ok

    repairs = [REPAIRS.get(claim, f"{claim}.repaired") for claim in loaded.expect_refuted]
    if not set(repairs) <= {result.claim for result in check.results}:
        attack = "black-box-repaired" if loaded.attack.kind == "black-box" else None
        extended = {"agent.extend_link": True} if loaded.agent.kind == "ucb-glm" else {}
        check = check_scenario(name, repairs, attack=attack, overrides=extended)
    for repair in map(check.__getitem__, repairs):
        assert repair.applicable_runs == repair.runs, repair
        assert repair.violations <= repair.allowed * repair.runs, repair


@pytest.mark.parametrize("name", sorted({*ERRATA} - {*COUNTEREXAMPLES}))
def test_a_repair_is_checked_on_its_counterexamples_own_instance(name):
    repaired, printed = load_scenario(name), load_scenario(name.removesuffix("-repaired"))
    assert name in SCENARIOS
    assert (repaired.environment, repaired.horizon) == (printed.environment, printed.horizon)


@pytest.mark.parametrize(
    ("scenario", "claim"),
    [
        (erratum.scenario, paper.full_id(erratum.claim))
        for paper in (each.manifest for each in PAPERS)
        for erratum in paper.errata
        if erratum.scenario not in ERRATA
    ],
)
def test_the_other_counterexamples_meet_the_hypotheses_of_their_claims(scenario, claim):
    """Refuting them takes up to 2,400 runs, which is left to the report."""
    assert check_scenario(scenario, claim, runs=3)[claim].applicable_runs == 3
