"""`falsify`: hunts for a counterexample to one claim, and says what it found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

from boundcheck.base.errors import InputError, RunError
from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import ClaimSource, PaperSources, ScenarioSource, catalogue_of
from boundcheck.commands.given import require_each_key_once
from boundcheck.commands.maximizing import Maximum, maximum_of
from boundcheck.commands.searching import Finding, Limits, climbed, finding_of, refuse_bad_limits
from boundcheck.hunt.hunt import Hunt
from boundcheck.hunt.search import Search
from boundcheck.hunt.shrinking import Shrinking
from boundcheck.hunt.trials import Trial
from boundcheck.judge.verdicts import Result, ratio_of
from boundcheck.scenarios.experiment import AgentSource, AttackSource
from boundcheck.sim.parts import Adversary, Environment

_SHARE_TO_CLIMB = 0.9  # the rest is for running the tightest instance again
_RUNS_OF_THE_TIGHTEST, _RUNS_OF_A_SUSPECT = 30, 1_000


@dataclass(frozen=True)
class Suspect:
    """How to test an instance that looks false, but was neither refuted nor cleared."""

    runs: int
    seed: int
    seconds: float
    advice: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Falsification(Output, Finding):
    """What a search found. docs/results.md describes its fields."""

    claim: str
    found: bool
    result: Result
    runs_without_root: int
    confirmations: int
    suspect: Suspect | None = None
    idle_ratio: float | None = None
    """A higher ratio than the result's, seen before any learning or near the trivial bound."""
    is_idle: bool = False
    """The result's own ratio is of that kind."""


@overload
def falsify(
    claim: ClaimSource | None = ...,
    scenario: ScenarioSource | None = ...,
    *,
    maximize: str,
    **options: Any,
) -> Maximum: ...


@overload
def falsify(
    claim: ClaimSource, scenario: ScenarioSource | None = ..., **options: Any
) -> Falsification: ...


def falsify(  # type: ignore[misc]
    claim: ClaimSource | None = None,
    scenario: ScenarioSource | None = None,
    *,
    maximize: str | None = None,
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
) -> Falsification | Maximum:
    """Search for `budget` seconds, or `trials` instances, for one that breaks the claim.

    With `maximize`, it seeks the highest mean of that formula, within the claim's hypotheses.
    """
    refuse_bad_limits(budget, trials, seed)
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
    limits = Limits(budget, trials, seed, jobs, scheduler)
    if maximize is not None:
        return maximum_of(maximize, claim, scenario, assume, changes, limits)
    if claim is None:
        raise InputError("name a claim, or give --maximize FORMULA")
    hunt = Hunt(claim, scenario, assume, **changes)
    with climbed(hunt, hunt.claim.id, limits, _SHARE_TO_CLIMB) as search:
        if search.found:
            return _outcome(search, Shrinking(search, search.found).plainest(), False)
        if not search.niches:
            raise InputError(f"{hunt.claim.id}: {search.nothing_was_tried}")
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
    hunt, runs = search.hunt, len(last.records)
    result = hunt.judge(last)
    found = result.verdict == "refuted"
    title = f"A counterexample to {hunt.claim.id}" if found else "The tightest instance found"
    is_suspect = last.looks_false or (looked_false and runs < _RUNS_OF_THE_TIGHTEST)
    return Falsification(
        claim=hunt.claim.id,
        found=found,
        result=replace(result, scenario="counterexample" if found else "tightest"),
        runs_without_root=sum(bool(each.totals.fits_without_root) for each in last.records),
        confirmations=search.confirmations,
        **vars(finding_of(search, title, last.knobs, last.seed, runs)),
        suspect=_suspect(last, next(search.seeds)) if is_suspect and not found else None,
        idle_ratio=None if found else _idle_ratio(search, last),
        is_idle=not found and last.character == "idle",
    )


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
