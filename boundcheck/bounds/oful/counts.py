"""The algebra of Theorem 7: an arm that is pulled only while its interval is wide has few pulls.

`g` is the arm's gap, `y` the same in units of the noise, `N` its pulls, and `odds` K/delta.
"""

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Step
from boundcheck.formulas import define

from .notation import K, R, assuming, delta, lemma

w = define("w", lambda N: sqrt((1 + N) / N**2 * (1 + 2 * log(K * sqrt(1 + N) / delta))))  # (3)
w0 = define("w0", lambda N: sqrt((1 + N) / N**2 * (2 * log(K / delta) + log(1 + N))))
"""What the method of mixtures gives: w without its 1."""


def _term(gap: sp.Expr) -> sp.Expr:
    return 3 * gap + 16 * R**2 / gap * log(2 * K * R / (gap * delta))


def term_of_the_sum(gap: sp.Expr) -> sp.Expr:
    return sp.Piecewise((_term(gap), gap > 0), (0, True))


share = define("share", term_of_the_sum)
"""With a name, a step about the run need not look inside it."""


N, g, y, z, odds, B = sp.symbols("N g y z odds B")
_square = 4 * ((1 + N) * B / N**2)  # it bounds (w + w0)^2 at this B:
_logs = sp.Rational(1, 2) + 2 * log(odds) + log(1 + N)
_floor = sp.Rational(17, 4) - 4 / (1 + N)

ROOT = lemma(
    id="pulls.root",
    title="the self-normalised bound, solved for the mean of the noise",
    variables=["N", "z"],
    hypotheses=assuming(N >= 1, z**2 / (1 + N) <= R**2 * (log(1 + N) + 2 * log(K / delta))),
    observed=abs(z) / N,
    bound=R * w0(N),
)
WIDER = lemma(
    id="pulls.wider",
    title="the agent's width is at least that of the method of mixtures",
    variables=["N"],
    hypotheses=assuming(N >= 1),
    observed=w0(N),
    bound=w(N),
)
BOTH_WIDTHS = lemma(
    id="pulls.widths",
    title="a gap within the sum of the two widths has a small square",
    variables=["N", "g"],
    hypotheses=assuming(N >= 1, g > 0, R > 0, g <= R * (w(N) + w0(N))),
    observed=(g / R) ** 2,
    steps=[Step(2 * w(N) ** 2 + 2 * w0(N) ** 2), Step(4 * w0(N) ** 2 + 2 * ((1 + N) / N**2))],
    bound=_square.subs(B, _logs.subs(odds, K / delta)),
)
FLOOR = lemma(
    id="pulls.floor",
    title="the logarithms in the width are not small",
    variables=["N", "odds"],
    hypotheses=assuming(N >= 2, odds >= 2),
    observed=_floor,
    steps=[Step(sp.Rational(1, 2) + 2 * log(2) + log(4) + log((1 + N) / 4))],
    bound=_logs,
)
WIDEST = lemma(
    id="pulls.widest",
    title="the bound on the pulls, for the largest gap that the widths allow",
    variables=["N", "B"],
    hypotheses=assuming(N >= 2, _floor <= B, B > 0),
    observed=(N - 2) * _square + 8 * log(_square) + 8 * log(1 + N) - 16 * log(2),
    steps=[
        Step((N - 2) * _square + 8 * log(4) + 8 * log(B / 4) + 16 * log((1 + N) / N)),
        Step((N - 2) * _square + 8 * log(4) + 2 * B - 8 + 16 * log((1 + N) / N)),
        Step((N - 2) * _square + 8 * log(4) + 2 * B - 8 + 16 / N),
    ],
    bound=8 * B - 4,
)
MANY = lemma(
    id="pulls.many",
    title="from the second pull on, the gap bounds the pulls",
    variables=["N", "y", "odds"],
    hypotheses=assuming(N >= 2, odds >= 2, y > 0, y**2 <= _square.subs(B, _logs)),
    observed=(N - 2) * y**2 + 16 * log(y),
    steps=[
        Step((N - 2) * y**2 + 8 * log(y**2)),
        Step(((N - 2) * _square + 8 * log(_square)).subs(B, _logs)),
    ],
    bound=16 * log(2) + 16 * log(odds),
    using=[Citation(FLOOR.id, {"N": N, "odds": odds}), Citation(WIDEST.id, {"N": N, "B": _logs})],
)
FIRST_PULLS = lemma(
    id="pulls.first",
    title="an arm's term of the sum covers two pulls",
    variables=["g"],
    hypotheses=assuming(g > 0, R > 0),
    observed=2 * g,
    steps=[
        Step(3 * g + 16 * R**2 / g * (1 - g / (4 * R))),
        Step(3 * g + 16 * R**2 / g * log(4 * R / g)),
        Step(_term(g)),
    ],
    bound=share(g),
)
LATER_PULLS = lemma(
    id="pulls.later",
    title="an arm's term of the sum covers each later pull that its widths allow",
    variables=["N", "g"],
    hypotheses=[*BOTH_WIDTHS.hypotheses, *assuming(N >= 2)],
    observed=g * (N + 1),
    steps=[
        Step(
            3 * g + R**2 / g * (16 * log(2) + 16 * log(K / delta) - 16 * log(g / R)),
            [
                Citation(BOTH_WIDTHS.id, {"N": N, "g": g}),
                Citation(MANY.id, {"N": N, "y": g / R, "odds": K / delta}),
            ],
        ),
        Step(_term(g)),
    ],
    bound=share(g),
)
LEMMAS = [ROOT, WIDER, BOTH_WIDTHS, FLOOR, WIDEST, MANY, FIRST_PULLS, LATER_PULLS]
