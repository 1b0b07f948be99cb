"""What the estimator lemmas share: a regression's design, and the size of its summed noise."""

from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import log

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.formulas import inv, logdet, named, norm, outer, run, sum_before, trace

from ..agent_steps import step
from ..notation import BOUNDED_CONTEXTS, A, Gamma
from ..symbols import K, L, d, delta, lam

ridge = lam * run.identity


@dataclass(frozen=True)
class Samples:
    """The earlier rounds that one arm's regression has taken in."""

    label: str
    """What its design is called."""
    x: sp.Expr
    """This round's context if it enters, and otherwise 0."""
    number: sp.Expr
    volume: str
    """The id of the lemma that bounds its determinant."""

    def sum(self, term: sp.Expr) -> sp.Expr:
        return sum_before(self.x * term)

    @property
    def design(self) -> sp.Expr:
        return sum_before(outer(self.x, self.x))

    @property
    def V(self) -> sp.Expr:
        return named(self.label, ridge + self.design)

    def size(self, vector: sp.Expr) -> sp.Expr:
        return norm(vector, inv(self.V))


may_be_played = named("sampled", sp.Piecewise((1, run.play_probability > 0), (0, True)))
PULLS = Samples("V", run.is_pulled * run.context, run.N_i, "link.volume")
CHANCES = Samples("V0", may_be_played * run.context, run.N0_j, "link.attacker-volume")


def _volume(samples: Samples) -> Claim:
    return step(
        id=samples.volume,
        title="the design's log-determinant is at most what its trace allows",
        observed=logdet(samples.V) - d * log(lam),
        invariant=[trace(samples.V) <= d * lam + samples.number * L**2],
        steps=[Step(d * log(trace(samples.V) / (d * lam)))],
        bound=Gamma(samples.number),
        scale=1000 * d * (1 + abs(log(lam))),
        hypotheses=[BOUNDED_CONTEXTS],
    )


def summed_noise(
    samples: Samples,
    term: sp.Expr,
    level: sp.Expr,
    for_all: list[str],
    start: tuple[sp.Expr, sp.Expr] | None = None,
    **fields: Any,
) -> Claim:
    """Tool A at p = 1. `start` is a theta to shrink towards, and a bound on lambda |theta|^2.

    What `using` cites shows that the term is centred.
    """
    p = named("p", delta / K)
    values = {"term": term, "level": level, "weight": samples.x, "prior": ridge, "p": p}
    total, at_the_start, prior = samples.sum(term), sp.S.Zero, sp.S.Zero
    if start:
        values["start"], prior = -lam * start[0], start[1]
        total, at_the_start = total + values["start"], norm(values["start"], inv(ridge)) ** 2
    odds = 2 * log(1 / p)
    volume = logdet(samples.V) - d * log(lam)
    steps = [
        Step(
            at_the_start + level**2 * (volume + odds),
            [Citation("chance.mixture", values, for_all)],
        ),
        *([Step(prior + level**2 * (volume + odds))] if start else []),
        Step(prior + level**2 * (Gamma(samples.number) + odds), [samples.volume]),
    ]
    return step(
        title="the self-normalised bound on the summed noise",
        observed=samples.size(total) ** 2,
        steps=steps,
        bound=prior + level**2 * A(samples.number),
        algebra=False,
        **fields,
    )


def assuming(*conditions: sp.Basic) -> list[Hypothesis]:
    """The hypotheses of a lemma of algebra, which need no better names than themselves."""
    return [Hypothesis(str(each), each) for each in conditions]


def triangle(first: sp.Expr, second: sp.Expr, matrix: sp.Expr) -> Citation:
    return Citation(_TRIANGLE.id, {"x": first, "y": second, "V": matrix})


_x, _y, _V = sp.symbols("x y V")
_TRIANGLE = step(
    id="link.triangle",
    title="the triangle inequality in the norm of an inverse",
    vectors=["x", "y"],
    matrices=["V"],
    hypotheses=assuming(_V > 0),
    observed=norm(_x + _y, inv(_V)),
    bound=norm(_x, inv(_V)) + norm(_y, inv(_V)),
)
LEMMAS = (_volume(PULLS), _volume(CHANCES), _TRIANGLE)
