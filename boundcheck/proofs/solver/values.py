"""The two evaluators, as the search uses them: roughly on many points, or with certainty on one."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from boundcheck.formulas.enclosure import Enclosure
from boundcheck.formulas.evaluation import FIXED_POINT_START, Scope, Value
from boundcheck.formulas.intervals import Interval, point
from boundcheck.formulas.terms import COMPARISONS, Term

_TINY, _NEARLY_ZERO = 1e-300, 1e-20
_HASTY_STEPS, _CAREFUL_STEPS = 12, 300  # towards a fixed point


class Rough(Scope):
    """Doubles, one for each point. A condition's value is its slack: negative where it fails."""

    def compared(self, comparison: Term) -> Value:
        left, right = map(self.value, comparison.args)
        slack = (right - left) / (abs(left) + abs(right) + _TINY)
        if comparison.op in ("==", "!="):
            slack = -abs(slack) if comparison.op == "==" else abs(slack)
        if COMPARISONS[comparison.op](0, 0):
            return np.fmax(slack + _TINY, -2)  # -2 where it is undefined
        # 0 < 0 would seem nearer to true than any other point, and would hold a search there.
        return np.fmax(slack - np.where((left == 0) & (right == 0), 1, _TINY), -2)

    def balanced(self, total: Term) -> Value:
        return sum(map(self.value, total.args))

    def floored(self, floor: Term) -> Value:
        return np.floor(self.value(floor.args[0]))

    def recovered(self, term: Term, value: Value, is_lost: Value) -> Value:
        return np.where(is_lost, np.nan, value)

    def solved(self, largest: Term) -> Value:
        return self.fixed_point(largest, _HASTY_STEPS)


def roughly(points: Mapping[Term, Value]) -> Rough:
    return Rough(points.__getitem__)


class Certain(Enclosure):
    """Exact fractions where it can be, and otherwise narrow intervals."""

    def __init__(self, at: Mapping[Term, Interval | None]) -> None:
        super().__init__(lambda term: self._largest(term) if term.op == "largest" else at.get(term))
        self._at = at

    def holds(self, condition: Term) -> bool:
        if condition.op in COMPARISONS and condition.left is condition.right:
            return bool(COMPARISONS[condition.op](0, 0))
        return super().holds(condition)

    def _largest(self, largest: Term) -> Interval | None:
        """Confirms where n crosses f(n). That no solution lies beyond is checked on a grid."""
        n, function = largest.args
        doubles = {x: float(value.low) if value else np.nan for x, value in self._at.items()}
        with np.errstate(all="ignore"):
            value = max(float(roughly(doubles).fixed_point(largest, _CAREFUL_STEPS)), _NEARLY_ZERO)
            beyond = value * (1 + np.geomspace(1e-6, FIXED_POINT_START, 2000))
            slack = roughly({**doubles, n: beyond}).value(n <= function)
        if not value < FIXED_POINT_START or np.any(slack >= 0):
            return None
        low = Fraction(0 if value == _NEARLY_ZERO else value * (1 - 1e-10))
        high = Fraction(value * (1 + 1e-10))
        below, above = (Certain({**self._at, n: point(end)}) for end in (low, high))
        return (
            Interval(low, high)
            if below.holds(n <= function) and above.holds(n > function)
            else None
        )
