"""The table of operations. Each pass over a formula takes its rule for an operation from here.

A rule that a row leaves out means "unknown": the pass then claims nothing about that term.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
import scipy  # which loads scipy.special only once it is used

from boundcheck.formulas import entries, intervals, linear
from boundcheck.formulas.intervals import ANY, NOT_NEGATIVE, POSITIVE, PRECISE, Interval, between
from boundcheck.formulas.terms import ONE, Term, make, number

Trend = Literal["rising", "falling", "valley"]
"""How a function of one number moves with it. A valley rises with that number's absolute value."""

Kind = Literal["number", "vector", "matrix"]
NUMBER: Kind = "number"
VECTOR: Kind = "vector"
MATRIX: Kind = "matrix"

_SMALLEST_FIRST = operator.attrgetter("size")
_UNIT_RANGE = Interval(Fraction(-1), Fraction(1))


def _of_numbers(*kinds: Kind) -> Kind | None:
    return NUMBER if set(kinds) <= {NUMBER} else None


def _alike(first: Kind = NUMBER, *others: Kind) -> Kind | None:
    return first if set(others) <= {first} else None


def _scaled(*kinds: Kind) -> Kind | None:
    """Numbers times at most one vector or matrix."""
    first, *others = [each for each in kinds if each != NUMBER] or [NUMBER]
    return None if others else first


def _like_the_first(first: Kind, *others: Kind) -> Kind | None:
    return _of_numbers(*others) and first


def _taking(table: Mapping[tuple[Kind, ...], Kind]) -> Callable[..., Kind | None]:
    return lambda *kinds: table.get(kinds)


def _compared(*allowed: Kind) -> Callable[..., Kind | None]:
    return _taking({(kind, kind): NUMBER for kind in (NUMBER, *allowed)})


@dataclass(frozen=True)
class Operation:
    name: str
    """A formula calls it by this name, if that is a word."""
    _: KW_ONLY
    arity: int | None = 1
    """None for any number of arguments."""
    same_as: Callable[..., Term] | None = None
    """What it is short for. Only reading and printing see such an operation."""
    kind: Callable[..., Kind | None] = _of_numbers
    """Its kind, from those of its arguments; None if they do not fit."""
    array: Callable[..., Any] | None = None
    """Its values in doubles, from those of its arguments."""
    error: Callable[..., Any] | None = None
    """How far off its value may be, where it takes a vector or a matrix. See linear.py."""
    interval: Callable[..., Interval | None] | None = None
    """All of its values, where its arguments are within these intervals and within its domain."""
    values: Interval = ANY
    """An interval that holds it wherever it is defined."""
    domain: Callable[..., Term] | None = None
    """The condition under which it is defined, if its arguments are. None for everywhere."""
    trend: Trend | None = None
    unit: Literal["none", "alike", "product"] = "none"
    """It takes and gives pure numbers, or terms of one unit, or it multiplies their units."""
    scales_like: Callable[..., Term] | None = None
    """A formula of numbers that has the same unit."""
    sympy: str | None = None
    """The name of sympy's function."""
    latex: str | None = None
    """With %s for its arguments."""
    over: Literal["rounds", "arms"] | None = None
    """The axis that it runs along."""
    fold: Literal["sum", "max", "min", "pick", "after", "recent"] | None = None
    """What it does along that axis. "recent" is a sum with a discount and a window."""
    is_before: bool = False
    """It leaves out the present round."""
    reads: str | None = None
    """A name that it needs besides what is written, and that is its last argument."""


def _folded(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        if len(values) == 2:
            return combine(*values)
        # Single numbers combine before they meet an array.
        return functools.reduce(combine, sorted(values, key=_SMALLEST_FIRST))

    return apply


def _reduced(combine: Callable[[Interval, Interval], Interval]) -> Callable[..., Interval]:
    return lambda *ranges: functools.reduce(combine, ranges)


def _function(name: str, array: Callable[..., Any], trend: Trend | None, **more: Any) -> Operation:
    """A function of one number, which sympy and mpmath know by the same name.

    A trend must be strict. With none, the slope must stay between -1 and 1.
    """
    precise = getattr(PRECISE, name)
    rules: dict[Trend | None, Callable[[Interval], Interval]] = {
        "rising": lambda x: intervals.rising(precise, x),
        "falling": lambda x: -intervals.rising(lambda value: -precise(value), x),
        "valley": lambda x: intervals.rising(precise, abs(x)),
        None: lambda x: intervals.gently_sloping(precise, x),
    }
    more.setdefault("interval", rules[trend])
    return Operation(name, array=array, trend=trend, sympy=name, **more)


def _log_to_the_base(base: int) -> Callable[[Term], Term]:
    return lambda x: make("log", x) / make("log", base)


def _power_is_defined(x: Term, y: Term) -> Term:
    if y.op != "number":
        is_whole = make("floor", y).equals(y)
        return (x > 0) | (x.equals(0) & (y >= 0)) | ((x < 0) & is_whole)
    if y.data.denominator == 1:
        return (y >= 0) | ~x.equals(0)
    return x >= 0 if y.data > 0 else x > 0


def _by_case(truth: Any, first: Any, second: Any) -> Any:
    chosen = np.where(truth > 0, first, second)
    return chosen if truth.all() else np.where(truth == 0, np.nan, chosen)


def _over_arms(name: str, fold: Any, combine: np.ufunc) -> Operation:
    def apply(values: Any, arms: Any) -> Any:
        if _is_the_same_for_every_arm(values):
            return values * arms if fold == "sum" else values
        return combine.reduce(values, axis=-2, keepdims=values.ndim >= linear.VECTOR_AXES)

    kind = _like_the_first if fold == "sum" else _of_numbers
    return Operation(name, kind=kind, array=apply, unit="alike", over="arms", fold=fold, reads="K")


def _is_the_same_for_every_arm(values: Any) -> bool:
    return bool(values.ndim < 2 or values.shape[-2] == 1)


def _at_an_arm(name: str, picker: str) -> Operation:
    """`picker` is an arm's number, or a score that the arm tops."""
    along: dict[str, Any] = {"over": "arms", "fold": "pick", "reads": picker}
    return Operation(name, kind=_like_the_first, array=_picked, unit="alike", **along)


def _picked(values: Any, picker: Any) -> Any:
    if _is_the_same_for_every_arm(values):
        return values
    arms = picker.argmax(axis=0) if picker.ndim == 2 else picker.astype(np.intp)
    if values.ndim >= linear.VECTOR_AXES:
        rounds = np.arange(values.shape[-1])
        return values[..., arms[None], rounds[None]]
    if len(arms) == 1:
        return values[arms[0]]
    rounds = values.shape[1]
    if rounds == 1:
        return values.take(arms)
    if values.flags.c_contiguous:  # three times as fast
        return values.take(arms * rounds + np.arange(rounds))
    return values[arms, np.arange(rounds)]


def _over_rounds(name: str, fold: Any, **more: Any) -> Operation:
    """Only a run can give its value. It reads `arm` to show that it needs every round."""
    kind = _of_numbers if fold == "max" else _like_the_first
    return Operation(name, kind=kind, unit="alike", over="rounds", fold=fold, reads="arm", **more)


def _of_a_matrix(name: str, array: Callable[..., Any], latex: str, **more: Any) -> Operation:
    more.setdefault("error", linear.error_of_a_measure)
    more.setdefault("kind", _taking({(MATRIX,): NUMBER}))
    return Operation(name, array=array, latex=latex, **more)


def _loggamma(x: Any) -> Any:
    return np.where(np.greater(x, 0), scipy.special.gammaln(x), np.nan)


def _chi_tail(dim: Any, length: Any) -> Any:
    """The probability that a standard normal in `dim` dimensions is longer than this."""
    return scipy.special.gammaincc(dim / 2, np.maximum(length, 0) ** 2 / 2)


def _chi_quantile(dim: Any, probability: Any) -> Any:
    return np.sqrt(2 * scipy.special.gammainccinv(dim / 2, probability))


# fmt: off
_ROWS: Sequence[Operation] = (
    # Arithmetic
    Operation("+", arity=None, array=_folded(operator.add), interval=_reduced(operator.add),
              kind=_alike, error=linear.error_of_a_sum, unit="alike", sympy="Add"),
    Operation("*", arity=None, array=_folded(operator.mul), interval=_reduced(operator.mul),
              kind=_scaled, error=linear.error_of_a_product, unit="product", sympy="Mul"),
    Operation("-", same_as=operator.neg, kind=_alike),
    Operation("1/", array=np.reciprocal, interval=intervals.reciprocal,
              domain=lambda x: ~x.equals(0), unit="product"),
    Operation("power", arity=2, array=operator.pow, interval=intervals.power,
              domain=_power_is_defined, unit="product", sympy="Pow"),
    Operation("sqrt", same_as=lambda x: make("power", x, number(Fraction(1, 2))),
              latex=r"\sqrt{%s}"),
    Operation("root", arity=2, array=lambda x, degree: x ** (1 / degree), interval=intervals.root,
              values=NOT_NEGATIVE, domain=lambda x, _: x >= 0),
    Operation("pi", arity=0, array=lambda: np.float64(np.pi), latex=r"\pi",
              interval=lambda: intervals.rising(PRECISE.acos, intervals.point(-1))),

    # Functions
    _function("log", np.log, "rising", interval=intervals.log, domain=lambda x: x > 0),
    Operation("log2", same_as=_log_to_the_base(2), latex=r"\log_{2}{\left(%s \right)}"),
    Operation("log10", same_as=_log_to_the_base(10), latex=r"\log_{10}{\left(%s \right)}"),
    _function("exp", np.exp, "rising", values=POSITIVE, latex="e^{%s}"),
    _function("sin", np.sin, None, values=_UNIT_RANGE),
    _function("cos", np.cos, None, values=_UNIT_RANGE),
    _function("atan", np.arctan, "rising"),
    _function("sinh", np.sinh, "rising"),
    _function("cosh", np.cosh, "valley", values=Interval(Fraction(1), ANY.high)),
    _function("tanh", np.tanh, "rising", values=between(-1, 1)),
    _function("asinh", np.arcsinh, "rising"),
    _function("erf", lambda x: scipy.special.erf(x), "rising", values=between(-1, 1)),
    _function("erfc", lambda x: scipy.special.erfc(x), "falling", values=between(0, 2)),
    Operation("loggamma", array=_loggamma, sympy="loggamma", domain=lambda x: x > 0,
              latex=r"\log\Gamma{\left(%s \right)}"),
    Operation("chi_tail", arity=2, array=_chi_tail, values=POSITIVE & _UNIT_RANGE,
              domain=lambda dim, _: dim > 0),
    Operation("chi_quantile", arity=2, array=_chi_quantile, values=NOT_NEGATIVE,
              domain=lambda dim, p: (dim > 0) & (p > 0) & (p <= ONE)),
    # Only a run has a link, so this reads a name that is measured, and its scope gives the values.
    Operation("mu", reads="core._link", latex=r"\mu\left(%s\right)"),
    # For the solver: an unknown that stands for mu(z), and then z and the two slopes.
    Operation("mean at", arity=4, array=lambda mean, *_: mean, interval=lambda mean, *_: mean),
    Operation("abs", array=np.abs, interval=abs, values=NOT_NEGATIVE, trend="valley", unit="alike",
              sympy="Abs", latex=r"\left|{%s}\right|"),
    Operation("min", arity=None, array=_folded(np.minimum), interval=_reduced(intervals.least_of),
              unit="alike", sympy="Min", latex=r"\min\left(%s\right)"),
    Operation("max", arity=None, array=_folded(np.maximum), interval=_reduced(intervals.largest_of),
              unit="alike", sympy="Max", latex=r"\max\left(%s\right)"),
    Operation("floor", array=np.floor, interval=intervals.floor, trend="rising", sympy="floor",
              latex=r"\left\lfloor{%s}\right\rfloor"),
    Operation("ceil", same_as=lambda x: -make("floor", -x), sympy="ceiling",
              latex=r"\left\lceil{%s}\right\rceil"),

    # Conditions. In arrays, one is 1 where it is true, -1 where it is false, and 0 if undefined.
    *(Operation(order, arity=2, kind=_compared(MATRIX), unit="alike", sympy=function)
      for order, function in {"<=": "LessThan", "<": "StrictLessThan", ">=": "GreaterThan",
                              ">": "StrictGreaterThan"}.items()),
    Operation("==", arity=2, kind=_compared(VECTOR, MATRIX), unit="alike", sympy="Equality"),
    Operation("!=", arity=2, kind=_compared(VECTOR, MATRIX), unit="alike", sympy="Unequality"),
    Operation("and", arity=None, sympy="And",
              array=lambda *truths: functools.reduce(np.minimum, truths or [np.int8(1)])),
    Operation("or", arity=None, sympy="Or",
              array=lambda *truths: functools.reduce(np.maximum, truths or [np.int8(-1)])),
    Operation("not", same_as=operator.invert, sympy="Not"),
    Operation("if", arity=3, kind=lambda _, *cases: _alike(*cases), array=_by_case, unit="alike"),

    # Vectors and matrices. The first two mark a name, or 0, as one.
    Operation("vector", kind=lambda _: VECTOR, array=np.asarray, unit="alike"),
    Operation("matrix", kind=lambda _: MATRIX, array=np.asarray, unit="alike"),
    Operation("identity", arity=0, kind=lambda _: MATRIX, array=linear.identity,
              error=lambda *_: 0.0, reads="core.d", latex="I"),
    Operation("@", arity=2, array=linear.product, error=linear.error_of_a_product,
              scales_like=operator.mul,
              kind=_taking({(VECTOR, VECTOR): NUMBER, (MATRIX, VECTOR): VECTOR,
                            (VECTOR, MATRIX): VECTOR, (MATRIX, MATRIX): MATRIX})),
    Operation("outer", arity=2, kind=_taking({(VECTOR, VECTOR): MATRIX}), array=linear.outer,
              error=linear.error_of_a_product, scales_like=operator.mul),
    Operation("inv", kind=_taking({(MATRIX,): MATRIX}), array=linear.inverse,
              error=linear.error_of_a_solve, scales_like=lambda x: x**-1),
    Operation("solve", arity=2, kind=_taking({(MATRIX, VECTOR): VECTOR}), array=linear.solve,
              error=linear.error_of_a_solve, scales_like=lambda matrix, x: x / matrix),
    *(_of_a_matrix(name, array, latex, kind=_taking({(VECTOR,): NUMBER, (MATRIX,): NUMBER}),
                   values=NOT_NEGATIVE, unit="alike")
      for name, array, latex in [("norm", linear.norm, r"\left\|%s\right\|"),
                                 ("frobenius", linear.length, r"\left\|%s\right\|_{F}")]),
    Operation("weighted norm", arity=2, kind=_taking({(VECTOR, MATRIX): NUMBER}),
              array=linear.weighted_norm, error=linear.error_of_a_weighted_norm,
              values=NOT_NEGATIVE,
              scales_like=lambda x, matrix: x * make("power", matrix, number(Fraction(1, 2)))),
    _of_a_matrix("trace", linear.trace, r"\operatorname{tr}\left(%s\right)", unit="alike"),
    _of_a_matrix("eigmin", functools.partial(linear.eigenvalue, which=0),
                 r"\lambda_{\min}\left(%s\right)", unit="alike"),
    _of_a_matrix("eigmax", functools.partial(linear.eigenvalue, which=-1),
                 r"\lambda_{\max}\left(%s\right)", unit="alike"),
    _of_a_matrix("det", linear.det, r"\det\left(%s\right)", error=linear.error_of_a_det),
    _of_a_matrix("logdet", linear.logdet, r"\log\det\left(%s\right)",
                 error=linear.error_of_a_logdet),
    Operation("least eigenvalue", arity=None, array=entries.least_eigenvalue,
              interval=entries.enclosed_least_eigenvalue),

    # Along the rounds and the arms
    _over_rounds("sum_rounds", "sum"),
    _over_rounds("sum_before", "sum", is_before=True),
    _over_rounds("recent rounds", "recent", arity=3, scales_like=lambda x, *_: x),
    _over_rounds("recent before", "recent", arity=3, scales_like=lambda x, *_: x, is_before=True),
    _over_rounds("max_rounds", "max"),
    _over_rounds("after", "after"),
    _over_arms("sum_arms", "sum", np.add),
    _over_arms("max_arms", "max", np.maximum),
    _over_arms("min_arms", "min", np.minimum),
    _at_an_arm("at_pulled", "arm"),
    _at_an_arm("at_played", "played"),
    _at_an_arm("at_target", "is_target"),
    _at_an_arm("at_best", "score"),
)
# fmt: on

OPERATIONS = {row.name: row for row in _ROWS}
_NO_RULES = Operation("", arity=None)


def row_of(term: Term) -> Operation:
    """A leaf, a named term, a binder, and a function that only sympy knows have no rules."""
    return OPERATIONS.get(term.op, _NO_RULES)
