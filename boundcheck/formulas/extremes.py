"""Formulas for the least and the greatest value of a formula, from those of its names."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from boundcheck.formulas.algebra import collected
from boundcheck.formulas.enclosure import Ranges
from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.operations import Trend, row_of
from boundcheck.formulas.structure import applied, domain_of, names_in, normal
from boundcheck.formulas.terms import ONE, ZERO, Term, make, name, number, unique

_ROUND, _ARMS = name("t"), name("K")


class Ends(NamedTuple):
    """None where no end is known."""

    low: Term | None = None
    high: Term | None = None


class Extremes:
    def __init__(
        self, of_a_name: Callable[[str], Ends], is_fixed: Callable[[str], bool], ranges: Ranges
    ) -> None:
        self._of_a_name, self._is_fixed, self._ranges = of_a_name, is_fixed, ranges

    def __call__(self, term: Term) -> Ends:
        term = normal(term)
        if all(each == "t" or self._is_fixed(each) for each in names_in(term)):
            return Ends(term, term)
        found, values = self._by_its_form(term), row_of(term).values
        limits = [number(x) if isinstance(x, Fraction) else None for x in (values.low, values.high)]
        return Ends(*(b if a is None else a for a, b in zip(found, limits, strict=True)))

    def _by_its_form(self, term: Term) -> Ends:
        row = row_of(term)
        if not is_a_number(term):
            return Ends()
        if term.op == "name":
            return self._of_a_name(term.data)
        if term.op == "named":
            return self(term.args[0])
        if row.over:
            low, high = self(term.args[0])
            return Ends(self._along(term, low, "min"), self._along(term, high, "max"))
        if term.op == "*":
            return functools.reduce(self._product, map(self, term.args))
        if term.op in ("+", "min", "max", "if"):
            lows, highs = zip(*map(self, term.args[term.op == "if" :]), strict=True)
            for_lows, for_highs = ("min", "max") if term.op == "if" else (term.op, term.op)
            return Ends(
                self._combined(for_lows, lows, one_will_do=term.op == "max"),
                self._combined(for_highs, highs, one_will_do=term.op == "min"),
            )
        if term.op == "power" and term.right.op != "number":
            return self._of_a_power(*map(self, term.args))
        return self._of_a_function(term)

    def _of_a_power(self, base: Ends, exponent: Ends) -> Ends:
        """It is at most max(1, base)**exponent, which rises with both."""
        if base.high is None or exponent.high is None or not self._is_at_least_zero(base.low):
            return Ends()
        if not self._is_at_least_zero(exponent.low):
            return Ends(ZERO, None)
        return Ends(ZERO, make("power", self._extreme("max", base.high, ONE), exponent.high))

    def _along(self, term: Term, end: Term | None, extreme: str) -> Term | None:
        """An end of an operation over rounds or arms, from that end of its argument."""
        if end is None:
            return None
        if row_of(term).fold == "recent":
            return make(term.op, end, *term.args[1:])
        row, varying = row_of(term), {each for each in names_in(end) if not self._is_fixed(each)}
        if varying - ({"t"} if row.over == "arms" or row.fold == "after" else set()):
            return applied(f"{extreme}_arms" if row.fold == "pick" else term.op, end)
        counts = {"sum_rounds": _ROUND, "sum_before": _ROUND - 1, "sum_arms": _ARMS}
        return end * counts.get(term.op, 1)

    def _product(self, first: Ends, second: Ends) -> Ends:
        for one, other in ((first, second), (second, first)):
            if self._is_at_least_zero(one.low) and self._is_at_least_zero(other.low):
                lows, highs = zip(one, other, strict=True)
                return Ends(self._combined("*", lows), self._combined("*", highs))
            if one.low is not None and one.low is one.high:  # a constant
                low, high = (self._combined("*", (one.low, end)) for end in other)
                if self._is_at_least_zero(one.low):
                    return Ends(low, high)
                if self._is_at_least_zero(-one.low):
                    return Ends(high, low)
        corners = tuple(self._combined("*", (a, b)) for a in first for b in second)
        return Ends(self._combined("min", corners), self._combined("max", corners))

    def _is_at_least_zero(self, end: Term | None) -> bool:
        return end is not None and self._ranges(end).low >= 0

    def _of_a_function(self, term: Term) -> Ends:
        low, high = self(term.args[0]) if term.args else Ends()
        trend = self._trend(term, low)
        if trend == "valley" and not self._is_at_least_zero(low):
            low, high = ZERO, self._combined("max", (None if low is None else -low, high))

        def at(end: Term | None) -> Term | None:
            if end is None or trend is None:
                return None
            value = make(term.op, end, *term.args[1:])
            if self._ranges.holds(domain_of(value)):
                return value
            # The domain of a root or a logarithm starts at 0, and has no upper end.
            if end is not high or trend != "rising":
                return None
            inside = end if self._is_at_least_zero(end) else make("max", end, 0)
            return make(term.op, inside, *term.args[1:])

        return Ends(at(high), at(low)) if trend == "falling" else Ends(at(low), at(high))

    def _trend(self, term: Term, low: Term | None) -> Trend | None:
        if term.op != "1/" and not (term.op == "power" and term.right.op == "number"):
            return row_of(term).trend
        exponent = -1 if term.op == "1/" else term.right.data
        if exponent <= 0:
            return "falling" if low is not None and self._ranges(low).is_positive else None
        return "valley" if exponent % 2 == 0 else "rising"

    def _combined(
        self, op: str, ends: tuple[Term | None, ...], one_will_do: bool = False
    ) -> Term | None:
        known = unique(each for each in ends if each is not None)
        if not known or (None in ends and not one_will_do):
            return None
        if op in ("min", "max"):
            return functools.reduce(functools.partial(self._extreme, op), known)
        return collected(make(op, *[each for each in ends if each is not None]))

    def _extreme(self, op: str, first: Term, second: Term) -> Term:
        for low, high in ((first, second), (second, first)):
            if self._is_at_least_zero(collected(high - low)):
                return low if op == "min" else high
        return collected(make(op, first, second))
