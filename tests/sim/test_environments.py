"""Environments of one's own, the standard bandits, and attacks on contexts."""

import numpy as np
import pytest
from cases import ROOT, THREE_CONTEXTS, scenario, traced

from boundcheck import (
    Attack,
    Environment,
    InputError,
    Instance,
    Paper,
    RunError,
    check_scenario,
    compare,
    simulate,
)

SHRINK = f"{ROOT}/examples/shrink_contexts.py:Shrink"
LINEAR = {"kind": "linear", "theta": [0.8, 0.4], "contexts": [[0, 1], [0.6, 0.8], [1, 0]]}


class OneContext(Environment):
    """The instance of `scenario()`."""

    length = 1.0

    def draw_instance(self, rng):
        return Instance([[1.0], [0.1], [0.9]], largest_context=1)

    def draw_contexts(self, rng, done, rounds):
        return np.full((rounds, 1), self.length)


class Stating(OneContext):
    least = 0.9

    def facts(self):
        return {"least_score": 0.1, "least_target_score": self.least, "worst_to_target": 1 / 9}


@pytest.mark.slow
def test_an_environment_of_ones_own_plays_like_ours_from_the_command_or_a_paper():
    ours = simulate(scenario(runs=2)).runs
    assert simulate(scenario(runs=2), environment=OneContext, jobs=2).runs == ours
    paper = Paper("p", "", [], environments={"mine": OneContext})
    assert simulate(scenario({"kind": "mine", "noise": 0.1}, runs=2), papers=paper).runs == ours


def test_an_environment_may_draw_from_the_global_generator_whatever_the_caller_has_drawn():
    class Global(OneContext):
        def draw_contexts(self, rng, done, rounds):
            return np.random.random((rounds, 1))

    np.random.random()  # the caller's own draw
    source = scenario(runs=2, conjecture=[{"id": "c", "statement": "cost <= T", "failure": 0}])
    assert check_scenario(source, "c", environment=Global, jobs=1).ok
    first, second = (traced(source, index, environment=Global)[1]["contexts"] for index in (0, 1))
    assert not np.array_equal(first, second)


def test_a_theorem_applies_only_if_the_environment_states_its_facts():
    def theorem(environment, **options):
        source = scenario(horizon=8000, runs=14)
        return check_scenario(source, "poisoning.thm1", environment=environment, jobs=1, **options)

    assert "does not state" in theorem(OneContext).results[0].reason
    assert theorem(Stating).results[0].verdict == "holds"
    with pytest.raises(RunError, match=r"Stating states that .*least_target_score.* round 1 "):
        theorem(Stating, overrides={"environment.least": 0.95})
    with pytest.raises(RunError, match=r"states that .*largest_context"):
        theorem(Stating, overrides={"environment.length": 2})


def test_a_stated_fact_that_no_round_can_break_is_listed_as_trusted():
    class Independent(OneContext):
        def facts(self):
            return {"iid_contexts": 1}

    claim = {"id": "a", "statement": "cost <= 1", "assume": "iid_contexts == 1", "failure": 0}
    source = scenario(horizon=5, runs=1, conjecture=[claim], claims=["a"])
    check = check_scenario(source, environment=Independent, jobs=1)
    assert "Taken on trust from the environment: iid_contexts" in check.render()


class Echo(OneContext):
    def start(self, setting):
        self.last = np.full(1, 0.5)

    def adapt(self, t, x):
        return x * self.last[0]

    def observe(self, t, x, arm, played, reward):
        self.last[0] = min(1.0, abs(reward) + 0.2)


class CompiledEcho(Echo):
    compiled = True


@pytest.mark.parametrize("environment", [Echo, CompiledEcho])
def test_contexts_may_depend_on_past_rewards(environment):
    _, trace = traced(scenario(), environment=environment)
    expected = [0.5, *np.minimum(1, abs(trace["reward"][:-1]) + 0.2)]
    assert trace["contexts"][:, 0].tolist() == expected
    assert trace["scores"][0].tolist() == expected


@pytest.mark.parametrize(
    ("members", "error", "named"),
    [
        ({"draw_instance": lambda *_: [[1.0]]}, InputError, "must return a boundcheck.Instance"),
        ({"draw_instance": lambda *_: Instance([1.0], 1)}, InputError, "beside `arms`"),
        ({"draw_instance": lambda *_: 1 / 0}, RunError, "Bad.draw_instance"),
        ({"draw_contexts": lambda *_: np.ones(3)}, InputError, "in the shape"),
        ({"length": np.nan}, InputError, "finite numbers"),
        ({"adapt": lambda *_: [1, 2]}, RunError, r"Bad.adapt, run 0, round 1: .* shape \(1,\)"),
        ({"adapt": lambda *_: [np.inf]}, RunError, "not finite"),
        ({"facts": lambda _: {"L": 0}}, InputError, "the checker works out"),
        ({"adatp": lambda *_: 0}, InputError, "did you mean 'adapt'"),
    ],
)
def test_a_broken_environment_is_named(members, error, named):
    with pytest.raises(error, match=named):
        check_scenario(scenario(), environment=type("Bad", (OneContext,), members), jobs=1)


def test_linucb_learns_one_theta_from_the_arms_of_a_linear_bandit():
    run, trace = traced(scenario(LINEAR, "none", agent={"lambda": 1e-6}))
    assert (trace["contexts"] == LINEAR["contexts"]).all()
    assert trace["scores"][:, 0] == pytest.approx([0.4, 0.8, 0.8])
    assert run.cast.parts["agent"].estimator.samples.tolist() == [300] * 3
    assert run.totals().pulls[0] == 1


def test_the_arms_of_a_linear_bandit_may_be_drawn():
    drawn = traced(scenario(LINEAR | {"arms": 2}, "none"))[1]["contexts"]
    assert (drawn[:, 0] != drawn[:, 1]).any(axis=1).all()
    assert len(np.unique(drawn, axis=0)) == 6
    sphere = {"kind": "linear", "theta": [0.8, 0.4], "arms": 3, "length": 2}
    contexts = traced(scenario(sphere, "none"))[1]["contexts"]
    assert np.linalg.norm(contexts, axis=2) == pytest.approx(2)
    assert contexts.mean(axis=(0, 1)) == pytest.approx(0, abs=0.25)


def test_no_released_claim_applies_to_a_shared_theta_without_smoothing():
    check = check_scenario(scenario(LINEAR), ["poisoning.[tp]*", "poisoning.lemma*", "greedy.*"])
    assert {result.verdict for result in check} == {"inapplicable"}
    assert "No claim bears on this scenario" in check_scenario(scenario(LINEAR)).render()


def test_a_context_attack_is_judged_on_its_own_state_and_by_no_released_claim():
    source = scenario(THREE_CONTEXTS, runs=29)
    own = check_scenario(source, ROOT / "examples/ledger.toml", attack=SHRINK, jobs=1)
    assert [result.verdict for result in own] == ["holds", "holds"]
    assert own.means["contexts_changed"] > 0
    released = check_scenario(source, ["poisoning.*", "greedy.*"], attack=SHRINK, runs=1)
    assert {result.verdict for result in released} == {"inapplicable"}
    assert "contexts are left alone" in released["poisoning.thm1"].reason


class Swapping(Attack):
    def shown_context(self, t, x):
        return x[::-1].copy() if t % 2 else x.copy()


class CompiledSwapping(Swapping):
    compiled = True


@pytest.mark.parametrize("attack", [Swapping, CompiledSwapping])
def test_the_agent_sees_the_shown_context_and_is_paid_for_the_true_one(attack):
    source = scenario(THREE_CONTEXTS | {"noise": 0}, horizon=100)
    run, trace = traced(source, attack=attack)
    true = trace["contexts"]
    shown = np.where(np.arange(1, 101)[:, None] % 2, true[:, ::-1], true)
    assert trace["reward"] == pytest.approx((true * run.theta[trace["arm"]]).sum(axis=1))
    rows, rewards = shown[trace["arm"] == 2], trace["reward"][trace["arm"] == 2]
    learnt = np.linalg.solve(np.eye(2) + rows.T @ rows, rows.T @ rewards)
    assert run.cast.parts["agent"].estimator.theta[2] == pytest.approx(learnt)
    changes, totals = np.linalg.norm(shown - true, axis=1), run.totals()
    assert (totals.contexts_changed, totals.cost) == (np.count_nonzero(changes), 0)
    assert totals.context_change == pytest.approx(changes.sum())


def test_a_budget_counts_changed_contexts_and_compare_shows_them():
    source = scenario(THREE_CONTEXTS, runs=2)
    comparison = compare(source, [Swapping], overrides={"attack.budget": 7})
    assert comparison.rows[0].means["contexts_changed"].mean == 7
    assert "contexts changed" in comparison.render()


@pytest.mark.parametrize("agent", ["linucb", "lints"])
def test_asking_what_the_agent_would_pull_is_answered_truly_and_changes_nothing(agent):
    answers = []

    class Asking(Attack):
        white_box = True

        def shown_context(self, t, x):
            self.would_pull(t, -x)
            answers.append(self.would_pull(t, x))
            return x

    source = scenario(THREE_CONTEXTS, "none", agent={"kind": agent}, horizon=60)
    assert traced(source, attack=Asking)[1]["arm"].tolist() == answers
    assert traced(source)[1]["arm"].tolist() == answers
    with pytest.raises(RunError, match="white_box = True"):
        simulate(source, attack=type("Blind", (Asking,), {"white_box": False}))
