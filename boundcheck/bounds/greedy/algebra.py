"""The algebra of F2 and F3 in docs/theory/greedy.md, for any values of their constants.

`longest` is R_x, `slope` c lambda_x, `taken` a number of samples, `since` the rounds since t0,
`width` the logarithms of B1, and `size` what multiplies the error's fall.
"""

from functools import partial

import sympy as sp
from sympy import ceiling, log, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.formulas import dot, eigmin, inv, logdet, norm, run, sum_rounds, trace

from .notation import T, d, greatest, least

longest, slope, taken, start, size = sp.symbols("longest slope taken start size")
since, width, widest = sp.symbols("since width widest")
_since = run.t - 1 - ceiling(start)
_lemma = partial(Claim, source="our F in docs/theory/greedy.md", provenance="derived", is_step=True)


def _assuming(*conditions: sp.Basic) -> list[Hypothesis]:
    return [Hypothesis(str(condition), condition) for condition in conditions]


Z, noise_sum, miss, lowest, ridge = sp.symbols("Z noise_sum miss lowest ridge")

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
        id="error.late",
        title="The same, once the least eigenvalue is past the ridge",
        source="our B1 in docs/theory/greedy.md",
        variables=["lowest", "ridge"],
        vectors=["miss", "noise_sum"],
        matrices=["Z"],
        hypotheses=_assuming(
            lowest > 0, ridge > 0, eigmin(Z) >= ridge + lowest, sp.Eq(dot(Z, miss), noise_sum)
        ),
        observed=lowest * norm(miss) ** 2,
        steps=[
            Step((ridge + lowest) * norm(dot(inv(Z), noise_sum)) ** 2),
            Step(
                (1 + ridge / (ridge + lowest))
                * norm(noise_sum, inv(Z + ridge * run.identity)) ** 2,
                [
                    Citation(
                        "error.ridge",
                        {"Z": Z, "noise_sum": noise_sum, "ridge": ridge, "lowest": ridge + lowest},
                    )
                ],
            ),
        ],
        bound=2 * norm(noise_sum, inv(Z + ridge * run.identity)) ** 2,
    ),
    _lemma(
        id="error.volume",
        title="Short samples give a small determinant",
        source="our B1 in docs/theory/greedy.md",
        variables=["longest", "taken"],
        matrices=["Z"],
        hypotheses=_assuming(longest > 0, eigmin(Z) >= 0, trace(Z) <= taken * longest**2),
        observed=logdet(longest**2 * run.identity + Z) - logdet(longest**2 * run.identity),
        steps=[
            Step(d * log(longest**2 + trace(Z) / d) - d * log(longest**2)),
            Step(d * log(longest**2 * (1 + taken / d)) - d * log(longest**2)),
        ],
        bound=d * log(1 + taken / d),
    ),
    _lemma(
        id="regret.closed.error",
        title="After t0 rounds, B1 falls as the root of the rounds since",
        variables=["miss", "slope", "since", "width", "size"],
        hypotheses=_assuming(
            slope > 0,
            since > 0,
            size >= 0,
            width >= 0,
            slope * since * miss**2 <= 2 * size**2 * width,
        ),
        observed=miss,
        bound=size * sqrt(2 * width / slope) / sqrt(since),
    ),
    _lemma(
        id="regret.paper-rate.error",
        title="If the slope is at most 2 R_x^2, the root of F2 is at most that of F3",
        variables=["longest", "slope", "taken", "width", "widest"],
        hypotheses=_assuming(
            longest > 0,
            slope > 0,
            slope <= 2 * longest**2,
            taken >= 0,
            width >= 0,
            width <= 2 * widest,
        ),
        observed=sqrt(2 * width * taken / slope),
        bound=2 * longest * sqrt(2 * widest * taken) / slope,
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
