"""`bound`: a claim's formula and value, with no simulator."""

from collections.abc import Mapping

from boundcheck.claims.claim import Claim
from boundcheck.claims.summary import Bound, describe
from boundcheck.scenarios.catalogue import PaperSources, catalogue_of


def bound(
    claim: str | Claim,
    values: Mapping[str, float] | None = None,
    /,
    *,
    papers: PaperSources = None,
    **more: float,
) -> Bound:
    """Describe a claim. Parameters left out stay symbolic; `lam` may stand for `lambda`."""
    catalogue = catalogue_of(papers)
    found = catalogue.claim(claim) if isinstance(claim, str) else catalogue.attach(claim)
    return describe(found, {**(values or {}), **more}, catalogue.vocabulary)
