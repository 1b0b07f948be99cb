"""Follows one claim through one run: its tightest round, and its first violation."""

from typing import NamedTuple

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.judging import beats_trivial
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import with_dependencies
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.linear import length
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import TRUE, Term, name, remembered, subterms
from boundcheck.judge.sides import NEGLIGIBLE, Place, Scan, Sides, as_table, entry
from boundcheck.sim.run import Block

_ROUNDING_OF_A_FIT = 16 * np.finfo(float).eps  # relative, for each unit of its condition number
_CONDITION_NUMBER = name("T") * name("core.L") ** 2 / name("core.lambda") + 1  # at the most


class Point(NamedTuple):
    excess: float
    """By how much the observed value passes the bound, relatively. Above ROUNDING it violates."""
    observed: float
    bound: float
    round: int
    trivial: float | None


class Tracker:
    def __init__(self, claim: LoadedClaim, skips_vacuous_rounds: bool = False) -> None:
        self.claim, self._skips_vacuous_rounds = claim, skips_vacuous_rounds
        self.tightest: Point | None = None
        self.first_violation: Point | None = None
        self.first_doubt: Point | None = None
        """The first violation that the rounding of an ill-conditioned regression could explain."""
        self.first_nan: int | None = None
        self.is_informative = False
        self.is_lost_in_rounding = False

    def look(self, scope: Scope, first_round: int) -> None:
        """Take in the rounds of the scope. The caller silences NumPy's warnings."""
        claim = self.claim
        if claim.constants:
            scope = scope.changing(dict.fromkeys(claim.constants, 1.0))
        where = self._rounds_in_scope(scope, first_round)
        if not where.any():
            return
        sides = self._sides(scope, where)
        found = sides.scan(claim.relation)
        self._refuse_what_cannot_be_judged(sides, found)
        if found.first_nan >= 0:
            self.first_nan = self.first_nan or first_round + found.first_nan
            return
        if found.tightest[0] > ROUNDING:  # only then is the costly allowance needed
            found = self._with_allowance(scope, sides).scan(claim.relation)
        trivial = None if claim.trivial is None else scope.value(normal(claim.trivial))
        if self.tightest is None or found.tightest[0] > self.tightest.excess:
            self.tightest = _point(sides, trivial, first_round, *found.tightest)
        if self.first_violation is None:
            violation, is_sure = self._violation(scope, sides, found)
            if violation[0] > ROUNDING:
                point = _point(sides, trivial, first_round, *violation)
                self.first_violation = point if is_sure else None
                self.first_doubt = self.first_doubt or point
        if not self.is_informative:
            self._look_for_information(scope, sides, trivial, first_round)

    def _sides(self, scope: Scope, where: Value) -> Sides:
        parts = self.claim.observed, self.claim.bound, self.claim.scale
        return Sides(where, *[scope.value(normal(each)) for each in parts])

    def _rounds_in_scope(self, scope: Scope, first_round: int) -> Value:
        claim, where = self.claim, np.True_
        if claim.where is not TRUE:
            where, undefined = scope(claim.where), scope.is_undefined(claim.where)
            if undefined.any():
                rounds = np.atleast_2d(undefined).any(axis=0)
                self.first_nan = self.first_nan or first_round + int(rounds.argmax())
        if self._skips_vacuous_rounds and claim.trivial is not None:
            return where & beats_trivial(claim, scope(claim.bound), scope(claim.trivial))
        return where

    def _refuse_what_cannot_be_judged(self, sides: Sides, found: Scan) -> None:
        claim = self.claim
        if found.has_negative_scale:
            least = np.nanmin(np.where(sides.where, sides.scale, 0))
            raise InputError(f"claim {claim.id!r}: scale is {least:g}, below 0")
        if claim.kind == "expectation" and (found.excesses > -np.inf).sum() > 1:
            raise InputError(
                f"claim {claim.id!r}: an expectation needs one number a run, but "
                f"{text(claim.observed)} has one per arm; pick an arm with `where`"
            )

    def _with_allowance(self, scope: Scope, sides: Sides, magnified: Value = 1.0) -> Sides:
        """A side may be a small difference of large terms, and then has their rounding."""
        formulas = map(normal, (self.claim.observed, self.claim.bound))
        error = sum(scope.with_error(each, ROUNDING)[1] for each in formulas)
        size = np.where(error < np.inf, error, 0) * (magnified / ROUNDING)
        return Sides(sides.where, sides.observed, sides.bound, sides.scale + size)

    def _violation(self, scope: Scope, sides: Sides, found: Scan) -> tuple[Place, bool]:
        """The first one, and whether it is beyond what any regression's rounding could explain."""
        claim = self.claim
        if found.violation[0] <= ROUNDING:
            return _lost_to_underflow(claim, scope, sides, found), True
        if not any(each.is_fitted for each in with_dependencies(claim.records_of(claim.statement))):
            return found.violation, True
        magnified = 1 + _ROUNDING_OF_A_FIT / ROUNDING * scope(_CONDITION_NUMBER)
        sure = self._with_allowance(scope, sides, magnified).scan(claim.relation).violation
        return (sure, True) if sure[0] > ROUNDING else (found.violation, False)

    def _look_for_information(
        self, scope: Scope, sides: Sides, trivial: Value | None, first_round: int
    ) -> None:
        claim = self.claim
        is_useful = _beating(claim, sides, trivial)
        is_undefined = np.isnan(0.0 if trivial is None else trivial)
        if is_undefined.any() and (is_undefined & _beating(claim, sides, None)).any():
            self.first_nan = self.first_nan or first_round
        self.is_informative = bool(is_useful.any())
        if self.is_informative and not (claim.algebra and claim.relation == "=="):
            # The allowance is costly, and nearly always one round is enough to ask.
            latest = -1 - int(is_useful.any(axis=0)[::-1].argmax())
            scopes = [scope.at_round(latest), scope] if claim.when == "every round" else [scope]
            self.is_informative = any(map(self._informs_beyond_rounding, scopes))
            self.is_lost_in_rounding = not self.is_informative

    def _informs_beyond_rounding(self, scope: Scope) -> bool:
        claim = self.claim
        sides = self._with_allowance(scope, self._sides(scope, scope(claim.where)))
        if claim.shaped_sides:  # it is their size that must stand out from the rounding
            sizes = [length(scope.value(normal(each))) for each in claim.shaped_sides]
            sides.bound = as_table(np.maximum(*sizes))
        trivial = None if claim.trivial is None else scope.value(normal(claim.trivial))
        stands_out = (np.abs(sides.bound) > ROUNDING * sides.scale) | (sides.bound == 0)
        return bool((_beating(claim, sides, trivial) & stands_out & np.isfinite(sides.scale)).any())


def _beating(claim: LoadedClaim, sides: Sides, trivial: Value | None) -> Value:
    """The arms and rounds in which the claim's bound is finite, and beats the trivial one."""
    is_finite = sides.where & np.isfinite(sides.bound)
    return is_finite if trivial is None else is_finite & beats_trivial(claim, sides.bound, trivial)


def _lost_to_underflow(claim: LoadedClaim, scope: Scope, sides: Sides, found: Scan) -> Place:
    """In doubles exp(-1000) <= 0 is true. A comparison settles such a tie in high precision."""
    _, arm, i = found.tightest
    size = abs(entry(sides.observed, arm, i)) + abs(entry(sides.bound, arm, i))
    if size > NEGLIGIBLE or not _may_underflow(normal(claim.statement)):
        return found.violation
    are_tiny = np.abs(sides.observed) + np.abs(sides.bound) <= NEGLIGIBLE
    rounds, arms = np.nonzero((sides.where & are_tiny & ~as_table(scope(claim.statement), bool)).T)
    return (1.0, int(arms[0]), int(rounds[0])) if len(arms) else found.violation


@remembered
def _may_underflow(term: Term) -> bool:
    return any(part.op in ("exp", "erfc", "power", "*") for part in subterms(term))


def _point(
    sides: Sides, trivial: Value | None, first_round: int, excess: float, arm: int, i: int
) -> Point:
    observed, bound = entry(sides.observed, arm, i), entry(sides.bound, arm, i)
    at_that_point = None if trivial is None else entry(as_table(trivial), arm, i)
    return Point(excess, observed, bound, first_round + i, at_that_point)


class Curve:
    """A claim's course over time, for a plot. No verdict reads it."""

    def __init__(self, claim: LoadedClaim) -> None:
        self.points: list[Point] = []
        self._start_a_stretch(claim)

    def _start_a_stretch(self, claim: LoadedClaim) -> None:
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
