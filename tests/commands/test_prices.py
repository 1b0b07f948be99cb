"""The table of threat models: each attack's cost beside the catalogue's bound on it."""

import pytest
from cases import ROOT

from boundcheck import Attack, Claim, Paper, check_scenario, compare
from boundcheck.formulas import run

SHORT = {"horizon": 300, "runs": 2, "jobs": 1}
ALWAYS_WORST = f"{ROOT}/examples/always_worst.py:AlwaysWorst"


class Halving(Attack):
    def reward(self, t, x, arm, played, reward):
        return reward / 2


def prices(attacks, **options):
    rows = compare("attacks-threats", attacks, **SHORT | options).rows
    return [price for row in rows for price in row.prices]


def test_each_attack_gets_the_bound_that_check_uses():
    attacks = ["white-box", "reward-noise", "dilation"]
    found = prices(["none", *attacks])
    assert [(price.total, price.claim, price.provenance, price.applies) for price in found] == [
        ("cost", "poisoning.thm1", "printed", True),
        ("reward_change", "attacks.reward-noise.cost", "derived", True),
        ("context_change", "attacks.dilation.cost", "derived", None),
    ]
    for attack, price in zip(attacks, found, strict=True):
        [result] = check_scenario("attacks-threats", price.claim, attack=attack, **SHORT)
        assert (result.bound, result.applicable_runs) == (pytest.approx(price.bound), 2)
        assert (result.verdict == "vacuous") == ("trivial" in (price.reason or ""))


def test_a_bound_that_does_not_apply_says_why():
    [other_agent] = prices(["dilation"], agents=["ucb"])
    assert (other_agent.applies, other_agent.reason) == (False, "it is stated for the agent linucb")
    [weak] = prices(["dilation(factor=1.5)"])
    assert (weak.applies, "F gamma > m fails" in weak.reason) == (False, True)


def test_a_users_attack_gets_a_row_and_only_a_bound_that_could_cover_it(cli):
    actions, rewards = prices([ALWAYS_WORST, Halving])
    assert (actions.claim, actions.applies) == ("poisoning.thm1", None)
    assert (rewards.total, rewards.claim, rewards.bound) == ("reward_change", None, None)
    own = Claim(id="cost", observed=run.reward_change, bound=run.T, failure=0, attacks=[Halving])
    [rewards] = prices([Halving], papers=Paper("mine", "", [own]))
    assert (rewards.claim, rewards.bound, rewards.applies) == ("mine.cost", 300, True)
    attacks = ["--attack", "reward-noise", "--attack", ALWAYS_WORST]
    out = cli("compare", "attacks-threats", *attacks, "--horizon=300", "--runs=2")[1]
    table = out.split("Threat models")[1]
    assert "attacks.reward-noise.cost  derived   yes" in table
    assert "poisoning.thm1             printed   ask check" in table
