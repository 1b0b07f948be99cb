"""What can be read off a formula: its normal form, its names, and where it is defined."""

from boundcheck.base.errors import InputError
from boundcheck.formulas.kinds import RELATIONS, as_numbers, compares_vectors
from boundcheck.formulas.operations import OPERATIONS, row_of
from boundcheck.formulas.terms import (
    BINDERS,
    CONNECTIVES,
    ONE,
    TRUE,
    Term,
    make,
    name,
    node,
    remembered,
    subterms,
)

Input = str | Term
"""What evaluating a formula looks up: a name's spelling, or a term that goes over the rounds."""

_OF_CONDITIONS = frozenset([*RELATIONS, *CONNECTIVES, "not"])
INVERTING = ("inv", "logdet")
"""These magnify the rounding of a matrix by its condition number."""
SUMS_OF_RECENT_ROUNDS = {"sum_rounds": "recent rounds", "sum_before": "recent before"}
PLAIN_SUM = {"discount": ONE, "window": name("T")}
"""The options of a sum over rounds, with the values that change nothing."""


def applied(op: str, *arguments: Term) -> Term:
    """A call such as at_pulled(x), with the name that the operation reads besides."""
    reads = OPERATIONS[op].reads
    return node(op, *arguments, *([name(reads)] if reads else []))


def called(op: str, /, *arguments: Term, **options: Term) -> Term:
    """A call that may have options, as in sum_rounds(x, window=50)."""
    if not options:
        return applied(op, *arguments)
    if op not in SUMS_OF_RECENT_ROUNDS or options.keys() - PLAIN_SUM.keys():
        raise InputError("only sum_rounds and sum_before take options: discount= and window=")
    return applied(SUMS_OF_RECENT_ROUNDS[op], *arguments, *(PLAIN_SUM | options).values())


def written_arguments(term: Term) -> tuple[Term, ...]:
    """The arguments that a formula shows."""
    if term.op == "named":
        return term.args[1:]
    return term.args[:-1] if row_of(term).reads else term.args


def is_condition(term: Term) -> bool:
    return term.op in _OF_CONDITIONS


@remembered
def normal(term: Term) -> Term:
    """The same formula with no shorthand, and with its sums and products in one order.

    It has the same value as the formula, and is undefined just where that is.
    """
    if not term.args:
        return term
    if compares_vectors(term):
        return normal(as_numbers(term))
    args, same_as = map(normal, term.args), row_of(term).same_as
    return same_as(*args) if same_as else make(term.op, *args, data=term.data)


@remembered
def unfolded(term: Term) -> Term:
    """The formula with each named term written out."""
    if term.op == "named":
        return unfolded(term.args[0])
    return node(term.op, *map(unfolded, term.args), data=term.data)


def bare(term: Term) -> Term:
    """The formula without the labels around it. Its parts keep theirs."""
    return bare(term.args[0]) if term.op == "named" else term


def names_in(*terms: Term) -> frozenset[str]:
    return frozenset().union(*map(_names_in, terms))


@remembered
def _names_in(term: Term) -> frozenset[str]:
    return frozenset([term.data]) if term.op == "name" else names_in(*term.args)


def inputs_of(*terms: Term) -> frozenset[Input]:
    """The names, the outermost terms over the rounds, and the variables of a binder around it."""
    return frozenset().union(*map(_inputs_of, terms))


@remembered
def _inputs_of(term: Term) -> frozenset[Input]:
    if term.op == "name":
        return frozenset([term.data])
    if term.op in ("variable", "unknown") or row_of(term).over == "rounds":
        return frozenset([normal(term)])
    if term.op == "named":
        return _inputs_of(term.args[0])
    found = inputs_of(*term.args)
    return found - {term.args[0]} if term.op in BINDERS else found


@remembered
def has_operators(term: Term) -> bool:
    """Whether a part of it goes over rounds or arms."""
    return row_of(term).over is not None or any(map(has_operators, term.args))


def shown_parts(*terms: Term) -> list[Term]:
    """All that is printed of the formulas and of their definitions, outermost first."""
    found: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in found:
            found[term] = None
            if term.op == "named":
                visit(body_of(term))
            for part in written_arguments(term):
                visit(part)

    for term in terms:
        visit(term)
    return list(found)


def definitions(*terms: Term) -> list[Term]:
    """An equation such as omega(n) == ... for each named term that is used, outermost first."""
    found: dict[str, Term] = {}
    for term in shown_parts(*terms):
        if term.op == "named" and term.data.label not in found:
            head = node("named", body_of(term), *term.data.parameters, data=term.data)
            found[term.data.label] = node("==", head, body_of(term))
    return list(found.values())


def body_of(term: Term) -> Term:
    """The formula that defines a named term, in its parameters."""
    body: Term | None = term.data.body
    return term.args[0] if body is None else body


@remembered
def domain_of(term: Term) -> Term:
    """When a term in normal form is defined, if its arguments are."""
    domain = row_of(term).domain
    return domain(*term.args) if domain else TRUE


def is_always_defined(*terms: Term) -> bool:
    """Whether its form alone shows that."""
    may_be_undefined = (*BINDERS, *INVERTING, "foreign", "weighted norm")
    return all(
        domain_of(part) is TRUE and part.op not in may_be_undefined
        for part in subterms(*map(normal, terms))
    )
