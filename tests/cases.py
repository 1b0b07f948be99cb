"""Instances and small helpers that several test files share."""

import contextlib
from pathlib import Path

import numpy as np

from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.catalogue.preparing import prepare
from boundcheck.measure.facts import Facts, Undefined
from boundcheck.scenarios.link_formula import link_formula
from boundcheck.sim import links
from boundcheck.sim.run import Run

ROOT = Path(__file__).parent.parent
CATALOGUE = Catalogue()
LEMMAS = [name for name, paper in CATALOGUE.ids.items() if paper.is_a_lemma(name)]
CLAIMS = {name: CATALOGUE.claim(name) for name in CATALOGUE.ids if name not in LEMMAS}
KNOWN_FALSE = {name for paper in CATALOGUE.papers.values() for name in paper.known_false}
BUILT_IN = list(CATALOGUE.scenarios)
NAMES = CATALOGUE.vocabulary.public

ONE_CONTEXT = {"kind": "finite", "contexts": [[1.0]], "theta": [[1.0], [0.1], [0.9]], "noise": 0.1}
THREE_CONTEXTS = {
    "kind": "finite",
    "contexts": [[0.96, 0.28], [0.28, 0.96], [0.7, 0.7]],
    "theta": [[0.7, 0.1], [0.1, 0.1], [0.7, 0.7]],
    "noise": 0.1,
}
GLM_AGENT = {"kind": "ucb-glm", "forced_pulls": 12}


def scenario(environment=ONE_CONTEXT, attack="white-box", alpha=0.4, agent=None, **top):
    return {
        "horizon": 300,
        "runs": 1,
        "environment": environment,
        "agent": agent or {},
        "attack": {"kind": attack, "alpha": alpha},
    } | top


def parameters_of(experiment, index=0):
    """Every parameter and fact that the run has."""
    facts, values = Facts(experiment, index), {}
    for spelling, name in NAMES.items():
        with contextlib.suppress(Undefined):
            if name.is_fixed:
                values[spelling] = facts.value(name)
    return values


def FormulaLink(source, low, high):
    return links.FormulaLink(link_formula(source), low, high)


def traced(source, index=0, **options):
    """The run, and its whole trace as a dict of arrays."""
    run = Run(prepare(source, **options), index)
    blocks = list(run.blocks({"rounds", "agent", "attacker"}))
    trace = {
        field: np.concatenate([getattr(block.trace, field) for block in blocks], axis=-1)
        for field in blocks[0].trace._fields
        if field != "watcher"
    }
    return run, trace | {"contexts": np.concatenate([block.contexts for block in blocks])}
