"""The horizons at which a claim's bound says something on a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from boundcheck.claims.judging import beats_trivial
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.summary import informative_horizons
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.structure import inputs_of, names_in
from boundcheck.formulas.terms import Term
from boundcheck.judge.selection import Selected, why_unmeasurable
from boundcheck.judge.tracking import Outcome, follow
from boundcheck.measure.facts import Facts
from boundcheck.measure.parameters import parameters_on
from boundcheck.scenarios.experiment import Experiment

_ROUNDS_OF_A_SHORT_RUN = 50_000
_ROUNDS_SAMPLED = 2_000


@dataclass(frozen=True)
class Stretch:
    """A check is vacuous just before `first`, and just after `last`, but not at either."""

    first: int
    last: int | None
    is_estimated: bool
    """It rests on a value that a short run measured, so a check may differ near its ends."""


def is_of_one_instance(claim: LoadedClaim, outcomes: Sequence[Outcome]) -> bool:
    """Whether all the runs give the bound the same parameters, so that one horizon fits them."""
    inputs = names_in(*_deciding(claim)) & outcomes[0].parameters.keys() - _measured(claim)
    return all(len({each.parameters.get(name) for each in outcomes}) == 1 for name in inputs)


def informative_stretch(
    claim: LoadedClaim, facts: Facts, around: int | None = None
) -> Stretch | None:
    """The stretch that `bound` gives, if the formula settles what a check would say there."""
    known = parameters_on(claim, facts)
    formulas = _with_the_horizon_shown(claim)
    if len(formulas) < len(("bound", "trivial", "where")):
        return None
    if inputs_of(*formulas) - {*known, *_measured(claim), "t"}:
        return None
    measured = measured_by_a_short_run(claim, facts.experiment)
    if _measured(claim) - measured.keys():
        return None
    known |= measured
    first, last = informative_horizons(claim, known, around)
    if first is None:
        return None
    inside, outside = filter(None, [first, last]), filter(None, [first - 1, last and last + 1])
    if not all(_informs(claim, known, horizon) for horizon in inside):
        return None
    if any(_informs(claim, known, horizon) for horizon in outside):
        return None
    return Stretch(first, last, is_estimated=bool(measured))


def measured_by_a_short_run(claim: LoadedClaim, experiment: Experiment) -> dict[str, float]:
    """The observables that the sides treat as constants, such as random play's regret a round.

    The run has one length at any horizon, so that every command finds the same values.
    """
    names, horizon = _measured(claim), _ROUNDS_OF_A_SHORT_RUN
    if not names or any(part.is_plugin for part in experiment.components):
        return {}  # a plug-in may be unable to play past the scenario's horizon
    scenario = experiment.scenario.model_copy(update={"horizon": horizon})
    short = replace(experiment, scenario=scenario, horizon=horizon, radius=None)
    if why_unmeasurable([claim], Facts(short)):
        return {}
    [outcome] = follow(short, [Selected(claim, None, None, is_measurable=True)], 0).outcomes
    return {name: outcome.parameters[name] for name in names}


def _deciding(claim: LoadedClaim) -> list[Term]:
    formulas = claim.bound, claim.trivial_before_a_run, claim.where
    return [each for each in formulas if each is not None]


def _with_the_horizon_shown(claim: LoadedClaim) -> list[Term]:
    shown = map(claim.vocabulary.with_the_horizon_shown, _deciding(claim))
    return [each for each in shown if each is not None]


def _measured(claim: LoadedClaim) -> set[str]:
    settling = {n.spelling for n in claim.records if n.default is not None and not n.is_fixed}
    return settling & names_in(*_deciding(claim))


def _informs(claim: LoadedClaim, known: Mapping[str, float], horizon: int) -> bool:
    """Whether the bound beats the trivial one in some round that a check would judge."""
    rounds = np.array([float(horizon)])
    if claim.when != "horizon":
        rounds = np.ceil(np.geomspace(1, float(horizon), _ROUNDS_SAMPLED))
    scope = Scope({**known, "T": float(horizon), "t": rounds}.__getitem__)
    bound, trivial, where = map(scope, _with_the_horizon_shown(claim))
    return bool(np.any(where & np.isfinite(bound) & beats_trivial(claim, bound, trivial)))
