"""He, Zhou, Zhang and Gu: CW-OFUL, which gives less weight to the samples that it knows least.

docs/theory/standard.md has the statements, and proves those that are ours.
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
    note="We read its formulas in the conference version and its appendix.",
    labels={
        "lemma4.1": "Lemma 4.1",
        "lemma4.1.repaired": "Lemma 4.1, repaired",
        "regret": "Theorem 4.2's last step",
        "regret.repaired": "Theorem 4.2, repaired",
        "regret.disjoint": "Regret, a theta per arm",
    },
    names=NAMES,
    options=["agent.corruption", "agent.alpha"],
    report={"cwoful-shared": ["regret.repaired"], "cwoful-disjoint": ["regret.disjoint"]},
    errata=[
        Erratum(
            "lemma4.1",
            "cwoful-one-dimension",
            "lemma4.1.repaired",
            "cwoful-shared",
            reason="It takes its radius from the second form of OFUL's Theorem 2, which needs "
            "d >= 2, so it fails at d = 1.",
            grade="firm",
        ),
        Erratum(
            "regret",
            "cwoful-large-gaps",
            "regret.repaired",
            reason="Step (E.1) takes every gap to be at most 2, which Assumption 2.1 does not say. "
            "The theorem's order in T stands.",
            grade="firm",
        ),
    ],
    expected_gaps={("lemma4.1", "link.ellipsoid"): "the lemma needs d >= 2"},
    search=[
        search.shared("cw-oful-shared", "suppress", _BUDGETS),
        search.disjoint("cw-oful", "suppress", _BUDGETS),
    ],
)
