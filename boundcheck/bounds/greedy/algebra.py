"""The algebra of F2 and F3 in docs/theory/greedy.md, for any values of their constants.

`longest` is R_x, `slope` c lambda_x, `burn_in` what E1 takes off the eigenvalue, `taken` the number
of samples m, and `size` what multiplies the error's fall.
"""

from functools import partial

import sympy as sp
from sympy import ceiling, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.formulas import dot, eigmin, inv, norm, run, sum_rounds

from .notation import T, greatest, least

longest, slope, burn_in, taken, start, size = sp.symbols("longest slope burn_in taken start size")
_least = slope * taken - burn_in  # E2
_since = run.t - 1 - ceiling(start)
_lemma = partial(Claim, source="our F in docs/theory/greedy.md", provenance="derived", is_step=True)


def _assuming(*conditions: sp.Basic) -> list[Hypothesis]:
    return [Hypothesis(str(condition), condition) for condition in conditions]


Z, noise_sum, lowest, ridge = sp.symbols("Z noise_sum lowest ridge")

LEMMAS = (
    _lemma(
        id="error.ridge",
        title="B1 without its chance: the least-squares error, by a self-normalised sum",
        source="our B1 in docs/theory/greedy.md",
        variables=["lowest", "ridge"],
        vectors=["noise_sum"],
        matrices=["Z"],
        hypotheses=_assuming(lowest > 0, ridge > 0, eigmin(Z) >= lowest),
        observed=lowest * norm(dot(inv(Z), noise_sum)) ** 2,
        steps=[Step(norm(noise_sum, inv(Z)) ** 2)],
        bound=(1 + ridge / lowest) * norm(noise_sum, inv(Z + ridge * run.identity)) ** 2,
        using=[
            Citation(
                "oful.antitone-inverse",
                {"x": noise_sum, "V": Z + ridge * run.identity, "W": (1 + ridge / lowest) * Z},
            )
        ],
    ),
    _lemma(
        id="regret.closed.error",
        title="After t0 rounds, B1 falls as the root of the rounds since",
        variables=["longest", "slope", "burn_in", "taken", "start"],
        hypotheses=_assuming(slope > 0, start >= (longest**2 + burn_in) / slope, taken > start),
        observed=sqrt((1 + longest**2 / _least) / _least),
        steps=[Step(sqrt(2 / _least))],
        bound=sqrt(2 / slope) / sqrt(taken - start),
    ),
    _lemma(
        id="regret.paper-rate.error",
        title="After t1 rounds, B2 falls as the root of the rounds since",
        variables=["slope", "burn_in", "taken", "start"],
        hypotheses=_assuming(slope > 0, burn_in >= 0, start >= 2 * burn_in / slope, taken > start),
        observed=sqrt(taken) / _least,
        steps=[Step(2 / (slope * sqrt(taken)))],
        bound=2 / slope / sqrt(taken - start),
    ),
    _lemma(
        id="regret.roots",
        title="Errors that are 1 at first, and then fall as a root, sum to a root of T",
        variables=["start", "size"],
        hypotheses=_assuming(start >= 0, size >= 0),
        observed=sum_rounds(sp.Piecewise((size / sqrt(_since), _since >= 1), (1, True))),
        steps=[
            Step(least(T, ceiling(start) + 1) + 2 * size * sqrt(greatest(0, _since.subs(run.t, T))))
        ],
        bound=ceiling(start) + 1 + 2 * size * sqrt(T),
    ),
)
