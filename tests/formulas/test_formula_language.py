"""Each operator and each of the checker's own fits, against NumPy on the run's own trace."""

import numpy as np
import pytest
from cases import THREE_CONTEXTS, scenario, traced

from boundcheck import Agent, Attack, InputError, audit, bound, check_proof, check_scenario
from boundcheck.sim import run as run_module

SOURCE = scenario(THREE_CONTEXTS, alpha=0.3, horizon=120, agent={"lambda": 2})
SHARED = scenario(
    {"kind": "linear", "theta": [0.8, 0.4], "arms": 3, "noise": 0.3}, "none", horizon=120
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(run_module, "NUMBERS_PER_BLOCK", 100)


def judged(statement, source=SOURCE, options=None, **keys):
    table = {"id": "c", "statement": statement, "failure": 0} | keys
    return check_scenario(source | {"conjecture": [table]}, "c", jobs=1, **options or {})["c"]


def value(formula, source=SOURCE, **options):
    """At the horizon, and of the arm for which it is largest."""
    return judged(f"{formula} <= 1e9", source, options).observed


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("sum_rounds(reward)", lambda t: t["reward"].sum()),
        ("sum_before(reward)", lambda t: t["reward"][:-1].sum()),
        ("after(sum_before(reward))", lambda t: t["reward"].sum()),
        ("max_rounds(-reward)", lambda t: -t["reward"].min()),
        ("sum_rounds(sum_before(reward))", lambda t: t["reward"].cumsum()[:-1].sum()),
        ("sum_rounds(2)", lambda t: 240),
        ("sum_rounds(sum_arms(mean))", lambda t: t["scores"].sum()),
        ("sum_rounds(sum_arms(reward))", lambda t: 3 * t["reward"].sum()),
        ("sum_rounds(min_arms(mean))", lambda t: t["scores"].min(axis=0).sum()),
        ("sum_rounds(at_best(mean))", lambda t: t["scores"].max(axis=0).sum()),
        ("at_target(sum_rounds(mean))", lambda t: t["scores"][2].sum()),
        ("sum_rounds(at_pulled(mean))", lambda t: t["scores"][t["arm"], range(120)].sum()),
        ("sum_rounds(at_played(mean))", lambda t: t["scores"][t["played"], range(120)].sum()),
        ("sum_rounds(at_pulled(is_target))", lambda t: (t["arm"] == 2).sum()),
        ("sum_arms(N_i)", lambda t: 119),
        ("sum_arms(after(N_i))", lambda t: 120),
        ("after(cost)", lambda t: (t["arm"] != t["played"]).sum()),
        ("sum_rounds(1 if arm == 0 or reward > 0.9 else 0)",
         lambda t: ((t["arm"] == 0) | (t["reward"] > 0.9)).sum()),
        ("played_regret",
         lambda t: (t["scores"].max(0) - t["scores"][t["played"], range(120)]).sum()),
        ("at_target(after(sample_mean))", lambda t: t["shown"][t["arm"] == 2].mean()),
    ],
)  # fmt: skip
def test_operators(formula, expected):
    assert value(formula) == pytest.approx(expected(traced(SOURCE)[1]))


@pytest.mark.parametrize("is_after", [False, True])
@pytest.mark.parametrize("warm_start", [0, 2])
@pytest.mark.parametrize("source", [SOURCE, SHARED], ids=["per arm", "shared"])
def test_the_checkers_regression_is_that_of_what_any_agent_was_shown(source, warm_start, is_after):
    seen = []

    class Blind(Agent):
        def choose(self, t, x):
            seen.append([x])
            return t % 3

        def learn(self, t, x, arm, reward):
            seen.append([x[arm] if x.ndim == 2 else x, arm, reward])

    class Halving(Attack):
        def shown_context(self, t, x):
            return x / 2

        def reward(self, t, x, arm, played, reward):
            return reward + 0.1

    options = {"agent": Blind, "attack": Halving, "overrides": {"agent.warm_start": warm_start}}
    found = {}
    for name in ("ridge_estimate", "ridge_norm", "log_det", "ridge_error", "sample_mean"):
        seen.clear()
        found[name] = value(f"after({name})" if is_after else name, source, **options)
    samples = [each for each in seen if len(each) == 3][: None if is_after else -1]
    theta, lam = traced(source)[0].theta, source["agent"].get("lambda", 1)
    by_arm = []
    for arm, x in enumerate(np.broadcast_to(seen[-2][0], (3, 2))):
        own = [each for each in samples if each[1] == arm or source is SHARED]
        rows, rewards = np.array([each[0] for each in own]), np.array([each[2] for each in own])
        design = lam * np.eye(2) + rows.T @ rows
        estimate = np.linalg.solve(design, rows.T @ rewards)
        error = estimate - theta[arm]
        by_arm.append(
            [
                x @ estimate,
                np.sqrt(x @ np.linalg.solve(design, x)),
                np.linalg.slogdet(design / lam)[1],
                np.sqrt(error @ design @ error),
                np.mean([each[2] for each in samples if each[1] == arm]),
            ]
        )
    assert list(found.values()) == pytest.approx(np.max(by_arm, axis=0))


def test_a_gap_dependent_bound_on_a_k_armed_bandit():
    source = scenario({"kind": "k-armed", "means": [0.9, 0.1, 0.6]}, "none")
    statement = "regret <= sum_arms(16*log(T)/gap if gap > 0 else 0)"
    result = judged(statement, source, define={"gap": "max_arms(mean) - mean"})
    assert result.bound == pytest.approx(16 * np.log(300) * (1 / 0.8 + 1 / 0.3))


def test_two_claims_may_define_one_name_in_two_ways():
    tables = [
        {"id": name, "statement": "sum_rounds(u) <= 1e9", "define": {"u": u}, "failure": 0}
        for name, u in (("a", "1 + 0*t"), ("b", "2 + 0*t"))
    ]
    check = check_scenario(SOURCE | {"conjecture": tables}, ["a", "b"], jobs=1)
    assert (check["a"].observed, check["b"].observed) == (120, 240)


class Counting(Attack):
    p = 0.25

    def start(self, setting):
        self.calls, self.by_arm = np.zeros(1), np.zeros(setting.arms)
        self.matrix = np.zeros((2, 2))

    def act(self, t, x, arm):
        self.calls[0] += 1
        self.by_arm[arm] += 1
        return arm


class CompiledCounting(Counting):
    compiled = True


@pytest.mark.parametrize("attack", [Counting, CompiledCounting])
def test_a_formula_reads_a_plugins_state_after_each_round(attack):
    for statement in ("attack.calls == t", "attack.by_arm == after(N_i)", "attack.p*t == t/4"):
        assert judged(statement, options={"attack": attack}, when="every round").violations == 0
    late = judged("attack.calls <= 50", options={"attack": attack}, when="every round")
    assert "round 51" in late.reason


def test_a_formula_reads_the_scenarios_keys():
    formula = "reward*0 + cost*0 + sum_rounds(agent.lambda + attack.alpha + environment.noise)"
    assert value(formula) == pytest.approx(120 * 2.4)


def test_a_parameter_can_be_in_a_failure_rate_and_state_cannot():
    class Spending(Counting):
        def observe(self, t, x, arm, played, reward):
            self.p /= 2

    assert judged("cost <= 5", options={"attack": Counting}, failure="attack.p").allowed == 0.25
    with pytest.raises(InputError, match="changes in a run"):
        judged("cost <= 5", options={"attack": Spending}, failure="attack.p")


def test_a_claim_about_an_attribute_that_is_not_there_does_not_apply():
    result = judged("attack.calls <= T")
    assert (result.verdict, "no attribute calls" in result.reason) == ("inapplicable", True)


def test_a_conjecture_takes_agents_and_attacks():
    assert judged("cost <= 5", attacks="white-box", agents="linucb").verdict != "inapplicable"
    assert judged("cost <= 5", agents=["lints"]).verdict == "inapplicable"
    assert (
        judged("cost <= 5", options={"attack": Counting}, attacks="Counting").applicable_runs == 1
    )


@pytest.mark.parametrize(
    ("statement", "keys", "named"),
    [
        ("after(estimate) <= 1", {}, r"after\(estimate\) is not known"),
        ("attack.matrix <= 1", {}, "an entry per arm"),
        ("attack._hidden <= 1", {}, "not allowed"),
        ("sum_rounds(reward, t) <= 1", {}, "takes one formula"),
        ("sum_round(reward) <= 1", {}, "did you mean 'sum_rounds'"),
        ("sum_rounds(leverage) <= 1", {}, "not measured in every round"),
        ("cost <= 1", {"failure": "sum_rounds(1)"}, "is random"),
    ],
)
def test_a_bad_formula_is_refused(statement, keys, named):
    with pytest.raises(InputError, match=named):
        judged(statement, options={"attack": Counting}, **keys)


def test_one_row_makes_cosh_work_on_runs_in_bound_in_audit_in_proofs_and_in_print(tmp_path):
    (tmp_path / "a.toml").write_text(
        '[[conjecture]]\nid = "run"\nstatement = "cost <= T/cosh(alpha*100)"\nfailure = 0\n'
        '[[conjecture]]\nid = "unit"\nstatement = "cost <= cosh(L)"\nfailure = 0\n'
        '[[conjecture]]\nid = "true"\nvariables = ["x"]\nstatement = "cosh(x) >= 1"\n'
        '[[conjecture]]\nid = "false"\nvariables = ["x"]\nstatement = "cosh(x) <= 1 + x**2"\n'
    )
    papers = tmp_path / "a.toml"
    described = bound("run", T=10, alpha=0.01, papers=papers)
    assert described.value == pytest.approx(10 / 1.5430806348)
    assert r"\cosh" in described.latex[0]
    assert check_scenario(scenario(runs=1), "run", papers=papers, jobs=1)["a.run"].violations == 1
    assert not audit("unit", papers=papers).ok
    steps = check_proof("true", "false", papers=papers, jobs=1).steps
    assert [step.status for step in steps] == ["follows", "gap"]
