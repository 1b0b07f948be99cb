"""Linear algebra on arrays, for many arms and rounds at once, and the rounding that it suffers.

A vector has the shape (d, arms, rounds) and a matrix (d, d, arms, rounds), where an axis of length
1 serves for all. With the entries first, a number for each arm and round broadcasts against either.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

Value = Any
Rounded = tuple[Value, Value]
"""A value, and how far off it may be. For a vector or a matrix that is a distance."""

VECTOR_AXES, MATRIX_AXES = 3, 4
_ROUNDING = 8 * np.finfo(float).eps  # of one product or factorisation, relative to its inputs
_SINGULAR = 1e14  # a condition number from which doubles cannot tell a matrix from a singular one


def as_number(values: Value) -> Value:
    """Numbers have no axis for the arms unless they differ between them."""
    if values.size == 1:
        return values.flat[0]
    return values[0] if len(values) == 1 else values


def _stacked(matrix: Value) -> Value:
    """With the entries last, as NumPy's routines take them."""
    return matrix.transpose(2, 3, 0, 1)


def identity(dim: Value) -> Value:
    return np.eye(int(dim))[:, :, None, None]


def transposed(matrix: Value) -> Value:
    return matrix.swapaxes(0, 1)


def product(left: Value, right: Value) -> Value:
    match left.ndim == MATRIX_AXES, right.ndim == MATRIX_AXES:
        case True, True:
            return np.einsum("ik...,kj...->ij...", left, right)
        case True, False:
            return np.einsum("ij...,j...->i...", left, right)
        case False, True:
            return product(transposed(right), left)
    return as_number(np.einsum("i...,i...->...", left, right))


def outer(left: Value, right: Value) -> Value:
    return left[:, None] * right[None]


def trace(matrix: Value) -> Value:
    return as_number(np.einsum("ii...->...", matrix))


def length(value: Value) -> Value:
    """The root of the sum of its squared entries."""
    if np.ndim(value) < VECTOR_AXES:
        return np.abs(value)
    indices = "ij" if value.ndim == MATRIX_AXES else "i"
    return as_number(np.sqrt(np.einsum(f"{indices}...,{indices}...->...", value, value)))


def weighted_norm(vector: Value, matrix: Value) -> Value:
    square = product(vector, product(matrix, vector))
    if np.any(square < 0):  # a semidefinite form may be rounded to just below 0
        is_rounding = square >= -_ROUNDING * length(vector) ** 2 * length(matrix)
        square = np.where(is_rounding, np.maximum(square, 0), square)
    return np.sqrt(square)


def _where_finite(routine: Callable[[Value], Value], matrix: Value) -> Value:
    """LAPACK gives up on all the matrices if one holds a NaN, so that one is set aside."""
    stack = _stacked(matrix)
    is_finite = np.isfinite(matrix.sum(axis=(0, 1)))
    if is_finite.all():
        return routine(stack)
    found = routine(np.where(is_finite[..., None, None], stack, 0))
    found[~is_finite] = np.nan
    return found


def eigenvalue(matrix: Value, which: int) -> Value:
    """Of a symmetric matrix, counted from the least."""
    return as_number(_where_finite(np.linalg.eigvalsh, matrix)[..., which])


def _singular_values(matrix: Value) -> Value:
    if np.array_equal(matrix, transposed(matrix)):  # which is twice as fast
        return np.abs(_where_finite(np.linalg.eigvalsh, matrix))
    return _where_finite(np.linalg.svdvals, matrix)


def norm(value: Value) -> Value:
    """The Euclidean norm of a vector, or the operator norm of a matrix."""
    if value.ndim == MATRIX_AXES:
        return as_number(_singular_values(value).max(axis=-1))
    return length(value)


def det(matrix: Value) -> Value:
    return as_number(np.linalg.det(_stacked(matrix)))


def logdet(matrix: Value) -> Value:
    sign, size = np.linalg.slogdet(_stacked(matrix))
    return as_number(np.where(sign > 0, size, np.nan))


@functools.cache
def _probe(dim: int) -> Value:
    """A vector that is in no special position, so that solving for it shows the inverse's size."""
    return np.random.default_rng(dim).normal(size=(dim, 1))


def _solved(matrix: Value, columns: Value) -> tuple[Value, Value]:
    """The solutions for stacked columns, and about the inverse's norm. NaN if it is singular."""
    stack, dim = _stacked(matrix), len(matrix)
    probe = np.broadcast_to(_probe(dim), (*columns.shape[:-1], 1))
    columns, is_singular = np.concatenate([columns, probe], axis=-1), np.False_
    try:
        found = np.linalg.solve(stack, columns)
    except np.linalg.LinAlgError:  # which one singular matrix raises for all
        is_singular = np.linalg.slogdet(stack)[0] == 0
        found = np.linalg.solve(np.where(is_singular[..., None, None], np.eye(dim), stack), columns)
    size = np.sqrt(np.einsum("...i,...i", found[..., -1], found[..., -1]))
    found[is_singular | ~(size * length(matrix) < _SINGULAR)] = np.nan
    return found[..., :-1], as_number(size)


def inverse(matrix: Value) -> Value:
    return _solved(matrix, np.eye(len(matrix)))[0].transpose(2, 3, 0, 1)


def solve(matrix: Value, vector: Value) -> Value:
    if matrix.shape[2] == 1:  # one factorisation serves every arm
        return _solved(matrix, vector.transpose(2, 0, 1)[None])[0][0].transpose(1, 2, 0)
    return _solved(matrix, vector.transpose(1, 2, 0)[..., None])[0][..., 0].transpose(2, 0, 1)


# Each rule takes an operation's value and its arguments, and gives how far off the value may be.


def _perturbation(argument: Rounded) -> Value:
    """A stable routine gives the exact answer for an argument that is this far off."""
    value, error = argument
    return error + _ROUNDING * length(value)


def _size_of_inverse(matrix: Value) -> Value:
    return _solved(matrix, np.empty((len(matrix), 0)))[1]


def error_of_a_sum(_: Value, *terms: Rounded) -> Value:
    return sum(map(_perturbation, terms))


def error_of_a_product(_: Value, first: Rounded, *others: Rounded) -> Value:
    size, error = length(first[0]), _perturbation(first)
    for value, its_error in others:
        size, error = size * length(value), error * (length(value) + its_error) + size * its_error
    return error


def error_of_a_measure(_: Value, argument: Rounded) -> Value:
    """A norm or an eigenvalue moves no more than its argument, and a trace sqrt(d) times that."""
    return np.sqrt(len(argument[0])) * _perturbation(argument)


def error_of_a_weighted_norm(value: Value, vector: Rounded, matrix: Rounded) -> Value:
    of_the_square = length(vector[0]) ** 2 * _perturbation(matrix)
    return np.sqrt(length(matrix[0])) * vector[1] + np.sqrt(value**2 + of_the_square) - value


def error_of_a_solve(value: Value, matrix: Rounded, vector: Rounded = (0.0, 0.0)) -> Value:
    """Twice the first-order bound: Higham, Accuracy and Stability of Numerical Algorithms, 7.2."""
    return 2 * _size_of_inverse(matrix[0]) * (vector[1] + _perturbation(matrix) * length(value))


def error_of_a_logdet(_: Value, matrix: Rounded) -> Value:
    return len(matrix[0]) * _size_of_inverse(matrix[0]) * _perturbation(matrix)


def error_of_a_det(_: Value, matrix: Rounded) -> Value:
    sizes = _singular_values(matrix[0])
    moved = sizes + np.asarray(_perturbation(matrix))[..., None]
    return as_number(moved.prod(axis=-1) - sizes.prod(axis=-1))
