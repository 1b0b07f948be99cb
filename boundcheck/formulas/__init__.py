"""The language of formulas.

This module is the public part, for claims written in Python: the names as sympy symbols, and the
operations that sympy does not have.
"""

import functools
from typing import Any

import sympy as sp

from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.symbolic import define, function_named, largest, named, term_of

__all__ = [
    "after", "at_best", "at_played", "at_pulled", "at_target", "chi_quantile", "chi_tail", "define",
    "det", "dot", "eigmax", "eigmin", "evaluate", "inv", "largest", "logdet", "max_arms",
    "max_rounds", "min_arms", "mu", "named", "norm", "outer", "run", "sum_arms", "sum_before",
    "sum_rounds", "trace",
]  # fmt: skip

sum_rounds, sum_before = function_named("sum_rounds"), function_named("sum_before")
max_rounds, after = function_named("max_rounds"), function_named("after")
sum_arms, max_arms, min_arms = map(function_named, ("sum_arms", "max_arms", "min_arms"))
at_pulled, at_played = function_named("at_pulled"), function_named("at_played")
at_target, at_best = function_named("at_target"), function_named("at_best")
chi_tail, chi_quantile = function_named("chi_tail"), function_named("chi_quantile")
mu = function_named("mu")
outer, inv, norm, trace = map(function_named, ("outer", "inv", "norm", "trace"))
det, logdet, eigmin, eigmax = map(function_named, ("det", "logdet", "eigmin", "eigmax"))


def dot(*factors: sp.Expr) -> sp.Expr:
    """The product that TOML writes with @, as in `dot(x, inv(V), x)`."""
    return functools.reduce(function_named("@"), factors)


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
    return Scope(values.__getitem__).changing(changes)(term_of(formula))
