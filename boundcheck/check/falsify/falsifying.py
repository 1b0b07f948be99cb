"""`falsify`: hunts for a counterexample to one claim, and says what it found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from boundcheck.check.falsify.hunt import Hunt
from boundcheck.check.falsify.search import Search, Suspect
from boundcheck.check.falsify.space import GIVEN
from boundcheck.check.falsify.trials import Clock
from boundcheck.check.verdicts import Result
from boundcheck.errors import InputError
from boundcheck.output import Output
from boundcheck.scenarios.catalogue import ClaimSource, PaperSources, ScenarioSource, catalogue_of
from boundcheck.scenarios.experiment import AgentSource, AttackSource
from boundcheck.sim.parts import Adversary, Environment

LONGEST_BUDGET = 1e6
_SHARE_TO_CLIMB = 0.9  # the rest is for running the tightest instance again
_RUNS_OF_THE_TIGHTEST = 30
_BAR = "{desc} {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s"


@dataclass(frozen=True, kw_only=True, repr=False)
class Falsification(Output):
    """docs/hunting.md describes each field."""

    claim: str
    found: bool
    result: Result
    scenario: dict[str, Any]
    agent: str
    attack: str
    runs_without_root: int
    trials: int
    rejected: dict[str, int]
    searched: dict[str, list[Any]]
    confirmations: int
    seconds: float
    seconds_compiling: float
    suspect: Suspect | None = None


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
    overrides: Mapping[str, Any] | None = None,
) -> Falsification:
    """Search for `budget` seconds, or `trials` instances, for one that breaks the claim."""
    _refuse_bad_limits(budget, trials, seed)
    assume = [assume] if isinstance(assume, str) else assume
    overrides = {**(overrides or {}), **({} if horizon is None else {"horizon": horizon})}
    changes: dict[str, Any] = {
        "agent": agent,
        "attack": attack,
        "adversary": adversary,
        "overrides": overrides,
    }
    changes |= {"environment": environment, "papers": catalogue_of(papers)}
    hunt = Hunt(claim, scenario, assume, jobs, **changes)
    bar = tqdm(total=budget, desc=hunt.claim.id, bar_format=_BAR, leave=False, disable=None)
    clock = Clock(_SHARE_TO_CLIMB * budget, lambda now: bar.update(min(now, budget) - bar.n))
    search = Search(hunt, clock, seed, trials or math.inf)
    # On small matrices, threads only wait for each other.
    with bar, clock.compiling.watching(), threadpool_limits(1):
        search.climb()
        clock.deadline = budget
        if search.found:
            search.shrink()
        elif not search.leaders:
            reasons = [reason for reason, _ in search.rejections.most_common(1)]
            why = f"most often, {reasons[0]}" if reasons else "raise --budget"
            raise InputError(f"{hunt.claim.id}: no instance could be tried; {why}")
        last = search.found or search.run_the_tightest_again(_RUNS_OF_THE_TIGHTEST)
    found = last.result.verdict == "refuted"
    title = f"A counterexample to {hunt.claim.id}" if found else "The tightest instance found"
    own = [knobs for knobs in search.played if knobs["contexts"] != GIVEN]
    return Falsification(
        claim=hunt.claim.id,
        found=found,
        result=replace(last.result, scenario="counterexample" if found else "tightest"),
        scenario={"title": title} | hunt.written(last.knobs, last.check.seed, last.result.runs),
        agent=last.trial.experiment.agent.label,
        attack=last.trial.experiment.attack.label,
        runs_without_root=last.check.runs_without_root,
        trials=len(search.played),
        rejected=dict(search.rejections.most_common()),
        searched={name: sorted({knobs[name] for knobs in own}) for name in hunt.choices if own},
        confirmations=search.confirmations,
        seconds=clock.now,
        seconds_compiling=clock.compiling.seconds,
        suspect=search.suspicion_of(last, _RUNS_OF_THE_TIGHTEST),
    )


def _refuse_bad_limits(budget: float, trials: int | None, seed: int) -> None:
    if not (isinstance(budget, int | float) and 0 < budget <= LONGEST_BUDGET):
        raise InputError(
            f"budget must be seconds above 0, up to {LONGEST_BUDGET:g}, not {budget!r}"
        )
    for name, value, least in (("trials", 1 if trials is None else trials, 1), ("seed", seed, 0)):
        if type(value) is not int or value < least:
            raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
