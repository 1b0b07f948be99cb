"""A paper's experiments, as data: what `reproduce` runs and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from boundcheck.base.errors import InputError, suggestion


@dataclass(frozen=True)
class Case:
    """One row of an experiment."""

    data: str
    """The name of one of its plan's environments."""
    agent: str
    attack: str
    worst_share: float | None = None
    """It sets that key of the environment. So does `intercept`."""
    intercept: float | None = None


@dataclass(frozen=True)
class Panel:
    """One plot, with a line for each agent and attack."""

    title: str
    measure: str
    """A total of a run, such as "cost"."""
    cases: Sequence[Case]
    against: Literal["round", "worst_share"] = "round"
    """Against the share, the measure is taken at the horizon."""


@dataclass(frozen=True)
class Plan:
    """A table or a figure of a paper."""

    name: str
    title: str
    panels: Sequence[Panel] = ()
    _: KW_ONLY
    scenario: Mapping[str, Any]
    """The keys that all of its cases share, with the horizon."""
    environments: Mapping[str, Mapping[str, Any]]
    """The [environment] of each kind of data, by name."""
    downloads: Mapping[str, str] = field(default_factory=dict)
    """Where to get "Jester" and "MovieLens", the environments whose files the user supplies."""
    printed: Mapping[Case, float] = field(default_factory=dict)
    """The cases of a table, each with the pulls of the target that the paper prints."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """What a reader should know wherever an agent or an attack is shown, by its name."""

    def __post_init__(self) -> None:
        if self.panels and self.printed:
            raise InputError(f"{self.name}: give a figure `panels`, or a table `printed`, not both")
        for case in self.cases:
            if case.data not in self.environments:
                hint = suggestion(case.data, self.environments)
                raise InputError(f"{self.name}: unknown environment {case.data!r}; {hint}")

    @property
    def cases(self) -> list[Case]:
        plotted = [case for panel in self.panels for case in panel.cases]
        return list(dict.fromkeys([*self.printed, *plotted]))
