"""The generated loop of long runs finds what NumPy finds."""

import math
from operator import attrgetter

import numpy as np
import pytest
import sympy as sp
from cases import THREE_CONTEXTS, scenario

from boundcheck import Claim, InputError, RunError, check_scenario
from boundcheck.check import tracker
from boundcheck.check.fused import loop
from boundcheck.formulas import run, sum_rounds

# Between them they use every operation that has a translation, and some that have none.
STATEMENTS = [
    ("sum_rounds(at_pulled(ridge_norm)**2) <= 40*log(1 + t)", "t >= 1"),
    ("max_rounds(abs(reward - at_pulled(mean))) <= sqrt(log(t + 2))/3", "t > 300"),
    ("sum_before(is_pulled*reward) <= N_i**0.9 + 50", "N_i >= 3 and is_target == 0"),
    (
        "after(sum_before(is_pulled*mean)) >= mean*N_i/2 - 9",
        "(1 if N_i > 20 or t > 900 else 0) == 1",
    ),
    ("max_arms(estimate) - min_arms(estimate) >= 1/t", "t > 250"),
    ("sum_arms(after(N_i)) == t", "t >= 1"),
    ("sum_arms(reward) <= K*(1.1 + 1/t)", "t > 400"),
    ("at_played(mean) - at_best(mean) + at_target(width) <= 2**(1/t)", "arm != played"),
    ("(reward if played == arm else -reward) <= min(1.3, max(t/700, 1))", "t >= 1"),
    ("floor(10*reward) <= exp(2.55 + 1/t)", "t >= 1"),
    ("1/sqrt(-log(min(1, t/1500))*reward**2) <= 1e9", "t >= 1"),
    ("reward/(t - 777) <= 5", "t > 300"),
    ("0.1*t + 0.2*t <= 0.3*t + reward**2", "reward*0.1*3 >= reward*0.3"),
    ("regret <= 700", "t > 10**6"),
]


@pytest.fixture
def both_ways(monkeypatch):
    """Gives a check's results by NumPy and by the loop, and how many looks the loop settled."""

    def check(source, claims=None, **options):
        settled, is_content_with = [], tracker.Tracker._is_content_with

        def counting(self, glance):
            settled.append(is_content_with(self, glance))
            return settled[-1]

        monkeypatch.setattr(tracker.Tracker, "_is_content_with", counting)
        checks = []
        for shortest in (math.inf, 0):
            monkeypatch.setattr(loop, "SHORTEST_HORIZON", shortest)
            checks.append(check_scenario(source, claims, runs=2, jobs=1, curves=True, **options))
        return *checks, sum(settled)

    return check


def assert_alike(plain, fused):
    for one, other in zip(plain.results, fused.results, strict=True):
        fields = ["claim", "verdict", "violations", "applicable_runs", "informative_runs"]
        # Where the sides are equal but for rounding, that decides which round is tightest.
        if one.ratio != pytest.approx(1) and one.observed != pytest.approx(0, abs=1e-9):
            fields += ["run", "round", "reason"]
            numbers = [(each.observed, each.bound, each.trivial) for each in (one, other)]
            np.testing.assert_allclose(*np.array(numbers, float), rtol=1e-9, err_msg=one.claim)
        assert attrgetter(*fields)(one) == attrgetter(*fields)(other)


@pytest.mark.parametrize(
    "name", ["black-box", "glm-weak-black-box", "greedy-multi", "oful-shared", "ucb1-bernoulli"]
)
def test_on_the_built_in_claims(both_ways, name):
    plain, fused, settled = both_ways(name, horizon=3000)
    assert_alike(plain, fused)
    assert settled


@pytest.mark.parametrize("arms", [2, 3, 5, 10])
def test_on_every_operation_and_width_of_lanes(both_ways, arms):
    conjectures = [
        {"id": f"c{i}", "statement": statement, "where": where, "when": "every round", "failure": 0}
        for i, (statement, where) in enumerate(STATEMENTS)
    ]
    environment = {"kind": "random", "arms": arms, "dim": 2, "noise": 0.2}
    for chosen in (conjectures[:-2], conjectures[-2:]):  # a near tie sends every claim to NumPy
        source = scenario(environment, horizon=3000, conjecture=chosen)
        plain, fused, settled = both_ways(source, [each["id"] for each in chosen])
        assert_alike(plain, fused)
        if len(chosen) > 2:
            assert settled
            assert {"refuted"} < {result.verdict for result in plain.results}


@pytest.mark.parametrize("is_per_arm", [lambda last: last > 300, lambda last: 300 < last < 2000])
def test_a_sum_keeps_each_arm_when_its_terms_change_shape(both_ways, is_per_arm):
    def late(rounds):
        t = rounds["t"]
        return np.outer([0, 1, 0], (t > 300) & (t <= 900)) if is_per_arm(t[-1]) else 0.0

    total = sum_rounds(sp.Symbol("late")) + run.t
    keys = {"failure": 0, "when": "every round", "observables": {"late": late}}
    claim = Claim(id="mine", observed=total, bound=3599, **keys)
    for check in both_ways(scenario(THREE_CONTEXTS, horizon=3000), claim)[:2]:
        assert (check["mine"].verdict, check["mine"].observed) == ("refuted", 3600)


@pytest.mark.parametrize(
    "keys",
    [
        {"statement": "sqrt(1500.5 - t) >= -reward - 9"},
        {"statement": "reward <= 9", "where": "log(1500.5 - t) < 99"},
        {"statement": "reward <= 9", "scale": "1500.5 - t"},
    ],
)
def test_what_is_undefined_late_in_a_run_is_not_passed_over(monkeypatch, keys):
    conjecture = {"id": "mine", "when": "every round", "failure": 0} | keys

    def outcome(shortest):
        monkeypatch.setattr(loop, "SHORTEST_HORIZON", shortest)
        source = scenario(THREE_CONTEXTS, horizon=3000, conjecture=[conjecture])
        try:
            return check_scenario(source, "mine", jobs=1, curves=True)["mine"].reason
        except (InputError, RunError) as error:
            return str(error)

    assert outcome(0) == outcome(math.inf)
    assert "round 1501" in outcome(0) or "scale" in outcome(0)
