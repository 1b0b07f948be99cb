"""What was not judged never looks like a pass."""

import pytest
from cases import ONE_CONTEXT, scenario
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck import Attack, Claim, Hypothesis, check_scenario
from boundcheck.formulas import run
from boundcheck.testing import assert_holds, assert_never_violated

PULLS = "poisoning.thm1.pulls.repaired"


class Idle(Attack):
    def act(self, t, x, arm):
        return arm


def test_an_attack_that_departs_in_some_runs_is_not_covered():
    options = {"attack": "white-box", "overrides": {"attack.budget": 15}, "runs": 30, "jobs": 1}
    check = check_scenario("white-box", PULLS, **options)
    result = check[PULLS]
    assert (result.verdict, result.violations, result.covered_runs) == ("inapplicable", None, 21)
    assert "9 of 30 runs depart, and 9 of those break the bound" in result.reason
    assert not check.ok
    with pytest.raises(AssertionError, match="inapplicable"):
        assert_holds("white-box", PULLS, **options)


def test_a_partly_covered_attack_gets_no_verdict_from_any_claim_that_it_departs_from():
    partly_covered = []

    @settings(max_examples=settings().max_examples // 4)
    @given(st.integers(2, 12), st.integers(0, 2**32), st.sampled_from([0.3, 0.4]))
    def gate(budget, seed, alpha):
        source = scenario(alpha=alpha, runs=6, seed=seed)
        check = check_scenario(source, "poisoning.*1*", overrides={"attack.budget": budget}, jobs=1)
        for result in (each for each in check if each.covered_runs not in (None, each.runs)):
            assert (result.verdict, result.violations) == ("inapplicable", None), result
            assert result.applicable_runs == 0
            partly_covered.append(result.covered_runs > 0)

    gate()
    assert any(partly_covered)


def test_what_was_not_counted_is_none_in_every_format():
    claims = [
        "poisoning.thm1",
        Claim(id="mean", observed=run.cost, bound=200, kind="expectation"),
        Claim(id="never", observed=run.cost, bound=0, failure=0, where=run.t > run.T),
    ]
    check = check_scenario(scenario(ONE_CONTEXT | {"target": 1}), claims, jobs=1)
    assert [each["violations"] for each in check.to_dict()["results"]] == [None] * 3
    assert check.to_frame()["violations"].isna().all()


def test_the_recipe_for_hypothesis_fails_on_an_attack_that_does_nothing():
    with pytest.raises(AssertionError, match="not covered"):
        assert_never_violated(st.just(scenario()), "poisoning.lemma1", attack=Idle)


def test_one_informative_claim_does_not_excuse_another_that_was_named():
    true = Claim(id="true", observed=run.cost, bound=run.T - 1, failure=0)
    idle = Claim(id="idle", observed=run.cost, bound=run.T + 1, failure=0)
    assert assert_never_violated(st.just(scenario()), true) == {"true": 1}
    with pytest.raises(AssertionError, match=r"(?s)1 of the claims never.*idle"):
        assert_never_violated(st.just(scenario()), [true, idle])


def test_a_check_of_nothing_fails():
    source = {"horizon": 10, "environment": {"kind": "linear", "theta": [1.0], "arms": 2}}
    source |= {"agent": {"kind": "epsilon-greedy"}, "runs": 1}
    check = check_scenario(source, jobs=1)
    assert (check.results, check.ok) == ([], False)
    with pytest.raises(AssertionError, match="no claim was judged"):
        assert_holds(source, jobs=1)


def test_only_a_claim_that_was_singled_out_must_apply():
    assert check_scenario(scenario(), "poisoning.thm[13]", jobs=1).ok
    check = check_scenario(scenario(), ["poisoning.thm1", "poisoning.thm3"], jobs=1)
    assert not check.ok
    assert "could not judge poisoning.thm3" in check.render()


@pytest.mark.parametrize("failure", [0, 0.1])
def test_a_run_that_misses_a_hypothesis_is_no_support(failure):
    drawn = scenario({"kind": "random", "arms": 2, "dim": 1}, runs=29)
    most = Hypothesis("most", run.gamma > 0.76)
    claim = Claim(id="a", observed=run.cost, bound=299, failure=failure, hypotheses=[most])
    result = check_scenario(drawn, claim, jobs=1)["a"]
    assert 15 <= result.applicable_runs < 29
    assert (result.verdict, result.violations) == ("inconclusive", 0)
    assert check_scenario(drawn, claim, runs=60, jobs=1)["a"].verdict == "holds"
