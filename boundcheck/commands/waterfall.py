"""Evaluates every line of a chain at one place in one run, to show where its slack arises."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from boundcheck.base.isolation import isolated
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.printing import text
from boundcheck.formulas.terms import Term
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
    scenario: str
    lines: list[str]
    round: int | None = None
    values: list[float] = field(default_factory=list)
    factors: list[float | None] = field(default_factory=list)
    """What each step loses: the side that should be larger over the other, if both are positive."""
    largest: int | None = None
    """The step with the largest factor, counted from 1, if any loses something."""
    replay: str | None = None
    """In a report, the command that gives it again."""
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
        if claim.shaped_sides:
            remarks.append("its lines are vectors or matrices, so no step loses a factor")
        elif unmeasurable := why_unmeasurable(own, facts):
            remarks.append(unmeasurable)
        elif outcome.tightest:
            round, lines = outcome.tightest.round, lines + own
        elif not remarks:
            remarks.append("its `where` is never met")
        texts, remarks = list(map(text, claim.lines)), list(dict.fromkeys(remarks))
        found[claim] = Waterfall(
            claim=claim.id,
            scenario=experiment.scenario.name,
            lines=texts,
            round=round,
            remarks=remarks,
        )

    def note(claim: LoadedClaim, scope: Scope) -> None:
        values = at_the_tightest_arm(claim, scope, claim.lines)
        factors = _factors(claim, values)
        losses = {step: x for step, x in enumerate(factors, 1) if x and x > 1 + ROUNDING}
        largest = max(losses, key=losses.__getitem__, default=None)
        found[claim] = replace(found[claim], values=values, factors=factors, largest=largest)

    stops = [(x.round, claim, partial(note, claim)) for claim, x in found.items() if x.round]
    if stops:
        with isolated(parts):
            stop_in(Facts(experiment), lines, stops)
    return list(found.values())


def stop_in(
    facts: Facts,
    measured: Sequence[LoadedClaim],
    stops: Sequence[tuple[int, LoadedClaim, Callable[[Scope], None]]],
) -> None:
    """Play the run. In each stop's round, its function is given the values of its claim's names."""
    measurer = Measurer(facts)
    unjudged = [Selected(claim, None, None, is_measurable=True) for claim in measured]
    follower = Follower(measurer, unjudged, curves=False, checks_facts=False)

    def visit(block: Block) -> None:
        for round, claim, note in stops:
            if round == block.last_round:
                note(measurer.last_round(claim.vocabulary))

    rounds = [round for round, _, _ in stops]
    blocks = measurer.run.blocks(follower.wanted, rounds, longest=follower.longest_block)
    watch(blocks, [follower.measure, visit])


def at_the_tightest_arm(claim: LoadedClaim, scope: Scope, terms: Sequence[Term]) -> list[float]:
    formulas = claim.where, claim.observed, claim.bound, *terms
    where, observed, bound, *values = map(np.ravel, np.broadcast_arrays(*map(scope, formulas)))
    excess = (observed - bound) / np.maximum(np.abs(bound), np.finfo(float).tiny)
    arm = np.where(where > 0, -excess if claim.relation == ">=" else excess, -np.inf).argmax()
    return [float(each[arm]) for each in values]


def _factors(claim: LoadedClaim, values: Sequence[float]) -> list[float | None]:
    power = -1 if claim.relation == ">=" else 1
    pairs = itertools.pairwise(values)
    return [(later / line) ** power if min(line, later) > 0 else None for line, later in pairs]
