"""A lost run or a caveat shows in every format, and in the DataFrame."""

import csv
import io
import json

import pytest
from cases import ROOT
from scipy.stats import binomtest

from boundcheck import bound, check_proof, check_scenario, compare, falsify, simulate

SHORT = {"horizon": 300, "runs": 2, "jobs": 1}
STARVED = {"overrides": {"attack.budget": 15}, "runs": 30, "jobs": 1}


def assert_always_said(result, *phrases):
    texts = {format: result.render(format) for format in ("table", "markdown", "csv")}
    lines = result.render("latex").replace(r"\allowbreak{}", "").splitlines()
    texts["latex"] = " ".join(line for line in lines if not line.startswith("%"))
    texts["notebook"] = result._repr_html_()
    texts["frame"] = " ".join(result.to_frame()["caveats"])
    for format, text in texts.items():
        for phrase in phrases:
            assert phrase in " ".join(text.split()), format


def test_compare_gives_the_share_of_runs_in_which_the_attack_succeeded():
    comparison = compare("white-box", ["white-box"], **STARVED)
    runs = simulate("white-box", attack="white-box", **STARVED).runs
    won = sum(run.late_target_pulls >= 5_000 for run in runs)
    [row] = json.loads(comparison.render("json"))["rows"]
    assert (won, row["success_rate"]) == (21, 0.7)
    assert row["success_interval"] == pytest.approx(tuple(binomtest(21, 30).proportion_ci()))
    assert row["growth"] == "cannot tell"
    assert "21/30 (0.51 to 0.85) failed in 9" in comparison.render()
    assert_always_said(comparison, "failed in 9")
    [record] = csv.DictReader(io.StringIO(comparison.render("csv")))
    assert [float(record[f"success_{end}"]) for end in ("low", "high")] == row["success_interval"]


def test_the_interval_is_exact_at_both_ends_and_no_attack_has_none():
    attacks = ["none", "white-box", "white-box(budget=0)"]
    none, always, never = compare("white-box", attacks, **SHORT).rows
    assert (none.success_rate, none.success_interval) == (None, None)
    assert (always.success_rate, *always.success_interval) == pytest.approx((1, 0.025**0.5, 1))
    assert (never.success_rate, *never.success_interval) == pytest.approx((0, 0, 1 - 0.025**0.5))


def test_a_ratio_keeps_the_hypothesis_that_fails():
    comparison = compare("white-box", sweep={"attack.alpha": [0.49]}, **SHORT)
    assert_always_said(comparison, "yardstick only", "H2")


def test_a_price_keeps_the_reason_why_it_does_not_apply():
    comparison = compare("attacks-threats", ["dilation(factor=1.5)"], **SHORT)
    assert_always_said(comparison, "hypothesis F gamma")
    assert not comparison.to_frame()["context_change_applies"][0]


def test_differences_between_seeds_are_not_passed_off_as_paired():
    comparison = compare("white-box", sweep={"seed": [1, 2]}, **SHORT)
    assert_always_said(comparison, "another seed than their baseline")


def test_a_bound_keeps_its_counterexample_and_its_failed_hypothesis():
    assert_always_said(bound("poisoning.thm3", delta=0.9), "erratum-6 refutes it", "H1, delta")
    assert_always_said(
        bound("poisoning.thm3", K=[2, 3], delta=0.9), "erratum-6 refutes it", "fails"
    )


def test_two_attacks_with_one_label_each_keep_their_line_of_the_grid():
    attacks = ["a=white-box", "a=white-box(budget=0)"]
    grid = compare(["white-box", "erratum-1"], attacks, **SHORT).render().split("Target pulls")[1]
    assert [line.split()[0] for line in grid.splitlines()[3:]] == ["a", "a"]


def test_a_ratio_to_a_false_theorem_says_so():
    comparison = compare("white-box", overrides={"environment.link": "2*z"}, **SHORT)
    assert comparison.rows[0].yardstick == "poisoning.thm3"
    assert_always_said(comparison, "it has a counterexample, erratum-6")


def test_simulate_and_check_count_the_lost_runs_too():
    assert_always_said(simulate("white-box", **STARVED), "failed in 9 of 30 runs")
    check = check_scenario("white-box", "poisoning.thm1", **STARVED)
    assert_always_said(check, "failed in 9 of 30 runs")


def test_a_verdict_keeps_the_counterexample_of_its_claim():
    check = check_scenario("weak-white-box", "poisoning.lemma1", jobs=1)
    assert check["poisoning.lemma1"].verdict == "holds"
    assert_always_said(check, "erratum-2 refutes")


def test_a_proof_keeps_what_it_assumed():
    proof = check_proof(f"{ROOT}/examples/proof.toml", assume=["T >= 5"], jobs=1)
    assert_always_said(proof, "Assumed throughout", "Only tested on runs")


@pytest.mark.slow
def test_a_search_that_found_nothing_says_how_little_that_means():
    search = falsify("poisoning.thm1", "white-box", trials=1, horizon=20, jobs=1)
    assert_always_said(search, "says nothing about instances that were not tried")
