"""All that the simulator needs to play any of an experiment's runs."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from boundcheck.base.usercode import is_ours
from boundcheck.sim.parts import Adversary, Agent, Attack, Environment

Kind = TypeVar("Kind", Agent, Attack, Adversary, Environment)


@dataclass(frozen=True)
class Component(Generic[Kind]):
    """An agent, attack, adversary or environment, with its parameters set."""

    label: str
    part: Kind
    """Never started: each run starts a copy."""
    kind: str | None = None
    """The name of its exact class, if that is built in or belongs to a paper."""
    changed: Mapping[str, Any] = field(default_factory=dict)
    """Its parameters that differ from those of that class."""
    budget: int | None = None
    """The most rounds in which an attack may change anything."""

    @property
    def name(self) -> str | None:
        """Its `kind`, if nothing was changed."""
        return None if self.changed else self.kind

    @property
    def class_name(self) -> str:
        return type(self.part).__name__

    @property
    def is_plugin(self) -> bool:
        return not is_ours(type(self.part))

    @property
    def is_compiled(self) -> bool:
        return bool(vars(type(self.part)).get("compiled"))

    def fresh_part(self) -> Kind:
        """A copy for one run, with its own copy of any container that the class holds."""
        part = copy.deepcopy(self.part)
        for name, value in inspect.getmembers(type(part)) if self.is_plugin else ():
            is_container = isinstance(value, list | dict | set | np.ndarray)
            if is_container and not name.startswith("__") and name not in vars(part):
                setattr(part, name, copy.deepcopy(value))
        return part


@dataclass(frozen=True, kw_only=True)
class Recipe:
    origin: str
    """Where it came from, for error messages."""
    horizon: int
    seed: int
    instance_seed: int | None
    """With it, every run has the same instance."""
    environment: Component[Environment]
    agent: Component[Agent]
    attack: Component[Attack]
    adversary: Component[Adversary] | None
    """Only a smoothed environment has one."""
    rewards: str
    noise: float
    link: Any
    """The formula of a FormulaLink, or None for the identity."""
    known: Mapping[str, Any]
    """Fields of the Setting. Any of L, S, R, target and forced_pulls that is None is derived."""
    may_specialise: bool = True
    """Whether a long run is worth a loop that is compiled for its dimension."""

    @property
    def components(self) -> list[Component[Any]]:
        every = (self.agent, self.attack, self.adversary, self.environment)
        return [component for component in every if component]

    @property
    def noise_level(self) -> float:
        """Uniform noise is sub-Gaussian at its own standard deviation; a coin is at 1/2."""
        return 0.5 if self.rewards == "bernoulli" else self.noise
