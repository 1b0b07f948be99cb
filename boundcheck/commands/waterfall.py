"""Evaluates every line of a chain at one place in one run, to show where its slack arises."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boundcheck.base.isolation import isolated
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.printing import text
from boundcheck.judge.selection import Selected, application, why_unmeasurable
from boundcheck.judge.tracking import Follower, follow, watch
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.run import Block


@dataclass(frozen=True, kw_only=True)
class Waterfall:
    """One claim's chain, at the round and arm of run 0 at which the claim is tightest."""

    claim: str
    lines: list[str]
    round: int | None = None
    values: list[float] = field(default_factory=list)
    factors: list[float | None] = field(default_factory=list)
    """What each step loses: the side that should be larger over the other, if both are positive."""
    remarks: list[str] = field(default_factory=list)
    """Why the claim does not apply to this run, or why its lines have no values."""


def waterfalls(
    claims: Sequence[LoadedClaim], experiment: Experiment, catalogue: Catalogue
) -> list[Waterfall]:
    """The run is played twice: to find each claim's tightest round, and to stop there."""
    parts = [each.part for each in experiment.components]
    with isolated(parts):
        facts = Facts(experiment)
        selected = [application(claim, facts, catalogue) for claim in claims]
    with isolated(parts):
        outcomes = follow(experiment, selected, 0).outcomes
    found: dict[LoadedClaim, Waterfall] = {}
    lines: list[LoadedClaim] = []
    for claim, outcome in zip(claims, outcomes, strict=True):
        own = [replace(claim, observed=line, steps=()) for line in claim.lines]
        remarks, round = list(map(str, outcome.unmet)), None
        if unmeasurable := why_unmeasurable(own, facts):
            remarks.append(unmeasurable)
        elif outcome.tightest:
            round, lines = outcome.tightest.round, lines + own
        elif not remarks:
            remarks.append("its `where` is never met")
        texts, remarks = list(map(text, claim.lines)), list(dict.fromkeys(remarks))
        found[claim] = Waterfall(claim=claim.id, lines=texts, round=round, remarks=remarks)
    with isolated(parts):
        return _with_values(found, lines, Measurer(Facts(experiment)))


def _with_values(
    found: dict[LoadedClaim, Waterfall], lines: Sequence[LoadedClaim], measurer: Measurer
) -> list[Waterfall]:
    stops = [each.round for each in found.values() if each.round]
    unjudged = [Selected(line, None, None, is_measurable=True) for line in lines]
    follower = Follower(measurer, unjudged, curves=False, checks_facts=False)

    def note_the_lines(block: Block) -> None:
        for claim, each in found.items():
            if each.round == block.last_round:
                values = _at_the_tightest_arm(claim, measurer.last_round(claim.vocabulary))
                found[claim] = replace(each, values=values, factors=_factors(claim, values))

    if stops:
        watch(measurer.run.blocks(follower.wanted, stops), [follower.measure, note_the_lines])
    return list(found.values())


def _at_the_tightest_arm(claim: LoadedClaim, scope: Scope) -> list[float]:
    where, *lines = map(np.ravel, np.broadcast_arrays(*map(scope, (claim.where, *claim.lines))))
    excess = (lines[0] - lines[-1]) / np.maximum(np.abs(lines[-1]), np.finfo(float).tiny)
    arm = np.where(where, -excess if claim.relation == ">=" else excess, -np.inf).argmax()
    return [float(line[arm]) for line in lines]


def _factors(claim: LoadedClaim, values: Sequence[float]) -> list[float | None]:
    power = -1 if claim.relation == ">=" else 1
    pairs = itertools.pairwise(values)
    return [(later / line) ** power if min(line, later) > 0 else None for line, later in pairs]
