"""A claim agrees with the claims that it names: as a count, and in the linear case."""

from collections.abc import Callable, Iterable, Iterator

from boundcheck.claims.audit.evidence import Evidence, compare
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.terms import ONE, Term, name, node, replaced

Finder = Callable[[str], LoadedClaim]
"""Gives the claim with an id."""
_COUNTS = name("cost"), name("non_target_pulls")


def check_count(
    claim: LoadedClaim, find: Finder, theorems: Iterable[LoadedClaim]
) -> Iterator[Evidence]:
    """For a count with no chain of its own: compare it with theorems from the same premises."""
    if claim.observed not in _COUNTS or claim.relation != "<=":
        return
    premises = {each for each in map(find, claim.rests_on) if not each.is_step}
    if counts := sorted((p for p in premises if p.observed in _COUNTS), key=lambda p: p.id):
        least = node("min", name("T"), *(each.bound for each in counts))
        statement = "the bound is no tighter than the theorems that it rests on"
        yield compare(claim, statement, {"the count": least, "the bound": claim.bound})
        return
    lemmas = {each.id for each in premises} or set(claim.rests_on)
    for theorem in theorems if lemmas else ():
        if theorem.observed in _COUNTS and lemmas <= set(theorem.rests_on):
            fixed = [line for line in theorem.lines if _is_fixed(line, theorem)]
            count = next(iter(fixed), theorem.bound)
            statement = f"the bound is no tighter than the count in the proof of {theorem.id}"
            yield compare(claim, statement, {"the count": count, "the bound": claim.bound})
            return


def _is_fixed(formula: Term, claim: LoadedClaim) -> bool:
    return all(each.is_fixed for each in claim.records_of(formula))


def check_reduction(claim: LoadedClaim, find: Finder) -> Iterator[Evidence]:
    if claim.reduces_to is None:
        return
    linear = find(claim.reduces_to)
    sides = {
        "the bound": replaced(claim.bound, {name("k_mu"): ONE, name("c_mu"): ONE}, node),
        "the linear one": linear.bound,
    }
    yield compare(claim, f"with k_mu = c_mu = 1 the bound is that of {linear.id}", sides, "==")
