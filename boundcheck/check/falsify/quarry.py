"""What is hunted: one claim, its agent and attack, and the instances that they may meet."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.bounds.symbols import FACTS, PARAMETERS
from boundcheck.check.checking import Check, check_scenario
from boundcheck.check.falsify import space
from boundcheck.check.falsify.space import GIVEN, Knobs, Source
from boundcheck.check.falsify.trials import Rejected, refuse_if_silent, work
from boundcheck.check.parameters import parameters_of
from boundcheck.check.selection import ClaimSource, Terms, model_of, needs_of, resolve, terms_of
from boundcheck.claims.claim import Claim, Hypothesis
from boundcheck.claims.expressions import names_in, text
from boundcheck.claims.parsing import Parser
from boundcheck.errors import InputError, RunError
from boundcheck.scenarios.experiment import Experiment, prepare
from boundcheck.scenarios.loading import ScenarioSource, load_conjectures, load_scenario
from boundcheck.scenarios.schema import Conjecture, Scenario, Section
from boundcheck.sim.run import Run

_USUAL_PLAYERS = {
    "linear": ("linucb", "white-box"),
    "generalized": ("ucb-glm", "white-box"),
    "smoothed": ("greedy", "none"),
}
# The names that mean something only under attack, beside those that the attack itself reports.
_OF_AN_ATTACK = {
    *("alpha", "gamma", "rho", "least_target_score", "worst_to_target"),
    *("cost", "rewards_changed", "reward_change", "played", "shown_reward", "played_mean"),
    *("target_pulls", "non_target_pulls", "non_target", "M", "is_target", "target_is_worst"),
    *("target_mean", "target_score", "target_index", "target_redirected"),
    *("worst_rounds", "worst_cost", "worst_non_target_pulls"),
    *("epsilon", "odds", "weight", "N0_j", "mixed_range", "coin_luck"),
    *("apparent_mean", "apparent_regret", "xi", "sum_xi2", "prediction_error", "sum_e2"),
    *("bias", "total_bias", "arm_bias", "bias_predictions", "bias_projection"),
    *("Q_recursion", "Q_direct"),
}
RUN_FAILED = "a run failed"
GIVEN_IS_CUT = "the scenario at its own horizon"
_OF_THE_RUNS = {"title", "runs", "seed", "claims", "expect_refuted", "conjecture"}


class Quarry:
    def __init__(
        self,
        claim: ClaimSource,
        scenario: ScenarioSource | None,
        assume: Sequence[str],
        jobs: int | None,
        **changes: Any,
    ) -> None:
        """`changes` are the agent, attack, adversary and overrides of every instance."""
        given = None if scenario is None else load_scenario(scenario, changes["overrides"])
        self.claim = _only(resolve([claim], given), claim)
        self._changes, self._jobs, self._assumed = changes, jobs, _hypotheses(assume)
        self._conjectures = [
            _dumped(each) for each in _conjectures(claim, given) if each.id == self.claim.id
        ]
        assumed = names_in(*(hypothesis.condition for hypothesis in self._assumed))
        if given:
            self._base = source = _dumped(given, _OF_THE_RUNS)
        else:
            model = "smoothed" if changes["adversary"] else model_of(self.claim)
            plain = {name: ladder[0] for name, ladder in space.ladders_for(model).items()}
            sets_an_attack = any(key.lower().startswith("attack.") for key in changes["overrides"])
            is_attacked = sets_an_attack or bool(assumed & _OF_AN_ATTACK) or _has_attack(self.claim)
            self._base = _stated_for(self.claim, model, is_attacked)
            source = space.build(plain, self._base)
        first = self._prepared(source)
        if mismatch := terms_of(self.claim, first, expected=False).mismatch:
            raise InputError(f"{self.claim.id} cannot apply: {mismatch}")
        if lacking := assumed - parameters_of(Run(first, 0)).keys():
            raise InputError(f"--assume: a {first.model} instance has no {min(lacking)}")
        self._is_compiled = all(player.is_compiled for player in first.players)
        self._is_built_in = all(player.name for player in first.players)
        self._given_shape = first.scenario.environment.shape
        self.ladders = space.ladders_for(first.model, bool(first.forced_pulls))
        if not given and changes["attack"] is None and self.claim.attacks:
            self.ladders["attack"] = list(self.claim.attacks)
        self._place_the_start(first, given is not None)

    def _place_the_start(self, first: Experiment, is_given: bool) -> None:
        stated, keys = {}, first.scenario.model_dump(by_alias=True, exclude_none=True)
        if is_given:
            self.ladders["contexts"].append(GIVEN)
            stated = space.knobs_of(keys)
            stated = {name: stated[name] for name in stated.keys() & self.ladders.keys()}
            for name, value in stated.items():
                space.add_rung(self.ladders, name, value)
            stated["contexts"] = GIVEN
        fixed = space.fixed_by(self._changes["overrides"], keys)
        self.ladders |= {name: [fixed[name]] for name in self.ladders if name in fixed}
        space.narrow(self.ladders, [*self.claim.hypotheses, *self._assumed])
        self.start = {}
        for name, ladder in self.ladders.items():
            if not ladder:
                raise InputError(
                    f"{self.claim.id}: no value of {name} searched meets the hypotheses"
                )
            self.start[name] = stated[name] if stated.get(name) in ladder else ladder[0]

    def source(self, knobs: Knobs) -> Source:
        return space.build(knobs, self._base)

    def within(self, knobs: Knobs, most_work: float) -> Knobs:
        """The same knobs, with the horizon cut to what a run may cost."""
        (arms, dim), per_round = self._shape(knobs), self._work_a_round(knobs)
        knobs = space.lowered(knobs, self.ladders, "T", most_work / per_round)
        if knobs["T"] * per_round > most_work:
            raise Rejected("the shortest horizon is too long for the budget")
        if "n" in knobs:  # a warm start is compiled, and never recorded
            knobs = space.lowered(knobs, self.ladders, "n", most_work / (arms * (50 + dim**2)))
        return space.reaching_lambda(knobs, self.ladders)

    def work_of_the_given(self) -> float:
        start = self.start
        return start["T"] * self._work_a_round(start) if start["contexts"] == GIVEN else 0.0

    def _shape(self, knobs: Knobs) -> tuple[int, int]:
        return self._given_shape if knobs["contexts"] == GIVEN else (knobs["K"], knobs["d"])

    def _work_a_round(self, knobs: Knobs) -> float:
        return work(self.claim, self._is_compiled, *self._shape(knobs), space.has_spokes(knobs))

    def prepare(self, knobs: Knobs, seed: int) -> tuple[Experiment, Terms]:
        experiment = self._prepared(self.source(knobs), seed)
        refuse_if_silent(experiment, self.claim, self._assumed)
        return experiment, terms_of(self.claim, experiment, expected=False)

    def _prepared(self, source: Source, seed: int = 0) -> Experiment:
        return prepare(source, seed=seed, **self._changes)

    def check(self, knobs: Knobs, seed: int, runs: int) -> Check:
        source, jobs = self.source(knobs), self._jobs
        return check_scenario(source, self.claim, jobs=jobs, seed=seed, runs=runs, **self._changes)

    def written(self, knobs: Knobs, seed: int, runs: int) -> Source:
        """The scenario on which `check` repeats `self.check`. A user's code is not in it."""
        experiment = self._prepared(self.source(knobs), seed)
        source = _dumped(experiment.scenario, _OF_THE_RUNS)
        for role in ("agent", "attack"):
            if self._changes[role] is not None:
                known = getattr(experiment.scenario, role).known_keys()
                source[role] = {key: value for key, value in source[role].items() if key in known}
                source[role].pop("kind", None)
                if name := getattr(experiment, role).name:
                    source[role] = {"kind": name} | source[role]
        is_named = self._conjectures or self.claim.id in CLAIMS
        source |= {"claims": [self.claim.id]} if is_named else {}
        source |= {"conjecture": self._conjectures} if self._conjectures else {}
        return {"runs": runs, "seed": seed} | source

    @contextlib.contextmanager
    def blaming(self, knobs: Knobs) -> Iterator[None]:
        """Pass over an instance that the simulator cannot take. Name one where a plug-in fails."""
        try:
            yield
        except InputError as error:  # such as a link that is flat where these scores lie
            raise Rejected(str(error).removeprefix("scenario: ").partition(", but")[0]) from None
        except RunError as error:
            if self._is_built_in and type(error.__cause__) is ArithmeticError:
                raise Rejected(f"{RUN_FAILED}: {error.__cause__}") from None
            raise RunError(f"{error}\nThe instance: {self.source(knobs)!s:.2000}") from error


def _only(claims: list[Claim], source: ClaimSource) -> Claim:
    if len(claims) > 1:
        raise InputError(f"{source} names {len(claims)} claims; name one, such as {claims[0].id}")
    if claims[0].kind == "rate":
        raise InputError(f"claim {claims[0].id!r}: no run can refute a rate; fix its constants")
    return claims[0]


def _hypotheses(assume: Sequence[str]) -> list[Hypothesis]:
    try:
        parser = Parser({*PARAMETERS, *FACTS})
        return [Hypothesis(text(c), c) for source in assume for c in parser.comparisons(source)]
    except InputError as error:
        raise InputError(f"--assume: {error}") from None


def _conjectures(claim: ClaimSource, given: Scenario | None) -> list[Conjecture]:
    if not isinstance(claim, Claim) and os.fspath(claim).lower().endswith(".toml"):
        return load_conjectures(claim)
    return given.conjecture if given else []


def _has_attack(claim: Claim) -> bool:
    """Whether the claim is about an attacked agent. A user's observable may read the attack."""
    if claim.id in CLAIMS or claim.attacks or claim.covers or claim.observables:
        return True
    if claim.names & _OF_AN_ATTACK or any(need.startswith("attack.") for need in needs_of(claim)):
        return True
    return any(map(_has_attack, claim.given))


def _stated_for(claim: Claim, model: str | None, is_attacked: bool) -> Source:
    agent, attack = _USUAL_PLAYERS[model or "linear"]
    if not is_attacked:
        attack = "none"
    return {
        "agent": {"kind": claim.agents[0] if claim.agents else agent},
        "attack": {"kind": claim.attacks[0] if claim.attacks else attack},
    }


def _dumped(section: Section, without: set[str] | None = None) -> Source:
    return section.model_dump(by_alias=True, exclude_unset=True, exclude=without)
