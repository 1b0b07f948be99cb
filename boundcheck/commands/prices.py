"""What an attack pays in each unit, and the bound that the catalogue has for that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.refutations import counterexample
from boundcheck.formulas import terms
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.structure import inputs_of
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import TRUE
from boundcheck.judge.applicability import forecast
from boundcheck.judge.plan import parameters_of
from boundcheck.judge.selection import Selected, application, names_the_attack
from boundcheck.measure.facts import Facts
from boundcheck.scenarios.experiment import Experiment
from boundcheck.sim.parts import Array

TOTALS = ("cost", "reward_change", "context_change")
Values = Sequence[Mapping[str, float]]
"""What is known of each run."""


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
        claims = list(stated_bounds(total, experiment, catalogue))
        if total == "cost" and yardstick:  # it may cover an attack that it does not name
            theorem = catalogue.claim(yardstick)
            claims.insert(0 if theorem in claims else len(claims), theorem)
        found = _judged(total, list(dict.fromkeys(claims)), experiment, catalogue, totals)
        prices.append(min(found, key=lambda price: not price.applies, default=Price(total=total)))
    return prices


def against_theorem(
    theorem: Selected,
    experiment: Experiment,
    catalogue: Catalogue,
    parameters: Values,
    totals: Mapping[str, Array],
) -> tuple[float | None, list[str]]:
    """The largest cost/bound over runs, and why the theorem may be only a yardstick."""
    values = _known_of_runs(theorem.claim, experiment, parameters, totals)
    bounds, ratio = _bounds_on(theorem.claim, values), None
    if bounds is not None and (bounds > 0).all():
        ratio = float((totals["cost"] / bounds).max())
    return ratio, _standing(theorem, catalogue, values)[1]


def stated_bounds(
    total: str, experiment: Experiment, catalogue: Catalogue
) -> Iterator[LoadedClaim]:
    """The results that name this attack and bound this total of a whole run. A user's go first."""
    for paper in {**catalogue.requested, **catalogue.papers}.values():
        for name, written in paper.written.items():
            if (
                term_of(written.observed) is not terms.name(total)
                or written.is_step
                or written.variables
            ):
                continue
            claim = paper.claim(name)
            if bounds_the_total(claim, total) and names_the_attack(claim, experiment):
                yield claim


def bounds_the_total(claim: LoadedClaim, total: str) -> bool:
    is_a_bound = claim.relation == "<=" and claim.kind != "rate" and claim.where is TRUE
    is_the_total = claim.vocabulary[total] is claim.vocabulary.core[total]
    return is_a_bound and is_the_total and claim.observed is terms.name(total)


def _judged(
    total: str,
    claims: Sequence[LoadedClaim],
    experiment: Experiment,
    catalogue: Catalogue,
    totals: Mapping[str, Array],
) -> Iterator[Price]:
    runs = [Facts(experiment, index) for index in range(len(totals[total]))] if claims else []
    for claim in claims:
        selected = application(claim, runs[0], catalogue)
        if not selected.is_measurable:
            continue
        parameters = [parameters_of(claim, run) for run in runs]
        values = _known_of_runs(claim, experiment, parameters, totals)
        if (bounds := _bounds_on(claim, values)) is not None:
            applies, reasons = _standing(selected, catalogue, values)
            yield Price(
                total=total,
                claim=claim.id,
                provenance=claim.provenance,
                bound=float(bounds.max()),
                applies=applies,
                reason=next(iter(reasons), None),
            )


def _known_of_runs(
    claim: LoadedClaim, experiment: Experiment, parameters: Values, totals: Mapping[str, Array]
) -> Values:
    """Each run's parameters, and those of its totals that mean the same to the claim."""
    known = [name for name in totals if claim.vocabulary[name] is claim.vocabulary.core[name]]
    return [
        {**{name: totals[name][index] for name in known}, "t": experiment.horizon, **own}
        for index, own in enumerate(parameters)
    ]


def _bounds_on(claim: LoadedClaim, values: Values) -> Array | None:
    """Each run's bound, unless that depends on single rounds."""
    if not inputs_of(claim.bound) <= values[0].keys():
        return None
    return np.array([Scope(each.__getitem__)(claim.bound) for each in values])


def _standing(
    selected: Selected, catalogue: Catalogue, values: Values
) -> tuple[bool | None, list[str]]:
    """Whether the bound applies, or None if totals cannot tell; and its caveats, gravest first."""
    found, scenario = forecast(selected, values), counterexample(selected.claim, catalogue)
    caveats = list(found.failures)
    if scenario:
        caveats.append(f"it has a counterexample, {scenario}")
    if found.applies is None:
        caveats.append("whether it applies depends on single rounds, which `check` follows")
    if found.is_vacuous:
        caveats.append("the bound is no better than the trivial one")
    return False if scenario else found.applies, caveats
