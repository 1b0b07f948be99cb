"""Compares two formulas: on a fixed sample of points, and then symbolically if that is easy."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import sympy as sp

from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope, Value
from boundcheck.claims.expressions import inputs_of, names_in, unfolded
from boundcheck.claims.names import Name

Status = Literal["shown symbolically", "checked numerically", "fails", "not checked"]

POINTS = 500
_LARGEST_TO_SIMPLIFY = 200  # operations; sympy can take minutes on more
_POSITIVE = set(sp.symbols("T d L S lambda delta alpha gamma k_mu c_mu q"))
_ANY_NUMBER = Name("a free constant, or a sum over rounds")


@dataclass(frozen=True)
class Evidence:
    status: Status
    statement: str
    """What was checked; on a failure, what is wrong."""
    points: int = 0
    witness: dict[str, float] = field(default_factory=dict)
    key: str = ""
    """Tells apart the findings of one check on one claim."""


def sample(claim: Claim) -> Scope:
    """Values for every symbol that one instance could have, short enough to type."""
    pinned = claim.pinned
    if not claim.is_about_links:
        pinned = {"J": 0, "k_mu": 1, "c_mu": 1} | pinned

    def draw(spelling: str) -> Value:
        if spelling in pinned:
            return np.full(POINTS, float(pinned[spelling]))
        name = claim.vocabulary.get(spelling) or _ANY_NUMBER
        low, high = (
            scope(name.parsed(end)) if isinstance(end, str) else end for end in name.typical
        )
        rng = np.random.default_rng(zlib.crc32(spelling.encode()))
        if name.typical in ((0, 1), (1, 2)):  # one or the other
            return low + rng.integers(0, 2, POINTS)
        exact = low * (high / low) ** rng.random(POINTS)
        digit = 10 ** (np.floor(np.log10(exact)) - 1)
        short = np.floor(exact / digit) * digit
        return np.floor(short) if name.whole else short

    scope = Scope(draw)
    return scope


def meets_hypotheses(claim: Claim, scope: Scope) -> Value:
    """Those on parameters. The others are about an instance, and a point is not one."""
    parameters = {name for name in claim.names if claim.vocabulary[name].kind == "parameter"}
    conditions = [hypothesis.condition for hypothesis in claim.hypotheses]
    met = [scope(each) for each in conditions if names_in(each) <= parameters]
    return np.all([np.ones(POINTS, bool), *met], axis=0)


def on_points(
    statement: str,
    sides: Mapping[str, Value],
    relation: Literal["<=", "=="],
    scope: Scope,
    names: set[str],
    where: Value,
) -> Evidence:
    """Compare two named arrays. The witness is the worst point, with its values of `names`."""
    left, right = (np.broadcast_to(side, POINTS) for side in sides.values())
    usable = where & np.isfinite(left) & np.isfinite(right)
    if not usable.any():
        return Evidence("not checked", f"{statement}: no sampled point is within its scope")
    with np.errstate(all="ignore"):
        gap = (left - right) / np.maximum(np.maximum(abs(left), abs(right)), 1e-300)
    gap = np.where(usable, abs(gap) if relation == "==" else gap, -np.inf)
    worst, points = int(gap.argmax()), int(usable.sum())
    if gap[worst] <= ROUNDING:
        return Evidence("checked numerically", statement, points)
    witness = {
        str.__str__(name): float(f"{scope.lookup(name)[worst]:.12g}") for name in sorted(names)
    }
    digits = 4 if gap[worst] > 1e-2 else 10
    values = [
        f"{name} is {side[worst]:.{digits}g}"
        for name, side in zip(sides, (left, right), strict=True)
    ]
    return Evidence("fails", f"{statement}: {', but '.join(values)}", points, witness)


def compare(
    claim: Claim,
    statement: str,
    sides: Mapping[str, sp.Expr],
    relation: Literal["<=", "=="] = "<=",
) -> Evidence:
    """Whether the first of two named formulas is at most, or equal to, the second."""
    scope, (left, right) = sample(claim), sides.values()
    values = {name: scope(side) for name, side in sides.items()}
    met = meets_hypotheses(claim, scope)
    evidence = on_points(statement, values, relation, scope, inputs_of(left, right), met)
    if evidence.status == "checked numerically" and _follows(left, right, relation):
        return Evidence("shown symbolically", statement)
    return evidence


def _follows(left: sp.Expr, right: sp.Expr, relation: str) -> bool:
    left, right = sp.Tuple(unfolded(left), unfolded(right)).as_dummy()  # bound variables alike
    gap = right - left
    if gap == 0 or sp.count_ops(gap) > _LARGEST_TO_SIMPLIFY:
        return bool(gap == 0)
    positive = {symbol: sp.Dummy(positive=True) for symbol in gap.free_symbols & _POSITIVE}
    gap = gap.xreplace(positive | {sp.Symbol("K"): 2 + sp.Dummy(nonnegative=True)})
    gap = sp.factor(gap) if gap.is_rational_function() else sp.factor_terms(sp.together(gap))
    return bool(gap == 0 or (relation == "<=" and gap.is_nonnegative))
