"""The proofs of UCB(delta) and of greedy: what they rest on, and that they can fail."""

from dataclasses import replace

import pytest
from cases import CATALOGUE, LEMMAS

from boundcheck import check_proof, check_scenario
from boundcheck.formulas.terms import number


def test_lemma_6_rests_on_the_method_of_mixtures_and_on_fixed_means():
    [theorem] = check_proof("oful.lemma6", jobs=1).theorems
    assert (theorem.status, theorem.axioms) == ("follows", ["chance.mixture.number"])
    assert (theorem.tested, theorem.definitions) == (["oful.link.fixed-mean"], [])


@pytest.mark.slow
def test_theorem_7_follows_for_any_delta():
    [theorem] = check_proof("oful.thm7", jobs=1).theorems
    assert (theorem.status, theorem.axioms) == ("follows", ["chance.mixture.number"])
    tested = ["fixed-mean", "regret-by-arm", "ucb-delta.opened"]
    assert sorted(theorem.tested) == [f"oful.link.{name}" for name in tested]


@pytest.mark.slow
def test_the_regret_of_greedy_rests_on_three_axioms_and_says_what_is_only_tested():
    for theorem in check_proof("greedy.regret.closed", "greedy.regret.paper-rate", jobs=1).theorems:
        assert (theorem.status, len(theorem.axioms)) == ("follows", 3)
        steps = [each for each in theorem.definitions if not each.startswith("the range of")]
        assert steps == ["greedy.link.choice", "greedy.link.least-squares"]
        model = ["placed", "gaussian", "pulled-diversity.cut"]
        assert theorem.tested == [f"greedy.link.{name}" for name in model]
        assert any("has a mean of at least lambda_x" in each for each in theorem.taken_on_trust)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["oful.thm7", "greedy.regret.closed"])
def test_neither_follows_at_a_lower_failure_rate(name):
    claim = CATALOGUE.claim(name)
    bolder = replace(claim, id="bolder", failure=claim.failure * number(9) / 10)
    row = check_proof(bolder, jobs=1)["bolder"]
    assert (row.unexpected, "covers its proof's delta" in row.reasons[0]) == (True, True)


@pytest.mark.parametrize(
    ("source", "start", "options"),
    [
        ("oful-ucb-delta", "oful.link.", {"horizon": 500, "runs": 100}),
        (
            "greedy-cancel",
            "greedy.link.",
            {"horizon": 12_000, "runs": 3, "overrides": {"agent.delta": 0.05}},
        ),
    ],
)
def test_runs_agree_with_the_lemmas_that_follow(source, start, options):
    lemmas = [name for name in LEMMAS if name.startswith(start)]
    results = check_scenario(source, lemmas, jobs=1, **options).results
    assert not [each.claim for each in results if each.verdict == "refuted"]
    # The bound on the eigenvalue is never as steep as this one asks.
    assert {each.claim for each in results if not each.applicable_runs} <= {"greedy.link.steep"}
    assert len(results) > 10
