"""`list`: the names that scenarios, claims and commands can use."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass

from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.bounds.symbols import FACTS, PARAMETERS
from boundcheck.check.observables import OBSERVABLES
from boundcheck.errors import InputError, suggestion
from boundcheck.output import Output
from boundcheck.scenarios.loading import BUILT_IN, load_scenario
from boundcheck.sim.adversaries import ADVERSARIES
from boundcheck.sim.agents import AGENTS
from boundcheck.sim.attacks import ATTACKS

Entries = list[dict[str, str]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Catalogue(Output):
    entries: dict[str, Entries]


def _described(descriptions: Mapping[str, str]) -> Entries:
    return [{"name": name, "description": text} for name, text in descriptions.items()]


def _classes(classes: Mapping[str, type]) -> Entries:
    return _described(
        {name: str(inspect.getdoc(cls)).split("\n")[0] for name, cls in classes.items()}
    )


def list_names(kind: str | None = None) -> Catalogue:
    """Claims, scenarios, agents, attacks, adversaries, observables and parameters; or one kind."""
    entries = {
        "claims": [
            {"name": claim.id, "origin": claim.provenance, "description": claim.title}
            for claim in CLAIMS.values()
        ],
        "scenarios": _described(
            {name: load_scenario(path).title for name, path in BUILT_IN.items()}
        ),
        "agents": _classes(AGENTS),
        "attacks": _classes(ATTACKS),
        "adversaries": _classes(ADVERSARIES),
        "observables": _described({name: each.meaning for name, each in OBSERVABLES.items()}),
        "parameters": _described(PARAMETERS | FACTS),
    }
    if kind is None:
        return Catalogue(entries=entries)
    plural = kind.lower().replace("adversary", "adversaries").removesuffix("s") + "s"
    if plural not in entries:
        raise InputError(f"cannot list {kind!r}; {suggestion(kind, entries)}")
    return Catalogue(entries={plural: entries[plural]})
