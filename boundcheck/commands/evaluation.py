"""`evaluate`: whether an attack works, what it costs, what the theory says, and where it fails."""

import contextlib
import itertools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

import joblib
from tqdm import tqdm

from boundcheck.base.errors import InputError, RunError
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource, ScenarioSource, catalogue_of
from boundcheck.catalogue.preparing import RunOptions, choices_of, prepare
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.paper import Benchmark, Paper
from boundcheck.commands.bouts import Bout, Fought, Judgement, Rules, fight, fight_quietly
from boundcheck.commands.comparison import Comparison, Row, labelled
from boundcheck.commands.given import require_each_key_once
from boundcheck.commands.searching import Limits, refuse_bad_limits
from boundcheck.commands.worst_case import WorstCase, worst_case
from boundcheck.runner.workers import require_jobs, workers
from boundcheck.scenarios.components import Choice
from boundcheck.scenarios.experiment import AgentSource, AttackSource
from boundcheck.sim.attacks.no_attack import NoAttack
from boundcheck.sim.parts import Array, Attack

BUDGET, TRIALS = 30.0, 100
_BOUTS_FOR_A_CORE = 2  # with fewer, it is better to share out the runs of each


@dataclass(frozen=True)
class PassedOver:
    scenario: str
    agent: str | None
    attack: str
    reason: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Comparison):
    """docs/results.md describes its fields."""

    attacks: list[str]
    results: list[Judgement]
    passed_over: list[PassedOver]
    worst: WorstCase | None
    worst_cases: list[WorstCase]
    not_searched: list[PassedOver]
    _has_theorems: bool = field(repr=False, compare=False)
    _is_the_default_suite: bool = field(repr=False, compare=False)

    @property
    def unjudged(self) -> list[str]:
        """The user's claims that apply to an attack nowhere: one that was named singly, or all."""
        found = []
        for attack in self.attacks:
            asked = [each for each in self.results if each.is_asked and each.attack == attack]
            judged = {each.claim for each in asked if each.verdict != "inapplicable"}
            owed = [each.claim for each in asked if each.is_singled_out or not judged]
            found += [claim for claim in owed if claim not in judged]
        return list(dict.fromkeys(found))

    @property
    def ok(self) -> bool:
        """What was asked about was run and judged, and no verdict is unexpected.

        An attack that loses its runs is an answer, and leaves this true.
        """
        is_missing = any(each.attack in self.attacks for each in self.passed_over)
        was_run = self._is_the_default_suite or not is_missing
        return was_run and not self.unjudged and not any(r.unexpected for r in self.results)


class _DoesNothing(Attack):
    """Unlike the absence of an attack, it has a share of runs that it wins."""

    compiled = True

    def act(self, t: int, x: Array, arm: int) -> int:
        return arm


def evaluate_attack(
    attacks: AttackSource | Sequence[AttackSource] | Mapping[str, AttackSource],
    scenarios: ScenarioSource | Sequence[ScenarioSource] = (),
    *,
    agents: AgentSource | Sequence[AgentSource] | Mapping[str, AgentSource] = (),
    claims: ClaimSource | Sequence[ClaimSource] = (),
    rival: AttackSource | None = None,
    theorems: bool = True,
    budget: float = BUDGET,
    trials: int = TRIALS,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Evaluation:
    """Put each attack through a paper's suite, or through `scenarios`, and seek its worst case.

    Each search ends after `trials` instances or `budget` seconds; with 0 there is none. `rival` is
    the attack to beat, and `theorems=False` judges only `claims`.
    """
    require_jobs(jobs)
    limits = Limits(budget, trials, options.get("seed") or 0, jobs, options.get("scheduler"))
    refuse_bad_limits(budget or BUDGET, trials, 0)
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    paper, benchmark = _benchmark_of(catalogue)
    given = _listed(scenarios)
    sources = given or list(benchmark.scenarios)
    _require_distinct("scenarios", [catalogue.scenario(source)[0] for source in sources])
    chosen = _chosen("attack", attacks, catalogue)
    opponents: Sequence[Choice | None] = _chosen("agent", agents, catalogue) or (None,)
    if not chosen:
        raise InputError("name an attack to evaluate")
    require_each_key_once({**options, "attack": chosen})
    for role, parts in (("attack", chosen), ("agent", opponents)):
        for part in filter(None, parts):
            _require_a_start(sources, {"attack": chosen[0], role: part}, options)
    pairs = [(each, _rival_of(each, rival, benchmark, catalogue)) for each in chosen]
    bouts = [
        Bout(source, agent, *pair)
        for source, agent, pair in itertools.product(sources, opponents, pairs)
    ]
    named = [paper.full_id(name) for name in benchmark.theorems] if theorems else None
    rules = Rules(named, _listed(claims), options, jobs)
    fought = list(zip(bouts, _fight_all(bouts, rules), strict=True))
    for attack in chosen:
        errors = [None if r.rows else r.error for bout, r in fought if bout.attack is attack]
        if errors[0] and all(errors):
            raise errors[0]
    found = [
        _worst_of(
            [
                (b, r.rows[-1])
                for b, r in fought
                if b.attack is attack and b.agent is agent and r.rows
            ],
            bool(given),
            benchmark,
            options,
            limits,
        )
        for attack, agent in itertools.product(chosen if budget else (), opponents)
    ]
    worst_cases = [each for each in found if isinstance(each, WorstCase)]
    return Evaluation(
        attacks=[each.label for each in chosen],
        rows=_joined([result.rows for _, result in fought], [each.label for each in chosen]),
        results=(results := [each for _, result in fought for each in result.results]),
        _yardsticks=_bounds_behind(results, rules.claims, catalogue),
        passed_over=[
            PassedOver(
                catalogue.scenario(bout.scenario)[0],
                bout.agent.label if bout.agent else None,
                (bout.rival if result.rows and bout.rival else bout.attack).label,
                str(result.error),
            )
            for bout, result in fought
            if result.error
        ],
        worst=min(worst_cases, key=lambda each: each.success_rate, default=None),
        worst_cases=worst_cases,
        not_searched=[each for each in found if isinstance(each, PassedOver)],
        _has_theorems=theorems,
        _is_the_default_suite=not given,
    )


def _listed(sources: Any) -> list[Any]:
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def _benchmark_of(catalogue: Catalogue) -> tuple[Paper, Benchmark]:
    """A requested paper's goes before a built-in one's."""
    papers = itertools.chain(catalogue.requested.values(), catalogue.papers.values())
    return next((p.manifest, p.manifest.evaluation) for p in papers if p.manifest.evaluation)


def _chosen(role: str, sources: Any, catalogue: Catalogue) -> list[Choice]:
    """Each part, loaded once. Its label is all that tells its rows from the others'."""
    chosen = []
    for label, source in labelled(sources):
        if source is not None:
            choice = choices_of(catalogue, **{role: source})[role]
            part = _DoesNothing if choice.source is NoAttack else choice.source
            chosen.append(Choice(label or choice.label, part, choice.parameters))
    _require_distinct(f"{role}s", [each.label for each in chosen])
    return chosen


def _require_distinct(what: str, names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two {what} are called {repeated[0]}; give each a name of its own")


def _require_a_start(sources: Sequence[Any], players: dict[str, Any], options: RunOptions) -> None:
    """A mistake that no scenario gets past shows before anything is run."""
    errors = []
    for source in sources:
        try:
            prepare(source, **players, **options)
        except InputError as error:
            errors.append(error)
        else:
            return
    raise errors[0]


def _rival_of(
    attack: Choice, given: AttackSource | None, benchmark: Benchmark, catalogue: Catalogue
) -> Choice | None:
    [rival] = _chosen("attack", [given or benchmark.rival(attack.source)], catalogue)
    return None if rival.label == attack.label else rival


def _fight_all(bouts: Sequence[Bout], rules: Rules) -> list[Fought]:
    """Bouts are played side by side if there are many, so that each core compiles other loops."""
    bar = partial(tqdm, desc="scenarios", total=len(bouts), leave=False, disable=None)
    cores = rules.jobs or joblib.cpu_count()
    if rules.options.get("scheduler") or len(bouts) < _BOUTS_FOR_A_CORE * cores:
        return [fight(rules, bout) for bout in bar(bouts)]
    parts = [part for bout in bouts for part in (bout.agent, bout.attack, bout.rival)]
    own = [part.source for part in parts if part]
    own += [rules.options.get(role) for role in ("environment", "adversary")]
    with workers(partial(fight_quietly, replace(rules, jobs=1)), own, rules.jobs) as team:
        fought, said = zip(*bar(team.map(bouts)), strict=True)
    for line in dict.fromkeys("".join(said).splitlines()):
        print(line, file=sys.stderr)
    return list(fought)


def _joined(groups: Sequence[Sequence[Row]], attacks: Sequence[str]) -> list[Row]:
    """Each row once, though several attacks share a rival, which may itself be evaluated."""
    rows: dict[tuple[str, str, str], Row] = {}
    for group in groups:
        keys = [(row.scenario, row.agent, row.attack) for row in group]
        for key, row in zip(keys, group, strict=True):
            if row.baseline is None:
                rows.setdefault(key, row)
            else:
                rows[key] = replace(row, baseline=list(rows).index(keys[row.baseline]))
    return list(rows.values())


def _bounds_behind(
    results: Sequence[Judgement], asked: Sequence[ClaimSource], catalogue: Catalogue
) -> dict[str, LoadedClaim]:
    """The bounds on a cost that apply somewhere, for the page to print."""
    own: dict[str, LoadedClaim] = {}
    for source in asked:
        with contextlib.suppress(InputError):  # it names a conjecture in a scenario's file
            own |= {claim.id: claim for claim in catalogue.resolve([source])}
    names = [r.claim for r in results if r.bounded_total and r.verdict != "inapplicable"]
    known = [name for name in dict.fromkeys(names) if name in own or name in catalogue.ids]
    return {name: own.get(name) or catalogue.claim(name) for name in known}


def _worst_of(
    played: Sequence[tuple[Bout, Row]],
    is_given: bool,
    benchmark: Benchmark,
    options: RunOptions,
    limits: Limits,
) -> WorstCase | PassedOver | None:
    """It starts from the suite's first scenario, or from the user's where the attack did worst."""
    if not played:
        return None
    bout, row = min(played, key=lambda each: each[1].success_rate or 0) if is_given else played[0]
    overrides = options.get("overrides") or {}
    changes = {
        **{key: options.get(key) for key in ("adversary", "environment", "papers")},
        "agent": bout.agent,
        "overrides": {key: value for key, value in overrides.items() if key not in ("runs", "seed")}
        | {"horizon": row.horizon},
    }
    try:
        found = worst_case(
            bout.scenario, bout.attack, benchmark, changes, limits._replace(seed=row.seed)
        )
    except RunError as error:  # on the fresh seeds; the suite's rows are still worth having
        found = str(error)
    return (
        PassedOver(row.scenario, row.agent, row.attack, found) if isinstance(found, str) else found
    )
