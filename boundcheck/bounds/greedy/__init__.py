"""Greedy under smoothed contexts (Kannan et al.).

The paper gives the two rates. Every constant is ours; docs/greedy.md has the labels and the proofs.
"""

import sympy as sp

from boundcheck import Hypothesis, Paper
from boundcheck.formulas import run

from . import algebra, lower, multi, perturbations, single
from .names import NAMES
from .notation import LOW_PERTURBATION, SMOOTHED
from .search import SEARCH

# They are fixed here, before any run; the summary adds whatever turns out unexpected.
_HEADLINES = {
    "greedy-s1": ["regret"],
    "greedy-m1": ["regret.multi"],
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

PAPER = Paper(
    id="greedy",
    citation='Kannan et al., "A Smoothed Analysis of the Greedy Algorithm for the Linear '
    'Contextual Bandit Problem"',
    claims=[claim for module in (single, multi, lower, perturbations) for claim in module.CLAIMS],
    lemmas=algebra.LEMMAS,
    title="Smoothed greedy",
    names=NAMES,
    hypotheses={"low-perturbation": LOW_PERTURBATION},
    assumes=[SMOOTHED, Hypothesis("the contexts are left alone", sp.Eq(run.contexts_changed, 0))],
    about=[SMOOTHED],
    options=["agent.warm_start"],
    report=_HEADLINES,
    known_false=["control.diversity"],
    audit_faults={("regret.multi", "direction: K"): "more arms need a longer warm start"},
    search=SEARCH,
)
