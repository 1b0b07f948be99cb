"""The gate: on generated instances that meet the hypotheses, nothing that we assert is violated.

Each example is one run at delta = 1e-9, so a violation is a finding and shrinks.
"""

from collections import Counter

import pytest
from gate import past_the_first_informative_horizon, with_a_weak_target
from hypothesis import settings
from hypothesis import strategies as st

from boundcheck.testing import assert_never_violated, scenarios

LONGEST_RUN = 3_000_000


@pytest.mark.parametrize(
    ("attack", "lemmas"),
    [
        ("white-box", ["lemma1", "lemma1.repaired", "prop1", "prop1.repaired"]),
        ("black-box", ["lemma2", "lemma2.repaired"]),
        ("black-box-repaired", ["lemma2.repaired"]),
    ],
)
def test_lemmas_and_links_hold_in_every_round(attack, lemmas):
    """Each dimension gets a third of the cases: Hypothesis can favour d = 3, where HD fails."""
    shares = Counter()
    for dim in (1, 2, 3):
        strategy = scenarios(attack=attack, dim=st.just(dim), horizon=5000)
        found = assert_never_violated(strategy, examples=settings().max_examples // 3 + 1)
        shares.update({claim: share / 3 for claim, share in found.items()})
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
    strategy = scenarios(attack=attack, alpha=st.floats(0.3, 0.48), horizon=50_000)
    shares = assert_never_violated(
        strategy.map(with_a_weak_target), ["poisoning.lemma3*", "poisoning.lemma4*"]
    )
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
    shares = assert_never_violated(strategy, claims)
    assert min(shares.get(claim, 0) for claim in claims) >= 0.5, shares


def test_the_cost_stays_under_printed_theorem_2_where_it_is_informative():
    """It takes 10^7 rounds at best, so the instances are small and few."""
    instances = scenarios(
        attack="black-box", arms=st.just(2), dim=st.just(1), alpha=st.floats(0.44, 0.49)
    )
    strategy = past_the_first_informative_horizon(instances, "poisoning.thm2", 40_000_000)
    shares = assert_never_violated(
        strategy, "poisoning.thm2", examples=settings().max_examples // 10
    )
    assert shares.get("poisoning.thm2", 0) >= 0.5
