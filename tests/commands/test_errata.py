"""A claim is false only if a run refutes it, and then in every command."""

from dataclasses import replace

import pytest
from cases import ONE_CONTEXT
from hypothesis import strategies as st

from boundcheck import (
    Claim,
    Erratum,
    InputError,
    Paper,
    bound,
    check_proof,
    check_scenario,
    make_report,
)
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.formulas import run
from boundcheck.testing import assert_never_violated

# With no attack it is T, yet no trivial bound can be derived for it.
ROUNDS = run.target_pulls + run.non_target_pulls + run.reward_change
LEMMA = Claim(id="lemma", observed=ROUNDS, bound=20, trivial=run.T**2, failure=0)
THEOREM = replace(LEMMA, id="theorem", bound=30, using=["lemma"])
SHORT = {"horizon": 10, "runs": 29, "environment": ONE_CONTEXT}
SCENARIOS = {"short": SHORT, "mild": SHORT | {"horizon": 15}, "long": SHORT | {"horizon": 25}}


def paper(*errata, **more):
    return Paper(
        "p", "", [LEMMA, THEOREM], scenarios=SCENARIOS, errata=errata, report={"short": []}, **more
    )


@pytest.mark.parametrize(
    ("erratum", "is_false"),
    [
        (Erratum("lemma", "long"), True),
        (Erratum("lemma", "mild"), False),
        (Erratum("lemma", "mild", slow=True), False),
    ],
)
def test_every_command_believes_an_erratum_only_if_it_refutes(erratum, is_false):
    papers = Catalogue([paper(erratum)])
    check = check_scenario("short", "lemma", papers=papers, jobs=1)
    believed = {
        "report": make_report(papers=papers, jobs=1).statements[0].status == "false",
        "changed": make_report(papers=papers, seed=1, jobs=1).statements[0].status == "false",
        "proof": bool(check_proof("theorem", papers=papers, jobs=1).theorems[0].known_false),
        "bound": bool(bound("lemma", papers=papers).counterexample),
        "check": "false all the same" in check.render(),
        "csv": "false all the same" in check.render("csv"),
        "gate": "p.lemma" not in assert_never_violated(st.just(SHORT), papers=papers),
    }
    assert believed == dict.fromkeys(believed, is_false)


@pytest.mark.parametrize(("scenario", "once_run"), [("long", "false"), ("mild", "supported")])
def test_a_slow_erratum_settles_nothing_until_it_is_run(scenario, once_run):
    papers = paper(Erratum("lemma", scenario, slow=True))
    waiting = make_report(papers=papers, jobs=1).statements[0]
    assert waiting.status == "untested"
    assert "only --full runs it" in waiting.reason
    assert make_report(papers=papers, full=True, jobs=1).statements[0].status == once_run


def test_a_report_says_that_an_erratum_refutes_nothing():
    report = make_report(papers=paper(Erratum("lemma", "mild")), jobs=1)
    assert "Its erratum refutes nothing: the verdict on mild is holds" in report.render()


@pytest.mark.parametrize(("scenario", "refuted_on"), [("long", "long"), ("mild", None)])
def test_a_claim_listed_as_false_is_tried_on_the_papers_scenarios(scenario, refuted_on):
    papers = replace(paper(known_false=["lemma"]), report={scenario: []})
    assert bound("lemma", papers=papers).counterexample == refuted_on
    assert make_report(papers=papers, jobs=1).statements[0].scenario == refuted_on


def test_a_misspelt_option_is_refused_beside_a_plug_in_that_a_claim_only_names():
    claim = replace(LEMMA, agents=["Mine"])
    with pytest.raises(InputError, match=r"did you mean 'agent\.warm_start'"):
        Catalogue([Paper("p", "", claim, options="agent.warmstart")])
    assert Catalogue([Paper("p", "", claim, options="agent.patience")]).requested


@pytest.mark.parametrize("start", ["# The PAPER is in paper.py", '"""See PAPER."""', "PAPERS = 1"])
def test_a_folders_paper_is_found_whatever_its_init_says(tmp_path, start):
    (tmp_path / "__init__.py").write_text(start)
    (tmp_path / "paper.py").write_text('from boundcheck import Paper\nPAPER = Paper("p", "", [])')
    assert list(Catalogue([tmp_path]).requested) == ["p"]
