"""How a formula grows with the horizon, with all else held fixed."""

import functools
import math
import operator
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from boundcheck.formulas import intervals
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.enclosure import Ranges
from boundcheck.formulas.intervals import ANY, NOT_NEGATIVE, NOUGHT, POSITIVE, Interval, point
from boundcheck.formulas.structure import Input, has_operators, inputs_of, unfolded
from boundcheck.formulas.terms import BINDERS, ZERO, Term, make, name, number, replaced, subterms


class _Order(NamedTuple):
    """T^power log(T)^logs log(log(T))^loglogs. Tuples compare as orders do."""

    power: Fraction | float = 0
    logs: Fraction | float = 0
    loglogs: Fraction | float = 0


class _Leading(NamedTuple):
    """A formula's leading term as T grows: its order, times a coefficient in this interval."""

    order: _Order
    coefficient: Interval


_CONSTANT = _Order()
_ZERO = _Leading(_Order(-math.inf), NOUGHT)  # exactly 0 from some horizon on
_SOME_POSITIVE_NUMBER = make("exp", name("any number"))


class _UnknownOrder(Exception):
    pass


def growth(bound: Term, ranges: Ranges, hypotheses: Sequence[Term] = ()) -> str | None:
    """The order in T, as in O(T^0.5 log(T)); None if it cannot be derived."""
    if has_operators(bound):
        return None
    horizon = _Leading(_Order(1), point(1))
    signs = [collected(unfolded(each)) for each in hypotheses]
    positive = {each.right for each in signs if each.op == "<" and each.left is ZERO}
    try:
        order_of = _Growth(ranges, {"T": horizon, "t": horizon}, positive)
        leading = order_of(collected(unfolded(bound)))
    except _UnknownOrder:
        return None
    order = _CONSTANT if leading is _ZERO else leading.order
    factors = [
        factor if exponent == 1 else f"{factor}^{float(exponent):g}"
        for factor, exponent in zip(("T", "log(T)", "log(log(T))"), order, strict=True)
        if exponent
    ]
    return f"O({' '.join(factors) or 1})"


def sign_as_it_grows(term: Term, positive: Collection[str]) -> int | None:
    """Its sign for all large T, whatever the other names are, given those that are positive."""
    if any(each.op in (*BINDERS, "chi_quantile", "chi_tail") for each in subterms(term)):
        return None  # their orders are only estimated
    ranges = Ranges(lambda spelling: POSITIVE if spelling in positive else ANY)
    order_of = _Growth(ranges, {"T": _Leading(_Order(1), point(1))}, ())
    try:
        leading = order_of(collected(unfolded(term)))
    except _UnknownOrder:
        return None
    if leading is _ZERO:
        return 0
    return leading.coefficient.is_positive - leading.coefficient.is_negative or None


class _Growth:
    def __init__(
        self, ranges: Ranges, growing: Mapping[Input, _Leading], positive: Collection[Term]
    ) -> None:
        """`positive` holds the terms that a hypothesis says are."""
        self._ranges, self._growing, self._positive = ranges, growing, positive

    def __call__(self, term: Term) -> _Leading:
        found = self._by_its_form(term)
        if collected(term) in self._positive and found.coefficient == ANY:
            return found._replace(coefficient=POSITIVE)
        return found

    def _by_its_form(self, term: Term) -> _Leading:
        if not self._grows(term):
            return _constant(self._ranges(term))
        match term.op:
            case "name" | "variable":
                return self._growing[term.data if term.op == "name" else term]
            case "+":
                return self._of_a_sum(term)
            case "*":
                return _product([self(each) for each in term.args])
            case "1/":
                return _power(self(term.left), Fraction(-1))
            case "power" if term.right.op == "number":
                return _power(self(term.left), term.right.data)
            case "log":
                return self._of_a_log(term.left)
            case "max":
                return _largest([self(each) for each in term.args])
            case "min":
                return _negated(_largest([_negated(self(each)) for each in term.args]))
            case "abs":
                inner = self(term.left)
                return _ZERO if inner is _ZERO else _Leading(inner.order, abs(inner.coefficient))
            case "floor":
                return _floor(self(term.left))
            case "largest":
                return self._of_a_solution(*term.args)
            case "series":
                return self._of_a_series(*term.args)
            case "chi_quantile" | "chi_tail":
                return self._of_chi(term)
        raise _UnknownOrder

    def _grows(self, *terms: Term) -> bool:
        return not inputs_of(*terms).isdisjoint(self._growing)

    def _with(self, variable: Term, leading: _Leading) -> "_Growth":
        return _Growth(self._ranges, {**self._growing, variable: leading}, self._positive)

    def _of_a_sum(self, total: Term) -> _Leading:
        parts = {each: self(each) for each in total.args}
        order = max(each.order for each in parts.values())
        if order == _ZERO.order:
            return _ZERO
        leading = {part: each.coefficient for part, each in parts.items() if each.order == order}
        coefficient = functools.reduce(operator.add, leading.values())
        has_one_sign = all(each.low >= 0 for each in leading.values())
        if len(leading) > 1 and 0 in coefficient and not has_one_sign and self._grows(*leading):
            raise _UnknownOrder  # they may cancel, as in sqrt(T + 1) - sqrt(T)
        return _Leading(order, coefficient)

    def _of_a_log(self, argument: Term) -> _Leading:
        order, coefficient = self(argument)
        if not coefficient.is_positive:
            raise _UnknownOrder
        if order.power:
            return _Leading(_Order(0, 1), point(Fraction(order.power)))
        if order.logs:
            return _Leading(_Order(0, 0, 1), point(Fraction(order.logs)))
        if order.loglogs:
            raise _UnknownOrder
        if 1 in coefficient and (excess := self(argument - 1)).order < _CONSTANT:
            return excess  # log(1 + x) is about x
        return _Leading(_CONSTANT, intervals.log(coefficient))

    def _of_chi(self, term: Term) -> _Leading:
        cut = term if term.op == "chi_quantile" else term.right
        if cut.op != "chi_quantile" or self(cut.right).order >= _CONSTANT:
            raise _UnknownOrder
        if term is cut:
            like = make("power", make("log", cut.right**-1), number(Fraction(1, 2)))
        else:  # far out, each further degree of freedom multiplies the tail by about the cut
            like = cut.right * make("power", cut, collected(term.left - cut.left))
        return _Leading(self(like).order, POSITIVE)

    def _of_a_series(self, variable: Term, summand: Term, low: Term, high: Term) -> _Leading:
        """Terms that fall more slowly than 1/m add up to about their number times the last."""
        count = self(high)
        if count.order != _Order(1) or self(low).order >= count.order:
            raise _UnknownOrder
        # A series that starts in round c/x is about a positive x.
        divisors = [each.left for each in subterms(low) if each.op == "1/"]
        unsigned = [x for x in divisors if not self._grows(x) and 0 in self._ranges(x)]
        summand = replaced(summand, dict.fromkeys(unsigned, _SOME_POSITIVE_NUMBER))
        last = self._with(variable, count)(summand)
        if last.order.power <= -1 or not count.coefficient.is_positive:
            raise _UnknownOrder
        sign = POSITIVE if last.coefficient.is_positive else ANY
        return _Leading(last.order._replace(power=last.order.power + 1), sign)

    def _of_a_solution(self, variable: Term, function: Term) -> _Leading:
        guess = _Leading(_CONSTANT, POSITIVE)
        for _ in range(5):
            order = self._with(variable, guess)(function).order
            if order == guess.order:
                return guess
            guess = _Leading(order, POSITIVE)
        raise _UnknownOrder


def _constant(value: Interval) -> _Leading:
    return _ZERO if value == NOUGHT else _Leading(_CONSTANT, value)


def _negated(term: _Leading) -> _Leading:
    return _ZERO if term is _ZERO else _Leading(term.order, -term.coefficient)


def _product(terms: list[_Leading]) -> _Leading:
    if any(term is _ZERO for term in terms):
        return _ZERO
    orders, coefficients = zip(*terms, strict=True)
    order = _Order(*map(sum, zip(*orders, strict=True)))
    return _Leading(order, functools.reduce(operator.mul, coefficients))


def _power(base: _Leading, exponent: Fraction) -> _Leading:
    if exponent < 0 and 0 in base.coefficient:
        raise _UnknownOrder  # should the coefficient vanish, the order is higher
    if base is _ZERO:
        return _ZERO
    if exponent.denominator > 1 and base.coefficient.is_negative:
        raise _UnknownOrder
    real = base.coefficient if exponent.denominator == 1 else base.coefficient & NOT_NEGATIVE
    order = _Order(*(part * exponent for part in base.order))
    return _Leading(order, intervals.power(real, point(exponent)) or ANY)


def _largest(terms: list[_Leading]) -> _Leading:
    """The largest positive term wins; if all are negative, the smallest."""
    candidates = [term.order for term in terms if not term.coefficient.is_negative]
    order = max(candidates) if candidates else min(term.order for term in terms)
    if order == _ZERO.order:
        return _ZERO
    tied = [term.coefficient for term in terms if term.order == order]
    coefficient = functools.reduce(intervals.largest_of, tied)
    if 0 in coefficient and any(term.order < order for term in terms):
        raise _UnknownOrder  # the parameters decide which term wins
    return _Leading(order, coefficient)


def _floor(term: _Leading) -> _Leading:
    if term is _ZERO:
        return _ZERO
    if term.order == _CONSTANT:  # a whole limit may be approached from below
        whole = intervals.floor(term.coefficient + Interval(Fraction(-1, 10**9), Fraction(0)))
        if 0 in whole and whole != NOUGHT:
            raise _UnknownOrder
        return _constant(whole)
    if 0 in term.coefficient:
        raise _UnknownOrder
    if term.order > _CONSTANT:
        return term
    return _ZERO if term.coefficient.is_positive else _constant(point(-1))
