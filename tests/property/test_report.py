"""The built-in scenarios at ordinary delta and fixed seeds: the rates, and the errata."""

import json

import pytest

from boundcheck import check_scenario, make_report
from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.check import statistics
from boundcheck.check.suite import HEADLINES


@pytest.fixture(scope="module")
def report():
    return make_report()


def verdicts(report, claim):
    return {r.scenario: r.verdict for r in report.results if r.claim == f"poisoning.{claim}"}


def test_nothing_is_unexpected_or_left_undecided(report):
    assert report.ok, report.render()
    assert [r.claim for r in report.results if r.verdict == "inconclusive"] == []


def test_every_claim_is_tested_where_it_is_informative(report):
    decided = {r.claim for r in report.results if r.verdict in ("holds", "refuted")}
    assert CLAIMS.keys() - decided == {"poisoning.lemma4"}


def test_every_holds_had_enough_runs_to_be_refuted(report):
    held = [result for result in report.results if result.verdict == "holds"]
    assert all(statistics.refutes(r.runs, r.runs, r.allowed) for r in held)


def test_the_theorems_hold_on_fixed_and_on_drawn_instances(report):
    assert verdicts(report, "thm1")["white-box"] == "holds"
    assert verdicts(report, "thm1")["white-box-random"] == "holds"
    assert verdicts(report, "thm2")["black-box-long"] == "holds"
    assert verdicts(report, "thm2")["black-box-random-long"] == "holds"


def test_the_papers_setting_is_outside_the_hypotheses_and_vacuous(report):
    printed = [r for r in report.headlines if r.scenario.startswith("paper")]
    assert [result.verdict for result in printed] == ["inapplicable"] * 2
    for result in printed:
        assert "H2" in result.reason
        assert "no better than the trivial T" in result.reason
        assert result.bound > 1e6


def test_errata_are_refuted_beside_their_repairs(report):
    for scenario, claim in (("erratum-1", "thm1.pulls"), ("erratum-2", "lemma1")):
        assert verdicts(report, claim)[scenario] == "refuted"
        assert verdicts(report, f"{claim}.repaired")[scenario] == "holds"


def test_the_command_prints_one_screen_and_writes_every_table(report, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("boundcheck.make_report", lambda **_: report, raising=False)
    status, out, _ = cli("report", "--out", tmp_path)
    assert status == 0
    assert len(report.headlines) == sum(map(len, HEADLINES.values()))
    assert len(out.splitlines()) <= 50
    saved = json.loads((tmp_path / "report.json").read_text())
    assert (saved["schema"], len(saved["results"])) == (1, len(report.results))
    assert all(claim in (tmp_path / "report.md").read_text() for claim in CLAIMS)


@pytest.mark.long
def test_lemma_2_fails_in_high_dimension_and_its_repair_does_not():
    check = check_scenario("erratum-2-attacker")
    assert [result.verdict for result in check.results] == ["refuted", "holds"]
