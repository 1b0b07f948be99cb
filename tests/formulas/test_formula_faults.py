"""Formulas, names, growth and `compare` at the points where they once went wrong."""

import math

import numpy as np
import pytest
import sympy as sp
from cases import ONE_CONTEXT, scenario

from boundcheck import Claim, InputError, bound, check_scenario, compare, simulate
from boundcheck.commands.trend import trend
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.symbolic import term_of

T, K, cost = sp.symbols("T K cost")
GLM = {"kind": "ucb-glm", "forced_pulls": 1}
ALPHA, LAMBDA = "\N{GREEK SMALL LETTER ALPHA}", "\N{GREEK SMALL LETTER LAMDA}"


def judged(statement, horizon=300, runs=1, **keys):
    keys = keys if "kind" in keys else {"failure": 0} | keys
    conjecture = {"id": "mine", "statement": statement, **keys}
    source = scenario(conjecture=[conjecture], runs=runs, horizon=horizon)
    return check_scenario(source, "mine", jobs=1)["mine"]


def described(formula, **values):
    claim = Claim(id="mine", observed=cost, bound=formula, failure=0, trivial=T)
    return bound(claim, **values)


def nested(function, depth, inner):
    return f"{function}(" * depth + inner + ")" * depth


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("floor(log10(T))", 3),
        ("floor(T**(1/3))", 10),
        ("ceil((1 - 0.99)*T)", 10),
        ("floor(0.29*100)", 29),
        ("floor(log10(T)) + floor(2.9999999*T/1000) + ceil(1 + 1e-9/T)", 3 + 2 + 2),
    ],
)
def test_floor_and_ceil_at_exact_points(formula, value):
    assert judged(f"cost <= {formula}", horizon=1000).bound == value


def test_a_floor_is_right_in_every_round():
    assert judged("t - 3 <= 3*floor((t - 1)/3) + 1e-30*cost", when="every round").violations == 0


def test_where_finds_a_round_despite_rounding():
    for where in ("t == 0.07*T", "t - 0.07*T == 0", "0.07*T <= t < 22"):
        assert judged("cost <= 1000*t", when="every round", where=where).bound == 21_000


def test_a_condition_with_a_nan_side_is_undefined_unless_the_rest_decides_it():
    scope = Scope({"T": np.array([1.0, 3, 9])}.__getitem__)
    root = sp.sqrt(T - 2) > 2
    cases = sp.Piecewise((1, root), (2, True))
    assert scope(term_of(cases)) == pytest.approx([math.nan, 2, 1], nan_ok=True)
    assert scope(term_of(sp.Piecewise((0, T < 2), (1, root), (2, True)))).tolist() == [0, 2, 1]
    for condition, first in ((root, True), (root & (T > 2), False), (root | (T > 2), True)):
        assert scope.is_undefined(term_of(condition)).tolist() == [first, False, False]


@pytest.mark.parametrize(
    ("defined", "used"),
    [
        (ALPHA, ALPHA),
        (ALPHA, "alpha"),
        ("alpha", "\N{MATHEMATICAL ITALIC SMALL ALPHA}"),
        ("lam", "lam"),
        (LAMBDA, "lambda"),
        ("\N{GREEK RHO SYMBOL}", "rho"),
        ("\N{SCRIPT CAPITAL L}", "\N{SCRIPT CAPITAL L}"),
        ("pi", "pi"),
        ("regret", "regret"),
    ],
)
def test_a_definition_shadows_our_name_with_a_note(defined, used):
    result = judged(f"cost <= 1000*{used}", define={defined: "0.007"})
    assert result.bound == pytest.approx(7)
    assert "not the built-in one" in result.caveat


def test_a_shadowed_horizon_does_not_reach_the_trivial_bound():
    assert judged("cost <= 2*T", define={"T": "100"}, runs=30, failure=0.1).verdict == "holds"


@pytest.mark.parametrize("name", ["T", "S", "lam", "\N{GREEK SMALL LETTER BETA}"])
def test_a_constant_may_have_any_name(name):
    def fitted(constant):
        statement = f"cost <= {constant}*log(t)"
        return judged(statement, kind="rate", constants=[constant]).constants

    assert fitted(name) == fitted("c")


@pytest.mark.parametrize(
    ("define", "named"),
    [({ALPHA: 1, "alpha": 2}, "two meanings"), ({"gap": "2*alpha", ALPHA: 1}, "before it")],
)
def test_no_definition_is_passed_over(define, named):
    with pytest.raises(InputError, match=named):
        judged("cost <= T", define=define)


@pytest.mark.parametrize(
    ("formula", "growth"),
    [
        (T * sp.ceiling(K / T), "O(T)"),
        (sp.Max(0, 10 - T), "O(1)"),
        (sp.Min(1, 10 - T), "O(T)"),
        (sp.Max(1 / T, -T), "O(T^-1)"),
        (T**2 * sp.floor(K / T) + sp.sqrt(T), "O(T^0.5)"),
        (T * sp.floor(-1 / T), "O(T)"),
        (T + T**2 * sp.Min(0, sp.log(T)), "O(T)"),
        (sp.Max(1, (K - 3) * T), None),
        (T * sp.floor(1 - 1 / T), None),
        (1 / ((K - 2) * T + 1), None),
        (T * (sp.Max(1, 1 / T) + sp.Min(-1, 1 / T)), None),
    ],
)
def test_growth_is_right_or_not_given(formula, growth):
    assert described(formula).growth == growth


@pytest.mark.parametrize(
    ("formula", "define"),
    [
        ("exp(10**9*log(3))", {}),
        ("exp(a*log(3))", {"a": "10**9"}),
        ("3**a", {"a": "10**9"}),
        ("T*exp(exp(exp(100)))", {}),
        (nested("tanh", 21, "T"), {}),
    ],
)
def test_a_formula_past_a_limit_is_refused(formula, define):
    with pytest.raises(InputError, match=r"beyond|below|at most|deep"):
        judged(f"cost <= {formula}", define=define)


def tanh_ten_times(x):
    for _ in range(10):
        x = math.tanh(x)
    return x


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        (nested("tanh", 10, "T"), tanh_ten_times(300)),
        (nested("tanh", 10, "2"), tanh_ten_times(2)),
        ("floor(exp(600))", math.exp(600)),
        ("ceil(exp(600) + T)", math.exp(600)),
        ("abs(tanh((T + K + d + L)**100))", 1),
    ],
)
def test_a_formula_that_is_hard_to_simplify_gets_its_value(formula, value):
    assert judged(f"cost <= {formula}").bound == pytest.approx(value)


def test_bound_puts_large_values_into_a_formula():
    assert described(T * sp.floor(sp.exp(K)), K=600).expression == f"{math.exp(600)!r}*T"
    assert described(T * sp.exp(K * sp.log(3)), K=999_999).missing == ["T"]


def test_a_link_that_is_hard_to_simplify_is_run_or_refused():
    def regret(link):
        source = scenario(ONE_CONTEXT | {"link": link}, "none", agent=GLM, horizon=3)
        return simulate(source, jobs=1).runs[0].regret

    best, *others = map(tanh_ten_times, (1.0, 0.1, 0.9))
    assert regret(nested("tanh", 10, "z")) == pytest.approx(2 * best - sum(others))
    for link in ("z*exp(10**9*log(3))", "z + floor(exp(600) + z)"):
        with pytest.raises(InputError):
            regret(link)


def test_a_negative_or_infinite_bound_is_not_informative():
    assert described(10 - T, T=100).informative is False
    assert described(-sp.exp(T), T=1000).informative is False
    lower = Claim(id="mine", observed=cost, relation=">=", bound=sp.exp(T), failure=0, trivial=0)
    assert bound(lower, T=1000).informative is False


@pytest.mark.parametrize("unit", [1e-3, 1e-5, 1e-12])
def test_linear_regret_is_linear_in_any_unit(unit):
    rounds = 10_000 / 2.0 ** np.arange(5, -1, -1)
    assert trend(np.tile(0.1 * unit * rounds, (5, 1)), 10_000)[0] == "linear"


@pytest.mark.parametrize(
    "gains",
    [
        [20_000, 38_400, 32_954, 8_452, 8_624],  # RobustBandit on paper-white-box, at T = 10^6
        [9000, 8000, 300, 270, 590],
        [9000, 8000, 3000, 300, 290],
    ],
)
def test_a_cost_that_goes_on_after_a_burst_is_not_bounded(gains):
    costs = np.random.default_rng(0).poisson([100, *gains], (10, 6)).cumsum(axis=1)
    assert trend(costs, 100_000)[0] == "cannot tell"


def test_identical_runs_have_a_margin_of_zero():
    # Three rounds try each arm once, whatever the noise.
    environment = ONE_CONTEXT | {"theta": [[1.0], [0.5], [0.9]]}
    source = scenario(environment, "none", agent=GLM, horizon=3, runs=10)
    assert " 0.6 ± 0\n" in f"{compare(source, jobs=1)}\n"
