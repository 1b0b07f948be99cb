"""He, Zhou, Zhang and Gu: CW-OFUL, which gives less weight to the samples that it knows least.

docs/standard.md has the statements, and proves those that are ours.
"""

from boundcheck import Erratum, Paper
from boundcheck.bounds.oful import search

from .claims import CLAIMS, LEMMAS
from .names import NAMES

_BUDGETS = {"agent.corruption": [20.0, 200.0]}  # the attack spends 20

PAPER = Paper(
    "cwoful",
    'He, Zhou, Zhang and Gu, "Nearly Optimal Algorithms for Linear Contextual Bandits with '
    'Adversarial Corruptions"',
    CLAIMS,
    lemmas=LEMMAS,
    title="CW-OFUL",
    names=NAMES,
    options=["agent.corruption", "agent.alpha"],
    report={"cwoful-shared": ["regret.repaired"], "cwoful-disjoint": ["regret.disjoint"]},
    errata=[
        Erratum("lemma4.1", "cwoful-one-dimension", "lemma4.1.repaired", "cwoful-shared"),
        Erratum("regret", "cwoful-large-gaps", "regret.repaired"),
    ],
    expected_gaps={("lemma4.1", "link.ellipsoid"): "the lemma needs d >= 2"},
    search=[
        search.shared("cw-oful-shared", "suppress", _BUDGETS),
        search.disjoint("cw-oful", "suppress", _BUDGETS),
    ],
)
