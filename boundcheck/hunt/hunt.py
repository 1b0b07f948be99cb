"""What is hunted: one claim, its agent and attack, and the instances that they may meet."""

import contextlib
import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from boundcheck.base.errors import InputError, RunError, within
from boundcheck.base.isolation import isolated
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource, ScenarioSource
from boundcheck.catalogue.preparing import choices_of, load_scenario, prepare
from boundcheck.claims.claim import Claim
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import failed_hypothesis
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Vocabulary, with_dependencies
from boundcheck.claims.paper import Knobs, SearchSpace
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in
from boundcheck.hunt import moves, space
from boundcheck.hunt.space import GIVEN, STANDARD, Source
from boundcheck.hunt.trials import Trial
from boundcheck.judge.independence import require_independence
from boundcheck.judge.plan import parameters_of
from boundcheck.judge.selection import (
    Selected,
    application,
    conjectures_of,
    functions_behind,
    names_behind,
    recordings_for,
    runnable,
    with_premises,
)
from boundcheck.judge.tracking import RunRecord, follow
from boundcheck.judge.verdicts import Result, allowed_rate, judge
from boundcheck.measure.facts import Facts
from boundcheck.measure.measuring import Measurer
from boundcheck.measure.self_check import SimulatorFault
from boundcheck.scenarios.experiment import BUILT_IN, Experiment
from boundcheck.scenarios.loading import load_conjectures
from boundcheck.scenarios.schema import Conjecture, Ratings, Scenario, Section
from boundcheck.sim.agents.linucb import LinUCB
from boundcheck.sim.attacks.no_attack import NoAttack
from boundcheck.sim.environments.adaptive import RULES
from boundcheck.sim.recipe import Component

_OF_THE_RUNS = {"title", "runs", "seed", "claims", "expect_refuted", "conjecture"}
_TOO_DEAR = "the shortest horizon is too long for the budget"
_HIGHEST_RATE, _HIGHEST_RATE_OF_AN_EVENT = 0.5, 0.95  # a higher one takes too many runs to refute
_MOVES_TO_MEET_HYPOTHESES = 3
_FITTED = {"ridge_estimate", "ridge_norm", "log_det", "ridge_error"}


class Rejection(NamedTuple):
    """Why an instance was passed over, in words that many instances share."""

    reason: str
    is_notable: bool = False
    """The user has to know of it, however rare it is."""


class Rejected(Exception):
    """The claim says nothing about this instance. The message says why."""

    @property
    def rejection(self) -> Rejection:
        return Rejection(*self.args)


class Hunt:
    has_tiers = True
    """Cheap instances are tried first, and an instance's horizon is cut to what it may cost."""

    def __init__(
        self,
        claim: ClaimSource,
        scenario: ScenarioSource | None,
        assume: Sequence[str],
        **changes: Any,
    ) -> None:
        """`changes` are the parts, the overrides and the papers of every instance."""
        self._catalogue: Catalogue = changes["papers"]
        # They are loaded here, so that no trial reads, and compiles, a user's file again.
        named = {role: changes[role] for role in (*BUILT_IN, "adversary")}
        self._changes: dict[str, Any] = changes | choices_of(self._catalogue, **named)
        given, own, paper = None, {}, None
        if scenario is None and changes["environment"] is not None:
            stated = _only(self._catalogue.resolve([claim]), claim)
            kinds = {"agent": self._kinds(stated.agents), "attack": self._kinds(stated.attacks)}
            parts = {role: {"kind": found[0]} for role, found in kinds.items() if found}
            scenario = {"horizon": 100, **parts}  # the plug-in is the whole instance
        if scenario is not None:
            replaced = [] if changes["environment"] is None else ["environment"]
            given = load_scenario(scenario, changes["overrides"], replaced, self._catalogue)
            _, file, paper = self._catalogue.scenario(scenario)
            own = conjectures_of(given, self._catalogue, paper)
        claims = runnable(self._catalogue.resolve([claim], own, paper), True)
        self.claim = self._to_follow(_only(claims, claim))
        self._assumed = _hypotheses(assume, self.claim.vocabulary)
        needed = _with_its_given(self.claim)
        self._conjectures = [_dumped(x) for x in _conjectures(claim, given) if x.id in needed]
        if given:
            self._base = source = _dumped(given, _OF_THE_RUNS)
            if isinstance(given.environment, Ratings) and isinstance(file, Path):
                # Each instance is read as a dict, whose paths start from the working folder.
                source["environment"]["path"] = (file.parent / given.environment.path).as_posix()
        else:
            found = self._space_with(self._facts_of_the_claim())
            if found is None:
                raise InputError(f"{self.claim.id}: no search space fits it; give --scenario")
            self._base = self._stated_for(found)
            source = space.build(space.plainest_of(found), self._base, found)
        facts = Facts(first := self._prepared(source))
        selected = application(self.claim, facts, self._catalogue)
        if selected.mismatch:
            raise InputError(f"{self.claim.id} cannot apply: {selected.mismatch}")
        with within("--assume"):
            for name in sorted(names_in(*(each.comparison for each in self._assumed))):
                facts.value(self.claim.vocabulary[name])
        self._before_a_run = [
            hypothesis
            for hypothesis in (*self.claim.hypotheses, *self._assumed)
            if all(self.claim.vocabulary[name].is_fixed for name in names_in(hypothesis.comparison))
        ]
        self._is_traced = bool(recordings_for([self.claim]))
        self._needs_a_fit = any(name.spelling in _FITTED for name in names_behind([self.claim]))
        self._is_compiled = all(part.is_compiled for part in (first.agent, first.attack))
        self._is_built_in = not any(part.is_plugin for part in first.components)
        self._given_shape = first.shape
        known = facts.stated | {"has_forced_pulls": facts.stated["J"] > 0}
        self._space = found if not given and fits(found, known) else self._space_with(known)
        if given and first.environment.is_plugin:
            self._space = None
        self.choices = space.choices_of(self._space)
        if space.lists_contexts(self._space) and not self.claim.pinned.get("iid_contexts"):
            self.choices.setdefault("adapt", ["", *RULES])
        functions = filter(inspect.isfunction, vars(self._space).values() if self._space else ())
        played = [component.part for component in first.components]
        self.user_objects = [*played, *functions, *functions_behind([selected])]
        """What a worker may need the code of."""
        if not given and changes["attack"] is None and self._kinds(self.claim.attacks):
            self.choices["attack"] = self._kinds(self.claim.attacks)
        self._place_the_start(first, given is not None)

    def _to_follow(self, claim: LoadedClaim) -> LoadedClaim:
        return claim

    def _facts_of_the_claim(self) -> dict[str, float]:
        facts = dict(self.claim.pinned)
        if self._changes["adversary"] or facts.get("smoothed"):
            facts |= {"smoothed": 1, "context_per_arm": 1}
        elif facts.get("shared_theta"):
            facts["context_per_arm"] = 1
        elif self.claim.is_about_links:
            facts |= {"has_link": 1, "has_forced_pulls": 1}
        return facts

    def _space_with(self, facts: Mapping[str, float]) -> SearchSpace | None:
        """The first space that these facts do not rule out: the claim's paper's, or any other's."""
        papers = sorted(self._catalogue.papers.values(), key=lambda p: p.id != self.claim.paper)
        spaces = [each for paper in papers for each in paper.manifest.search]
        own = len(papers[0].manifest.search) if papers[0].id == self.claim.paper else 0
        if not facts.get("smoothed") and facts.get("context_per_arm"):
            spaces.insert(own, STANDARD)
        return next((each for each in spaces if fits(each, facts)), None)

    def _stated_for(self, found: SearchSpace) -> Source:
        """The claim's agent and attack. There is an attack only if something speaks of one."""
        claims = with_premises([self.claim])
        assumed = names_in(*(each.comparison for each in self._assumed))
        names = [name for claim in claims for name in claim.records]
        names += [self.claim.vocabulary[name] for name in assumed]
        own = with_dependencies(c.vocabulary[name] for c in claims for name in c.observables)
        names += own
        is_attacked = (
            any(key.lower().startswith("attack.") for key in self._changes["overrides"])
            or any(name.is_opaque for name in own)  # it may read the attack
            or any(claim.covers for claim in claims)
            or any(name.about_attack or name.spelling.startswith("attack.") for name in names)
        )
        attack = found.attack if is_attacked else "none"
        return {
            "agent": {"kind": [*self._kinds(self.claim.agents), found.agent][0]},
            "attack": {"kind": [*self._kinds(self.claim.attacks), attack][0]},
        }

    def _kinds(self, stated: Sequence[str | type] | None) -> list[str]:
        """Those that a scenario can name."""
        known: dict[str, type] = {}
        for role, classes in BUILT_IN.items():
            known |= self._catalogue.classes(role, classes)
        return [name for kind in stated or () for name, cls in known.items() if kind in (name, cls)]

    def _place_the_start(self, first: Experiment, is_given: bool) -> None:
        stated = {}
        if is_given:
            self.choices["contexts"].append(GIVEN)
            stated = space.knobs_of(first.scenario)
            stated = {name: stated[name] for name in stated.keys() & self.choices.keys()}
            for name, value in stated.items():
                space.add_choice(self.choices, name, value)
            stated["contexts"] = GIVEN
        fixed = space.fixed_by(self._changes["overrides"], first.scenario)
        self.choices |= {name: [fixed[name]] for name in self.choices if name in fixed}
        space.narrow(self.choices, [*self.claim.hypotheses, *self._assumed], self._space)
        self.start = {}
        for name, values in self.choices.items():
            if not values:
                raise InputError(
                    f"{self.claim.id}: no value of {name} searched meets the hypotheses"
                )
            self.start[name] = stated[name] if stated.get(name) in values else values[0]

    def source(self, knobs: Knobs) -> Source:
        return space.build(knobs, self._base, self._space)

    def within(self, knobs: Knobs, most_work: float) -> Knobs:
        """The same knobs, with the horizon cut to what a run may cost."""
        if knobs.get("adapt") and (knobs["contexts"] == GIVEN or self._is_sparse(knobs)):
            knobs = {**knobs, "adapt": ""}  # there is no list to pick from
        to_start, per_round, per_sample = self._costs(knobs)
        if "n" in knobs:
            knobs = space.lowered(knobs, self.choices, "n", most_work / 2 / per_sample)
        left = most_work - to_start - knobs.get("n", 0) * per_sample
        knobs = space.lowered(knobs, self.choices, "T", left / per_round)
        if self.work(knobs) > most_work:
            raise Rejected(_TOO_DEAR)
        if self._space and self._space.adjust and knobs["contexts"] != GIVEN:
            return self._space.adjust(knobs, self.choices)
        return knobs

    def work(self, knobs: Knobs) -> float:
        """Roughly the nanoseconds of one run. It is a formula, so that a search can be repeated."""
        to_start, per_round, per_sample = self._costs(knobs)
        return float(to_start + knobs["T"] * per_round + knobs.get("n", 0) * per_sample)

    def work_of_the_given(self) -> float:
        return self.work(self.start) if self.start["contexts"] == GIVEN else 0.0

    def _is_sparse(self, knobs: Knobs) -> bool:
        return bool(self._space and self._space.is_sparse and self._space.is_sparse(knobs))

    def _costs(self, knobs: Knobs) -> tuple[float, float, float]:
        """Of starting a run, of a round, and of giving each arm a sample in the warm start."""
        is_given = knobs["contexts"] == GIVEN
        arms, dim = self._given_shape if is_given else (knobs["K"], knobs["d"])
        is_sparse = not (is_given or self._needs_a_fit) and self._is_sparse(knobs)
        product = 16 * dim if is_sparse else dim**2 / 2  # of a matrix and a context
        per_arm = 200 + 3 * product if self._is_traced else 50 + product
        per_arm += 0 if self._is_compiled else 2_000
        if knobs.get("adapt"):
            per_arm += 10 * (10 + product)  # it weighs about so many contexts
        return 1.5e6 + 15 * arms * dim**2, 100 + arms * per_arm, arms * (50 + dim**2)

    def prepare(
        self, knobs: Knobs, seed: int, most_work: float | None = None
    ) -> tuple[Knobs, Facts, Selected]:
        """With `most_work`, a knob is moved to meet a hypothesis, if a run then costs no more."""
        for attempt in range(_MOVES_TO_MEET_HYPOTHESES + 1):
            facts = Facts(self._prepared(self.source(knobs), seed))
            selected = application(self.claim, facts, self._catalogue)
            if not selected.is_measurable:
                raise Rejected(selected.mismatch)
            scope = facts.scope(self.claim.vocabulary)
            failed = next((h for h in self._before_a_run if failed_hypothesis(h, scope)), None)
            if failed is None:
                break
            moved = most_work and moves.meeting(failed, scope, knobs, self.choices, seed + attempt)
            if not moved or attempt == _MOVES_TO_MEET_HYPOTHESES:
                raise Rejected(f"hypothesis {failed.name} fails")
            knobs = moved
        if most_work and self.work(knobs) > 2 * most_work:
            raise Rejected(_TOO_DEAR)
        claim = self.claim
        highest = _HIGHEST_RATE_OF_AN_EVENT if claim.is_event else _HIGHEST_RATE
        if (
            claim.kind == "probability"
            and allowed_rate(claim, parameters_of(claim, facts)) > highest
        ):
            raise Rejected(f"the allowed failure rate is above {highest}")
        return knobs, facts, selected

    def _prepared(self, source: Source, seed: int = 0) -> Experiment:
        # A search meets too many dimensions to compile a loop for each.
        return replace(prepare(source, seed=seed, **self._changes), may_specialise=False)

    def require_the_assumed(self, experiment: Experiment, index: int) -> None:
        """An environment may draw another instance for each run, and `prepare` sees only one."""
        for hypothesis in self._assumed if index else ():
            scope = Facts(experiment, index).scope(self.claim.vocabulary)
            if failed_hypothesis(hypothesis, scope):
                raise Rejected(f"hypothesis {hypothesis.name} fails in some runs")

    def follow(self, experiment: Experiment, selected: Selected, index: int) -> RunRecord:
        return follow(experiment, [selected], index)

    def trial(self, knobs: Knobs, seed: int, prior: float) -> Trial:
        """An instance that has had no run yet."""
        return Trial(self.claim, knobs, seed, self.work(knobs), prior)

    def judge(self, trial: Trial) -> Result:
        """The exact test of `check`."""
        require_independence(trial.records)
        return judge(self.prepare(trial.knobs, trial.seed)[2], "", trial.records, 0)

    def written(self, knobs: Knobs, seed: int, runs: int) -> Source:
        """The scenario on which `check` plays these runs again. A user's code is not in it."""
        experiment = self._prepared(self.source(knobs), seed)
        source = _dumped(experiment.scenario, _OF_THE_RUNS)
        for role in ("agent", "attack"):
            if self._changes[role] is not None:
                known = getattr(experiment.scenario, role).known_keys()
                source[role] = {key: value for key, value in source[role].items() if key in known}
                source[role].pop("kind", None)
                if name := getattr(experiment, role).name:
                    source[role] = {"kind": name} | source[role]
        is_named = self._conjectures or self.claim.id in self._catalogue.ids
        source |= {"claims": [self.claim.id]} if is_named else {}
        source |= {"conjecture": self._conjectures} if self._conjectures else {}
        return {"runs": runs, "seed": seed} | source

    @contextlib.contextmanager
    def excusing_plugins(self, experiment: Experiment, index: int) -> Iterator[None]:
        """A plug-in need not work on an instance whose rounds break the claim's hypotheses."""
        try:
            yield
        except RunError as error:
            is_of_a_player = experiment.agent.is_plugin or experiment.attack.is_plugin
            if is_of_a_player and not isinstance(error, SimulatorFault):
                with contextlib.suppress(InputError, RunError), isolated(self.user_objects):
                    if broken := self._broken_by_the_instance(experiment, index):
                        raise Rejected(
                            f"a run failed where hypothesis {broken.name} fails", True
                        ) from None
            raise

    def _broken_by_the_instance(self, experiment: Experiment, index: int) -> Hypothesis | None:
        """A failed run cannot be read, so built-in players meet its contexts and its noise."""
        vocabulary = self.claim.vocabulary

        def is_in_any_trace(hypothesis: Hypothesis) -> bool:
            names = with_dependencies(vocabulary[name] for name in names_in(hypothesis.comparison))
            return all(n.kind != "attribute" and set(n.needs) <= {"rounds"} for n in names)

        hypotheses = list(filter(is_in_any_trace, self.claim.hypotheses_of_each_round))
        if experiment.agent.is_plugin:
            experiment = replace(experiment, agent=Component("linucb", LinUCB(), "linucb"))
        if experiment.attack.is_plugin:
            experiment = replace(experiment, attack=Component("none", NoAttack(), "none"))
        measurer = Measurer(Facts(experiment, index))
        for block in measurer.run.blocks({"rounds"}) if hypotheses else ():
            measurer.move_to(block)
            for hypothesis in hypotheses:
                if failed_hypothesis(hypothesis, measurer.scope(vocabulary)):
                    return hypothesis
        return None

    @contextlib.contextmanager
    def blaming(self, knobs: Knobs) -> Iterator[None]:
        """Pass over an instance that the simulator cannot take. Name one where a plug-in fails."""
        try:
            yield
        except InputError as error:  # such as a link that is flat where these scores lie
            raise Rejected(error.summary) from None
        except RunError as error:
            if self._is_built_in and type(error.__cause__) is ArithmeticError:
                raise Rejected(f"a run failed: {error.__cause__}", True) from None
            raise RunError(f"{error}\nThe instance: {self.source(knobs)!s:.2000}") from error


def _only(claims: list[LoadedClaim], source: ClaimSource) -> LoadedClaim:
    if len(claims) > 1:
        raise InputError(f"{source} names {len(claims)} claims; name one, such as {claims[0].id}")
    if claims[0].kind == "rate":
        raise InputError(f"claim {claims[0].id!r}: no run can refute a rate; fix its constants")
    return claims[0]


def fits(found: SearchSpace | None, facts: Mapping[str, float]) -> bool:
    """Whether no known fact rules the space out."""
    return found is not None and all(
        facts.get(name, value) == value for name, value in found.where.items()
    )


def _hypotheses(assume: Sequence[str], vocabulary: Vocabulary) -> list[Hypothesis]:
    parser = Parser(name for name, record in vocabulary.public.items() if record.is_fixed)
    with within("--assume"):
        return [Hypothesis(text(c), c) for source in assume for c in parser.comparisons(source)]


def _with_its_given(claim: LoadedClaim) -> set[str]:
    return {claim.id}.union(*map(_with_its_given, claim.given))


def _conjectures(claim: ClaimSource, given: Scenario | None) -> list[Conjecture]:
    if not isinstance(claim, Claim) and os.fspath(claim).lower().endswith(".toml"):
        return load_conjectures(claim).conjecture
    return given.conjecture if given else []


def _dumped(section: Section, without: set[str] | None = None) -> Source:
    return section.model_dump(by_alias=True, exclude_unset=True, exclude=without)
