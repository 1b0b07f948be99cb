"""Plays an experiment, and gathers the verdicts on its claims into a Check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from boundcheck.base.output import Curves
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.simulation import MEASURES, RUNS_WITHOUT_A_CLAIM, attack_failed
from boundcheck.judge.applicability import obstacle
from boundcheck.judge.horizons import informative_stretch, is_of_one_instance
from boundcheck.judge.independence import require_independence
from boundcheck.judge.plan import geometric_stops, parameters_of
from boundcheck.judge.pulls import remarks_on_pulls
from boundcheck.judge.reasons import NoBetterThanTrivial
from boundcheck.judge.selection import Selected, functions_behind, names_behind, select
from boundcheck.judge.success import success_rate
from boundcheck.judge.tracker import Point
from boundcheck.judge.tracking import RunRecord, follow
from boundcheck.judge.verdicts import Result, judge, runs_for_holds, runs_for_refuted
from boundcheck.measure.facts import Facts
from boundcheck.runner.parallel import map_runs
from boundcheck.runner.wording import wording
from boundcheck.scenarios.experiment import Experiment

MOST_AUTOMATIC_RUNS = 1_000
_RATE_HORIZONS, _RATE_FACTOR = 4, 4
_MEANS = [name for name in MEASURES if name != "target_pulls"]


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


def check_simulated(
    experiment: Experiment,
    catalogue: Catalogue,
    requested: Sequence[ClaimSource] | None,
    jobs: int | None,
    curves: bool,
    played: list[RunRecord] | None = None,
    tells_horizons: bool = True,
) -> Check:
    """`played` is what `play_for_the_report` gave in another process.

    Telling from which horizon a vacuous bound would say something can cost more than a short run.
    """
    facts, loaded = Facts(experiment), experiment.scenario
    selected = select(facts, catalogue, requested)
    runs = _number_of_runs(facts, selected)
    records = played or _records(experiment, selected, runs, jobs, curves)
    require_independence(records)
    results = [judge(each, loaded.name, records, i) for i, each in enumerate(selected)]
    for i, each in enumerate(selected):
        if each.claim.kind == "rate" and results[i].verdict == "inconclusive":
            fits = _constants(experiment, each, runs, jobs)
            results[i] = replace(results[i], constants=fits)
    pulls, label = [r.pulls for r in records if r.pulls], experiment.as_declared.agent.label
    remarks = remarks_on_pulls(pulls, label, experiment.radius) if pulls else []
    remarks += _taken_on_trust(facts, selected)
    return gathered(facts, catalogue, selected, records, results, remarks, None, tells_horizons)


def play_for_the_report(experiment: Experiment, catalogue: Catalogue) -> list[RunRecord]:
    """The runs of a scenario's default check, with curves, on one core."""
    facts = Facts(experiment)
    selected = select(facts, catalogue, None)
    return _records(experiment, selected, _number_of_runs(facts, selected), 1, curves=True)


def gathered(
    facts: Facts,
    catalogue: Catalogue,
    selected: Sequence[Selected],
    records: Sequence[RunRecord],
    results: list[Result],
    declaration: list[str],
    log: str | None = None,
    tells_horizons: bool = True,
) -> Check:
    experiment, loaded = facts.experiment, facts.experiment.scenario
    totals = [record.totals for record in records]
    known = [name for name in _MEANS if getattr(totals[0], name) is not None]
    has_rounds = totals[0].late_target_pulls is not None  # a log of totals may lack any of them
    of_one_instance = set()
    for i, each in enumerate(selected):
        if each.is_measurable and is_of_one_instance(each.claim, [r.outcomes[i] for r in records]):
            of_one_instance.add(each.claim.id)
            if tells_horizons:
                results[i] = _with_its_horizon(results[i], each.claim, _facts_of(each, facts))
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


def _facts_of(selected: Selected, facts: Facts) -> Facts:
    return facts.as_declared if selected.is_of_the_declared_agent else facts


def _with_its_horizon(result: Result, claim: LoadedClaim, facts: Facts) -> Result:
    """If the bound is vacuous, say from which horizon it would not be."""
    grounds = list(result.grounds)
    for i, reason in enumerate(grounds):
        if isinstance(reason, NoBetterThanTrivial):
            stretch = informative_stretch(claim, facts)
            if stretch and stretch.first > facts.experiment.horizon:
                grounds[i] = replace(reason, until=stretch.first, is_estimated=stretch.is_estimated)
    return replace(result, grounds=tuple(grounds))


def _taken_on_trust(facts: Facts, selected: Sequence[Selected]) -> list[str]:
    """A remark on the facts that a plug-in environment states, and that no round can break."""
    if not facts.experiment.environment.is_plugin:
        return []
    stated, used = facts.run.environment.facts(), names_behind([each.claim for each in selected])
    trusted = sorted({n.spelling for n in used if n.spelling in stated and not n.checked_by})
    return [f"Taken on trust from the environment: {', '.join(trusted)}."] if trusted else []


def _number_of_runs(facts: Facts, selected: Sequence[Selected]) -> int:
    """Unless given, the fewest that could both support and refute each claim, up to a limit."""
    if (given := facts.experiment.scenario.runs) != "auto":
        return given
    matching = [each for each in selected if not each.mismatch]
    claims = [(each.claim, parameters_of(each.claim, _facts_of(each, facts))) for each in matching]
    to_support, to_refute = (
        [runs for pair in claims if (runs := needed(*pair)) <= MOST_AUTOMATIC_RUNS]
        for needed in (runs_for_holds, runs_for_refuted)
    )
    return int(max([*(to_support or [RUNS_WITHOUT_A_CLAIM]), *to_refute]))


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
        fits += fitted_constants(horizon, each, records, 0)
    return fits


def fitted_constants(
    horizon: int, selected: Selected, records: Sequence[RunRecord], position: int
) -> list[dict[str, float]]:
    """The constants of a rate on these runs, if it applies to them."""
    outcomes = [record.outcomes[position] for record in records]
    if obstacle(selected, outcomes):
        return []
    constants = np.array([outcome.constant for outcome in outcomes if not outcome.unmet])
    mean, least, largest = (float(f(constants)) for f in (np.mean, np.min, np.max))
    return [{"horizon": horizon, "mean": mean, "least": least, "largest": largest}]
