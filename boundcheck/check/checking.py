"""`check`: runs a scenario and judges claims on it."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from boundcheck import compat
from boundcheck.check.applicability import obstacle
from boundcheck.check.given import require_each_key_once
from boundcheck.check.horizons import informative_stretch, is_of_one_instance
from boundcheck.check.measuring import Measurer
from boundcheck.check.parallel import map_runs
from boundcheck.check.plan import parameters_of
from boundcheck.check.pulls import remarks_on_pulls
from boundcheck.check.reasons import NoBetterThanTrivial, Plain
from boundcheck.check.refutations import counterexample
from boundcheck.check.selection import Selected, functions_behind, select
from boundcheck.check.self_check import SimulatorFault, check_pooled_noise
from boundcheck.check.simulation import RUNS_WITHOUT_A_CLAIM, attack_failed
from boundcheck.check.success import success_rate
from boundcheck.check.tracker import Point
from boundcheck.check.tracking import RunRecord, follow
from boundcheck.check.verdicts import Result, judge, runs_for_holds, runs_for_refuted
from boundcheck.check.wording import wording
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.errors import InputError, within
from boundcheck.formulas.evaluation import Scope
from boundcheck.output import Curves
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

if TYPE_CHECKING:
    from pandas import DataFrame

    from boundcheck.check.logs.opening import Log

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
class Check(Curves):
    scenario: str
    title: str
    description: str
    horizon: int
    seed: int
    means: dict[str, float]
    attack_failed: bool
    success_rate: float | None
    runs_without_root: int
    low_perturbation: bool | None
    """Whether a smoothed scenario lies in compat.REGIME."""
    log: str | None
    """Where the runs are from, if they are not ours."""
    declaration: list[str]
    """What was found of whether a plug-in or a log is what the scenario declares."""
    results: list[Result]
    counterexamples: dict[str, str] = field(default_factory=dict)
    """For a claim that these runs do not refute, but that is false: the scenario that does."""
    _singled_out: list[str] = field(repr=False, compare=False)
    """The claims that the user asked about one by one."""
    _runs: int = field(repr=False, compare=False)
    _of_one_instance: set[str] = field(repr=False, compare=False)
    """The claims whose bounds have the same parameters in every run."""
    _is_attacked: bool = field(repr=False, compare=False)
    _catalogue: Catalogue = field(repr=False, compare=False)
    _claims: dict[str, LoadedClaim] = field(repr=False, compare=False)
    """As they were judged."""
    _curves: dict[str, list[tuple[Point, ...]]] = field(repr=False, compare=False)
    """For each claim that is no step, the first few runs' curves, if they were asked for."""

    @property
    def unjudged(self) -> list[str]:
        """The claims that were singled out, and do not apply."""
        asked = [each for each in self.results if each.claim in self._singled_out]
        return [each.claim for each in asked if each.verdict == "inapplicable"]

    @property
    def ok(self) -> bool:
        """What was asked about was judged, and the refutations are just those expected."""
        is_judged = any(result.verdict != "inapplicable" for result in self.results)
        return is_judged and not self.unjudged and not any(r.unexpected for r in self.results)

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
    log: "str | os.PathLike[str] | DataFrame | None" = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    first_arm: int | None = None,
    first_round: int = 1,
    **options: Unpack[RunOptions],
) -> Check:
    """Judge claims on a scenario: by default its conjectures and every claim that bears on it.

    `curves` also follows the first few runs over time, for the plots of a page. `log` holds runs
    that were made elsewhere, to judge in place of ours. `columns` maps our names to the log's, and
    its arms and rounds count from `first_arm` and `first_round`.
    """
    require_each_key_once(options)
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    experiment = prepare(scenario, agent, attack, log is not None, **options)
    is_several = isinstance(claims, Sequence | None) and not isinstance(claims, str)
    requested: Any = claims if is_several else [claims]
    if log is None:
        if columns or first_arm or first_round != 1:
            raise InputError("--column, --first-arm and --first-round describe a log; give --log")
        return _with_counterexamples(
            check_simulated(experiment, catalogue, requested, jobs, curves)
        )
    from boundcheck.check.logs.opening import name_of, open_log  # pandas is slow to import

    name = name_of(log)
    with tempfile.TemporaryDirectory(prefix="boundcheck-") as folder:
        with within(name):
            layout = columns or {}, first_arm, first_round
            opened = open_log(log, experiment, Path(folder), *layout, jobs)
            for key, found in (("horizon", opened.experiment.horizon), ("runs", opened.runs)):
                if options.get(key) not in (None, "auto", found):
                    raise InputError(f"the log gives the {key}, {found:,}; leave out --{key}")
        return _with_counterexamples(_check_logged(opened, name, catalogue, requested, curves))


def _with_counterexamples(check: Check) -> Check:
    standing = [check._claims[each.claim] for each in check if each.verdict != "refuted"]
    found = {claim.id: counterexample(claim, check._catalogue) for claim in standing}
    return replace(check, counterexamples={claim: name for claim, name in found.items() if name})


def check_simulated(
    experiment: Experiment,
    catalogue: Catalogue,
    requested: Sequence[ClaimSource] | None,
    jobs: int | None,
    curves: bool,
    played: list[RunRecord] | None = None,
) -> Check:
    """`played` is what `play_for_the_report` gave in another process."""
    probe, loaded = Measurer(experiment, 0), experiment.scenario
    selected = select(probe, catalogue, requested)
    runs = _number_of_runs(probe, selected)
    records = played or _records(experiment, selected, runs, jobs, curves)
    require_independence(records)
    results = [judge(each, loaded.name, records, i) for i, each in enumerate(selected)]
    for i, each in enumerate(selected):
        if each.claim.kind == "rate" and results[i].verdict == "inconclusive":
            fits = _constants(experiment, each, runs, jobs)
            results[i] = replace(results[i], constants=fits)
    pulls, label = [r.pulls for r in records if r.pulls], experiment.as_declared.agent.label
    remarks = remarks_on_pulls(pulls, label, experiment.radius) if pulls else []
    return _gathered(probe, catalogue, selected, records, results, remarks)


def play_for_the_report(experiment: Experiment, catalogue: Catalogue) -> list[RunRecord]:
    """The runs of a scenario's default check, with curves, on one core."""
    probe = Measurer(experiment, 0)
    selected = select(probe, catalogue, None)
    return _records(experiment, selected, _number_of_runs(probe, selected), 1, curves=True)


def _check_logged(
    log: "Log",
    name: str,
    catalogue: Catalogue,
    requested: Sequence[ClaimSource] | None,
    curves: bool,
) -> Check:
    from boundcheck.check.logs.opening import doubt_what_rounding_explains

    selected = [log.adapted(each) for each in select(log.probe, catalogue, requested)]
    with within(name):
        records = log.records(selected, curves)
    scenario = log.experiment.scenario
    results = [judge(each, scenario.name, records, i) for i, each in enumerate(selected)]
    refuted = [i for i, result in enumerate(results) if result.verdict == "refuted"]
    if refuted and log.is_rounded:
        doubt_what_rounding_explains(log, selected, records, refuted)
    for i in refuted:
        results[i] = judge(selected[i], scenario.name, records, i)
        if results[i].verdict == "refuted":
            grounds = (*results[i].grounds, Plain.THE_LOG_MAY_BE_OF_ANOTHER_SCENARIO)
            results[i] = replace(results[i], grounds=grounds)
    for i, each in enumerate(selected):
        if each.claim.kind == "rate" and results[i].verdict == "inconclusive":
            results[i] = replace(results[i], constants=_fit(scenario.horizon, each, records, i))
    return _gathered(log.probe, catalogue, selected, records, results, log.remarks, name)


def _gathered(
    probe: Measurer,
    catalogue: Catalogue,
    selected: Sequence[Selected],
    records: Sequence[RunRecord],
    results: list[Result],
    declaration: list[str],
    log: str | None = None,
) -> Check:
    experiment, loaded = probe.experiment, probe.experiment.scenario
    totals = [record.totals for record in records]
    known = [name for name in _MEANS if getattr(totals[0], name) is not None]
    has_rounds = totals[0].late_target_pulls is not None  # a log of totals may lack any of them
    of_one_instance = set()
    for i, each in enumerate(selected):
        if each.is_measurable and is_of_one_instance(each.claim, [r.outcomes[i] for r in records]):
            of_one_instance.add(each.claim.id)
            played = experiment.as_declared if each.is_of_the_declared_agent else experiment
            results[i] = _with_its_horizon(results[i], each.claim, played)
    return Check(
        scenario=loaded.name,
        title=loaded.title,
        description=experiment.describe(len(records), log),
        horizon=loaded.horizon,
        seed=loaded.seed,
        means={name: float(np.mean([getattr(run, name) for run in totals])) for name in known},
        attack_failed=has_rounds and attack_failed(experiment, totals),
        success_rate=success_rate(experiment, totals),
        runs_without_root=sum(bool(run.fits_without_root) for run in totals),
        low_perturbation=_is_low_perturbation(probe, catalogue),
        log=log,
        declaration=declaration,
        results=results,
        _singled_out=[each.claim.id for each in selected if each.is_singled_out],
        _runs=len(records),
        _of_one_instance=of_one_instance,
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


def _with_its_horizon(result: Result, claim: LoadedClaim, experiment: Experiment) -> Result:
    """If the bound is vacuous, say from which horizon it would not be."""
    grounds = list(result.grounds)
    for i, reason in enumerate(grounds):
        if isinstance(reason, NoBetterThanTrivial):
            stretch = informative_stretch(claim, experiment)
            if stretch and stretch.first > experiment.horizon:
                grounds[i] = replace(reason, until=stretch.first, is_estimated=stretch.is_estimated)
    return replace(result, grounds=tuple(grounds))


def _is_low_perturbation(probe: Measurer, catalogue: Catalogue) -> bool | None:
    if not probe.experiment.adversary:
        return None
    paper, [regime] = named_hypotheses(compat.LOW_PERTURBATION, catalogue.papers)
    return bool(Scope(lambda name: probe.fixed(paper.vocabulary[name]))(regime.comparison))


def _number_of_runs(probe: Measurer, selected: Sequence[Selected]) -> int:
    """Unless given, the fewest that could both support and refute each claim, up to a limit."""
    if (given := probe.experiment.scenario.runs) != "auto":
        return given
    declared = Measurer(probe.experiment.as_declared, 0) if probe.experiment.declared else probe
    claims = [
        (
            each.claim,
            parameters_of(each.claim, declared if each.is_of_the_declared_agent else probe),
        )
        for each in selected
        if not each.mismatch
    ]
    to_support, to_refute = (
        [runs for pair in claims if (runs := needed(*pair)) <= MOST_AUTOMATIC_RUNS]
        for needed in (runs_for_holds, runs_for_refuted)
    )
    return int(max([*(to_support or [RUNS_WITHOUT_A_CLAIM]), *to_refute]))


def require_independence(records: Sequence[RunRecord]) -> None:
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
    task = experiment.cache and (curves, experiment.radius, wording(selected))
    follower = partial(follow, experiment, selected, curves=curves)
    return map_runs(follower, task, experiment, runs, jobs, functions_behind(selected))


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
        fits += _fit(horizon, each, records, 0)
    return fits


def _fit(
    horizon: int, selected: Selected, records: Sequence[RunRecord], position: int
) -> list[dict[str, float]]:
    """The constants of a rate on these runs, if it applies to them."""
    outcomes = [record.outcomes[position] for record in records]
    if obstacle(selected, outcomes):
        return []
    constants = np.array([outcome.constant for outcome in outcomes if not outcome.unmet])
    mean, least, largest = (float(f(constants)) for f in (np.mean, np.min, np.max))
    return [{"horizon": horizon, "mean": mean, "least": least, "largest": largest}]
