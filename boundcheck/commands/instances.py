"""What a reader needs to check a counterexample by hand: its scenario, and the bound's terms."""

import math
from dataclasses import dataclass, field
from typing import Any

from boundcheck.base.isolation import isolated
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.waterfall import at_the_tightest_arm, stop_in
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.kinds import is_a_number
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of, names_in
from boundcheck.formulas.terms import Term, name, subterms
from boundcheck.judge.selection import why_unmeasurable
from boundcheck.judge.verdicts import Result
from boundcheck.measure.facts import Facts
from boundcheck.measure.parameters import parameters_on
from boundcheck.scenarios.experiment import Experiment
from boundcheck.scenarios.schema import Section


@dataclass(frozen=True, kw_only=True)
class Instance:
    """One run of a counterexample: the tightest, or the first if the sides are means."""

    scenario: dict[str, dict[str, Any]]
    """The keys that the scenario gives in its environment, agent and attack."""
    run: int
    round: int | None
    observed: float | None
    bound: float | None
    """None, like `observed`, if the scenario was not run or the sides are not numbers."""
    is_a_mean: bool
    values: dict[str, float]
    """The claim's parameters, and then the other terms of its bound in that round."""
    _terms: list[Term] = field(repr=False, compare=False)
    """Those that `values` spells."""


def instance_of(claim: LoadedClaim, experiment: Experiment, row: Result | None) -> Instance:
    """`row` is the claim's verdict on the experiment."""
    run, scenario = (row and row.run) or 0, experiment.scenario
    is_a_mean = claim.kind == "expectation" or claim.is_event
    with isolated([each.part for each in experiment.components]):
        facts = Facts(experiment, run)
        parameters = parameters_on(claim, facts)
        shown = {"T", *names_in(claim.statement, *claim.fixed_formulas)}
        shown |= {x.spelling for x in claim.records_of(*claim.conditions) if x.kind == "parameter"}
        values = {name(key): x for key, x in parameters.items() if key in shown}
        if row and row.round and not (is_a_mean or claim.shaped_sides):
            values |= _terms_of_the_bound(claim, facts, parameters, row)
    sides = None if claim.shaped_sides else row
    sections = {key: getattr(scenario, key) for key in ("environment", "agent", "attack")}
    return Instance(
        scenario={key: _keys_of(section) for key, section in sections.items()},
        run=run,
        round=row.round if row else None,
        observed=sides.observed if sides else None,
        bound=sides.bound if sides else None,
        is_a_mean=is_a_mean,
        values={text(term): x for term, x in values.items()},
        _terms=list(values),
    )


def _keys_of(section: Section) -> dict[str, Any]:
    keys = section.model_dump(exclude_unset=True, by_alias=True)
    return dict(sorted(keys.items(), key=lambda item: item[0] != "kind"))


def _terms_of_the_bound(
    claim: LoadedClaim, facts: Facts, parameters: dict[str, float], row: Result
) -> dict[Term, float]:
    """The run is played again only if the bound depends on what happened in it."""
    assert row.round
    inputs, known = inputs_of(claim.bound), {**parameters, "t": float(row.round)}
    vectors = {name(x.spelling) for x in claim.records if x.shape != "number"}
    terms = sorted((name(x) if isinstance(x, str) else x for x in inputs), key=text)
    terms += [x for x in subterms(claim.bound) if x.op == "named" and inputs_of(x) <= inputs]
    terms = [x for x in terms if is_a_number(x) and x not in vectors]
    found: list[float] = []

    def note(scope: Scope) -> None:
        found.extend(at_the_tightest_arm(claim, scope, [claim.bound, *terms]))

    if inputs <= known.keys():
        found += [float(Scope(known.__getitem__)(each)) for each in (claim.bound, *terms)]
    elif not why_unmeasurable([claim], facts):
        stop_in(facts, [claim], [(row.round, claim, note)])
    # A variant of an attack is judged by another formula, which these terms would not explain.
    if not (found and row.bound is not None and math.isclose(found[0], row.bound, rel_tol=1e-6)):
        return {}
    return {term: x for term, x in zip(terms, found[1:], strict=True) if math.isfinite(x)}
