"""What an attack pays in each unit, and the bound that the catalogue has for that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from boundcheck.check.measuring import Measurer
from boundcheck.check.plan import parameters_of
from boundcheck.check.selection import Selected, application, names_the_attack
from boundcheck.claims.claim import Claim
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import inputs_of
from boundcheck.claims.judging import beats_trivial, failed_hypothesis
from boundcheck.scenarios.catalogue import Catalogue
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import Array

TOTALS = ("cost", "reward_change", "context_change")


@dataclass(frozen=True, kw_only=True)
class Price:
    """docs/results.md describes each field."""

    total: str
    claim: str | None = None
    provenance: str | None = None
    bound: float | None = None
    applies: bool | None = None
    reason: str | None = None


def prices_of(
    experiment: Experiment, catalogue: Catalogue, totals: Mapping[str, Array], yardstick: str | None
) -> list[Price]:
    """A price for each kind of change that the attack made. `totals` have an entry per run."""
    prices = []
    for total in TOTALS:
        if not totals[total].any():
            continue
        claims = list(_stated_bounds(total, experiment, catalogue))
        if total == "cost" and yardstick:  # it may cover an attack that it does not name
            theorem = catalogue.claim(yardstick)
            claims.insert(0 if theorem in claims else len(claims), theorem)
        found = _judged(total, list(dict.fromkeys(claims)), experiment, catalogue, totals)
        prices.append(min(found, key=lambda price: not price.applies, default=Price(total=total)))
    return prices


def _stated_bounds(total: str, experiment: Experiment, catalogue: Catalogue) -> Iterator[Claim]:
    """The results that name this attack and bound this total of a whole run. A user's go first."""
    for paper in {**catalogue.requested, **catalogue.papers}.values():
        for name, written in paper.written.items():
            if str(written.observed) != total or written.is_step or written.variables:
                continue
            claim = paper.claim(name)
            if bounds_the_total(claim, total) and names_the_attack(claim, experiment):
                yield claim


def bounds_the_total(claim: Claim, total: str) -> bool:
    is_a_bound = claim.relation == "<=" and claim.kind != "rate" and claim.where is sp.true
    is_the_total = claim.vocabulary[total] is claim.vocabulary.core[total]
    return is_a_bound and is_the_total and str(claim.observed) == total


def _judged(
    total: str,
    claims: Sequence[Claim],
    experiment: Experiment,
    catalogue: Catalogue,
    totals: Mapping[str, Array],
) -> Iterator[Price]:
    runs = [Measurer(experiment, index) for index in range(len(totals[total]))] if claims else []
    for claim in claims:
        selected = application(claim, runs[0], catalogue)
        if not selected.is_measurable:
            continue
        core = claim.vocabulary.core
        known = [name for name in totals if claim.vocabulary[name] is core[name]]
        values = [
            {name: totals[name][index] for name in known}
            | {"t": experiment.horizon}
            | parameters_of(claim, run)
            for index, run in enumerate(runs)
        ]
        if inputs_of(claim.bound) <= values[0].keys():
            scopes = [Scope(each.__getitem__) for each in values]
            applies, reason = _applies(selected, catalogue, scopes, set(values[0]))
            yield Price(
                total=total,
                claim=claim.id,
                provenance=claim.provenance,
                bound=float(np.max([scope(claim.bound) for scope in scopes])),
                applies=applies,
                reason=reason,
            )


def _applies(
    selected: Selected, catalogue: Catalogue, scopes: Sequence[Scope], known: set[str]
) -> tuple[bool | None, str | None]:
    """Whether the claim applies to most runs, or None if totals cannot tell; and any caveat."""
    claim = selected.claim
    paper = catalogue.papers[str(claim.paper)].manifest
    if selected.mismatch:
        return False, selected.mismatch
    readable = [each for each in claim.hypotheses if inputs_of(each.condition) <= known]
    failures = [
        next(filter(None, (failed_hypothesis(each, scope) for each in readable)), None)
        for scope in scopes
    ]
    if 2 * sum(map(bool, failures)) > len(scopes):
        return False, next(filter(None, failures))
    if selected.is_known_false or claim.id in [paper.full_id(each.claim) for each in paper.errata]:
        return False, "it has a counterexample"
    if selected.conditions or claim.given or len(readable) < len(claim.hypotheses):
        return None, "that depends on single rounds, which the command check follows"
    if claim.trivial is not None and inputs_of(claim.trivial) <= known:
        beats = [beats_trivial(claim, scope(claim.bound), scope(claim.trivial)) for scope in scopes]
        if 2 * np.sum(beats) < len(scopes):
            return True, "the bound is no better than the trivial one"
    return True, None
