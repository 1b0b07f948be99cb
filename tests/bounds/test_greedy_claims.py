"""The claims about greedy: reference values, hypotheses, and that each check can fail."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
import sympy as sp
from cases import CLAIMS, scenario

from boundcheck import InputError, bound, check_scenario
from boundcheck.bounds.greedy.notation import D_K
from boundcheck.bounds.poisoning.symbols import T
from boundcheck.formulas import evaluate
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.symbolic import term_of

S1 = {"d": 2, "K": 2, "sigma": 0.3, "s": 0.1, "T": 1e7, "delta": 0.05}
S2 = S1 | {"s": 0.5, "T": 1e6}
S3 = S1 | {"sigma": 0.1, "T": 1e6}
S4 = S2 | {"d": 3, "K": 5, "sigma": 0.2}
M1 = S1 | {"b": 1, "n": 29203}


def digits(value, number=3):
    return float(f"{value:.{number}g}")


@pytest.mark.parametrize(
    ("instance", "values"),
    [
        (S1, [1.78e5, 2.56e5, 9.97e6]),
        (S2, [2.40e5, 3.52e5, None]),
        (S3, [1.11e5, 1.51e5, None]),
        (S4, [4.12e5, 6.08e5, None]),
    ],
)
def test_the_reference_regret_bounds(instance, values):
    found = [bound(f"greedy.regret{form}", instance) for form in ("", ".closed", ".paper-rate")]
    assert [digits(each.value) if each.informative else None for each in found] == values
    assert {each.provenance for each in found} == {"derived"}


@pytest.mark.parametrize(
    ("claim", "values", "expected"),
    [
        ("regret.multi", M1, "7.94e5"),
        ("warm-start", M1, "29203"),
        ("link.regret.expected", S2 | {"error": 0.05, "b": 1}, "0.075"),
        ("link.error", S2 | {"samples": 1e6, "eigenvalue": 61140}, "0.01187"),
        ("link.error.crude", S2 | {"samples": 1e6, "eigenvalue": 61140}, "0.203"),
        ("link.bounded", S2, "2.830"),
        ("link.diversity", {"sigma": 1, "level": 2}, "0.1143"),
        ("link.margin", {"level": 2}, "0.2730"),
        ("link.arm-diversity", {"sigma": 1, "pull_odds": 0.5}, "0.0680"),
        ("link.pull-odds", M1 | {"best_odds": 0.5}, "0.165"),
        ("link.eigenvalue", S2 | {"samples": 1e6}, "2.041e4"),
        ("link.eigenvalue.multi", M1 | {"counted_odds": 0}, "1968"),
        ("control.diversity", {"sigma": 1, "T": 1e4}, "0.0543"),
    ],
)
def test_the_reference_links(claim, values, expected):
    shown = len(expected.split("e")[0].replace(".", "").lstrip("0"))
    assert digits(bound(f"greedy.{claim}", values).value, shown) == float(expected)


def small_sigma(sigma):
    size, threshold = round((100 * sigma) ** -2), (0.5 - 60 * sigma) * (1 - 7 * sigma)
    thetas = {"beta1": 0.5 + 25 * sigma, "beta2": 0.5}
    return thetas | {"sigma": sigma, "n": size, "window": 7 * sigma, "threshold": threshold}


def small_theta(eps):
    thetas = {"beta1": 1.5 * eps, "beta2": eps}
    return thetas | {"sigma": 0.1, "n": round((2 * eps) ** -2), "window": 0.9, "threshold": 0}


def test_the_reference_lower_bounds():
    instances = small_sigma(0.002), small_sigma(0.001), small_theta(0.1), small_theta(0.02)
    values = [bound("greedy.lower", each, s=1, T=1e5).value for each in instances]
    assert np.round(values, 3).tolist() == [0.083, 0.082, 0.086, 0.086]


def test_h1_is_at_least_the_floor_of_h2_and_h3_on_a_grid():
    instances = [*map(small_sigma, np.geomspace(1e-6, 0.005, 200))]
    instances += map(small_theta, np.geomspace(1e-4, 0.25, 200))
    horizons = {"s": 1, "T": np.geomspace(100, 1e9, 15)}
    formula = CLAIMS["greedy.lower"].bound
    assert min(Scope((each | horizons).__getitem__)(formula).min() for each in instances) >= 0.07


def test_the_diversity_constant():
    values = [evaluate(D_K, {"K": arms}) for arms in (2, 3, 4, 5)]
    assert np.round(values, 4).tolist() == [0.2893, 0.2412, 0.2143, 0.1967]


@pytest.mark.parametrize("horizon", [0, 1, 2, 300, 10**6])
def test_a_long_sum_is_accurate(horizon):
    m = sp.Dummy("m")
    value = evaluate(sp.Sum(sp.Min(1, 30 / sp.sqrt(m)), (m, 1, T)), {"T": horizon})
    exact = mpmath.fsum(np.minimum(1, 30 / np.sqrt(np.arange(1, horizon + 1))))
    assert value == pytest.approx(float(exact), rel=1e-5)


def test_growth_is_the_root_of_the_horizon_up_to_logarithms():
    assert bound("greedy.regret").growth == "O(T^0.5 log(T))"
    assert bound("greedy.regret.closed").growth == "O(T^0.5 log(T))"
    assert bound("greedy.regret.paper-rate").growth == "O(T^0.5 log(T)^1.5)"


def test_a_bound_that_random_play_meets_is_vacuous():
    assert bound("greedy.regret", S2).informative
    assert not bound("greedy.regret", S2, random_gap=0.169).informative
    changes = {"environment.noise": 0.5, "agent.delta": 0.9}
    [result] = check_scenario(
        "greedy-s1", "greedy.regret", horizon=300_000, runs=2, overrides=changes
    ).results
    assert result.trivial == pytest.approx(300_000 * 0.3 / np.sqrt(np.pi), rel=0.01)
    assert result.trivial < result.bound < 300_000
    assert result.verdict == "vacuous"


@pytest.mark.parametrize(
    ("name", "claim", "changes", "named"),
    [
        ("greedy-s1", "regret", {"environment.sigma": 0}, "sigma > 0"),
        ("greedy-s1", "regret", {"environment.sigma": 2}, "sigma <= 1"),
        ("greedy-s1", "regret", {"environment.theta": [0, 2]}, "|theta| <= 1"),
        ("greedy-s1", "regret", {"environment.R": 0.01}, "sub-Gaussian"),
        ("greedy-s1", "regret", {"agent.warm_start": 1}, "no warm start"),
        ("greedy-s1", "regret", {"agent.kind": "linucb"}, "the agent greedy"),
        ("greedy-s1", "regret.multi", {}, "its own parameter"),
        ("greedy-s1", "rate", {}, "low perturbation"),
        ("greedy-m1", "regret", {}, "share one parameter"),
        ("greedy-m1", "regret.multi", {"agent.warm_start": 100}, "n = 100"),
        ("greedy-truncated", "regret.general", {"environment.truncate": 1}, "diverse"),
        ("greedy-stuck", "lower", {"environment.rewards": "uniform"}, "Gaussian noise"),
        ("greedy-stuck", "lower.small-theta", {"agent.warm_start": 26}, "n is the family's"),
        ("white-box", "regret", {}, "smoothed"),
    ],
)
def test_a_failed_hypothesis_is_named(name, claim, changes, named):
    check = check_scenario(name, f"greedy.{claim}", horizon=200, runs=1, overrides=changes)
    assert check.results[0].verdict == "inapplicable"
    assert named in check.results[0].reason


def test_a_name_that_the_environment_lacks_makes_a_claim_inapplicable():
    source = scenario({"kind": "smoothed", "theta": [0, 1], "sigma": 0.3}, "none", runs=1)
    source["agent"]["kind"] = "greedy"
    source["conjecture"] = [{"id": "mine", "statement": "regret <= gamma*T", "failure": 0}]
    mine, theirs = check_scenario(source, ["mine", "poisoning.thm1"]).results
    assert mine.reason == "this environment does not state least_target_score"
    assert mine.verdict == theirs.verdict == "inapplicable"


@pytest.mark.parametrize("name", ["greedy-cancel", "greedy-truncated", "greedy-multi"])
def test_every_link_fails_once_its_bound_is_just_past_what_was_seen(name):
    options = {"runs": 1, "jobs": 1, "overrides": {"agent.delta": 0.01, "agent.warm_start": 0}}
    options["horizon"] = 5_000 if name == "greedy-multi" else 40_000
    if name == "greedy-multi":
        options["overrides"]["agent.warm_start"] = 15_000
    links = [result for result in check_scenario(name, **options).results if result.link]
    # Among three arms none is pulled often enough for this one; greedy-multi has two.
    links = [r for r in links if (name, r.claim) != ("greedy-cancel", "greedy.link.arm-diversity")]
    assert len(links) > 10
    planted = []
    for result in links:
        claim = CLAIMS[result.claim]
        assert (result.violations, result.applicable_runs) == (0, 1), claim.id
        if claim.shaped_sides:  # an equation between vectors has no ratio
            left, right = claim.shaped_sides
            planted.append(
                replace(claim, id=f"{claim.id}!", shaped_sides=(left, right * term_of(1.01)))
            )
            continue
        factor = 1.01 / result.ratio if claim.relation == ">=" else 0.99 * result.ratio
        planted.append(
            replace(claim, id=f"{claim.id}!", bound=claim.bound * term_of(factor), failure=0)
        )
    verdicts = {r.claim: r.verdict for r in check_scenario(name, planted, **options).results}
    assert verdicts == dict.fromkeys(verdicts, "refuted")


def test_understated_noise_breaks_the_warm_start():
    claim = CLAIMS["greedy.warm-start"]
    trusting = replace(claim, id="trusting", hypotheses=claim.hypotheses[-1:])
    changes = {"environment.R": 0.1, "environment.noise": 10}
    [result] = check_scenario(
        "greedy-multi", trusting, horizon=50, runs=30, overrides=changes
    ).results
    assert result.verdict == "refuted"


def test_a_lower_bound_that_is_too_high_is_refuted():
    half = sp.Rational(1, 2)
    claim = replace(CLAIMS["greedy.lower"], id="too-often", bound=half, failure=half)
    [result] = check_scenario("greedy-stuck", claim, horizon=1000, jobs=1).results
    assert (result.verdict, result.bound) == ("refuted", 0.5)
    assert result.observed == pytest.approx(1 - result.violations / result.runs)


def test_the_restated_diversity_is_refuted_and_is_no_erratum():
    check = check_scenario("greedy-cancel", "greedy.control.diversity", horizon=10_000, runs=1)
    [result] = check.results
    assert (result.verdict, check.ok) == ("refuted", True)
    assert digits(result.observed / 0.2**2) == 0.0418
    assert "no erratum" in check.render()


@pytest.mark.parametrize("edge", [{"T": 1}, {"T": 3, "d": 500}, {"delta": 1 - 1e-12}, {"s": 0}])
@pytest.mark.parametrize("form", ["", ".closed", ".paper-rate"])
def test_at_the_edges_a_regret_bound_is_real_or_a_hypothesis_is_named(form, edge):
    try:
        found = bound(f"greedy.regret{form}", S1 | edge)
    except InputError as error:
        outcome = "hypothesis" in str(error)
    else:
        outcome = 0 < found.value < np.inf or any(h["met"] is False for h in found.hypotheses)
    assert outcome


def test_arms_whose_estimates_are_all_zero_refute_nothing():
    changes = {"environment.theta": [[0, 0], [0, 0]], "environment.noise": 0, "agent.warm_start": 0}
    claim = "greedy.link.eigenvalue.multi"
    check = check_scenario("greedy-multi", claim, horizon=100_000, runs=1, overrides=changes)
    assert (check[claim].violations, check[claim].informative_runs) == (0, 1)


def test_automatic_runs_could_refute_a_lower_bound():
    check = check_scenario("greedy-stuck", "greedy.lower.small-theta", horizon=100, runs="auto")
    assert check.results[0].runs == 191  # 0.93**191 < 1e-6 < 0.93**190
