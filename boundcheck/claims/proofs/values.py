"""Evaluates terms at points: roughly on many at once, or with certainty on one."""

import functools
import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
import scipy.special
from sympy import integer_nthroot

from boundcheck.claims.proofs.terms import CONNECTIVES, RELATIONS, Term

Interval = tuple[Fraction, Fraction]

_INCREASING = {
    "atan": np.arctan,
    "sinh": np.sinh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "erf": scipy.special.erf,
}
_FOLDS = {"+": np.add, "*": np.multiply, "min": np.minimum, "max": np.maximum}
_FOLDS |= {"and": np.minimum, "or": np.maximum}
_PLAIN = {"1/": np.reciprocal, "log": np.log, "exp": np.exp, "floor": np.floor, "power": np.power}
_TINY, _NEARLY_ZERO, _HUGE = 1e-300, 1e-20, 1e100
_MP = mpmath.mp.clone()
_MP.dps = 90
_ERROR = Fraction(1, 10**60)  # far more than mpmath's, at that precision
_LARGEST_EXPONENT = 2_000


class Rough:
    """Floats, one for each point. A condition's value is its slack: negative where it fails."""

    def __init__(self, points: Mapping[Term, Any]) -> None:
        self._points, self._known = points, dict(points)

    def __call__(self, term: Term) -> Any:
        if term not in self._known:
            self._known[term] = self._compute(term)
        return self._known[term]

    def _compute(self, term: Term) -> Any:
        op = term.op
        if op in ("number", "about"):
            return _float(term)
        if op == "largest":
            return _fixed_point(term.args[0], term.args[1], self._points, 12)
        if op == "log" and term.args[0].op == "+" and term.args[0].args[0].data == 1:
            return np.log1p(self(term.args[0] - 1))
        args = [self(part) for part in term.args]
        if op in RELATIONS:
            slack = (args[1] - args[0]) / (abs(args[0]) + abs(args[1]) + _TINY)
            if op in ("=", "distinct"):
                slack = -abs(slack) if op == "=" else abs(slack)
            return np.fmax(slack if "=" in op else slack - _TINY, -2)  # -2 where it is undefined
        if op in CONNECTIVES and not args:
            return np.float64(1 if op == "and" else -1)
        if op in _FOLDS:
            return functools.reduce(_FOLDS[op], args)
        if op in _PLAIN:
            return _PLAIN[op](*args)
        match op:
            case "pi":
                return np.float64(np.pi)
            case "named":
                return args[0]
            case "root":
                return args[0] ** (1 / term.data)
            case "if":
                return np.where(args[0] >= 0, args[1], args[2])
            case "opaque" if term.data in _INCREASING:
                return _INCREASING[term.data](args[0])
        return np.float64(np.nan)


class Certain:
    """Exact fractions where it can be, and otherwise narrow intervals from mpmath."""

    def __init__(self, point: Mapping[Term, Interval | None]) -> None:
        self._point, self._known = point, dict(point)

    def holds(self, condition: Term) -> bool:
        """Whether the condition is sure to hold."""
        if condition.op in CONNECTIVES:
            return (all if condition.op == "and" else any)(map(self.holds, condition.args))
        a, b = map(self, condition.args)
        if a is None or b is None:
            return False
        if condition.op == "distinct":
            return a[1] < b[0] or b[1] < a[0]
        return {"<=": a[1] <= b[0], "<": a[1] < b[0], "=": len({*a, *b}) == 1}[condition.op]

    def __call__(self, term: Term) -> Interval | None:
        """An interval around the value, or None if it is undefined or cannot be computed."""
        if term not in self._known:
            self._known[term] = self._compute(term)
        return self._known[term]

    def _compute(self, term: Term) -> Interval | None:
        if term.op == "largest":
            return self._largest(*term.args)
        if term.op == "if":
            if self.holds(term.args[0]):
                return self(term.args[1])
            return self(term.args[2]) if self.holds(~term.args[0]) else None
        args = [value for value in map(self, term.args) if value is not None]
        if len(args) < len(term.args) or not self.holds(term.domain):
            return None
        match term.op, args:
            case "number", _:
                return term.data, term.data
            case "about", _:
                error = (1 + abs(term.data)) / 10**30  # all of 0.1 + 0.2 - 0.3 is rounding
                return term.data - error, term.data + error
            case "pi", _:
                return _around(_fraction(+_MP.pi))
            case "named", [x]:
                return x
            case "+" | "min" | "max", _:
                fold: Any = {"+": sum, "min": min, "max": max}[term.op]
                return fold(x[0] for x in args), fold(x[1] for x in args)
            case "*", _:
                return functools.reduce(_product, args)
            case "1/", [x]:
                return 1 / x[1], 1 / x[0]
            case "floor", [x]:
                return Fraction(math.floor(x[0])), Fraction(math.floor(x[1]))
            case "root", [x]:
                return _root(x[0], term.data)[0], _root(x[1], term.data)[1]
            case "log", [x]:
                return _log(x)
            case "exp", [x]:
                return _exp(x)
            case "power", [x, y]:
                if x[0] == x[1] and y[0] == y[1] and y[0].denominator == 1 and abs(y[0]) <= 200:
                    return (x[0] ** int(y[0]),) * 2
                return _exp(_product(y, _log(x))) if x[0] > 0 else None
            case "opaque", [x] if term.data in _INCREASING and max(map(abs, x)) < _LARGEST_EXPONENT:
                return _increasing(getattr(_MP, term.data), x)
        return None

    def _largest(self, n: Term, body: Term) -> Interval | None:
        """Confirms where n crosses f(n). That no solution lies beyond is checked on a grid."""
        point = {x: np.float64(value[0]) for x, value in self._point.items() if value}
        with np.errstate(all="ignore"):
            value = max(float(_fixed_point(n, body, point, 300)), _NEARLY_ZERO)
            beyond = value * (1 + np.geomspace(1e-6, _HUGE, 2000))
            if not value < _HUGE or np.any(Rough({**point, n: beyond})(n <= body) >= 0):
                return None
        low, high = Fraction(value * (1 - 1e-10)), Fraction(value * (1 + 1e-10))
        if value == _NEARLY_ZERO:
            low = Fraction(0)
        below, above = (Certain({**self._point, n: (end, end)}) for end in (low, high))
        return (low, high) if below.holds(n <= body) and above.holds(n > body) else None


@functools.lru_cache(maxsize=1024)
def _float(constant: Term) -> Any:
    return np.float64(constant.data if abs(constant.data) < 1e308 else np.nan)


def _fixed_point(n: Term, body: Term, points: Mapping[Term, Any], steps: int) -> Any:
    """Iterates n <- f(n) from above, which nears the largest solution if f is increasing."""
    value: Any = np.float64(_HUGE)
    for _ in range(steps):
        previous, value = value, Rough({**points, n: value})(body)
        if not np.any(abs(previous - value) > 1e-14 * value):
            break
    return value


def _fraction(value: Any) -> Fraction:
    return Fraction(*mpmath.libmp.to_rational(value._mpf_))


def _around(value: Fraction) -> Interval:
    return value - abs(value) * _ERROR, value + abs(value) * _ERROR


def _increasing(function: Callable[[Any], Any], x: Interval) -> Interval:
    low, high = (_fraction(function(_MP.mpf(end.numerator) / end.denominator)) for end in x)
    return _around(low)[0], _around(high)[1]


def _product(x: Interval, y: Interval) -> Interval:
    corners = [a * b for a in x for b in y]
    return min(corners), max(corners)


def _root(x: Fraction, degree: int) -> Interval:
    (p, is_exact), (q, is_too) = (integer_nthroot(part, degree) for part in x.as_integer_ratio())
    if is_exact and is_too:
        return Fraction(p, q), Fraction(p, q)
    return _increasing(lambda value: _MP.root(value, degree), (x, x))


def _log(x: Interval) -> Interval:
    low, high = (  # 1 + tiny would lose its digits
        _increasing(_MP.log, (end, end)) if end < 0.5 else _increasing(_MP.log1p, (end - 1,) * 2)
        for end in x
    )
    return low[0], high[1]


def _exp(x: Interval) -> Interval | None:
    if not any(x):
        return Fraction(1), Fraction(1)
    return _increasing(_MP.exp, x) if max(map(abs, x)) < _LARGEST_EXPONENT else None
