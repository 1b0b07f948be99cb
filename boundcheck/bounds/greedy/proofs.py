"""The algebra of F2 and F3 in docs/greedy.md: from the sum that F1 bounds to a closed form.

The lemmas hold for any bound on the contexts and any diversity, which keeps their terms small.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import ceiling, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.formulas import run, sum_rounds

from . import single
from .notation import T, burn_in, c, s
from .single import crude_error, eigenvalue, error, share, spread

_WRITTEN = {claim.id: claim for claim in single.CLAIMS}
reach, diversity, start, size = sp.symbols("longest diversity start size")
_lemma = partial(Claim, source="our F in docs/greedy.md", provenance="derived", is_step=True)
Error = Callable[[sp.Expr, sp.Expr, sp.Expr], sp.Expr]


def _falling(start: sp.Expr, size: sp.Expr) -> sp.Expr:
    """1 until the eigenvalue has grown, and then falling as the root of the rounds since."""
    since = run.t - 1 - ceiling(start)
    return sp.Piecewise((size / sqrt(since), since >= 1), (1, True))


def _summed(of_error: Error, R: sp.Expr, lam: sp.Expr) -> sp.Expr:
    """A1 with the error's bound at l = ell(m), capped at 1, summed over the rounds."""
    least = eigenvalue(R, lam, run.t - 1)
    capped = sp.Min(1, of_error(R, run.t - 1, least))
    return 2 * R * sum_rounds(sp.Piecewise((capped, least > 0), (1, True)))


_ROOTS = _lemma(
    id="regret.roots",
    title="1/sqrt(j) sums to at most 2 sqrt(T)",
    variables=[start.name, size.name],
    hypotheses=[Hypothesis("start >= 0", start >= 0), Hypothesis("size >= 0", size >= 0)],
    observed=sum_rounds(_falling(start, size)),
    steps=[
        Step(sp.Min(T, ceiling(start) + 1) + 2 * size * sqrt(sp.Max(0, T - 1 - ceiling(start))))
    ],
    bound=ceiling(start) + 1 + 2 * size * sqrt(T),
)


def _proof(name: str, of_error: Error, closed: sp.Expr, **values: sp.Expr) -> list[Claim]:
    theorem = _WRITTEN[name]
    summed = replace(
        theorem,
        id=f"link.{name}",
        is_step=True,
        title="Regret is within the errors' bounds at the eigenvalue's bound, summed",
        bound=_summed(of_error, single.R, single.lam),
        growth=None,
    )
    algebra = _lemma(
        id=f"{name}.sum",
        title="The summed errors in closed form",
        variables=[reach.name, diversity.name],
        hypotheses=[Hypothesis("R >= 0", reach >= 0), Hypothesis("lambda > 0", diversity > 0)],
        observed=_summed(of_error, reach, diversity),
        steps=[Step(2 * reach * sum_rounds(_falling(**values)))],
        bound=closed,
        using=[Citation(_ROOTS.id, values)],
    )
    instance = Citation(algebra.id, {reach.name: single.R, diversity.name: single.lam})
    return [
        replace(theorem, steps=[Step(summed.bound, [summed.id])], using=[instance]),
        summed,
        algebra,
    ]


_slope, _burn_in = c * diversity, burn_in(reach, share)
_F2, _F2_SUMMED, _F2_ALGEBRA = _proof(
    "regret.closed",
    error,
    single.closed_form(reach, diversity),
    start=(reach**2 + _burn_in) / _slope,
    size=s * sqrt(2 * spread(T) / _slope),
)
_F3, _F3_SUMMED, _F3_ALGEBRA = _proof(
    "regret.paper-rate",
    lambda R, samples, least: crude_error(R, samples) / least,
    single.at_the_papers_rate(reach, diversity),
    start=2 * _burn_in / _slope,
    size=2 * crude_error(reach, 1) / _slope,
)
RESULTS = {claim.id: claim for claim in (_F2, _F3)}
TESTED = [_F2_SUMMED, _F3_SUMMED]
LEMMAS = [_ROOTS, _F2_ALGEBRA, _F3_ALGEBRA]
