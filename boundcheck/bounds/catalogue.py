"""Every built-in claim, by id."""

from boundcheck.bounds.generalized import black_box as glm_black_box
from boundcheck.bounds.generalized import links as glm_links
from boundcheck.bounds.generalized import white_box as glm_white_box
from boundcheck.bounds.greedy import lower, multi, perturbations, single
from boundcheck.bounds.poisoning import agent_links, attack_links, black_box, white_box
from boundcheck.claims.claim import Claim
from boundcheck.errors import InputError, suggestion

_RESULTS = (white_box, black_box, glm_white_box, glm_black_box)
_LINKS = (agent_links, attack_links, glm_links)
_GREEDY = (single, multi, lower, perturbations)
CLAIMS: dict[str, Claim] = {
    claim.id: claim for module in (*_RESULTS, *_LINKS, *_GREEDY) for claim in module.CLAIMS
}

KNOWN_FALSE = {
    claim.id
    for claim in (
        white_box.THM1_PULLS,
        glm_white_box.PROP2_PROOF,
        agent_links.PRINTED_POTENTIAL,
        perturbations.RESTATED_DIVERSITY,
    )
}
"""False on ordinary instances: checked only on request, and never an unexpected refutation."""

OPTIONS = {
    "poisoning": {"agent.forced_pulls", "agent.extend_link", "agent.q"},
    "greedy": {"agent.warm_start"},
}
"""The options that each paper's claims take into account. Under any other they do not apply."""


def built_in_claim(claim_id: str) -> Claim:
    if claim_id.lower() not in CLAIMS:
        hint = suggestion(claim_id if "." in claim_id else f"poisoning.{claim_id}", CLAIMS)
        raise InputError(f"unknown claim {claim_id!r}; {hint}")
    return CLAIMS[claim_id.lower()]
