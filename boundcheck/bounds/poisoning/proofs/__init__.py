"""The proofs of the paper's results and of our repairs, as `boundcheck proof` checks them."""

from dataclasses import replace

from boundcheck import Claim

from . import (
    attackers,
    bias,
    estimates,
    from_the_toolbox,
    linked,
    printed,
    regressions,
    repaired,
    scores,
    summed_steps,
    surprises,
    two_cases,
)

_PROVED = [
    claim
    for module in (printed, repaired, scores, estimates, linked, attackers, bias)
    for claim in module.PROOFS
]
_RESULTS: dict[str, Claim] = {claim.id: claim for claim in _PROVED if not claim.is_step}

TESTED = [
    claim
    for module in (summed_steps, from_the_toolbox, surprises, scores, estimates, attackers, bias)
    for claim in module.TESTED
]
"""The steps that only these proofs need, and that every check tests."""
LEMMAS = [
    *(claim for claim in _PROVED if claim.is_step),
    *two_cases.LEMMAS,
    *from_the_toolbox.LEMMAS,
    *regressions.LEMMAS,
    *surprises.LEMMAS,
]


def with_its_proof(claim: Claim) -> Claim:
    """A result gains its chain, and so does each result that a step is given."""
    if claim.id in _RESULTS or not claim.given:
        return _RESULTS.get(claim.id, claim)
    return replace(claim, given=list(map(with_its_proof, claim.given)))
