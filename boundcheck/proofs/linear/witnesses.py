"""Seeks a witness in one small dimension, with every vector and matrix written out."""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from boundcheck.formulas.entries import minor
from boundcheck.formulas.kinds import has_vectors, is_a_number, kind_of
from boundcheck.formulas.operations import VECTOR
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import ONE, ZERO, Term, make, name, named, node, number
from boundcheck.proofs.solver.decision import Allowance, Decision, refute

_LARGEST_ENTRY = 4
_OF_A_COMPARISON = ("eigmin", "eigmax", "frobenius")
_HALF = number(Fraction(1, 2))


class WrittenOut:
    """A vector or a matrix becomes an array of terms, and any other formula one term."""

    def __init__(self, dim: int) -> None:
        self.dim, self.places = dim, range(dim)
        self.symbols: dict[str, Any] = {}
        """The unknowns that make up each vector and matrix."""
        self.value = functools.cache(self._value)

    def _array(self, entry: Any, axes: int) -> Any:
        array = np.empty((self.dim,) * axes, object)
        for place in np.ndindex(array.shape):
            array[place] = entry(*place)
        return array

    def _value(self, term: Term) -> Any:
        if not has_vectors(term):
            return term
        axes = 0 if is_a_number(term) else 1 if kind_of(term) == VECTOR else 2
        if term.op in ("vector", "matrix") and is_a_number(term.left):
            return (
                self._array(lambda *_: ZERO, axes)
                if term.left is ZERO
                else self._symbol(term, axes)
            )
        if term.op == "named":
            inner = self.value(term.args[0])
            return inner if axes else named(term.data.label, inner)
        if (
            term.op in ("==", "!=")
            and "frobenius" in (x.op for x in term.args)
            and ZERO in term.args
        ):
            # No sample meets an equation, but the search solves one for each entry.
            entries = self.value((term.left + term.right).left).flat
            is_equal = make("and", *[each.equals(0) for each in entries])
            return is_equal if term.op == "==" else ~is_equal
        args = [self.value(each) for each in term.args]
        if term.op in ("+", "*", "if", "vector", "matrix") and axes:
            op = term.op if term.op in ("*", "if") else "+"
            return self._array(lambda *at: make(op, *[_at(each, at) for each in args]), axes)
        if all(map(is_a_number, (term, *term.args))):
            return make(term.op, *args, data=term.data)
        return self._of_arrays(term.op, *args)

    def _symbol(self, term: Term, axes: int) -> Any:
        spelling = term.left.data
        array = self._array(lambda *at: name(f"{spelling} at {sorted(at)}"), axes)
        return self.symbols.setdefault(spelling, array)

    def _of_arrays(self, op: str, first: Any, second: Any = None) -> Any:
        match op:
            case "identity":
                return self._array(lambda i, j: ONE if i == j else ZERO, 2)
            case "@":
                return first @ second
            case "outer":
                return np.outer(first, second)
            case "weighted norm":
                return make("power", first @ second @ first, _HALF)
            case "norm" if first.ndim == 2:
                return make("power", -self._least(-(first.T @ first)), _HALF)
            case "norm" | "frobenius":
                return make("power", first.ravel() @ first.ravel(), _HALF)
            case "trace":
                return first.trace()
            case "eigmin":
                return self._least(first)
            case "eigmax":
                return -self._least(-first)
        det = minor(first, self.places, self.places)
        if op == "inv":  # by Cramer's rule
            return self._array(lambda i, j: self._cofactor(first, j, i) / det, 2)
        return det if op == "det" else make("log", det)

    def _cofactor(self, matrix: Any, row: int, column: int) -> Term:
        rows, columns = ([k for k in self.places if k != each] for each in (row, column))
        return minor(matrix, rows, columns) * (-1) ** (row + column) if rows else ONE

    def _least(self, matrix: Any) -> Term:
        return matrix[0, 0] if self.dim == 1 else node("least eigenvalue", *matrix.flat)


def _at(value: Any, place: tuple[int, ...]) -> Term:
    return value if isinstance(value, Term) else value[place]


def refute_in(
    dim: int,
    premises: Sequence[Term],
    goal: Term,
    whole: Collection[Term],
    prefers_whole: bool,
    allowance: Allowance,
) -> Decision | None:
    """A gap in this dimension. With `prefers_whole`, small whole entries are tried first."""
    written = WrittenOut(dim)
    known = [written.value(normal(each)) for each in premises]
    wanted = written.value(normal(goal))
    if goal.op in (">=", ">"):  # a gap shows the sides as they are written
        wanted = node(goal.op, *[written.value(normal(each)) for each in goal.args])
    entries = list(dict.fromkeys(itertools.chain(*(x.flat for x in written.symbols.values()))))
    small = [(each >= -_LARGEST_ENTRY) & (each <= _LARGEST_ENTRY) for each in entries]
    attempts = [(small, {*whole, *entries})] if prefers_whole else []
    for limits, integers in (*attempts, ([], {*whole})):
        ties = [each.equals(each) for each in entries]  # so that every entry gets a value
        given = [*known, *limits, *ties]
        if gap := refute(given, wanted, whole=integers, with_factor=False, allowance=allowance):
            assert gap.witness is not None
            about = {each.partition(" at ")[0] for each in gap.about}
            is_shaped = ZERO in goal.args and any(x.op in _OF_A_COMPARISON for x in goal.args)
            witness, sides = (
                _gathered(gap.witness, written.symbols),
                None if is_shaped else gap.sides,
            )
            return replace(gap, witness=witness, sides=sides, about={*about, "d"})
    return None


def _gathered(values: Mapping[str, Any], symbols: Mapping[str, Any]) -> dict[str, Any]:
    """The witness, with each vector as a list and each matrix as a list of rows."""
    entries = {each.data for array in symbols.values() for each in array.flat}
    look_up = np.vectorize(lambda entry: values[entry.data], otypes=[object])
    arrays = {spelling: look_up(array).tolist() for spelling, array in symbols.items()}
    return {key: value for key, value in values.items() if key not in entries} | arrays
