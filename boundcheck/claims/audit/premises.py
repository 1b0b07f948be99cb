"""A claim agrees with the claims that it names: in failure rate, and in the linear case."""

from collections.abc import Callable, Iterator

import sympy as sp

from boundcheck.claims.audit.evidence import Evidence, compare
from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import text, unfolded

Finder = Callable[[str], Claim]
"""Gives the claim with an id."""


def check_failure(claim: Claim, find: Finder) -> Iterator[Evidence]:
    """The union bound over its premises, and over what its own proof spends."""
    events = _events_of_proof(claim, find)
    if claim.failure is None or not events:
        return
    total = sp.factor(sp.Add(*events.values()))
    statement = f"the failure rate {text(claim.failure)} covers its proof's {text(total)}"
    yield compare(claim, statement, {"the sum": total, "the stated rate": claim.failure})


def _events_of_proof(claim: Claim, find: Finder) -> dict[Claim, sp.Expr]:
    """Each way in which the proof can fail, counted once, with its probability."""
    events = {claim: claim.spends} if claim.spends else {}
    for premise in map(find, claim.rests_on):
        events |= _events_of_premise(premise, find)
    return events


def _events_of_premise(premise: Claim, find: Finder) -> dict[Claim, sp.Expr]:
    if premise.failure and not premise.spends:  # its proof is not itemised: take its word
        return {premise: premise.failure}
    events = _events_of_proof(premise, find)
    for condition in premise.given:
        events |= _events_of_premise(condition, find)
    return events


def check_reduction(claim: Claim, find: Finder) -> Iterator[Evidence]:
    if claim.reduces_to is None:
        return
    linear = find(claim.reduces_to)
    sides = {
        "the bound": unfolded(claim.bound).subs(dict.fromkeys(sp.symbols("k_mu c_mu"), 1)),
        "the linear one": linear.bound,
    }
    yield compare(claim, f"with k_mu = c_mu = 1 the bound is that of {linear.id}", sides, "==")
