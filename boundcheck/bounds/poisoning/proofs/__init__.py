"""The proofs of the theorems from their lemmas, as chains that `boundcheck proof` checks."""

from . import estimates, from_the_toolbox, printed, repaired, summed_steps, two_cases

TESTED = (*summed_steps.CLAIMS, *from_the_toolbox.TESTED, *estimates.TESTED)
"""The steps that only these proofs need, and that runs test."""
_PROVED = [*printed.PROOFS, *repaired.PROOFS]
RESULTS = {claim.id: claim for claim in _PROVED if not claim.is_step}
"""The paper's results and our repairs, each with its chain."""
LEMMAS = [
    *(claim for claim in _PROVED if claim.is_step),
    *two_cases.LEMMAS,
    *from_the_toolbox.LEMMAS,
    *estimates.LEMMAS,
]
