"""A scenario with its parts resolved to objects: all that a run needs."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundcheck.base.errors import InputError, within
from boundcheck.base.isolation import isolated
from boundcheck.base.usercode import is_same_class
from boundcheck.scenarios import schema
from boundcheck.scenarios.components import (
    Choice,
    UnknownParameter,
    choice_of,
    class_named,
    component_of,
    take_radius,
)
from boundcheck.sim.agents import AGENTS
from boundcheck.sim.agents.ucb_glm import UcbGlm
from boundcheck.sim.attacks import ATTACKS
from boundcheck.sim.environments.adaptive import AdaptiveArms, AdaptiveContext
from boundcheck.sim.environments.adversaries import ADVERSARIES, circle
from boundcheck.sim.environments.cone import Cone
from boundcheck.sim.environments.linear import Linear
from boundcheck.sim.environments.listed import Cycle, Finite, spokes
from boundcheck.sim.environments.smoothed import Smoothed
from boundcheck.sim.environments.synthetic import Box
from boundcheck.sim.parts import Adversary, Agent, Attack, Environment, implements
from boundcheck.sim.recipe import Component, Recipe
from boundcheck.sim.run import Run

AgentSource = str | Agent | type[Agent]
AttackSource = str | Attack | type[Attack]

BUILT_IN: dict[str, Mapping[str, type]] = {"agent": AGENTS, "attack": ATTACKS, "environment": {}}


@dataclass(frozen=True, kw_only=True)
class Experiment(Recipe):
    scenario: schema.Scenario
    shape: tuple[int, int]
    """The number of arms and the dimension."""
    paper: str | None
    """The id of the paper whose scenario it is."""
    has_own_parts: bool
    """The declared agent, the attack and the environment are of the scenario's own kinds."""
    is_altered: bool
    """The caller changed the scenario's environment, agent or attack."""
    cache: bool
    scheduler: str | None
    declared: Component[Agent] | None = None
    """The scenario's agent, where a plug-in plays in its place."""
    radius: str | None = None
    """The formula that the scenario declares for the radius of a plug-in or a logged agent."""

    @property
    def components(self) -> list[Component[Any]]:
        return [*super().components, *filter(None, [self.declared])]

    @property
    def as_declared(self) -> "Experiment":
        return replace(self, agent=self.declared or self.agent, declared=None)

    @property
    def options(self) -> dict[str, Any]:
        """The agent's optional keys that are set to something else than their default."""
        changed = self.scenario.agent.common_values(exclude_defaults=True)
        return {f"agent.{key}": changed[key] for key in changed if key not in ("lam", "delta")}

    def describe(self, runs: int, log: str | None = None) -> str:
        arms, dim = self.shape
        words = [self.agent.label]
        words.append("no attack" if self.attack.name == "none" else f"attack {self.attack.label}")
        if self.adversary:
            words.append(f"adversary {self.adversary.label}")
        if self.environment.is_plugin:
            words.append(f"environment {self.environment.label}")
        words += [f"K = {arms:,}", f"d = {dim:,}", f"T = {self.horizon:,}"]
        words += ["1 run" if runs == 1 else f"{runs:,} runs"]
        words.append(f"from {log}" if log else f"seed {self.seed}")
        description = f"{self.scenario.name}: {', '.join(words)}"
        remark = self.scenario.environment.remark
        return f"{description}; {remark}" if remark else description


def experiment_of(
    scenario: schema.Scenario,
    chosen: Mapping[str, Choice],
    known: Mapping[str, Mapping[str, type]],
    adversary: Any,
    is_logged: bool,
    *,
    paper: str | None,
    is_altered: bool,
    cache: bool,
    scheduler: str | None,
) -> Experiment:
    """`chosen` has the parts that replace the scenario's, and `known` the classes, both by role."""
    with within(scenario._origin):
        declared, radius = _declaration(scenario, chosen.get("agent"), known["agent"], is_logged)
        recipe = _recipe(scenario, chosen, known, adversary)
    has_own_parts = (
        (declared or recipe.agent).kind == scenario.agent.kind
        and recipe.attack.kind == scenario.attack.kind
        and "environment" not in chosen
    )
    return Experiment(
        **vars(recipe),
        scenario=scenario,
        shape=_shape(recipe, scenario),
        paper=paper,
        has_own_parts=has_own_parts,
        is_altered=is_altered or scenario._has_lost_keys,
        cache=cache,
        scheduler=scheduler,
        declared=declared,
        radius=radius,
    )


def _recipe(
    scenario: schema.Scenario,
    chosen: Mapping[str, Choice],
    known: Mapping[str, Mapping[str, type]],
    given_adversary: Any,
) -> Recipe:
    section, adversary = scenario.environment, _adversary(scenario, given_adversary)
    recipe = Recipe(
        origin=scenario._origin,
        horizon=scenario.horizon,
        seed=scenario.seed,
        instance_seed=getattr(section, "instance_seed", None),
        agent=component_of(Agent, scenario.agent, chosen.get("agent"), known["agent"]),
        attack=component_of(Attack, scenario.attack, chosen.get("attack"), known["attack"]),
        environment=_environment(
            scenario, adversary, chosen.get("environment"), known["environment"]
        ),
        adversary=adversary,
        rewards=section.rewards,
        noise=section.noise,
        link=_link(section.link),
        known=scenario.agent.common_values()
        | section.model_dump(include={"L", "S", "R", "target"})
        | {"alpha": scenario.attack.alpha, "sigma": section.sigma if adversary else 0.0},  # type: ignore[union-attr]
    )
    _refuse_what_cannot_work(scenario, recipe, is_chosen="agent" in chosen)
    return recipe


def _shape(recipe: Recipe, scenario: schema.Scenario) -> tuple[int, int]:
    if not recipe.environment.is_plugin:
        return scenario.environment.shape
    with isolated([recipe.environment.part]):  # it tells its size only by drawing an instance
        return Run(recipe, 0).theta.shape


def _declaration(
    scenario: schema.Scenario, choice: Choice | None, known: Mapping[str, type], is_logged: bool
) -> tuple[Component[Agent] | None, str | None]:
    """The agent that a plug-in stands in for, and the radius that is declared for it or a log."""
    section, declared = scenario.agent, None
    source = choice.source if choice else class_named("agent.kind", section.kind, known)
    radius = take_radius(source, section.model_extra or {})
    cls = source if isinstance(source, type) else type(source)
    is_plugin = not any(is_same_class(cls, each) for each in known.values())
    if is_plugin and section.kind in known and not is_logged:
        keys = dict(scenario._keys_of_its_agent)
        in_the_file = take_radius(known[section.kind], keys)
        keys |= section.common_values(by_alias=True)
        with contextlib.suppress(UnknownParameter):  # the keys were never that agent's
            as_written = schema.AgentSection(kind=section.kind, **keys)
            declared = component_of(Agent, as_written, None, known)
        radius = radius or in_the_file
    if radius and not (declared or is_logged):
        raise InputError("agent.radius describes your own agent; give it with --agent or --log")
    return declared, radius


def _link(source: str) -> Any:
    if source == "identity":
        return None
    from boundcheck.scenarios.link_formula import link_formula  # sympy is slow to import

    return link_formula(source)


def _refuse_what_cannot_work(scenario: schema.Scenario, recipe: Recipe, is_chosen: bool) -> None:
    agent, environment = recipe.agent, recipe.environment.part
    idle = scenario.agent.model_fields_set & {"forced_pulls", "extend_link"}
    if idle and not is_chosen and type(agent.part) is not UcbGlm:
        raise InputError(f"agent.{min(idle)}: only ucb-glm takes it; set agent.kind")
    if isinstance(environment, Smoothed):
        if environment.reads_estimates and not implements(agent.part, "interval"):
            raise InputError(
                f"these contexts depend on the agent's estimates, so {agent.label} "
                "needs the method interval(x, arm)"
            )
        if not scenario.agent.extend_link:
            raise InputError("agent.extend_link: a smoothed environment has no link; remove it")


def _adversary(scenario: schema.Scenario, given: Any) -> Component[Adversary] | None:
    section = scenario.environment
    if not isinstance(section, schema.Smoothed):
        if given is not None:
            raise InputError('--adversary needs an environment of kind "smoothed"')
        return None
    kind = section.adversary or ("fixed" if section.means else "circle")
    class_named("environment.adversary", kind, ADVERSARIES)
    choice = choice_of("adversary", kind if given is None else given, ADVERSARIES)
    keys = schema.AdversarySection(kind=kind, **choice.parameters)
    adversary = component_of(Adversary, keys, choice, ADVERSARIES)
    if adversary.name == "fixed" and not section.means:
        raise InputError("the adversary fixed needs environment.means")
    return adversary


def _environment(
    scenario: schema.Scenario,
    adversary: Component[Adversary] | None,
    choice: Choice | None,
    known: Mapping[str, type],
) -> Component[Environment]:
    part: Environment
    match section := scenario.environment:
        case schema.Finite():
            part = Finite(section.contexts, section.theta, section.weights)
            part = AdaptiveContext(part, section.adapt) if section.adapt else part
        case schema.Sequence():
            part = Cycle(section.contexts, section.theta, range(len(section.contexts)))
        case schema.Spokes():
            sizes = section.spokes, section.cycles, section.lean, section.length, section.theta
            part = spokes(*sizes, section.axis)
        case schema.Synthetic():
            shares = section.max_best_share, section.worst_share
            part = Box(*section.shape, section.target, section.intercept, *shares)
        case schema.Random():
            part = Cone(*section.shape, section.target_or_last, scenario.attack.alpha)
        case schema.Ratings():
            part = Finite(section.factors.users, section.factors.items, None, section.chosen_target)
        case schema.KArmed():
            part = Finite([[1.0]], [[mean] for mean in section.means])
        case schema.Linear():
            part = Linear(section.theta[0], section.shape[0], section.contexts, section.length)
            part = AdaptiveArms(part, section.adapt) if section.adapt else part
        case schema.Smoothed() if adversary:
            is_circle = adversary.name == "circle" or not section.means
            means = circle(*section.shape) if is_circle else np.array(section.means)
            moves = implements(adversary.part, "place")
            part = Smoothed(section.theta, section.sigma, section.truncate, means, moves)
        case _:
            return component_of(Environment, section, choice, known)
    return Component(section.kind, part, section.kind)
