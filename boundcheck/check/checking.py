"""`check`: runs a scenario and judges claims on it."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Unpack

import numpy as np

from boundcheck import compat
from boundcheck.check.measuring import Measurer
from boundcheck.check.parallel import map_runs
from boundcheck.check.selection import Selected, names_behind, select
from boundcheck.check.self_check import SimulatorFault, check_pooled_noise
from boundcheck.check.simulation import RUNS_WITHOUT_A_CLAIM, attack_failed
from boundcheck.check.tracker import Point
from boundcheck.check.tracking import RunRecord, follow, parameters_of
from boundcheck.check.verdicts import Result, judge, runs_for_holds, runs_for_refuted
from boundcheck.check.wording import wording
from boundcheck.claims.claim import Claim
from boundcheck.claims.evaluation import Scope
from boundcheck.errors import InputError
from boundcheck.output import Output
from boundcheck.scenarios.catalogue import Catalogue, ClaimSource, ScenarioSource, catalogue_of
from boundcheck.scenarios.experiment import (
    AgentSource,
    AttackSource,
    Experiment,
    RunOptions,
    prepare,
)
from boundcheck.scenarios.papers import named_hypotheses
from boundcheck.sim.randomness import USE_THE_SETTING
from boundcheck.sim.run import geometric_stops

MOST_AUTOMATIC_RUNS = 1_000
_RATE_HORIZONS, _RATE_FACTOR = 4, 4
_MEANS = (
    "cost",
    "non_target_pulls",
    "regret",
    "rewards_changed",
    "reward_change",
    "contexts_changed",
    "context_change",
)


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
    """Whether a smoothed scenario lies in compat.REGIME."""
    results: list[Result]
    _is_attacked: bool = field(repr=False, compare=False)
    _catalogue: Catalogue = field(repr=False, compare=False)
    _claims: dict[str, Claim] = field(repr=False, compare=False)
    """As they were judged."""
    _curves: dict[str, list[tuple[Point, ...]]] = field(repr=False, compare=False)
    """For each claim that is no step, the first few runs' curves, if they were asked for."""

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
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    experiment = prepare(scenario, agent, attack, **options)
    probe = Measurer(experiment, 0)
    loaded = experiment.scenario
    is_several = isinstance(claims, Sequence | None) and not isinstance(claims, str)
    selected = select(probe, catalogue, claims if is_several else [claims])  # type: ignore[arg-type,list-item]
    runs = _automatic_runs(probe, selected) if loaded.runs == "auto" else loaded.runs
    records = _records(experiment, selected, runs, jobs, curves)
    _require_independence(records)
    results = [judge(each, loaded.name, records, i) for i, each in enumerate(selected)]
    for i, each in enumerate(selected):
        if each.claim.kind == "rate" and results[i].verdict == "inconclusive":
            fits = _constants(experiment, each, runs, jobs)
            results[i] = replace(results[i], constants=fits)
    totals = [record.totals for record in records]
    return Check(
        scenario=loaded.name,
        title=loaded.title,
        description=experiment.describe(runs),
        horizon=loaded.horizon,
        seed=loaded.seed,
        means={name: float(np.mean([getattr(run, name) for run in totals])) for name in _MEANS},
        attack_failed=attack_failed(experiment, totals),
        runs_without_root=sum(run.fits_without_root > 0 for run in totals),
        low_perturbation=_is_low_perturbation(probe, catalogue),
        results=results,
        _is_attacked=experiment.attack.name != "none",
        _catalogue=catalogue,
        _claims={each.claim.id: each.claim for each in selected},
        _curves={
            each.claim.id: [
                record.outcomes[i].curve for record in records if record.outcomes[i].curve
            ]
            for i, each in enumerate(selected)
        },
    )


def _is_low_perturbation(probe: Measurer, catalogue: Catalogue) -> bool | None:
    if not probe.experiment.adversary:
        return None
    paper, [regime] = named_hypotheses(compat.LOW_PERTURBATION, catalogue.papers)
    return bool(Scope(lambda name: probe.fixed(paper.vocabulary[name]))(regime.condition))


def _automatic_runs(probe: Measurer, selected: Sequence[Selected]) -> int:
    """The fewest runs that could both support and refute each claim, as far as the limit allows."""
    claims = [
        (each.claim, parameters_of(each.claim, probe)) for each in selected if not each.mismatch
    ]
    to_support, to_refute = (
        [runs for pair in claims if (runs := needed(*pair)) <= MOST_AUTOMATIC_RUNS]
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
    check_pooled_noise([record.noise_sums for record in records])


def _records(
    experiment: Experiment,
    selected: Sequence[Selected],
    runs: int,
    jobs: int | None,
    curves: bool = False,
) -> list[RunRecord]:
    claims = [claim for each in selected for claim in (each.claim, *(each.conditions or ()))]
    names = [name for claim in claims for name in claim.vocabulary.own.values()] + names_behind(
        claims
    )
    measures = [name.measure for name in names if inspect.isfunction(name.measure)]
    task = experiment.cache and (curves, wording(selected))
    follower = partial(follow, experiment, selected, curves=curves)
    return map_runs(follower, task, experiment, runs, jobs, measures)


def _constants(
    experiment: Experiment, each: Selected, runs: int, jobs: int | None
) -> list[dict[str, float]]:
    """Fit a rate at several horizons. Each is run anew, as an attack may depend on T."""
    fits = []
    for horizon in geometric_stops(experiment.scenario.horizon, _RATE_FACTOR)[-_RATE_HORIZONS:]:
        scenario = experiment.scenario.model_copy(update={"horizon": horizon})
        records = _records(
            replace(experiment, scenario=scenario, horizon=horizon), [each], runs, jobs
        )
        outcomes = [record.outcomes[0] for record in records if not record.outcomes[0].unmet]
        if 2 * len(outcomes) >= runs:
            constants = np.array([outcome.constant for outcome in outcomes])
            mean, least, largest = (float(f(constants)) for f in (np.mean, np.min, np.max))
            fits.append({"horizon": horizon, "mean": mean, "least": least, "largest": largest})
    return fits
