"""`falsify`: hunts for a counterexample to one claim, and says what it found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tqdm import tqdm

from boundcheck.base.errors import InputError, RunError
from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import ClaimSource, PaperSources, ScenarioSource, catalogue_of
from boundcheck.commands.given import require_each_key_once
from boundcheck.hunt.hunt import Hunt
from boundcheck.hunt.playing import Clock, Players, play
from boundcheck.hunt.search import Search
from boundcheck.hunt.shrinking import Shrinking
from boundcheck.hunt.trials import Trial
from boundcheck.judge.verdicts import Result, ratio_of
from boundcheck.runner.workers import workers
from boundcheck.scenarios.experiment import AgentSource, AttackSource
from boundcheck.sim.parts import Adversary, Environment

LONGEST_BUDGET = 1e6
_SHARE_TO_CLIMB = 0.9  # the rest is for running the tightest instance again
_RUNS_OF_THE_TIGHTEST, _RUNS_OF_A_SUSPECT = 30, 1_000
_TRIALS_WORTH_A_PROCESS = 300
_BAR = "{desc} {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s"


@dataclass(frozen=True)
class Suspect:
    """How to test an instance that looks false, but was neither refuted nor cleared."""

    runs: int
    seed: int
    seconds: float
    advice: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Falsification(Output):
    """What a search found. docs/results.md describes its fields."""

    claim: str
    found: bool
    result: Result
    scenario: dict[str, Any]
    agent: str
    attack: str
    runs_without_root: int
    trials: int
    rejected: dict[str, int]
    _notable: set[str] = field(repr=False, compare=False, default_factory=set)
    """The reasons in `rejected` that the user has to know of."""
    searched: dict[str, list[Any]]
    confirmations: int
    seconds: float
    seconds_compiling: float
    suspect: Suspect | None = None
    idle_ratio: float | None = None
    """A higher ratio than the result's, seen before any learning or near the trivial bound."""
    is_idle: bool = False
    """The result's own ratio is of that kind."""


def falsify(
    claim: ClaimSource,
    scenario: ScenarioSource | None = None,
    *,
    budget: float = 120,
    trials: int | None = None,
    assume: Sequence[str] = (),
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    adversary: str | Adversary | type[Adversary] | None = None,
    environment: str | Environment | type[Environment] | None = None,
    papers: PaperSources = None,
    horizon: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Falsification:
    """Search for `budget` seconds, or `trials` instances, for one that breaks the claim."""
    _refuse_bad_limits(budget, trials, seed)
    require_each_key_once({"horizon": horizon, "overrides": overrides})
    assume = [assume] if isinstance(assume, str) else assume
    overrides = {**(overrides or {}), **({} if horizon is None else {"horizon": horizon})}
    changes: dict[str, Any] = {
        "agent": agent,
        "attack": attack,
        "adversary": adversary,
        "overrides": overrides,
    }
    changes |= {"environment": environment, "papers": catalogue_of(papers)}
    hunt = Hunt(claim, scenario, assume, **changes)
    if jobs is None and (trials or math.inf) <= _TRIALS_WORTH_A_PROCESS:
        jobs = 1
    bar = tqdm(total=budget, desc=hunt.claim.id, bar_format=_BAR, leave=False, disable=None)
    clock = Clock(_SHARE_TO_CLIMB * budget, lambda now: bar.update(min(now, budget) - bar.n))
    with bar, workers(partial(play, hunt), hunt.user_objects, jobs, scheduler) as pool:
        search = Search(hunt, Players(pool, clock), seed, trials or math.inf)
        search.climb()
        clock.deadline = budget
        if search.found:
            return _outcome(search, Shrinking(search, search.found).plainest(), False)
        if not search.niches:
            reasons = [each.reason for each, _ in search.rejections.most_common(1)]
            why = f"most often, {reasons[0]}" if reasons else "raise --budget"
            raise InputError(f"{hunt.claim.id}: no instance could be tried; {why}")
        return _outcome(search, *_tightest_on_fresh_runs(search))


def _tightest_on_fresh_runs(search: Search) -> tuple[Trial, bool]:
    """Its score was the best of many, so only new runs are fair. Also says if it looked false."""
    doubted = [each for each in (*search.untested, *search.suspects) if each.looks_false]
    doubted.sort(key=lambda each: -each.evidence)
    for leader in (*doubted, *search.niches.ranked()):
        runs = max(1, min(_RUNS_OF_THE_TIGHTEST, search.players.affordable_runs(leader)))
        if fresh := search.run_afresh(leader, runs, is_timed=False):
            return fresh, leader in doubted
    raise RunError(f"{search.hunt.claim.id}: runs failed on every instance that led")


def _outcome(search: Search, last: Trial, looked_false: bool) -> Falsification:
    hunt, clock, runs = search.hunt, search.players.clock, len(last.records)
    result = hunt.judge(last)
    found = result.verdict == "refuted"
    experiment = hunt.prepare(last.knobs, last.seed)[1].experiment
    title = f"A counterexample to {hunt.claim.id}" if found else "The tightest instance found"
    is_suspect = last.looks_false or (looked_false and runs < _RUNS_OF_THE_TIGHTEST)
    return Falsification(
        claim=hunt.claim.id,
        found=found,
        result=replace(result, scenario="counterexample" if found else "tightest"),
        scenario={"title": title} | hunt.written(last.knobs, last.seed, runs),
        agent=experiment.agent.label,
        attack=experiment.attack.label,
        runs_without_root=sum(bool(each.totals.fits_without_root) for each in last.records),
        trials=search.trials,
        rejected={each.reason: count for each, count in search.rejections.most_common()},
        _notable={each.reason for each in search.rejections if each.is_notable},
        searched={
            name: _thinned(tried, hunt.choices[name]) for name, tried in search.tried.items()
        },
        confirmations=search.confirmations,
        seconds=clock.now,
        seconds_compiling=clock.seconds_compiling,
        suspect=_suspect(last, next(search.seeds)) if is_suspect and not found else None,
        idle_ratio=None if found else _idle_ratio(search, last),
        is_idle=not found and last.character == "idle",
    )


def _thinned(tried: set[Any], listed: Sequence[Any]) -> list[Any]:
    """The listed values that were tried, and the two extremes."""
    return sorted({min(tried), max(tried), *(value for value in tried if value in listed)})


def _idle_ratio(search: Search, last: Trial) -> float | None:
    idle = [each for each in search.niches.ranked() if each.character == "idle"]
    if not idle or last.character != "telling" or idle[0].score <= last.score:
        return None
    point = idle[0].tightest
    return ratio_of(last.claim, point.observed, point.bound) if point else None


def _suspect(trial: Trial, seed: int) -> Suspect:
    runs = trial.runs_to_confirm() or _RUNS_OF_A_SUSPECT
    seconds = runs * trial.seconds_a_run
    advice = (
        f"Raise the budget, or check this instance with {runs:,} runs and the seed {seed}, "
        f"which takes about {math.ceil(seconds):,} s on one core."
    )
    return Suspect(runs, seed, seconds, advice)


def _refuse_bad_limits(budget: float, trials: int | None, seed: int) -> None:
    if not (isinstance(budget, int | float) and 0 < budget <= LONGEST_BUDGET):
        raise InputError(
            f"budget must be seconds above 0, up to {LONGEST_BUDGET:g}, not {budget!r}"
        )
    for name, value, least in (("trials", 1 if trials is None else trials, 1), ("seed", seed, 0)):
        if type(value) is not int or value < least:
            raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
