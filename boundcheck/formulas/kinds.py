"""Whether a formula is a number, a vector or a matrix, and whether its parts fit together.

A name is a number unless it is marked, as in vector(name). `marked` does that when a claim loads,
and from then on the kind of any term can be read off the term itself.
"""

from collections.abc import Callable

from boundcheck.formulas.operations import NUMBER, Kind, row_of
from boundcheck.formulas.terms import ZERO, Term, name, node, remembered

MARKS = ("vector", "matrix")
RELATIONS = ("<=", "<", ">=", ">", "==", "!=")
IDENTITY = node("identity", name("core.d"))


@remembered
def fitting_kind(term: Term) -> Kind | None:
    """None if the operation does not take arguments of these kinds. A condition is a number."""
    if term.op == "named":
        return kind_of(term.args[0])
    return row_of(term).kind(*map(kind_of, term.args))


def kind_of(term: Term) -> Kind:
    return fitting_kind(term) or NUMBER


def is_a_number(term: Term) -> bool:
    return kind_of(term) == NUMBER


@remembered
def has_vectors(term: Term) -> bool:
    """Whether any part of it is a vector or a matrix."""
    return not is_a_number(term) or any(map(has_vectors, term.args))


def compares_vectors(term: Term) -> bool:
    """Whether it is a comparison of vectors or of matrices."""
    return term.op in RELATIONS and not is_a_number(term.left)


def of_kind(term: Term, kind: Kind) -> Term:
    """A name, or 0, as one of this kind."""
    return term if kind == NUMBER else node(kind, term)


def marked(term: Term, kind_of_a_name: Callable[[str], Kind | None]) -> Term:
    """With each vector and matrix marked. The function gives None for a name that is unknown."""
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if part.op == "name":
            kind = kind_of_a_name(part.data)
            is_the_identity = kind is None and part.data == "identity"
            return IDENTITY if is_the_identity else of_kind(part, kind or NUMBER)
        if part not in done:
            args = list(part.args if part.op in MARKS else map(visit, part.args))
            if part.op in (*RELATIONS, "if") and ZERO in args[-2:]:  # 0 is of any kind there
                kind = kind_of(args[-1] if args[-2] is ZERO else args[-2])
                args[-2:] = [of_kind(each, kind) if each is ZERO else each for each in args[-2:]]
            done[part] = node(part.op, *args, data=part.data)
        return done[part]

    return visit(term)


def as_numbers(comparison: Term) -> Term:
    """A comparison of vectors or of matrices as one of a number with 0."""
    measures = {"<=": "eigmax", "<": "eigmax", ">=": "eigmin", ">": "eigmin"}
    left, right = comparison.args
    difference = left if right.args == (ZERO,) else node("+", left, node("-", right))
    return node(comparison.op, node(measures.get(comparison.op, "frobenius"), difference), ZERO)
