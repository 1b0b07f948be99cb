"""The comparison agents and the attack options. Each pair of classes is one kernel to compile."""

import numpy as np
import pytest
import reference
import reference_agents
from cases import ONE_CONTEXT, scenario, traced

from boundcheck import Attack, InputError, check_scenario, simulate
from boundcheck.catalogue.preparing import prepare
from boundcheck.sim.agents.robust_bandit import Exp3
from boundcheck.sim.run import Run

SYNTHETIC = {"kind": "synthetic", "arms": 4, "dim": 3, "noise": 0.2}
SEED, RUN, HORIZON = 5, 2, 400


def assert_agrees(agent, parameters, attack, environment=SYNTHETIC):
    source = scenario(environment, agent={"kind": agent, "lambda": 1.5} | parameters, seed=SEED)
    source |= {"horizon": HORIZON, "attack": attack}
    run, trace = traced(source, index=RUN)
    stream = np.random.SeedSequence(SEED).spawn(RUN + 1)[RUN].spawn(6)[3]
    p, contexts = run.setting, trace["contexts"]
    literal = reference_agents.AGENTS[agent](
        p, np.random.default_rng(stream), contexts, **parameters
    )
    randomness = reference.random_numbers(SEED, RUN, HORIZON, "gaussian", environment["noise"])
    pulls, plays = reference_agents.play(p, run.theta, literal, contexts, randomness, **attack)
    assert np.count_nonzero(np.diff(pulls)) >= 5
    assert pulls != plays
    assert trace["arm"].tolist() == pulls
    assert trace["played"].tolist() == plays
    return trace


@pytest.mark.parametrize(
    ("agent", "parameters"),
    [
        ("lints", {}),
        ("lints", {"v": 0.3}),
        ("epsilon-greedy", {}),
        ("epsilon-greedy", {"epsilon": 0.3}),
        ("contextual-greedy", {}),
        pytest.param("contextual-greedy", {"opening_pulls": 20}, marks=pytest.mark.long),
        ("robust-bandit", {}),
        ("robust-bandit", {"epoch": 7}),
        ("cw-oful", {}),
        ("cw-oful", {"tuned": True}),
        ("cw-oful", {"corruption": 8}),
    ],
    ids=str,
)
def test_agents_agree_with_the_transcription_arm_for_arm(agent, parameters):
    assert_agrees(agent, parameters, {"kind": "white-box"})


@pytest.mark.long
@pytest.mark.parametrize("agent", reference_agents.AGENTS)
def test_agents_agree_in_high_dimension_under_the_black_box_attack(agent):
    assert_agrees(agent, {}, {"kind": "black-box"}, SYNTHETIC | {"dim": 15})


@pytest.mark.parametrize(
    "attack",
    [
        {"kind": "white-box", "shift": 1},
        {"kind": "black-box", "budget": 1000, "shift": 3},
        {"kind": "black-box", "budget": 1000, "width_scale": 0.05},
        {"kind": "black-box", "budget": 25},
        pytest.param({"kind": "flatter-target"}, marks=pytest.mark.long),
    ],
    ids=str,
)
def test_attack_options_agree_with_the_transcription(attack):
    environment = SYNTHETIC | {"intercept": 0 if "shift" in attack else 1}
    trace = assert_agrees("epsilon-greedy", {"epsilon": 0.3}, attack, environment)
    if attack.get("budget") == 25:
        changed = np.flatnonzero(trace["arm"] != trace["played"])
        assert len(changed) == 25
        after = np.arange(changed[-1] + 1, HORIZON)
        assert (trace["probabilities"][trace["arm"][after], after] == 1).all()


def test_a_shifted_attacker_reports_estimates_of_the_true_means():
    agent = {"kind": "epsilon-greedy"}
    source = scenario(SYNTHETIC, agent=agent, horizon=20_000)
    run, trace = traced(source, attack="black-box(shift=3, budget=1e6)")
    estimate, truth = trace["attacker"][0], trace["scores"]
    assert (estimate - truth)[run.setting.target, -100:] == pytest.approx(0, abs=0.3)


def test_exp3_does_not_overflow():
    bandit = Exp3(options=2, gains=1)
    for coin in np.random.default_rng(0).random(5000):
        bandit.draw(coin)
        bandit.credit(float(bandit.chosen[0]))
    bandit.draw(0.99)
    assert bandit.probability[0] == pytest.approx(1 - bandit.mixing / 2)


@pytest.mark.long
@pytest.mark.parametrize("agent", reference_agents.AGENTS)
def test_agents_learn_one_shared_parameter_from_a_context_per_arm(agent):
    smoothed = {"kind": "smoothed", "theta": [0.6, -0.5, 0.2], "sigma": 0.5, "noise": 0.01}
    source = scenario(smoothed, "none", agent={"kind": agent, "warm_start": 50}, horizon=20_000)
    run = Run(prepare(source), 0)
    list(run.blocks())
    part = run.cast.parts["agent"]
    assert part.estimator.theta == pytest.approx(run.theta, abs=0.02)
    assert part.estimator.samples.tolist() == [20_100] * 2
    if agent == "robust-bandit":
        assert np.isfinite(part.guess.logs).all()


class Meddler(Attack):
    """Changes the action in rounds 1, 5, 9, ... and the reward in rounds 1, 4, 7, ..."""

    def act(self, t, x, arm):
        return (arm + (t % 4 == 1)) % 3

    def reward(self, t, x, arm, played, reward):
        return reward + (t % 3 == 1)


@pytest.mark.parametrize(("budget", "cost", "rewards"), [(0, 0, 0), (1, 1, 1), (5, 3, 3)])
def test_a_budget_binds_a_users_attack_and_counts_rounds(budget, cost, rewards):
    [run] = simulate(scenario(), attack=Meddler, overrides={"attack.Budget": budget}).runs
    assert (run.cost, run.rewards_changed) == (cost, rewards)


@pytest.mark.parametrize("agent", reference_agents.AGENTS)
def test_results_about_linucb_do_not_apply_to_another_agent(agent):
    source = scenario(SYNTHETIC | {"kind": "random"}, agent={"kind": agent})
    check = check_scenario(source)
    for claim in ("thm1", "thm1.sharp", "lemma1"):
        assert check[f"poisoning.{claim}"].verdict == "inapplicable"
        assert "stated for the agent linucb" in check[f"poisoning.{claim}"].reason
    assert check["poisoning.prop1.repaired"].violations == 0  # it is about any agent


@pytest.mark.parametrize(
    ("attack", "verdict"),
    [
        ("white-box(shift=0.1)", "inapplicable"),
        ("white-box(shift=0)", "holds"),
        pytest.param("white-box(budget=2)", "inapplicable", marks=pytest.mark.long),
        pytest.param("white-box(budget=1e6)", "holds", marks=pytest.mark.long),
        pytest.param("flatter-target", "inapplicable", marks=pytest.mark.long),
    ],
)
def test_theorem_1_covers_an_option_only_while_it_changes_nothing(attack, verdict):
    source = scenario(ONE_CONTEXT, horizon=20_000, runs=14)
    assert check_scenario(source, "poisoning.thm1", attack=attack).results[0].verdict == verdict


@pytest.mark.long
def test_theorem_2_does_not_cover_an_attacker_who_stops():
    source = scenario(attack="black-box", horizon=2_000_000)
    [result] = check_scenario(source, "poisoning.thm2", attack="black-box(budget=2)").results
    assert result.verdict == "inapplicable"
    assert "total bias" in result.reason


def test_a_default_spelled_out_is_still_the_papers_attack():
    assert prepare(scenario(), attack="black-box(width_scale=1)").attack.name == "black-box"
    assert prepare(scenario(), attack="black-box(Width_Scale=0.3)").attack.name is None
    assert prepare(scenario(), attack="black-box(budget=9)").attack.name is None


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"agent": "epsilon-greedy(epsilon=1.5)"}, "agent.epsilon: must be at most 1"),
        ({"agent": "lints(v=-1)"}, "agent.v: must be at least 0"),
        ({"agent": "robust-bandit(epoch=0)"}, "agent.epoch: must be at least 1"),
        ({"agent": "robust-bandit(epoch=2.5)"}, "agent.epoch: must be a valid integer"),
        ({"agent": "cw-oful(corruption=0)"}, "agent.corruption: must be greater than 0"),
        ({"agent": "cw-oful(tuned='no')"}, "agent.tuned: must be a valid boolean"),
        ({"attack": "white-box(budget=-1)"}, "attack.budget: must be at least 0"),
        ({"attack": "white-box(budgte=1)"}, "did you mean 'budget'"),
        ({"attack": "none(budget=1)"}, "attack.budget: unknown key"),
        ({"attack": "white-box(width_scale=1)"}, "attack.width_scale: unknown key"),
        ({"attack": "white-box(shift=1)", "agent": "ucb-glm"}, "linear model only"),
    ],
)
def test_a_bad_parameter_is_named(part, message):
    with pytest.raises(InputError, match=message):
        simulate(scenario(), **part)
