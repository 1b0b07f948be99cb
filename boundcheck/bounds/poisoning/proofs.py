"""The proofs of the theorems from their lemmas, as chains that `boundcheck proof` checks.

Each bounds the pulls of one non-target arm, and then adds up the arms.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Claim, Hypothesis, Step
from boundcheck.formulas import after, at_pulled, run, sum_rounds

from . import agent_steps, black_box, white_box
from .coverage import bias_factor
from .generalized import black_box as glm_black_box
from .generalized import steps as glm_steps
from .generalized import white_box as glm_white_box
from .generalized.notation import HG, W5, W8, W5r, beta, unforced
from .notation import W1, Gamma, count, h, non_target_arms, non_target_rounds, omega, sigma
from .symbols import J, K, L, T, alpha, delta, gamma, lam

GAP = alpha * gamma
PULLS = after(run.N_i)
_STEPS = {step.id: step for step in (*agent_steps.CLAIMS, *glm_steps.CLAIMS)}
_gains = sum_rounds(run.is_pulled * log(1 + run["_s"]))
_forced = sum_rounds(run.is_pulled * sp.Piecewise((0, unforced), (1, True)))


def _through_this_round(name: str, observed: sp.Expr, bound: sp.Expr) -> Claim:
    """A step with this round's pull included, as a theorem at the horizon needs it."""
    step = _STEPS[name]
    title = f"{step.title}, with this round included"
    return replace(
        step, id=f"{name}.after", title=title, observed=observed, bound=bound, where=True
    )


TESTED = (
    _through_this_round("link.potential", after(run.sum_s), 2 * Gamma(PULLS)),
    _through_this_round("link.glm.potential", after(run.sum_s), 4 * Gamma(PULLS)),
    _through_this_round("link.determinant-trace", _gains, Gamma(PULLS)),
    _through_this_round("link.glm.determinant-trace", _gains, Gamma(PULLS)),
    replace(
        _STEPS["link.glm.gains"],
        id="link.glm.forced-pulls",
        title="an arm has at most J forced pulls",
        observed=_forced,
        bound=J,
        where=True,
    ),
)


def _lemmas(
    theorem: Claim, lemma: Claim, radius: sp.Expr, is_glm: bool
) -> tuple[Claim, Callable[..., Claim], str]:
    """The gap step for a lemma's radius, and a maker of further lemmas about one arm."""
    family = "link.glm" if is_glm else "link"
    make = partial(
        replace,
        theorem,
        failure=lemma.failure + delta / K if not lemma.spends else 4 * delta,
        is_step=True,
        provenance="derived",
        growth=None,
        trivial=None,
        rests_on=(),
    )
    gap = make(
        id=f"{theorem.id}.gap",
        title="a non-target arm is pulled only while its widths cover the gap",
        observed=at_pulled(radius * run.norm),
        relation=">=",
        bound=GAP,
        when="every round",
        where=non_target_rounds & unforced,
        hypotheses=[
            *theorem.hypotheses,
            *([HG] if is_glm and HG not in theorem.hypotheses else []),
        ],
        using=[lemma.id, *(f"{family}.{name}" for name in ("choice", "optimism", "agent-width"))],
    )
    return gap, partial(make, where=non_target_arms), family


def _by_cauchy_schwarz(
    theorem: Claim, lemma: Claim, radius: sp.Expr, last: sp.Expr, is_glm: bool
) -> tuple[Claim, ...]:
    """The paper's way. `last` is the radius at the horizon."""
    gap, of_an_arm, family = _lemmas(theorem, lemma, radius, is_glm)
    forced, potential = (J, 4 * Gamma(T)) if is_glm else (sp.S.Zero, 2 * Gamma(T))
    free = sum_rounds(run.is_pulled * sp.Piecewise((1, unforced), (0, True))) if is_glm else PULLS
    summed = of_an_arm(
        id=f"{theorem.id}.summed",
        title="the gap step, summed over an arm's pulls",
        observed=GAP * free,
        steps=[Step(last * after(run.sum_norm), [gap.id])],
        bound=last * sqrt(free * after(run.sum_s)),
    )
    share = forced + last**2 * potential / GAP**2
    pulls = of_an_arm(
        id=f"{theorem.id}.arm",
        title="the pulls of one non-target arm",
        observed=PULLS,
        steps=[
            Step(forced + free, ["link.glm.forced-pulls"] if is_glm else []),
            Step(forced + last**2 * after(run.sum_s) / GAP**2, [summed.id]),
        ],
        bound=share,
        hypotheses=[*theorem.hypotheses, Hypothesis("lambda >= L^2 (ours)", lam >= L**2)],
        using=[f"{family}.potential.after"],
    )
    chain = [Step(run.non_target_pulls, ["link.cost"]), Step((K - 1) * share, [pulls.id])]
    return replace(theorem, steps=chain), gap, summed, pulls


def _by_the_determinant(
    theorem: Claim, lemma: Claim, radius: sp.Expr, is_glm: bool
) -> tuple[Claim, ...]:
    """Our way: docs/theory.md, Tool C."""
    gap, of_an_arm, family = _lemmas(theorem, lemma, radius, is_glm)
    forced, last = J if is_glm else sp.S.Zero, radius.subs(run.N_i, PULLS)
    gain = log(1 + (GAP / last) ** 2)
    summed = of_an_arm(
        id=f"{theorem.id}.summed",
        title="each unforced pull adds to the log-determinant",
        observed=(PULLS - _forced) * gain if is_glm else PULLS * gain,
        bound=_gains,
        using=[gap.id],
    )
    using = [summed.id, f"{family}.determinant-trace.after"]
    pulls = of_an_arm(
        id=f"{theorem.id}.arm",
        title="the pulls of one non-target arm",
        observed=PULLS,
        steps=[
            Step(
                forced + count(Gamma(PULLS), last),
                using + ["link.glm.forced-pulls"] if is_glm else using,
            )
        ],
        bound=theorem.bound / (K - 1),
    )
    return replace(theorem, using=[pulls.id]), gap, summed, pulls


_W4 = (1 + bias_factor(run.t)) * (omega(run.t) + h)
_N = run.N_i
_PROOFS = (
    _by_cauchy_schwarz(
        white_box.THM1, white_box.LEMMA1, 2 * omega(_N) + h, 2 * omega(T) + h, False
    ),
    _by_cauchy_schwarz(
        black_box.THM2, black_box.LEMMA4, omega(_N) + _W4, omega(T) + _W4.subs(run.t, T), False
    ),
    _by_cauchy_schwarz(
        glm_white_box.THM3, glm_white_box.LEMMA5, beta(_N) + W5(_N), beta(T) + W5(T), True
    ),
    _by_cauchy_schwarz(
        glm_black_box.THM4, glm_black_box.LEMMA8, beta(_N) + W8(run.t), beta(T) + W8(T), True
    ),
    _by_the_determinant(
        white_box.THM1_REPAIRED, white_box.LEMMA1_REPAIRED, omega(_N) + W1(_N, sigma), False
    ),
    _by_the_determinant(
        glm_white_box.THM3_REPAIRED, glm_white_box.LEMMA5_REPAIRED, beta(_N) + W5r(_N, sigma), True
    ),
)
THEOREMS = {theorem.id: theorem for theorem, *_ in _PROOFS}
LEMMAS = [lemma for _, *lemmas in _PROOFS for lemma in lemmas]
