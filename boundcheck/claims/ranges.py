"""The range of a formula over all values of its parameters, by interval arithmetic."""

import math
from typing import Any, TypeAlias

import sympy as sp
from mpmath import iv

from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import Largest
from boundcheck.claims.special import chi_quantile, chi_tail

Range: TypeAlias = iv.mpf
"""A closed interval, from `a` to `b`."""

_TINY = 1e-300  # it stands for the open end of "above 0"
ANY = Range([-math.inf, math.inf])
POSITIVE = Range([_TINY, 1 / _TINY])
_RANGES = {
    "K": Range([2, 1 / _TINY]),
    "d": Range([1, 1 / _TINY]),
    "delta": Range([_TINY, 1 - 1e-12]),
    "alpha": Range([_TINY, 0.5 - 1e-12]),
}


def range_of(node: sp.Basic) -> Range:
    """A range that holds every value of the formula. Each parameter is taken to be positive."""
    if node.is_Symbol:
        return _RANGES.get(node.name, POSITIVE)
    if node.is_Rational:
        return Range(node.p) / node.q
    if node.is_Float or node.is_NumberSymbol:
        return Range(str(node.evalf(17))) * Range([1 - 1e-15, 1 + 1e-15]) if node else Range(0)
    if isinstance(node, Largest | chi_quantile | chi_tail):
        return POSITIVE
    if isinstance(node, sp.Integral):  # intervals cannot follow one, so one value gives its sign
        return POSITIVE if Scope(lambda _: 2.0)(node) > 0 else ANY
    if isinstance(node, sp.log) and sp.S.One in sp.Add.make_args(node.args[0]):
        return log1p(range_of(node.args[0] - 1))
    if isinstance(node, sp.Abs):
        return abs(range_of(node.args[0]))
    if node.func in (sp.Add, sp.Mul, sp.Pow, sp.log, sp.exp, sp.Max, sp.Min, sp.floor, sp.ceiling):
        return apply(node.func, *map(range_of, node.args))
    return ANY


def log1p(x: Range) -> Range:
    """The range of log(1 + x). It stays above 0 for a positive x, however small."""
    plain = apply(sp.log, 1 + x)
    return Range([max(plain.a, (x.a / (1 + x.a)).a), plain.b]) if x.a > 0 else plain


def apply(function: Any, *ranges: Range) -> Range:
    """The range of a sympy function whose arguments lie in these ranges."""
    first = ranges[0]
    if function in (sp.Add, sp.Mul):
        return sum(ranges) if function is sp.Add else math.prod(ranges)
    if function in (sp.Max, sp.Min):
        pick = max if function is sp.Max else min
        return Range([pick(each.a for each in ranges), pick(each.b for each in ranges)])
    if function in (sp.floor, sp.ceiling):
        whole = math.floor if function is sp.floor else math.ceil
        return Range([whole(float(end)) if abs(end) < 2**53 else end for end in (first.a, first.b)])
    if function is sp.exp:  # further out, the exponent itself would be too long to write
        low = iv.exp(min(first.a, 1e6)).a if first.a > -1e6 else 0
        return Range([low, iv.exp(max(first.b, -1e6)).b if first.b < 1e6 else math.inf])
    if function is sp.log:
        return iv.log(first) if first.a > 0 else ANY
    exponent = ranges[1]
    if iv.isint(exponent) and abs(exponent) < 1e6:
        return first**exponent
    return apply(sp.exp, exponent * iv.log(first)) if first.a > 0 else ANY
