"""Rescaling rewards or contexts changes no decision, so it must change both sides alike."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from boundcheck.claims.audit.evidence import Evidence, meets_hypotheses, on_points, sample
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Unit, Vocabulary
from boundcheck.formulas.kinds import has_vectors
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of, names_in, normal
from boundcheck.formulas.terms import ZERO, Term
from boundcheck.formulas.units import degree

_FACTOR = 10.0


@functools.lru_cache(maxsize=1024)
def unit_of_name(name: Name) -> Unit | None:
    """The unit that it declares, or else that of its formula."""
    if name.unit is not None or name.formula is None:
        return name.unit
    return unit_of(name.formula, name.home)


def unit_of(expression: Term, vocabulary: Vocabulary) -> Unit | None:
    """None if a name has no known unit, or if terms of different units are added."""
    units = {name: unit_of_name(vocabulary[name]) for name in names_in(expression)}
    if None in units.values():
        return None
    powers = [
        degree(expression, {name: getattr(unit, what) for name, unit in units.items()})
        for what in Unit._fields
    ]
    return None if None in powers else Unit._make(powers)


def rescalings(claim: LoadedClaim) -> dict[str, dict[str, int]]:
    """For each rescaling, the power of each name. Without a link, scores are mean rewards."""
    units = {n: unit_of_name(claim.vocabulary[n]) or Unit() for n in claim.names}
    powers = {what: {n: getattr(unit, what) for n, unit in units.items()} for what in Unit._fields}
    if not claim.is_about_links:
        scores = powers.pop("scores")
        powers["rewards"] = {n: power + scores[n] for n, power in powers["rewards"].items()}
    if claim.pinned.get("smoothed"):  # its means lie in the unit ball, which fixes the scale
        del powers["contexts"]
    return powers


def check(claim: LoadedClaim) -> Iterator[Evidence]:
    for name in sorted(names_in(claim.statement) - set(claim.constants)):
        if unit_of_name(claim.vocabulary[name]) is None:
            yield Evidence("not checked", f"the unit of {name} is not known")
            return
    if claim.constants:
        yield Evidence("not checked", "its free constants can take any unit")
        return
    for what, powers in rescalings(claim).items():
        evidence = _rescaled(claim, what, powers)
        if evidence.status == "fails" and (fixing := _fixing_the_unit(claim, powers)):
            evidence = Evidence("not checked", f"the hypothesis {fixing} fixes the unit of {what}")
        yield replace(evidence, key=what)


def _rescaled(claim: LoadedClaim, what: str, powers: Mapping[str, int]) -> Evidence:
    statement = f"rescaling {what} changes both sides alike"
    if degree(claim.statement, powers) is not None:
        return Evidence("shown symbolically", statement)
    if has_vectors(claim.statement):
        return Evidence("not checked", "its form does not show the units of its vectors")
    before, names, scaled = sample(claim), inputs_of(claim.statement), {}
    for name in names:
        power = degree(name, powers) if isinstance(name, Term) else powers[name]
        if power is None:
            return Evidence(
                "fails", statement, fault=f"{text(name)} mixes terms of different units"
            )
        scaled[name] = before.lookup(name) * _FACTOR ** float(power)
    after = before.changing(scaled)
    with np.errstate(all="ignore"):
        left, right = (after(side) / before(side) for side in (claim.observed, claim.bound))
    sides = {f"scaled by {_FACTOR:g}, the left side's factor": left, "the bound's": right}
    return on_points(statement, sides, "==", before, names, meets_hypotheses(claim, before))


def _fixing_the_unit(claim: LoadedClaim, powers: Mapping[str, int]) -> str | None:
    """Under L <= 1, say, a bound may rightly leave L out."""
    for hypothesis in claim.hypotheses:
        sides = hypothesis.comparison.args
        has_a_number = any(not names_in(side) and normal(side) is not ZERO for side in sides)
        if has_a_number and any(degree(side, powers) != 0 for side in sides):
            return text(hypothesis.comparison)
    return None
