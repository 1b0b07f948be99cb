"""Compares two formulas: on a fixed sample of points, and then symbolically if that is easy."""

import functools
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import Input, inputs_of, names_in, unfolded
from boundcheck.formulas.symbolic import factored
from boundcheck.formulas.terms import ZERO, Term, subterms

Status = Literal["shown symbolically", "checked numerically", "fails", "not checked"]

POINTS = 500
_LARGEST_TO_SIMPLIFY = 200  # operations; sympy can take minutes on more
_ANY_NUMBER = Name("a free constant, or a sum over rounds")


@dataclass(frozen=True)
class Evidence:
    status: Status
    checked: str
    points: int = 0
    witness: dict[str, float] = field(default_factory=dict)
    key: str = ""
    """Tells apart the findings of one check on one claim."""
    fault: str = ""
    """What is wrong, or why it was not checked."""


def sample(claim: LoadedClaim) -> Scope:
    """Values for every symbol that one instance could have, short enough to type."""
    pinned = claim.pinned
    if not claim.is_about_links:
        pinned = {"J": 0, "k_mu": 1, "c_mu": 1} | pinned

    def draw(key: Input) -> Value:
        spelling = text(key)
        if spelling in pinned:
            return np.full(POINTS, float(pinned[spelling]))
        name = (isinstance(key, str) and claim.vocabulary.get(key)) or _ANY_NUMBER
        low, high = (
            scope(name.parsed(end)) if isinstance(end, str) else end for end in name.typical
        )
        rng = np.random.default_rng(zlib.crc32(spelling.encode()))
        return _short(_spread(low, high + name.whole, rng.random(POINTS)), low, name.whole)

    scope = Scope(draw)
    return scope


def _spread(low: Value, high: Value, shares: Value) -> Value:
    """Evenly on a log scale where there is one."""
    return low * (high / low) ** shares if np.all(low > 0) else low + (high - low) * shares


def _short(exact: Value, low: Value, is_whole: bool) -> Value:
    digit = 10 ** (np.floor(np.log10(np.abs(exact) + 1e-300)) - 1)
    short = np.floor(exact / digit) * digit
    short = np.where(short < low, exact, short)
    return np.floor(short) if is_whole else short


def meets_hypotheses(claim: LoadedClaim, scope: Scope) -> Value:
    """Those on parameters. The others are about an instance, and a point is not one."""
    parameters = {name for name in claim.names if claim.vocabulary[name].kind == "parameter"}
    met = [scope(each) for each in claim.conditions if names_in(each) <= parameters]
    return functools.reduce(np.logical_and, met, np.ones(POINTS, bool))


def on_points(
    statement: str,
    sides: Mapping[str, Value],
    relation: Literal["<=", "=="],
    scope: Scope,
    names: Collection[Input],
    where: Value,
) -> Evidence:
    """Compare two named arrays. The witness is the worst point, with its values of `names`."""
    left, right = (np.broadcast_to(side, POINTS) for side in sides.values())
    usable = where & np.isfinite(left) & np.isfinite(right)
    if not usable.any():
        return Evidence("not checked", statement, fault="no sampled point is within its scope")
    with np.errstate(all="ignore"):
        gap = (left - right) / np.maximum(np.maximum(abs(left), abs(right)), 1e-300)
    gap = np.where(usable, abs(gap) if relation == "==" else gap, -np.inf)
    worst, points = int(gap.argmax()), int(usable.sum())
    if gap[worst] <= ROUNDING:
        return Evidence("checked numerically", statement, points)
    witness = {
        text(name): float(f"{scope.lookup(name)[worst]:.12g}") for name in sorted(names, key=text)
    }
    digits = 4 if gap[worst] > 1e-2 else 10
    values = [
        f"{name} is {side[worst]:.{digits}g}"
        for name, side in zip(sides, (left, right), strict=True)
    ]
    return Evidence("fails", statement, points, witness, fault=", but ".join(values))


def compare(
    claim: LoadedClaim,
    statement: str,
    sides: Mapping[str, Term],
    relation: Literal["<=", "=="] = "<=",
) -> Evidence:
    """Whether the first of two named formulas is at most, or equal to, the second."""
    scope, (left, right) = sample(claim), sides.values()
    values = {name: scope(side) for name, side in sides.items()}
    met = meets_hypotheses(claim, scope)
    evidence = on_points(statement, values, relation, scope, inputs_of(left, right), met)
    if evidence.status == "checked numerically" and _follows(claim, left, right, relation):
        return Evidence("shown symbolically", statement)
    return evidence


def _follows(claim: LoadedClaim, left: Term, right: Term, relation: str) -> bool:
    difference = collected(unfolded(right - left))
    if difference is ZERO or len(list(subterms(difference))) > _LARGEST_TO_SIMPLIFY:
        return difference is ZERO
    gap = factored(difference)
    return gap is ZERO or (relation == "<=" and claim.ranges(gap).low >= 0)
