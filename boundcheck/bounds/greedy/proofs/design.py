"""D1 and E2: the contexts are short, and the design's least eigenvalue grows."""

from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Law, Step
from boundcheck.formulas import (
    at_pulled,
    eigmin,
    named,
    norm,
    outer,
    run,
    sum_before,
    sum_rounds,
    trace,
)

from ..notation import GAUSSIAN, PERTURBED, K, T, d, delta, ours, sigma
from ..shared import R, eigenvalue, lam, p, share

x = at_pulled(run.context)
Z = named("Z", sum_before(outer(x, x)))
taken = run.t - 1
PERTURBATIONS = (GAUSSIAN, *PERTURBED)
step = partial(
    ours, is_step=True, when="every round", hypotheses=PERTURBATIONS, failure=share, opaque=[R, lam]
)
_of_d1, _of_e2 = (
    partial(step, source=f"our {label} in docs/theory/greedy.md") for label in ("D1", "E2")
)
_cut = named("X", sp.Piecewise((1, norm(x) <= R), (0, True)) * outer(x, x))
_moments = sum_rounds(outer(run.perturbation, run.perturbation))

PLACED = _of_d1(
    id="link.placed",
    title="The adversary's means lie in the unit ball",
    observed=norm(run.placed),
    bound=1,
    failure=0,
    hypotheses=[],
)
NORMAL = _of_d1(
    id="link.gaussian",
    title="Each arm's perturbations have the second moment sigma^2 I",
    source="the model; the bound is the usual one on a Gaussian matrix's singular values",
    law=Law(term=run.perturbation, kind="gaussian", level=sigma),
    observed=norm(_moments / sigma**2 - T * run.identity),
    bound=(sqrt(T) + sqrt(d) + sqrt(2 * log(2 * K / delta))) ** 2 - T,
    failure=delta,
    when="horizon",
)
DIVERSITY = _of_e2(
    id="link.pulled-diversity.cut",
    title="The pulled context has a second moment in every direction, even without its tail",
    source="our D7 i and D1 in docs/theory/greedy.md, by Monte Carlo",
    law=Law(term=_cut, kind="mean", level=lam),
    observed=run.cut_moment,
    relation=">=",
    bound=lam - run.cut_moment_error,
    failure=0,
    when="checkpoints",
    trivial=0,
)
_length = {"term": run.perturbation, "level": sigma, "round": run.t, "p": p}
SHORT = _of_d1(
    id="link.short",
    title="Each arm's context is shorter than R_x",
    observed=norm(run.context),
    steps=[
        Step(norm(run.placed) + norm(run.perturbation)),
        Step(1 + norm(run.perturbation), [PLACED.id]),
    ],
    bound=R,
    using=[NORMAL.id, Citation("chance.gaussian-length", _length, for_all=["arms", "rounds"])],
    opaque=[],
)
TRACE = _of_d1(
    id="link.trace",
    title="Each sample adds at most R_x^2 to the design's trace",
    observed=trace(Z),
    bound=taken * R**2,
    invariant=[trace(Z) <= taken * R**2],
    using=[SHORT.id],
)
UNCUT = _of_e2(
    id="link.uncut",
    title="To leave out the long contexts leaves out nothing",
    observed=Z,
    relation="==",
    bound=sum_before(_cut),
    invariant=[sp.Eq(Z, sum_before(_cut))],
    using=[SHORT.id],
)
GROWTH = _of_e2(
    id="link.growth",
    title="The design's least eigenvalue grows linearly",
    observed=eigmin(Z),
    relation=">=",
    steps=[Step(eigmin(sum_before(_cut)), [UNCUT.id])],
    bound=eigenvalue(R, lam, taken),
    using=[
        DIVERSITY.id,
        Citation("chance.chernoff", {"term": _cut, "least": lam, "most": R**2, "p": share}),
    ],
    failure=2 * share,
)
SLOPE = _of_e2(
    id="link.slope",
    title="The bound on the eigenvalue is no more than the contexts' lengths allow",
    observed=eigenvalue(R, lam, taken),
    steps=[Step(eigmin(Z), [GROWTH.id]), Step(trace(Z))],
    bound=taken * R**2,
    using=[TRACE.id],
    failure=2 * share,
)
TESTED = [PLACED, NORMAL, DIVERSITY]
LEMMAS = [SHORT, TRACE, UNCUT, GROWTH, SLOPE]
