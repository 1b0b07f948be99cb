"""The axioms of chance, which other proofs cite. docs/chance.md states them, with their proofs."""

from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Martingale, Paper
from boundcheck.formulas import dot, inv, logdet, named, norm, outer, sum_rounds

term, level, weight, v, p, prior, start, direction = sp.symbols(
    "term level weight v p prior start direction"
)
_PROBABILITY = [Hypothesis("p > 0", p > 0), Hypothesis("p <= 1", p <= 1)]
_axiom = partial(
    Claim, provenance="printed", is_step=True, when="every round", failure=p, by="runs"
)
_azuma = partial(
    _axiom,
    title="Azuma's inequality",
    source="Azuma and Hoeffding, for all rounds by Ville's inequality; P1 in docs/chance.md",
    bound=sqrt(2 * v * log(1 / p)),
    hypotheses=_PROBABILITY,
    martingale=Martingale(weights=["weight", "level"]),
)
_mixture = partial(
    _axiom,
    title="the method of mixtures",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 1, with a start; P2 in docs/chance.md",
    hypotheses=[*_PROBABILITY, Hypothesis("a positive prior", prior > 0)],
)
_z = named("z", start + sum_rounds(weight * term))
_matrix, _number = (
    named("V", prior + sum_rounds(each)) for each in (outer(weight, weight), weight**2)
)

AXIOMS = [
    _azuma(
        id="azuma",
        variables=["term", "level", "weight", "v", "p"],
        observed=sum_rounds(weight * term),
        where=sum_rounds((weight * level) ** 2) <= v,
    ),
    _azuma(
        id="azuma.along",
        variables=["term", "level", "v", "p"],
        vectors=["weight", "direction"],
        observed=dot(direction, sum_rounds(weight * term)),
        where=dot(direction, sum_rounds(level**2 * outer(weight, weight)), direction) <= v,
    ),
    _mixture(
        id="mixture",
        variables=["term", "level", "p"],
        vectors=["weight", "start"],
        matrices=["prior"],
        observed=norm(_z, inv(_matrix)) ** 2,
        bound=norm(start, inv(prior)) ** 2
        + level**2 * (logdet(_matrix) - logdet(prior) + 2 * log(1 / p)),
        martingale=Martingale(weights=["weight"], optional=["start"], for_numbers="mixture.number"),
    ),
    _mixture(
        id="mixture.number",
        variables=["term", "level", "p", "weight", "start", "prior"],
        observed=_z**2 / _number,
        bound=start**2 / prior + level**2 * (log(_number / prior) + 2 * log(1 / p)),
        martingale=Martingale(weights=["weight"], optional=["start"]),
    ),
]

PAPER = Paper(
    "chance",
    "Standard bounds on martingales",
    [],
    lemmas=AXIOMS,
    title="Chance",
    options=["agent.warm_start"],
)
