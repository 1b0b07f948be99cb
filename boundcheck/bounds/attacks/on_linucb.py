"""Our bounds for two attacks of Garcelon et al. on LinUCB: on rewards, and on contexts.

Under either, a non-target arm is pulled only while its norm is large, and such pulls are few.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Claim, Hypothesis, Step
from boundcheck.bounds.oful.notation import (
    DISJOINT,
    STANDING,
    K,
    L,
    R,
    S,
    T,
    count,
    d,
    delta,
    derived,
    lam,
    omega,
    step,
    u,
)
from boundcheck.formulas import after, at_pulled, define, max_rounds, named, run, sum_rounds

gamma, m, F = run.gamma, run.m, run.F
N, others, misses = after(run.N_i), sp.Eq(run.is_target, 0), sp.Eq(run.non_target, 1)

MODEL = [
    Hypothesis("the arms share a context", sp.Eq(run.context_per_arm, 0), selects=True),
    DISJOINT,
    *STANDING,
    Hypothesis("gamma > 0", gamma > 0),
    Hypothesis("the target's mean is at least gamma", gamma <= run.least_target_score),
]


def _volume(n: sp.Expr, length: sp.Expr) -> sp.Expr:
    return d * log(1 + n * length**2 / (d * lam))


def _pulls(
    attack: str,
    hypotheses: list[Hypothesis],
    *,
    error: sp.Expr,
    radius: Callable[[sp.Expr], sp.Expr],
    lead: sp.Expr,
    length: sp.Expr,
) -> tuple[list[Claim], list[Claim]]:
    """The bound on non-target pulls with its steps, and the lemmas that lie between them.

    `error` is each arm's distance from what it is shown, and `radius` bounds it for a non-target
    arm. Such an arm's contexts have at most this `length`, and on them the target has this `lead`.
    """
    scope: dict[str, Any] = {"agents": ["linucb"], "attacks": [attack], "hypotheses": hypotheses}
    W = define("W", lambda n: omega(n) + radius(n))
    gain = named("gain", log(1 + (lead / W(T)) ** 2))
    event = step(
        id=f"link.{attack}.ellipsoids",
        title="each arm's estimate is in an ellipsoid around the theta that it is shown",
        observed=error,
        bound=sp.Piecewise((radius(run.N_i), others), (omega(run.N_i), True)),
        failure=delta,
        algebra=False,
        scale=S * sqrt(lam + run.N_i * L**2),
        **scope,
    )
    covered = partial(step, given=[event], **scope)
    gap = covered(
        id=f"link.{attack}.gap",
        title="a non-target arm is pulled only while its widths cover the target's lead",
        observed=lead,
        bound=at_pulled(W(run.N_i)) * u,
        where=misses,
    )
    trace = step(
        id=f"link.{attack}.trace",
        title="Lemma 10 of the toolbox, for the contexts that the agent is shown",
        observed=after(run.log_det),
        bound=_volume(N, length),
        **scope,
    )
    of_an_arm = partial(covered, where=others, when="horizon")
    summed = of_an_arm(
        id=f"{attack}.summed",
        title="each pull of a non-target arm adds to its log-determinant",
        observed=N * gain,
        steps=[
            Step(sum_rounds(run.is_pulled * log(1 + u**2)), [gap.id]),
            Step(after(run.log_det), ["oful.link.determinant"]),
        ],
        bound=trace.bound,
        using=[trace.id],
    )
    arm = of_an_arm(
        id=f"{attack}.arm",
        title="the pulls of one non-target arm",
        observed=N,
        bound=count(gain, length),
        using=[summed.id, Citation("oful.count.solved", {"c": N, "gain": gain, "length": length})],
    )
    theorem = derived(
        id=f"{attack}.pulls",
        title=f"Non-target pulls of LinUCB under the attack {attack}",
        source="ours, after Garcelon et al.",
        observed=run.non_target_pulls,
        bound=(K - 1) * arm.bound,
        failure=delta,
        using=[arm.id],
        **scope,
    )
    return [theorem, event, gap, trace], [summed, arm]


def _cost(pulls: Claim, total: sp.Expr, price: sp.Expr, failure: sp.Expr) -> list[Claim]:
    """The bound on a total to which each non-target pull adds `price`, but with this `failure`."""
    attack = pulls.id.removesuffix(".pulls")
    scope: dict[str, Any] = {
        "agents": ["linucb"],
        "attacks": [attack],
        "hypotheses": pulls.hypotheses,
    }
    each = step(
        id=f"link.{attack}.price",
        title="only a non-target pull costs anything, and it costs little",
        observed=total,
        bound=price * run.non_target_pulls,
        failure=failure,
        algebra=failure == 0,
        **scope,
    )
    theorem = derived(
        id=f"{attack}.cost",
        title=f"Cost of the attack {attack} on LinUCB",
        source=pulls.source,
        observed=total,
        steps=[Step(each.bound, [each.id])],
        bound=price * pulls.bound,
        failure=delta + failure,
        trivial=price * T,
        using=[pulls.id],
        **scope,
    )
    return [theorem, each]


def _noise_radius(n: sp.Expr, length: sp.Expr) -> sp.Expr:
    return R * sqrt(2 * log(K / delta) + _volume(n, length))


# Stretching a context keeps the order of the indices, but a tie may then be broken another way.
_FORESEEN = Hypothesis(
    "the stretched contexts are those of the non-target pulls",
    sp.Eq(max_rounds(abs(run.contexts_changed - run.non_target_pulls)), 0),
)
_on_rewards, _reward_lemmas = _pulls(
    "reward-noise",
    MODEL,
    error=run.zeroed_error,
    radius=lambda n: _noise_radius(n, L),  # theta is 0, so the ridge adds no bias
    lead=gamma,
    length=L,
)
_on_contexts, _context_lemmas = _pulls(
    "dilation",
    [*MODEL, Hypothesis("F > 1", F > 1), Hypothesis("F gamma > m", F * gamma > m), _FORESEEN],
    error=run.dilated_error,
    radius=lambda n: sqrt(lam) * S / F + _noise_radius(n, F * L),
    lead=F * gamma - m,
    length=F * L,
)
CLAIMS = [
    *_on_rewards,
    *_cost(_on_rewards[0], run.reward_change, m + 2 * R * sqrt(log(2 * T / delta)), delta),
    *_on_contexts,
    *_cost(_on_contexts[0], run.context_change, (F - 1) * L, sp.S.Zero),
]
LEMMAS = [*_reward_lemmas, *_context_lemmas]
