"""What every search for an instance shares: its limits, its progress bar and its account."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from tqdm import tqdm

from boundcheck.base.errors import InputError
from boundcheck.claims.paper import Knobs
from boundcheck.hunt.hunt import Hunt
from boundcheck.hunt.playing import Clock, Players, play
from boundcheck.hunt.search import Search
from boundcheck.runner.workers import workers

LONGEST_BUDGET = 1e6
_TRIALS_WORTH_A_PROCESS = 300
_BAR = "{desc} {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s"


class Limits(NamedTuple):
    budget: float
    trials: int | None
    seed: int
    jobs: int | None
    scheduler: str | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Finding:
    """An instance, and the search that led to it. docs/results.md describes its fields."""

    scenario: dict[str, Any]
    agent: str
    attack: str
    trials: int
    rejected: dict[str, int]
    _notable: set[str] = field(repr=False, compare=False, default_factory=set)
    """The reasons in `rejected` that the user has to know of."""
    searched: dict[str, list[Any]]
    seconds: float
    seconds_compiling: float


@contextlib.contextmanager
def climbed(hunt: Hunt, name: str, limits: Limits, share: float) -> Iterator[Search]:
    """A search that has climbed for this share of the budget, and still has its workers."""
    budget, trials, jobs = limits.budget, limits.trials or math.inf, limits.jobs
    if jobs is None and hunt.has_tiers and trials <= _TRIALS_WORTH_A_PROCESS:
        jobs = 1
    bar = tqdm(total=budget, desc=name, bar_format=_BAR, leave=False, disable=None)
    clock = Clock(share * budget, lambda now: bar.update(min(now, budget) - bar.n))
    with bar, workers(partial(play, hunt), hunt.user_objects, jobs, limits.scheduler) as pool:
        search = Search(hunt, Players(pool, clock), limits.seed, trials)
        search.climb()
        clock.deadline = budget
        yield search


def finding_of(search: Search, title: str, knobs: Knobs, seed: int, runs: int) -> Finding:
    hunt, clock = search.hunt, search.players.clock
    experiment = hunt.prepare(knobs, seed)[1].experiment
    return Finding(
        scenario={"title": title} | hunt.written(knobs, seed, runs),
        agent=experiment.agent.label,
        attack=experiment.attack.label,
        trials=search.trials,
        rejected={each.reason: count for each, count in search.rejections.most_common()},
        _notable={each.reason for each in search.rejections if each.is_notable},
        searched={
            name: _thinned(tried, hunt.choices[name]) for name, tried in search.tried.items()
        },
        seconds=clock.now,
        seconds_compiling=clock.seconds_compiling,
    )


def _thinned(tried: set[Any], listed: Sequence[Any]) -> list[Any]:
    """The listed values that were tried, and the two extremes."""
    return sorted({min(tried), max(tried), *(value for value in tried if value in listed)})


def refuse_bad_limits(budget: float, trials: int | None, seed: int) -> None:
    if not (isinstance(budget, int | float) and 0 < budget <= LONGEST_BUDGET):
        raise InputError(
            f"budget must be seconds above 0, up to {LONGEST_BUDGET:g}, not {budget!r}"
        )
    for name, value, least in (("trials", 1 if trials is None else trials, 1), ("seed", seed, 0)):
        if type(value) is not int or value < least:
            raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
