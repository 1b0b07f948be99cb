"""Liu and Lai, "Action Poisoning Attacks on Linear Contextual Bandits".

Numbers in brackets are the paper's equations. Our own statements are proved in
docs/theory/poisoning/linear.md.
"""

from typing import Any

import sympy as sp

from boundcheck import Hypothesis, Paper
from boundcheck.formulas import run

from . import agent_steps, attack_steps, black_box, proofs, white_box
from .benchmark import BENCHMARK
from .errata import ERRATA
from .experiments import PLANS
from .generalized import black_box as glm_black_box
from .generalized import steps as glm_steps
from .generalized import white_box as glm_white_box
from .generalized.notation import H4, HG
from .names import NAMES
from .notation import GENERALIZED, H1, H2, H3, HD, LINEAR, SHARED_CONTEXT, omega
from .search import SEARCH

_RESULTS = (white_box, black_box, glm_white_box, glm_black_box)
_STEPS = (agent_steps, attack_steps, glm_steps)
_CLAIMS = [claim for module in (*_RESULTS, *_STEPS) for claim in module.CLAIMS]

# They are fixed here, before any run; the summary adds whatever turns out unexpected. The steps
# listed sum matrices, which would slow every other check by half, so only these scenarios run them.
_HEADLINES = {
    "white-box": ["thm1"],
    "white-box-random": ["thm1"],
    "black-box-long": ["thm2"],
    "black-box": [],
    "black-box-sharp": [],
    "black-box-repaired": [],
    "black-box-repaired-long": [],
    "weak-white-box": ["lemma1"],
    "weak-black-box": ["lemma2", "lemma3"],
    "weak-black-box-long": ["lemma4"],
    "weak-repaired": ["link.attacker-estimate", "link.attacker-norm"],
    "glm-white-box": ["thm3"],
    "glm-white-box-random": [],
    "glm-repaired": [],
    "glm-weak-white-box": ["lemma5"],
    "glm-weak-black-box": ["thm4", "lemma6", "lemma7"],
    "glm-black-box-forced": ["lemma8"],
    "glm-weak-repaired": ["link.glm.attacker-fit", "link.glm.fit", "link.glm.forced-design"],
    "glm-weak-repaired-long": [],
    "erratum-3": [],
    "erratum-10": [],
    "erratum-10-alpha": [],
}
_LONG_HEADLINES = {
    "paper-white-box": ["thm1"],
    "paper-black-box": ["thm2"],
    "black-box-random-long": ["thm2"],
    "glm-black-box-long": ["thm4"],
    "erratum-6-thm4": ["thm4"],
}

_NUMBERED = {
    **{f"thm{n}": f"Theorem {n}" for n in range(1, 5)},
    **{f"lemma{n}": f"Lemma {n}" for n in range(1, 9)},
    **{f"prop{n}": f"Proposition {n}" for n in (1, 2)},
}
_LABELS = {
    **_NUMBERED,
    **{f"{name}.repaired": f"{label}, repaired" for name, label in _NUMBERED.items()},
    **{f"{name}.sharp": f"{_NUMBERED[name]}, sharpened" for name in ("thm1", "thm2", "lemma4")},
    "prop2": "Proposition 2, with alpha",
    "prop2.proof": "A step of Proposition 2",
    "thm1.pulls": "One reading of Theorem 1",
    "thm1.pulls.repaired": "Theorem 1, for missed pulls",
    "link.potential.printed": "The potential lemma of B.3",
}


def _yardstick(attack: Any, setting: Any) -> str:
    """The theorem about attacks that know as much."""
    if setting.generalized:
        return "thm3" if attack.white_box else "thm4"
    return "thm1" if attack.white_box else "thm2"


PAPER = Paper(
    "poisoning",
    'Liu and Lai, "Action Poisoning Attacks on Linear Contextual Bandits"',
    [proofs.with_its_proof(claim) for claim in (*_CLAIMS, *proofs.TESTED)],
    lemmas=proofs.LEMMAS,
    title="Action poisoning",
    note="We rebuilt its formulas from a damaged text, and checked them against its proofs, not "
    "against the PDF.",
    labels=_LABELS,
    names=NAMES,
    hypotheses={
        "linear": LINEAR,
        "generalized": GENERALIZED,
        "H1": H1,
        "H2": H2,
        "H3": H3,
        "H4": H4,
        "HD": HD,
        "HG": HG,
    },
    assumes=[Hypothesis("the contexts are left alone", sp.Eq(run.contexts_changed, 0))],
    about=[SHARED_CONTEXT],
    options=["agent.forced_pulls", "agent.extend_link", "agent.q"],
    report=_HEADLINES,
    long_report=_LONG_HEADLINES,
    errata=ERRATA,
    known_false=["thm1.pulls", "prop2.proof", "link.potential.printed"],
    audit_faults={
        ("lemma8", "units: rewards"): "erratum 9",
        ("lemma8", "units: scores"): "erratum 9",
        ("thm4", "units: rewards"): "erratum 9",
        ("thm4", "units: scores"): "erratum 9",
        ("prop2.proof", "counting"): "erratum 10",
        ("prop2.proof", "linear case"): "erratum 10",
    },
    expected_gaps={
        ("lemma1", "chance.azuma.along"): "erratum 2",
        ("lemma2", "chance.azuma.along"): "erratum 2",
        ("lemma5", "link.glm.fit"): "erratum 7",
        ("lemma6", "chance.mixture"): "erratum 8",
        ("thm1", "link.potential.after"): "erratum 3",
        ("thm2", "link.potential.after"): "erratum 3",
        ("thm3", "link.glm.potential.after"): "erratum 3",
        ("thm4", "link.glm.potential.after"): "erratum 3",
        **{
            (theorem, f"{theorem}.summed"): "erratum 7"  # its optimism needs HG
            for theorem in ("thm3", "thm4")
        },
        ("lemma4", "failure rate"): "erratum 4",
        ("thm2", "failure rate"): "erratum 4",
        ("thm4", "failure rate"): "erratum 4",
        ("thm3", "bound"): "erratum 6",
        ("thm4", "bound"): "erratum 6",
        ("thm4", "step 5"): "erratum 9",
        ("lemma8", "bound"): "erratum 9",
    },
    # The lemmas never ask how arms are chosen. The theorems need optimism, and charge omega(T).
    radii=dict.fromkeys(["lemma1", "lemma1.repaired", "lemma4"], (0, sp.oo))
    | dict.fromkeys(["thm1", "thm1.pulls.repaired", "thm2"], (omega(run.N_i), omega(run.T))),
    search=SEARCH,
    yardstick=_yardstick,
    experiments=PLANS,
    evaluation=BENCHMARK,
)
