import math

import pytest
from cases import THREE_CONTEXTS, scenario

from boundcheck import InputError, check_scenario, simulate


def judged(statement, runs=30, horizon=300, **keys):
    keys = keys if "kind" in keys else {"failure": "delta"} | keys
    conjecture = {"id": "mine", "statement": statement, **keys}
    source = scenario(conjecture=[conjecture], runs=runs, horizon=horizon, agent={"lambda": 2})
    return check_scenario(source, "mine", jobs=1)["mine"]


@pytest.mark.parametrize(
    ("bound", "value"),
    [
        ("S*sqrt(T)", math.sqrt(300)),
        ("gamma*T", 270),
        ("lambda*T", 600),
        ("beta*E + N", 2 * 3 + 5),
        ("2*K^2", 18),
        ("\N{GREEK SMALL LETTER LAMDA}*max(ln(T), ceil(1.5))", 2 * math.log(300)),
        ("log(T**9/delta)", 9 * math.log(300) + math.log(10)),
        ("7", 7),
    ],
)
def test_names_are_the_scenarios_and_never_sympys(bound, value):
    define = {"beta": 2, "E": "K", "N": "beta + E"}
    assert judged(f"cost <= {bound}", runs=1, define=define).bound == pytest.approx(value)


@pytest.mark.parametrize(
    ("statement", "keys", "verdict"),
    [
        ("cost <= 100", {}, "holds"),
        ("100 >= cost", {}, "holds"),
        ("cost <= 1", {}, "refuted"),
        ("cost <= T", {}, "vacuous"),
        ("cost/T <= 2", {}, "vacuous"),
        ("2*T >= cost + non_target_pulls", {}, "vacuous"),
        ("cost <= t", {"when": "every round"}, "vacuous"),
        ("regret <= T/2", {}, "vacuous"),
        ("regret <= T/4", {}, "holds"),
        ("target_pulls >= T - 100", {}, "holds"),
        ("target_pulls >= T - 2", {}, "refuted"),
        ("target_pulls >= 0", {}, "vacuous"),
        ("cost == non_target_pulls", {}, "refuted"),
        ("cost <= 1", {"assume": "1 <= d <= 3 and T >= 1000"}, "inapplicable"),
        ("N_i <= 100", {"where": "is_target == 0", "when": "every round"}, "holds"),
        ("N_i <= 100", {"when": "every round"}, "refuted"),
        ("cost <= 100", {"failure": 0.001}, "inconclusive"),
        ("cost <= 100", {"kind": "expectation"}, "holds"),
        ("cost <= 2", {"kind": "expectation"}, "refuted"),
        ("cost <= 20", {"kind": "expectation"}, "inconclusive"),
        ("cost <= T", {"kind": "expectation"}, "vacuous"),
        ("target_pulls >= T/2", {"kind": "expectation"}, "holds"),
        ("target_pulls >= T - 2", {"kind": "expectation"}, "refuted"),
    ],
)
def test_verdicts(statement, keys, verdict):
    assert judged(statement, **keys).verdict == verdict


def test_an_expectation_is_about_the_mean_and_not_a_count_of_runs():
    costs = [run.cost for run in simulate(scenario(runs=400, horizon=40, agent={"lambda": 2})).runs]
    mean = sum(costs) / 400
    result = judged(f"cost <= {mean + 2.5}", runs=400, horizon=40, kind="expectation")
    assert sum(cost > mean + 2.5 for cost in costs) > 40
    assert (result.verdict, result.observed) == ("holds", pytest.approx(mean))


def test_a_rate_gets_a_constant_at_each_horizon_and_never_holds():
    result = judged("cost <= c*log(T)", 5, 6400, kind="rate", constants=["c"], assume=["T >= 200"])
    assert result.verdict == "inconclusive"
    assert [fit["horizon"] for fit in result.constants] == [400, 1600, 6400]
    for fit in result.constants:
        runs = simulate(scenario(runs=5, horizon=fit["horizon"], agent={"lambda": 2})).runs
        assert fit["largest"] == pytest.approx(max(r.cost for r in runs) / math.log(fit["horizon"]))


@pytest.mark.parametrize(
    ("statement", "keys", "named"),
    [
        ("cost <= __import__('os').getpid()", {}, "not allowed"),
        ("cost <= T.real", {}, "not allowed"),
        ("cost <= open(1)", {}, "unknown function"),
        ("cost <= [T][0]", {}, "not allowed"),
        ("cost <= 9**9**9**9", {}, "exponent"),
        ("cost <= (((2*T)**99)**99)**99", {}, "beyond"),
        ("cost <= 1/0", {}, "not a real number"),
        ("cost <= " + "-" * 990 + "T", {}, "cannot"),
        ("cost <= " + "T+" * 600 + "1", {}, "characters"),
        ("cost <= 2 T", {}, "cannot read"),
        ("cots <= T", {}, "did you mean 'cost'"),
        ("cost", {}, "must be a comparison"),
        ("cost < T", {}, "<=, >= or =="),
        ("K <= T", {}, "names no observable"),
        ("cost <= T", {"failure": "cost"}, "is random"),
        ("cost <= T", {"failure": -1}, "must be a probability"),
        ("cost <= T", {"kind": "probability"}, "failure"),
        ("cost <= T", {"kind": "rate"}, "constants"),
        ("reward <= T", {"kind": "expectation"}, "range"),
        ("cost <= 1", {"kind": "expectation", "range": [0, 2]}, "outside range"),
        ("leverage <= T", {"when": "every round"}, "not measured in every round"),
        (
            "cost <= a29",
            {"define": {"a0": "T"} | {f"a{i + 1}": f"a{i} + log(a{i})" for i in range(29)}},
            "terms",
        ),
    ],
)
def test_a_bad_conjecture_is_refused(statement, keys, named):
    with pytest.raises(InputError, match=f"mine.*{named}"):
        judged(statement, runs=1, **keys)


def test_a_conjecture_cannot_take_a_built_in_id():
    impostor = {"id": "poisoning.thm1", "statement": "cost <= 5", "failure": 0}
    with pytest.raises(InputError, match="rename"):
        check_scenario(scenario(conjecture=[impostor]))


def conjectured(statement, source=None, **keys):
    table = {"id": "mine", "statement": statement} | (keys or {"failure": 0})
    source = source or scenario(THREE_CONTEXTS, alpha=0.3)
    return check_scenario(source | {"conjecture": [table], "runs": 30}, "mine", jobs=1)["mine"]


def test_rounding_does_not_refute_a_bound_of_zero():
    assert conjectured("bias == 0", failure=0, when="every round").verdict == "holds"
    assert conjectured("bias == 1e-7", failure=0, when="every round").verdict == "refuted"


def test_a_tautology_is_vacuous_or_says_that_this_was_not_tested():
    assert conjectured("N_i <= 100*T").verdict == "vacuous"
    assert conjectured("cost*non_target_pulls <= T**2").verdict == "vacuous"
    assert (
        "not tested for being vacuous" in conjectured("sum_rounds(at_pulled(width)) <= T**2").caveat
    )


def test_an_expectation_is_never_taken_of_the_largest_arm():
    with pytest.raises(InputError, match="one per arm"):
        conjectured("N_i <= T/2", kind="expectation")
    assert conjectured("N_i <= T/2", kind="expectation", where="is_target == 1").observed > 150
