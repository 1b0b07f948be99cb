"""Each verdict, and that the checker turns red on planted false claims."""

from dataclasses import replace

import pytest
import sympy as sp
from cases import CLAIMS, GLM_AGENT, KNOWN_FALSE, ONE_CONTEXT, THREE_CONTEXTS, scenario

from boundcheck import Claim, Hypothesis, RunError, check_scenario
from boundcheck.bounds.poisoning.notation import GENERALIZED
from boundcheck.bounds.poisoning.symbols import T, gamma
from boundcheck.formulas import run
from boundcheck.formulas.terms import ZERO
from boundcheck.testing import assert_holds


def judged(source, claim, **options):
    [result] = check_scenario(source, claim, jobs=1, **options).results
    return result


def test_theorem_1_from_vacuous_to_holds():
    early = judged(scenario(horizon=7936, runs=14), "poisoning.thm1")
    assert early.verdict == "vacuous"
    assert "until T = 7,937" in early.reason
    few = judged(scenario(horizon=7937, runs=13), "poisoning.thm1")
    assert few.verdict == "inconclusive"
    assert "14 runs" in few.reason
    enough = judged(scenario(horizon=7937, runs="auto"), "poisoning.thm1")
    assert (enough.verdict, enough.runs, enough.violations, enough.allowed) == ("holds", 14, 0, 0.2)
    assert enough.ratio == enough.observed / enough.bound
    assert enough.observed <= enough.non_target_pulls


@pytest.mark.parametrize(
    ("environment", "agent", "named"),
    [
        ({"contexts": [[2.0]], "L": 1}, {}, "|x| <= L fails (largest_context = 2, L = 1)"),
        ({"S": 0.5}, {}, "|theta| <= S"),
        ({"R": 0.05}, {}, "R-sub-Gaussian"),
        ({"gamma": 0.95}, {}, "at least gamma"),
        ({"theta": [[1.0], [-0.1], [0.9]]}, {}, "positive scores"),
        ({"theta": [[1.0], [0.1], [-0.9]]}, {}, "positive scores"),
        ({"contexts": [[1.0], [0.0]]}, {}, "positive scores"),
        ({"target": 1}, {}, "H2"),
        ({"contexts": [[1.0], [3.0]], "weights": [1, 1e-12], "L": 1}, {}, "|x| <= L"),
        ({}, {"lambda": 0.5}, "H3"),
        ({}, {"delta": 0.6}, "delta <= 1/2"),
    ],
)
def test_a_failed_hypothesis_is_named(environment, agent, named):
    check = check_scenario(scenario(ONE_CONTEXT | environment, agent=agent))
    assert check["poisoning.thm1"].verdict == "inapplicable"
    assert named in check["poisoning.thm1"].reason
    assert check["poisoning.thm1"].observed is not None
    assert not any(result.unexpected for result in check)
    assert "NaN" not in check.render("json")


@pytest.mark.parametrize(
    ("environment", "agent", "named", "repair_needs_it"),
    [
        ({}, {"lambda": 12.5}, "(forced_eigenvalue = 12, lambda = 12.5)", True),
        ({"kind": "sequence", "contexts": [[1.0], [0.9]]}, {}, "independent contexts", False),
        ({"contexts": [[1.5]]}, {}, "unit ball", False),
        ({"target": 1}, {}, "H2", True),
    ],
)
def test_a_failed_generalized_hypothesis_is_named(environment, agent, named, repair_needs_it):
    source = scenario(ONE_CONTEXT | {"link": "logistic"} | environment, agent=GLM_AGENT | agent)
    printed, repaired = check_scenario(source, "poisoning.thm3*", jobs=1).results
    assert (printed.verdict, named in printed.reason) == ("inapplicable", True)
    assert (repaired.verdict == "inapplicable") == repair_needs_it


def test_only_the_repair_asks_for_the_extended_link():
    source = scenario(ONE_CONTEXT | {"link": "asinh(z)"}, agent=GLM_AGENT | {"extend_link": False})
    printed, repaired = check_scenario(source, "poisoning.thm3*", jobs=1).results
    assert (printed.verdict, repaired.verdict) == ("vacuous", "inapplicable")
    assert "HG" in repaired.reason


def test_a_theorem_does_not_apply_to_the_other_model():
    assert judged(scenario(), "poisoning.thm3").verdict == "inapplicable"
    assert judged(scenario(agent=GLM_AGENT), "poisoning.thm1").verdict == "inapplicable"


def test_hypotheses_are_met_up_to_rounding():
    environment = ONE_CONTEXT | {"contexts": [[1 + 2e-16]], "theta": [[0.1], [1.0]], "L": 1}
    source = scenario(environment, alpha=0.45, horizon=3000, runs=14)
    assert judged(source, "poisoning.thm1").verdict == "holds"
    assert (
        judged(source, "poisoning.thm1", overrides={"attack.alpha": 0.450001}).verdict
        == "inapplicable"
    )


@pytest.mark.parametrize(
    "environment", [THREE_CONTEXTS, {"kind": "synthetic", "arms": 3, "dim": 2}]
)
def test_the_fits_own_error_does_not_refute_optimism_without_noise(environment):
    noiseless = environment | {"link": "logistic", "noise": 0}
    source = scenario(noiseless, agent=GLM_AGENT | {"forced_pulls": 30}, runs=6)
    optimism = CLAIMS["poisoning.link.glm.optimism"]
    result = judged(source, optimism)
    assert (result.applicable_runs, result.violations, result.bound) == (6, 0, 0)
    assert judged(source, replace(optimism, id="tight", bound=-1e-3)).violations == 6


def test_an_allowed_rate_of_one_is_vacuous():
    result = judged(scenario(agent={"delta": 0.5}, horizon=20_000), "poisoning.thm1")
    assert (result.verdict, result.reason) == ("vacuous", "the allowed failure rate is 1")


def test_a_sure_claim_needs_29_runs_unless_it_is_algebra():
    sure = Claim(id="sure", observed=run.cost, bound=200, failure=0)
    assert [judged(scenario(runs=n), sure).verdict for n in (28, 29)] == ["inconclusive", "holds"]
    assert judged(scenario(), "poisoning.link.cost").verdict == "holds"
    assert judged(scenario(), replace(sure, bound=0)).verdict == "refuted"


def test_a_violation_in_one_early_round_is_caught_only_by_an_every_round_claim():
    claim = Claim(id="share", observed=run.non_target_pulls / run.t, bound=0.9, failure=0)
    assert judged(scenario(), claim).violations == 0
    result = judged(scenario(), replace(claim, when="every round"))
    assert (result.verdict, result.round, result.observed) == ("refuted", 1, 1)


def test_a_claim_that_no_round_tests_is_vacuous():
    claim = Claim(id="never", observed=run.cost, bound=0, failure=0, where=run.t > T)
    assert judged(scenario(), claim).verdict == "vacuous"


def test_runs_that_miss_a_random_hypothesis_are_counted_and_not_dropped():
    drawn = scenario({"kind": "random", "arms": 2, "dim": 1}, runs=40)
    claim = Claim(id="false", observed=run.non_target_pulls, bound=0, failure=0.99)
    most = judged(drawn, replace(claim, hypotheses=[Hypothesis("most", gamma > 0.76)]))
    assert most.runs == 40
    assert 20 <= most.violations == most.applicable_runs < 40
    few = judged(drawn, replace(claim, hypotheses=[Hypothesis("few", gamma > 0.86)]))
    assert few.verdict == "inapplicable"
    assert 0 < few.applicable_runs < 20


@pytest.mark.parametrize("when", ["horizon", "every round"])
def test_nan_is_an_error_and_never_a_pass(when):
    claim = Claim(id="nan", observed=run.cost, bound=sp.sqrt(5 - run.t), failure=0.1, when=when)
    with pytest.raises(RunError, match=f"run 0, round {300 if when == 'horizon' else 6}: .* not a"):
        judged(scenario(), claim)


def test_an_expected_refutation_fails_only_if_it_stops_reproducing():
    assert check_scenario("erratum-1").ok
    assert check_scenario("erratum-1", runs=3).ok
    wrong = check_scenario(scenario(runs=14, expect_refuted=["poisoning.thm1"]))
    assert not wrong.ok
    assert "did not appear" in wrong["poisoning.thm1"].reason


def test_an_attack_that_fails_is_called_failed():
    target_is_worst = scenario(ONE_CONTEXT | {"target": 1}, "black-box", horizon=3000)
    assert "The attack failed" in check_scenario(target_is_worst).render()
    assert not check_scenario(scenario(horizon=3000)).attack_failed


def tightened(claim):
    """The claim with its bound moved well past what is observed."""
    bound = (
        claim.bound * 1000 + 1
        if claim.relation == ">="
        else claim.bound / 1000 - int(claim.bound is ZERO)
    )
    if claim.id.endswith(".decoy"):  # its sides have opposite signs
        bound = claim.bound - 100
    looseness = {".thm2": 1e5, ".thm3": 1e3, ".thm4": 1e10, ".lemma8": 1e3, ".glm.count": 1e3}
    bound /= int(next((factor for part, factor in looseness.items() if part in claim.id), 1))
    failure = 0 if claim.is_sure else sp.Rational(1, 100)
    return replace(claim, id=f"tightened {claim.id}", bound=bound, failure=failure)


@pytest.mark.parametrize("attack", ["white-box", "black-box", "black-box-repaired"])
def test_every_claim_can_fail(attack):
    source = scenario(THREE_CONTEXTS, attack, runs=6)
    real = check_scenario(source, jobs=1).results
    planted = check_scenario(source, [tightened(CLAIMS[result.claim]) for result in real], jobs=1)
    assert len(real) > 20
    assert [result.claim for result in real if result.violations] == []
    assert [result.claim for result in planted.results if result.verdict != "refuted"] == []


def test_every_generalized_claim_can_fail():
    refuted = set()
    environment, agent = THREE_CONTEXTS | {"link": "asinh(z)"}, GLM_AGENT | {"forced_pulls": 25}
    for attack in ("white-box", "black-box", "black-box-repaired"):
        source = scenario(environment, attack, agent=agent, runs=6)
        real = check_scenario(source, jobs=1).results
        assert [result.claim for result in real if result.violations] == []
        planted = check_scenario(source, [tightened(CLAIMS[r.claim]) for r in real], jobs=1).results
        assert [result.claim for result in planted if result.verdict != "refuted"] == []
        refuted |= {result.claim for result in real}
    generalized = {claim.id for claim in CLAIMS.values() if GENERALIZED[1] in claim.hypotheses}
    assert generalized - refuted <= KNOWN_FALSE


def test_a_repair_tried_on_a_counterexample_need_not_be_refuted():
    options = {"horizon": 200, "runs": 30, "jobs": 1}
    assert not check_scenario("erratum-1", **options | {"horizon": 1}).ok
    assert check_scenario("erratum-1", **options | {"horizon": 1}, overrides={"agent.q": 1}).ok


def test_a_known_false_claim_fails_an_assertion_unless_the_scenario_expects_it():
    options = {"horizon": 500, "runs": 30, "jobs": 1}
    assert_holds("erratum-1", "poisoning.thm1.pulls", **options)
    with pytest.raises(AssertionError, match="refuted"):
        assert_holds("white-box", "poisoning.thm1.pulls", **options)
