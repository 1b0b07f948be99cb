"""One attack against one agent on one scenario: beside its rival, and against the theory."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from boundcheck.base.errors import InputError, RunError
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource, ScenarioSource
from boundcheck.catalogue.preparing import prepare
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.checking import check_scenario
from boundcheck.commands.comparison import Row, compare
from boundcheck.commands.prices import TOTALS, bounds_the_total, stated_bounds
from boundcheck.judge.selection import select
from boundcheck.judge.verdicts import Result
from boundcheck.measure.facts import Facts
from boundcheck.measure.self_check import SimulatorFault
from boundcheck.scenarios.components import Choice


@dataclass(frozen=True)
class Bout:
    scenario: ScenarioSource
    agent: Choice | None
    attack: Choice
    rival: Choice | None


@dataclass(frozen=True, kw_only=True)
class Judgement(Result):
    """A verdict, with the players that it is about."""

    agent: str
    attack: str
    counterexample: str | None
    """The scenario that refutes the claim, if it is known to be false."""
    bounded_total: str | None = field(repr=False)
    """The kind of cost of a whole run that it is an upper bound on."""
    is_asked: bool = field(repr=False)
    """The user named the claim, alone or with others."""
    is_singled_out: bool = field(repr=False)


@dataclass(frozen=True)
class Fought:
    rows: Sequence[Row] = ()
    """The rival's, if it could run, and then the attack's."""
    results: Sequence[Judgement] = ()
    error: InputError | RunError | None = None
    """Why the attack could not run or, if there are rows, why its rival could not."""


@dataclass(frozen=True)
class Rules:
    """What all the bouts of an evaluation share."""

    theorems: Sequence[str] | None
    """None leaves out all the theory that was not asked for."""
    claims: Sequence[ClaimSource]
    options: Mapping[str, Any]
    jobs: int | None


def fight(rules: Rules, bout: Bout) -> Fought:
    """If the two cannot run together, the fault may be the rival's, so the attack runs alone."""
    attacks: list[Any] = [bout.rival, bout.attack] if bout.rival else [bout.attack]
    agents: list[Any] = [bout.agent]
    try:
        rows = compare(bout.scenario, attacks, agents=agents, jobs=rules.jobs, **rules.options).rows
    except SimulatorFault:
        raise
    except (InputError, RunError) as error:
        if bout.rival is None:
            return Fought(error=error)
        alone = fight(rules, replace(bout, rival=None))
        return alone if alone.error else replace(alone, error=error)
    return Fought(rows, _judged(rules, bout, rows[-1]))


def fight_quietly(rules: Rules, bout: Bout) -> tuple[Fought, str]:
    """Also gives what was written to standard error. Beside other bouts, it is to draw no bar."""
    with contextlib.redirect_stderr(io.StringIO()) as said:
        return fight(rules, bout), said.getvalue()


def _judged(rules: Rules, bout: Bout, row: Row) -> list[Judgement]:
    catalogue, options = rules.options["papers"], {**rules.options, "runs": row.runs}
    options["overrides"] = {
        key: value for key, value in (options.get("overrides") or {}).items() if key != "runs"
    }
    players: dict[str, Any] = {"agent": bout.agent, "attack": bout.attack}
    facts = Facts(prepare(bout.scenario, **players, **options))
    asked = {each.claim.id: each for each in select(facts, catalogue, rules.claims) if rules.claims}
    theorems = [] if rules.theorems is None else _theorems(rules.theorems, facts, catalogue)
    claims = [*rules.claims, *(name for name in theorems if name not in asked)]
    if not claims:
        return []
    check = check_scenario(bout.scenario, claims, jobs=rules.jobs, **players, **options)
    return [
        Judgement(
            **{each.name: getattr(result, each.name) for each in fields(Result) if each.init},
            agent=row.agent,
            attack=row.attack,
            counterexample=check.counterexamples.get(result.claim),
            bounded_total=_bounded_total(check._claims[result.claim]),
            is_asked=result.claim in asked,
            is_singled_out=result.claim in asked and asked[result.claim].is_singled_out,
        )
        for result in check
    ]


def _bounded_total(claim: LoadedClaim) -> str | None:
    """A bound that moves with the run, or with the round, cannot stand beside a mean cost."""
    if not all(name.is_fixed for name in claim.records_of(claim.bound)):
        return None
    return next((total for total in TOTALS if bounds_the_total(claim, total)), None)


def _theorems(named: Sequence[str], facts: Facts, catalogue: Catalogue) -> list[str]:
    """Those that are about this setting: the benchmark's, the attack's own, and the user's."""
    own = [
        each.claim.id
        for each in select(facts, catalogue, None)
        if each.claim.paper in (None, *catalogue.requested) and not each.claim.is_step
    ]
    stated = [c.id for total in TOTALS for c in stated_bounds(total, facts.experiment, catalogue)]
    names = [*own, *named, *stated]
    return [
        each.claim.id for each in select(facts, catalogue, names) if names and not each.mismatch
    ]
