"""A link written as a formula in z: its values, its extreme slopes, and its machine code."""

import functools
from typing import Any

import numpy as np
import sympy as sp

from boundcheck.base.errors import InputError, suggestion
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.symbolic import sympy_of, term_of
from boundcheck.formulas.terms import subterms
from boundcheck.sim.jit.compiler import c_function

NAMED = {"logistic": "1/(1 + exp(-z))", "probit": "(1 + erf(z/sqrt(2)))/2"}
_GRID, _ZOOMS = 4097, 3
_Z = sp.Symbol("z", real=True)
_NOT_SMOOTH = ("abs", "min", "max", "floor", "ceil", "chi_tail", "chi_quantile")


class LinkFormula:
    def __init__(self, source: str) -> None:
        if source.isalpha() and source not in {"z", *NAMED}:
            hint = suggestion(source, ["identity", *NAMED])
            raise InputError(f"unknown link {source!r}; write a formula in z, or: {hint}")
        mean = Parser({"z"}, is_about_runs=False).expression(NAMED.get(source, source))
        if any(part.op in _NOT_SMOOTH for part in subterms(mean)):
            raise InputError("a link must be smooth: no abs, min, max, floor or ceil")
        for_calculus = sympy_of(mean, {"z": _Z})
        in_sympy = [for_calculus, for_calculus.diff(_Z), for_calculus.diff(_Z, 2)]
        self._source, self._derivatives = source, [mean, *map(term_of, in_sympy[1:])]
        self._machine_code = [
            c_function(sp.lambdify(_Z, sp.nfloat(each, 17), "math")) for each in in_sympy[:2]
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return link_formula, (self._source,)  # machine code cannot be sent to a worker

    @property
    def addresses(self) -> list[int]:
        """Of the link and of its slope, as C functions."""
        return [int(code.address) for code in self._machine_code]

    def values(self, scores: Any, order: int = 0) -> Any:
        found = Scope({"z": scores}.__getitem__)(self._derivatives[order])
        return np.broadcast_to(found, np.shape(scores))

    def extremes(self, order: int, low: float, high: float) -> tuple[float, float]:
        """A derivative's least and greatest value: a grid, then finer ones around its best."""
        found = []
        for pick in (np.argmin, np.argmax):  # both pick a NaN
            scores = np.linspace(low, high, _GRID)
            for _ in range(_ZOOMS):
                best = int(pick(values := self.values(scores, order)))
                if not np.isfinite(values[best]):
                    raise InputError(f"it is not finite and smooth at z = {scores[best]:.6g}")
                left, right = scores.take([best - 1, best + 1], mode="clip")
                scores = np.linspace(left, right, _GRID)
            found.append(float(values[best]))
        return found[0], found[1]


@functools.cache  # which also keeps the machine code alive
def link_formula(source: str) -> LinkFormula:
    try:
        return LinkFormula(source)
    except InputError as error:
        raise InputError(f"environment.link: {error}") from None
