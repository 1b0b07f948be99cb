"""Evaluates formulas in intervals: narrow ones to be certain of a point, wide ones for a range."""

from collections.abc import Callable

from boundcheck.formulas.intervals import ANY, NOT_NEGATIVE, POSITIVE, Interval, point
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import domain_of, normal
from boundcheck.formulas.terms import BINDERS, CONNECTIVES, Term


class Enclosure:
    """An interval that is sure to hold a formula, or None unless it is sure to be defined."""

    def __init__(self, given: Callable[[Term], Interval | None]) -> None:
        """`given` has the interval of a name, and of any term that the table has no rule for."""
        self._given = given
        self._known: dict[Term, Interval | None] = {}

    def __call__(self, term: Term) -> Interval | None:
        if term not in self._known:
            self._known[term] = self._compute(normal(term))
        return self._known[term]

    def holds(self, condition: Term) -> bool:
        """Whether the condition is sure to be true."""
        condition = normal(condition)
        if condition.op in CONNECTIVES:
            return (all if condition.op == "and" else any)(map(self.holds, condition.args))
        left, right = map(self, condition.args)
        if left is None or right is None:
            return False
        match condition.op:
            case "<=":
                return left.high <= right.low
            case "<":
                return left.is_below(right)
            case "==":
                return left.is_point and left == right
        return left.is_below(right) or right.is_below(left)

    def _compute(self, term: Term) -> Interval | None:
        if term.op == "number":
            return point(term.data)
        if term.op == "named":
            return self(term.args[0])
        if term.op == "if":
            return self._by_case(*term.args)
        row = row_of(term)
        if row.interval is None:
            return self._given(term)
        args = [value for value in map(self, term.args) if value is not None]
        if len(args) < len(term.args) or not self.holds(domain_of(term)):
            return None
        found = row.interval(*args)
        return found if found is None or row.values is ANY else found & row.values

    def _by_case(self, condition: Term, first: Term, second: Term) -> Interval | None:
        if self.holds(condition):
            return self(first)
        return self(second) if self.holds(~condition) else None


class Ranges(Enclosure):
    """An interval that holds a formula wherever it is defined, for all values of its names."""

    def __init__(self, of_a_name: Callable[[str], Interval]) -> None:
        super().__init__(self._by_its_form)
        self._of_a_name = of_a_name

    def __call__(self, term: Term) -> Interval:
        return super().__call__(term) or row_of(normal(term)).values

    def _by_case(self, condition: Term, first: Term, second: Term) -> Interval:
        return super()._by_case(condition, first, second) or self(first) | self(second)

    def _by_its_form(self, term: Term) -> Interval | None:
        if term.op == "name":
            return self._of_a_name(term.data)
        if term.op == "largest":  # it is one of the values of its own function
            return self(term.args[1])
        if term.op in BINDERS or row_of(term).fold in ("sum", "recent"):
            return self._of_a_sum(term)
        return self(term.args[0]) if row_of(term).over else None

    def _of_a_sum(self, term: Term) -> Interval | None:
        """It has the sign of its terms, and is 0 if it has none."""
        if term.op == "integral" and not self.holds(term.args[2] < term.args[3]):
            return None
        terms = self(term.args[1] if term.op in BINDERS else term.args[0])
        may_be_empty = term.op == "series" or row_of(term).is_before
        return terms * (NOT_NEGATIVE if may_be_empty else POSITIVE)
