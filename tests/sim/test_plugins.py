import json
import math
import sys

import numpy as np
import pytest
from cases import ONE_CONTEXT, THREE_CONTEXTS, scenario, traced

import boundcheck
from boundcheck import Agent, Attack, InputError, RunError, check_scenario, mix, simulate

INFORMATIVE = scenario(horizon=8000, runs=14)

WHITE_BOX_FILE = """
from boundcheck import Attack

class Mine(Attack):
    white_box = True

    def act(self, t, x, arm):
        target, means = self.setting.target, self.setting.theta @ x
        if arm == target:
            return arm
        worst = int(means.argmin())
        wanted = (1 - self.setting.alpha) * means[target]
        epsilon = (wanted - means[worst]) / (means[target] - means[worst])
        return {target: epsilon, worst: 1 - epsilon}
"""
FIXED_ARM_FILE = """
import boundcheck
from helper import SHIFT

class WhiteBox(boundcheck.Attack):
    def act(self, t, x, arm):
        return {arm} + SHIFT
"""


@pytest.mark.slow
def test_a_plain_python_copy_of_the_white_box_attack_is_covered_and_identical(cli, tmp_path):
    (tmp_path / "mine.py").write_text(WHITE_BOX_FILE)
    attack = f"{tmp_path / 'mine.py'}:Mine"
    status, out, _ = cli("check", "white-box", "--attack", attack, "--runs", 14, "--format", "json")
    theorem = next(r for r in json.loads(out)["results"] if r["claim"] == "poisoning.thm1")
    assert (status, theorem["verdict"], theorem["covered_runs"]) == (0, "holds", 14)
    source = scenario(THREE_CONTEXTS, runs=4)
    assert simulate(source, attack=attack, jobs=2).runs == simulate(source).runs


class LateSlip(boundcheck.WhiteBox):
    def epsilon(self, x, decoy):
        return super().epsilon(x, decoy) + 1e-6 * (self.round >= 4)

    def act(self, t, x, arm):
        self.round = t
        return super().act(t, x, arm)


class TouchesTarget(boundcheck.WhiteBox):
    def act(self, t, x, arm):
        return 0 if arm == self.setting.target and t > 100 else super().act(t, x, arm)


class TouchesRewards(boundcheck.WhiteBox):
    def reward(self, t, x, arm, played, reward):
        return reward + 0.01 * (t == 50)


class WideCoin(boundcheck.WhiteBox):
    """Shows the right mean, from the best arm and the worst."""

    def act(self, t, x, arm):
        return arm if arm == self.setting.target else {0: 0.44 / 0.9, 1: 0.46 / 0.9}


def test_coverage_names_the_condition_and_the_first_round_that_broke_it():
    _, trace = traced(INFORMATIVE, attack=LateSlip)
    first = next(t for t, arm in enumerate(trace["arm"], 1) if t >= 4 and arm != 2)
    check = check_scenario(INFORMATIVE, attack=LateSlip, runs=1)
    theorem = check["poisoning.thm1"]
    assert (theorem.verdict, theorem.covered_runs) == ("inapplicable", 0)
    assert f"(1 - alpha) theta_K, which first fails in round {first} of run 0" in theorem.reason
    assert theorem.bound == check_scenario(INFORMATIVE, "poisoning.thm1", runs=1).results[0].bound
    assert check["poisoning.thm2"].covered_runs == 1


@pytest.mark.parametrize(
    ("attack", "condition", "cost_link"),
    [
        (TouchesTarget, "target arm is left alone", "inapplicable"),
        (TouchesRewards, "rewards are left alone, which first fails in round 50 ", "holds"),
        ("reward-noise", "rewards are left alone", "holds"),
    ],
)
def test_an_attack_on_the_target_or_on_rewards_is_not_covered(attack, condition, cost_link):
    check = check_scenario(scenario(), attack=attack)
    for theorem in ("poisoning.thm1", "poisoning.thm2"):
        assert check[theorem].verdict == "inapplicable"
        assert condition in check[theorem].reason
    assert check["poisoning.link.cost"].verdict == cost_link
    assert check.ok


def test_a_wider_coin_is_covered_by_theorem_1_but_not_by_our_repair():
    check = check_scenario(scenario(), attack=WideCoin)
    assert check["poisoning.thm1"].covered_runs == 1
    assert "at most rho" in check["poisoning.thm1.repaired"].reason


def test_theorem_2_stops_covering_an_attack_whose_bias_keeps_growing():
    idle = check_scenario(scenario(horizon=1_000_000), "poisoning.thm2", attack="none")
    assert "Lemma 4's allowance" in idle["poisoning.thm2"].reason


@pytest.mark.parametrize("built_in", [boundcheck.WhiteBox, boundcheck.BlackBox])
def test_a_subclass_in_plain_python_plays_like_its_compiled_parent(built_in):
    source = scenario(THREE_CONTEXTS, runs=2)
    attack, agent = type("Same", (built_in,), {}), type("Same", (boundcheck.LinUCB,), {})
    assert (
        simulate(source, attack=attack, agent=agent).runs == simulate(source, attack=built_in).runs
    )


def test_another_agent_gets_the_theorems_as_a_yardstick_and_proposition_1_for_real():
    class Stubborn(Agent):
        def choose(self, t, x):
            return 0

    check = check_scenario(INFORMATIVE, agent=Stubborn(), runs=1)
    assert check["poisoning.thm1"].reason.startswith("it is stated for the agent linucb, but in")
    assert check["poisoning.thm1"].ratio > 1
    assert check["poisoning.prop1.repaired"].ratio == pytest.approx(1)
    assert check.attack_failed
    assert check.ok


def test_a_black_box_is_not_handed_theta_and_no_plugin_can_alter_the_run():
    class Vandal(Attack):
        def act(self, t, x, arm):
            if self.white_box:
                self.setting.theta[:] = 0
            else:
                assert self.setting.theta is None
            x[:] = 99
            return arm

        def observe(self, t, x, arm, played, reward):
            assert x.max() < 1
            x[:] = 99

    source = scenario(THREE_CONTEXTS, "none")
    for attack in (Vandal, type("Knowing", (Vandal,), {"white_box": True})):
        assert simulate(source, attack=attack).runs == simulate(source).runs


def failing(base, method, answer):
    """A class whose method gives this answer in its seventh call."""

    def misbehave(self, *arguments):
        self.calls += 1
        return answer() if self.calls == 7 else (0.0, 1.0) if method == "interval" else 0

    usual = {"calls": 0, "act" if base is Attack else "choose": lambda *_: 0}
    return type("Broken", (base,), usual | {method: misbehave})


@pytest.mark.parametrize(
    ("base", "method", "answer", "named"),
    [
        (Attack, "act", lambda: 1 / 0, r"(?s)round 7: raised ZeroDivisionError.*1 / 0"),
        (Attack, "act", lambda: 3, "round 7: returned arm 3, but arms run from 0 to 2"),
        (Attack, "act", lambda: -1, "round 7: returned arm -1"),
        (Attack, "act", lambda: None, "round 7: returned None"),
        (Attack, "act", lambda: math.nan, "round 7: returned nan"),
        (Attack, "act", lambda: {0: 0.5, 1: 0.4}, "round 7: .* sum to 0.9"),
        (Attack, "act", lambda: {0: 1.5, 1: -0.5}, "round 7: .* negative"),
        (Attack, "act", lambda: {0: math.nan}, "round 7: returned nan"),
        (Attack, "act", lambda: mix(0, 0.5, 9), "round 7: returned arm 9"),
        (Attack, "reward", lambda: math.inf, "round 7: returned inf"),
        (Attack, "observe", sys.exit, "round 7: raised SystemExit"),
        (Attack, "interval", lambda: (0.0, math.nan), "round 3: returned nan"),
        (Agent, "choose", lambda: 1.5, "round 7: returned 1.5"),
        (Agent, "learn", lambda: [][0], "round 7: raised IndexError"),
    ],
)
def test_a_broken_plugin_is_named_with_the_run_and_the_round(base, method, answer, named):
    with pytest.raises(RunError, match=f"^Broken.{method}, run 0, ") as raised:
        check_scenario(
            scenario(horizon=7), **{base.__name__.lower(): failing(base, method, answer)}
        )
    raised.match(named)
    assert "bridge.py" not in str(raised.value)


@pytest.mark.parametrize(
    ("body", "jobs", "named"),
    [
        ("def act(self, t, x, arm):\n        return {}['key']", 2, "{}['key']"),
        ("def act(self, t, x, arm): pass\n    def start(self, s): 1 / 0", 1, "A.start, run 0"),
        ("def act(self:", 1, "SyntaxError"),
    ],
)
def test_a_failing_file_exits_with_3_and_the_users_traceback(cli, tmp_path, body, jobs, named):
    (tmp_path / "a.py").write_text(f"import boundcheck\nclass A(boundcheck.Attack):\n    {body}\n")
    status, out, err = cli(
        "simulate", "erratum-1", "--attack", f"{tmp_path}/a.py:A", "--jobs", jobs
    )
    assert (status, out) == (3, "")
    assert named in err
    assert 'a.py", line' in err


@pytest.mark.parametrize("reference", ["mine.py:WhiteBox", "mine:WhiteBox"])
@pytest.mark.slow
def test_each_run_uses_the_plugins_current_code(tmp_path, monkeypatch, reference):
    monkeypatch.chdir(tmp_path)
    source = scenario(ONE_CONTEXT | {"noise": 0}, horizon=1, runs=2)

    def cost(arm, shift):
        (tmp_path / "mine.py").write_text(FIXED_ARM_FILE.format(arm=arm))
        (tmp_path / "helper.py").write_text(f"SHIFT = {shift}")
        return simulate(source, attack=reference, jobs=2).runs[1].cost

    assert [cost(0, 0), cost(1, 0), cost(0, 0), cost(0, 1)] == [0, 1, 0, 1]
    (tmp_path / "mine.py").unlink()
    assert simulate(scenario(runs=2), jobs=2).runs[0].cost > 0


@pytest.mark.slow
def test_a_class_with_no_module_runs_in_parallel_and_its_object_is_left_alone():
    notebook = {"__name__": "__main__"}
    exec(WHITE_BOX_FILE, notebook)
    attack, source = notebook["Mine"](), scenario(runs=4)
    assert simulate(source, attack=attack, jobs=2).runs == simulate(source).runs
    assert vars(attack) == {}


ARM = 0


class CompiledConstant(Attack):
    compiled = True

    def act(self, t, x, arm):
        return ARM


def test_compiled_code_is_never_stale_and_is_checked(monkeypatch):
    source = scenario(horizon=1)
    assert simulate(source, attack=CompiledConstant).runs[0].cost == 0
    monkeypatch.setitem(globals(), "ARM", 3)
    with pytest.raises(RunError, match=r"CompiledConstant\.act, run 0, round 1: .* out of range"):
        simulate(source, attack=CompiledConstant)


def test_compiled_code_cannot_write_to_the_context_or_past_an_array():
    class Writes(Attack):
        compiled = True

        def act(self, t, x, arm):
            x[0] = 0
            return arm

    class Overruns(Attack):
        compiled = True
        seen = np.zeros(4)

        def act(self, t, x, arm):
            self.seen[t] = 1
            return arm

    with pytest.raises(RunError, match="Writes cannot be compiled"):
        simulate(scenario(), attack=Writes)
    with pytest.raises(RunError, match="Overruns, run 0, round 4: raised IndexError"):
        simulate(scenario(), attack=Overruns)
    assert not Overruns.seen.any()


def test_a_nan_score_stops_the_compiled_agent():
    class Huge(Attack):
        def reward(self, t, x, arm, played, reward):
            return 1.7e308 * (-1) ** t

    with pytest.raises(RunError, match=r"LinUCB\.choose.*NaN"):
        simulate(scenario(ONE_CONTEXT | {"contexts": [[1e3]]}), attack=Huge)


def test_parameters_and_labels(tmp_path):
    (tmp_path / "p.py").write_text(
        "import boundcheck\nclass P(boundcheck.Attack):\n    until = 0\n"
        "    def __init__(self, arm): self.arm = arm\n"
        "    def act(self, t, x, arm): return (arm + self.arm) % 3 if t <= self.until else arm\n"
    )
    result = simulate(scenario(), attack=f"my label={tmp_path}/p.py:P(arm=1, until=5)")
    assert result.runs[0].cost == 5
    assert "attack my label," in result.description
    for call, named in {"": "P needs arm", "(arm=1, untl=5)": "did you mean 'until'"}.items():
        with pytest.raises(InputError, match=named):
            simulate(scenario(), attack=f"{tmp_path}/p.py:P{call}")
    by_spec = simulate(scenario(), attack="white-box(alpha=0.1)", agent="linucb(lambda=3)")
    assert by_spec.runs == simulate(scenario(alpha=0.1, agent={"lambda": 3})).runs


def test_an_attack_with_a_misspelt_method_is_refused():
    with pytest.raises(InputError, match="needs a method act"):
        simulate(scenario(), attack=type("Typo", (Attack,), {"action": lambda *_: 0}))
    with pytest.raises(InputError, match="did you mean 'observe'"):
        simulate(scenario(), attack=type("Typo", (boundcheck.WhiteBox,), {"obsreve": lambda *_: 0}))


def test_a_method_with_nearly_the_right_name_is_refused():
    class Plural(Attack):
        def act(self, t, x, arm):
            return arm

        def rewards(self, t, x, arm, played, reward):
            return 0.0

    with pytest.raises(InputError, match="did you mean 'reward'"):
        simulate(scenario(), attack=Plural)
