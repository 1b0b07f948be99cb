"""Rescaling rewards or contexts changes no decision, so it must change both sides alike."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from boundcheck.claims.audit.evidence import Evidence, meets_hypotheses, on_points, sample
from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import (
    Largest,
    Operator,
    Running,
    inputs_of,
    names_in,
    text,
    unfolded,
)
from boundcheck.claims.names import Name, Unit, Vocabulary

_FACTOR = 10.0
_L, _S, _R, _SLOPE = sp.symbols("L S R k_mu")
_USUAL_SIZES = (_SLOPE * _L * _S + _R, _L * _S, _L)  # of a reward, a score and a context


@functools.lru_cache(maxsize=1024)
def unit_of_name(name: Name) -> Unit | None:
    """The unit that it declares, or else that of its formula."""
    if name.unit is not None or name.formula is None:
        return name.unit
    return unit_of(name.formula, name.home)


def unit_of(expression: sp.Expr, vocabulary: Vocabulary) -> Unit | None:
    """None if a name has no known unit, or if terms of different units are added."""
    units = {name: unit_of_name(vocabulary[name]) for name in names_in(expression)}
    if None in units.values():
        return None
    powers = [
        _power(unfolded(expression), {name: getattr(unit, what) for name, unit in units.items()})
        for what in Unit._fields
    ]
    return None if None in powers else Unit._make(powers)


def usual_size(claim: Claim) -> sp.Expr:
    """A magnitude in the unit of the left side, so that rounding is judged in that unit."""
    unit = None if claim.constants else unit_of(claim.observed, claim.vocabulary)
    if unit is None:
        return sp.Min(1, _L * _S)
    return sp.Mul(*(size**power for size, power in zip(_USUAL_SIZES, unit, strict=True)))


def rescalings(claim: Claim) -> dict[str, dict[str, int]]:
    """For each rescaling, the power of each name. Without a link, scores are mean rewards."""
    units = {n: unit_of_name(claim.vocabulary[n]) or Unit() for n in claim.names}
    powers = {what: {n: getattr(unit, what) for n, unit in units.items()} for what in Unit._fields}
    if not claim.is_about_links:
        scores = powers.pop("scores")
        powers["rewards"] = {n: power + scores[n] for n, power in powers["rewards"].items()}
    if claim.pinned.get("smoothed"):  # its means lie in the unit ball, which fixes the scale
        del powers["contexts"]
    return powers


def check(claim: Claim) -> Iterator[Evidence]:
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


def _rescaled(claim: Claim, what: str, powers: Mapping[str, int]) -> Evidence:
    statement = f"rescaling {what} changes both sides alike"
    if _power(unfolded(claim.observed) - unfolded(claim.bound), powers) is not None:
        return Evidence("shown symbolically", statement)
    before, names, scaled = sample(claim), inputs_of(claim.statement), {}
    for name in names:
        power = _power(unfolded(name.node), powers) if isinstance(name, Running) else powers[name]
        if power is None:
            return Evidence("fails", f"{statement}: {name} mixes terms of different units")
        scaled[name] = before.lookup(name) * _FACTOR ** float(power)
    after = before.changing(scaled)
    with np.errstate(all="ignore"):
        left, right = (after(side) / before(side) for side in (claim.observed, claim.bound))
    sides = {f"scaled by {_FACTOR:g}, the left side's factor": left, "the bound's": right}
    return on_points(statement, sides, "==", before, names, meets_hypotheses(claim, before))


def _power(node: sp.Expr, powers: Mapping[str, int]) -> sp.Expr | None:
    """The degree in which the formula is homogeneous, if its structure shows that it is."""
    if node.is_Atom:
        return sp.S(powers.get(node.name, 0) if type(node) is sp.Symbol else 0)
    if isinstance(node, Operator):
        return _power(node.operand, powers)
    if isinstance(node, Largest):  # of a count
        return sp.S.Zero if _power(node.args[0].expr, powers) == 0 else None
    if isinstance(node, sp.Sum | sp.Integral):  # over a count, or a standard normal
        is_plain = all(_power(limit, powers) == 0 for limit in node.limits[0][1:])
        return _power(node.function, powers) if is_plain else None
    if isinstance(node, sp.Piecewise):
        tests = [_power(sp.Tuple(*test.args), powers) for test in node.atoms(Relational)]
        if None in tests:
            return None
        node = sp.Tuple(*(case.expr for case in node.args))
    inner = [_power(argument, powers) for argument in node.args]
    if None in inner:
        return None
    if isinstance(node, sp.Mul):
        return sp.Add(*inner)
    if isinstance(node, sp.Pow) and node.exp.is_Number:
        return inner[0] * sp.nsimplify(node.exp)
    if isinstance(node, sp.Add | sp.Min | sp.Max | sp.Abs | sp.Tuple):
        unlike = {power for power, term in zip(inner, node.args, strict=True) if term != 0}
        return unlike.pop() if len(unlike) == 1 else None
    return None if any(inner) else sp.S.Zero


def _fixing_the_unit(claim: Claim, powers: Mapping[str, int]) -> str | None:
    """Under L <= 1, say, a bound may rightly leave L out."""
    for hypothesis in claim.hypotheses:
        sides = hypothesis.condition.args
        has_a_number = any(side.is_number and side != 0 for side in sides)
        if has_a_number and any(_power(unfolded(side), powers) != 0 for side in sides):
            return text(hypothesis.condition)
    return None
