"""Intervals with exact ends, which may be open or infinite. No result is ever too narrow."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import mpmath

End = Fraction | float
"""A float only for an infinite end."""

PRECISE = mpmath.mp.clone()
PRECISE.dps = 90
_ERROR = Fraction(1, 10**60)  # far more than mpmath's, at that precision
_MOST_BITS = 3_000  # a result beyond 2^this is only known to be at least that large
_HIGHEST_POWER = 200  # that is multiplied out


@dataclass(frozen=True, slots=True)
class Interval:
    low: End
    high: End
    is_low_open: bool = False
    is_high_open: bool = False

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    @property
    def middle(self) -> Fraction:
        return Fraction(self.low + self.high) / 2

    @property
    def is_finite(self) -> bool:
        return self.low > -math.inf and self.high < math.inf

    def is_below(self, other: "Interval") -> bool:
        """Whether each of its numbers is less than each of the other's."""
        is_open = self.is_high_open or other.is_low_open
        return self.high < other.low or (is_open and self.high == other.low)

    @property
    def is_positive(self) -> bool:
        return NOUGHT.is_below(self)

    @property
    def is_negative(self) -> bool:
        return self.is_below(NOUGHT)

    def __contains__(self, value: int) -> bool:
        return not (self.is_below(point(value)) or point(value).is_below(self))

    def __and__(self, other: "Interval") -> "Interval":
        """What both have in common."""
        low, is_low_open = max((self.low, self.is_low_open), (other.low, other.is_low_open))
        high, is_closed = min((each.high, not each.is_high_open) for each in (self, other))
        return Interval(low, high, is_low_open, not is_closed)

    def __or__(self, other: "Interval") -> "Interval":
        """The least interval that holds both."""
        low, is_low_open = min((self.low, self.is_low_open), (other.low, other.is_low_open))
        high, is_closed = max((each.high, not each.is_high_open) for each in (self, other))
        return Interval(low, high, is_low_open, not is_closed)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low, self.is_high_open, self.is_low_open)

    def __abs__(self) -> "Interval":
        return (self | -self) & NOT_NEGATIVE if 0 in self else largest_of(self, -self)

    def __add__(self, other: "Interval") -> "Interval":
        return Interval(
            _sum(self.low, other.low),
            _sum(self.high, other.high),
            self.is_low_open or other.is_low_open,
            self.is_high_open or other.is_high_open,
        )

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: "Interval") -> "Interval":
        if self.is_point and other.is_point:
            return point(Fraction(self.low * other.low))
        corners = [_product(*a, *b) for a in self._ends for b in other._ends]
        low, is_low_open = min(corners)
        high, is_closed = max((value, not is_open) for value, is_open in corners)
        return Interval(low, high, is_low_open, not is_closed)

    @property
    def _ends(self) -> tuple[tuple[End, bool], ...]:
        return (self.low, self.is_low_open), (self.high, self.is_high_open)


def point(value: Fraction | int) -> Interval:
    return Interval(exact := Fraction(value), exact)


def between(low: float, high: float) -> Interval:
    """The open interval."""
    ends = [end if math.isinf(end) else Fraction(end) for end in (low, high)]
    return Interval(ends[0], ends[1], True, True)


NOUGHT = point(0)
ANY, POSITIVE = between(-math.inf, math.inf), between(0, math.inf)
NOT_NEGATIVE = POSITIVE | NOUGHT


def _sum(a: End, b: End) -> End:
    """A huge fraction cannot become a float, even to be added to infinity."""
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _product(a: End, is_a_open: bool, b: End, is_b_open: bool) -> tuple[End, bool]:
    if a == 0 or b == 0:
        is_reached = (a == 0 and not is_a_open) or (b == 0 and not is_b_open)
        return Fraction(0), not is_reached
    if isinstance(a, float) or isinstance(b, float):
        return (math.inf if (a > 0) == (b > 0) else -math.inf), True
    return a * b, is_a_open or is_b_open


def largest_of(x: Interval, y: Interval) -> Interval:
    lower, upper = x & y, x | y
    return Interval(lower.low, upper.high, lower.is_low_open, upper.is_high_open)


def least_of(x: Interval, y: Interval) -> Interval:
    return -largest_of(-x, -y)


def reciprocal(x: Interval) -> Interval:
    """Of an interval without 0."""
    if x.is_negative:
        return -reciprocal(-x)
    low = Fraction(0) if x.high == math.inf else 1 / x.high
    return Interval(low, 1 / x.low if x.low else math.inf, x.is_high_open, x.is_low_open)


def floor(x: Interval) -> Interval:
    low, high = (
        end if isinstance(end, float) else Fraction(math.floor(end)) for end in (x.low, x.high)
    )
    if x.is_high_open and high == x.high:
        high -= 1
    return Interval(low, high, low == -math.inf, high == math.inf)


def rising(function: Callable[[Any], Any], x: Interval) -> Interval:
    """The values of a strictly increasing function, given in mpmath's numbers."""
    low = _around(function, x.low)
    high = low if x.is_point else _around(function, x.high)
    return Interval(
        low.low, high.high, x.is_low_open or low.is_low_open, x.is_high_open or high.is_high_open
    )


def gently_sloping(function: Callable[[Any], Any], x: Interval) -> Interval:
    """The values of a function whose slope is between -1 and 1."""
    if not x.is_finite:
        return ANY
    reach = (x.high - x.low) / 2 + _ERROR * (1 + abs(x.middle))
    return _around(function, x.middle) + Interval(-reach, reach)


def _around(function: Callable[[Any], Any], end: End) -> Interval:
    argument = (
        PRECISE.mpf(end) if isinstance(end, float) else PRECISE.mpf(end.numerator) / end.denominator
    )
    try:
        value = PRECISE.mpf(function(argument))
    except OverflowError:  # mpmath gives up far out in the tail of erfc
        return ANY
    if not value:
        return NOUGHT
    limit = Fraction(2**_MOST_BITS)
    if PRECISE.mag(value) > _MOST_BITS:
        size = Interval(limit / 4, math.inf, True, True)
    elif PRECISE.mag(value) < -_MOST_BITS:
        size = Interval(Fraction(0), 1 / limit, True, True)
    else:
        exact = abs(Fraction(*mpmath.libmp.to_rational(value._mpf_)))
        error = exact * _ERROR if end else 0  # at 0 each of our functions has a whole value
        size = Interval(exact - error, exact + error)
    return size if value > 0 else -size


def log(x: Interval) -> Interval:
    """Of positive numbers."""
    is_near_one = x.low >= 0.5  # where 1 + tiny would lose its digits
    return rising(PRECISE.log1p, x - point(1)) if is_near_one else _log_from_below(x)


def _log_from_below(x: Interval) -> Interval:
    if x.high < 0.5:
        return rising(PRECISE.log, x)
    half = Fraction(1, 2)
    below = rising(PRECISE.log, Interval(x.low, half, x.is_low_open))
    return below | log(Interval(half, x.high, False, x.is_high_open))


def root(x: Interval, degree: Interval) -> Interval:
    """Of numbers that are not negative. The root of a perfect power is exact."""
    order = int(degree.low)
    near = rising(lambda value: PRECISE.root(value, order), x)
    if x.is_point and near.is_finite:
        parts = Fraction(x.low).as_integer_ratio()
        above, below = (int(PRECISE.nint(PRECISE.root(part, order))) for part in parts)
        if (above**order, below**order) == parts:
            return point(Fraction(above, below))
    return near


def power(base: Interval, exponent: Interval) -> Interval | None:
    """Where it is defined."""
    if exponent.is_point:
        above, below = Fraction(exponent.low).as_integer_ratio()
        if max(abs(above), below) <= _HIGHEST_POWER:
            return _whole_power(base if below == 1 else root(base, point(below)), above)
    if base.is_positive:
        return rising(PRECISE.exp, exponent * log(base)) & POSITIVE
    return NOUGHT if base == NOUGHT and exponent.is_positive else None


def _whole_power(x: Interval, exponent: int) -> Interval:
    if exponent <= 0:
        return reciprocal(_whole_power(x, -exponent)) if exponent else point(1)
    x = x if exponent % 2 else abs(x)
    return Interval(x.low**exponent, x.high**exponent, x.is_low_open, x.is_high_open)
