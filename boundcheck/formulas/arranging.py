"""Writes a formula that the checker derived as a person would: a - b/2, not -1/2*b + a."""

from fractions import Fraction

from boundcheck.formulas.algebra import coefficient_and_rest
from boundcheck.formulas.printing import decimal_of, text
from boundcheck.formulas.terms import ONE, Term, node, number, parts_of

_LARGEST_DENOMINATOR = 100  # that is shown as one, where a decimal would do


def arranged(term: Term) -> Term:
    """Of a term in normal form."""
    if term.op == "named" or not (term.args or term.op == "number"):
        return term
    if term.op == "+":
        first, *others = sorted(
            term.args, key=lambda x: (_is_negative(x), x.op == "number", text(x))
        )
        signed = [node("-", arranged(-x)) if _is_negative(x) else arranged(x) for x in others]
        return node("+", arranged(first), *signed)
    if term.op in ("number", "*", "1/") or (term.op == "power" and term.right.op == "number"):
        return _as_one_fraction(term)
    return node(term.op, *map(arranged, term.args), data=term.data)


def _is_negative(term: Term) -> bool:
    return coefficient_and_rest(term)[0] < 0


def _as_one_fraction(product: Term) -> Term:
    coefficient, rest = coefficient_and_rest(product)
    size = abs(coefficient)
    is_decimal = size.denominator > _LARGEST_DENOMINATOR and decimal_of(size) is not None
    top, bottom = (size, 1) if is_decimal else size.as_integer_ratio()
    above, below = ([number(each)] if each != 1 else [] for each in (top, bottom))
    for factor in sorted(parts_of(rest, "*") if rest is not ONE else (), key=text):
        base, exponent = factor, Fraction(1)
        if factor.op == "1/":
            base, exponent = factor.left, Fraction(-1)
        elif factor.op == "power" and factor.right.op == "number":
            base, exponent = factor.left, factor.right.data
        (below if exponent < 0 else above).append(_raised(arranged(base), abs(exponent)))
    return fraction(above, below, is_negative=coefficient < 0)


def _raised(base: Term, exponent: Fraction) -> Term:
    if exponent == Fraction(1, 2):
        return node("sqrt", base)
    return base if exponent == 1 else node("power", base, arranged(number(exponent)))


def fraction(above: list[Term], below: list[Term], is_negative: bool) -> Term:
    """The term that reading `-a*b/(c*d)` gives."""
    first, *others = above or [ONE]
    if below:
        others.append(node("1/", node("*", *below) if below[1:] else below[0]))
    first = node("-", first) if is_negative else first
    return node("*", first, *others) if others else first
