"""B1, from the method of mixtures: after t0 rounds the least-squares error falls as a root."""

from functools import partial

import sympy as sp
from sympy import ceiling, log

from boundcheck import Citation, Step
from boundcheck.formulas import dot, eigmin, inv, logdet, named, norm, run, sum_before, trace

from ..notation import COLD, LINEAR, NOISE, SINGLE, T, burn_in, c, delta, s
from ..shared import DIVERSE, R, lam, share, spread
from .design import GROWTH, PERTURBATIONS, TRACE, Z, step, taken, x

start = named("start", (R**2 + burn_in(R, share)) / (c * lam))
since = taken - ceiling(start)
_S = named("S", sum_before(run.noise * x))
_moment = sum_before(run.shown_reward * x)
_prior = R**2 * run.identity
_V = named("V", _prior + Z)
_step = partial(step, source="our B1 in docs/theory/greedy.md")
_sure = partial(_step, failure=0, algebra=True, hypotheses=[SINGLE, LINEAR, COLD], opaque=[])

LEAST_SQUARES = _sure(
    id="link.least-squares",
    is_definition=True,
    title="Greedy's one estimate solves the normal equations",
    source="Kannan et al., Algorithm 1",
    observed=dot(Z, run.theta_greedy),
    relation="==",
    bound=_moment,
    scale=1000 * trace(Z) * (1 + norm(run.theta_greedy)),
)
SHOWN = _sure(
    id="link.shown",
    title="A reward is the pulled context's score and the noise",
    observed=run.shown_reward,
    relation="==",
    bound=dot(x, run.theta) + run.noise,
    using=[],
)
NOISE_SUM = _sure(
    id="link.noise-sum",
    title="The design times the estimate's error is the sum of noise times context",
    observed=dot(Z, run.theta_greedy - run.theta),
    relation="==",
    invariant=[sp.Eq(_moment, dot(Z, run.theta) + _S)],
    steps=[Step(_moment - dot(Z, run.theta), [LEAST_SQUARES.id])],
    bound=_S,
    using=[SHOWN.id],
    scale=LEAST_SQUARES.scale,
)
_mixture = {"term": run.noise, "level": s, "weight": x, "prior": _prior, "p": share}
_volume = logdet(_V) - logdet(_prior)
VOLUME = _step(
    id="link.volume",
    title="The logarithms of the self-normalised bound are at most those of T short samples",
    observed=_volume + 2 * log(1 / share),
    steps=[
        Step(
            spread(taken),
            [TRACE.id, Citation("error.volume", {"Z": Z, "longest": R, "taken": taken})],
        )
    ],
    bound=spread(T),
)
MIXTURE = _step(
    id="link.mixture",
    title="The self-normalised bound",
    observed=norm(_S, inv(_V)) ** 2,
    bound=s**2 * VOLUME.observed,
    using=[Citation("chance.mixture", _mixture)],
    hypotheses=[*PERTURBATIONS, NOISE],
)
_lowest = named("lowest", R**2 + c * lam * since)
WIDE = _step(
    id="link.wide",
    title="After t0 rounds, the least eigenvalue is past R_x^2",
    observed=_lowest,
    steps=[Step(GROWTH.bound)],
    bound=eigmin(Z),
    using=[GROWTH.id],
    failure=2 * share,
    hypotheses=[*PERTURBATIONS, DIVERSE],
)
ERROR = _step(
    id="link.error.late",
    title="After t0 rounds, the least-squares error falls as the root of the rounds since",
    observed=c * lam * since * run.error**2,
    steps=[
        Step(
            2 * MIXTURE.observed,
            [
                WIDE.id,
                NOISE_SUM.id,
                Citation(
                    "error.late",
                    {
                        "Z": Z,
                        "miss": run.theta_greedy - run.theta,
                        "noise_sum": _S,
                        "ridge": R**2,
                        "lowest": c * lam * since,
                    },
                ),
            ],
        ),
        Step(2 * MIXTURE.bound, [MIXTURE.id]),
    ],
    bound=2 * s**2 * spread(T),
    using=[VOLUME.id],
    where=since >= 1,
    failure=delta,
    hypotheses=[*PERTURBATIONS, DIVERSE, SINGLE, LINEAR, NOISE, COLD],
)
TESTED = [LEAST_SQUARES]
LEMMAS = [SHOWN, NOISE_SUM, VOLUME, MIXTURE, WIDE, ERROR]
