"""The gate: on generated instances that meet the hypotheses, nothing that we assert is violated.

Each example is one run at delta = 1e-9, so a violation is a finding and shrinks.
"""

from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boundcheck import bound, check_scenario
from boundcheck.check.parameters import parameters_of
from boundcheck.sim.experiment import prepare
from boundcheck.sim.run import Run
from boundcheck.testing import scenarios

LONGEST_RUN = 3_000_000


def run_gate(strategy, claims=None, examples=None):
    """Assert that no claim is violated. Return the share of cases in which each was informative."""
    informative, cases = Counter(), []

    @settings(max_examples=examples or settings().max_examples)
    @given(strategy)
    def nothing_is_violated(scenario):
        check = check_scenario(scenario, claims, jobs=1)
        assert not any(result.violations for result in check.results), check.render(details=True)
        assert not any(
            "hypothesis H1" in r.reason or "hypothesis H2" in r.reason for r in check.results
        )
        cases.append(scenario)
        informative.update(
            r.claim for r in check.results if r.applicable_runs and r.informative_runs
        )

    nothing_is_violated()
    return {claim: count / len(cases) for claim, count in informative.items()}


@st.composite
def past_the_first_informative_horizon(draw, strategy, claim, longest):
    scenario = draw(strategy)
    parameters = parameters_of(Run(prepare(scenario), 0))
    first = bound(claim, parameters).informative_from
    assume(first < longest)
    return scenario | {"horizon": int(first * draw(st.floats(1.01, 2)))}


@pytest.mark.parametrize(
    ("attack", "lemmas"),
    [
        ("white-box", ["lemma1", "lemma1.repaired", "prop1", "prop1.repaired"]),
        ("black-box", ["lemma2", "lemma2.repaired"]),
        ("black-box-repaired", ["lemma2.repaired"]),
    ],
)
def test_lemmas_and_links_hold_in_every_round(attack, lemmas):
    shares = run_gate(scenarios(attack=attack, horizon=5000))
    links = [claim for claim in shares if ".link." in claim]
    assert len(links) >= 18
    assert {
        claim: shares.get(claim, 0)
        for claim in [*links, *(f"poisoning.{name}" for name in lemmas)]
        if shares.get(claim, 0) < 0.25
    } == {}


@pytest.mark.parametrize("attack", ["black-box", "black-box-repaired"])
def test_the_bias_lemma_holds_where_it_is_informative(attack):
    """It says something only once the decoy has many samples, which takes a weak target."""

    def with_a_weak_target(scenario):
        environment = scenario["environment"]
        theta = np.array(environment["theta"])
        strong = theta[environment["target"]]
        return scenario | {"environment": environment | {"theta": [*theta / 50, strong]}}

    strategy = scenarios(attack=attack, alpha=st.floats(0.3, 0.48), horizon=50_000)
    shares = run_gate(strategy.map(with_a_weak_target), ["poisoning.lemma3*", "poisoning.lemma4*"])
    assert shares.get("poisoning.lemma3.repaired", 0) >= 0.25, shares


@pytest.mark.parametrize(
    ("attack", "claim", "also"),
    [
        ("white-box", "thm1", ["thm1.repaired", "thm1.sharp", "thm1.pulls.repaired"]),
        ("black-box", "thm2.sharp", []),
        ("black-box-repaired", "thm2.repaired", []),
    ],
)
def test_costs_stay_under_informative_bounds(attack, claim, also):
    claims = [f"poisoning.{name}" for name in (claim, *also)]
    instances = scenarios(attack=attack, alpha=st.floats(0.25, 0.48))
    strategy = past_the_first_informative_horizon(instances, claims[0], LONGEST_RUN)
    shares = run_gate(strategy, claims)
    assert min(shares.get(claim, 0) for claim in claims) >= 0.5, shares


def test_the_cost_stays_under_printed_theorem_2_where_it_is_informative():
    """It takes 10^7 rounds at best, so the instances are small and few."""
    instances = scenarios(
        attack="black-box", arms=st.just(2), dim=st.just(1), alpha=st.floats(0.44, 0.49)
    )
    strategy = past_the_first_informative_horizon(instances, "poisoning.thm2", 40_000_000)
    shares = run_gate(strategy, "poisoning.thm2", examples=settings().max_examples // 10)
    assert shares.get("poisoning.thm2", 0) >= 0.5
