"""From what a command was given to one experiment, with every name resolved once."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from boundcheck.catalogue.catalogue import Catalogue, PaperSources, ScenarioSource, catalogue_of
from boundcheck.scenarios.components import Choice, choice_of
from boundcheck.scenarios.experiment import (
    BUILT_IN,
    AgentSource,
    AttackSource,
    Experiment,
    experiment_of,
)
from boundcheck.scenarios.loading import read_scenario
from boundcheck.scenarios.schema import Scenario
from boundcheck.sim.environments.adversaries import ADVERSARIES
from boundcheck.sim.parts import Adversary, Environment


class RunOptions(TypedDict, total=False):
    """Keywords that change a scenario, or say how to run it. None leaves it as it is."""

    horizon: int | None
    runs: int | str | None
    seed: int | None
    overrides: Mapping[str, Any] | None
    adversary: str | Adversary | type[Adversary] | None
    environment: str | Environment | type[Environment] | None
    papers: PaperSources
    cache: bool
    scheduler: str | None


def prepare(
    source: ScenarioSource,
    agent: AgentSource | None = None,
    attack: AttackSource | None = None,
    is_logged: bool = False,
    **options: Unpack[RunOptions],
) -> Experiment:
    """Resolve, in this order: the parts that were named, the scenario, and the objects."""
    if unknown := options.keys() - RunOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    catalogue, adversary = catalogue_of(options.get("papers")), options.get("adversary")
    known = {role: catalogue.classes(role, classes) for role, classes in BUILT_IN.items()}
    chosen = choices_of(
        catalogue, agent=agent, attack=attack, environment=options.get("environment")
    )
    overrides = _overrides(options, chosen)
    scenario = load_scenario(source, overrides, chosen, catalogue)
    return experiment_of(
        scenario,
        chosen,
        known,
        adversary,
        is_logged,
        paper=catalogue.scenario(source)[2],
        is_altered=adversary is not None or any("." in key for key in overrides),
        cache=options.get("cache", False),
        scheduler=options.get("scheduler"),
    )


def load_scenario(
    source: ScenarioSource,
    overrides: Mapping[str, Any] | None = None,
    replaced: Collection[str] = (),
    catalogue: Catalogue | None = None,
) -> Scenario:
    """Find a scenario by its name or its path, and read it."""
    catalogue = catalogue or Catalogue()
    name, found, _ = catalogue.scenario(source)
    origin = os.fspath(source) if isinstance(found, Path) else name  # type: ignore[arg-type]
    environments = catalogue.classes("environment")
    return read_scenario(found, name, origin, overrides or {}, replaced, environments)


def choices_of(catalogue: Catalogue, **given: Any) -> dict[str, Choice]:
    """The parts that were named, by role, with their classes loaded."""
    built_in = BUILT_IN | {"adversary": ADVERSARIES}
    return {
        role: choice_of(role, part, catalogue.classes(role, built_in[role]))
        for role, part in given.items()
        if part is not None
    }


def _overrides(options: RunOptions, chosen: Mapping[str, Choice]) -> dict[str, Any]:
    overrides = dict(options.get("overrides") or {})
    for role, choice in chosen.items():
        overrides |= {f"{role}.{key}": value for key, value in choice.parameters.items()}
    own = {key: options.get(key) for key in ("horizon", "runs", "seed")}
    return overrides | {key: value for key, value in own.items() if value is not None}
