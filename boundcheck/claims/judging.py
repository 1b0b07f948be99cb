"""What can be said of a claim from numbers alone: its hypotheses, and where it is informative."""

import functools

import numpy as np
import sympy as sp

from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope, Value
from boundcheck.claims.expressions import Named, text
from boundcheck.claims.hypothesis import Hypothesis


def failed_hypothesis(hypothesis: Hypothesis, scope: Scope) -> str | None:
    """The failure with its numbers, or None if the hypothesis is met up to rounding."""
    condition = hypothesis.condition
    met = scope(condition)
    if met is np.True_ and condition.rel_op != "!=":  # no other comparison is true of a NaN
        return None
    left, right = np.broadcast_arrays(scope(condition.lhs), scope(condition.rhs))
    met = np.asarray(met)
    if met.all() and condition.rel_op != "!=":
        return None
    if condition.rel_op in ("<=", ">=", "=="):
        met = met | np.isclose(left, right, rtol=ROUNDING, atol=0)
    met = met & ~np.isnan(left) & ~np.isnan(right)
    if met.all():
        return None
    worst = met.argmin()
    sides = [(condition.lhs, left.flat[worst]), (condition.rhs, right.flat[worst])]
    digits = 4 if f"{sides[0][1]:.4g}" != f"{sides[1][1]:.4g}" else 12
    numbers = [f"{text(side)} = {value:.{digits}g}" for side, value in sides if not side.is_number]
    return f"hypothesis {hypothesis.name} fails ({', '.join(numbers)})"


def beats_trivial(claim: Claim, bound: Value, trivial: Value) -> Value:
    """By more than rounding."""
    slack = ROUNDING * np.sign(trivial)
    return (
        bound > trivial * (1 + slack) if claim.relation == ">=" else bound < trivial * (1 - slack)
    )


def is_in_range(bound: Value) -> Value:
    """A negative or infinite bound is a formula outside its range."""
    return (bound >= 0) & (bound < np.inf)


@functools.lru_cache(maxsize=1024)
def size_of_the_terms(expression: sp.Expr) -> sp.Expr:
    """The formula as it would be if no terms cancelled."""
    if isinstance(expression, Named):
        return size_of_the_terms(expression.unfold())
    if isinstance(expression, sp.Add | sp.Mul | sp.Abs):
        return expression.func(*map(size_of_the_terms, expression.args), evaluate=False)
    return sp.Abs(expression, evaluate=False)
