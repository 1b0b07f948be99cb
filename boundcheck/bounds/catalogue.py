"""Every built-in claim, by id."""

from boundcheck.bounds.claim import Claim
from boundcheck.bounds.poisoning import agent_links, attack_links, black_box, white_box
from boundcheck.errors import InputError, suggestion

CLAIMS: dict[str, Claim] = {
    claim.id: claim
    for module in (white_box, black_box, agent_links, attack_links)
    for claim in module.CLAIMS
}

FALSE_ALMOST_EVERYWHERE = {white_box.THM1_PULLS.id}
"""Checked only on request, and never an unexpected refutation."""


def built_in_claim(claim_id: str) -> Claim:
    if claim_id.lower() not in CLAIMS:
        hint = suggestion(claim_id if "." in claim_id else f"poisoning.{claim_id}", CLAIMS)
        raise InputError(f"unknown claim {claim_id!r}; {hint}")
    return CLAIMS[claim_id.lower()]
