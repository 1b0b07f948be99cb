"""Abbasi-Yadkori, Pal and Szepesvari: the lemmas that most proofs cite, OFUL and UCB(delta).

docs/theory/standard.md has the statements, and proves those that are ours.
"""

from typing import Any

import numpy as np

from boundcheck import Erratum, Name, Paper, Unit

from . import counts, ellipsoids, k_armed, matrices, potential, regret, search, ucb_delta
from .notation import STANDING


def _noise_norm(rounds: Any) -> Any:
    """Ridge regression on the noise alone is off from 0 by just this."""
    theta = rounds.theta[:1] if rounds["shared_theta"] else rounds.theta
    return rounds.ridge(rounds["noise"], np.zeros_like(theta)).error


def _fixed_means(rounds: Any) -> Any:
    return np.broadcast_to(k_armed.score_range(rounds)[0][:, None], rounds["is_pulled"].shape)


NAMES = {
    "noise_norm": Name(
        "per arm: the V^-1-norm of the sum of noise times x over its regression's samples",
        _noise_norm,
        reads=["noise"],
        definition="norm(sum_before(is_sample*noise*at_pulled(context)), inv(gram))",
        unit=Unit(rewards=1),
        stands="before the round",
    ),
    "b": Name(
        "the norm from which the potential count counts a sample; runs use a tenth of the largest",
        lambda rounds: rounds["L"] / rounds["lambda"] ** 0.5 / 10,
        kind="parameter",
        unit=Unit(),
        reads=["L", "lambda"],
        range="b > 0",
    ),
    "fixed_mean": Name(
        "per arm: its mean, where no context changes that",
        _fixed_means,
        reads=["is_pulled"],
        unit=Unit(rewards=1),
        known="the start",
    ),
    **k_armed.NAMES,
}
_NEEDS_TWO_DIMENSIONS = "the second ellipsoid needs d >= 2"
_SLIPS = "Theorem 3 slips unless lambda >= 1 and L <= 1"

PAPER = Paper(
    "oful",
    'Abbasi-Yadkori, Pal and Szepesvari, "Improved Algorithms for Linear Stochastic Bandits"',
    [*ellipsoids.CLAIMS, *potential.CLAIMS, *regret.CLAIMS, *ucb_delta.CLAIMS],
    lemmas=[
        x for each in (ellipsoids, potential, matrices, ucb_delta, counts) for x in each.LEMMAS
    ],
    title="OFUL and its toolbox",
    note="We read its formulas in the paper and its appendix.",
    labels={
        **{f"thm{n}": f"Theorem {n}" for n in (1, 3, 7)},
        **{f"lemma{n}": f"Lemma {n}" for n in (6, 10, 11)},
        "thm2": "Theorem 2, first form",
        "thm2.second": "Theorem 2, second form",
        "thm2.second.repaired": "Theorem 2, repaired",
        "thm3.repaired": "Theorem 3, repaired",
        "lemma11.clipped": "Lemma 11, clipped",
        "lemma11.lower": "Lemma 11, lower bound",
        "potential": "Potential, any lambda",
        "count": "Potential count",
        "linucb": "Regret of LinUCB",
        "ucb-delta.intervals": "Lemma 6, any noise",
        "ucb-delta.regret": "Theorem 7, any noise",
    },
    names=NAMES,
    hypotheses={"standing": STANDING, "k-armed": k_armed.K_ARMED},
    report={
        "oful-self-normalised": ["thm1"],
        "oful-shared": ["thm2", "thm3.repaired"],
        "oful-disjoint": ["linucb"],
        "oful-ucb-delta": ["thm7"],
    },
    errata=[
        Erratum(
            "thm2.second",
            "oful-one-dimension",
            "thm2.second.repaired",
            "oful-shared",
            reason="The step from the first form needs 2 log(1/delta) <= d log(1/delta), so it "
            "fails at d = 1.",
            grade="firm",
        ),
        Erratum(
            "thm3",
            "oful-small-lambda",
            "thm3.repaired",
            reason="It has log(lambda + ...) where its proof gives log(1 + .../lambda), so it "
            "fails for a small lambda. Its order in T stands.",
            grade="firm",
        ),
        Erratum(
            "thm3",
            "oful-long-arms",
            "thm3.repaired",
            reason="It has L for L^2, and its proof needs a radius of at least 1, so it fails for "
            "long contexts even at lambda = 1.",
            grade="firm",
        ),
    ],
    expected_gaps={("thm2.second", "bound"): _NEEDS_TWO_DIMENSIONS, ("thm3", "bound"): _SLIPS},
    search=[search.shared("oful"), search.disjoint("linucb"), search.k_armed("ucb-delta")],
)
