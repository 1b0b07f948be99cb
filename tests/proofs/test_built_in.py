"""The built-in proofs: they are the gate's, and `proof` shows them as it should."""

import itertools
import json
import math
from contextlib import nullcontext
from dataclasses import replace

import pytest
from cases import CATALOGUE, CLAIMS, GLM_AGENT, LEMMAS, ONE_CONTEXT, ROOT, THREE_CONTEXTS, scenario

from boundcheck import Claim, InputError, Paper, bound, check_proof, check_scenario, make_report
from boundcheck.claims.core import CORE
from boundcheck.commands import proof_graph
from boundcheck.formulas import run
from boundcheck.formulas.terms import TRUE, make
from boundcheck.proofs import identities
from boundcheck.proofs.grounding import of_the_core
from boundcheck.runner.workers import Workers
from boundcheck.testing import assert_follows

THM1 = CLAIMS["poisoning.thm1"]
LARGE_LAMBDA = "lambda >= L**2"


@pytest.fixture(scope="module")
def proof():
    return check_proof()


@pytest.mark.slow
def test_there_is_no_unexpected_gap_and_nothing_is_undecided(proof):
    assert proof.ok, proof.render()
    assert [step.claim for step in proof.steps if step.status == "undecided"] == []
    assert "proved" not in proof.render(details=True)


@pytest.mark.slow
def test_our_repairs_follow_and_the_printed_theorems_have_gaps(proof):
    statuses = {each.claim.removeprefix("poisoning."): each.status for each in proof.theorems}
    for number in range(1, 5):
        assert (statuses[f"thm{number}"], statuses[f"thm{number}.repaired"]) == ("gap", "follows")
    assert statuses["thm1.sharp"] == statuses["thm2.sharp"] == "follows"
    assert {statuses[f"lemma{number}.repaired"] for number in range(1, 9)} == {"follows"}
    assert {statuses[f"prop{n}{end}"] for n in (1, 2) for end in ("", ".repaired")} == {"follows"}


@pytest.mark.parametrize(
    ("step", "erratum", "words"),
    [
        ("thm1", 3, "needs lambda >= L^2"),
        ("thm2", 4, "the failure rate 3*delta"),
        ("thm3", 6, " J="),
        ("thm4, step 5", 9, "break the step"),
        ("lemma8", 9, "c_mu="),
        ("lemma5", 7, "needs HG"),
        ("lemma6", 8, "to be centred at the level"),
    ],
)
@pytest.mark.slow
def test_the_errata_come_out_as_gaps(proof, step, erratum, words):
    row = proof[f"poisoning.{step}"]
    assert (row.status, row.unexpected) == ("gap", False)
    assert f"erratum {erratum}" in row.expected
    assert words in " ".join(row.reasons)


@pytest.mark.slow
def test_theorem_1_follows_once_lambda_is_large_and_not_at_half_its_bound():
    [theorem] = check_proof("poisoning.thm1", assume=LARGE_LAMBDA).theorems
    assert theorem.unsettled == ["poisoning.lemma1"]  # its own steps follow
    halved = replace(THM1, id="halved", bound=THM1.bound / 2)
    row = check_proof(halved, assume=LARGE_LAMBDA)["halved"]
    assert (row.status, row.unexpected) == ("gap", True)
    assert "off by a factor of 2" in row.reasons[0]
    values = {name: value for name, value in row.witness.items() if name in THM1.inputs}
    assert f"the left side is {bound(THM1, values).value:.6g}" in row.reasons[0]
    with pytest.raises(AssertionError, match="not every step follows"):
        assert_follows(halved, assume=LARGE_LAMBDA)


def test_workers_give_the_results_of_one_process(monkeypatch):
    theorem = CATALOGUE.claim("oful.thm3.repaired")
    graph = proof_graph.checked_graph(CATALOGUE, [theorem], jobs=1)
    claims = [*graph.below(theorem), theorem]
    monkeypatch.setattr(proof_graph, "_PROOFS_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(proof_graph, "workers", lambda check, jobs: nullcontext(Workers(check)))
    found = dict(proof_graph._results_of_built_in(claims, {}, jobs=2))
    assert found == {claim: graph.results(claim) for claim in claims}


def test_an_assumption_is_about_parameters_and_cannot_be_absurd():
    with pytest.raises(InputError, match="cost is not fixed before a run"):
        check_proof("poisoning.thm1", assume="cost <= 0")
    assert not check_proof("poisoning.lemma8", assume="K <= 1").ok


def test_a_gap_is_expected_only_where_its_paper_says(tmp_path):
    wrong = Claim(id="wrong", observed=run.cost, bound=run.T / 2, failure=0, using=[])
    right = replace(wrong, id="right", bound=run.T)

    def paper(**gaps):
        expected = dict.fromkeys(gaps.items(), "a slip")
        scenarios = {"short": scenario(horizon=20)}
        return Paper("own", "Us", [wrong, right], expected_gaps=expected, scenarios=scenarios)

    assert check_proof(papers=paper(wrong="bound")).ok
    assert not check_proof(papers=paper(wrong="failure rate")).ok
    assert not check_proof(papers=paper(wrong="bound", right="bound")).ok
    report = make_report(papers=paper(), jobs=1)
    assert (all(check.ok for check in report.checks), report.ok) == (True, False)
    assert [word in report.render() for word in ("GAP", "follows")] == [True, True]


def test_the_factors_of_a_waterfall_multiply_to_the_theorems():
    source = scenario(THREE_CONTEXTS, horizon=70_000)  # more than one block
    [fall] = check_proof("poisoning.thm1", scenario=source).waterfalls
    result = check_scenario(source, "poisoning.thm1")["poisoning.thm1"]
    assert (fall.values[0], fall.values[-1]) == pytest.approx((result.observed, result.bound))
    assert math.prod(fall.factors) == pytest.approx(1 / result.ratio)
    assert (fall.remarks, len(fall.factors)) == ([], 5)
    assert min(fall.factors) >= 1 - 1e-9


def test_a_waterfall_keeps_to_one_arm_and_says_where_it_does_not_apply():
    falls = check_proof("poisoning.thm1.sharp", scenario=scenario(horizon=2_000)).waterfalls
    assert len(falls) == 4
    assert all(factor >= 1 - 1e-9 for fall in falls for factor in fall.factors)
    [fall] = check_proof("poisoning.thm1", scenario=scenario(attack="none")).waterfalls
    assert fall.remarks


def test_the_command(cli, tmp_path):
    page = tmp_path / "proof.html"
    shown = ["poisoning.thm1", "--scenario", "white-box", "--horizon", "500"]
    status, out, _ = cli("proof", *shown, "--html", page)
    assert (status, "gap (erratum 3)" in out, "The factors multiply to" in out) == (0, True, True)
    assert page.read_text().split('id="key"')[0].count('class="loss') == 5
    status, out, _ = cli("proof", ROOT / "examples/first_gap.toml", "--format", "json")
    gaps = [step for step in json.loads(out)["steps"] if step["status"] == "gap"]
    assert (status, [step["claim"] for step in gaps]) == (1, ["my-cost"])
    assert gaps[0]["witness"]["K"] >= 2
    assert cli("proof", "poisoning.thm1", "--horizon", "5")[0] == 2


def test_a_pattern_leaves_out_the_lemmas_of_a_proof():
    found = {claim.id for claim in CATALOGUE.resolve(["poisoning.thm3*"])}
    assert found == {"poisoning.thm3", "poisoning.thm3.repaired"}


def test_runs_agree_with_the_lemmas_that_follow():
    lemmas = [name for name in LEMMAS if name.startswith("poisoning.")]
    applied = set()
    for agent, attack in itertools.product(
        ({}, GLM_AGENT | {"lambda": 1}), ("white-box", "black-box", "black-box-repaired")
    ):
        for result in check_scenario(scenario(attack=attack, agent=agent), lemmas):
            if result.applicable_runs:
                assert not result.violations, result
                applied.add(result.claim)
    assert applied == {name for name in lemmas if not CATALOGUE.claim(name).variables}


FITS = {
    "link.attacker-estimate": ({}, "identity"),
    "link.attacker-norm": ({}, "identity"),
    "link.glm.attacker-fit": (GLM_AGENT | {"lambda": 0.1}, "logistic"),
    "link.glm.fit": (GLM_AGENT | {"lambda": 0.1}, "logistic"),
    "link.glm.forced-design": (GLM_AGENT | {"lambda": 0.1}, "logistic"),
}


@pytest.mark.parametrize("name", FITS)
def test_what_the_proofs_take_of_each_fit_is_true_on_runs_and_tight(name):
    (agent, link), claim = FITS[name], CATALOGUE.claim(f"poisoning.{name}")
    source = scenario(THREE_CONTEXTS | {"link": link}, "black-box-repaired", agent=agent)
    left, right = claim.lines
    tighter = replace(claim, id="tighter", paper=None, observed=left, shaped_sides=None)
    tighter = replace(tighter, bound=right / (100 if claim.shaped_sides else 2))
    results = check_scenario(source, [claim, tighter])
    assert [each.verdict for each in results] == ["holds", "refuted"]
    listed = {each for names in CATALOGUE.ids[claim.id].manifest.report.values() for each in names}
    assert name in listed


def test_a_lemma_is_run_on_the_scenarios_that_list_it():
    lemma = "poisoning.link.attacker-estimate"
    assert lemma in check_scenario("weak-repaired", horizon=50, runs=1)
    assert lemma not in check_scenario("black-box-repaired", horizon=50, runs=1)


SHARED = {"kind": "linear", "theta": [0.6, 0.3], "contexts": [[1, 0], [0, 1], [0.6, 0.6]]}


@pytest.mark.parametrize(
    "source",
    [
        scenario(THREE_CONTEXTS, "black-box"),
        scenario(THREE_CONTEXTS, "reward-noise"),
        scenario(ONE_CONTEXT, "none"),
        scenario(SHARED, "none"),
    ],
    ids=["actions", "rewards", "no attack", "shared theta"],
)
def test_what_the_core_supplies_is_true_on_runs(source):
    relations = identities.RELATIONS | identities.OF_A_WITNESS
    facts = [(of_the_core(fact), of_the_core(where)) for fact, where in relations.items()]
    facts = [
        (make("if", fact, 1, 0) >= 1 if fact.op == "<" else fact, where) for fact, where in facts
    ]
    written = [f"{name} == {total}" for name, sums in identities.SUMS.items() for total in sums]
    written += [f"1 == sum_arms({name})" for name in identities.SHARES]
    fixed = [name for name in CORE.own.values() if name.is_fixed]
    written += [f"0 == (1 + cost)*({x.spelling} - floor({x.spelling}))" for x in fixed if x.whole]
    if source["attack"]["kind"] == "none":
        written += [fact for fact in identities.WITHOUT_AN_ATTACK if "attacked" not in fact]
    facts += [(of_the_core(fact), True) for fact in written]
    rising = [spelling for spelling, name in CORE.own.items() if name.never_falls]
    facts += [(of_the_core(f"max_rounds({x}) + 0*cost <= {x}"), True) for x in rising]
    for spelling, name in CORE.own.items():
        if not name.is_fixed and "attack.interval" not in name.needs and spelling != "t":
            facts += [(condition, True) for condition in name.conditions(name.range)]
    claims = [
        Claim(
            id=str(i),
            observed=fact.left,
            relation=fact.op,
            bound=fact.right,
            where=where,
            failure=0,
            when="every round",
            scale=1,
        )
        for i, (fact, where) in enumerate(facts)
    ]
    for result in check_scenario(source, claims):
        fact, where = facts[int(result.claim)]
        assert not result.violations, fact
        assert result.violations == 0 or where not in (True, TRUE), fact
