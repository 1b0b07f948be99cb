"""One language that means the same everywhere: in print, in doubles, in intervals and on runs."""

import ast
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from cases import THREE_CONTEXTS, scenario, traced
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boundcheck import InputError
from boundcheck.catalogue.preparing import prepare
from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.trivial import extremes_of
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.arranging import arranged
from boundcheck.formulas.enclosure import Enclosure, Ranges
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.intervals import Interval, point
from boundcheck.formulas.operations import OPERATIONS
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import latex, text
from boundcheck.formulas.structure import normal
from boundcheck.formulas.symbolic import sympy_of, term_of
from boundcheck.formulas.terms import name, node
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer

MANY = settings(max_examples=5 * settings().max_examples)  # nothing is simulated
WITH_BOTH_RULES = [row for row in OPERATIONS.values() if row.interval or row.same_as]
VALUES = st.sampled_from([0, 1, -1, 2, 3, 0.5, -0.5]) | st.integers(-3000, 3000).map(
    lambda n: n / 100
)


def in_doubles(term, values):
    return float(Scope(values.__getitem__)(term))


def exactly(term, values):
    return Enclosure(lambda each: point(Fraction(repr(values[each.data]))))(term)


def is_within(value, interval):
    slack = 1e-11 * (1 + abs(value))
    return interval.low <= value + slack and value - slack <= interval.high


def call_of(row):
    arguments = [name("x"), name("y")][: 2 if row.arity is None else row.arity]
    if row.name == "least eigenvalue":
        return node(row.name, name("x"), name("y"), name("y"), 1)
    return node(row.name, *([name("x"), 3] if row.name == "root" else arguments))


@pytest.mark.parametrize(
    "row", [x for x in WITH_BOTH_RULES if x.name != "not"], ids=lambda x: x.name
)
@given(x=VALUES, y=VALUES, below=VALUES.map(abs), above=VALUES.map(abs))
def test_arrays_and_intervals_agree_on_every_row(row, x, y, below, above):
    term, values = call_of(row), {"x": x, "y": y}
    value, narrow = in_doubles(term, values), exactly(term, values)
    if narrow is None:
        assert not math.isfinite(value)
        return
    assert is_within(value, narrow)
    assert narrow.high - narrow.low <= 1e-37 * (1 + abs(value))

    def around(spelling):
        middle = Fraction(repr(values[spelling]))
        return Interval(middle - Fraction(below), middle + Fraction(above))

    assert is_within(value, Ranges(around)(term))


@pytest.mark.parametrize("row", [x for x in OPERATIONS.values() if x.trend], ids=lambda x: x.name)
def test_a_rows_trend_and_values_are_true(row):
    x = np.linspace(0.01 if row.domain else -4, 4, 801)
    y = row.array(x)
    rises = np.diff(y) * {"rising": 1, "falling": -1, "valley": np.sign(x[1:] + x[:-1])}[row.trend]
    assert (rises >= 0).all()
    assert row.values.low <= y.min() <= y.max() <= row.values.high


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("x/x", None),
        ("0*log(x)", None),
        ("floor(log(1000)/log(10))", 3),
        ("ceil(1 + exp(-1000))", 2),
    ],
)
def test_the_evaluators_agree_where_a_formula_jumps_or_has_no_value(source, value):
    term = Parser(["x"]).expression(source)
    double, interval = in_doubles(term, {"x": 0}), exactly(term, {"x": 0})
    if value is None:
        assert (math.isnan(double), interval) == (True, None)
    else:
        assert (double, value in interval) == (value, True)


def formulas(leaves, templates):
    def longer(parts):
        return st.builds(str.format, st.sampled_from(templates), *[parts] * 4)

    return longer(st.recursive(st.sampled_from(leaves), longer, max_leaves=8))


ARITHMETIC = ["({} + {})", "({} - {})", "({}*{})", "(-{})", "abs({})", "min({}, {})", "max({}, {})"]
CHOICES = ["({} if {} < {} else {})", "({} if {} >= 1 and not {} == 0 else {})"]
CHOICES += ["({} if {} > 0.5 or {} != 2 else {})"]
ALONG = [f"{row.name}({{}})" for row in OPERATIONS.values() if row.over and row.arity == 1]
CALLS = [f"{x.name}({{}})" for x in WITH_BOTH_RULES if x.arity == 1 and x.name.isidentifier()]
CALLS.remove("not({})")
ANY_ALGEBRA = [
    *ARITHMETIC * 2,
    "({}/{})",
    "({})**{}",
    "({}/{}/{})",
    "({} - {} - {})",
    *CHOICES,
    *CALLS,
]
NUMBERS = ["0", "1", "2", "0.25", "1e-9", "12500000", "2.5e20", "pi"]


def parsed(source):
    try:
        return Parser(CORE).expression(source)
    except InputError:
        assume(False)


@MANY
@given(formulas(["T", "L", "lambda", "agent.x", *NUMBERS], ANY_ALGEBRA + ALONG))
def test_a_formula_reads_back_as_itself(source):
    term = parsed(source)
    assert Parser(CORE).expression(text(term)) is term
    assert normal(parsed(text(normal(term)))) is normal(term)
    assert latex(term).count("{") == latex(term).count("}")


@MANY
@given(formulas(["T", "L", "T", "L", "0", "1", "2", "0.25"], ANY_ALGEBRA), VALUES, VALUES)
def test_no_rewriting_changes_a_value_that_exists(source, first, second):
    term, values = parsed(source), {"T": first, "L": second}
    exact = exactly(term, values)
    assume(exact and abs(exact).high < 1e100 and exact.high - exact.low < 1e-20)
    for rewritten in (collected(term), arranged(collected(term)), term_of(sympy_of(term))):
        found = exactly(rewritten, values)
        assert found is None or is_within(float(exact.middle), found), text(rewritten)
    assert exactly(collected(term), values)


ROUNDS, ARMS = 6, 3
SOURCE = scenario(THREE_CONTEXTS, alpha=0.3, horizon=ROUNDS)
OF_A_RUN = ["reward", "arm", "played", "mean", "N_i", "is_pulled", "t", "cost", "regret", "1", "2"]


def by_hand(tree, trace, t, arm, is_after=False):
    """The value in round t, counted from 1, by plain Python on the syntax tree of the text."""
    pulled, played, scores = trace["arm"], trace["played"], trace["scores"]

    def value(part, t=t, arm=arm, is_after=is_after):
        return by_hand(part, trace, t, arm, is_after)

    match tree:
        case ast.Constant():
            return tree.value
        case ast.Name():
            return {
                "reward": trace["reward"][t - 1],
                "arm": pulled[t - 1],
                "played": played[t - 1],
                "mean": scores[arm, t - 1],
                "N_i": list(pulled[: t if is_after else t - 1]).count(arm),
                "is_pulled": int(pulled[t - 1] == arm),
                "t": t,
                "cost": int(sum(pulled[:t] != played[:t])),
                "regret": sum(max(scores[:, s]) - scores[pulled[s], s] for s in range(t)),
            }[tree.id]
        case ast.IfExp():
            return value(tree.body if value(tree.test) else tree.orelse)
        case ast.BoolOp():
            return (all if isinstance(tree.op, ast.And) else any)(map(value, tree.values))
        case ast.UnaryOp():
            return not value(tree.operand) if isinstance(tree.op, ast.Not) else -value(tree.operand)
        case ast.BinOp():
            return PYTHON[type(tree.op)](value(tree.left), value(tree.right))
        case ast.Compare():
            left, right = value(tree.left), value(tree.comparators[0])
            assume(left == right or abs(left - right) > 1e-9)
            return PYTHON[type(tree.ops[0])](left, right)
    function, [first, *_] = tree.func.id, tree.args
    picks = {"at_pulled": pulled[t - 1], "at_played": played[t - 1], "at_target": ARMS - 1}
    picks["at_best"] = scores[:, t - 1].argmax()
    if function in picks:
        return value(first, arm=picks[function])
    if function == "after":
        return value(first, is_after=True)
    fold, _, axis = function.partition("_")
    combine = {"sum": sum, "max": max, "min": min, "abs": lambda each: abs(each[0])}[fold]
    if axis == "arms":
        return combine([value(first, arm=each) for each in range(ARMS)])
    if axis:
        last = t - 1 if axis == "before" and not is_after else t
        return combine([value(first, t=each, is_after=False) for each in range(1, last + 1)])
    return combine([value(each) for each in tree.args])


PYTHON = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Lt: operator.lt}
PYTHON |= {ast.GtE: operator.ge, ast.Gt: operator.gt, ast.Eq: operator.eq, ast.NotEq: operator.ne}


@pytest.fixture(scope="module")
def played():
    """A run's trace, and a function that gives formulas by arm and round, over three blocks."""
    experiment = prepare(SOURCE)

    def measured(*terms):
        measurer, pieces = Measurer(Facts(experiment)), []
        for block in measurer.run.blocks({"rounds"}, stops=[1, 4]):
            measurer.move_to(block)
            shape = ARMS, len(block.contexts)
            pieces.append([np.broadcast_to(measurer.scope(CORE)(x), shape) for x in terms])
        return np.concatenate([np.array(each) for each in pieces], axis=-1)

    return traced(SOURCE)[1], measured


@MANY
@given(source=formulas(OF_A_RUN, [*ARITHMETIC, *CHOICES * 2, *ALONG]))
def test_a_formula_on_a_run_is_what_plain_python_makes_of_it(played, source):
    (trace, measured), tree = played, ast.parse(source, mode="eval").body
    assume(sum(map(source.count, ("_rounds", "_before", "_arms"))) <= 4)
    expected = [[by_hand(tree, trace, t + 1, arm) for t in range(ROUNDS)] for arm in range(ARMS)]
    np.testing.assert_allclose(measured(parsed(source))[0], expected, rtol=1e-9, atol=1e-9)


@MANY
@given(
    source=formulas([*OF_A_RUN[1:], "-2"], [*ARITHMETIC, *CHOICES, *ALONG, "({})**2", "tanh({})"])
)
def test_no_run_passes_a_sure_end_that_was_derived(played, source):
    term = parsed(source)
    claim = LoadedClaim(id="c", observed=term, bound=0, failure=0, when="every round")
    for end, order in zip(extremes_of(claim, is_sure=True), (np.greater, np.less), strict=True):
        if end is not None:
            value, limit = played[1](term, end)
            assert not order(limit, value + (1e-9 if order is np.greater else -1e-9)).any()
