"""Which claims to check on an experiment, and how each applies to it."""

import difflib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from boundcheck.base.errors import InputError, within
from boundcheck.base.usercode import is_same_class
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource
from boundcheck.catalogue.conjectures import claims_of
from boundcheck.catalogue.folders import DEFAULT_PAPERS
from boundcheck.catalogue.papers import LoadedPaper
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.claims.summary import stated_for
from boundcheck.formulas.structure import names_in
from boundcheck.measure.facts import Facts, Undefined
from boundcheck.scenarios.experiment import BUILT_IN, Experiment
from boundcheck.scenarios.schema import Scenario
from boundcheck.sim.attacks.black_box import BlackBox
from boundcheck.sim.parts import implements
from boundcheck.sim.recipe import Component

_OWN_WIDTHS = (
    "A `conjecture` under a lemma's id is judged on this attack's own widths, not the paper's."
)


@dataclass(frozen=True)
class Selected:
    """A claim as it applies to one experiment."""

    claim: LoadedClaim
    mismatch: str | None
    """Why the claim cannot apply to this experiment, whatever its runs do."""
    conditions: Sequence[LoadedClaim] | None
    """What the attack must do to be covered; None if the claim is stated for it."""
    is_measurable: bool
    is_expected_to_fail: bool = False
    """Its paper lists it under `known_false`, so a refutation is no surprise anywhere."""
    expected: bool = False
    """The scenario expects a refutation."""
    may_not_appear: bool = False
    """The scenario was altered, so the refutation that it expects is no longer owed."""
    is_singled_out: bool = False
    """The user asked about this very claim, and not about a pattern or a file of several."""
    is_of_the_declared_agent: bool = False
    """It is measured on a replay of the scenario's agent, and applies if the pulls are its own."""
    radii: tuple[Any, Any] | None = None
    """The least and the greatest radius that its paper allows that agent."""


def select(
    facts: Facts, catalogue: Catalogue, requested: Sequence[ClaimSource] | None
) -> list[Selected]:
    """`facts` are of the experiment's first run."""
    experiment, scenario, paper = (
        facts.experiment,
        facts.experiment.scenario,
        facts.experiment.paper,
    )
    own = conjectures_of(scenario, catalogue, paper)
    with within(experiment.origin):
        listed, expected = (
            [claim for name in names for claim in catalogue.named(name, own, paper)]
            for names in (scenario.claims or (), scenario.expect_refuted)
        )
    if not experiment.has_own_parts:  # a scenario's lists are about its own agent and attack
        listed, expected = [], [claim for claim in expected if claim.id in own]
    if experiment.declared:
        listed = []
    declared = facts.as_declared

    def is_declared(claim: LoadedClaim) -> bool:
        agents = experiment.agent, declared.experiment.agent
        return [_is_among(claim.agents, agent) for agent in agents] == [False, True]

    asked = [catalogue.resolve([source], own, paper) for source in requested or ()]
    if requested:
        claims = [claim for found in asked for claim in found]
    else:
        claims = [*own.values(), *(listed or _relevant(facts, catalogue)), *expected]
        claims += filter(is_declared, _relevant(declared, catalogue)) if experiment.declared else ()
    claims = runnable(claims, is_requested=bool(requested))
    expected_ids = {claim.id for claim in expected}
    return [
        replace(
            _by_behaviour(claim, facts, declared, catalogue)
            if is_declared(claim)
            else application(claim, facts, catalogue),
            expected=claim.id in expected_ids,
            is_singled_out=[claim] in asked,
            may_not_appear=experiment.is_altered
            or bool(experiment.declared and claim.id not in own),
        )
        for claim in catalogue.by_id(claims).values()
    ]


def _by_behaviour(
    claim: LoadedClaim, facts: Facts, declared: Facts, catalogue: Catalogue
) -> Selected:
    """A claim about the scenario's agent, where a plug-in plays in its place."""
    selected = replace(application(claim, declared, catalogue), is_of_the_declared_agent=True)
    is_untold = facts.run.setting.forced_pulls != declared.run.setting.forced_pulls
    if is_untold and isinstance(facts.experiment.attack.part, BlackBox):
        untold = "this attack waits for the forced pulls only of the built-in agent; use a log"
        return replace(selected, mismatch=selected.mismatch or untold)
    return selected


def runnable(claims: Sequence[LoadedClaim], is_requested: bool) -> list[LoadedClaim]:
    """Leave out the claims with variables, which no run gives values for."""
    kept = [claim for claim in claims if not claim.variables]
    if is_requested and claims and not kept:
        raise InputError(f"{claims[0].id} has variables, so no run can judge it; use `proof`")
    return kept


def conjectures_of(
    scenario: Scenario, catalogue: Catalogue, paper: str | None
) -> dict[str, LoadedClaim]:
    """The scenario's own conjectures. In a paper's scenario they can use the paper's names."""
    if not scenario.conjecture:
        return {}
    owner = catalogue.requested.get(paper or "")
    if owner and owner.vocabulary.version == "no code":  # they are the paper's very claims
        return {claim.id: claim for claim in map(owner.claim, owner.written)}
    vocabulary = owner.vocabulary if owner and paper not in DEFAULT_PAPERS else catalogue.vocabulary
    with within(scenario._origin), catalogue.pointing_to_papers():
        claims = claims_of(scenario.conjecture, vocabulary)
        return catalogue.by_id([catalogue.load(claim, vocabulary) for claim in claims])


def _relevant(facts: Facts, catalogue: Catalogue) -> Iterator[LoadedClaim]:
    """The claims that get a row by default. A paper's scenario shows only that paper's."""
    owner = facts.experiment.paper
    papers = [owner] if owner else _papers_for(facts, catalogue)
    if owner in DEFAULT_PAPERS:
        papers = list(DEFAULT_PAPERS)
    for paper in map(catalogue.papers.__getitem__, dict.fromkeys(papers)):
        if _failure_among(paper.manifest.about, facts, paper.vocabulary):
            continue
        stated = [kind for claim in paper.written.values() for kind in claim.attacks or ()]
        attack = facts.experiment.attack
        is_a_variant = bool(attack.changed) or not _is_among(["none", *stated], attack)
        scenario = facts.experiment.scenario.name if paper.id == owner else None
        for name in paper.written:
            is_run = paper.is_run_by_default(name, scenario)
            if is_run and _gets_a_row(name, paper, facts, is_a_variant):
                yield paper.claim(name)


def _papers_for(facts: Facts, catalogue: Catalogue) -> list[str]:
    """The default papers, and those about an agent or an attack that none of them knows."""
    defaults, found = [*DEFAULT_PAPERS, *catalogue.requested], []
    for role in ("agent", "attack"):
        part = getattr(facts.experiment, role)
        about_it = [
            paper.id
            for paper in catalogue.papers.values()
            if any(_is_among(getattr(c, f"{role}s") or (), part) for c in paper.written.values())
        ]
        if not set(about_it) & set(defaults):
            found += about_it
    return [*defaults, *found]


def _gets_a_row(name: str, paper: LoadedPaper, facts: Facts, is_a_variant: bool) -> bool:
    """Whether a claim is about this experiment. A result is also shown beside another agent."""
    experiment, claim = facts.experiment, paper.written[name]
    if _failure_among([each for each in claim.hypotheses if each.selects], facts, paper.vocabulary):
        return False
    if claim.is_step and not _is_among(claim.agents, experiment.agent):
        return False
    if is_a_variant and claim.covers is not None:
        return True
    if paper.id not in DEFAULT_PAPERS and is_a_variant and not claim.is_step:
        return True  # its author wants to see that it does not apply
    if not _is_among(claim.attacks, experiment.attack):
        return False
    return not _why_not_for(paper.claim(name), "attack", experiment.attack, paper.manifest.options)


def _failure_among(
    hypotheses: Sequence[Hypothesis], facts: Facts, vocabulary: Vocabulary
) -> str | None:
    """The first that fails, of those that can be told before a run."""
    scope = facts.scope(vocabulary)
    for hypothesis in hypotheses:
        try:
            is_fixed = all(vocabulary[name].is_fixed for name in names_in(hypothesis.comparison))
            if is_fixed and (failure := failed_hypothesis(hypothesis, scope)):
                return str(failure)
        except Undefined as reason:
            return str(reason)
    return None


def _is_among(kinds: Sequence[str | type] | None, component: Component[Any]) -> bool:
    """Whether the part is of one of these very classes. A subclass is not."""
    if kinds is None:
        return True
    cls = type(component.part)
    # A class that no paper lists goes by its own name, which must not pass for one of ours.
    own_name = component.kind or (cls.__name__ if not cls.__name__.islower() else None)
    return any(
        is_same_class(kind, cls) if isinstance(kind, type) else kind == own_name for kind in kinds
    )


def names_the_attack(claim: LoadedClaim, experiment: Experiment) -> bool:
    return claim.attacks is not None and _is_among(claim.attacks, experiment.attack)


def _why_not_for(
    claim: LoadedClaim, role: str, component: Component[Any], options: Sequence[str]
) -> str | None:
    """A claim is stated for a class. It allows another value of a parameter only if it names it."""
    kinds = claim.agents if role == "agent" else claim.attacks
    if not _is_among(kinds, component):
        names = [kind for kind in kinds or () if isinstance(kind, str)]
        near = difflib.get_close_matches(
            component.kind or "", set(names) - {*BUILT_IN[role]}, 1, 0.8
        )
        hint = f"; if {near[0]!r} is meant to be {component.kind!r}, respell it" if near else ""
        return f"it is stated for the {stated_for(claim, role)}{hint}"
    if kinds is None or not component.changed:
        return None
    allowed = {*options, *claim.names}
    for key, value in component.changed.items():
        if f"{role}.{key}" not in allowed:
            option = f"{role}.{key} = {value!s:.40}"
            return f"it is stated for the {stated_for(claim, role)}, without {option}"
    return None


@functools.lru_cache(maxsize=256)  # a plan is found again by the identity of its claims
def _for_a_variant(claim: LoadedClaim) -> LoadedClaim:
    assert claim.variant_bound is not None
    return replace(claim, bound=claim.variant_bound, provenance="conjecture", note=_OWN_WIDTHS)


def application(claim: LoadedClaim, facts: Facts, catalogue: Catalogue) -> Selected:
    experiment, paper = facts.experiment, catalogue.papers.get(claim.paper or "")
    options = paper.manifest.options if paper else ()
    other_attack, conditions = _why_not_for(claim, "attack", experiment.attack, options), None
    if other_attack and claim.covers is not None:
        other_attack, conditions = None, claim.covers
        claim = claim if claim.variant_bound is None else _for_a_variant(claim)
    unknown_options = [
        f"its paper does not have the option {option} = {value}"
        for option, value in experiment.options.items()
        if paper and option not in options
    ]
    unmeasurable = why_unmeasurable([claim, *(conditions or ())], facts)
    kinds = [hypothesis for hypothesis in claim.hypotheses if hypothesis.selects]
    reasons = [
        _failure_among(kinds, facts, claim.vocabulary),
        *unknown_options,
        _why_not_for(claim, "agent", experiment.agent, options),
        other_attack,
        unmeasurable,
    ]
    radii = (
        {paper.manifest.full_id(key): ends for key, ends in paper.manifest.radii.items()}
        if paper
        else {}
    )
    return Selected(
        claim,
        radii=radii.get(claim.id),
        mismatch=next(filter(None, reasons), None),
        conditions=None if unmeasurable else conditions or None,
        is_measurable=not unmeasurable,
        is_expected_to_fail=paper is not None and claim.id in paper.known_false,
    )


def with_premises(claims: Sequence[LoadedClaim]) -> list[LoadedClaim]:
    """The claims, and all that they are given, however indirectly."""
    given = [other for claim in claims for other in claim.given]
    return list(dict.fromkeys([*claims, *(with_premises(given) if given else ())]))


def names_behind(claims: Sequence[LoadedClaim]) -> list[Name]:
    """Every name that judging the claims measures, as far as their observables say."""
    return with_dependencies(name for claim in with_premises(claims) for name in claim.records)


def functions_behind(selected: Sequence[Selected]) -> list[object]:
    """The functions that measure the claims' names, whose code a worker must be sent."""
    claims = [claim for each in selected for claim in (each.claim, *(each.conditions or ()))]
    own = [name for claim in claims for name in claim.vocabulary.own.values()]
    names = (*own, *names_behind(claims))
    return [name.measure for name in names if callable(name.measure) and name.formula is None]


def why_unmeasurable(claims: Sequence[LoadedClaim], facts: Facts) -> str | None:
    experiment = facts.experiment
    try:
        for name in names_behind(claims):
            facts.require(name)
            if name.is_fixed:
                facts.value(name)
            for need in set(name.needs) - {"rounds"}:
                role, method = need.split(".")
                if not implements(getattr(experiment, role).part, method):
                    return f"the {role} does not report its estimates (optional method `{method}`)"
            if name.kind == "attribute" and not facts.is_stated(name):
                role, attribute = name.spelling.split(".")
                if role == "log":
                    if attribute.lower() not in facts.log_columns:
                        return f"it needs a log with numbers in a column {attribute}"
                elif not hasattr(facts.started_parts[role], attribute):
                    return f"the {role} has no attribute {attribute} once it has started"
        for claim in claims:
            for spelling in names_in(*claim.fixed_formulas):
                facts.value(claim.vocabulary[spelling])
    except Undefined as reason:
        return str(reason)
    return None


def recordings_for(claims: Sequence[LoadedClaim]) -> set[str]:
    """What a run must record to judge the claims: "rounds", optional methods, or "anything"."""
    needs = {"rounds" for claim in with_premises(claims) if claim.when != "horizon"}
    for name in names_behind(claims):
        needs.update(name.needs)
        if callable(name.measure) and name.formula is None and not name.is_fixed:
            if name.reads is None:
                needs.add("anything")
            if name.reads is None or name.when == "every round":
                needs.add("rounds")
    return needs
