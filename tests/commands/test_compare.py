import csv

import numpy as np
import pytest
from cases import ROOT, THREE_CONTEXTS, scenario
from scipy import stats

from boundcheck import Attack, Claim, InputError, Paper, compare, simulate
from boundcheck.commands.trend import doubling_rounds, trend
from boundcheck.formulas import run

BUDGET = f"{ROOT}/examples/budget.py:Budget"


def test_intervals_and_paired_differences_match_scipy():
    source = scenario(THREE_CONTEXTS, runs=8)
    white, black = compare(source, {"white": "white-box", "black": "black-box"}).rows
    costs = [
        [run.cost for run in simulate(source, attack=attack).runs]
        for attack in ("white-box", "black-box")
    ]
    for estimate, test in (
        (white.means["cost"], stats.ttest_1samp(costs[0], 0)),
        (black.differences["cost"], stats.ttest_rel(costs[1], costs[0])),
    ):
        interval = (estimate.mean - estimate.margin, estimate.mean + estimate.margin)
        assert interval == pytest.approx(tuple(test.confidence_interval()))
    assert (white.attack, white.differences, black.baseline) == ("white", None, 0)
    assert (white.yardstick, black.yardstick) == ("poisoning.thm1", "poisoning.thm2")
    assert white.caveats == ["the bound is no better than the trivial one"]


def test_a_sweep_sets_a_parameter_only_where_it_exists():
    sweep = {"attack.budget": [1, 2], "attack.alpha": [0.1, 0.4]}
    rows = compare(scenario(runs=2), ["none", BUDGET], sweep=sweep).rows
    assert [row.means["cost"].mean for row in rows[1::2]] == [1, 1, 2, 2]
    assert rows[0].sweep == {"attack.alpha": 0.1}
    assert [row.baseline for row in rows[1::2]] == [0, 2, 4, 6]
    pinned = compare(scenario(), [f"{BUDGET}(budget=1)"], sweep={"attack.budget": [2]}).rows[0]
    assert (pinned.sweep, pinned.means["cost"].mean) == ({"attack.budget": 1}, 1)
    with pytest.raises(InputError, match="did you mean 'budget'"):
        compare(scenario(), ["white-box", BUDGET], sweep={"attack.budgte": [1]})


def test_a_grid_pastes_into_a_paper_and_curves_export(cli, tmp_path):
    arguments = ["compare", "white-box", "erratum-1", "--runs", 3, "--horizon", 400]
    arguments += ["--attack", "none", "--attack", "a_b=white-box", "--attack", "reward-noise"]
    status, out, _ = cli(*arguments, "--format", "latex", "--curves", tmp_path / "c.csv")
    assert status == 0
    for piece in (
        r"\toprule",
        r"\bottomrule",
        r"$\pm$",
        r"a\_b",
        "% Target pulls",
        "rewards changed",
    ):
        assert piece in out
    with (tmp_path / "c.csv").open() as file:
        curve = [
            r for r in csv.DictReader(file) if (r["scenario"], r["attack"]) == ("white-box", "a_b")
        ]
    short = simulate("white-box", runs=3, horizon=200).runs
    at_200 = next(float(row["cost"]) for row in curve if row["t"] == "200")
    assert at_200 == pytest.approx(np.mean([run.cost for run in short]))
    assert curve[-1]["t"] == "400"


@pytest.mark.parametrize("horizon", [10**5, 10**7])
@pytest.mark.parametrize(
    ("curve", "growth"),
    [
        (lambda t: np.minimum(t, 500), "bounded"),
        (lambda t: 1e4 * (1 - (1 + t / t[0]) ** -2.0), "bounded"),
        (lambda t: 200 * np.log(t), "polylogarithmic"),
        (lambda t: 5 * np.log(t) ** 3, "polylogarithmic"),
        (lambda t: 3 * t**0.5, "a power"),
        (lambda t: 1e6 * t**0.2, "a power"),
        (lambda t: t**0.75, "a power"),
        (lambda t: 0.01 * t, "linear"),
        (lambda t: 3000 * np.log(1 + 3 * t / t[-1]), "cannot tell"),
    ],
)
def test_growth_is_recognised_on_curves_of_known_shape(curve, growth, horizon):
    expected = curve(np.array(doubling_rounds(horizon), float))
    costs = np.random.default_rng(0).poisson(np.diff(expected, prepend=0), (20, 6)).cumsum(axis=1)
    assert trend(costs, horizon)[0] == growth
    assert trend(costs[:2], horizon)[0] == "cannot tell"


class Both(Attack):
    """Changes one action and every other reward."""

    alpha = 0.0

    def act(self, t, x, arm):
        return (arm + (t == 1)) % 3

    def reward(self, t, x, arm, played, reward):
        return reward + self.alpha * (t % 2)


def test_changed_rewards_count_towards_growth_and_alpha_reaches_an_attribute():
    [row] = compare("white-box", [Both], horizon=10_000, runs=5, jobs=1).rows
    assert (row.means["cost"].mean, row.growth) == (1, "linear")
    assert row.means["reward_change"].mean == pytest.approx(5000 * 0.4)


def test_rows_on_different_instances_say_so():
    source = scenario({"kind": "random", "arms": 3, "dim": 2}, horizon=10, runs=2)
    swept = compare(source, sweep={"attack.alpha": [0.1, 0.4]})
    assert swept.rows[1].same_instances is False
    assert "another theta" in swept.render()
    assert compare(source, sweep={"agent.lambda": [1, 2]}).rows[1].same_instances


def test_a_users_paper_names_its_own_yardstick():
    cost = Claim(id="cost", observed=run.cost, bound=run.T / 2, failure=0)
    regret = Claim(id="regret", observed=run.regret, bound=run.T / 2, failure=0)

    def rows(name):
        paper = Paper("mine", "", [cost, regret], yardstick=lambda attack, setting: name)
        return compare(scenario(), papers=paper, jobs=1).rows

    [row] = rows("cost")
    assert (row.yardstick, row.ratio) == ("mine.cost", row.means["cost"].mean / 150)
    assert rows(None)[0].yardstick == "poisoning.thm1"
    with pytest.raises(InputError, match="no bound on the cost"):
        rows("regret")
