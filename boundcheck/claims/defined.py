"""Gives a number to a term that a claim defines, in place of its formula."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from boundcheck.base.errors import InputError
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.structure import has_operators, is_condition, shown_parts
from boundcheck.formulas.terms import Term, named, node, number


def defined_terms(claim: LoadedClaim) -> dict[str, Term]:
    """By their labels."""
    return {each.data.label: each for each in shown_parts(*claim.formulas) if each.op == "named"}


def with_terms_set(claim: LoadedClaim, values: Mapping[str, float]) -> LoadedClaim:
    """The claim with each of these defined terms equal to its number, wherever it stands."""
    if not values:
        return claim
    for label in values:
        _require_a_number(claim, defined_terms(claim)[label])

    def changed(term: Term) -> Term:
        data = term.data
        if term.op == "named" and data.label in values:
            return named(data.label, number(Fraction(repr(values[data.label]))))
        if term.op == "named" and data.body is not None:
            data = replace(data, body=changed(data.body))
        return node(term.op, *map(changed, term.args), data=data)

    return claim.with_formulas(changed)


def _require_a_number(claim: LoadedClaim, term: Term) -> None:
    varies = any(not each.is_fixed and each.spelling != "t" for each in claim.records_of(term))
    is_one_number = is_a_number(term) and not (term.data.parameters or is_condition(term.left))
    if varies or has_operators(term) or not is_one_number:
        raise InputError(
            f"{term.data.label} is a term that {claim.id} defines, but it is not one number that "
            "the parameters decide; edit its definition"
        )
