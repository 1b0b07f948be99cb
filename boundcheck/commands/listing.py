"""`list`: the names that scenarios, claims and commands can use."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass

from boundcheck.base.errors import InputError, suggestion
from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import PaperSources, catalogue_of
from boundcheck.catalogue.preparing import load_scenario
from boundcheck.claims.names import Name
from boundcheck.commands.fields import fields
from boundcheck.scenarios.experiment import BUILT_IN
from boundcheck.sim.environments.adversaries import ADVERSARIES

Entries = list[dict[str, str]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Listing(Output):
    entries: dict[str, Entries]


def list_names(kind: str | None = None, *, papers: PaperSources = None) -> Listing:
    """List papers, claims, scenarios, the kinds of plug-in, names and Python's fields; or one."""
    catalogue = catalogue_of(papers)
    known = catalogue.papers.values()
    vocabularies = [catalogue.vocabulary, *(paper.vocabulary for paper in known)]
    names = dict.fromkeys(name for each in vocabularies for name in each.public.values())
    entries = {
        "papers": _described({paper.id: paper.manifest.citation for paper in known}),
        "claims": [
            {"name": name, "origin": claim.provenance, "description": claim.title}
            for paper in known
            for name, claim in paper.written.items()
        ],
        "scenarios": _described(
            {
                name: load_scenario(name, catalogue=catalogue).title
                for name in sorted(catalogue.scenarios)
            }
        ),
        "experiments": _described(
            {plan.name: plan.title for paper in known for plan in paper.manifest.experiments}
        ),
        **{f"{role}s": _classes(catalogue.classes(role, ours)) for role, ours in BUILT_IN.items()},
        "adversaries": _classes(ADVERSARIES),
        "observables": [
            _entry(name) | {"stands": name.timing} for name in names if not name.is_fixed
        ],
        "parameters": [_entry(name) for name in names if name.is_fixed],
        "fields": fields(),
    }
    if kind is None:
        return Listing(entries={name: found for name, found in entries.items() if found})
    plural = kind.lower().replace("adversary", "adversaries").removesuffix("s") + "s"
    if plural not in entries:
        raise InputError(f"cannot list {kind!r}; {suggestion(kind, entries)}")
    return Listing(entries={plural: entries[plural]})


def _entry(name: Name) -> dict[str, str]:
    return {"name": name.spelling, "owner": name.home.owner, "description": name.meaning}


def _described(descriptions: Mapping[str, str]) -> Entries:
    return [{"name": name, "description": text} for name, text in descriptions.items()]


def _classes(classes: Mapping[str, type]) -> Entries:
    return _described(
        {name: str(inspect.getdoc(cls)).split("\n")[0] for name, cls in classes.items()}
    )
