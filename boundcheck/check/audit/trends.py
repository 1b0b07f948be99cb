"""A bound has the growth rate that is stated for it, and loosens as the problem gets harder."""

from collections.abc import Iterator

import sympy as sp

from boundcheck.bounds.claim import Claim
from boundcheck.bounds.expressions import names_in, text
from boundcheck.bounds.growth import growth
from boundcheck.bounds.symbols import K, T, alpha, delta, run
from boundcheck.check.audit.evidence import Evidence, meets_hypotheses, on_points, sample

_HARDER = {T: 2 * T, delta: delta / 2, K: K + 1, alpha: alpha / 2}
_NORMS = {"norm", "attacker_norm"}


def check_growth(claim: Claim) -> Iterator[Evidence]:
    if claim.growth is None:
        return
    stated, derived = growth(claim.growth), growth(claim.bound)
    statement = f"the bound grows as {stated or text(claim.growth)}"
    if stated is None or derived is None:
        yield Evidence("not checked", f"{statement}: only powers of T and of its logs are derived")
    elif stated == derived:
        yield Evidence("shown symbolically", statement)
    else:
        yield Evidence("fails", f"{statement}: its formula is {derived}")


def check_direction(claim: Claim) -> Iterator[Evidence]:
    before, names = sample(claim), names_in(claim.bound)
    for parameter in _with_a_right_way(claim):
        if parameter.name not in names:
            continue
        after = before.changing({parameter.name: before(_HARDER[parameter])})
        harder = text(_HARDER[parameter])
        sides = [("the bound", before(claim.bound)), (f"at {harder} it", after(claim.bound))]
        yield on_points(
            f"the bound is no tighter at {harder}",
            dict(sides if claim.relation == "<=" else reversed(sides)),
            "<=",
            before,
            names,
            meets_hypotheses(claim, before) & meets_hypotheses(claim, after),
        )


def _with_a_right_way(claim: Claim) -> list[sp.Symbol]:
    """More confidence costs any claim something. The others cost totals and confidence widths."""
    if claim.relation == "==" or "delta" in names_in(claim.observed):
        return []
    is_width = bool(names_in(claim.bound) & _NORMS)
    if claim.relation == "<=" and (is_width or claim.observed in (run.cost, run.non_target_pulls)):
        return [T, delta, K, alpha]
    return [T, delta, K] if claim.relation == "<=" and claim.observed == run.regret else [delta]
