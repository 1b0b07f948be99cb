"""The axioms of chance, which other proofs cite. docs/chance.md states them, with their proofs."""

from functools import partial

import sympy as sp
from sympy import exp, log, sqrt

from boundcheck import Claim, Hypothesis, Martingale, Paper
from boundcheck.formulas import (
    chi_quantile,
    dot,
    eigmin,
    inv,
    logdet,
    named,
    norm,
    outer,
    run,
    sum_rounds,
)

term, level, weight, v, p, prior, start, direction = sp.symbols(
    "term level weight v p prior start direction"
)
least, most, in_round = sp.symbols("least most round")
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
_chernoff = partial(
    _axiom,
    title="Chernoff's bound",
    source="Tropp's matrix Chernoff bound, for adapted terms and all rounds; P3 in docs/chance.md",
    relation=">=",
    hypotheses=_PROBABILITY,
)
_bounded = partial(Martingale, level="least", needs="mean", ceiling="most", weights=["least"])
_gain = 2 * (1 - exp(-sp.Rational(1, 2))) * sum_rounds(least)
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
    _chernoff(
        id="chernoff",
        variables=["least", "most", "p"],
        matrices=["term"],
        observed=eigmin(sum_rounds(term)),
        bound=_gain - 2 * most * log(run.d / p),
        martingale=_bounded(for_numbers="chernoff.number"),
    ),
    _chernoff(
        id="chernoff.number",
        variables=["term", "least", "most", "p"],
        observed=sum_rounds(term),
        bound=_gain - 2 * most * log(1 / p),
        martingale=_bounded(),
    ),
    _axiom(
        id="gaussian-length",
        title="the length of a Gaussian",
        source="the definition of chi_quantile; P4 in docs/chance.md",
        variables=["level", "round", "p"],
        vectors=["term"],
        observed=norm(term),
        bound=level * chi_quantile(run.d, p),
        where=sp.Eq(run.t, in_round),
        hypotheses=_PROBABILITY,
        martingale=Martingale(needs="gaussian", weights=["level"]),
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
