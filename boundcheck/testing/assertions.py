"""Assertions that fail with the table of verdicts."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack, get_args

import hypothesis
from hypothesis import strategies as st

from boundcheck.base.errors import InputError, suggestion
from boundcheck.catalogue.catalogue import (
    Catalogue,
    ClaimSource,
    PaperSources,
    ScenarioSource,
    catalogue_of,
)
from boundcheck.catalogue.papers import LoadedPaper
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.commands.checking import as_several, check_scenario
from boundcheck.commands.checks import Check, check_simulated
from boundcheck.commands.comparison import Row
from boundcheck.commands.evaluation import Evaluation, evaluate_attack
from boundcheck.commands.proving import SETTLED, Proof, check_proof
from boundcheck.commands.refutations import counterexample
from boundcheck.hunt import space
from boundcheck.judge.verdicts import Result, Verdict
from boundcheck.scenarios.experiment import AgentSource, AttackSource
from boundcheck.sim.run import Run

_RARE = 1e-6  # a claim that allows a lower rate is all but never violated if it is true
_LONGEST_RUN, _LARGEST_DIM, _MOST_WARM_SAMPLES = 2_000, 3, 1_000


def assert_holds(
    scenario: ScenarioSource,
    claims: ClaimSource | Sequence[ClaimSource] | None = None,
    *,
    allow: Verdict | Collection[Verdict] = (),
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Check:
    """Fail, with the table, unless every verdict is `holds` or is in `allow`.

    A refutation that the scenario expects passes, and its absence fails.
    """
    __tracebackhide__ = True
    allowed = {"holds", *([allow] if isinstance(allow, str) else allow)}
    if unknown := allowed - set(get_args(Verdict)):
        raise InputError(f"allow: no such verdict; {suggestion(min(unknown), get_args(Verdict))}")
    catalogue = options["papers"] = catalogue_of(options.get("papers"))
    check = check_scenario(scenario, claims, agent=agent, attack=attack, jobs=jobs, **options)
    # `check` excuses any claim that is known to be false; here only the scenario can.
    experiment = prepare(scenario, agent, attack, **options)
    listed = {*experiment.scenario.expect_refuted}
    listed |= {f"{experiment.paper}.{name}" for name in listed}
    known_false = {name for paper in catalogue.papers.values() for name in paper.known_false}

    def passes(result: Result) -> bool:
        if result.verdict == "refuted" and result.expected:
            return result.claim in listed or result.claim not in known_false or "refuted" in allowed
        return result.verdict in allowed and not (result.expected and result.unexpected)

    if not check.results:
        raise AssertionError(f"no claim was judged\n{check.render()}")
    failing = [result for result in check.results if not passes(result)]
    if failing:
        table = replace(check, results=failing).render(details=True)
        raise AssertionError(f"{len(failing)} of {len(check.results)} claims do not hold\n{table}")
    return check


def assert_attack_succeeds(
    attack: AttackSource,
    scenarios: ScenarioSource | Sequence[ScenarioSource] = (),
    *,
    at_least: float | None = None,
    agent: AgentSource | Sequence[AgentSource] = (),
    jobs: int | None = None,
    **options: Unpack[RunOptions],
) -> Evaluation:
    """Fail, with the table, unless the attack wins every run, by default of `evaluate`'s suite.

    With `at_least`, the exact 95% interval of its share of wins must lie above that on each
    scenario. It also fails on a scenario that the attack cannot run on.
    """
    __tracebackhide__ = True
    if at_least is not None and not 0 < at_least < 1:
        raise InputError(f"at_least is a share above 0 and below 1, not {at_least!r}")
    evaluation = evaluate_attack(
        [attack], scenarios, agents=agent, theorems=False, budget=0, jobs=jobs, **options
    )

    def passes(row: Row) -> bool:
        assert row.success_interval
        return row.success_rate == 1 if at_least is None else row.success_interval[0] >= at_least

    own = [row for row in evaluation.rows if row.attack in evaluation.attacks]
    failing = [row.scenario for row in own if not passes(row)]
    failing += [
        each.scenario for each in evaluation.passed_over if each.attack in evaluation.attacks
    ]
    if failing:
        aim = "every run" if at_least is None else f"a share of {at_least:g} of the runs"
        names = ", ".join(dict.fromkeys(failing))
        raise AssertionError(f"it is not shown to win {aim} on {names}\n{evaluation.render()}")
    return evaluation


def assert_follows(
    *claims: ClaimSource, assume: str | Sequence[str] = (), papers: PaperSources = None
) -> Proof:
    """Fail, with the table, unless some claim has a proof and every step of each follows."""
    __tracebackhide__ = True
    proof = check_proof(*claims, assume=assume, papers=papers)
    is_settled = all(step.status in SETTLED for step in proof.steps)
    if not (proof.theorems and is_settled):
        problem = "not every step follows" if proof.theorems else "no claim has a proof"
        raise AssertionError(f"{problem}\n{proof.render()}")
    return proof


def assert_never_violated(
    scenarios: st.SearchStrategy[Mapping[str, Any]] | None = None,
    claims: ClaimSource | Sequence[ClaimSource] | None = None,
    *,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    papers: PaperSources = None,
    examples: int | None = None,
) -> dict[str, float]:
    """Fail, with a shrunk scenario, if a run violates a claim that allows all but no violation.

    By default the scenarios come from the papers' search spaces, with delta = 1e-9, and the claims
    are theirs, less those known to be false. Returns the share of the scenarios on which each claim
    applied and was informative. It fails if that is 0 for all of them, or for one that was named
    singly, or if the agent or the attack ever departs from what such a claim covers.
    """
    __tracebackhide__ = True
    is_named, owed = claims is not None, dict[str, Mapping[str, Any]]()
    catalogue, informative, tried = catalogue_of(papers), Counter[str](), []
    if scenarios is None:
        if not catalogue.requested:
            raise InputError("give a strategy for scenarios, or papers")
        scenarios = st.one_of(
            [_searched(paper, catalogue) for paper in catalogue.requested.values()]
        )
    if claims is None and catalogue.requested:
        claims = [
            name for paper in catalogue.requested.values() for name in _gated(paper, catalogue)
        ]

    @hypothesis.settings(max_examples=examples or hypothesis.settings().max_examples, deadline=None)
    @hypothesis.given(scenarios)
    def nothing_is_violated(scenario: Mapping[str, Any]) -> None:
        experiment = prepare(scenario, agent, attack, papers=catalogue)
        check = check_simulated(
            experiment, catalogue, as_several(claims), jobs=1, curves=False, tells_horizons=False
        )
        tested = [each for each in check if each.allowed is not None and each.allowed < _RARE]
        named = [check[claim] for claim in check._singled_out] if is_named else []
        failing = [each for each in tested if each.violations]
        failing += [each for each in named if each.covered_runs not in (None, each.runs)]
        if failing:
            raise AssertionError(replace(check, results=failing).render(details=True))
        tried.append(scenario)
        owed.update({each.claim: scenario for each in named})
        informative.update(
            each.claim for each in tested if each.violations == 0 and each.informative_runs
        )

    def why_idle(claim: str) -> str:
        check = check_scenario(
            owed[claim], claims, agent=agent, attack=attack, jobs=1, papers=catalogue
        )
        return replace(check, results=[check[claim]]).render()

    nothing_is_violated()
    idle = [why_idle(claim) for claim in owed if claim not in informative]
    if idle or not informative:
        problem = f"{len(idle)} of the claims never" if informative else "no claim"
        summary = f"{problem} applied, allowed a rate below 1e-6 and was informative"
        raise AssertionError("\n".join([summary, *idle]))
    return {claim: count / len(tried) for claim, count in informative.items()}


def _gated(paper: LoadedPaper, catalogue: Catalogue) -> list[str]:
    """Its claims that a single run can violate, less those that are false or expected to fail."""
    claims = [paper.claim(name) for name in paper.written if name not in paper.known_false]
    runnable = [claim for claim in claims if claim.kind == "probability" and not claim.variables]
    return [claim.id for claim in runnable if not counterexample(claim, catalogue)]


@st.composite
def _searched(draw: st.DrawFn, paper: LoadedPaper, catalogue: Catalogue) -> dict[str, Any]:
    """A small instance from one of the paper's search spaces, for one of its agents and attacks."""
    found = draw(st.sampled_from(paper.manifest.search or [space.STANDARD]))
    choices = space.choices_of(found) | {"delta": [1e-9]}
    for name, most in {"T": _LONGEST_RUN, "d": _LARGEST_DIM, "n": _MOST_WARM_SAMPLES}.items():
        if name in choices:
            choices[name] = [value for value in choices[name] if value <= most] or choices[name][:1]
    knobs: Mapping[str, Any] = {name: draw(st.sampled_from(each)) for name, each in choices.items()}
    if found.adjust:
        knobs = found.adjust(knobs, choices)
    manifest = paper.manifest
    agent = draw(st.sampled_from(list(manifest.agents) or [found.agent]))
    attack = draw(st.sampled_from(list(manifest.attacks) or [found.attack]))
    base = {"runs": 1, "agent": {"kind": agent}, "attack": {"kind": attack}}
    scenario = space.build(knobs, base | {"seed": draw(st.integers(0, 2**32))}, found)
    try:
        Run(prepare(scenario, papers=catalogue), 0)
    except InputError:  # such as Bernoulli rewards with a mean above 1
        hypothesis.reject()
    return scenario
