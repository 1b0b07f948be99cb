"""For claims written in Python: the names as sympy symbols, and the operators of formulas."""

from typing import Any

import sympy as sp

from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import define, largest, named, operator_named
from boundcheck.claims.special import chi_quantile, chi_tail

__all__ = [
    "after", "at_best", "at_played", "at_pulled", "at_target", "chi_quantile", "chi_tail", "define",
    "evaluate", "largest", "max_arms", "max_rounds", "min_arms", "named", "run", "sum_arms",
    "sum_before", "sum_rounds",
]  # fmt: skip

sum_rounds, sum_before = operator_named("sum_rounds"), operator_named("sum_before")
max_rounds, after = operator_named("max_rounds"), operator_named("after")
sum_arms, max_arms, min_arms = map(operator_named, ("sum_arms", "max_arms", "min_arms"))
at_pulled, at_played = operator_named("at_pulled"), operator_named("at_played")
at_target, at_best = operator_named("at_target"), operator_named("at_best")


class _Symbols:
    """`run.cost` is the symbol `cost`, and `run["attack.ledger"]` any other."""

    def __getitem__(self, name: str) -> sp.Symbol:
        return sp.Symbol(name)

    def __getattr__(self, name: str) -> sp.Symbol:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]


run = _Symbols()


def evaluate(formula: sp.Basic, values: Any, /, **changes: Any) -> Any:
    """The formula's value in floats. `values` is a dict, or the rounds that a measure is given."""
    return Scope(values.__getitem__).changing(changes)(formula)
