"""A simulator that makes a run look better than it was gives no verdict at all.

These faults are planted in the Python around the loop. `make mutants` plants them in the loop.
"""

import numpy as np
import pytest
from cases import ONE_CONTEXT, scenario
from scipy.special import ndtr

from boundcheck import Attack, RunError, check_scenario
from boundcheck.sim import run as run_module

NOISES = {
    "never added": lambda drawn: 0 * drawn,
    "a fifth too small": lambda drawn: 0.8 * drawn,
    "a fifth too large": lambda drawn: 1.2 * drawn,
    "never negative": np.abs,
    "kept for two rounds": lambda drawn: np.repeat(drawn, 2)[: len(drawn)],
    "with a period of 37": lambda drawn: np.resize(drawn[:37], len(drawn)),
    "flipping in turn": lambda drawn: np.abs(drawn) * (-1) ** np.arange(len(drawn)),
}


def plant_noise(monkeypatch, draw):
    monkeypatch.setattr(run_module, "draw_noise", draw)


@pytest.mark.parametrize("claim", ["poisoning.thm1", "poisoning.lemma1"], ids=["totals", "rounds"])
@pytest.mark.parametrize("rewards", ["gaussian", "uniform"])
@pytest.mark.parametrize("fault", NOISES)
def test_wrong_noise_is_noticed(fault, rewards, claim, monkeypatch):
    sound = run_module.draw_noise
    plant_noise(monkeypatch, lambda *arguments: NOISES[fault](sound(*arguments)))
    with pytest.raises(RunError, match="its own check in run 0: the noise"):
        check_scenario(scenario(ONE_CONTEXT | {"rewards": rewards}, horizon=20_000), claim, jobs=1)


def test_a_bent_coin_is_noticed(monkeypatch):
    plant_noise(monkeypatch, lambda _, __, rng, rounds: rng.random(rounds) ** 2)
    environment = ONE_CONTEXT | {"rewards": "bernoulli", "noise": 0, "theta": [[0.1], [0.5]]}
    with pytest.raises(RunError, match="not centred"):
        check_scenario(scenario(environment, horizon=2000), "poisoning.thm1", jobs=1)


def test_noise_that_the_runs_share_is_noticed(monkeypatch):
    plant_noise(monkeypatch, lambda _, size, __, n: np.random.default_rng(n).normal(0, size, n))
    with pytest.raises(RunError, match="two runs have the same noise"):
        check_scenario(scenario(horizon=301, runs=2), "poisoning.thm1", jobs=1)


@pytest.mark.parametrize(("row", "name"), [(0, "cost"), (1, "target_pulls"), (2, "regret")])
def test_a_total_that_is_too_small_is_noticed(row, name, monkeypatch):
    sound = run_module.Cast.play

    def losing_some(cast, function, parts, *arguments):
        sound(cast, function, parts, *arguments)
        parts[-1].totals[row] *= 0.999

    monkeypatch.setattr(run_module.Cast, "play", losing_some)
    with pytest.raises(RunError, match=f"its own check in run 0: {name} is"):
        check_scenario(scenario(), "poisoning.thm1", jobs=1)


def plant_coins(monkeypatch, change):
    sound = run_module.Cast.play

    def play(cast, function, parts, *arguments):
        *others, noise, coins = arguments
        sound(cast, function, parts, *others, noise, change(coins, noise))

    monkeypatch.setattr(run_module.Cast, "play", play)


COINS = {
    "shared by two rounds": lambda coins, _: np.repeat(coins, 2)[: len(coins)],
    "with a period of 37": lambda coins, _: np.resize(coins[:37], len(coins)),
    "bent": lambda coins, _: coins**1.5,
    "made of the noise": lambda _, noise: ndtr(noise / 0.1),
}


class Tossing(Attack):
    """It tosses in two rounds out of three, with odds that change."""

    def act(self, t, x, arm):
        return {0: 0.2, 1: 0.1 * (t % 3), 2: 0.8 - 0.1 * (t % 3)} if t % 3 else arm


@pytest.mark.parametrize("fault", COINS)
def test_wrong_coins_are_noticed(fault, monkeypatch):
    source = scenario(horizon=12_000)
    check_scenario(source, "poisoning.link.cost", attack=Tossing, jobs=1)
    plant_coins(monkeypatch, COINS[fault])
    with pytest.raises(RunError, match=r"its own check in run 0: .*the coin"):
        check_scenario(source, "poisoning.link.cost", attack=Tossing, jobs=1)


def test_coins_that_rounds_share_are_noticed_over_the_short_runs_of_the_papers_attack(monkeypatch):
    plant_coins(monkeypatch, COINS["shared by two rounds"])
    with pytest.raises(RunError, match="over all runs: the coin follows that of the last round"):
        check_scenario(scenario(alpha=0.1, horizon=500, runs=30), "poisoning.thm1", jobs=1)
