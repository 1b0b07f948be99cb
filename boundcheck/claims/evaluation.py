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
_SMALL = 1_000  # entries
_SIZE = operator.attrgetter("size")
_GRID = np.linspace(0, 1, 3001)
CLOSE = 1e-6  # sides that are further apart are compared without the costly error bound
_ONE_ROUNDING = 2 * np.finfo(float).eps  # relative; it allows for log, exp and the like


def _fold(operation: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def folded(*values: Value) -> Value:
        if len(values) == 2:
            return operation(*values)
        # Smallest first, so that scalars combine before they meet an array.
        return functools.reduce(operation, sorted(values, key=_SIZE))

    return folded


def _first_case(*cases: Value) -> Value:
    """Each case is a value, its condition, and whether that condition is undefined."""
    result: Value = np.nan
    for i in reversed(range(0, len(cases), 3)):
        value, is_met, is_unknown = cases[i : i + 3]
        result = (
            value if is_met is np.True_ and i + 3 == len(cases) else np.where(is_met, value, result)
        )
        if is_unknown.any():
            result = np.where(is_unknown, np.nan, result)
    return result


_OPERATIONS: dict[Any, Callable[..., Value]] = {
    sp.Add: _fold(operator.add),
    sp.Mul: _fold(operator.mul),
    sp.Min: _fold(np.minimum),
    sp.Max: _fold(np.maximum),
    sp.And: _fold(np.logical_and),
    sp.Or: _fold(np.logical_or),
    sp.Not: np.logical_not,
    sp.Pow: operator.pow,
    sp.log: np.log,
}
_REDUCTIONS: dict[str, Any] = {"sum_arms": np.add, "max_arms": np.maximum, "min_arms": np.minimum}
_COMPARISONS = {
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.Le: np.less_equal,
    sp.Lt: np.less,
    sp.Ge: np.greater_equal,
    sp.Gt: np.greater,
}


@dataclass(eq=False, slots=True)
class Formula:
    """One node, ready to evaluate. Equal sympy nodes share one Formula."""

    compute: Callable[["Scope"], Value]
    inputs: frozenset[str] = frozenset()
    """All that it looks up."""
    label: str = ""
    operands: Sequence["Formula"] = ()
    """With `label`, what `compute` does, for a translation into other code."""
    operation: Callable[..., Value] | None = None
    """The same as a function, if rounding errors pass through it."""
    readers: int = 0
    """How many other nodes have it as an operand."""


class Scope:
    """The values of the symbols, and of the terms computed from them so far."""

    def __init__(
        self,
        lookup: Callable[[str], Value],
        outer: "Scope | None" = None,
        of_the_outer: frozenset[str] = frozenset(),
    ) -> None:
        """A term with no other inputs than `of_the_outer` is left to `outer`, which outlives it."""
        self.lookup, self._outer, self._of_the_outer = lookup, outer, of_the_outer
        self._kept: dict[Formula, Value] = {}

    def __call__(self, expression: sp.Basic | Formula) -> Value:
        node = expression if type(expression) is Formula else formula(expression)
        if node in self._kept:
            return self._kept[node]
        with np.errstate(all="ignore"):  # callers judge NaN and infinity themselves
            value = self._kept[node] = self.value(node)
        return value

    def value(self, node: Formula) -> Value:
        """The same as a call, for a caller that has silenced NumPy's warnings."""
        value = self._kept.get(node)
        if value is None:
            if self._outer and node.inputs <= self._of_the_outer:
                return self._outer.value(node)
            value = node.compute(self)
            # A long array with one reader is let go, and the next reuses its memory.
            if node.readers != 1 or value.size < _SMALL:
                self._kept[node] = value
        return value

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
        def look_up(name: str) -> Value:
            return changes[name] if name in changes else self.lookup(name)

        return Scope(look_up, self._outer, self._of_the_outer.difference(changes))


def is_undefined(condition: sp.Basic, scope: Scope) -> Value:
    """Where a condition is neither true nor false, because a side that decides it is NaN."""
    return scope(undefinedness(condition))


@functools.lru_cache(maxsize=8192)
def undefinedness(condition: sp.Basic) -> Formula:
    if isinstance(condition, sp.core.relational.Relational):
        sides = [formula(condition.lhs), formula(condition.rhs)]
        return _exactly(lambda left, right: np.isnan(left) | np.isnan(right), sides, "undefined")
    if isinstance(condition, sp.Not):
        return undefinedness(condition.args[0])
    if not isinstance(condition, sp.And | sp.Or):
        return _exactly(np.isnan, [formula(condition)])

    def is_left_open(*parts: Value) -> Value:
        undefined = decided = np.False_
        for value, unknown in zip(parts[::2], parts[1::2], strict=True):
            undefined = undefined | unknown
            # A false part decides an And, and a true one an Or.
            decided = decided | (~unknown & (value == isinstance(condition, sp.Or)))
        return undefined & ~decided

    parts = [node for part in condition.args for node in (formula(part), undefinedness(part))]
    return _exactly(is_left_open, parts, "left open")


@functools.lru_cache(maxsize=8192)
def formula(node: sp.Basic) -> Formula:
    if node.is_Symbol:
        return input_named(str(node))
    if node in (sp.true, sp.false):
        return Formula(lambda _: np.bool_(bool(node)))
    if node.is_Atom:
        number = np.float64(float(node) if node.is_extended_real else np.nan)
        return Formula(lambda _: number)
    if isinstance(node, Named):
        return formula(node.unfold())
    if isinstance(node, Operator) and node.label in OVER_ROUNDS:
        return input_named(Running(node))
    if isinstance(node, Operator):
        operand, other = map(formula, node.args[1:])
        if node.label in _REDUCTIONS:
            return _exactly(functools.partial(_over_arms, node.label), [operand, other], node.label)
        return _exactly(_at_an_arm, [operand, _picked_by(other)], "at an arm")
    if isinstance(node, Largest):
        unknown, step = str(node.args[0].variables[0]), formula(node.args[0].expr)
        return Formula(functools.partial(_largest, unknown, step), step.inputs - {unknown})
    if isinstance(node, sp.Sum | sp.Integral) and len(node.limits) == 1:
        variable, *limits = node.limits[0]
        inputs = formula(node.function).inputs - {str(variable)}
        inputs = inputs.union(*(formula(limit).inputs for limit in limits))
        return Formula(functools.partial(_accumulate, node), inputs)
    if isinstance(node, sp.Piecewise):
        cases = [(formula(value), formula(when), undefinedness(when)) for value, when in node.args]
        return _combine(_first_case, [part for case in cases for part in case], "cases")
    if isinstance(node, sp.floor | sp.ceiling):
        direction = np.floor if isinstance(node, sp.floor) else np.ceil
        argument = formula(node.args[0])
        return Formula(functools.partial(_whole, direction, argument), argument.inputs)
    if node.func in _COMPARISONS:
        left, right = map(formula, node.args)
        left.readers, right.readers = left.readers + 1, right.readers + 1
        compare = functools.partial(_compare, _COMPARISONS[node.func], left, right)
        return Formula(compare, left.inputs | right.inputs, node.rel_op, [left, right])
    if isinstance(node, sp.log) and node.args[0].is_Add and sp.S.One in node.args[0].args:
        return _apply(np.log1p, [node.args[0] - 1], "log1p")
    if isinstance(node, sp.Abs):
        return _apply(np.abs, node.args, "Abs")
    if node.func in _OPERATIONS:
        return _apply(_OPERATIONS[node.func], node.args, node.func.__name__)
    variables = [sp.Dummy() for _ in node.args]
    function = sp.lambdify(variables, node.func(*variables), ["scipy", "numpy"])
    return _apply(lambda *values: np.asarray(function(*values))[()], node.args)


@functools.lru_cache(maxsize=8192)
def input_named(name: str) -> Formula:
    def look_up(scope: Scope) -> Value:
        return np.asarray(scope.lookup(name), float)[()]

    return Formula(look_up, frozenset([name]), "input")


def _apply(operation: Callable[..., Value], arguments: Any, label: str = "") -> Formula:
    return _combine(operation, [formula(argument) for argument in arguments], label)


def _combine(operation: Callable[..., Value], operands: Sequence[Formula], label: str) -> Formula:
    node = _exactly(operation, operands, label)
    node.operation = operation
    return node


def _exactly(
    operation: Callable[..., Value], operands: Sequence[Formula], label: str = ""
) -> Formula:
    """A node through which no rounding error is followed."""
    for operand in operands:
        operand.readers += 1
    inputs = frozenset().union(*(operand.inputs for operand in operands))
    return Formula(lambda scope: operation(*map(scope.value, operands)), inputs, label, operands)


def _over_arms(label: str, values: Value, arms: Value) -> Value:
    if values.ndim < 2:  # it is the same for every arm
        return values * arms if label == "sum_arms" else values
    return _REDUCTIONS[label].reduce(values, axis=0)


@functools.cache
def _picked_by(picker: Formula) -> Formula:
    """An arm for each round. `picker` is its number, or a score that it tops."""

    def pick(by: Value) -> Value:
        return by.argmax(axis=0) if by.ndim == 2 else by.astype(np.intp)

    return _exactly(pick, [picker], "picked")


def _at_an_arm(values: Value, arms: Value) -> Value:
    if values.ndim < 2:
        return values
    if len(arms) == 1:
        return values[arms[0]]
    rounds = values.shape[1]
    if rounds == 1:
        return values.take(arms)
    if values.flags.c_contiguous:  # three times as fast
        return values.take(arms * rounds + np.arange(rounds))
    return values[arms, np.arange(rounds)]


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
    if not ((gap > 0) & (gap < CLOSE * (1 + np.abs(b)))).any():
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


def _largest(unknown: str, step: Formula, scope: Scope) -> Value:
    """The largest solution of n <= f(n). Most runs ask for the same one, which is remembered."""
    given = tuple((name, scope.lookup(name)) for name in step.inputs if name != unknown)
    if any(np.ndim(value) for _, value in given):
        return _solve(unknown, step, scope)
    return _solve_for_numbers(unknown, step, tuple((name, float(value)) for name, value in given))


@functools.lru_cache(maxsize=256)
def _solve_for_numbers(unknown: str, step: Formula, given: tuple[tuple[str, float], ...]) -> Value:
    look_up = dict(given).__getitem__
    return _solve(unknown, step, Scope(look_up, Scope(look_up), step.inputs))


def _solve(name: str, step: Formula, scope: Scope) -> Value:
    """Iterate n <- f(n) from above. Every iterate is at least the largest solution."""
    n = np.float64(1e100)
    for _ in range(_FIXED_POINT_STEPS):
        previous, n = n, scope.changing({name: n}).value(step)
        if not (abs(previous - n) > 1e-12 * n).any():
            break
    return n
