"""Abbasi-Yadkori, Pal and Szepesvari: the lemmas that most proofs cite, OFUL and UCB(delta).

docs/standard.md has the statements, and proves those that are ours.
"""

from typing import Any

import numpy as np

from boundcheck import Erratum, Name, Paper, Unit

from . import ellipsoids, k_armed, potential, regret, search, ucb_delta
from .notation import STANDING


def _noise_norm(rounds: Any) -> Any:
    """Ridge regression on the noise alone is off from 0 by just this."""
    noise = rounds["reward"] - (rounds["is_played"] * rounds["mean"]).sum(axis=0)
    theta = rounds.theta[:1] if rounds["shared_theta"] else rounds.theta
    return rounds.ridge(noise, np.zeros_like(theta)).error


NAMES = {
    "noise_norm": Name(
        "per arm: the V^-1-norm of the sum of noise times x over its regression's samples",
        _noise_norm,
        reads=["reward", "mean"],
        unit=Unit(rewards=1),
        stands="before the round",
        range="noise_norm >= 0",
    ),
    "b": Name(
        "the norm from which the potential count counts a sample; runs use a tenth of the largest",
        lambda rounds: rounds["L"] / rounds["lambda"] ** 0.5 / 10,
        kind="parameter",
        unit=Unit(),
        reads=["L", "lambda"],
        range="b > 0",
    ),
    **k_armed.NAMES,
}
_NEEDS_TWO_DIMENSIONS = "the second ellipsoid needs d >= 2"
_SLIPS = "Theorem 3 slips unless lambda >= 1 and L <= 1"

PAPER = Paper(
    "oful",
    'Abbasi-Yadkori, Pal and Szepesvari, "Improved Algorithms for Linear Stochastic Bandits"',
    [*ellipsoids.CLAIMS, *potential.CLAIMS, *regret.CLAIMS, *ucb_delta.CLAIMS],
    lemmas=[*ellipsoids.LEMMAS, *potential.LEMMAS],
    title="OFUL and its toolbox",
    names=NAMES,
    hypotheses={"standing": STANDING},
    report={
        "oful-shared": ["thm1", "thm2", "thm3.repaired"],
        "oful-disjoint": ["linucb"],
        "oful-ucb-delta": ["thm7"],
    },
    errata=[
        Erratum("thm2.second", "oful-one-dimension", "thm2.second.repaired", "oful-shared"),
        Erratum("thm3", "oful-small-lambda", "thm3.repaired"),
        Erratum("thm3", "oful-long-arms", "thm3.repaired"),
    ],
    expected_gaps={("thm2.second", "bound"): _NEEDS_TWO_DIMENSIONS, ("thm3", "bound"): _SLIPS},
    search=[search.shared("oful"), search.disjoint("linucb"), search.k_armed("ucb-delta")],
)
