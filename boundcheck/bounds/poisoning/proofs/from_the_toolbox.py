"""The determinant and potential lemmas for LinUCB's norms, from those of the paper `oful`.

UCB-GLM has no ridge, so the toolbox says nothing of it, and it keeps steps of its own.
"""

from functools import partial

import sympy as sp
from sympy import log

from boundcheck import Citation, Hypothesis, Step
from boundcheck.formulas import after, at_pulled, run, sum_arms

from ..agent_steps import step
from ..notation import BOUNDED_CONTEXTS, LINEAR, OWN_THETA, Gamma
from ..symbols import K, L, d, lam
from .pulls import ALL_ARMS, ONE_ARM, u

_MODEL = [BOUNDED_CONTEXTS, OWN_THETA, *LINEAR]
_linucb = partial(step, agents=["linucb"], hypotheses=_MODEL)
_ridge_u, _N, _other = at_pulled(run.ridge_norm), ONE_ARM.number, 1 - run.is_target
_gain = log(1 + u**2)
_x, _y = sp.symbols("x y")

SAME_NORM = _linucb(
    id="link.ridge-norm",
    is_definition=True,
    title="the agent's norm is that of a ridge regression on its samples",
    observed=run.norm,
    relation="==",
    bound=run.ridge_norm,
    scale=1000 * run.ridge_norm,  # two computations differ by the rounding of a whole run
    hypotheses=LINEAR,
)
BY_ARM = _linucb(
    id="link.gains-by-arm",
    title="each non-target pull belongs to one arm",
    observed=ALL_ARMS.sum(_gain),
    relation="==",
    bound=sum_arms(_other * ONE_ARM.sum(_gain)),
    hypotheses=LINEAR,
    using=[],
)

POTENTIAL = _linucb(
    id=ONE_ARM.step("potential"),
    title="the potential lemma, under the hypothesis that it needs",
    observed=ONE_ARM.sum(u**2),
    steps=[
        Step(ONE_ARM.sum(_ridge_u**2), [SAME_NORM.id]),
        Step(L**2 / lam / log(1 + L**2 / lam) * after(run.log_det), ["oful.potential"]),
        Step(2 * after(run.log_det)),
    ],
    bound=2 * Gamma(_N),
    using=["oful.lemma10"],
    hypotheses=[*_MODEL, Hypothesis("lambda >= L^2 (ours)", lam >= L**2)],
)
TRACE = _linucb(
    id=ONE_ARM.step("determinant-trace"),
    title="the log-determinant is at most Gamma(N)",
    observed=ONE_ARM.sum(_gain),
    steps=[
        Step(ONE_ARM.sum(log(1 + _ridge_u**2)), [SAME_NORM.id]),
        Step(after(run.log_det), ["oful.link.determinant"]),
    ],
    bound=Gamma(_N),
    using=["oful.lemma10"],
)
TANGENT = step(
    id="link.tangent",
    title="the logarithm lies below its tangents",
    variables=["x", "y"],
    hypotheses=[Hypothesis("x > 0", _x > 0), Hypothesis("y > 0", _y > 0)],
    observed=log(_x),
    bound=log(_y) + _x / _y - 1,
)


def _volume(pulls: sp.Expr) -> sp.Expr:
    return 1 + pulls * L**2 / (d * lam)


_own, _mean = _volume(_N), _volume(ALL_ARMS.number / (K - 1))
TRACE_OF_ALL = _linucb(
    id=ALL_ARMS.step("determinant-trace"),
    title="the arms' log-determinants are largest when they share the pulls equally",
    observed=BY_ARM.observed,
    steps=[
        Step(BY_ARM.bound, [BY_ARM.id]),
        Step(d * sum_arms(_other * log(_own)), [TRACE.id]),
        Step(
            d * (K - 1) * (log(_mean) - 1 + _volume(sum_arms(_other * _N) / (K - 1)) / _mean),
            [Citation(TANGENT.id, {"x": _own, "y": _mean})],
        ),
        Step(d * (K - 1) * log(_mean)),
    ],
    bound=ALL_ARMS.most_log_det,
)

TESTED = (SAME_NORM, BY_ARM)
LEMMAS = (POTENTIAL, TRACE, TANGENT, TRACE_OF_ALL)
