import tracemalloc

import numpy as np
import pytest
import reference
from cases import ONE_CONTEXT, THREE_CONTEXTS, parameters_of, scenario, traced

from boundcheck import LinUCB, check_scenario, simulate
from boundcheck.catalogue.preparing import prepare
from boundcheck.sim import run as run_module
from boundcheck.sim import settings
from boundcheck.sim.environments.synthetic import Box
from boundcheck.sim.jit.normals import draw_normals
from boundcheck.sim.run import Run

ATTACKS = ["white-box", "black-box", "black-box-repaired"]
ENVIRONMENTS = {
    "K3-d2": THREE_CONTEXTS | {"weights": [3, 1, 2]},
    "K3-d2-sequence": THREE_CONTEXTS | {"kind": "sequence", "rewards": "uniform"},
    "K4-d3-bernoulli": {"kind": "random", "arms": 4, "dim": 3, "rewards": "bernoulli", "target": 0},
    "K5-d3-outside-H2": {"kind": "synthetic", "arms": 5, "dim": 3, "noise": 0.3},
    "K10-d6-in-lanes": {"kind": "synthetic", "arms": 10, "dim": 6, "noise": 0.1},
    "K6-d15-in-lanes": {"kind": "random", "arms": 6, "dim": 15, "noise": 0.1},
    "K2-d15": {"kind": "random", "arms": 2, "dim": 15, "noise": 0.1},
}


CASES = [(name, attack) for name in ENVIRONMENTS for attack in ATTACKS if "lanes" not in name]
CASES += [(name, "black-box") for name in ENVIRONMENTS if "lanes" in name]  # both players scan


@pytest.fixture
def specialised(monkeypatch):
    """Short runs get the kernel of long ones, which unrolls its loops and scans the arms."""
    monkeypatch.setattr(settings, "WORK_TO_SPECIALISE", 0)


@pytest.mark.parametrize(("name", "attack"), CASES)
def test_agrees_with_the_paper_arm_for_arm(name, attack, request):
    if "lanes" in name:
        request.getfixturevalue("specialised")
    environment = ENVIRONMENTS[name]
    source = scenario(environment, attack, 0.3, {"lambda": 1.5}, horizon=400, seed=5)
    run, trace = traced(source, index=2)
    rewards = environment.get("rewards", "gaussian")
    randomness = reference.random_numbers(5, 2, 400, rewards, environment.get("noise"))
    history = reference.play(run.setting, run.theta, attack, trace["contexts"], randomness, rewards)
    pulled, played, reward = map(np.array, zip(*history, strict=True))
    assert (pulled != played).sum() >= 5
    assert trace["arm"].tolist() == pulled.tolist()
    assert trace["played"].tolist() == played.tolist()
    assert trace["reward"] == pytest.approx(reward, abs=1e-12)
    means = trace["contexts"] @ run.theta.T
    totals = run.totals()
    assert totals.cost == (pulled != played).sum()
    assert totals.pulls == np.bincount(pulled, minlength=run.setting.arms).tolist()
    assert totals.regret == pytest.approx((means.max(1) - means[np.arange(400), pulled]).sum())
    assert totals.late_target_pulls == (pulled[200:] == run.setting.target).sum()


@pytest.mark.parametrize("name", ["K3-d2", "K10-d6-in-lanes", "K6-d15-in-lanes"])
def test_the_kernel_of_long_runs_plays_the_same_run(name, request):
    source = scenario(ENVIRONMENTS[name], "black-box", 0.3, {"lambda": 1.5}, horizon=400)
    short_run, short = traced(source)
    request.getfixturevalue("specialised")
    long_run, long = traced(source)
    assert (short_run.setting.specialised, long_run.setting.specialised) == (False, True)
    for field, values in short.items():
        np.testing.assert_allclose(long[field], values, rtol=1e-12, atol=1e-13, err_msg=field)


@pytest.mark.usefixtures("specialised")
def test_a_changed_interval_is_obeyed_where_the_arms_would_be_scanned():
    class LastArm(LinUCB):
        def interval(self, x, arm):
            return float(arm), 0.0

    source = scenario(ENVIRONMENTS["K10-d6-in-lanes"], "none", horizon=20)
    assert simulate(source, agent=LastArm).runs[0].pulls[9] == 20


@pytest.mark.parametrize("target", [0, 2])
def test_the_lowest_arm_wins_a_tie_and_any_arm_can_be_the_target(target):
    theta = [[0.9], [0.1], [0.9]]
    run, trace = traced(scenario(ONE_CONTEXT | {"theta": theta, "target": target}, horizon=3000))
    assert trace["arm"][0] == 0
    assert run.totals().pulls[target] > 2900


@pytest.mark.parametrize(("arms", "dim"), [(3, 2), (2, 15)])
def test_without_an_attack_the_last_arm_is_found_when_it_is_best(arms, dim):
    theta = np.zeros((arms, dim))
    theta[:, 0], theta[-1, -1] = 0.2, 0.7
    environment = {"kind": "finite", "contexts": np.ones((1, dim)) / dim**0.5, "theta": theta}
    [run] = simulate(scenario(environment, "none", horizon=3000)).runs
    assert run.cost == 0
    assert run.pulls[-1] > 2900


def test_equal_arms_have_no_regret_whatever_the_noise():
    equal = ONE_CONTEXT | {"theta": [[0.5], [0.5]], "noise": 10}
    assert traced(scenario(equal, horizon=50))[0].totals().regret == 0
    _, trace = traced(scenario(ONE_CONTEXT | {"noise": 10}, horizon=50))
    assert (np.diff(trace["totals"][2]) >= 0).all()


def test_results_do_not_depend_on_the_number_of_workers():
    source = scenario(THREE_CONTEXTS, "black-box", runs=8, seed=0)
    alone, shared = (simulate(source, jobs=jobs) for jobs in (1, 2))
    assert alone == shared
    assert len({run.regret for run in alone.runs}) == 8
    assert check_scenario(source, jobs=1) == check_scenario(source, jobs=2)


@pytest.mark.parametrize("environment", ENVIRONMENTS.values(), ids=ENVIRONMENTS)
def test_results_do_not_depend_on_the_block_size(environment, monkeypatch):
    source = scenario(environment, "black-box", 0.3)
    claims = ["poisoning.thm*", "poisoning.lemma*", "poisoning.link.total-bias.black-box"]
    whole = check_scenario(source, claims)
    monkeypatch.setattr(run_module, "NUMBERS_PER_BLOCK", 130)
    assert check_scenario(source, claims) == whole


def test_two_attacks_meet_the_same_contexts_and_noise():
    traces = [traced(scenario(THREE_CONTEXTS, attack))[1] for attack in ATTACKS[:2]]
    first, second = (t["reward"] - t["scores"][t["played"], np.arange(300)] for t in traces)
    assert (traces[0]["contexts"] == traces[1]["contexts"]).all()
    assert (traces[0]["played"] != traces[1]["played"]).any()
    assert first == pytest.approx(second, abs=1e-12)


def test_weights_and_order_decide_the_contexts():
    _, weighted = traced(scenario(THREE_CONTEXTS | {"weights": [3, 0, 1]}, horizon=4000))
    assert (weighted["contexts"][:, 0] == 0.96).mean() == pytest.approx(0.75, abs=0.03)
    assert not (weighted["contexts"][:, 0] == 0.28).any()
    _, uniform = traced(scenario(THREE_CONTEXTS, horizon=4000))
    assert np.unique(uniform["contexts"][:, 0], return_counts=True)[1].min() > 1200
    _, ordered = traced(scenario(THREE_CONTEXTS | {"kind": "sequence"}, horizon=7))
    assert ordered["contexts"][:, 0].tolist() == [0.96, 0.28, 0.7] * 2 + [0.96]


def test_the_reward_attack_shows_noise_and_changes_no_action():
    _, trace = traced(scenario(ONE_CONTEXT | {"theta": [[1.0], [0.9], [0.01]]}, "reward-noise"))
    poisoned = trace["arm"] != 2
    assert (trace["arm"] == trace["played"]).all()
    assert (trace["shown"] != trace["reward"]).tolist() == poisoned.tolist()
    assert trace["shown"][poisoned].mean() == pytest.approx(0, abs=0.03)
    assert trace["shown"][poisoned].std() == pytest.approx(0.1, abs=0.03)


def test_instances_are_drawn_per_run_unless_seeded():
    def thetas(**keys):
        experiment = prepare(scenario({"kind": "synthetic", "arms": 4, "dim": 3} | keys))
        return {Run(experiment, index).theta.tobytes() for index in range(5)}

    assert (len(thetas()), len(thetas(instance_seed=7))) == (5, 1)


def test_the_synthetic_target_is_least_often_best():
    run = Run(prepare(scenario({"kind": "synthetic", "arms": 10, "dim": 6})), 0)
    contexts = Box(2, 6).draw_contexts(np.random.default_rng(1), 0, 50_000)
    assert np.abs(contexts[:, 1:]).max() == pytest.approx(5**-0.5, rel=1e-3)
    shares = np.bincount((contexts @ run.theta.T).argmax(1), minlength=10) / 50_000
    assert shares[run.setting.target] < shares.min() + 0.005 < np.median(shares)


@pytest.mark.parametrize("index", range(5))
def test_facts_about_a_box_match_a_fine_grid(index):
    run = Run(prepare(scenario({"kind": "synthetic", "arms": 3, "dim": 3, "target": 1})), index)
    side = np.linspace(-(0.5**0.5), 0.5**0.5, 301)
    means = np.array([[1, a, b] for a in side for b in side]) @ run.theta.T
    facts = parameters_of(run.recipe, index)
    assert facts["least_score"] == pytest.approx(means.min())
    assert facts["gamma"] == pytest.approx(means[:, 1].min())
    assert facts["rho"] == pytest.approx((means[:, 1] - means.min(1)).max())
    assert facts["worst_to_target"] == pytest.approx((means.min(1) / means[:, 1]).max(), abs=5e-3)


@pytest.mark.parametrize("alpha", [0.01, 0.3, 0.499])
@pytest.mark.parametrize(("arms", "dim"), [(2, 1), (7, 2), (3, 40)])
def test_random_instances_meet_the_hypotheses(arms, dim, alpha):
    experiment = prepare(scenario({"kind": "random", "arms": arms, "dim": dim}, alpha=alpha))
    for index in range(30):
        facts = parameters_of(experiment, index)
        assert facts["least_score"] > 0
        assert facts["worst_to_target"] <= 1 - 2 * alpha
        assert facts["L"] <= 1


def test_the_compiled_normals_are_numpys_own_into_the_tails(monkeypatch):
    monkeypatch.setattr("boundcheck.sim.jit.normals._left_to_numpy", 200_000)  # the first block
    ours, theirs = np.random.default_rng(0), np.random.default_rng(0)
    drawn = np.concatenate([draw_normals(ours, 0.3, 100_000, 2) for _ in range(5)])
    assert np.abs(drawn).max() > 4.5 * 0.3
    np.testing.assert_array_equal(drawn, theirs.standard_normal(drawn.shape) * 0.3)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_horizon():
    def peak(horizon):
        tracemalloc.start()
        check_scenario(scenario(horizon=horizon), jobs=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    for horizon in (200_000, 1_000_000):  # each compiles its own kernel
        check_scenario(scenario(horizon=horizon), jobs=1)
    assert peak(1_000_000) < 1.1 * peak(200_000)
