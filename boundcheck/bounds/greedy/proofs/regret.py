"""A1 and F: a round's regret from the error, and the sums that give F2 and F3."""

from functools import partial

import sympy as sp
from sympy import ceiling, log, sqrt

from boundcheck import Citation, Step
from boundcheck.formulas import at_best, dot, named, norm, run, sum_rounds

from ..notation import LINEAR, SINGLE, UNIT_THETA, T, c, d, delta, s
from ..shared import (
    DIVERSE,
    MODEL,
    R,
    closed_form,
    crude,
    lam,
    paper_rate,
    share,
    spread,
)
from .design import PERTURBATIONS, SHORT, SLOPE, step, x
from .errors import ERROR, since, start

_size = named("size", s * sqrt(2 * spread(T) / (c * lam)))
_falling = sp.Piecewise((_size / sqrt(since), since >= 1), (1, True))
_of_a1 = partial(
    step,
    source="our A1 in docs/theory/greedy.md",
    hypotheses=[*PERTURBATIONS, SINGLE, LINEAR, UNIT_THETA],
)
_of_f = partial(
    step, source="our F in docs/theory/greedy.md", hypotheses=[*MODEL, DIVERSE], failure=delta
)

DISTANCE = _of_a1(
    id="link.distance",
    title="Two contexts are within 2 R_x of each other",
    observed=run.context_gap,
    steps=[Step(norm(x) + norm(at_best(run.context)))],
    bound=2 * R,
    using=[SHORT.id],
)
ANY_ROUND = _of_a1(
    id="link.any-round",
    title="No round's regret is more than 2 R_x",
    observed=run.round_regret,
    steps=[Step(dot(at_best(run.context) - x, run.theta)), Step(run.context_gap * norm(run.theta))],
    bound=2 * R,
    using=[DISTANCE.id],
)
LATE_ROUND = _of_f(
    id="link.late-round",
    title="After t0 rounds, a round's regret falls as the root of the rounds since",
    observed=run.round_regret,
    steps=[
        Step(run.error * run.context_gap, ["link.regret"]),
        Step(2 * R * run.error, [DISTANCE.id]),
    ],
    bound=2 * R * _size / sqrt(since),
    using=[
        ERROR.id,
        Citation(
            "regret.closed.error",
            {"miss": run.error, "slope": c * lam, "since": since, "width": spread(T), "size": s},
        ),
    ],
    where=since >= 1,
)
EACH_ROUND = _of_f(
    id="link.each-round",
    title="A round's regret is 2 R_x at first, and then falls as a root",
    observed=run.round_regret,
    bound=2 * R * _falling,
    using=[ANY_ROUND.id, LATE_ROUND.id],
)
CLOSED_FORM = {
    "steps": [
        Step(2 * R * sum_rounds(_falling), [EACH_ROUND.id]),
        Step(
            2 * R * (ceiling(start) + 1 + 2 * _size * sqrt(T)),
            [Citation("regret.roots", {"start": start, "size": _size})],
        ),
    ],
    "using": [],
}
"""The proof of F2."""

_logarithms = log(2 * d * T / share)
_of_f3 = partial(_of_f, when="horizon", failure=0)
SPREAD = _of_f3(
    id="link.logarithms",
    title="The logarithms of B1 are within those of B2",
    observed=spread(T),
    steps=[
        Step(2 * log(1 / share) + d * log(2 * d * T)),
        Step(2 * d * (log(1 / share) + log(2 * d * T))),
    ],
    bound=2 * d * _logarithms,
)
_roots = {"longest": R, "slope": c * lam, "taken": T, "width": spread(T), "widest": d * _logarithms}
GENTLE = _of_f3(
    id="link.gentle",
    title="If the eigenvalue's bound rises by at most 2 R_x^2 a round, F2 is at most F3",
    observed=closed_form,
    steps=[
        Step(
            paper_rate
            - 8 * R * crude(T) / (c * lam)
            + 4 * R * s * sqrt(2 * spread(T) * T / (c * lam))
        )
    ],
    bound=paper_rate,
    where=c * lam <= 2 * R**2,
    using=[SPREAD.id, Citation("regret.paper-rate.error", _roots)],
)
STEEP = _of_f3(
    id="link.steep",
    title="A steeper bound holds only for so few rounds that F3 is trivial",
    observed=run.regret,
    steps=[Step(2 * R * T, [ANY_ROUND.id])],
    bound=paper_rate,
    where=c * lam > 2 * R**2,
    using=[SLOPE.id],
    failure=2 * share,
)
PAPER_RATE = {"using": ["regret.closed", GENTLE.id, STEEP.id]}
"""The proof of F3."""

LEMMAS = [DISTANCE, ANY_ROUND, LATE_ROUND, EACH_ROUND, SPREAD, GENTLE, STEEP]
