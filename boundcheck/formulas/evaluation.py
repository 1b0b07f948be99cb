"""Evaluates formulas in doubles and arrays of them, computing shared terms once.

No code is generated from a user's names, and T**3 cannot overflow an integer. A floor and a
comparison jump, so where rounding could decide one, intervals decide it.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from boundcheck.formulas.algebra import coefficient_and_rest
from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.linear import length
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.rewriting import for_arrays
from boundcheck.formulas.structure import Input, inputs_of, is_condition, normal
from boundcheck.formulas.terms import COMPARISONS, ONE, ZERO, Term, remembered, subterms
from boundcheck.formulas.ties import ONE_ROUNDING, recomputed, side_of_a_tie

Value = Any
"""A float, or an array of them over rounds or over arms and rounds. See linear.py for vectors."""

FINE = 32 * ONE_ROUNDING
"""The share of its size by which rounding may have moved a value that a run measures directly."""

_MAY_LEAVE_THE_RANGE = ("exp", "sinh", "cosh", "erfc")
_SMALL = 1_000  # entries
_CLOSE = 1e-6  # sides that are further apart are compared without the costly error bound
_QUICK_POWERS = {0.5: np.sqrt, 2: np.square}  # faster than `**`
_ONE, _TWO = np.int8(1), np.int8(2)
_GRID = np.linspace(0, 1, 3001)
_FIXED_POINT_STEPS, FIXED_POINT_START = 200, 1e100


class Scope:
    """The values of some names, and of the terms that were computed from them so far."""

    def __init__(
        self,
        lookup: Callable[[Any], Value],
        outer: "Scope | None" = None,
        of_the_outer: frozenset[Input] = frozenset(),
        uncertainty: Callable[[Term, Value, float], Value] | None = None,
        link: Callable[[Value], Value] | None = None,
    ) -> None:
        """A term with no other inputs than `of_the_outer` is left to `outer`, which outlives it.

        `uncertainty` says how far off the value of a name or of a sum over rounds may be.
        """
        self._uncertainty, self._link = uncertainty, link
        self.lookup, self._outer, self._of_the_outer = lookup, outer, of_the_outer
        self._kept: dict[Term, Value] = {}
        self._errors: dict[tuple[Term, float], tuple[Value, Value]] = {}
        self._rounds: dict[int, Scope] = {}

    def __call__(self, term: Term) -> Value:
        """The formula's value. A condition's is whether it is true; an undefined one is not."""
        term = normal(term)
        if term not in self._kept:
            with np.errstate(all="ignore"):  # callers judge NaN and infinity themselves
                self._kept[term] = self.value(term)
        return self._kept[term] > 0 if is_condition(term) else self._kept[term]

    def is_undefined(self, condition: Term) -> Value:
        """Where a condition is neither true nor false, because a side that decides it is NaN."""
        self(condition)
        return self._kept[normal(condition)] == 0

    def changing(self, changes: Mapping[Any, Value]) -> "Scope":
        def look_up(key: Input) -> Value:
            return changes[key] if key in changes else self.lookup(key)

        unchanged = self._of_the_outer.difference(changes)
        return type(self)(look_up, self._outer, unchanged, self._uncertainty, self._link)

    def at_round(self, i: int) -> "Scope":
        """One round of the block, counted back from its end: -1 is the last."""
        if i not in self._rounds:
            look_up = _in_one_round(self.lookup, i)
            uncertainty = self._uncertainty and _in_one_round(self._uncertainty, i)
            outer = self._outer, self._of_the_outer
            self._rounds[i] = Scope(look_up, *outer, uncertainty, self._link)
        return self._rounds[i]

    def value(self, term: Term) -> Value:
        """Of a term in normal form, for a caller that has silenced NumPy's warnings."""
        value = self._kept.get(term)
        if value is None:
            step = _step_for(term)
            if self._outer and step.inputs <= self._of_the_outer:
                value = self._kept[term] = self._outer.value(term)
                return value
            value = step.compute(self, term)
            # A long array with one reader is let go, and the next reuses its memory.
            if step.readers != 1 or value.size < _SMALL:
                self._kept[term] = value
        return value

    def with_error(self, term: Term, doubt: float = FINE) -> tuple[Value, Value]:
        """The value of a term in normal form, and about the most that rounding can have moved it.

        Each argument in turn is moved by its own error, and the effects are added up.
        `doubt` is the share of its size by which a measured input may be off.
        """
        found = self._errors.get((term, doubt))
        if found is None:
            found = self._with_error(term, doubt)
            if _step_for(term).readers != 1 or found[0].size < _SMALL:
                self._errors[term, doubt] = found
        return found

    def _with_error(self, term: Term, doubt: float) -> tuple[Value, Value]:
        row = row_of(term)
        if term.op == "named":
            return self.with_error(term.args[0], doubt)
        if for_arrays(term) is not term:
            return self.with_error(for_arrays(term), doubt)
        if is_condition(term):
            return self.value(term), None
        inherited: Value = 0.0
        if term.op == "mu":
            score, error = self.with_error(term.left, doubt)
            value = self.linked(score)
            inherited = np.abs(self.linked(score + error) - value)
        elif row.array is None or term.op == "floor":
            value = self.value(term)
            if self._uncertainty and (term.op == "name" or row.over):
                inherited = self._uncertainty(term, value, doubt)
        elif not all(map(is_a_number, (term, *term.args))):
            return self._with_error_of_vectors(term, doubt)
        else:
            pairs = [self.with_error(part, doubt) for part in term.args]
            values = [value for value, _ in pairs]
            value = row.array(*values)
            for i, (part, error) in enumerate(pairs[:1] if row.over else pairs):
                if error is not None:
                    # Along the arms, errors of both signs would cancel.
                    moved = part + (error if row.over else np.copysign(error, part))
                    effect = np.abs(row.array(*values[:i], moved, *values[i + 1 :]) - value)
                    inherited = inherited + np.where(effect < np.inf, effect, 0)
        return value, inherited + ONE_ROUNDING * length(value)

    def _with_error_of_vectors(self, term: Term, doubt: float) -> tuple[Value, Value]:
        row, pairs = row_of(term), [self.with_error(part, doubt) for part in term.args]
        assert row.array
        value = row.array(*[value for value, _ in pairs])
        if row.error:
            return value, row.error(value, *pairs)
        # It only passes its argument on, chooses or adds up, and does the same with the errors.
        carried = (1, 2) if term.op == "if" else (0,)
        return value, row.array(*[np.asarray(pair[i in carried]) for i, pair in enumerate(pairs)])

    def linked(self, score: Value) -> Value:
        return self._link(score) if self._link else score * np.nan

    def compared(self, comparison: Term) -> Value:
        """1 where it is true, -1 where it is false, and 0 where a side is NaN."""
        relation, (left, right) = COMPARISONS[comparison.op], comparison.args
        a, b = self.value(left), self.value(right)
        is_met, are_as_given = relation(a, b), not (left.args or right.args)
        if not (are_as_given and (left is ZERO or right is ZERO)):  # no rounding changes a sign
            gap = np.abs(a - b)
            is_near = gap <= _CLOSE * np.abs(b) + _CLOSE
            if are_as_given:
                is_near &= gap > 0
            if is_near.any():
                # Strict, so that infinity ties with nothing.
                is_tie = gap < self.with_error(left)[1] + self.with_error(right)[1]
                is_tie |= is_near & (gap == 0)
                side = side_of_a_tie(left - right, 0.0, is_tie, self.with_error)
                is_met = np.where(is_tie, relation(side, 0), is_met)
        truth = is_met * _TWO - _ONE
        if _has_nan(a) or _has_nan(b):
            truth = np.where(np.isnan(a) | np.isnan(b), np.int8(0), truth)
        return truth

    def balanced(self, total: Term) -> Value:
        """A sum is added in our order, not as typed, so what is only its rounding counts as 0."""
        parts = [self.value(each) for each in total.args]
        value = functools.reduce(np.add, parts)
        is_rounding = np.abs(value) < ONE_ROUNDING * functools.reduce(np.add, map(np.abs, parts))
        return np.where(is_rounding, 0.0, value)[()] if is_rounding.any() else value

    def floored(self, floor: Term) -> Value:
        """In doubles log(1000)/log(10) is just below 3, and 1 + exp(-1000) is 1."""
        value, error = self.with_error(floor.args[0])
        nearest = np.rint(value)
        is_tie = (np.abs(value - nearest) <= error) & (error < 0.5)
        side = side_of_a_tie(floor.args[0], nearest, is_tie, self.with_error)
        return np.where(is_tie, nearest - (side < 0), np.floor(value)) + 0.0  # -0 becomes 0

    def recovered(self, term: Term, value: Value, is_lost: Value) -> Value:
        """Where a part of the term left the range of doubles."""
        return recomputed(term, value, is_lost, self.with_error)

    def solved(self, largest: Term) -> Value:
        """The largest solution of n <= f(n). Most runs ask for the same, so it is remembered."""
        given = [(key, self.lookup(key)) for key in inputs_of(largest)]
        if any(np.ndim(value) for _, value in given):
            return self.fixed_point(largest, _FIXED_POINT_STEPS)
        return _solved_for(largest, frozenset((key, float(value)) for key, value in given))

    def fixed_point(self, largest: Term, steps: int) -> Value:
        """Iterate n <- f(n) from above. Every iterate is at least the largest solution."""
        variable, function = largest.args
        n = np.float64(FIXED_POINT_START)
        for _ in range(steps):
            previous, n = n, self.changing({variable: n}).value(function)
            if not (abs(previous - n) > 1e-14 * n).any():
                break
        return n


def _has_nan(value: Value) -> Any:
    return np.isnan(value).any() if isinstance(value, np.ndarray) else value != value


def _in_one_round(function: Callable[..., Value], i: int) -> Callable[..., Value]:
    def picked(*arguments: Any) -> Value:
        value = function(*arguments)
        return value[..., i, None] if np.ndim(value) and value.shape[-1] > 1 else value

    return picked


def value_of_a_constant(term: Term) -> float:
    return float(Scope(dict[str, float]().__getitem__)(term))


@dataclass(slots=True)
class _Step:
    compute: Callable[[Scope, Term], Value]
    inputs: frozenset[Input]
    readers: int = 0
    """How many other terms have it as an argument."""


@remembered
def _step_for(term: Term) -> _Step:
    if (better := for_arrays(term)) is not term:
        _step_for(better).readers += 1
        return _Step(lambda scope, _: scope.value(better), inputs_of(term))
    for part in term.args[:1] if term.op == "named" else term.args:
        _step_for(part).readers += 1
    return _Step(_rule_for(term), inputs_of(term))


def _rule_for(term: Term) -> Callable[[Scope, Term], Value]:
    if term.op in _BY_FORM:
        return _BY_FORM[term.op]
    if term.op in COMPARISONS:
        return lambda scope, comparison: scope.compared(comparison)
    if row_of(term).over == "rounds":
        return _looked_up
    if (
        term.op == "+"
        and len(term.args) > 2
        and any(coefficient_and_rest(x)[0] < 0 for x in term.args)
    ):
        return lambda scope, total: scope.balanced(total)
    if term.op == "log" and term.left.op == "+" and term.left.args[0] is ONE:
        excess = term.left - 1
        _step_for(excess).readers += 1
        return functools.partial(_log_of_one_plus, excess)
    if term.op == "power" and term.right.op == "number" and term.right.data in _QUICK_POWERS:
        raised = _QUICK_POWERS[term.right.data]
        return lambda scope, each: raised(scope.value(each.left))
    may_come_back = term.op in ("log", "asinh", "power", "*") and is_a_number(term)
    if may_come_back and any(map(_may_leave_the_range, term.args)):
        return _brought_back
    function = term.data.in_doubles if term.op == "foreign" else row_of(term).array
    if function is None:
        return lambda scope, each: np.float64(np.nan)
    return lambda scope, each: function(*map(scope.value, each.args))


def _log_of_one_plus(excess: Term, scope: Scope, term: Term) -> Value:
    value = np.log1p(scope.value(excess))
    is_lost = np.isinf(value).any() and _may_leave_the_range(excess)
    return _brought_back(scope, term) if is_lost else value


def _may_leave_the_range(term: Term) -> bool:
    return any(
        part.op in _MAY_LEAVE_THE_RANGE or (part.op == "power" and part.right.op != "number")
        for part in subterms(term)
    )


def _brought_back(scope: Scope, term: Term) -> Value:
    """In doubles log(exp(1000)) is infinite, and so is exp(710)/exp(700)."""
    values = [scope.value(each) for each in term.args]
    value = row_of(term).array(*values)  # type: ignore[misc]
    is_lost = np.isinf(value)
    if term.op == "*" and is_lost.any():  # with no tiny factor it is huge in truth too
        is_lost &= functools.reduce(np.minimum, map(np.abs, values)) < 1e-50
    elif term.op == "power":
        is_lost = (values[1] < 0.5) & (np.isinf(values[0]) | (values[0] == 0) & (values[1] > 0))
        is_lost &= _may_leave_the_range(term.left)
    return scope.recovered(term, value, is_lost) if is_lost.any() else value


def _looked_up(scope: Scope, term: Term) -> Value:
    return np.asarray(scope.lookup(term.data if term.op == "name" else term), float)[()]


def _number(_: Scope, term: Term) -> Value:
    try:
        return np.float64(term.data)
    except OverflowError:
        return np.float64(np.inf if term.data > 0 else -np.inf)


def _accumulated(scope: Scope, term: Term) -> Value:
    """The trapezoid rule. A series takes its first hundreds of terms singly, then ever fewer."""
    variable, function, *limits = term.args
    low, high = map(scope.value, limits)
    axes = max((np.ndim(scope.lookup(key)) for key in inputs_of(term)), default=0)
    grid, is_series = _GRID.reshape(-1, *[1] * axes), term.op == "series"
    points = low + (np.round((high - low + 1) ** grid) - 1 if is_series else (high - low) * grid)
    terms, points = np.broadcast_arrays(scope.changing({variable: points}).value(function), points)
    area = np.trapezoid(terms, points, axis=0)
    return np.where(high < low, 0, area + (terms[0] + terms[-1]) / 2)[()] if is_series else area


@functools.lru_cache(maxsize=256)
def _solved_for(largest: Term, given: frozenset[tuple[Input, float]]) -> Value:
    look_up = dict(given).__getitem__
    scope = Scope(look_up, Scope(look_up), inputs_of(largest))
    return scope.fixed_point(largest, _FIXED_POINT_STEPS)


_BY_FORM: dict[str, Callable[[Scope, Term], Value]] = {
    "number": _number,
    "name": _looked_up,
    "variable": _looked_up,
    "unknown": _looked_up,
    "named": lambda scope, term: scope.value(term.args[0]),
    "mu": lambda scope, term: scope.linked(scope.value(term.left)),
    "floor": lambda scope, term: scope.floored(term),
    "largest": lambda scope, term: scope.solved(term),
    "series": _accumulated,
    "integral": _accumulated,
}
