"""Compares two formulas: on a fixed sample of points, and then symbolically if that is easy."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import sympy as sp

from boundcheck.bounds.symbols import PARAMETERS, K
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope, Value
from boundcheck.claims.expressions import names_in, unfolded

Status = Literal["shown symbolically", "checked numerically", "fails", "not checked"]

POINTS = 500
_LARGEST_TO_SIMPLIFY = 200  # operations; sympy can take minutes on more
_POSITIVE = set(sp.symbols("T d L S lambda delta alpha gamma k_mu c_mu q"))
_COUNTS = {"t", "M", "N_i", "N0_j", "samples", "cost", "target_pulls", "non_target_pulls"}


@dataclass(frozen=True)
class Evidence:
    status: Status
    statement: str
    """What was checked; on a failure, what is wrong."""
    points: int = 0
    witness: dict[str, float] = field(default_factory=dict)


def sample(claim: Claim) -> Scope:
    """Values for every symbol that one instance could have, short enough to type."""
    scope = Scope(lambda name: _draw(name, scope, claim.model == "generalized"))
    return scope


def _draw(name: str, scope: Scope, is_generalized: bool) -> Value:
    rng = np.random.default_rng(zlib.crc32(name.encode()))

    def between(low: Value, high: Value) -> Value:
        exact = low * (high / low) ** rng.random(POINTS)
        digit = 10 ** (np.floor(np.log10(exact)) - 1)
        return np.floor(exact / digit) * digit

    def of(*names: str) -> Value:
        return np.prod([scope(sp.Symbol(name)) for name in names], axis=0)

    def most_lambda() -> Value:
        """In the GLM, the most that the forced pulls' least eigenvalue can be."""
        return of("J", "L", "L") / of("d") if is_generalized else 1e3

    if name in ("J", "k_mu", "c_mu") and not is_generalized:
        return np.full(POINTS, float(name != "J"))
    draws: dict[str, Callable[[], Value]] = {
        "T": lambda: between(100, 1e15),
        "K": lambda: np.floor(between(2, 50)),
        "d": lambda: np.floor(between(1, 200)),
        "q": lambda: rng.integers(1, 3, POINTS),
        "is_target": lambda: rng.integers(0, 2, POINTS),
        "delta": lambda: between(1e-6, 0.5),
        "alpha": lambda: between(0.02, 0.5),
        "gamma": lambda: between(0.05 * of("L", "S"), of("L", "S")),
        "rho": lambda: between(of("alpha", "gamma", "c_mu"), of("L", "S", "k_mu")),
        "c_mu": lambda: between(0.05 * of("k_mu"), of("k_mu")),
        "random_regret": lambda: between(0.1 * of("L", "S", "T"), of("L", "S", "T")),
        "n": lambda: np.floor(between(1, 1e15)) * rng.integers(0, 2, POINTS),
        "sigma": lambda: between(0.003, 1),
        "cut": lambda: between(1, 10),
        "delta0": lambda: between(1e-3, 1) / of("K"),
        "window": lambda: between(0.01, 1),
        "J": lambda: np.floor(between(1, of("T") / of("K"))),
        "lambda": lambda: between(1e-4 * most_lambda(), most_lambda()),
    }
    if name in _COUNTS:
        return np.ceil(between(1, of("T")))
    return draws[name]() if name in draws else between(0.1, 10)


def meets_hypotheses(claim: Claim, scope: Scope) -> Value:
    """Those on parameters. The others are about an instance, and a point is not one."""
    conditions = [hypothesis.condition for hypothesis in claim.hypotheses]
    met = [scope(each) for each in conditions if names_in(each) <= PARAMETERS.keys()]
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
    witness = {name: float(f"{scope(sp.Symbol(name))[worst]:.12g}") for name in sorted(names)}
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
    evidence = on_points(statement, values, relation, scope, names_in(left, right), met)
    if evidence.status == "checked numerically" and _follows(left, right, relation):
        return Evidence("shown symbolically", statement)
    return evidence


def _follows(left: sp.Expr, right: sp.Expr, relation: str) -> bool:
    left, right = sp.Tuple(unfolded(left), unfolded(right)).as_dummy()  # bound variables alike
    gap = right - left
    if gap == 0 or sp.count_ops(gap) > _LARGEST_TO_SIMPLIFY:
        return bool(gap == 0)
    positive = {symbol: sp.Dummy(positive=True) for symbol in gap.free_symbols & _POSITIVE}
    gap = gap.xreplace(positive | {K: 2 + sp.Dummy(nonnegative=True)})
    gap = sp.factor(gap) if gap.is_rational_function() else sp.factor_terms(sp.together(gap))
    return bool(gap == 0 or (relation == "<=" and gap.is_nonnegative))
