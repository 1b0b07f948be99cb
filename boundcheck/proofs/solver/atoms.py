"""How the solver sees a term: a polynomial in atoms, each an unknown with some facts about it.

To the solver an undefined term, such as 1/0, stands for some unspecified number. `defined` says
when that cannot happen.
"""

from collections.abc import Callable

from boundcheck.formulas.structure import domain_of
from boundcheck.formulas.terms import (
    COMPARISONS,
    CONNECTIVES,
    TRUE,
    Term,
    make,
    parts_of,
    remembered,
    unique,
)

POLYNOMIAL = ("number", "+", "*", *COMPARISONS, *CONNECTIVES)
"""What z3 is given as it is."""


@remembered
def atoms_of(term: Term) -> tuple[Term, ...]:
    """The outermost atoms."""
    if term.op not in POLYNOMIAL:
        return (term,)
    return unique(atom for part in term.args for atom in atoms_of(part))


@remembered
def all_atoms_of(term: Term) -> tuple[Term, ...]:
    """Atoms at every depth, inner ones first. The body of a `largest` is not entered."""
    if term.op == "largest":
        return (term,)
    inner = unique(atom for part in term.args for atom in all_atoms_of(part))
    return inner if term.op in POLYNOMIAL else (*inner, term)


@remembered
def unknowns_of(term: Term) -> tuple[Term, ...]:
    if term.op == "unknown":
        return (term,)
    return unique(unknown for part in term.args for unknown in unknowns_of(part))


@remembered
def defined(term: Term) -> Term:
    if term.op == "largest":
        return TRUE
    if term.op == "if":
        condition, first, second = term.args
        return (condition >> defined(first)) & (condition | defined(second))
    return make("and", *map(defined, term.args), domain_of(term))


def with_relations(condition: Term, change: Callable[[Term], Term]) -> Term:
    """The condition with `change` applied to it and to its parts, outermost first."""
    condition = change(condition)
    if condition.op not in CONNECTIVES:
        return condition
    return make(condition.op, *[with_relations(part, change) for part in condition.args])


def conjuncts(condition: Term) -> tuple[Term, ...]:
    return parts_of(condition, "and")
