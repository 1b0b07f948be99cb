"""What the released names, fields and JSON say about our first two papers.

This is the only part of the engine that names a paper.
"""

from dataclasses import replace

import sympy as sp

from boundcheck.claims.claim import Model
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name
from boundcheck.formulas.symbolic import term_of

RELEASED_PAPERS = ("poisoning", "greedy")
"""Any claim can use their names, and their claims are checked on any scenario by default."""

ALIASES = {
    "odds": Name(
        "per arm: the released name of play_probability", "play_probability", about_attack=True
    ),
}

LOW_PERTURBATION = "greedy.low-perturbation"
"""The hypothesis behind a check's key `low_perturbation`."""
REGIME = "the paper's low-perturbation regime, sigma <= 1/sqrt(d log(T K d/delta))"

_per_arm, _link, _forced, _smoothed = sp.symbols("context_per_arm has_link J smoothed")
_MODELS: dict[Model, list[sp.Basic]] = {
    "linear": [sp.Eq(_per_arm, 0), sp.Eq(_link, 0), sp.Eq(_forced, 0)],
    "generalized": [sp.Eq(_per_arm, 0), _link + _forced >= 1],
    "smoothed": [sp.Eq(_smoothed, 1)],
}


def modernised(claim: LoadedClaim, is_of_a_paper: bool) -> LoadedClaim:
    """Turn a claim's `model` into hypotheses, or name the model that its hypotheses amount to."""
    stated = {hypothesis.comparison for hypothesis in claim.hypotheses}
    if not is_of_a_paper and ".link." in claim.id:
        claim = replace(claim, is_step=True)
    if claim.model is None:
        models = (
            model for model, conditions in _MODELS.items() if stated >= {*map(term_of, conditions)}
        )
        return replace(claim, model=next(models, None))
    missing = [
        Hypothesis(f"that the model is {claim.model}", condition, selects=True)
        for condition in _MODELS[claim.model]
        if term_of(condition) not in stated
    ]
    if claim.model == "generalized" and missing:  # its agent has no ridge
        claim = replace(claim, best_case={"norm": 1 / sp.sqrt(sp.Symbol("T")), **claim.best_case})
    return replace(claim, hypotheses=[*claim.hypotheses, *missing])
