"""Follows one claim through one run: its tightest round, and its first violation."""

import functools
from typing import NamedTuple

import numpy as np
import sympy as sp

from boundcheck.check.sides import Sides, as_table, entry
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Formula, Scope, Value, formula, undefinedness
from boundcheck.claims.expressions import text
from boundcheck.claims.judging import beats_trivial, size_of_the_terms
from boundcheck.errors import InputError
from boundcheck.sim.run import Block


class Point(NamedTuple):
    excess: float
    """By how much the observed value passes the bound, relatively. Above ROUNDING it violates."""
    observed: float
    bound: float
    round: int
    trivial: float | None


class _Formulas(NamedTuple):
    """A claim's formulas, ready to evaluate."""

    where: Formula
    where_is_undefined: Formula | None
    observed: Formula
    bound: Formula
    scale: Formula
    trivial: Formula | None
    sizes: list[Formula]
    """Of the two sides, as they would be if no terms cancelled."""


@functools.lru_cache(maxsize=1024)
def formulas_of(claim: Claim) -> _Formulas:
    return _Formulas(
        formula(claim.where),
        None if claim.where is sp.true else undefinedness(claim.where),
        formula(claim.observed),
        formula(claim.bound),
        formula(claim.scale),
        trivial=None if claim.trivial is None else formula(claim.trivial),
        sizes=[formula(size_of_the_terms(side)) for side in (claim.observed, claim.bound)],
    )


class Tracker:
    def __init__(self, claim: Claim, skips_vacuous_rounds: bool = False) -> None:
        self.claim, self._formulas = claim, formulas_of(claim)
        self._skips_vacuous_rounds = skips_vacuous_rounds
        self.tightest: Point | None = None
        self.first_violation: Point | None = None
        self.first_nan: int | None = None
        self.is_informative = False
        self.is_lost_in_rounding = False

    def look(self, scope: Scope, first_round: int) -> None:
        """Take in the rounds of the scope. The caller silences NumPy's warnings."""
        claim, formulas = self.claim, self._formulas
        where = scope.value(formulas.where)
        if formulas.where_is_undefined:
            undefined = scope.value(formulas.where_is_undefined)
            if np.count_nonzero(undefined):
                rounds = np.atleast_2d(undefined).any(axis=0)
                self.first_nan = self.first_nan or first_round + int(rounds.argmax())
            if not np.count_nonzero(where):
                return
        if claim.constants:
            scope = scope.changing(dict.fromkeys(claim.constants, 1.0))
        if self._skips_vacuous_rounds and formulas.trivial:
            where = where & beats_trivial(
                claim, *map(scope.value, (formulas.bound, formulas.trivial))
            )
            if not np.count_nonzero(where):
                return
        sides = Sides(where, *map(scope.value, (formulas.observed, formulas.bound, formulas.scale)))
        found = sides.scan(claim.relation)
        if found.least_scale < 0:
            raise InputError(f"claim {claim.id!r}: scale is {found.least_scale:g}, below 0")
        if claim.kind == "expectation" and found.entries > 1:
            raise InputError(
                f"claim {claim.id!r}: an expectation needs one number a run, but "
                f"{text(claim.observed)} has one per arm; pick an arm with `where`"
            )
        if found.first_nan >= 0:
            self.first_nan = self.first_nan or first_round + found.first_nan
            return
        trivial = scope.value(formulas.trivial) if formulas.trivial else None
        if self.tightest is None or found.tightest[0] > self.tightest.excess:
            self.tightest = _point(sides, trivial, first_round, *found.tightest)
        if self.first_violation is None and found.tightest[0] > ROUNDING:
            # A side may be a small difference of large terms, and then has their rounding.
            violation = sides.scan(claim.relation, self._size_of_the_terms(scope)).violation
            if violation[0] > ROUNDING:
                self.first_violation = _point(sides, trivial, first_round, *violation)
        if not self.is_informative:
            self._look_for_information(scope, sides, trivial, first_round)

    def _size_of_the_terms(self, scope: Scope) -> Value:
        return np.maximum(*map(scope.value, self._formulas.sizes))

    def _look_for_information(
        self, scope: Scope, sides: Sides, trivial: Value | None, first_round: int
    ) -> None:
        claim = self.claim
        is_useful, is_undefined = sides.informs(claim.relation, trivial)
        if is_undefined:
            self.first_nan = self.first_nan or first_round
        if is_useful and not (claim.algebra and claim.relation == "=="):
            is_useful, _ = sides.informs(claim.relation, trivial, self._size_of_the_terms(scope))
            self.is_lost_in_rounding = not is_useful
        self.is_informative = is_useful


def _point(
    sides: Sides, trivial: Value | None, first_round: int, excess: float, arm: int, i: int
) -> Point:
    observed, bound = entry(sides.observed, arm, i), entry(sides.bound, arm, i)
    at_that_point = None if trivial is None else entry(as_table(trivial), arm, i)
    return Point(excess, observed, bound, first_round + i, at_that_point)


class Curve:
    """A claim's course over time, for a plot. No verdict reads it."""

    def __init__(self, claim: Claim) -> None:
        self.points: list[Point] = []
        self._start_a_stretch(claim)

    def _start_a_stretch(self, claim: Claim) -> None:
        self._whole, self._informative = Tracker(claim), Tracker(claim, skips_vacuous_rounds=True)
        self._whole.is_informative = self._informative.is_informative = True  # no need to find out

    def look(self, whole: Scope, last: Scope, block: Block, is_stop: bool) -> None:
        claim = self._whole.claim
        for tracker in (self._whole, self._informative):
            if claim.when == "every round":
                tracker.look(whole, block.done + 1)
            elif is_stop:
                tracker.look(last.changing({"T": block.last_round}), block.last_round)
        if is_stop:
            # The tightest round is often a vacuous one, which would hide why the claim holds.
            point = None if self._whole.first_violation else self._informative.tightest
            self.points += filter(None, [point or self._whole.tightest])
            self._start_a_stretch(claim)
