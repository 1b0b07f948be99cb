"""`compare`: several attacks, agents, scenarios or settings on the same contexts and noise."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from scipy.special import stdtrit

from boundcheck.base.errors import InputError
from boundcheck.base.output import Curves
from boundcheck.catalogue.catalogue import Catalogue, ScenarioSource, catalogue_of
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.given import require_each_key_once, spelling_of
from boundcheck.commands.measures import applied, measures_of, value_of
from boundcheck.commands.prices import Price, against_theorem, bounds_the_total, prices_of
from boundcheck.commands.simulation import MEASURES, RUNS_WITHOUT_A_CLAIM, attack_failed
from boundcheck.commands.trend import doubling_rounds, trend
from boundcheck.judge.plan import geometric_stops, parameters_of
from boundcheck.judge.selection import Selected, application, functions_behind
from boundcheck.judge.success import exact_interval, success_rate
from boundcheck.judge.tracking import Follower, watch
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer
from boundcheck.runner.parallel import map_runs
from boundcheck.runner.wording import wording
from boundcheck.scenarios.components import UnknownParameter
from boundcheck.scenarios.experiment import AgentSource, AttackSource, Experiment
from boundcheck.sim.parts import Array
from boundcheck.sim.run import Block, RunTotals

MOST_ROWS = 1_000
_EVEN_STOPS = 20


@dataclass(frozen=True)
class Estimate:
    """A mean over runs, and the half-width of its 95% Student interval (None for one run)."""

    mean: float
    margin: float | None


@dataclass(frozen=True, kw_only=True)
class Row:
    """docs/results.md describes each field."""

    scenario: str
    agent: str
    attack: str
    sweep: dict[str, Any]
    arms: int
    dim: int
    horizon: int
    runs: int
    seed: int
    attack_failed: bool
    success_rate: float | None
    success_interval: tuple[float, float] | None
    runs_without_root: int
    means: dict[str, Estimate]
    baseline: int | None = None
    differences: dict[str, Estimate] | None = None
    same_instances: bool | None = None
    yardstick: str | None
    ratio: float | None
    caveats: list[str]
    prices: Sequence[Price] = ()
    growth: str
    evidence: str
    rounds: list[int]
    curves: dict[str, list[Estimate]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Curves):
    rows: list[Row]
    _yardsticks: dict[str, LoadedClaim] = field(repr=False, compare=False, default_factory=dict)


def compare(
    scenarios: ScenarioSource | Sequence[ScenarioSource],
    attacks: Sequence[AttackSource] | Mapping[str, AttackSource] = (),
    *,
    agents: Sequence[AgentSource] | Mapping[str, AgentSource] = (),
    sweep: Mapping[str, Sequence[Any]] | None = None,
    measures: Mapping[str, str] | None = None,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Run every combination. A dict of attacks or agents gives them labels.

    `measures` maps a name to a formula, which is compared like the built-in totals.
    """
    several: Any = scenarios if isinstance(scenarios, list | tuple) else [scenarios]
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    sweep = sweep or {}
    axes = [labelled(agents), labelled(attacks)]
    for (_, agent), (_, attack) in itertools.product(*axes):
        require_each_key_once({**options, "agent": agent, "attack": attack}, sweep)
    size = math.prod(map(len, (several, *axes, *sweep.values())))
    if not 1 <= size <= MOST_ROWS:
        raise InputError(f"a comparison takes from 1 to {MOST_ROWS:,} rows, not {size:,}")
    settings = [
        dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())
    ]
    # All are prepared before any is run, so that a mistake shows at once.
    grids = [
        [
            _group(source, setting, agent, axes[1], options)
            for setting in settings
            for agent in axes[0]
        ]
        for source in several
    ]
    if taken := {*(measures or ())} & {*MEASURES, *sweep, *(each.name for each in fields(Row))}:
        raise InputError(f"--measure {min(taken)}: the table has that name already; choose another")
    known = [Facts(each) for groups in grids for group in groups for each, _ in group]
    own = measures_of(measures or {}, known, catalogue)
    rows: list[Row] = []
    finals: list[Array] = []
    for groups in grids:
        first_of_scenario = len(rows)
        for group in groups:
            baseline = len(rows) if len(group) > 1 else first_of_scenario
            for _, setting in group:
                row, final = _measure(known[len(rows)], setting, own, catalogue, jobs)
                if baseline < len(rows) and final.shape == finals[baseline].shape:
                    differences = _estimates(final - finals[baseline], list(row.means))
                    same = np.array_equal(known[len(rows)].run.theta, known[baseline].run.theta)
                    row = replace(
                        row, baseline=baseline, differences=differences, same_instances=same
                    )
                rows.append(row)
                finals.append(final)
    if any(row.means["rewards_changed"].mean or row.means["contexts_changed"].mean for row in rows):
        for i, (row, final) in enumerate(zip(rows, finals, strict=True)):
            prices = prices_of(known[i].experiment, catalogue, _totals(final), row.yardstick)
            rows[i] = replace(row, prices=prices)
    yardsticks = {row.yardstick: catalogue.claim(row.yardstick) for row in rows if row.yardstick}
    return Comparison(rows=rows, _yardsticks=yardsticks)


def labelled(sources: Any) -> list[tuple[str | None, Any]]:
    if isinstance(sources, Mapping):
        return list(sources.items()) or [(None, None)]
    several = sources if isinstance(sources, list | tuple) else [sources]
    return [(None, source) for source in several or [None]]


def prepared_alike(
    source: ScenarioSource,
    attacks: Sequence[AttackSource],
    agent: AgentSource | None,
    **options: Unpack[RunOptions],
) -> list[Experiment]:
    """The experiments that `compare` would run for these attacks."""
    return [each for each, _ in _group(source, {}, (None, agent), labelled(attacks), options)]


def _group(
    source: ScenarioSource,
    setting: dict[str, Any],
    agent: tuple[str | None, Any],
    attacks: list[tuple[str | None, Any]],
    options: RunOptions,
) -> list[tuple[Experiment, dict[str, Any]]]:
    """One experiment per attack. An attack's parameter is set for the attacks that have it."""
    group = []
    refusals: dict[str, list[InputError]] = {}
    for label, attack in attacks:
        overrides = {**(options.get("overrides") or {}), **setting}
        while True:
            try:
                experiment = prepare(source, agent[1], attack, **options | {"overrides": overrides})
                break
            except UnknownParameter as error:
                refusals.setdefault(error.key, []).append(error)
                if error.key not in overrides or len(refusals[error.key]) == len(attacks):
                    raise
                del overrides[error.key]
        experiment = replace(
            experiment,
            agent=replace(experiment.agent, label=agent[0] or experiment.agent.label),
            attack=replace(experiment.attack, label=label or experiment.attack.label),
        )
        swept = [key for key in setting if key in overrides]
        group.append((experiment, {key: _in_force(experiment, key, setting) for key in swept}))
    return group


def _in_force(experiment: Experiment, key: str, setting: dict[str, Any]) -> Any:
    """The value as the scenario read it. One in an attack's or agent's brackets outranks it."""
    if key.lower() in ("horizon", "runs", "seed"):
        return getattr(experiment.scenario, key.lower())
    role, _, name = spelling_of(key).partition(".")
    if role not in ("agent", "attack"):
        return setting[key]
    keys = getattr(experiment.scenario, role).model_dump(by_alias=True)
    return next((value for each, value in keys.items() if each.lower() == name), setting[key])


def _curve(
    experiment: Experiment,
    stops: list[int],
    yardstick: LoadedClaim | None,
    own: Sequence[Selected],
    index: int,
) -> tuple[Any, list[RunTotals], list[list[float]]]:
    """The yardstick's parameters, if there is one; and at each stop the totals and the measures."""
    facts, totals, values = Facts(experiment, index), [], []
    follower = Follower(Measurer(facts), own, curves=False, checks_facts=False)

    def note_a_stop(block: Block) -> None:
        if block.last_round in stops:
            totals.append(facts.run.totals())
            values.append([value_of(each, follower.measurer) for each in own])

    blocks = facts.run.blocks(follower.wanted, stops, longest=follower.longest_block)
    watch(blocks, [follower.look, note_a_stop])
    parameters = yardstick and parameters_of(yardstick, facts)
    follower.measurer.release()
    return parameters, totals, values


def _yardstick(facts: Facts, catalogue: Catalogue) -> Selected | None:
    """The theorem that a paper names for this attack, if the experiment has its parameters."""
    experiment = facts.experiment
    if experiment.attack.name == "none":
        return None
    for paper in itertools.chain(catalogue.requested.values(), catalogue.papers.values()):
        choose = paper.manifest.yardstick
        if choose and (name := choose(experiment.attack.part, facts.run.setting)):
            claim = catalogue.claim(name, paper.id)
            if not bounds_the_total(claim, "cost"):
                raise InputError(f"paper {paper.id}: yardstick: {claim.id} is no bound on the cost")
            selected = application(claim, facts, catalogue)
            return selected if selected.is_measurable else None
    return None


def _measure(
    facts: Facts,
    setting: dict[str, Any],
    measures: Sequence[LoadedClaim],
    catalogue: Catalogue,
    jobs: int | None,
) -> tuple[Row, Array]:
    """The row, and each run's MEASURES and the user's own at the horizon."""
    experiment = facts.experiment
    scenario, horizon = experiment.scenario, experiment.horizon
    runs = RUNS_WITHOUT_A_CLAIM if scenario.runs == "auto" else scenario.runs
    even = [math.ceil(horizon * step / _EVEN_STOPS) for step in range(1, _EVEN_STOPS + 1)]
    stops = sorted({*geometric_stops(horizon, 2), *doubling_rounds(horizon), *even})
    theorem = _yardstick(facts, catalogue)
    own = [applied(each, facts) for each in measures]
    names = [*MEASURES, *(each.title for each in measures)]
    play = partial(_curve, experiment, stops, theorem.claim if theorem else None, own)
    read = [*own, theorem] if theorem else own
    task = experiment.cache and (stops, wording(read), len(own))
    played = map_runs(play, task, experiment, runs, jobs, functions_behind(read))
    parameters, histories, measured = zip(*played, strict=True)
    values = np.array([[[getattr(at, m) for m in MEASURES] for at in run] for run in histories])
    values = np.concatenate([values, measured], axis=2)
    final = values[:, -1]
    at_stops = [_estimates(values[:, i], names) for i in range(len(stops))]
    changes = ("cost", "rewards_changed", "contexts_changed")
    growing = [name for name in changes if at_stops[-1][name].mean] or ["cost"]
    growing = ["regret"] if experiment.attack.name == "none" else growing
    paid = values[:, :, [MEASURES.index(name) for name in growing]].sum(axis=2)
    growth, evidence = trend(paid[:, np.searchsorted(stops, doubling_rounds(horizon))], horizon)
    if growing != ["cost"]:
        evidence = f"in {' plus '.join(growing).replace('_', ' ')}, {evidence}"
    totals = [history[-1] for history in histories]
    rate = success_rate(experiment, totals)
    if rate is not None and rate < 1 and growth not in ("linear", "cannot tell"):
        growth = "cannot tell"
        evidence += "; but the attack failed in some runs, so this is not what success costs"
    yardstick, ratio, caveats = None, None, list[str]()
    if theorem and "cost" in growing:
        yardstick = theorem.claim.id
        ratio, caveats = against_theorem(theorem, experiment, catalogue, parameters, _totals(final))
    row = Row(
        scenario=scenario.name,
        agent=experiment.agent.label,
        attack=experiment.attack.label,
        sweep=setting,
        arms=experiment.shape[0],
        dim=experiment.shape[1],
        horizon=horizon,
        runs=runs,
        seed=scenario.seed,
        attack_failed=attack_failed(experiment, totals),
        success_rate=rate,
        success_interval=None if rate is None else exact_interval(rate, runs),
        runs_without_root=sum(run.fits_without_root > 0 for run in totals),
        means=at_stops[-1],
        yardstick=yardstick,
        ratio=ratio,
        caveats=caveats,
        growth=growth,
        evidence=evidence,
        rounds=stops,
        curves={name: [at[name] for at in at_stops] for name in names},
    )
    return row, final


@np.errstate(invalid="ignore")  # a measure may be infinite
def _estimates(by_run: Array, names: Sequence[str]) -> dict[str, Estimate]:
    runs = len(by_run)
    return {
        name: Estimate(
            float(column.mean()),
            float(stdtrit(runs - 1, 0.975) * column.std(ddof=1) / runs**0.5) if runs > 1 else None,
        )
        for name, column in zip(names, by_run.T, strict=True)
    }


def _totals(final: Array) -> dict[str, Array]:
    return {name: final[:, column] for column, name in enumerate(MEASURES)}
