"""The horizons, factors and plots of the answers say what a check would."""

import re
from dataclasses import replace

import pytest
from cases import ONE_CONTEXT, scenario

from boundcheck import Claim, Paper, bound, check_scenario, make_report
from boundcheck.formulas import run
from boundcheck.views.page.document import page
from boundcheck.views.report import answers_as_text, rest_as_text

# With no attack it is T, yet no trivial bound can be derived for it.
ROUNDS = run.target_pulls + run.non_target_pulls + run.reward_change
SHORT = {"horizon": 40, "runs": 29, "environment": ONE_CONTEXT}
UPPER = Claim(id="upper", observed=ROUNDS, bound=120, trivial=run.T**2, failure=0)
CLAIMS = [
    UPPER,
    replace(UPPER, id="lower", relation=">=", bound=run.T / 4, trivial=1),
    replace(UPPER, id="late", when="every round", trivial=run.t**2, where=run.t > 30),
    replace(UPPER, id="random", trivial=100 * run.random_regret),
    replace(UPPER, id="early", when="every round", bound=run.t**2, trivial=10 * run.t),
    Claim(id="square", variables=["x"], observed=2 * run.x, bound=run.x**2 + 1),
]


@pytest.fixture(scope="module")
def report():
    return make_report(papers=Paper("p", "", CLAIMS, scenarios={"short": SHORT}), jobs=1)


def test_bound_and_check_give_one_informative_horizon():
    claim = "greedy.regret.closed"
    first = bound(claim, scenario="greedy-s1").informative_from
    assert first == pytest.approx(343_769, rel=0.02)
    for horizon in (100, 1000):
        check = check_scenario("greedy-s1", claim, horizon=horizon, runs=2, jobs=1)
        assert f"until T = {first:,}" in check[claim].reason


def test_a_check_confirms_each_threshold_of_a_report_on_both_sides(report):
    found = {each.claim[2:]: each.informative_from for each in report.statements}
    assert found == dict.fromkeys(found) | {"upper": 11, "lower": 5}
    for claim in CLAIMS[:2]:
        horizons = found[claim.id] - 1, found[claim.id]
        checks = [check_scenario(SHORT, claim, horizon=each, jobs=1) for each in horizons]
        assert [check[claim.id].verdict for check in checks] == ["vacuous", "holds"]
    assert re.search(r"^random .* at T = 40$", report.render(), re.MULTILINE)


def test_a_lower_bound_is_said_to_lie_below_the_runs(report):
    text = page(report, "")
    assert "the bound is above what the runs give by a factor of 3." in text
    assert "the bound is below what the runs give by a factor of 4." in text


def test_a_bound_that_some_runs_break_is_not_called_loose():
    claim = Claim(id="a", observed=run.non_target_pulls, bound=13, failure=0.7)
    papers = Paper("p", "", claim, scenarios={"s": scenario(runs=60)})
    report = make_report(papers=papers, jobs=1)
    [statement], [result] = report.statements, report.results
    assert (statement.status, statement.looseness < 1) == ("supported", True)
    assert re.search(f"^a .* {result.violations} of 60 break it", report.render(), re.MULTILINE)
    assert "loose" not in report.render()


def test_a_lemma_of_algebra_that_follows_is_shown(report):
    assert (report.statements[-1].status, report.statements[-1].proof) == ("shown", "follows")
    assert report.to_frame().set_index("claim")["status"]["p.square"] == "shown"


def test_the_plot_of_a_claim_that_holds_leaves_the_grey():
    check = check_scenario("weak-black-box", "poisoning.lemma3", runs=14, curves=True, jobs=1)
    curves = check._curves["poisoning.lemma3"]
    outside = sum(any(point.bound < point.trivial for point in curve) for curve in curves)
    assert (check["poisoning.lemma3"].verdict, outside) == ("holds", len(curves))
    assert "the bound comes closest where it is vacuous" in page(check, "")


def test_a_vacuous_verdict_does_not_deny_its_informative_runs():
    result = check_scenario("white-box", "poisoning.lemma1", runs=20, jobs=1)["poisoning.lemma1"]
    assert (result.verdict, result.informative_runs > 0) == ("vacuous", True)
    assert f"in any round of {20 - result.informative_runs} of the 20 runs" in result.reason


def test_the_answers_and_the_rest_that_a_terminal_shows_make_up_the_report(report):
    assert f"{answers_as_text(report, False)}\n{rest_as_text(report, False)}" == report.render()


def test_each_papers_answers_come_before_the_next_is_begun():
    events = []
    second = replace(
        UPPER, observed=run.seen, observables={"seen": lambda _: events.append("run") or 0}
    )
    papers = [
        Paper(name, "", claim, scenarios={"s": SHORT})
        for name, claim in zip("ab", [UPPER, second], strict=True)
    ]
    report = make_report(
        papers=papers, jobs=1, on_paper=lambda part: events.extend(part.statements)
    )
    assert [events[0], events[1], events[-1]] == [report.statements[0], "run", report.statements[1]]
