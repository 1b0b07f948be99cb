"""Evaluates sympy formulas on floats and arrays, computing shared terms once.

Symbols are looked up by name, and everything is a float: no code is generated from a user's
names, and T**3 cannot overflow an integer. Where a result jumps, in floor, ceiling and the
comparisons, two numbers count as equal if they differ by no more than their rounding errors.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from boundcheck.claims.expressions import OVER_ROUNDS, Largest, Named, Operator, Running

Value = Any
"""A float, or an array of them over rounds or over arms and rounds."""

_FIXED_POINT_STEPS = 200
_GRID = np.linspace(0, 1, 3001)
_CLOSE = 1e-6  # sides that are further apart are compared without the costly error bound
_ONE_ROUNDING = 2 * np.finfo(float).eps  # relative; it allows for log, exp and the like


def _fold(operation: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def folded(*values: Value) -> Value:
        if len(values) == 2:
            return operation(*values)
        # Smallest first, so that scalars combine before they meet an array.
        return functools.reduce(operation, sorted(values, key=operator.attrgetter("size")))

    return folded


def _first_case(*cases: Value) -> Value:
    """Each case is a value, its condition, and whether that condition is undefined."""
    result: Value = np.nan
    for i in reversed(range(0, len(cases), 3)):
        value, is_met, is_unknown = cases[i : i + 3]
        result = np.where(is_met, value, result)
        if is_unknown.any():
            result = np.where(is_unknown, np.nan, result)
    return result


_OPERATIONS: dict[Any, Callable[..., Value]] = {
    sp.Add: _fold(np.add),
    sp.Mul: _fold(np.multiply),
    sp.Min: _fold(np.minimum),
    sp.Max: _fold(np.maximum),
    sp.And: _fold(np.logical_and),
    sp.Or: _fold(np.logical_or),
    sp.Not: np.logical_not,
    sp.Pow: lambda base, exponent: base**exponent,
    sp.log: np.log,
    sp.Abs: np.abs,
}
_REDUCTIONS: dict[str, Any] = {"sum_arms": np.sum, "max_arms": np.max, "min_arms": np.min}
_COMPARISONS = {
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.Le: np.less_equal,
    sp.Lt: np.less,
    sp.Ge: np.greater_equal,
    sp.Gt: np.greater,
}


@dataclass(frozen=True, eq=False)
class Formula:
    """One node, ready to evaluate. Equal sympy nodes share one Formula."""

    compute: Callable[["Scope"], Value]
    operation: Callable[..., Value] | None = None
    operands: Sequence["Formula"] = ()
    """With `operation`, what `compute` does, if rounding errors pass through it."""


class Scope:
    """The values of the symbols, and of the terms computed from them so far."""

    def __init__(self, lookup: Callable[[str], Value]) -> None:
        self.lookup = lookup
        self._kept: dict[Formula, Value] = {}

    def __call__(self, expression: sp.Basic | Formula) -> Value:
        node = expression if type(expression) is Formula else formula(expression)
        if node in self._kept:
            return self._kept[node]
        with np.errstate(all="ignore"):  # callers judge NaN and infinity themselves
            return self.value(node)

    def value(self, node: Formula) -> Value:
        if node not in self._kept:
            self._kept[node] = node.compute(self)
        return self._kept[node]

    def with_error(self, node: Formula) -> tuple[Value, Value]:
        """The value, and about the most by which rounding can have moved it.

        Each operand in turn is moved by its own error, and the effects are added up.
        """
        inherited: Value = 0.0
        if node.operation is None:
            value = self.value(node)
        else:
            pairs = [self.with_error(operand) for operand in node.operands]
            values = [value for value, _ in pairs]
            value = node.operation(*values)
            for i, (operand, error) in enumerate(pairs):
                moved = operand + np.copysign(error, operand)
                effect = np.abs(node.operation(*values[:i], moved, *values[i + 1 :]) - value)
                inherited = inherited + np.where(effect < np.inf, effect, 0)
        return value, inherited + _ONE_ROUNDING * np.abs(value)

    def changing(self, changes: dict[str, Value]) -> "Scope":
        return Scope(lambda name: changes[name] if name in changes else self.lookup(name))


def is_undefined(condition: sp.Basic, scope: Scope) -> Value:
    """Where a condition is neither true nor false, because a side that decides it is NaN."""
    if isinstance(condition, sp.core.relational.Relational):
        return np.isnan(scope(condition.lhs)) | np.isnan(scope(condition.rhs))
    if not isinstance(condition, sp.And | sp.Or | sp.Not):
        return np.isnan(scope(condition))
    undefined = decided = np.False_
    for part in condition.args:
        unknown = is_undefined(part, scope)
        undefined = undefined | unknown
        if not isinstance(condition, sp.Not):  # a false part decides an And, a true one an Or
            decided = decided | (~unknown & (scope(part) == isinstance(condition, sp.Or)))
    return undefined & ~decided


@functools.lru_cache(maxsize=8192)
def formula(node: sp.Basic) -> Formula:
    if node.is_Symbol:
        name = str(node)
        return Formula(lambda scope: np.asarray(scope.lookup(name), float)[()])
    if node in (sp.true, sp.false):
        return Formula(lambda _: np.bool_(bool(node)))
    if node.is_Atom:
        number = np.float64(float(node) if node.is_extended_real else np.nan)
        return Formula(lambda _: number)
    if isinstance(node, Named):
        return formula(node.unfold())
    if isinstance(node, Operator) and node.label in OVER_ROUNDS:
        key = Running(node)
        return Formula(lambda scope: np.asarray(scope.lookup(key), float)[()])
    if isinstance(node, Operator):
        over_arms = functools.partial(_over_arms, node.label)
        operand, other = map(formula, node.args[1:])
        return Formula(lambda scope: over_arms(scope.value(operand), scope.value(other)))
    if isinstance(node, Largest):
        return Formula(functools.partial(_solve, node.args[0]))
    if isinstance(node, sp.Sum | sp.Integral) and len(node.limits) == 1:
        return Formula(functools.partial(_accumulate, node))
    if isinstance(node, sp.Piecewise):
        cases = [
            (formula(value), formula(when), Formula(functools.partial(is_undefined, when)))
            for value, when in node.args
        ]
        return _combine(_first_case, [part for case in cases for part in case])
    if isinstance(node, sp.floor | sp.ceiling):
        direction = np.floor if isinstance(node, sp.floor) else np.ceil
        return Formula(functools.partial(_whole, direction, formula(node.args[0])))
    if node.func in _COMPARISONS:
        left, right = map(formula, node.args)
        return Formula(functools.partial(_compare, _COMPARISONS[node.func], left, right))
    if isinstance(node, sp.log) and node.args[0].is_Add and sp.S.One in node.args[0].args:
        return _apply(np.log1p, [node.args[0] - 1])
    if node.func in _OPERATIONS:
        return _apply(_OPERATIONS[node.func], node.args)
    variables = [sp.Dummy() for _ in node.args]
    return _apply(sp.lambdify(variables, node.func(*variables), ["scipy", "numpy"]), node.args)


def _apply(operation: Callable[..., Value], arguments: Any) -> Formula:
    return _combine(operation, [formula(argument) for argument in arguments])


def _combine(operation: Callable[..., Value], operands: Sequence[Formula]) -> Formula:
    def compute(scope: Scope) -> Value:
        return operation(*[scope.value(operand) for operand in operands])

    return Formula(compute, operation=operation, operands=operands)


def _over_arms(label: str, values: Value, other: Value) -> Value:
    """`other` is K, or what picks the arm: its number in each round, or a score that it tops."""
    if np.ndim(values) < 2:  # it is the same for every arm
        return values * other if label == "sum_arms" else values
    if label in _REDUCTIONS:
        return _REDUCTIONS[label](values, axis=0)
    arms = other.argmax(axis=0) if np.ndim(other) == 2 else other.astype(np.intp)
    if len(arms) == 1:
        return values[arms[0]]
    rounds = values.shape[1]
    return values[arms, 0] if rounds == 1 else values[arms, np.arange(rounds)]


def _whole(direction: Callable[[Value], Value], argument: Formula, scope: Scope) -> Value:
    """Floor or ceiling. In floats log(1000)/log(10) is just below 3, and its floor must be 3."""
    value, error = scope.with_error(argument)
    nearest = np.rint(value)
    is_whole = np.abs(value - nearest) <= error
    whole: Value = np.where(is_whole, nearest, direction(value))
    return whole + 0.0  # the sum turns -0 into 0


def _compare(relation: Callable[..., Value], left: Formula, right: Formula, scope: Scope) -> Value:
    a, b = scope.value(left), scope.value(right)
    gap = np.abs(a - b)
    if not ((gap > 0) & (gap < _CLOSE * (1 + np.abs(b)))).any():
        return relation(a, b)
    error = scope.with_error(left)[1] + scope.with_error(right)[1]
    is_tie = gap < error  # strict, so that infinity ties with nothing
    return relation(a, b) | is_tie if relation(0, 0) else relation(a, b) & ~is_tie


def _accumulate(node: sp.Sum | sp.Integral, scope: Scope) -> Value:
    """The trapezoid rule. A sum takes its first few hundred terms one by one, then ever fewer."""
    variable, *limits = node.limits[0]
    low, high = (scope.value(formula(limit)) for limit in limits)
    axes = max((np.ndim(scope.value(formula(symbol))) for symbol in node.free_symbols), default=0)
    grid, is_sum = _GRID.reshape(-1, *[1] * axes), isinstance(node, sp.Sum)
    points = low + (np.round((high - low + 1) ** grid) - 1 if is_sum else (high - low) * grid)
    terms = scope.changing({str(variable): points}).value(formula(node.function))
    terms, points = np.broadcast_arrays(terms, points)
    area = np.trapezoid(terms, points, axis=0)
    return np.where(high < low, 0, area + (terms[0] + terms[-1]) / 2)[()] if is_sum else area


def _solve(right_side: sp.Lambda, scope: Scope) -> Value:
    """Iterate n <- f(n) from above. Every iterate is at least the largest solution."""
    name, step = str(right_side.variables[0]), formula(right_side.expr)
    n = np.float64(1e100)
    for _ in range(_FIXED_POINT_STEPS):
        previous, n = n, scope.changing({name: n}).value(step)
        if not np.any(np.abs(previous - n) > 1e-12 * n):
            break
    return n
