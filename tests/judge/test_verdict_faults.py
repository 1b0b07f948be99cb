"""Wrong verdicts that arose where two features meet, each with its right result."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from cases import GLM_AGENT, ONE_CONTEXT, ROOT, THREE_CONTEXTS, scenario

import boundcheck
from boundcheck import (
    Agent,
    Attack,
    Claim,
    InputError,
    LinUCB,
    Ridge,
    RunError,
    check_scenario,
    compare,
    simulate,
)

TWO_ARMS = scenario(ONE_CONTEXT | {"theta": [[0.1], [1.0]]}, "none", horizon=100)
SHARED = {"kind": "smoothed", "theta": [0.6, 0.8], "arms": 3, "sigma": 0.2, "noise": 0.1}
SEVEN_ARMS = ONE_CONTEXT | {"theta": [[0.1 * arm] for arm in range(1, 8)]}
z, y = sp.symbols("z y")


def judged(statement, source=None, options=None, **keys):
    keys = keys if "kind" in keys else {"failure": 0} | keys
    source = (source or scenario()) | {"conjecture": [{"id": "c", "statement": statement} | keys]}
    return check_scenario(source, "c", jobs=1, **options or {})["c"]


@pytest.mark.parametrize(
    ("source", "option"),
    [
        (scenario(agent={"warm_start": 100_000}, runs=14), "agent.warm_start"),
        (scenario(agent={"warm_start": 1}), "agent.warm_start"),
        (scenario(agent=GLM_AGENT | {"warm_start": 1}), "agent.warm_start"),
        (scenario(SHARED, "none", agent={"kind": "greedy", "q": 1}), "agent.q"),
    ],
)
def test_a_claim_does_not_apply_under_an_option_that_its_paper_lacks(source, option):
    results = check_scenario(source, jobs=1).results
    assert {result.verdict for result in results} == {"inapplicable"}
    assert all(option in result.reason for result in results)


def test_a_warm_start_fits_in_the_history_of_a_curved_link():
    agent = GLM_AGENT | {"warm_start": 3}
    source = scenario(THREE_CONTEXTS | {"link": "logistic"}, "none", agent=agent, horizon=1)
    assert simulate(source).runs[0].pulls == [1, 0, 0]


MODULE_RNG = np.random.default_rng(0)


class Uniform(Agent):
    def choose(self, t, x):
        return int(self.rng.random() < 0.5)


class MakesItInInit(Uniform):
    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)


class MakesItInStart(Uniform):
    def start(self, setting):
        self.rng = np.random.RandomState(0)


class Unseeded(Uniform):
    def start(self, setting):
        self.rng = random.Random()


class SeedsNumPy(Uniform):
    def start(self, setting):
        np.random.seed(0)
        self.rng = np.random


class UsesNumPy(Agent):
    def choose(self, t, x):
        return np.random.randint(2)


class UsesRandom(Agent):
    def choose(self, t, x):
        return random.randrange(2)


class UsesTheModules(Agent):
    def choose(self, t, x):
        return int(MODULE_RNG.integers(2))


class CompiledUsesNumPy(Agent):
    compiled = True
    choose = UsesNumPy.choose


@pytest.mark.parametrize(
    "agent",
    [
        *(MakesItInInit, MakesItInStart, Unseeded, SeedsNumPy),
        *(UsesNumPy, UsesRandom, UsesTheModules, CompiledUsesNumPy),
    ],
)
def test_a_plugins_own_generator_gives_independent_runs_that_the_seed_repeats(agent):
    def pulls(seed):
        runs = simulate(TWO_ARMS, agent=agent, runs=20, seed=seed, jobs=1).runs
        return [run.target_pulls for run in runs]

    assert pulls(1) == pulls(1) != pulls(2)
    assert 3 < np.std(pulls(1)) < 8  # a fair coin's is 5
    result = judged("target_pulls <= 50", TWO_ARMS, {"agent": agent, "runs": 60}, failure=0.05)
    assert (result.verdict, result.violations < 45) == ("refuted", True)


def test_the_callers_own_random_state_is_left_alone():
    np.random.seed(3)
    expected = np.random.random(2).tolist()
    np.random.seed(3)
    first = np.random.random()
    simulate(TWO_ARMS, agent=UsesNumPy, runs=2, jobs=1)
    assert [first, np.random.random()] == expected


class FromATable(Agent):
    def choose(self, t, x):
        return int(self.table[t - 1])


class DrawsInInit(FromATable):
    def __init__(self):
        self.table = np.random.randint(2, size=100)


class DrawsInStart(FromATable):
    def start(self, setting):
        self.rng = np.random.default_rng(0)
        self.table = self.rng.integers(2, size=100)


class SeedsInRoundOne(Agent):
    def choose(self, t, x):
        if t == 1:
            np.random.seed(0)
        return np.random.randint(2)


@pytest.mark.parametrize("agent", [DrawsInInit, DrawsInStart, SeedsInRoundOne])
def test_no_verdict_rests_on_runs_that_share_a_plugins_draws(agent):
    with pytest.raises(InputError, match=r"setting\.rng"):
        judged("target_pulls <= 50", TWO_ARMS, {"agent": agent, "runs": 5}, failure=0.5)


def own(name, observables, bound=1):
    return Claim(id=name, observed=z, bound=bound, failure=0, observables=observables)


def test_each_claim_uses_its_own_observables():
    claims = [
        own("small", {"z": lambda rounds: rounds["y"], "y": lambda _: 0.5}),
        own("large", {"z": lambda rounds: rounds["y"], "y": lambda _: 2.0}),
    ]
    for ordered in (claims, claims[::-1]):
        check = check_scenario(scenario(), ordered, jobs=1)
        assert (check["small"].observed, check["large"].observed) == (0.5, 2.0)


def test_the_keys_of_sums_are_private_to_an_observable():
    def times(factor):
        return lambda rounds: rounds.sum_through("noise", factor + 0 * rounds["t"])

    both = replace(own("both", {"z": times(1), "y": times(2)}), observed=z + y)
    check = check_scenario(scenario(), [both, "poisoning.link.noise"], jobs=1)
    assert check["both"].observed == 900
    assert check["poisoning.link.noise"].violations == 0


@pytest.mark.parametrize(
    ("measure", "named"),
    [
        (lambda r: r.sum_through("s", r["t"]) + r.sum_through("s", -r["t"]), "two sums"),
        (lambda r: r["M"] if r["t"][0] > 1 else 0 * r["t"], "missed the rounds"),
        (lambda _: sys.exit(), "SystemExit"),
    ],
)
def test_an_observable_that_would_be_wrong_is_an_error(measure, named):
    with pytest.raises(RunError, match=named):
        check_scenario(scenario(horizon=200_000), own("c", {"z": measure}), jobs=1)


ELLIPSOID = "Q_recursion <= (sqrt(lambda)*S + R*sqrt(LD + 2*log(K/delta)))**2"


def test_the_confidence_ellipsoid_holds_with_no_attack():
    source = scenario(attack="none", runs=29)
    assert judged(ELLIPSOID, source, failure="delta", when="every round").verdict == "holds"


@pytest.mark.parametrize(
    ("source", "statement"),
    [
        (scenario(SHARED, "none"), ELLIPSOID),
        (scenario(SHARED, "none"), "LD <= 1"),
        (scenario(attack="none", agent={"warm_start": 5}), ELLIPSOID),
    ],
)
def test_a_recursion_over_an_arms_pulls_does_not_apply_if_its_estimate_has_other_samples(
    source, statement
):
    assert judged(statement, source, when="every round").verdict == "inapplicable"


@pytest.mark.parametrize("warm_start", [0, 4])
def test_a_shared_theta_has_one_determinant_that_counts_every_sample(warm_start):
    seen = []

    class Recording(LinUCB):
        def learn(self, t, x, arm, reward):
            seen.append(x[arm])
            super().learn(t, x, arm, reward)

    source = scenario(SHARED, "none", agent={"warm_start": warm_start}, horizon=50)
    claim = own("c", {"z": lambda rounds: rounds["log_det"]})
    observed = check_scenario(source, claim, agent=Recording, jobs=1)["c"].observed
    samples = np.array(seen[:-1])
    assert observed == pytest.approx(np.linalg.slogdet(np.eye(2) + samples.T @ samples)[1])


@pytest.mark.parametrize(
    ("claim", "agent"), [("lemma3", {}), ("lemma7", GLM_AGENT | {"forced_pulls": 2})]
)
def test_a_lemma_about_the_users_own_widths_is_not_shown_as_printed(claim, agent):
    attack = f"{ROOT}/examples/narrow_widths.py:Narrow(scale=0.001)"
    source = scenario(attack="black-box", agent=agent, runs=14)
    [result] = check_scenario(source, f"poisoning.{claim}", attack=attack, jobs=1).results
    assert (result.verdict, result.provenance) == ("refuted", "conjecture")
    assert "own widths" in result.caveat


def test_a_plain_python_plugin_may_report_an_infinite_width():
    source = scenario(THREE_CONTEXTS, "black-box", agent=GLM_AGENT)
    same = type("Same", (boundcheck.BlackBox,), {})
    [result] = check_scenario(source, "poisoning.lemma6", attack=same, jobs=1)
    assert (result.observed is not None, result.unexpected) == (True, False)


@pytest.mark.parametrize(
    "keys", [{"failure": 0.3}, {"failure": 0.1}, {"failure": 0.9}, {"kind": "expectation"}]
)
def test_automatic_runs_are_enough_to_refute(keys):
    statement = "cost <= 0" if "failure" in keys else "target_pulls + non_target_pulls <= 0.9*T"
    keys = keys if "failure" in keys else keys | {"range": [0, "T"]}
    assert judged(statement, scenario(runs="auto", horizon=30), **keys).verdict == "refuted"


class SeldomRuinous(Agent):
    def start(self, setting):
        self.arm = int(setting.rng.random() >= 0.004)

    def choose(self, t, x):
        return self.arm


@pytest.mark.parametrize(
    "change", [{"link": "1000*z"}, {"theta": [[100.0], [1000.0]], "S": 1}], ids=["link", "small S"]
)
def test_the_range_of_regret_is_one_that_no_run_can_leave(change):
    """The true mean is 72."""
    source = TWO_ARMS | {"environment": TWO_ARMS["environment"] | change, "horizon": 20}
    options = {"agent": SeldomRuinous, "runs": 40}
    assert judged("regret <= 10", source, options, kind="expectation").verdict == "inconclusive"


@pytest.mark.parametrize(("statement", "failure"), [("100*cost >= 1", 0), ("100*cost >= 0.5", 0.5)])
def test_a_lower_bound_is_not_taken_for_an_event(statement, failure):
    least = min(run.cost for run in simulate(scenario(runs=9)).runs)
    assert judged(statement, scenario(runs=9), failure=failure).observed == 100 * least


@pytest.mark.parametrize("method", ["__init__", "start"])
def test_a_plugin_that_exits_is_a_failed_run(method):
    quitter = type("Quitter", (Attack,), {method: lambda *_: sys.exit(), "act": lambda *_: 0})
    with pytest.raises(RunError, match="SystemExit"):
        simulate(scenario(), attack=quitter)


def test_a_scenario_keeps_its_lists_when_its_own_attack_has_an_option():
    source = scenario(claims=["poisoning.link.cost"], expect_refuted=["poisoning.thm1.pulls"])
    source["attack"]["shift"] = 0.001
    check = check_scenario(source, jobs=1)
    assert [(result.claim, result.expected) for result in check.results] == [
        ("poisoning.link.cost", False),
        ("poisoning.thm1.pulls", True),
    ]


class NewEstimator(LinUCB):
    def start(self, setting):
        super().start(setting)
        self.estimator = Ridge(setting)


class Restarting(LinUCB):
    def learn(self, t, x, arm, reward):
        if t == 100:
            self.estimator = Ridge(self.setting)
        self.estimator.update(x, arm, reward)


class GrowingRadius(LinUCB):
    t = 0

    def radius(self, arm):
        return np.sqrt(1 + self.t)

    def learn(self, t, x, arm, reward):
        self.t = t
        super().learn(t, x, arm, reward)


@pytest.mark.parametrize("environment", [ONE_CONTEXT, SEVEN_ARMS], ids=["K=3", "K=7"])
@pytest.mark.parametrize("agent", [NewEstimator, Restarting, GrowingRadius])
def test_a_subclass_of_linucb_behaves_as_written(agent, environment):
    class AsWritten(agent):
        def choose(self, t, x):
            arms, ridge = range(self.setting.arms), self.estimator
            return np.argmax(
                [ridge.predict(x, i) + self.radius(i) * ridge.norm(x, i) for i in arms]
            )

    source = scenario(environment, "none")
    assert simulate(source, agent=agent).runs == simulate(source, agent=AsWritten).runs


def test_a_subclass_of_the_black_box_attack_has_its_present_radius():
    class Growing(boundcheck.BlackBox):
        t = 0

        def radius(self, arm):
            return 1.0 + self.t

        def observe(self, t, x, arm, played, reward):
            self.t = t
            super().observe(t, x, arm, played, reward)

    source, statement = scenario(SEVEN_ARMS), "attacker_width == t*attacker_norm"
    assert judged(statement, source, {"attack": Growing}, when="every round").violations == 0


def test_thompson_sampling_draws_a_shared_theta_once_a_round():
    """Of two arms with nearly the same context, one draw picks the better once theta > 0."""
    environment = {"kind": "smoothed", "theta": [1.0], "sigma": 0, "means": [[0.9], [1.0]]}
    source = scenario(environment, "none", agent={"kind": "lints"}, horizon=1000, runs=10)
    assert np.mean([run.pulls[0] for run in simulate(source, jobs=1).runs]) < 3


@pytest.mark.parametrize("attack", ["white-box", "black-box"])
@pytest.mark.parametrize(
    "overrides",
    [
        {"attack.alpha": 1e-7},
        {"environment.contexts": [[1e10]]},
        {"environment.contexts": [[1e15]], "environment.noise": 0},
        {"environment.theta": [[1e-12], [1e-13], [9e-13]], "environment.noise": 1e-13},
    ],
    ids=str,
)
def test_rounding_at_an_extreme_scale_refutes_no_true_claim(attack, overrides):
    source = scenario(attack=attack, agent={"delta": 1e-9}, horizon=3000)
    check = check_scenario(source, overrides=overrides, jobs=1)
    assert [result.claim for result in check.results if result.violations] == []


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_a_conjectures_rounding_is_in_its_own_unit(unit):
    theta = unit * np.array(THREE_CONTEXTS["theta"])
    source = scenario(THREE_CONTEXTS | {"theta": theta, "noise": 0.1 * unit}, alpha=0.3)
    assert judged("bias == 0", source, when="every round").violations == 0
    assert judged("noise_energy <= T*R**2/2", source).violations == 1


def test_a_bound_below_the_rounding_of_its_terms_is_not_supported():
    source = scenario(ONE_CONTEXT | {"contexts": [[1e10]]}, "none", runs=29)
    result = judged("abs(reward - mean) <= 1e-3", source, where="is_pulled == 1")
    assert (result.verdict, "rounding" in result.reason) == ("vacuous", True)


@pytest.mark.slow
def test_a_hundred_million_rounds_keep_an_identity():
    environment = ONE_CONTEXT | {"theta": [[0.9], [1.0]]}
    source = scenario(environment, "none", agent={"kind": "epsilon-greedy", "epsilon": 1})
    result = judged("regret == 0.1*non_target_pulls", source, {"horizon": 10**8})
    assert result.observed == pytest.approx(result.bound, rel=1e-14)


@pytest.mark.parametrize("horizon", [720, 1000])
def test_no_number_of_runs_supports_a_tiny_failure_rate(horizon):
    result = judged("cost <= 100", scenario(horizon=horizon, runs=30), failure="exp(-T)")
    assert (result.verdict, "no number of runs" in result.reason) == ("inconclusive", True)
    assert judged("cost <= 0", scenario(horizon=horizon), failure="exp(-T)").verdict == "refuted"


@pytest.mark.parametrize(
    "keys", [{"where": "sqrt(1 - T) > 0"}, {"trivial": "sqrt(1 - T)"}, {"scale": "-T"}], ids=str
)
def test_a_part_of_a_claim_that_makes_no_sense_is_an_error(keys):
    with pytest.raises((InputError, RunError), match=r"not a number|below 0"):
        judged("cost <= 100", **keys)


def test_a_hypothesis_that_is_not_a_number_is_not_met():
    assert judged("cost <= 100", assume="sqrt(1 - T) != 1").verdict == "inapplicable"


def test_a_round_is_picked_in_spite_of_rounding():
    result = judged("cost <= 0", where="t == 0.07*T", when="every round")
    assert (result.verdict, result.round) == ("refuted", 21)


def test_an_infinite_lower_bound_says_nothing():
    assert judged("reward >= -exp(T**2)", scenario(runs=29)).verdict == "vacuous"


def test_an_unknown_name_in_a_premise_is_named():
    premise = Claim(id="premise", observed=sp.Symbol("cots"), bound=5, failure=0)
    claim = Claim(id="c", observed=sp.Symbol("cost"), bound=5, failure=0, given=[premise])
    with pytest.raises(InputError, match="unknown name 'cots'"):
        check_scenario(scenario(), claim)


def test_a_check_can_be_gone_through():
    check = check_scenario(scenario(), jobs=1)
    assert list(check) == check.results
    assert ("poisoning.thm1" in check, "poisoning.thm9" in check) == (True, False)


@pytest.mark.parametrize("command", [simulate, check_scenario, compare])
def test_every_title_shows_the_arms_and_the_dimension(command):
    assert "K = 3, d = 2" in command(scenario(THREE_CONTEXTS), jobs=1).render().splitlines()[0]


@pytest.mark.parametrize(("draws", "is_refused"), [(1, False), (100, True)])
def test_another_threads_draw_is_not_blamed_on_a_constructor(draws, is_refused):
    """A Dask worker plays in one thread, while its others now and then use `random`."""
    is_drawn = iter([True] * draws)

    class Interrupted(Attack):
        def __init__(self):
            if next(is_drawn, False):
                random.random()

        def act(self, t, x, arm):
            return arm

    with ThreadPoolExecutor(1) as beside:
        played = beside.submit(simulate, TWO_ARMS, attack=Interrupted, runs=1, jobs=1)
    assert ("draws random numbers" in str(played.exception())) == is_refused
    assert is_refused or played.result().runs[0].cost == 0
