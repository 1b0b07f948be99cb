"""The proofs of F2 and F3 in docs/greedy.md, and of the bound on one round that F1 sums."""

from dataclasses import replace

import sympy as sp
from sympy import ceiling, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.formulas import run, sum_rounds

from . import single
from .notation import COLD, SINGLE, T, algebra, burn_in, c, delta, ours, s
from .single import DIVERSE, MODEL, R, crude_error, eigenvalue, error, lam, share, spread

_WRITTEN = {claim.id: claim for claim in single.CLAIMS}
_x, _y = sp.symbols("start size")
_ell = eigenvalue(R, lam, run.samples)


def _capped_error(start: sp.Expr, size: sp.Expr) -> sp.Expr:
    """1 until the eigenvalue has grown, and then falling as the root of the rounds since."""
    since = run.t - 1 - ceiling(start)
    return sp.Piecewise((size / sqrt(since), since >= 1), (1, True))


def _lemma(name: str, title: str, **fields: object) -> Claim:
    shared = {"when": "every round", "failure": delta, "hypotheses": (*MODEL, DIVERSE)}
    source = "our F in docs/greedy.md"
    return ours(id=name, title=title, source=source, is_step=True, **shared | fields)  # type: ignore[arg-type]


SAMPLES = algebra(
    id="link.samples",
    is_step=True,
    title="Every earlier round is a sample of the one parameter",
    source="ours",
    observed=run.samples,
    relation="==",
    bound=run.t - 1,
    hypotheses=[SINGLE, COLD],
)
_ROOTS = Claim(
    id="regret.roots",
    title="1/sqrt(j) sums to at most 2 sqrt(T)",
    source="our F in docs/greedy.md",
    provenance="derived",
    is_step=True,
    variables=[_x.name, _y.name],
    hypotheses=[Hypothesis("start >= 0", _x >= 0), Hypothesis("size >= 0", _y >= 0)],
    observed=sum_rounds(_capped_error(_x, _y)),
    steps=[Step(sp.Min(T, ceiling(_x) + 1) + 2 * _y * sqrt(sp.Max(0, T - 1 - ceiling(_x))))],
    bound=ceiling(_x) + 1 + 2 * _y * sqrt(T),
)
_ERROR = _lemma(
    "regret.error",
    "The error, at the eigenvalue's lower bound",
    observed=run.error,
    bound=error(R, run.samples, _ell),
    where=_ell > 0,
    using=["link.bounded", "link.eigenvalue", "link.error"],
)
_CRUDE_ERROR = replace(
    _ERROR,
    id="regret.paper-rate.error",
    bound=crude_error(run.samples) / _ell,
    using=["link.bounded", "link.eigenvalue", "link.error.crude"],
)
_ONE_ROUND = _lemma(
    "regret.round",
    "A round's regret is within twice R_x times the error, or 1",
    observed=run.round_regret,
    bound=2 * R * sp.Min(run.error, 1),
    failure=share,
    using=["link.bounded", "link.regret.capped"],
)


def _proof(name: str, of_error: Claim, start: sp.Expr, size: sp.Expr) -> list[Claim]:
    capped = _capped_error(start, size)
    falls = _lemma(
        f"{name}.falls",
        "The error falls as the root of the rounds since the burn-in",
        observed=sp.Min(run.error, 1),
        bound=capped,
        using=[of_error.id, SAMPLES.id],
    )
    theorem = replace(
        _WRITTEN[name],
        steps=[Step(2 * R * sum_rounds(capped), [_ONE_ROUND.id, falls.id, "link.bounded"])],
        using=[Citation(_ROOTS.id, {_x.name: start, _y.name: size}), "link.bounded"],
    )
    return [theorem, falls, of_error]


_slope, _burn_in = c * lam, burn_in(R, share)
_PROVED = [
    *_proof("regret.closed", _ERROR, (R**2 + _burn_in) / _slope, s * sqrt(2 * spread(T) / _slope)),
    *_proof("regret.paper-rate", _CRUDE_ERROR, 2 * _burn_in / _slope, 2 * crude_error(1) / _slope),
]
RESULTS = {claim.id: claim for claim in _PROVED if not claim.is_step}
LEMMAS = [_ONE_ROUND, _ROOTS, *(claim for claim in _PROVED if claim.is_step)]
