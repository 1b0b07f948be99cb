"""What the manual says of code that we did not write, and of the example of a defence."""

import pytest
from cases import ROOT, scenario

from boundcheck import InputError, RunError, check_scenario, compare

SCENARIO = ROOT / "examples/libraries/scenario.toml"
MABWISER = f"{ROOT}/examples/libraries/mabwiser_agent.py:Mabwiser"
RIVER = f"{ROOT}/examples/libraries/river_agent.py:River"
WATCHFUL = f"{ROOT}/examples/detector.py:Watchful"


def agreement(agent, radius, lam, **parameters):
    """Whether the pulls, the estimates, the widths and the widths of tried arms are ours."""
    statements = {
        "estimate": "estimate == ridge_estimate",
        "width": f"width == {radius}*ridge_norm",
    }
    tables = [{"id": key, "statement": statement} for key, statement in statements.items()]
    tables.append({"id": "later", "statement": statements["width"], "where": "N_i > 0"})
    changes = {f"agent.{key}": value for key, value in parameters.items()}
    changes |= {"agent.radius": radius, "agent.lambda": lam, "horizon": 100, "runs": 1}
    changes["conjecture"] = [table | {"when": "every round", "failure": 0} for table in tables]
    check = check_scenario(SCENARIO, [*statements, "later"], agent=agent, overrides=changes)
    return [check.declaration[0].startswith("Every"), *(not each.violations for each in check)]


@pytest.mark.parametrize("alpha", [0.1, 1.0, 5.0])
@pytest.mark.parametrize("lam", [0.1, 1.0, 10.0])
def test_mabwiser_starts_from_lambda_where_its_inverse_belongs(alpha, lam):
    pytest.importorskip("mabwiser")
    _, *widths = agreement(MABWISER, str(alpha), lam, alpha=alpha)
    assert widths == [True, lam == 1, True]
    assert all(agreement(MABWISER, f"{alpha}*(1 if N_i > 0 else lambda)", lam, alpha=alpha))


def test_mabwiser_with_scaled_contexts_is_another_algorithm():
    pytest.importorskip("mabwiser")
    assert not any(agreement(MABWISER, "1", 1.0, scale=True))


@pytest.mark.parametrize("beta", [0.5, 1.0, 100.0])
@pytest.mark.parametrize("lam", [0.1, 1.0, 10.0])
def test_rivers_width_is_that_of_the_next_reward(beta, lam):
    pytest.importorskip("river")
    assert agreement(RIVER, f"sqrt(1/{beta})", lam, beta=beta)[1:] == [True, False, False]
    assert all(agreement(RIVER, f"sqrt((1 + 1/ridge_norm**2)/{beta})", lam, beta=beta))


def test_river_with_smoothing_is_another_algorithm_and_with_a_burn_in_fails():
    pytest.importorskip("river")
    radius = "sqrt(1 + 1/ridge_norm**2)"
    assert not any(agreement(RIVER, radius, 1.0, smoothing=0.9)[1:])
    with pytest.raises(RunError, match="reward_scaler"):
        agreement(RIVER, radius, 1.0, burn_in=5)


@pytest.mark.parametrize(("lam", "is_ridge"), [(1.0, True), (10.0, False)])
def test_rivers_smoothing_starts_from_the_inverse_of_its_prior(lam, is_ridge):
    pytest.importorskip("river")
    # So slow an average learns next to nothing, and the width should stay the prior's.
    prior = {"id": "prior", "statement": "abs(width**2 - 1 - context_norm**2/lambda) <= 1e-3"}
    changes = {"agent.lambda": lam, "agent.smoothing": 1 - 1e-9, "horizon": 20}
    changes["conjecture"] = [prior | {"when": "every round", "failure": 0}]
    check = check_scenario(SCENARIO, "prior", agent=RIVER, overrides=changes, jobs=1)
    assert (check["prior"].violations == 0) == is_ridge


@pytest.mark.parametrize(("alpha", "is_covered"), [(1.0, False), (None, True)])
def test_theorem_1_covers_mabwiser_with_a_radius_of_omega_at_the_horizon(alpha, is_covered):
    pytest.importorskip("mabwiser")
    alpha = alpha or 1.35367  # omega(300), which is above omega(N) for the pulls that an arm gets
    changes = {"agent.alpha": alpha, "agent.radius": alpha}
    check = check_scenario(scenario(), agent=MABWISER, overrides=changes)
    assert check["poisoning.thm1"].applicable_runs == is_covered
    assert check["poisoning.lemma1"].applicable_runs == 1
    assert not check.attack_failed


@pytest.mark.parametrize(("declared", "verdict"), [(0.1, "holds"), (0.05, "refuted")])
def test_the_detectors_false_alarms_are_a_claim_that_can_fail(declared, verdict):
    source, changes = ROOT / "examples/detector.toml", {"environment.R": declared}
    check = check_scenario(source, "false-alarms", agent=WATCHFUL, horizon=200, overrides=changes)
    assert check["false-alarms"].verdict == verdict


def test_compare_measures_how_soon_the_detector_notices_each_attack(cli):
    attacks = ["none", "black-box", f"{ROOT}/examples/always_worst.py:AlwaysWorst"]
    measures = {"unnoticed": "sum_rounds(1 - agent.alarm)", "again": "sum_rounds(round_regret)"}
    rows = compare(scenario(runs=4), attacks, agents=[WATCHFUL], measures=measures).rows
    assert [row.means["unnoticed"].mean < 50 for row in rows] == [False, True, False]
    for estimates in (
        rows[1].means,
        rows[1].differences,
        {k: v[5] for k, v in rows[1].curves.items()},
    ):
        assert vars(estimates["again"]) == pytest.approx(vars(estimates["regret"]))
    flags = ["--agent=linucb", f"--agent={WATCHFUL}", "--measure=alarm=agent.alarm", "--horizon=50"]
    status, out, _ = cli("compare", "white-box", *flags, "--runs=2", "--jobs=1")
    assert status == 0
    assert "-" in out.splitlines()[3].split()  # linucb has no alarm


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"cost": "regret"}, "has that name already"),
        ({"m": "N_i"}, "a value per arm"),
        ({"m": "agent.alarm"}, "no attribute alarm"),
        ({"m": "regrett"}, "--measure m: unknown name"),
    ],
)
def test_a_measure_that_cannot_be_compared_is_refused(measures, message):
    with pytest.raises(InputError, match=message):
        compare(scenario(), measures=measures)
