"""Evaluates sympy formulas on floats and arrays, computing shared terms once.

Symbols are looked up by name, and everything is a float: no code is generated from a user's
names, and T**3 cannot overflow an integer.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from boundcheck.bounds.expressions import Largest, Named

Value = Any
"""A float, or an array of them over rounds or over arms and rounds."""

_FIXED_POINT_STEPS = 200
_GRID = np.linspace(0, 1, 3001)


def _fold(operation: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    # Smallest first, so that scalars combine before they meet an array.
    return lambda *values: functools.reduce(operation, sorted(values, key=lambda v: v.size))


def _first_case(*values_and_conditions: Value) -> Value:
    conditions = [np.asarray(condition, bool) for condition in values_and_conditions[1::2]]
    return np.select(conditions, values_and_conditions[::2], np.nan)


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
    is_worth_keeping: bool = False


class Scope:
    """The values of the symbols, and of the terms computed from them so far."""

    def __init__(self, lookup: Callable[[str], Value]) -> None:
        self.lookup = lookup
        self._kept: dict[Formula, Value] = {}

    def __call__(self, expression: sp.Basic | Formula) -> Value:
        with np.errstate(all="ignore"):  # callers judge NaN and infinity themselves
            return self.value(expression if type(expression) is Formula else formula(expression))

    def value(self, node: Formula) -> Value:
        if not node.is_worth_keeping:
            return node.compute(self)
        if node not in self._kept:
            self._kept[node] = node.compute(self)
        return self._kept[node]

    def changing(self, changes: dict[str, Value]) -> "Scope":
        return Scope(lambda name: changes[name] if name in changes else self.lookup(name))


@functools.lru_cache(maxsize=8192)
def formula(node: sp.Basic) -> Formula:
    if node.is_Symbol:
        name = str(node)
        return Formula(lambda scope: np.asarray(scope.lookup(name), float)[()], True)
    if node in (sp.true, sp.false):
        return Formula(lambda _: np.bool_(bool(node)))
    if node.is_Atom:
        number = np.float64(float(node) if node.is_extended_real else np.nan)
        return Formula(lambda _: number)
    if isinstance(node, Named):
        return Formula(formula(node.unfold()).compute, True)
    if isinstance(node, Largest):
        return Formula(functools.partial(_solve, node.args[0]), True)
    if isinstance(node, sp.Sum | sp.Integral) and len(node.limits) == 1:
        return Formula(functools.partial(_accumulate, node), True)
    if isinstance(node, sp.Piecewise):
        return _apply(_first_case, [part for case in node.args for part in case.args])
    if isinstance(node, sp.log) and node.args[0].is_Add and sp.S.One in node.args[0].args:
        return _apply(np.log1p, [node.args[0] - 1])
    if node.func in _OPERATIONS:
        return _apply(_OPERATIONS[node.func], node.args)
    variables = [sp.Dummy() for _ in node.args]
    return _apply(sp.lambdify(variables, node.func(*variables), ["scipy", "numpy"]), node.args)


def _apply(operation: Callable[..., Value], arguments: Any) -> Formula:
    operands = [formula(argument) for argument in arguments]
    return Formula(lambda scope: operation(*[scope.value(operand) for operand in operands]))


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
