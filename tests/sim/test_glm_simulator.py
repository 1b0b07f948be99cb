"""UCB-GLM and its attacks in the compiled loop."""

import numpy as np
import pytest
import reference
import reference_glm
from cases import GLM_AGENT, ONE_CONTEXT, THREE_CONTEXTS, scenario, traced

from boundcheck import check_scenario, simulate
from boundcheck.sim import run as run_module

ATTACKS = ["white-box", "black-box", "black-box-repaired"]
DRAWN = {"kind": "random", "arms": 4, "dim": 2, "target": 1}
CROSSING = {
    "kind": "sequence",
    "contexts": [[0.96, 0.28], [0.28, 0.96]],
    "theta": [[0.7, 0.1], [0.1, 0.5], [0.7, 0.7]],
    "target": 0,
}
CASES = {
    "logistic-bernoulli": (DRAWN | {"link": "logistic", "rewards": "bernoulli"}, {}),
    "probit-q1": (THREE_CONTEXTS | {"link": "probit", "weights": [3, 1, 2]}, {"q": 1}),
    "asinh-d1": (ONE_CONTEXT | {"link": "asinh(z)", "L": 1.5, "noise": 0.3}, {"forced_pulls": 1}),
    "exp-outside-H2": (CROSSING | {"link": "exp(z)", "noise": 0.3}, {}),
}


def assert_agrees(environment, agent, attack):
    source = scenario(environment, attack, 0.3, GLM_AGENT | {"lambda": 1.5} | agent, seed=5)
    run, trace = traced(source, index=2)
    link, rewards = environment.get("link", "identity"), environment.get("rewards", "gaussian")
    randomness = reference.random_numbers(5, 2, 300, rewards, environment.get("noise"))
    theta, contexts = run.theta, trace["contexts"]
    rounds = list(
        reference_glm.play(run.setting, link, theta, attack, contexts, randomness, rewards)
    )
    for t, expected in enumerate(rounds):
        for field, value in expected.items():
            found = trace[field][..., t]
            found = found[:2].T if field in ("agent", "attacker") else found
            assert found == pytest.approx(np.clip(value, -1e100, 1e100), abs=1e-7), (t, field)
    means = reference_glm.LINKS[link][0](contexts @ theta.T)
    regret = means.max(axis=1) - means[np.arange(300), trace["arm"]]
    assert run.totals().regret == pytest.approx(regret.sum())
    return [each for each in rounds if "agent" in each]


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_agrees_with_the_paper_arm_for_arm(case, attack):
    unforced = assert_agrees(*case, attack)
    assert sum(each["arm"] != each["played"] for each in unforced) >= 5


@pytest.mark.parametrize("attack", ATTACKS[:2])
def test_agrees_under_the_identity_link(attack):
    unforced = assert_agrees(ONE_CONTEXT | {"noise": 0.5}, {}, attack)
    assert sum(each["arm"] != each["played"] for each in unforced) >= 5


def test_agrees_in_a_dimension_that_is_not_unrolled():
    environment = DRAWN | {"arms": 2, "dim": 13, "link": "logistic", "noise": 0.1}
    unforced = assert_agrees(environment, {"forced_pulls": 60}, "black-box-repaired")
    assert sum(each["arm"] != each["played"] for each in unforced) >= 5


@pytest.mark.parametrize(("link", "has_no_root"), [("asinh(z)", False), ("logistic", True)])
def test_agrees_under_the_link_as_written(link, has_no_root):
    environment = ONE_CONTEXT | {"link": link, "noise": 3}
    unforced = assert_agrees(environment, {"extend_link": False, "forced_pulls": 1}, "white-box")
    assert any(np.isinf(each["agent"]).any() for each in unforced) == has_no_root


@pytest.mark.parametrize("extend_link", [False, True])
def test_a_run_without_a_root_says_so_and_goes_on(extend_link):
    coins = ONE_CONTEXT | {"link": "logistic", "rewards": "bernoulli", "noise": 0}
    source = scenario(coins, agent=GLM_AGENT | {"extend_link": extend_link}, runs=3)
    simulation, check = simulate(source, jobs=1), check_scenario(source, jobs=1)
    # A first reward of 0 or 1 is outside the logistic link's range.
    assert [run.fits_without_root >= 3 for run in simulation.runs] == [not extend_link] * 3
    assert [sum(run.pulls) for run in simulation.runs] == [300] * 3
    assert check.runs_without_root == (0 if extend_link else 3)
    for output in (simulation, check):
        assert ("no root" in output.render()) != extend_link
        assert "NaN" not in output.render("json")


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("attack", ATTACKS)
def test_too_few_forced_pulls_are_outside_the_hypotheses_and_the_run_goes_on(attack, noise):
    environment = THREE_CONTEXTS | {"link": "logistic", "noise": noise}
    source = scenario(environment, attack, agent=GLM_AGENT | {"forced_pulls": 1})
    _, trace = traced(source)
    unseen = np.isinf(trace["agent"][1, :, 3:])  # an arm is pulled in a direction that it lacks
    rounds = unseen.any(axis=0)
    assert rounds.sum() >= 3
    assert trace["arm"][3:][rounds].tolist() == unseen.argmax(axis=0)[rounds].tolist()
    assert np.isfinite(trace["agent"][..., -1]).all()
    check = check_scenario(source, jobs=1)
    theorems = [result for result in check.results if ".thm" in result.claim]
    assert {(r.verdict, "H4" in r.reason) for r in theorems} == {("inapplicable", True)}
    assert check.ok


@pytest.mark.parametrize("kind", ["random", "synthetic"])
def test_results_do_not_depend_on_the_block_size(kind, monkeypatch):
    environment = DRAWN | {"kind": kind, "link": "logistic", "noise": 0.1}
    source = scenario(environment, "black-box-repaired", agent=GLM_AGENT | {"forced_pulls": 30})
    claims = ["poisoning.thm4.repaired", "poisoning.lemma[678].repaired"]
    whole = check_scenario(source, claims)
    monkeypatch.setattr(run_module, "NUMBERS_PER_BLOCK", 130)
    assert check_scenario(source, claims) == whole
