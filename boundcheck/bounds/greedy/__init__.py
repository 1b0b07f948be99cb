"""Greedy under smoothed contexts (Kannan et al.).

The paper gives the two rates. Every constant is ours; docs/theory/greedy.md has the proofs.
"""

import sympy as sp

from boundcheck import Hypothesis, Paper
from boundcheck.formulas import run

from . import algebra, lower, multi, perturbations, single
from .names import NAMES
from .notation import LOW_PERTURBATION, SMOOTHED
from .proofs import design, errors, regret
from .search import SEARCH

# They are fixed here, before any run; the summary adds whatever turns out unexpected.
_HEADLINES = {
    "greedy-low": ["regret"],
    "greedy-paper-rate": [],
    "greedy-truncated-long": [],
    "greedy-cancel": [],
    "greedy-truncated": [],
    "greedy-multi": [],
    "greedy-multi-low": [],
    "greedy-stuck": ["lower", "learns"],
    "greedy-stuck-sigma": [],
    "greedy-cured": ["learns"],
    "greedy-unperturbed": ["learns"],
}

_LABELS = {
    "rate": "Theorem 3.2",
    "rate.multi": "The rate of section 4",
    "regret": "Regret, shared theta",
    "regret.closed": "Regret, in closed form",
    "regret.paper-rate": "Regret, at the paper's rate",
    "regret.general": "Regret, any perturbation",
    "regret.multi": "Regret, a theta per arm",
    "warm-start": "Size of the warm start",
    "lower": "Lower bound",
    "lower.small-sigma": "Lower bound, small sigma",
    "lower.small-theta": "Lower bound, small theta",
}

PAPER = Paper(
    id="greedy",
    citation='Kannan et al., "A Smoothed Analysis of the Greedy Algorithm for the Linear '
    'Contextual Bandit Problem"',
    claims=[
        *(claim for module in (single, multi, lower, perturbations) for claim in module.CLAIMS),
        *design.TESTED,
        *errors.TESTED,
    ],
    lemmas=[claim for module in (algebra, design, errors, regret) for claim in module.LEMMAS],
    title="Smoothed greedy",
    note="The paper states only rates. Every constant is ours.",
    labels=_LABELS,
    names=NAMES,
    hypotheses={"smoothed": SMOOTHED, "low-perturbation": LOW_PERTURBATION},
    assumes=[SMOOTHED, Hypothesis("the contexts are left alone", sp.Eq(run.contexts_changed, 0))],
    about=[SMOOTHED],
    options=["agent.warm_start"],
    report=_HEADLINES,
    long_report={"greedy-s1": ["regret"], "greedy-m1": ["regret.multi"]},
    known_false=["control.diversity"],
    controls=["control.diversity"],
    audit_faults={("regret.multi", "direction: K"): "more arms need a longer warm start"},
    search=SEARCH,
)
