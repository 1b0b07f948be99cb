"""The gate for UCB-GLM: on generated instances that meet the hypotheses, nothing is violated.

Each example is one run at delta = 1e-9, so a violation is a finding and shrinks.
"""

import pytest
from gate import past_the_first_informative_horizon, with_a_weak_target
from hypothesis import settings
from hypothesis import strategies as st

from boundcheck.testing import assert_never_violated, scenarios

THROUGH_ZERO = ["asinh(z)", "z", "tanh(z)", "exp(z) - 1"]
LINKS = ["logistic", "probit", *THROUGH_ZERO, "1e-6*(z + 1000)"]
GENTLE = ["z + tanh(z)/10", "z", "2*asinh(z/2)"]  # k/c is near 1, which the weakest bounds need


def instances(attack, dim, links=None, **options):
    """Printed Lemmas 6-8 are false if mu(0) is large or c_mu is small (errata 8 and 9)."""
    links = links or (THROUGH_ZERO if attack == "black-box" else LINKS)
    return scenarios(attack=attack, dim=st.just(dim), link=st.sampled_from(links), **options)


def fewer(times):
    return settings().max_examples // times


def rarely_informative(shares, claims):
    return {claim: shares.get(claim, 0) for claim in claims if shares.get(claim, 0) < 0.25}


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(
    ("attack", "n_links", "results"),
    [
        ("white-box", 26, ["prop2", "prop2.repaired"]),
        ("black-box", 23, ["lemma6"]),
        ("black-box-repaired", 30, ["lemma6.repaired"]),
    ],
)
def test_every_link_holds_in_every_round(attack, n_links, results, dim):
    shares = assert_never_violated(instances(attack, dim, horizon=5000), examples=fewer(2))
    links = [claim for claim in shares if ".link." in claim]
    assert len(links) == n_links
    assert rarely_informative(shares, [*links, *(f"poisoning.{name}" for name in results)]) == {}


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(
    ("attack", "pulls", "links", "lemmas"),
    [
        ("white-box", 10_000, LINKS, ["lemma5", "lemma5.repaired"]),
        ("black-box", 100_000, GENTLE, ["lemma7"]),
        ("black-box-repaired", 50_000, GENTLE, ["lemma7.repaired", "lemma8.repaired"]),
    ],
)
def test_the_lemmas_hold_where_they_are_informative(attack, pulls, links, lemmas, dim):
    """That takes many samples of every arm, and an agent that still explores after them."""

    def with_many_pulls(scenario):
        agent = scenario["agent"] | {"forced_pulls": pulls}
        environment = scenario["environment"] | {"rewards": "gaussian", "noise": 0.3}
        return scenario | {"agent": agent, "environment": environment, "horizon": 4 * pulls}

    claims = [f"poisoning.{name}" for name in lemmas]
    strategy = instances(attack, dim, links, arms=st.just(2), alpha=st.floats(0.35, 0.48))
    shares = assert_never_violated(
        strategy.map(with_a_weak_target).map(with_many_pulls), claims, examples=fewer(5)
    )
    assert rarely_informative(shares, claims) == {}


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("name", ["thm3", "thm3.repaired"])
def test_the_white_box_cost_stays_under_informative_bounds(name, dim):
    claim, arms = f"poisoning.{name}", st.integers(2, 3) if dim == 1 else st.just(2)
    strategy = instances("white-box", dim, arms=arms, alpha=st.floats(0.4, 0.48))
    strategy = past_the_first_informative_horizon(strategy, claim, 5_000_000)
    assert assert_never_violated(strategy, claim, examples=fewer(7)).get(claim, 0) >= 0.5


def test_the_black_box_cost_stays_under_our_theorem_4_where_it_is_informative():
    """It takes 10^6 rounds at best, so the instances are small and few."""
    claim, attack = "poisoning.thm4.repaired", "black-box-repaired"
    strategy = instances(attack, 1, GENTLE, arms=st.just(2), alpha=st.floats(0.44, 0.49))
    strategy = past_the_first_informative_horizon(strategy, claim, 10_000_000)
    assert assert_never_violated(strategy, claim, examples=fewer(10)).get(claim, 0) >= 0.5
