"""The function mu from a score x.theta to a mean reward."""

import copy
import math
from typing import Any, Self

from boundcheck.base.errors import InputError
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.primitives import call_address
from boundcheck.sim.jit.records import Freezable


class Link(Freezable):
    """The identity. Plain Python can call a link; compiled code calls its `mean`."""

    c = k = 1.0
    """The least and the greatest slope."""
    curvature = 0.0
    """The greatest |mu''|."""

    def __call__(self, score: float) -> float:
        return self.mean(score)

    def mean(self, score: float) -> float:
        return score

    def slope(self, score: float) -> float:
        return 1.0

    def true_means(self, scores: Any) -> Any:
        """The unextended link, on an array."""
        return scores

    extended_means = true_means

    def unextended(self) -> Self:
        return self


class FormulaLink(Link):
    """The formula on [low, high], and its end tangents beyond, so that c <= mu' <= k everywhere.

    The formula is called by address, so one compiled loop serves every link.
    """

    def __init__(self, formula: Any, low: float, high: float) -> None:
        """`formula` gives the link's `values`, its derivatives' `extremes`, and its `addresses`."""
        self._formula = formula
        try:
            formula.extremes(0, low, high)
            self.c, self.k = formula.extremes(1, low, high)
            self.curvature = max(map(abs, formula.extremes(2, low, high)))
            if not self.c > _LEAST_SLOPE_RATIO * abs(self.k):
                raise InputError(
                    f"it must increase, but its slope falls to {self.c:.3g}",
                    "the link must increase",
                )
        except InputError as error:
            scores = f"scores run over [{low:.4g}, {high:.4g}]"
            raise InputError(f"environment.link: {error} ({scores})") from None
        self.low, self.high = low, high
        self.mean_address, self.slope_address = self._formula.addresses

    def nearest(self, score: float) -> float:
        return self.low if score < self.low else self.high if score > self.high else score

    def mean(self, score: float) -> float:
        inside = self.nearest(score)
        tangent = 0.0 if inside == score else self.slope(score) * (score - inside)
        return _call(self.mean_address, inside) + tangent

    def slope(self, score: float) -> float:
        return _call(self.slope_address, self.nearest(score))

    def true_means(self, scores: Any) -> Any:
        return self._formula.values(scores)

    def extended_means(self, scores: Any) -> Any:
        inside = scores.clip(self.low, self.high)
        return self._formula.values(inside) + self._formula.values(inside, 1) * (scores - inside)

    def unextended(self) -> Self:
        link = copy.copy(self)
        link.low, link.high = -math.inf, math.inf
        return link


_LEAST_SLOPE_RATIO = 1e-9  # flatter than this, a reward no longer tells scores apart


@compiled
def _call(address: int, score: float) -> float:
    return float(call_address(address, (score + 0.0,)))
