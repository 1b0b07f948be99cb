"""What can be said of a claim from numbers alone: its hypotheses, and whether it is informative."""

from dataclasses import dataclass

import numpy as np

from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of


@dataclass(frozen=True)
class Failure:
    """Why a claim says nothing about a run."""

    summary: str
    """It is the same for every run that fails in this way."""
    detail: str = ""

    def __str__(self) -> str:
        return self.summary + self.detail


def failed_hypothesis(hypothesis: Hypothesis, scope: Scope) -> Failure | None:
    """The failure with its numbers, or None if the hypothesis is met up to rounding."""
    condition = hypothesis.comparison
    met = scope(condition)
    if met.all():
        return None
    left, right, met = np.broadcast_arrays(*map(scope, condition.args), met)
    if condition.op in ("<=", ">=", "=="):
        met = met | np.isclose(left, right, rtol=ROUNDING, atol=0)
    if met.all():
        return None
    worst = met.argmin()
    sides = [(condition.left, left.flat[worst]), (condition.right, right.flat[worst])]
    digits = 4 if f"{sides[0][1]:.4g}" != f"{sides[1][1]:.4g}" else 12
    numbers = [f"{text(side)} = {value:.{digits}g}" for side, value in sides if inputs_of(side)]
    return Failure(f"hypothesis {hypothesis.name} fails", f" ({', '.join(numbers)})")


def beats_trivial(claim: Claim, bound: Value, trivial: Value) -> Value:
    """By more than rounding."""
    slack = ROUNDING * np.sign(trivial)
    return (
        bound > trivial * (1 + slack) if claim.relation == ">=" else bound < trivial * (1 - slack)
    )


def is_in_range(bound: Value) -> Value:
    """A negative or infinite bound is a formula outside its range."""
    return (bound >= 0) & (bound < np.inf)
