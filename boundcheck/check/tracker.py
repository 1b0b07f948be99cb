"""Follows one claim through one run: its tightest round, and its first violation."""

from typing import NamedTuple

import numpy as np
import sympy as sp

from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope, Value, formula, is_undefined
from boundcheck.claims.expressions import text
from boundcheck.claims.judging import beats_trivial, size_of_the_terms
from boundcheck.errors import InputError
from boundcheck.sim.run import Block

_SMALLEST, _LARGEST = 1e-300, 1e300


class Point(NamedTuple):
    excess: float
    """By how much the observed value passes the bound, relatively. Above ROUNDING it violates."""
    observed: float
    bound: float
    round: int
    trivial: float | None


class Tracker:
    def __init__(self, claim: Claim, keeps_trivial: bool = False) -> None:
        self.claim = claim
        self._keeps_trivial = claim.trivial is not None and (
            keeps_trivial or claim.when == "horizon"
        )
        self.tightest: Point | None = None
        self.first_violation: Point | None = None
        self.first_nan: int | None = None
        self.is_informative = False
        self.is_lost_in_rounding = False
        parts = (claim.where, claim.observed, claim.bound, claim.scale)
        self._where, self._observed, self._bound, self._scale = map(formula, parts)

    @np.errstate(all="ignore")
    def look(self, scope: Scope, first_round: int) -> None:
        claim, where = self.claim, scope(self._where)
        if claim.where is not sp.true and np.any(undefined := is_undefined(claim.where, scope)):
            rounds = np.atleast_2d(undefined).any(axis=0)
            self.first_nan = self.first_nan or first_round + int(rounds.argmax())
        if not where.any():
            return
        if claim.constants:
            scope = scope.changing(dict.fromkeys(claim.constants, 1.0))
        observed, bound, scale = scope(self._observed), scope(self._bound), scope(self._scale)
        if (scale < 0).any() and np.any(where & (scale < 0)):
            raise InputError(f"claim {claim.id!r}: scale is {np.min(scale):g}, below 0")
        gap = bound - observed if claim.relation == ">=" else observed - bound
        gap = (np.abs(gap) if claim.relation == "==" else gap) - ROUNDING * scale
        excess = gap / np.minimum(np.maximum(np.abs(bound), _SMALLEST), _LARGEST)
        excess = np.atleast_2d(excess if where.all() else np.where(where, excess, -np.inf))
        if claim.kind == "expectation" and (excess > -np.inf).sum() > 1:
            raise InputError(
                f"claim {claim.id!r}: an expectation needs one number a run, but "
                f"{text(claim.observed)} has one per arm; pick an arm with `where`"
            )
        by_round = excess.max(axis=0)  # NaN wins both max and argmax

        def point(i: int, among: Value) -> Point:
            arm = among[:, i].argmax()

            def at(side: Value) -> float:
                rows, columns = (table := np.atleast_2d(side)).shape
                return float(table[arm % rows, i % columns])  # one row or column serves for all

            trivial = at(scope(claim.trivial)) if self._keeps_trivial else None
            return Point(at(excess), at(observed), at(bound), first_round + i, trivial)

        worst = int(by_round.argmax())
        if np.isnan(by_round[worst]):
            self.first_nan = self.first_nan or first_round + worst
            return
        if self.tightest is None or by_round[worst] > self.tightest.excess:
            self.tightest = point(worst, excess)
        if self.first_violation is None and by_round[worst] > ROUNDING:
            violates = (excess > ROUNDING) & (gap > ROUNDING * self._size_of_the_terms(scope))
            if violates.any():
                first = int(violates.any(axis=0).argmax())
                self.first_violation = point(first, np.where(violates, excess, -np.inf))
        if not self.is_informative:
            self._look_for_information(scope, first_round, where & np.isfinite(bound))

    def _size_of_the_terms(self, scope: Scope) -> Value:
        """A side may be a small difference of large terms, and then has their rounding."""
        sides = (self.claim.observed, self.claim.bound)
        size = np.maximum(*(scope(size_of_the_terms(side)) for side in sides))
        return np.where(np.isfinite(size), size, 0)

    def _look_for_information(self, scope: Scope, first_round: int, useful: Value) -> None:
        claim, bound = self.claim, scope(self._bound)
        if claim.trivial is not None:
            trivial = scope(claim.trivial)
            if np.any(useful & np.isnan(trivial)):
                self.first_nan = self.first_nan or first_round
            useful = useful & beats_trivial(claim, bound, trivial)
        if np.any(useful) and not (claim.algebra and claim.relation == "=="):
            rounding = ROUNDING * (scope(self._scale) + self._size_of_the_terms(scope))
            useful = useful & np.isfinite(rounding) & ((np.abs(bound) > rounding) | (bound == 0))
            self.is_lost_in_rounding = not np.any(useful)
        self.is_informative = bool(np.any(useful))


class Curve:
    """A claim's course over time, for a plot. No verdict reads it."""

    def __init__(self, claim: Claim) -> None:
        self.points: list[Point] = []
        self._stretch = Tracker(claim, keeps_trivial=True)

    def look(self, whole: Scope, last: Scope, block: Block, is_stop: bool) -> None:
        claim = self._stretch.claim
        if claim.when == "every round":
            self._stretch.look(whole, block.done + 1)
        elif is_stop:
            self._stretch.look(last.changing({"T": block.last_round}), block.last_round)
        if is_stop:
            self.points += filter(None, [self._stretch.tightest])
            self._stretch = Tracker(claim, keeps_trivial=True)
