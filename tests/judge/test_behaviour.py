"""A plug-in agent is covered by what it pulls, and a slip in it is named with its round."""

import re

import numpy as np
import pytest
from cases import ONE_CONTEXT, THREE_CONTEXTS, scenario
from sympy import Symbol

from boundcheck import Agent, Claim, InputError, LinUCB, Paper, check_scenario

SOURCE = scenario(THREE_CONTEXTS, alpha=0.3, agent={"lambda": 2.0}, runs=2)
THEOREM = "poisoning.thm1"
SLIPS = [
    "no root of the norm",
    "no root in the radius",
    "lambda as the inverse",
    "lambda left out",
    "the radius counts all rounds",
    "delta for delta/K",
    "V for its inverse",
    "elementwise square for the outer product",
    "one V for all arms",
    "b forgets",
    "learns the last context",
    "the bonus subtracted",
]


class Copy(Agent):
    """LinUCB, as someone would write it from the paper."""

    slip = ""
    constant = 0.0

    def start(self, s):
        prior = {"lambda as the inverse": 1 / s.lam, "lambda left out": 1}.get(self.slip, s.lam)
        self.V = np.tile(prior * np.eye(s.dim), (s.arms, 1, 1))
        self.b, self.N, self.last = np.zeros((s.arms, s.dim)), np.zeros(s.arms), None

    def indices(self, t, x):
        s, slip = self.setting, self.slip
        n = t if slip == "the radius counts all rounds" else self.N
        union = (1 if slip == "delta for delta/K" else s.arms) / s.delta
        growth = 2 * np.log(union) + s.dim * np.log(1 + n * s.L**2 / (s.dim * s.lam))
        root = growth if slip == "no root in the radius" else np.sqrt(growth)
        radius = self.constant or np.sqrt(s.lam) * s.S + s.R * root
        weights = np.linalg.inv(self.V) @ x
        square = (self.V @ x if slip == "V for its inverse" else weights) @ x
        bonus = radius * (square if slip == "no root of the norm" else np.sqrt(square))
        return (weights * self.b).sum(axis=1) + bonus * (-1 if slip == SLIPS[-1] else 1)

    def choose(self, t, x):
        return int(self.indices(t, x).argmax())

    def learn(self, t, x, arm, reward):
        if self.slip == "learns the last context":
            x, self.last = x if self.last is None else self.last, x
        gain = x * x * np.eye(len(x)) if self.slip.startswith("elementwise") else np.outer(x, x)
        self.V[slice(None) if self.slip == "one V for all arms" else arm] += gain
        self.b[arm] = reward * x + (0 if self.slip == "b forgets" else self.b[arm])
        self.N[arm] += 1


class Boasting(Copy):
    """Breaks ties the other way, and reports nonsense."""

    def choose(self, t, x):
        indices = self.indices(t, x)
        return int(np.flatnonzero(indices == indices.max())[-1])

    def interval(self, x, arm):
        return 100.0, 0.0


def test_a_plain_copy_of_linucb_gets_the_verdicts_of_linucb():
    ours, copy = check_scenario(SOURCE), check_scenario(SOURCE, agent=Copy)
    assert copy.declaration == ["Every pull is one that linucb could make."]
    assert len(ours.results) > 25
    for result in ours:
        assert copy[result.claim].verdict == result.verdict
        assert copy[result.claim].observed == pytest.approx(result.observed)
    assert copy[THEOREM].covered_runs == 2


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_caught_in_its_first_round(slip):
    wrong = []

    class Slipping(Copy):
        def start(self, setting):
            super().start(setting)
            self.right = Copy()
            self.right.setting = setting
            self.right.start(setting)

        def choose(self, t, x):
            arm, indices = super().choose(t, x), self.right.indices(t, x)
            if indices[arm] < indices.max() - 1e-6:
                wrong.append((t, arm, indices[arm], indices.argmax(), indices.max()))
            return arm

        def learn(self, t, x, arm, reward):
            super().learn(t, x, arm, reward)
            self.right.learn(t, x, arm, reward)

    check = check_scenario(SOURCE, agent=Slipping, overrides={"agent.slip": slip}, jobs=1)
    result = check[THEOREM]
    assert (result.verdict, check.ok) == ("inapplicable", True)
    named = (
        r"round (\d+) of run \d, arm (\d) \(index (\S+)\) is pulled where arm (\d) \(index (\S+)\)"
    )
    found = [float(each) for each in re.search(named, result.reason).groups()]
    assert found == pytest.approx(wrong[0], rel=1e-3)


def test_ties_may_go_either_way_and_lemmas_never_read_the_agents_own_estimates():
    own = {"id": "own", "statement": "estimate <= 2", "when": "every round", "failure": 0}
    check = check_scenario(SOURCE | {"conjecture": [own]}, agent=Boasting)
    assert check["poisoning.lemma1"].applicable_runs == 2
    assert check["poisoning.lemma1"].observed < 2
    assert check["poisoning.link.agent-width"].verdict == "holds"
    assert (check["own"].verdict, check["own"].observed) == ("refuted", 100)


def test_one_ruinous_run_in_many_is_enough():
    class Moody(Copy):
        def start(self, setting):
            super().start(setting)
            self.slip = SLIPS[-1] * (setting.rng.random() < 0.3)

    result = check_scenario(SOURCE, THEOREM, agent=Moody, runs=10, horizon=30).results[0]
    assert 5 < result.covered_runs < 10
    assert (result.verdict, result.applicable_runs) == ("inapplicable", 0)


@pytest.mark.parametrize(
    ("code", "declared", "is_as_declared", "covering"),
    [
        (1.0, "1", True, ["lemma1"]),
        (1.3, 1.3, True, ["lemma1"]),  # below omega(N) once an arm has a few pulls
        (1.3, "1", False, []),
        (0, "sqrt(lambda)*S + R*sqrt(2*log(K/delta) + d*log(1 + N_i*L^2/(d*lambda)))", True, None),
    ],
)
def test_the_declared_radius_and_the_theorems_are_judged_apart(
    code, declared, is_as_declared, covering
):
    source, claims = scenario(agent={"radius": declared}), ["thm1", "thm1.sharp", "lemma1"]
    check = check_scenario(
        source, [f"poisoning.{c}" for c in claims], agent=Copy, overrides={"agent.constant": code}
    )
    assert check.declaration[0].startswith("Every pull" if is_as_declared else "The agent departs")
    covered = [claim for claim in claims if check[f"poisoning.{claim}"].covered_runs]
    assert covered == (claims if covering is None else covering)


@pytest.mark.parametrize(("factor", "is_covered"), [(1, True), (1.01, False)])
def test_theorem_1_covers_a_constant_radius_of_omega_at_the_horizon(factor, is_covered):
    radius = factor * (1 + 0.1 * np.sqrt(2 * np.log(30) + np.log(301)))
    changes = {"agent.constant": float(radius), "agent.radius": float(radius)}
    result = check_scenario(scenario(), THEOREM, agent=Copy, overrides=changes).results[0]
    assert result.applicable_runs == is_covered
    assert ("from omega(N_i) to omega(T)" in result.reason) != is_covered


def test_a_radius_needs_an_agent_to_describe_and_is_not_taken_from_one_that_has_the_key():
    with pytest.raises(InputError, match="--agent or --log"):
        check_scenario(scenario(agent={"radius": 1}))
    with pytest.raises(InputError, match=r"agent\.radius: unknown name 'n_j'"):
        check_scenario(scenario(agent={"radius": "n_j"}), agent=Copy)
    keyed = type("Keyed", (Copy,), {"radius": 2.0})
    check = check_scenario(scenario(), THEOREM, agent=keyed, overrides={"agent.radius": 3.0})
    assert check.declaration == ["Every pull is one that linucb could make."]


class Ucb1(Agent):
    def start(self, setting):
        self.pulls, self.sums = np.zeros(setting.arms), np.zeros(setting.arms)

    def pull_index(self, t, x, arm):
        n = self.pulls[arm]
        return self.sums[arm] / n + np.sqrt(2 * np.log(t) / n) if n else np.inf

    def choose(self, t, x):
        return int(np.argmax([self.pull_index(t, x, arm) for arm in range(len(self.pulls))]))

    def learn(self, t, x, arm, reward):
        self.pulls[arm] += 1
        self.sums[arm] += reward


def test_a_papers_agent_opts_in_with_one_method():
    class Backwards(Ucb1):
        def choose(self, t, x):
            return 3 - t if t <= 3 else super().choose(t, x)

    claim = Claim(id="few", observed=Symbol("regret"), bound=50, failure=0.1, agents=["mine"])
    paper = Paper("note", "A note", [claim], agents={"mine": Ucb1})
    source = scenario(attack="none", agent={"kind": "mine"})
    for agent, covered in ((Backwards, 1), (Copy, 0)):
        assert (
            check_scenario(source, "few", papers=paper, agent=agent).results[0].covered_runs
            == covered
        )


def test_a_subclass_that_changes_its_radius_is_not_covered():
    class Narrow(LinUCB):
        def radius(self, arm):
            return 0.1

    assert check_scenario(scenario(), THEOREM, agent=Narrow).results[0].covered_runs == 0


class OwnGreedy(Agent):
    ridge = 0.0

    def start(self, setting):
        self.V = setting.per_arm(self.ridge * np.eye(setting.dim))
        self.b = setting.per_arm(np.zeros(setting.dim))

    def choose(self, t, x):
        return int(np.argmax([self.interval(x, arm)[0] for arm in range(len(x))]))

    def interval(self, x, arm):
        return float(x[arm] @ np.linalg.lstsq(self.V[arm], self.b[arm])[0]), 0.0

    def learn(self, t, x, arm, reward):
        self.V[arm] += np.outer(x[arm], x[arm])
        self.b[arm] += reward * x[arm]


def test_greedy_is_covered_in_the_same_way():
    options = {"horizon": 150, "runs": 1}
    ours, own = (check_scenario("greedy-cancel", agent=a, **options) for a in (None, OwnGreedy))
    assert [own[r.claim].verdict for r in ours] == [r.verdict for r in ours]
    assert own.declaration == ["Every pull is one that greedy could make."]
    ridged = check_scenario(
        "greedy-cancel", agent=OwnGreedy, overrides={"agent.ridge": 1.0}, **options
    )
    assert ridged["greedy.regret"].covered_runs == 0


class OwnUcbGlm(Agent):
    """For one constant context, where the likeliest score is the logit of the mean reward."""

    forced_pulls = 0
    factor = 2

    def start(self, setting):
        self.pulls, self.sums = np.zeros(setting.arms), np.zeros(setting.arms)

    def choose(self, t, x):
        s = self.setting
        if t <= s.arms * self.forced_pulls:
            return (t - 1) % s.arms
        growth = 2 * np.log(s.arms / s.delta) + np.log(1 + self.pulls / s.lam)
        widths = self.factor * s.R / s.link.c * np.sqrt(growth / self.pulls)
        return int(np.argmax(np.log(self.sums / (self.pulls - self.sums)) + widths))

    learn = Ucb1.learn


def test_ucb_glm_is_covered_in_the_same_way():
    environment = ONE_CONTEXT | {"link": "logistic", "noise": 0.02, "theta": [[1], [0.1], [0.5]]}
    source = scenario(environment | {"S": 2}, agent={"kind": "ucb-glm", "forced_pulls": 4})
    for changes, covered in (({}, 1), ({"agent.factor": 1}, 0)):
        check = check_scenario(source, agent=OwnUcbGlm, overrides=changes)
        assert check["poisoning.thm3"].covered_runs == covered
