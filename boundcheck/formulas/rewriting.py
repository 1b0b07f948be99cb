"""Rewrites linear algebra into an equal form that is quicker or more accurate to compute."""

from fractions import Fraction

from boundcheck.formulas.fitting import is_symmetric
from boundcheck.formulas.kinds import MARKS, has_vectors, is_a_number, kind_of
from boundcheck.formulas.operations import VECTOR, row_of
from boundcheck.formulas.structure import bare
from boundcheck.formulas.terms import Term, make, node, number, remembered


@remembered
def for_arrays(term: Term) -> Term:
    """Of a term in normal form. Only its outermost operation is changed."""
    if not has_vectors(term):
        return term
    if row_of(term).fold == "pick" and _is_computed(term.left):
        # Choosing the arm first spares the work for all the others.
        inner = bare(term.left)
        picked = [node(term.op, each, term.right) if each.args or each.op == "name" else each
                  for each in inner.args]  # fmt: skip
        return node(inner.op, *picked, data=inner.data)
    if term.op == "weighted norm" and bare(term.right).op == "inv":
        square = node("@", term.left, node("@", term.right, term.left))
        return make("power", square, number(Fraction(1, 2)))
    if term.op == "@" and VECTOR in map(kind_of, term.args) and not is_a_number(term):
        if kind_of(term.left) == VECTOR:
            return _applied_from_the_right(term.left, bare(term.right))
        return _applied(bare(term.left), term.right)
    return term


def _applied(matrix: Term, vector: Term) -> Term:
    """An inverse is never formed, and nor is a product of matrices."""
    if matrix.op == "inv":
        return node("solve", matrix.left, vector)
    if matrix.op == "@":
        return node("@", matrix.left, node("@", matrix.right, vector))
    return node("@", matrix, vector)


def _applied_from_the_right(vector: Term, matrix: Term) -> Term:
    if matrix.op == "inv" and is_symmetric(matrix.left):
        return node("solve", matrix.left, vector)
    if matrix.op == "@":
        return node("@", node("@", vector, matrix.left), matrix.right)
    return node("@", vector, matrix)


def _is_computed(term: Term) -> bool:
    term = bare(term)
    is_elementwise = row_of(term).array is not None and row_of(term).over is None
    return has_vectors(term) and is_elementwise and term.op not in (*MARKS, "identity")
