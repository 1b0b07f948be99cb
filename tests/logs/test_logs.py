"""Runs made elsewhere get the verdicts of our own, or the name of what is wrong with them."""

import functools
import gzip
import json
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from cases import ONE_CONTEXT, ROOT, THREE_CONTEXTS, scenario

from boundcheck import InputError, check_scenario, simulate
from boundcheck.logs.chance import CoinTest
from boundcheck.sim.world import draw_noise
from boundcheck.tables import table

EXAMPLE = ROOT / "examples/own_simulator"
THEOREM = "poisoning.thm1"
SOURCE = scenario(THREE_CONTEXTS, alpha=0.3, runs=3)
long = functools.partial(pytest.param, marks=pytest.mark.long)


def run_script(*edits):
    """Run the example in the present folder, with each pair of texts replaced."""
    code = (EXAMPLE / "simulate.py").read_text()
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    exec(code, {})


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def traced(source, **options):
    simulate(source, trace="trace.csv", **options)
    return pd.read_csv("trace.csv")


@pytest.fixture
def log():
    return traced(SOURCE)


def conjecture(statement, **keys):
    return {"conjecture": [{"id": "mine", "statement": statement, "failure": 0} | keys]}


def verdicts(check):
    return {result.claim: result.verdict for result in check}


@pytest.mark.parametrize(
    ("horizon", "verdict"), [("500", "vacuous"), long("32_000", "holds")], ids=["short", "whole"]
)
def test_a_numpy_script_and_one_command_give_theorem_1_its_verdict(cli, horizon, verdict):
    code = (EXAMPLE / "simulate.py").read_text()
    assert len(code.splitlines()) <= 40
    assert "boundcheck" not in code
    run_script(("32_000", horizon))
    status, out, _ = cli("check", EXAMPLE / "scenario.toml", "--log=runs.csv", "--jobs=1")
    assert status == 0
    assert re.search(rf"poisoning.thm1 +printed +yes .* 0/30 +{verdict}", out)


@pytest.mark.parametrize(
    ("edits", "named"),
    [
        ([("np.sqrt(variance)", "variance")], r"round \d+ of run 0, arm \d .* is due"),
        ([("[run, arm] +=", "[run, played] +=")], r"round \d+ of run 0, arm .* is due"),
        ([("random(runs) < odds", "random(runs) > odds")], r"the coin plays arm \d in \d+ of \d+"),
        ([("rng.random(runs) < odds", "True")], r"the coin plays arm \d"),
        ([("target, worst)", "target, arm)")], r"round \d+ of run \d+, arm 0 is played for arm 0"),
    ],
    ids=["no root", "credited to the played arm", "odds swapped", "no coin", "wrong decoy"],
)
def test_a_slip_in_the_script_is_named_and_the_theorem_is_not_blamed(edits, named):
    run_script(("32_000, 30", "500, 60"), *edits)  # a run has only a few flips
    check = check_scenario(EXAMPLE / "scenario.toml", THEOREM, log="runs.csv", jobs=1)
    assert check[THEOREM].verdict == "inapplicable"
    assert re.search(named, check[THEOREM].reason)
    assert not check.ok  # the one claim that was asked about was not judged


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("white-box", {}),
        ("weak-black-box", {}),
        ("glm-weak-white-box", {}),
        ("greedy-cancel", {}),
        ("oful-shared", {}),
        ("ucb1-bernoulli", {}),
        ("attacks-reward-margin", {}),
        ("cwoful-shared", {}),
        long("erratum-6", {"horizon": None, "runs": None}),
        long("erratum-7", {"horizon": None, "runs": None}),
        long("glm-weak-repaired", {}),
        long("greedy-truncated", {}),
        long("greedy-multi", {"overrides": {"agent.warm_start": 20}}),
        long("greedy-stuck", {}),
        long("paper-black-box", {"overrides": {"environment.instance_seed": 1}}),
        long("white-box", {"attack": "reward-noise"}),
        long("white-box", {"attack": "black-box(budget=3)"}),
        long("white-box", {"attack": f"{ROOT}/examples/shrink_contexts.py:Shrink"}),
        long("white-box", {"overrides": {"environment.noise": 0}}),
    ],
)
def test_a_trace_read_back_gives_the_verdicts_of_the_direct_check(name, options):
    options = {"horizon": 500, "runs": 3, "jobs": 1} | options
    direct = check_scenario(name, **options)
    simulate(name, trace="trace.csv.gz", **options | {"runs": direct.results[0].runs})
    logged = check_scenario(name, log="trace.csv.gz", first_arm=0, **options)
    assert verdicts(logged) == verdicts(direct)
    assert any(result.ratio for result in direct)
    assert not re.search("departs|left out|not in the scenario", " ".join(logged.declaration))
    assert logged.means == pytest.approx(direct.means)
    for result in direct:
        assert logged[result.claim].violations == result.violations
        if result.ratio and not result.link:  # an identity's tightest round is picked by rounding
            assert logged[result.claim].ratio == pytest.approx(result.ratio, rel=1e-6)


def _titled(log):
    with open("log.csv", "w") as file:  # noqa: PTH123
        file.write("My runs, seed 3\n\n" + log.to_csv(index=False).replace("\n1,", "\n\n1,"))


def _as_numpy(log):
    np.savetxt("log.csv", log, header=" ".join(log.columns))


@pytest.mark.parametrize(
    "save",
    [
        lambda log: log,
        lambda log: log.set_index(["run", "t"]),
        lambda log: log.sort_values(["t", "run"]),
        lambda log: log.assign(run="seed " + log.run.astype(str), note="text"),
        lambda log: log[["run", "t", "arm", "played", "reward", "x0", "x1"]],
        lambda log: log.rename(columns={"x0": "X_1", "x1": "X_2", "arm": " Arm"}),
        lambda log: log.to_csv("log.csv"),
        lambda log: log.to_csv("log.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False),
        lambda log: log.to_csv("log.csv", sep="\t", encoding="utf-16", lineterminator="\r\n"),
        _titled,
        _as_numpy,
    ],
)
def test_a_log_as_people_save_it_gives_the_same_results(log, save, monkeypatch):
    clean = check_scenario(SOURCE, "poisoning.lemma1", log=log).results[0]
    monkeypatch.setattr(table, "CELLS_IN_A_PIECE", 4000)
    saved = save(log)
    result = check_scenario(SOURCE, "poisoning.lemma1", log="log.csv" if saved is None else saved)
    assert (result.results[0].runs, result.results[0].applicable_runs) == (3, 3)
    assert result.results[0].observed == pytest.approx(clean.observed)


@pytest.mark.parametrize("name", ["log.parquet", "log.csv.xz", "log.zip"])
def test_other_formats_are_written_and_read(name, cli):
    if "parquet" in name:
        pytest.importorskip("pyarrow")
    assert cli("simulate", "white-box", "--horizon=50", "--runs=2", "--trace", name)[0] == 0
    status, out, _ = cli("check", "white-box", "--log", name, "--format=json", "--html=page.html")
    assert (status, json.loads(out)["horizon"], json.loads(out)["log"]) == (0, 50, name)


def test_the_users_own_names_and_counting(log):
    theirs = log[["run", "t", "arm", "played", "reward", "x0", "x1"]] + [0, -1, 1, 1, 0, 0, 0]
    theirs.columns = ["seed", "step", "choice", "arm", "y", "age", "price"]
    columns = {"run": "seed", "t": "step", "arm": "choice", "played": "arm", "reward": "y"}
    options = {"log": theirs, "columns": columns | {"x": "age,price"}}
    assert verdicts(check_scenario(SOURCE, first_arm=1, first_round=0, **options)) == verdicts(
        check_scenario(SOURCE)
    )
    with pytest.raises(InputError, match=r"is 3, but arms run from 0 to 2; see --first-arm"):
        check_scenario(SOURCE, first_round=0, **options)
    with pytest.raises(InputError, match=r"starts at t = 0, and not at t = 1; see --first-round"):
        check_scenario(SOURCE, first_arm=1, **options)


def changed(log, row, column, value):
    log = log.astype({column: object})
    log.loc[row, column] = value
    return log


def noise_of(log):
    theta = np.array(THREE_CONTEXTS["theta"])[log.played]
    return log.reward - (theta * log[["x0", "x1"]]).sum(axis=1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda log: log.drop(index=310), "line 312: run 1 lacks t = 11"),
        (lambda log: log.iloc[[0, 1, 1, 2]], "line 4: run 0 has t = 2 again"),
        (lambda log: log.drop(columns="run"), "line 302: .* several runs need a column run"),
        (lambda log: log[:-1], "run 2 has 299 rounds, but run 0 has 300"),
        (lambda log: log[:0], "it has no rows"),
        (lambda log: changed(log, 5, "arm", 7), "line 7: arm is 7, but arms run from 0 to 2"),
        (lambda log: changed(log, 5, "played", 0.5), "line 7: played is 0.5"),
        (lambda log: changed(log, 5, "reward", np.nan), "line 7: reward is empty or NaN"),
        (lambda log: changed(log, 5, "x1", "oops"), "line 7: x1 is oops"),
        (lambda log: changed(log, 5, "run", None), "line 7: run is empty"),
        (lambda log: changed(log, 5, "reward", 9), "line 7: reward is 9.* has the mean"),
        (lambda log: changed(log, 5, "odds0", 0.5), "line 7: the odds sum to 1.5"),
        (lambda log: log.drop(columns="played"), "the attack white-box needs the column played"),
        (lambda log: log.drop(columns=["x0", "x1"]), "needs the column x0 to x1"),
        (lambda log: log.assign(x2=1), "needs the 2 columns x0 to x1, but the log has 3"),
        (lambda log: log.assign(Reward=1), "two columns are called reward"),
        (lambda log: log.assign(reward=log.reward + 0.06), "run 0, the rewards of arm 2 do not"),
        (lambda log: log.assign(reward=log.reward + noise_of(log)), "run 0, the rewards' noise is"),
        (lambda log: log.assign(reward=log.reward - noise_of(log)), "the rewards' noise is not"),
    ],
)
def test_a_fault_in_the_log_is_named_by_its_line_or_run(log, spoil, message):
    spoil(log).to_csv("log.csv", index=False)
    with pytest.raises(InputError, match=f"^log.csv: .*{message}"):
        check_scenario(SOURCE, THEOREM, log="log.csv")


def test_a_log_that_cannot_be_read_or_has_no_fixed_instance_is_refused(log, tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(log.to_csv().encode())[:-100])
    for source, options, message in [
        (SOURCE, {"log": "cut.csv.gz"}, "cannot be read"),
        (SOURCE, {"log": "none.csv"}, "no such file"),
        (SOURCE, {"log": log, "horizon": 10}, "the log gives the horizon"),
        (SOURCE, {"log": log, "columns": {"arm": "action"}}, "no column action"),
        (SOURCE, {"first_arm": 1}, "give --log"),
        ("white-box-random", {"log": log}, "draws a new theta"),
    ]:
        with pytest.raises(InputError, match=message):
            check_scenario(source, **options)


def test_a_claim_reads_any_column_and_says_which_is_missing(log):
    source = SOURCE | conjecture("sum_rounds(log.Spent) <= 1", trivial="T")
    assert "a column Spent" in check_scenario(source, "mine", log=log)["mine"].reason
    assert "a column Spent" in check_scenario(source, "mine")["mine"].reason
    result = check_scenario(source, "mine", log=log.assign(spent=2))["mine"]
    assert (result.verdict, result.observed) == ("refuted", 600)
    assert "the scenario is not what made the log" in result.reason
    source = SOURCE | conjecture("width <= 50", when="every round")
    assert check_scenario(source, "mine", log=log.assign(width1=99))["mine"].observed == 99
    bare = log.filter(regex="^(?!width)")
    assert "the columns width0" in check_scenario(source, "mine", log=bare)["mine"].reason


def test_copies_of_a_run_count_once(log):
    copies = pd.concat([log[log.run == 0].assign(run=run) for run in range(30)])
    check = check_scenario(SOURCE | conjecture("cost <= 100", failure=0.2), "mine", log=copies)
    assert (check["mine"].runs, check["mine"].verdict) == (1, "inconclusive")
    assert "29 of the 30 runs repeat" in check.declaration[0]


@pytest.mark.parametrize(("shared", "runs"), [(0.0, 8), (0.7, 1)])
def test_runs_that_share_part_of_their_noise_count_once(shared, runs):
    source = scenario(ONE_CONTEXT | {"noise": 0.1}, attack="none", runs=8, horizon=600)
    log, rng = traced(source), np.random.default_rng(0)
    is_shared = np.tile(rng.random(600) < shared, 8)
    noise = np.where(is_shared, np.tile(rng.normal(size=600), 8), rng.normal(size=len(log)))
    means = log.groupby("arm").reward.transform("mean").round(1)
    log = log[["run", "t", "arm"]].assign(reward=means + 0.1 * noise)
    check = check_scenario(source | conjecture("regret <= 500", failure=0.2), "mine", log=log)
    assert check["mine"].runs == runs


def test_contexts_with_few_digits_excuse_no_wrong_mean():
    environment = {"kind": "linear", "theta": [0.8, 0.4], "noise": 0.01, "S": 1.0}
    drawn = environment | {"contexts": [[0.0, 1.0], [0.6, 0.8], [1.0, 0.0]]}
    source = {"horizon": 300, "runs": 1, "environment": drawn, "agent": {"kind": "oful"}}
    other = {"environment.contexts": [[0.1, 0.9], [0.7, 0.7], [0.9, 0.1]]}
    log = traced(source)
    assert check_scenario(source, "oful.thm2", log=log, overrides=other).ok
    with pytest.raises(InputError, match="mean"):
        check_scenario(
            source, "oful.thm2", log=log.assign(reward=log.reward + 0.05), overrides=other
        )


def test_ucb1_may_open_with_its_arms_in_any_order():
    log = traced("ucb1-bernoulli", horizon=60, runs=1)
    log.loc[[0, 1], "t"] = [2, 1]
    check = check_scenario("ucb1-bernoulli", log=log.sort_values("t"))
    assert "Every pull is one that ucb1 could make." in check.declaration
    assert check["ucb1.link.ucb1.opening"].verdict == "holds"


@pytest.mark.parametrize(("kind", "runs"), [("finite", 1), ("sequence", 3)])
def test_runs_may_share_their_contexts_only_if_the_scenario_fixes_them(kind, runs):
    source = scenario(THREE_CONTEXTS | {"kind": "sequence"}, alpha=0.3, runs=3)
    changes = {"environment.kind": kind}
    check = check_scenario(source, THEOREM, log=traced(source), overrides=changes)
    assert check[THEOREM].runs == runs
    assert ("repeat the random contexts" in check.declaration[0]) == (runs == 1)


def test_runs_with_the_same_perturbations_count_once(monkeypatch):
    first = traced("greedy-cancel", horizon=200, runs=1)
    monkeypatch.setattr("boundcheck.sim.run.draw_noise", lambda *given: -draw_noise(*given))
    second = traced("greedy-cancel", horizon=200, runs=1)
    assert not first.x0_0.equals(second.x0_0)  # the adversary follows the estimates
    check = check_scenario("greedy-cancel", log=pd.concat([first, second.assign(run=1)]))
    assert "1 of the 2 runs repeat the random contexts" in check.declaration[1]


def test_a_swapped_coin_shows_even_if_its_errors_cancel():
    rng, odds = np.random.default_rng(0), np.tile([[0.3, 0.7], [0.7, 0.3]], 500)
    fair, swapped = CoinTest(), CoinTest()
    fair.add(odds, (rng.random(1000) < odds[1]).astype(int))
    swapped.add(odds, (rng.random(1000) > odds[1]).astype(int))
    assert fair.fault(1, 0) is None
    assert "of 500 flips at odds from" in swapped.fault(1, 0)


def test_runs_that_are_alike_by_chance_all_count():
    source = scenario(ONE_CONTEXT | {"noise": 0}, horizon=3, runs=30)
    assert check_scenario(source, THEOREM, log=traced(source)).results[0].runs == 30


@pytest.mark.parametrize("style", ["%.2f", "%.4f", "%.6g", "float32"])
def test_rounding_refutes_nothing_and_hides_no_plain_violation(style):
    source = scenario(THREE_CONTEXTS | {"rewards": "uniform"}, alpha=0.3, runs=3, horizon=2000)
    tight = {
        "range": "abs(reward - at_played(mean)) <= sqrt(3)*R",
        "estimate": "estimate == ridge_estimate",
        "sum": "log.total == sum_rounds(reward)",
        "false": "reward <= 0.5",
    }
    keys = {"when": "every round", "failure": 0}
    source["conjecture"] = [{"id": key, "statement": s} | keys for key, s in tight.items()]
    log = traced(source)
    log["total"] = log.groupby("run").reward.cumsum()
    if style == "float32":
        log.astype(np.float32).to_csv("log.csv")
    else:
        log.to_csv("log.csv", float_format=style)
    check = check_scenario(source, log="log.csv")
    assert [r.claim for r in check if r.verdict == "refuted"] == ["false"]
    assert "rounding" in check["estimate"].reason
    assert check[THEOREM].applicable_runs == 3


def test_a_pull_that_passes_only_by_rounding_refutes_nothing():
    # The agent never leaves the first arm, whose index is within a rounding of the second's.
    environment = ONE_CONTEXT | {"theta": [[1.0], [1.0], [1.0]], "noise": 0.1, "S": 1}
    source = scenario(environment, attack="none", runs=1, horizon=3000)
    log = traced(source).round(2)
    check = check_scenario(source, "poisoning.link.choice", log=log)
    assert "pass only within rounding" in " ".join(check.declaration)
    assert (check.results[0].violations, check.results[0].verdict) == (1, "inconclusive")


def test_an_undeclared_attack_is_a_departure(log):
    source = SOURCE | {"attack": {}} | conjecture("regret <= 0", attacks=["none"])
    check = check_scenario(source, log=log.filter(regex="^(?!odds)"))
    assert "is played for arm" in check["mine"].reason
    assert (check["mine"].verdict, check.ok) == ("inapplicable", True)


@pytest.mark.parametrize(("decimals", "is_in_doubt"), [(3, True), (12, False)])
def test_a_departure_of_the_attack_says_if_rounding_may_be_its_cause(log, decimals, is_in_doubt):
    changes = {"attack.alpha": 0.25}
    check = check_scenario(SOURCE, THEOREM, log=log.round(decimals), overrides=changes)
    assert "the odds are" in check[THEOREM].reason
    assert ("write all digits" in check[THEOREM].reason) == is_in_doubt


def test_logged_odds_let_a_theorem_cover_another_attack():
    source = scenario(THREE_CONTEXTS | {"theta": [[0.3, 0.3], [0.1, 0.1], [0.7, 0.7]]}, alpha=0.2)
    for attack, covered in (
        ("nearest_decoy.py:NearestDecoy", 1),
        ("always_worst.py:AlwaysWorst", 0),
    ):
        check = check_scenario(source, log=traced(source, attack=f"{ROOT}/examples/{attack}"))
        assert "The attack departs from white-box: in round 1 of run 0" in check.declaration[1]
        assert (check[THEOREM].applicable_runs, check.ok) == (covered, True)


def test_hypotheses_are_checked_on_the_logged_contexts():
    def check_on(contexts):
        changes = {"environment.contexts": contexts, "environment.L": 1}
        return check_scenario(SOURCE, log=traced(SOURCE, overrides=changes))

    within, longer = check_on([[0.6, 0.7], [0.7, 0.7]]), check_on([[0.7, 0.7], [2, 2]])
    assert within[THEOREM].applicable_runs == 3
    assert "is not in the scenario's list" in within.declaration[-1]
    assert "context_norm <= largest_context" in longer[THEOREM].reason
    assert {*verdicts(longer).values()} == {"inapplicable"}


def test_contexts_that_are_not_smoothed_as_declared_are_refused():
    log = traced("greedy-cancel", horizon=500, runs=1, overrides={"environment.sigma": 0.01})
    with pytest.raises(InputError, match="in run 0, the contexts are not the adversary's means"):
        check_scenario("greedy-cancel", log=log)


def test_a_rate_is_fitted_on_the_log_alone(log):
    rate = {"id": "mine", "statement": "cost <= c*T", "kind": "rate", "constants": ["c"]}
    [fit] = check_scenario(SOURCE | {"conjecture": [rate]}, "mine", log=log)["mine"].constants
    assert fit["mean"] == pytest.approx((log.arm != log.played).mean())


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rounds(monkeypatch):
    monkeypatch.setattr(table, "CELLS_IN_A_PIECE", 100_000)
    peaks = []
    for horizon in (100, 25_000, 100_000):
        simulate("white-box", trace="trace.csv", horizon=horizon, runs=1)
        tracemalloc.start()
        check_scenario("white-box", THEOREM, log="trace.csv", jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def totals(**columns):
    return pd.DataFrame({"run": range(14), "cost": range(10, 24)} | columns)


def test_totals_are_judged_on_trust(cli):
    check = check_scenario("white-box", log=totals())
    assert (check[THEOREM].verdict, check[THEOREM].observed) == ("holds", 23)
    assert "taken on trust" in check.render()
    assert "the column non_target_pulls" in check["poisoning.thm1.sharp"].reason
    assert "single rounds" in check["poisoning.lemma1"].reason
    totals(cost=range(19_000, 19_014)).to_csv("log.csv")
    status, out, _ = cli("check", "white-box", "--log=log.csv", "--html=page.html")
    assert status == 1
    assert "the scenario is not what made the log" in " ".join(out.split())
    assert check_scenario("white-box", THEOREM, log=totals(cost=5)).results[0].runs == 1


def test_totals_cannot_show_that_a_theorem_covers_a_declared_radius():
    check = check_scenario("white-box", THEOREM, log=totals(), overrides={"agent.radius": 0.1})
    assert check[THEOREM].verdict == "inapplicable"
    assert "declared radius" in check[THEOREM].reason


@pytest.mark.parametrize(
    ("bound", "verdict"),
    [(50, "holds"), (150, "vacuous"), (1.25, "inconclusive"), (0.5, "refuted")],
)
def test_a_total_of_regret(bound, verdict):
    source = scenario(attack="none") | conjecture(f"regret <= {bound}", failure=0.2)
    log = pd.DataFrame({"run": range(14), "regret": [1.3] * 13 + [1.2]})
    assert check_scenario(source, "mine", log=log)["mine"].verdict == verdict


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (totals(run=0), "row 1: run is 0 again"),
        (totals().drop(columns="run"), "needs the column run"),
        (totals(T=500), "row 0: t is 500, but the scenario's horizon is 20,000"),
        (totals(cost=0.01), "row 0: cost is 0.01, but it must be a whole number"),
        (totals(regret=-1), "row 0: regret is -1"),
        (totals(rewards_changed=1), "the attack white-box makes no such change"),
    ],
)
def test_totals_that_cannot_be_right_are_refused(log, message):
    with pytest.raises(InputError, match=message):
        check_scenario("white-box", log=log)
