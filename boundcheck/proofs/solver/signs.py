"""Works out the signs of terms by intervals, which spares z3 most questions."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction

from boundcheck.formulas.enclosure import Enclosure
from boundcheck.formulas.intervals import ANY, NOT_NEGATIVE, POSITIVE, Interval
from boundcheck.formulas.terms import COMPARISONS, ZERO, Term

_MARKS = (-math.inf, Fraction(-1), Fraction(0), Fraction(1), math.inf)


class Signs(Enclosure):
    """A term that may be undefined may be any number."""

    def __init__(self, premises: Sequence[Term]) -> None:
        super().__init__(lambda _: None)
        self._learned: dict[Term, Interval] = {}
        before = None
        while before != self._learned:
            before = dict(self._learned)
            for premise in premises:
                self.learn(premise)

    def learn(self, fact: Term) -> None:
        """Take note of a true comparison."""
        if fact.op in ("<", "<=", "=="):
            distance = {"<": POSITIVE, "<=": NOT_NEGATIVE, "==": self(ZERO)}[fact.op]
            self._narrow(fact.right, self(fact.left) + distance)
            self._narrow(fact.left, self(fact.right) - distance)

    def show(self, condition: Term) -> bool:
        """Whether it compares a term with 0, and is sure to hold."""
        return condition.op in COMPARISONS and ZERO in condition.args and self.holds(condition)

    def __call__(self, term: Term) -> Interval:
        return super().__call__(term) or ANY

    def _compute(self, term: Term) -> Interval:
        found = super()._compute(term) or ANY
        if term.op == "number":
            return found
        return _narrowed(_coarse(found), self._learned.get(term, ANY))

    def _narrow(self, term: Term, limits: Interval) -> None:
        narrower = _narrowed(self(term), _coarse(limits))
        if term.op != "number" and narrower != self(term):
            self._learned[term] = narrower
            self._known.clear()


@functools.lru_cache(maxsize=4096)
def _narrowed(interval: Interval, limits: Interval) -> Interval:
    """Premises that clash are left for z3 to find."""
    return interval if interval.is_below(limits) or limits.is_below(interval) else interval & limits


@functools.lru_cache(maxsize=4096)
def _coarse(interval: Interval) -> Interval:
    """With its ends moved out to -1, 0 or 1, so that narrowing comes to an end."""
    low = max(mark for mark in _MARKS if mark <= interval.low)
    high = min(mark for mark in _MARKS if mark >= interval.high)
    is_low_open = interval.is_low_open or low < interval.low
    return Interval(low, high, is_low_open, interval.is_high_open or high > interval.high)
