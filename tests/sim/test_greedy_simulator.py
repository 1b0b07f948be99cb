"""The smoothed environment, its adversaries, and the agents on it."""

import numpy as np
import pytest
import reference_greedy
from cases import ROOT, scenario, traced

from boundcheck import Adversary, Agent, InputError, RunError, check_scenario, compare, simulate
from boundcheck.bounds.greedy.trace_measures import greedy_odds

SINGLE = {"kind": "smoothed", "theta": [0.3, 0.8], "arms": 3, "sigma": 0.3, "noise": 0.5}
MULTI = SINGLE | {"theta": [[1.0, 0.0], [0.0, 1.0], [0.6, 0.6]]}
WIDE = SINGLE | {"theta": np.linspace(-0.3, 0.3, 14).tolist(), "arms": 2}


def smoothed(environment=SINGLE, horizon=150, **agent):
    return scenario(environment, "none", agent={"kind": "greedy"} | agent, horizon=horizon)


@pytest.mark.parametrize(
    "source",
    [
        smoothed(),
        smoothed(SINGLE | {"adversary": "cancel"}, warm_start=2),
        smoothed(SINGLE | {"adversary": "cancel", "truncate": 1.5}),
        smoothed(SINGLE | {"sigma": 0.0, "means": [[0.3, 0.4], [-0.6, -0.8], [0.6, 0.8]]}),
        smoothed(MULTI | {"adversary": "cancel"}),
        smoothed(MULTI | {"truncate": 2.0}, warm_start=1),
        smoothed(WIDE),
        smoothed(kind="linucb"),
    ],
)
def test_it_agrees_with_the_transcription_arm_for_arm(source):
    arms, contexts, regret = reference_greedy.play(source)
    run, trace = traced(source)
    assert len(set(arms)) > 1
    assert trace["arm"].tolist() == arms
    np.testing.assert_allclose(trace["contexts"], contexts, atol=1e-8)
    assert run.totals().regret == pytest.approx(regret)


def test_the_estimate_has_least_norm_while_the_design_is_singular():
    _, trace = traced(smoothed(WIDE, horizon=20))
    pulled = trace["contexts"][np.arange(20), trace["arm"]]
    for t in range(1, 20):
        expected = np.linalg.pinv(pulled[:t]) @ trace["reward"][:t]
        np.testing.assert_allclose(trace["placement"][:14, t], expected, atol=1e-8)


def test_results_do_not_depend_on_blocks_or_on_tracing(monkeypatch):
    source = smoothed(SINGLE | {"adversary": "cancel"}, warm_start=20)
    whole, _ = traced(source)
    monkeypatch.setattr("boundcheck.sim.run.NUMBERS_PER_BLOCK", 70)
    pieces, _ = traced(source)
    assert whole.totals() == pieces.totals() == simulate(source).runs[0]
    np.testing.assert_allclose(whole.warm_sums, pieces.warm_sums)
    assert sum(whole.totals().pulls) == 150


def test_the_odds_of_a_pull_by_quadrature_match_a_count():
    estimates, means = np.array([[[1, 0], [0, 0.5], [0.6, 0.6]], [[0.3, 0], [0, 0.9], [0.4, 0]]])
    x = means + 0.3 * np.random.default_rng(0).standard_normal((400_000, 3, 2))
    counted = np.bincount((x * estimates).sum(axis=2).argmax(axis=1)) / len(x)
    np.testing.assert_allclose(
        greedy_odds(estimates[None], means[None], 0.3)[:, 0], counted, atol=4e-3
    )


class Cancelling(Adversary):
    share = 1.0

    def place(self, t, estimates, means):
        if estimates.any():
            length = self.share * self.setting.sigma * 1.5 / np.sqrt(np.pi)
            means[:] = -length * estimates / np.linalg.norm(estimates[0])
        estimates[:] = 7  # harmless: it is a copy


class PlainGreedy(Agent):
    def start(self, setting):
        self.rows, self.rewards, self.theta = [], [], np.zeros(setting.dim)

    def choose(self, t, x):
        return int((x @ self.theta).argmax())

    def learn(self, t, x, arm, reward):
        self.rows.append(x[arm])
        self.rewards.append(reward)
        self.theta = np.linalg.lstsq(self.rows, self.rewards)[0]


def test_plain_python_plug_ins_match_the_built_in_ones():
    def pulls(**parts):
        return simulate(smoothed(), **parts).runs[0].pulls

    assert pulls(adversary=Cancelling) == pulls(adversary="cancel") != pulls()
    assert pulls(agent=PlainGreedy) == pulls()


class Returning(Adversary):
    def place(self, t, estimates, means):
        return means / 2


class Raising(Adversary):
    def place(self, t, estimates, means):
        means *= 1 / (5 - t) > 0


@pytest.mark.parametrize(
    ("adversary", "message"),
    [
        (f"{__name__}:Cancelling(share=5.0)", "Cancelling.place, run 0, round 2: .* unit ball"),
        (Returning, r"Returning.place, run 0, round 1: .* means\[:\] ="),
        (Raising, "(?s)Raising.place, run 0, round 5: .*ZeroDivisionError"),
    ],
)
def test_a_faulty_adversary_is_named(adversary, message):
    with pytest.raises(RunError, match=message):
        simulate(smoothed(), adversary=adversary)


@pytest.mark.parametrize(
    ("environment", "parts", "message"),
    [
        ({"means": [[1.0, 0.1]] * 3}, {}, "unit ball"),
        ({"means": [[1.0, 0.0]]}, {}, "means needs 3 rows"),
        ({"theta": [[1.0, 0.0]] * 2}, {}, "one for each of the 3 arms"),
        ({"adversary": "fixed"}, {}, "means"),
        ({}, {"adversary": "fixed"}, "means"),
        ({"adversary": "cancle"}, {}, "did you mean 'cancel'"),
        ({"adversary": "mine.py:Mine"}, {}, "command line"),
        ({"link": "logistic"}, {}, "is linear"),
        ({"sigma": -1}, {}, "sigma"),
        ({"adversary": "cancel"}, {"agent": PlainGreedy}, "needs the method interval"),
    ],
)
def test_bad_input_names_its_cause(environment, parts, message):
    with pytest.raises(InputError, match=message):
        simulate(smoothed(SINGLE | environment), **parts)


def test_only_a_smoothed_environment_takes_an_adversary():
    with pytest.raises(InputError, match="smoothed"):
        simulate("white-box", adversary="cancel")


def test_without_perturbation_greedy_has_linear_regret_and_linucb_has_not():
    greedy, linucb = compare("greedy-unperturbed", agents=["greedy", "linucb"], jobs=1).rows
    assert (greedy.growth, greedy.means["regret"].mean) == ("linear", pytest.approx(6000))
    assert linucb.means["regret"].mean < 10


def test_the_links_hold_against_the_example_adversary(cli):
    adversary = f"{ROOT}/examples/blind_spot.py:BlindSpot"
    links = "greedy.link.regret", "greedy.link.pulled-diversity"
    check = check_scenario("greedy-cancel", links, adversary=adversary, horizon=300, jobs=1)
    assert [result.verdict for result in check.results] == ["holds", "holds"]
    status, out, _ = cli("simulate", "greedy-cancel", "--horizon=300", "--adversary", adversary)
    assert (status, "adversary BlindSpot" in out) == (0, True)


def test_the_warm_start_leaves_the_rounds_contexts_alone():
    cold, warm = (traced(smoothed(warm_start=size))[1]["contexts"] for size in (0, 5))
    assert np.array_equal(cold, warm)
