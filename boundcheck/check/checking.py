"""`check`: runs a scenario and judges claims on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import partial
from typing import Unpack

import numpy as np
import sympy as sp

from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.bounds.greedy.notation import LOW_PERTURBATION
from boundcheck.check.parallel import map_runs
from boundcheck.check.parameters import parameters_of
from boundcheck.check.selection import ClaimSource, Terms, select
from boundcheck.check.self_check import SimulatorFault
from boundcheck.check.simulation import RUNS_WITHOUT_A_CLAIM, attack_failed
from boundcheck.check.tracking import Point, RunRecord, follow
from boundcheck.check.verdicts import Result, judge, runs_for_holds, runs_for_refuted
from boundcheck.claims.claim import Claim
from boundcheck.claims.evaluation import Scope
from boundcheck.errors import InputError
from boundcheck.output import Output
from boundcheck.scenarios.experiment import (
    AgentSource,
    AttackSource,
    Experiment,
    RunOptions,
    prepare,
)
from boundcheck.scenarios.loading import ScenarioSource
from boundcheck.sim.randomness import USE_THE_SETTING
from boundcheck.sim.run import Run, geometric_stops

MOST_AUTOMATIC_RUNS = 1_000
_RATE_HORIZONS, _RATE_FACTOR = 4, 4
_MEANS = ("cost", "non_target_pulls", "regret", "rewards_changed", "reward_change")


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(Output):
    scenario: str
    title: str
    description: str
    horizon: int
    seed: int
    means: dict[str, float]
    attack_failed: bool
    runs_without_root: int
    low_perturbation: bool | None
    """Whether a smoothed scenario lies in Kannan et al.'s low-perturbation regime."""
    results: list[Result]
    _claims: dict[str, Claim] = field(repr=False, compare=False)
    """As they were judged."""
    _curves: dict[str, list[tuple[Point, ...]]] = field(repr=False, compare=False)
    """For each claim that is no link, the first few runs' curves, if they were asked for."""

    @property
    def ok(self) -> bool:
        """Nothing was refuted but what the scenario expects, and all of that was."""
        return not any(result.unexpected for result in self.results)

    def __getitem__(self, claim: str) -> Result:
        return {result.claim: result for result in self.results}[claim]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __contains__(self, claim: object) -> bool:
        return any(claim in (result, result.claim) for result in self.results)


def check_scenario(
    scenario: ScenarioSource,
    claims: ClaimSource | Sequence[ClaimSource] | None = None,
    *,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    jobs: int | None = None,
    curves: bool = False,
    **options: Unpack[RunOptions],
) -> Check:
    """Judge claims on a scenario: by default its conjectures and every claim that bears on it.

    `curves` also follows the first few runs over time, for the plots of a page.
    """
    experiment = prepare(scenario, agent, attack, **options)
    loaded = experiment.scenario
    is_several = isinstance(claims, Sequence | None) and not isinstance(claims, str)
    selected = select(experiment, claims if is_several else [claims])  # type: ignore[arg-type,list-item]
    runs = _automatic_runs(experiment, selected) if loaded.runs == "auto" else loaded.runs
    records = _records(experiment, selected, runs, jobs, curves)
    _require_independence(records)
    results = [judge(terms, loaded.name, records, i) for i, terms in enumerate(selected)]
    for i, terms in enumerate(selected):
        if terms.claim.kind == "rate" and results[i].verdict == "inconclusive":
            fits = _constants(experiment, terms, runs, jobs)
            results[i] = replace(results[i], constants=fits)
    totals = [record.totals for record in records]
    scope = Scope(records[0].parameters.__getitem__)
    return Check(
        scenario=loaded.name,
        title=loaded.title,
        description=experiment.describe(runs),
        horizon=loaded.horizon,
        seed=loaded.seed,
        means={name: float(np.mean([getattr(run, name) for run in totals])) for name in _MEANS},
        attack_failed=attack_failed(experiment, totals),
        runs_without_root=sum(run.fits_without_root > 0 for run in totals),
        low_perturbation=bool(scope(LOW_PERTURBATION.condition)) if experiment.adversary else None,
        results=results,
        _claims={terms.claim.id: terms.claim for terms in selected},
        _curves={
            terms.claim.id: [
                record.outcomes[i].curve for record in records if record.outcomes[i].curve
            ]
            for i, terms in enumerate(selected)
        },
    )


def _automatic_runs(experiment: Experiment, selected: Sequence[Terms]) -> int:
    """The fewest runs that could both support and refute each claim, as far as the limit allows."""
    parameters = parameters_of(Run(experiment, 0))
    claims = [terms.claim for terms in selected if not terms.mismatch]
    to_support, to_refute = (
        [runs for claim in claims if (runs := needed(claim, parameters)) <= MOST_AUTOMATIC_RUNS]
        for needed in (runs_for_holds, runs_for_refuted)
    )
    return int(max([*(to_support or [RUNS_WITHOUT_A_CLAIM]), *to_refute]))


def _require_independence(records: Sequence[RunRecord]) -> None:
    """Copies of one run would be counted as so many pieces of evidence."""

    def overlap(draws: list[set[bytes]]) -> bool:
        return len(set().union(*draws)) < sum(map(len, draws))

    if overlap([record.plugin_draws for record in records]):
        raise InputError(f"a plug-in draws the same numbers in several runs; {USE_THE_SETTING}")
    if overlap([record.noise_draws for record in records]):
        raise SimulatorFault("the simulator fails its own check: two runs have the same noise")


def _records(
    experiment: Experiment,
    selected: Sequence[Terms],
    runs: int,
    jobs: int | None,
    curves: bool = False,
) -> list[RunRecord]:
    measures = [measure for terms in selected for measure in _measures(terms.claim)]
    task = experiment.cache and (curves, _wording(selected))
    follower = partial(follow, experiment, selected, curves=curves)
    return map_runs(follower, task, experiment, runs, jobs, measures)


def _measures(claim: Claim) -> list[object]:
    """The user's observables, of the claim and of those that its verdict depends on."""
    others = (*claim.given, *(claim.covers or ()))
    return [*claim.observables.values(), *(each for other in others for each in _measures(other))]


def _wording(value: object) -> object:
    """The value, down to every field of a claim, in a form that is the same in every process.

    Functions and sympy's classes stay as they are, so that the cache can refuse a user's.
    """
    if isinstance(value, Claim) and value is CLAIMS.get(value.id):
        return value.id
    if isinstance(value, sp.Dummy):  # each process numbers them differently
        return sp.Dummy, value.name
    if isinstance(value, sp.Basic):
        return type(value), _wording(value.args) if value.args else sp.srepr(value)
    if is_dataclass(value) and not callable(value):
        return {each.name: _wording(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {key: _wording(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_wording(item) for item in value]
    return value


def _constants(
    experiment: Experiment, terms: Terms, runs: int, jobs: int | None
) -> list[dict[str, float]]:
    """Fit a rate at several horizons. Each is run anew, as an attack may depend on T."""
    fits = []
    for horizon in geometric_stops(experiment.scenario.horizon, _RATE_FACTOR)[-_RATE_HORIZONS:]:
        scenario = experiment.scenario.model_copy(update={"horizon": horizon})
        records = _records(replace(experiment, scenario=scenario), [terms], runs, jobs)
        outcomes = [record.outcomes[0] for record in records if not record.outcomes[0].unmet]
        if 2 * len(outcomes) >= runs:
            constants = np.array([outcome.constant for outcome in outcomes])
            mean, least, largest = (float(f(constants)) for f in (np.mean, np.min, np.max))
            fits.append({"horizon": horizon, "mean": mean, "least": least, "largest": largest})
    return fits
