"""How a bound grows with the horizon, and from which horizon it beats the trivial one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy as sp

from boundcheck.bounds.evaluation import Value
from boundcheck.bounds.expressions import Largest, names_in, unfolded
from boundcheck.bounds.special import chi_quantile, chi_tail

LONGEST_HORIZON_SEARCHED = 1e30


class Order(NamedTuple):
    """T^power log(T)^logs log(log(T))^loglogs. Tuples compare as orders do."""

    power: sp.Rational = 0
    logs: sp.Rational = 0
    loglogs: sp.Rational = 0


class _UnknownOrder(Exception):
    pass


def growth(bound: sp.Expr) -> str | None:
    """The order in T, with the other symbols held fixed; None if it cannot be derived."""
    try:
        order = _order(unfolded(bound), {"T": Order(1), "t": Order(1)})
    except _UnknownOrder:
        return None
    factors = [
        name if exponent == 1 else f"{name}^{float(exponent):g}"
        for name, exponent in zip(("T", "log(T)", "log(log(T))"), order, strict=True)
        if exponent
    ]
    return f"O({' '.join(factors) or 1})"


def _order(node: sp.Expr, growing: dict[str, Order]) -> Order:
    if node.is_Symbol:
        return growing.get(node.name, Order())
    if not names_in(node) & growing.keys():
        return Order()
    if isinstance(node, Largest):
        return _order_of_solution(node.args[0], growing)
    if isinstance(node, sp.Pow) and node.exp.is_Number:
        return Order(*(exponent * node.exp for exponent in _order(node.base, growing)))
    if isinstance(node, sp.log):
        return _order_of_log(node.args[0], growing)
    if isinstance(node, sp.Sum):
        return _order_of_sum(node, growing)
    if isinstance(node, chi_quantile):  # about sqrt(2 log(1/p))
        return _order(sp.sqrt(sp.log(1 / node.args[1])), growing)
    if isinstance(node, chi_tail) and isinstance(cut := node.args[1], chi_quantile):
        # Far out, each further degree of freedom multiplies the tail by about the cut.
        return _order(cut.args[1] * cut ** (node.args[0] - cut.args[0]), growing)
    orders = [_order(argument, growing) for argument in node.args]
    if isinstance(node, sp.Mul):
        return Order(*map(sum, zip(*orders, strict=True)))
    if isinstance(node, sp.Add) and _may_cancel(node, orders, growing):
        raise _UnknownOrder
    if isinstance(node, sp.Add | sp.Max | sp.Abs | sp.floor | sp.ceiling):
        return max(orders)
    if isinstance(node, sp.Min):
        return min(orders)
    raise _UnknownOrder


def _may_cancel(total: sp.Add, orders: list[Order], growing: dict[str, Order]) -> bool:
    """Then its order may be below that of its terms, as with sqrt(T + 1) - sqrt(T)."""
    leading = [term for term, order in zip(total.args, orders, strict=True) if order == max(orders)]
    signs = {term.could_extract_minus_sign() for term in leading}
    return len(signs) > 1 and bool(names_in(*leading) & growing.keys())


def _order_of_log(argument: sp.Expr, growing: dict[str, Order]) -> Order:
    inner = _order(argument, growing)
    if inner == Order():
        return _order(argument - 1, growing)  # log(1 + x) is about x
    if inner.power:
        return Order(0, 1)
    if inner.logs:
        return Order(0, 0, 1)
    raise _UnknownOrder


def _order_of_sum(node: sp.Sum, growing: dict[str, Order]) -> Order:
    """Terms that fall more slowly than 1/m add up to about their number times the last."""
    variable, _, high = node.limits[0]
    last = _order(node.function, {**growing, variable.name: _order(high, growing)})
    if _order(high, growing) != Order(1) or last.power <= -1:
        raise _UnknownOrder
    return last._replace(power=last.power + 1)


def _order_of_solution(right_side: sp.Lambda, growing: dict[str, Order]) -> Order:
    order = Order()
    for _ in range(5):
        previous = order
        order = _order(right_side.expr, {**growing, right_side.variables[0].name: order})
        if order == previous:
            return order
    raise _UnknownOrder


def first_horizon(is_informative: Callable[[Value], Value], start: float = 1) -> int | None:
    """Where the last informative stretch from `start` on begins: a fine scan, then bisection."""
    horizons = np.unique(np.ceil(np.geomspace(start, LONGEST_HORIZON_SEARCHED, 1000)))
    informative = np.broadcast_to(is_informative(horizons), horizons.shape)
    if not informative.any():
        return None
    first = int(np.flatnonzero(np.diff(informative.astype(int), prepend=0) == 1)[-1])
    low, high = int(horizons[max(first - 1, 0)]), int(horizons[first])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_informative(float(middle)) else (middle, high)
    return high
