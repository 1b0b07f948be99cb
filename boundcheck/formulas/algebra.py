"""Cancels and collects like terms. The result equals a formula only where that is defined."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from math import floor

from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import (
    BINDERS,
    ONE,
    ZERO,
    Term,
    make,
    number,
    parts_of,
    remembered,
    unique,
)

_OF_NUMBERS: dict[str, Callable[[list[Fraction]], Fraction | int]] = {
    "min": min,
    "max": max,
    "abs": lambda numbers: abs(numbers[0]),
    "floor": lambda numbers: floor(numbers[0]),
}
_INVERSES = {"log": "exp", "exp": "log"}


@remembered
def collected(term: Term) -> Term:
    """x + x as 2*x, and x/x as 1. A named term, a conditional, a binder and a vector stay whole."""
    term = normal(term)
    if not term.args or term.op in ("named", "if", *BINDERS) or not is_a_number(term):
        return term
    args = [collected(each) for each in term.args]
    if term.op == "+":
        return _sum(make("+", *args))
    if term.op in ("*", "1/", "power"):
        return _product(make(term.op, *args))
    if term.op in _OF_NUMBERS and all(each.op == "number" for each in args):
        return number(_OF_NUMBERS[term.op]([each.data for each in args]))
    if term.op in ("min", "max"):
        options = unique(part for each in args for part in parts_of(each, term.op))
        options = tuple(sorted(options, key=lambda each: each.rank))
        return options[0] if len(options) == 1 else make(term.op, *options)
    if _INVERSES.get(term.op) == args[0].op:
        return args[0].args[0]
    if (term.op, args[0]) in (("log", ONE), ("exp", ZERO)):
        return ZERO if term.op == "log" else ONE
    return make(term.op, *args, data=term.data)


def coefficient_and_rest(term: Term) -> tuple[Fraction, Term]:
    """Of a term in normal form, whose number comes first."""
    first, *others = parts_of(term, "*")
    return (first.data, make("*", *others)) if first.op == "number" else (Fraction(1), term)


def _sum(total: Term) -> Term:
    coefficients: dict[Term, Fraction] = defaultdict(Fraction)
    for part in parts_of(total, "+"):
        coefficient, rest = coefficient_and_rest(part)
        coefficients[rest] += coefficient
    return make("+", *[rest * number(each) for rest, each in coefficients.items() if each])


def _product(product: Term) -> Term:
    exponents: dict[Term, Fraction] = defaultdict(Fraction)
    _count_factors(product, Fraction(1), exponents)
    coefficient, rest = coefficient_and_rest(_product_of(exponents))
    if coefficient == 0:
        return ZERO
    return make("+", *[part * number(coefficient) for part in parts_of(rest, "+")])


def _count_factors(term: Term, exponent: Fraction, exponents: dict[Term, Fraction]) -> None:
    is_whole = exponent.denominator == 1  # a root of a product need not be a product of roots
    if term.op == "*" and is_whole:
        for factor in term.args:
            _count_factors(factor, exponent, exponents)
    elif term.op == "1/":
        _count_factors(term.args[0], -exponent, exponents)
    elif term.op == "power" and term.right.op == "number" and is_whole:
        _count_factors(term.left, exponent * term.right.data, exponents)
    else:
        exponents[term] += exponent


def _product_of(exponents: Mapping[Term, Fraction]) -> Term:
    powers = [make("power", base, number(each)) for base, each in exponents.items() if each]
    return make("*", *powers)
