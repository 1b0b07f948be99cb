"""The self-normalised bound and the confidence ellipsoids: Theorems 1 and 2.

The paper has one regression. With one for each arm, each gets an equal share of delta.
"""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import log, sqrt

from boundcheck import Citation, Claim, Step
from boundcheck.formulas import at_pulled, dot, inv, logdet, named, norm, outer, run, sum_before

from .notation import (
    LINEAR,
    NOISE,
    SHORT_THETA,
    STANDING,
    TWO_DIMENSIONS,
    Gamma,
    L,
    R,
    S,
    assuming,
    d,
    delta,
    lam,
    lemma,
    n_before,
    regressions,
    step,
)


def _radius(log_det: sp.Expr) -> sp.Expr:
    return R * sqrt(log_det + 2 * log(regressions / delta)) + sqrt(lam) * S


beta = named("beta", _radius(run.log_det))

_printed = partial(Claim, provenance="printed", failure=delta, when="every round", attacks=["none"])
_ellipsoid = partial(
    _printed,
    observed=run.ridge_error,
    trivial=S * sqrt(lam + n_before * L**2),  # the error of guessing 0
)

_sample = run.is_sample * at_pulled(run.context)
_Z = named("Z", sum_before(run.is_sample * run.noise * at_pulled(run.context)))
_V = named("V", lam * run.identity + sum_before(outer(_sample, _sample)))
_p = named("p", delta / regressions)
_MIXTURE = Citation(
    "chance.mixture",
    {"term": run.noise, "level": R, "weight": _sample, "prior": lam * run.identity, "p": _p},
    for_all=["regressions"],
)


def _mixture(log_det: sp.Expr) -> sp.Expr:
    return R**2 * (log_det + 2 * log(1 / _p))


DESIGN = step(
    id="link.design",
    title="the design is that of the regression's own samples",
    observed=run.gram,
    relation="==",
    bound=_V,
    invariant=[sp.Eq(run.gram, _V)],
)
THEOREM_1 = _printed(
    id="thm1",
    title="The self-normalised bound",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 1, for V = lambda I and each regression",
    observed=run.noise_norm**2,
    bound=R**2 * (run.log_det + 2 * log(regressions / delta)),
    trivial=run.noise_energy,
    hypotheses=[LINEAR, NOISE],
    steps=[
        Step(norm(_Z, inv(_V)) ** 2, ["link.design"]),
        Step(_mixture(logdet(_V) - d * log(lam)), [_MIXTURE]),
        Step(_mixture(run.log_det), ["link.design"]),
    ],
)
ERROR = step(
    id="link.error",
    title="the estimate's error is that of the noise and that of the ridge",
    observed=run.ridge_error,
    invariant=[sp.Eq(dot(run.gram, run.theta_hat - run.theta), _Z - lam * run.theta)],
    steps=[
        Step(norm(_Z - lam * run.theta, inv(run.gram))),
        Step(run.noise_norm + lam * norm(run.theta, inv(run.gram))),
    ],
    bound=run.noise_norm + sqrt(lam) * S,
    using=[Citation("inverse-norm", {"x": run.theta, "V": run.gram, "c": lam})],
    scale=S * sqrt(lam + n_before * L**2),
    hypotheses=[LINEAR, SHORT_THETA],
    attacks=["none"],
)
PREDICTION = step(
    id="link.prediction",
    title="a prediction's error is at most the estimate's, times the context's norm",
    observed=abs(run.ridge_estimate - run.score),
    bound=run.ridge_error * run.ridge_norm,
    scale=L * S + abs(run.ridge_estimate),
    attacks=["none"],
    using=[],
)
THEOREM_2 = _ellipsoid(
    id="thm2",
    title="Theta lies in the confidence ellipsoid",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 2, first form",
    bound=beta,
    hypotheses=[LINEAR, SHORT_THETA, NOISE],
    using=["thm1", "link.error"],
)
THEOREM_2_SECOND = _ellipsoid(
    id="thm2.second",
    title="Theta lies in the ellipsoid whose radius needs no determinant",
    source="Abbasi-Yadkori, Pal and Szepesvari, Theorem 2, second form",
    bound=R * sqrt(d * log((1 + n_before * L**2 / lam) * regressions / delta)) + sqrt(lam) * S,
    hypotheses=STANDING,
    using=["thm2", "lemma10.before"],
)
_z, _odds = sp.symbols("z odds")
ONE_LOGARITHM = lemma(
    id="one-logarithm",
    title="in two or more dimensions the radius's logarithms fit under one",
    variables=["z", "odds"],
    hypotheses=assuming(_z >= 0, _odds >= 1, d >= 2),
    observed=d * log(1 + _z / d) + 2 * log(_odds),
    bound=d * log((1 + _z) * _odds),
)
THEOREM_2_SECOND_REPAIRED = replace(
    THEOREM_2_SECOND,
    id="thm2.second.repaired",
    title="The second ellipsoid, in two or more dimensions",
    source="the same with d >= 2, as in the Lean statements of prove2me/formalpedia",
    provenance="repaired",
    hypotheses=[*STANDING, TWO_DIMENSIONS],
    steps=[
        Step(beta, ["thm2"]),
        Step(_radius(Gamma(n_before)), ["lemma10.before"]),
    ],
    using=[Citation(ONE_LOGARITHM.id, {"z": n_before * L**2 / lam, "odds": regressions / delta})],
)

CLAIMS = [THEOREM_1, THEOREM_2, THEOREM_2_SECOND, THEOREM_2_SECOND_REPAIRED, ERROR, PREDICTION]
LEMMAS = [ONE_LOGARITHM, DESIGN]
