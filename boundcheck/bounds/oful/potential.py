"""The sure lemmas about a regression's design: Lemmas 10 and 11, and the potential count."""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Hypothesis, Step
from boundcheck.formulas import after, named, run, trace

from .notation import (
    DRIFT,
    SHORT_CONTEXTS,
    TRUE_CONTEXTS,
    Gamma,
    L,
    assuming,
    count,
    d,
    kappa,
    lam,
    lemma,
    n,
    n_before,
    over_samples,
    step,
    t,
    u,
)

b, c, gain, length, y, z, most = sp.symbols("b c gain length y z most")
BOUNDED = [SHORT_CONTEXTS, TRUE_CONTEXTS]

_result = partial(step, is_step=False, hypotheses=BOUNDED, trivial=t * L**2 / lam)
_printed = partial(_result, provenance="printed")
_lemma11 = partial(_printed, source="Abbasi-Yadkori, Pal and Szepesvari, Lemma 11")

_gains = over_samples(log(1 + u**2))
DETERMINANT = step(
    id="link.determinant",
    title="each sample adds log(1 + u^2) to the log-determinant",
    source="Abbasi-Yadkori, Pal and Szepesvari, equation (6)",
    provenance="printed",
    observed=_gains,
    relation="==",
    bound=after(run.log_det),
    scale=DRIFT * (1 + after(run.log_det)),
    invariant=[sp.Eq(_gains, after(run.log_det))],
)
NORM = step(
    id="link.norm",
    title="V is at least lambda I",
    observed=run.ridge_norm,
    bound=L / sqrt(lam),
    hypotheses=BOUNDED,
    using=[],
)
_TRACE = trace(run.gram) <= d * lam + n_before * L**2
LEMMA_10 = _printed(
    id="lemma10",
    title="The determinant is at most what the trace allows",
    source="Abbasi-Yadkori, Pal and Szepesvari, Lemma 10, in logarithms",
    observed=after(run.log_det),
    invariant=[_TRACE],
    steps=[Step(d * log(trace(after(run.gram)) / (d * lam)))],
    bound=Gamma(n),
)
LEMMA_10_BEFORE = replace(
    LEMMA_10,
    id="lemma10.before",
    title="Lemma 10, with this round left out",
    observed=run.log_det,
    steps=[Step(d * log(trace(run.gram) / (d * lam)))],
    bound=Gamma(n_before),
    is_step=True,
)

CHORD = lemma(
    id="chord",
    title="the logarithm lies above its chord",
    variables=["z", "most"],
    hypotheses=assuming(z >= 0, z <= most, most > 0),
    observed=z,
    bound=kappa(most) * log(1 + z),
)
LEMMA_11 = _lemma11(
    id="lemma11",
    title="The elliptical potential",
    observed=over_samples(u**2),
    bound=2 * after(run.log_det),
    hypotheses=[*BOUNDED, Hypothesis("lambda >= max(1, L^2)", lam >= sp.Max(1, L**2))],
    steps=[Step(2 * DETERMINANT.observed, ["link.norm"])],
    using=["link.determinant"],
)
LEMMA_11_CLIPPED = _lemma11(
    id="lemma11.clipped",
    title="The elliptical potential, with each term clipped at 1",
    observed=over_samples(sp.Min(1, u**2)),
    bound=2 * after(run.log_det),
    hypotheses=[],
    trivial=t,
    steps=[Step(2 * DETERMINANT.observed)],
    using=["link.determinant"],
)
LEMMA_11_LOWER = _lemma11(
    id="lemma11.lower",
    title="The potential is at least the log-determinant",
    observed=after(run.log_det),
    bound=over_samples(u**2),
    hypotheses=[],
    steps=[Step(DETERMINANT.observed, ["link.determinant"])],
)
POTENTIAL = _result(
    id="potential",
    title="The elliptical potential, for any lambda and L",
    source="ours, after Abbasi-Yadkori, Pal and Szepesvari",
    observed=over_samples(u**2),
    bound=kappa(L**2 / lam) * after(run.log_det),
    steps=[
        Step(
            kappa(L**2 / lam) * DETERMINANT.observed,
            ["link.norm", Citation("chord", {"z": u**2, "most": L**2 / lam})],
        )
    ],
    using=["link.determinant"],
)

BELOW_A_LINE = lemma(
    id="count.line",
    title="log(1 + z y) lies below a line of slope 1/2",
    variables=["y", "z"],
    hypotheses=assuming(y >= 0, z >= 0),
    observed=log(1 + z * y),
    steps=[
        Step(log((1 + 2 * z / sp.E) * sp.Max(1, sp.E * y / 2))),
        Step(log(1 + 2 * z / sp.E) + log(sp.Max(1, sp.E * y / 2))),
    ],
    bound=log(1 + 2 * z / sp.E) + y / 2,
)
SOLVED_COUNT = lemma(
    id="count.solved",
    title="a count that is at most its own logarithm is bounded",
    variables=["c", "gain", "length"],
    hypotheses=assuming(
        c >= 0, gain > 0, length > 0, c * gain <= d * log(1 + c * length**2 / (d * lam))
    ),
    observed=c,
    bound=count(gain, length),
    using=[Citation(BELOW_A_LINE.id, {"y": c * gain / d, "z": length**2 / (lam * gain)})],
)
_wide = named("wide", over_samples(sp.Piecewise((1, u >= b), (0, True))))
WIDE_SAMPLES = step(
    id="link.count",
    title="the samples with u >= b, taken alone, obey Lemma 10",
    observed=_wide * log(1 + b**2),
    bound=Gamma(_wide),
    hypotheses=BOUNDED,
)
COUNT = _result(
    id="count",
    title="The samples with u >= b are few, whatever the horizon",
    source="ours, after Lattimore and Szepesvari, and Kim, Yang and Jun",
    observed=_wide,
    bound=count(log(1 + b**2), L),
    trivial=t,
    using=[
        "link.count",
        Citation("count.solved", {"c": _wide, "gain": log(1 + b**2), "length": L}),
    ],
)
COUNT_AT = replace(  # the proof above knows only that b > 0, so it is one of this form too
    COUNT,
    id="count.at",
    title="the potential count, for a proof that chooses b",
    variables=["b"],
    hypotheses=[*BOUNDED, *assuming(b > 0)],
    is_step=True,
    using=None,
    by="runs",
)

CLAIMS = [
    LEMMA_10,
    LEMMA_11,
    LEMMA_11_CLIPPED,
    LEMMA_11_LOWER,
    POTENTIAL,
    COUNT,
    LEMMA_10_BEFORE,
    DETERMINANT,
    NORM,
    WIDE_SAMPLES,
]
LEMMAS = [CHORD, BELOW_A_LINE, SOLVED_COUNT, COUNT_AT]
