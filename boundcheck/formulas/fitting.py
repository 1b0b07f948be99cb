"""Refuses a formula whose vectors and matrices do not fit together, and names the term at fault."""

from boundcheck.base.errors import InputError
from boundcheck.formulas.kinds import (
    MARKS,
    compares_vectors,
    fitting_kind,
    has_vectors,
    is_a_number,
    kind_of,
)
from boundcheck.formulas.operations import MATRIX, VECTOR
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import normal, unfolded, written_arguments
from boundcheck.formulas.terms import Term, make, node, parts_of, remembered, subterms

_REMEDIES = {
    "*": "write @ for a product of two, or outer(u, v)",
    "1/": "write inv(M) for the inverse of a matrix",
    "power": "write M @ M, or norm(v)**2",
    "+": "write c*identity to add a number to a matrix",
    "abs": "write norm(v)",
    "@": "write * for a number times a vector, and bracket c*(u @ v)",
    "<=": "compare a matrix with c*identity, and a vector's norm with a number",
}
_OF_A_SYMMETRIC_MATRIX = ("eigmin", "eigmax", "weighted norm")


def require_fitting(*formulas: Term) -> None:
    for term in reversed(list(subterms(*filter(has_vectors, formulas)))):
        if not all(map(fitting_kind, term.args)):
            continue  # a part of it is at fault
        if fitting_kind(term) is None:
            kinds = " and ".join(f"a {kind_of(each)}" for each in written_arguments(term))
            remedy = _REMEDIES.get("<=" if term.op in ("<", ">", ">=") else term.op)
            raise InputError(
                f"{text(term)} does not fit: it is given {kinds}"
                + (f"; {remedy}" if remedy else "")
            )
        is_an_order = compares_vectors(term) and term.op not in ("==", "!=")
        if is_an_order or term.op in _OF_A_SYMMETRIC_MATRIX:
            require_symmetric(term, *[each for each in term.args if kind_of(each) == MATRIX])


def require_symmetric(within: Term, *matrices: Term) -> None:
    for matrix in matrices:
        if not is_symmetric(matrix):
            raise InputError(
                f"{text(within)} needs a symmetric matrix, and {text(matrix)} may not be"
            )


def require_numbers(what: str, *formulas: Term) -> None:
    for formula in formulas:
        if not is_a_number(formula):
            raise InputError(
                f"{what} must be a number, but {text(formula)} is a {kind_of(formula)}"
            )


def is_symmetric(matrix: Term) -> bool:
    """Whether its form shows that. Every matrix that has a name is."""
    matrix = normal(unfolded(matrix))
    return transpose(transpose(matrix)) is transpose(matrix)


@remembered
def transpose(term: Term) -> Term:
    """Of a matrix in normal form, with each product of matrices grouped from the left."""
    if kind_of(term) != MATRIX or (term.op in MARKS and not term.left.args):
        return term
    if term.op == "outer":
        return node("outer", term.right, term.left)
    if term.op != "@":
        return make(term.op, *map(transpose, term.args), data=term.data)
    numbers, factors = _factors(term)
    product, *others = map(transpose, reversed(factors))
    for factor in others:
        product = node("@", product, factor)
    return make("*", *numbers, product)


def _factors(matrix: Term) -> tuple[list[Term], list[Term]]:
    """The numbers and the matrices whose product it is."""
    if matrix.op not in ("@", "*"):
        return ([matrix], []) if kind_of(matrix) not in (VECTOR, MATRIX) else ([], [matrix])
    if is_a_number(matrix):
        return list(parts_of(matrix, "*")), []
    found = [_factors(each) for each in matrix.args]
    return [x for numbers, _ in found for x in numbers], [x for _, rest in found for x in rest]
