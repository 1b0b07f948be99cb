"""How a bound grows with the horizon, and at which horizons it beats the trivial one."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp

from boundcheck.claims.evaluation import Value
from boundcheck.claims.expressions import Largest, Operator, names_in, unfolded
from boundcheck.claims.ranges import ANY, POSITIVE, Range, apply, log1p, range_of
from boundcheck.claims.special import chi_quantile, chi_tail

LONGEST_HORIZON_SEARCHED = 1e30


class Order(NamedTuple):
    """T^power log(T)^logs log(log(T))^loglogs. Tuples compare as orders do."""

    power: sp.Rational = 0
    logs: sp.Rational = 0
    loglogs: sp.Rational = 0


class _Term(NamedTuple):
    """A formula's leading term as T grows: its order, times a coefficient in this range."""

    order: Order
    coefficient: Range


_CONSTANT = Order()
_ZERO = _Term(Order(-sp.oo), Range(0))  # exactly 0 from some horizon on
_Growing = dict[str, _Term]


class _UnknownOrder(Exception):
    pass


def growth(bound: sp.Expr) -> str | None:
    """The order in T, with the other symbols held fixed; None if it cannot be derived."""
    if bound.has(Operator):
        return None
    horizon = _Term(Order(1), Range(1))
    try:
        term = _leading(unfolded(bound), {"T": horizon, "t": horizon})
    except _UnknownOrder:
        return None
    order = _CONSTANT if term is _ZERO else term.order
    factors = [
        name if exponent == 1 else f"{name}^{float(exponent):g}"
        for name, exponent in zip(("T", "log(T)", "log(log(T))"), order, strict=True)
        if exponent
    ]
    return f"O({' '.join(factors) or 1})"


def _leading(node: sp.Expr, growing: _Growing) -> _Term:
    if not names_in(node) & growing.keys():
        return _constant(range_of(node))
    if node.is_Symbol:
        return growing[node.name]
    if isinstance(node, Largest):
        return _of_solution(node.args[0], growing)
    if isinstance(node, sp.Pow) and node.exp.is_Number:
        return _of_power(_leading(node.base, growing), node.exp)
    if isinstance(node, sp.log):
        return _of_log(node.args[0], growing)
    if isinstance(node, sp.Sum):
        return _of_series(node, growing)
    if isinstance(node, sp.Add):
        return _of_addition(node, growing)
    if isinstance(node, chi_quantile | chi_tail):
        return _of_chi(node, growing)
    if not isinstance(node, sp.Mul | sp.Max | sp.Min | sp.Abs | sp.floor | sp.ceiling):
        raise _UnknownOrder
    terms = [_leading(argument, growing) for argument in node.args]
    if isinstance(node, sp.Mul):
        return _of_product(terms)
    if isinstance(node, sp.Max):
        return _of_max(terms)
    if isinstance(node, sp.Min):
        return _negated(_of_max([_negated(term) for term in terms]))
    if isinstance(node, sp.floor):
        return _of_floor(terms[0])
    if isinstance(node, sp.ceiling):
        return _negated(_of_floor(_negated(terms[0])))
    return _ZERO if terms[0] is _ZERO else _Term(terms[0].order, abs(terms[0].coefficient))


def _constant(value: Range) -> _Term:
    return _ZERO if value == Range(0) else _Term(_CONSTANT, value)


def _negated(term: _Term) -> _Term:
    return _ZERO if term is _ZERO else _Term(term.order, -term.coefficient)


def _of_product(terms: list[_Term]) -> _Term:
    if any(term is _ZERO for term in terms):
        return _ZERO
    orders, coefficients = zip(*terms, strict=True)
    return _Term(Order(*map(sum, zip(*orders, strict=True))), math.prod(coefficients))


def _of_power(base: _Term, exponent: sp.Number) -> _Term:
    if exponent < 0 and 0 in base.coefficient:
        raise _UnknownOrder  # should the coefficient vanish, the order is higher
    if base is _ZERO:
        return _ZERO
    exact = sp.Rational(f"{float(exponent):.15g}") if exponent.is_Float else exponent
    if not exact.is_Integer and base.coefficient.b < 0:
        raise _UnknownOrder
    order = Order(*(part * exact for part in base.order))
    return _Term(order, apply(sp.Pow, base.coefficient, range_of(exact)))


def _of_addition(total: sp.Add, growing: _Growing) -> _Term:
    terms = [_leading(part, growing) for part in total.args]
    order = max(term.order for term in terms)
    if order == _ZERO.order:
        return _ZERO
    leading = [part for part, term in zip(total.args, terms, strict=True) if term.order == order]
    coefficient: Range = sum(term.coefficient for term in terms if term.order == order)
    if len(leading) > 1 and 0 in coefficient and names_in(*leading) & growing.keys():
        raise _UnknownOrder  # they may cancel, as in sqrt(T + 1) - sqrt(T)
    return _Term(order, coefficient)


def _of_max(terms: list[_Term]) -> _Term:
    """The largest positive term wins; if all are negative, the smallest."""
    candidates = [term for term in terms if not term.coefficient.b < 0]
    if candidates:
        order = max(term.order for term in candidates)
    else:
        order = min(term.order for term in terms)
    if order == _ZERO.order:
        return _ZERO
    coefficient = apply(sp.Max, *(term.coefficient for term in terms if term.order == order))
    if 0 in coefficient and any(term.order < order for term in terms):
        raise _UnknownOrder  # the parameters decide which term wins
    return _Term(order, coefficient)


def _of_floor(term: _Term) -> _Term:
    if term is _ZERO:
        return _ZERO
    if term.order == _CONSTANT:  # a whole limit may be approached from below
        margin = Range([-1e-9, 0])
        whole = apply(sp.floor, term.coefficient + margin * abs(term.coefficient))
        if 0 in whole and whole != Range(0):
            raise _UnknownOrder
        return _constant(whole)
    if 0 in term.coefficient:
        raise _UnknownOrder
    if term.order > _CONSTANT:
        return term
    return _ZERO if term.coefficient.a > 0 else _constant(Range(-1))


def _of_log(argument: sp.Expr, growing: _Growing) -> _Term:
    order, coefficient = _leading(argument, growing)
    if not coefficient.a > 0:
        raise _UnknownOrder
    if order.power:
        return _Term(Order(0, 1), range_of(sp.S(order.power)))
    if order.logs:
        return _Term(Order(0, 0, 1), range_of(sp.S(order.logs)))
    if order.loglogs:
        raise _UnknownOrder
    if 1 not in coefficient:
        return _Term(_CONSTANT, apply(sp.log, coefficient))
    excess = _leading(argument - 1, growing)
    if excess.order < _CONSTANT:
        return excess  # log(1 + x) is about x
    return _Term(_CONSTANT, log1p(excess.coefficient))


def _of_chi(node: sp.Expr, growing: _Growing) -> _Term:
    cut = node if isinstance(node, chi_quantile) else node.args[1]
    if not isinstance(cut, chi_quantile) or _leading(cut.args[1], growing).order >= _CONSTANT:
        raise _UnknownOrder
    if node is cut:
        like = sp.sqrt(sp.log(1 / cut.args[1]))
    else:  # far out, each further degree of freedom multiplies the tail by about the cut
        like = cut.args[1] * cut ** (node.args[0] - cut.args[0])
    return _Term(_leading(like, growing).order, POSITIVE)


def _of_series(node: sp.Sum, growing: _Growing) -> _Term:
    """Terms that fall more slowly than 1/m add up to about their number times the last."""
    variable, low, high = node.limits[0]
    count = _leading(high, growing)
    if count.order != Order(1) or _leading(low, growing).order >= count.order:
        raise _UnknownOrder
    # A series that starts in round c/x is about a positive x.
    divisors = [each.base for each in low.atoms(sp.Pow) if each.exp == -1 and each.base.is_Add]
    unsigned = [x for x in divisors if not names_in(x) & growing.keys() and 0 in range_of(x)]
    summand = node.function.xreplace({x: sp.Dummy() for x in unsigned})
    last = _leading(summand, {**growing, variable.name: count})
    if last.order.power <= -1 or not count.coefficient.a > 0:
        raise _UnknownOrder
    sign = POSITIVE if last.coefficient.a > 0 else ANY
    return _Term(last.order._replace(power=last.order.power + 1), sign)


def _of_solution(right_side: sp.Lambda, growing: _Growing) -> _Term:
    term = _Term(_CONSTANT, POSITIVE)
    for _ in range(5):
        order = _leading(right_side.expr, {**growing, right_side.variables[0].name: term}).order
        if order == term.order:
            return term
        term = _Term(order, POSITIVE)
    raise _UnknownOrder


def first_horizon(is_informative: Callable[[Value], Value]) -> int | None:
    """Where the last informative stretch begins: a fine scan, then bisection."""
    horizons, informative = _scan(is_informative, 1)
    if not informative.any():
        return None
    first = int(np.flatnonzero(np.diff(informative.astype(int), prepend=0) == 1)[-1])
    return _first_where(is_informative, horizons[max(first - 1, 0)], horizons[first])


def last_horizon(is_informative: Callable[[Value], Value], start: float) -> int | None:
    """Where the informative stretch around `start` ends, or None if there is none or no end."""
    horizons, informative = _scan(is_informative, start)
    if informative.all() or not informative[0]:
        return None
    past = int(informative.argmin())
    return _first_where(lambda at: not is_informative(at), horizons[past - 1], horizons[past]) - 1


def _scan(is_informative: Callable[[Value], Value], start: float) -> tuple[Value, Value]:
    horizons = np.unique(np.ceil(np.geomspace(float(start), LONGEST_HORIZON_SEARCHED, 1000)))
    return horizons, np.broadcast_to(is_informative(horizons), horizons.shape)


def _first_where(holds: Callable[[float], Value], before: float, after: float) -> int:
    low, high = int(before), int(after)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(float(middle)) else (middle, high)
    return high
