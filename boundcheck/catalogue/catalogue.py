"""All that one command can name: the built-in papers, and those that it was given."""

import contextlib
import fnmatch
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from boundcheck.base.errors import InputError, UnknownName, suggestion
from boundcheck.base.usercode import is_same_class, load_object
from boundcheck.catalogue.folders import BUILT_IN_SCENARIOS, DEFAULT_PAPERS

if TYPE_CHECKING:  # they import sympy, which `simulate` does not need
    from boundcheck.catalogue.papers import LoadedPaper
    from boundcheck.claims.claim import Claim
    from boundcheck.claims.loaded import LoadedClaim
    from boundcheck.claims.names import Vocabulary
    from boundcheck.claims.paper import Paper

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any]
ClaimSource = Union[str, os.PathLike[str], "Claim"]
PaperSource = Union[str, os.PathLike[str], "Paper"]
PaperSources = Union[PaperSource, Sequence[PaperSource], "Catalogue", None]


def catalogue_of(papers: PaperSources) -> "Catalogue":
    if isinstance(papers, Catalogue):
        return papers
    several: Any = papers if isinstance(papers, list | tuple) else [papers]
    return Catalogue([paper for paper in several if paper is not None])


class Catalogue:
    def __init__(self, sources: Sequence[PaperSource] = ()) -> None:
        self.requested: dict[str, LoadedPaper] = {}
        self._premises: dict[tuple[Claim, Vocabulary | None], LoadedClaim] = {}
        """Each is loaded once, so that its own names are the same for all that are given it."""
        for source in sources:
            self._add(source)
        for paper in self.requested.values():  # so that a mistake shows at once
            if not paper.is_built_in:
                paper.validate()

    def _add(self, source: PaperSource) -> None:
        from boundcheck.catalogue.papers import load_paper

        paper = load_paper(source, lambda: self.papers)
        if self.papers.get(paper.id, paper) is not paper:
            raise InputError(f"two papers have the id {paper.id!r}; rename yours")
        self.requested[paper.id] = paper

    def preferring(self, paper: str) -> "Catalogue":
        """The same papers, of which this one's scenarios shadow the others'."""
        preferred = Catalogue()
        others = {key: each for key, each in self.requested.items() if key != paper}
        preferred.requested = others | ({paper: self.requested[paper]} if self.requested else {})
        return preferred

    @property
    def papers(self) -> Mapping[str, "LoadedPaper"]:
        from boundcheck.catalogue.papers import KnownPapers

        return KnownPapers(self.requested)

    @functools.cached_property
    def vocabulary(self) -> "Vocabulary":
        """The names of a claim that belongs to no paper. A paper cannot change what ours mean."""
        from boundcheck.catalogue.papers import common_vocabulary
        from boundcheck.claims.names import Vocabulary

        if not self.requested:
            return common_vocabulary()
        papers = [paper.vocabulary for paper in self.requested.values()]
        in_full = {
            f"{paper.id}.{spelling}": paper.vocabulary[spelling]
            for spelling, owners in self._shared_spellings.items()
            for paper in owners
        }
        return Vocabulary("any", in_full, common_vocabulary(), *papers)

    @functools.cached_property
    def _shared_spellings(self) -> dict[str, list["LoadedPaper"]]:
        """The names that a requested paper and another paper both define, and the core does not."""

        visible = dict.fromkeys([*DEFAULT_PAPERS, *self.requested])
        papers, shared = [self.papers[name] for name in visible], {}
        for paper in self.requested.values():
            for spelling in paper.vocabulary.own.keys() - paper.vocabulary.core:
                owners = [each for each in papers if spelling in each.vocabulary.own]
                if len(owners) > 1 and not paper.is_built_in:
                    shared[spelling] = owners
        return dict(sorted(shared.items()))

    @contextlib.contextmanager
    def pointing_to_papers(self) -> Iterator[None]:
        """If a formula's unknown name belongs to a paper that was not requested, say which."""
        try:
            yield
        except UnknownName as error:
            owners = [
                f"--paper {paper.id}"
                for paper in self.papers.values()
                if paper.id not in self.requested and error.name in paper.vocabulary.own
            ]
            if not owners:
                raise
            fault = str(error).removesuffix(error.hint)
            raise InputError(f"{fault}add {' or '.join(owners)}") from None

    def classes(self, role: str, built_in: Mapping[str, type] | None = None) -> dict[str, type]:
        """The agents, attacks or environments that a scenario can name."""
        found = dict(built_in or {})
        for paper in self.requested.values():
            for name, cls in getattr(paper.manifest, f"{role}s", {}).items():
                if not is_same_class(found.setdefault(name.lower(), cls), cls):
                    raise InputError(
                        f"paper {paper.id}: another {role} is called {name}; rename it"
                    )
        return found

    def scenario(self, source: ScenarioSource) -> tuple[str, Path | Mapping[str, Any], str | None]:
        """A scenario's name, its file or its keys, and the id of the paper that it belongs to."""
        if isinstance(source, Mapping):
            return "scenario", source, None
        known, name, path = self.scenarios, os.fspath(source), Path(source)
        if name.lower() in known and not path.is_file():
            return name.lower(), *known[name.lower()]
        if not path.exists():
            hint = "" if path.suffix else f" or built-in scenario; {suggestion(name, known)}"
            raise InputError(f"{name}: no such file{hint}")
        file, paper = known.get(path.stem.lower(), (None, None))
        is_the_papers = isinstance(file, Path) and file.resolve() == path.resolve()
        return path.stem, path, paper if is_the_papers else None

    @property
    def scenarios(self) -> dict[str, tuple[Path | Mapping[str, Any], str]]:
        """By name, each with its paper's id. A user's scenario shadows ours."""
        own = {
            name: (source, paper.id)
            for paper in self.requested.values()
            for name, source in paper.scenarios.items()
        }
        return {**BUILT_IN_SCENARIOS, **own}

    def claim(self, name: str, paper: str | None = None) -> "LoadedClaim":
        """The claim with this id. That of `paper`, or of a requested one, needs no prefix."""
        first = [self.papers[paper]] if paper else []
        for each in (*first, *self.requested.values()):
            if each.manifest.full_id(name) in each.written:
                return each.claim(name)
        known = self.ids
        for spelling in (name, name.lower()):
            if spelling in known:
                return known[spelling].claim(spelling)
        whole = next((each for each in known if each.partition(".")[2] == name.lower()), name)
        raise InputError(f"unknown claim {name!r}; {suggestion(whole, known)}")

    @property
    def ids(self) -> Mapping[str, "LoadedPaper"]:
        from boundcheck.catalogue.papers import Owners

        return Owners(self.papers)

    def named(
        self, name: str, own: Mapping[str, "LoadedClaim"], paper: str | None
    ) -> list["LoadedClaim"]:
        """The claims with this id or pattern. A scenario, which runs no code, names only these."""
        if name in own:
            return [own[name]]
        if name in self.ids:
            return [self.claim(name, paper)]
        matches = fnmatch.filter([*self.ids, *own], name)
        if not matches and paper:
            matches = fnmatch.filter(self.ids, f"{paper}.{name}")
        # A proof's own lemmas would swell a pattern such as poisoning.thm*.
        known = self.ids
        matches = [m for m in matches if m in own or not known[m].is_a_lemma(m)] or matches
        return [own.get(match) or self.claim(match, paper) for match in matches or [name]]

    def resolve(
        self,
        sources: Sequence[ClaimSource],
        own: Mapping[str, "LoadedClaim"] | None = None,
        paper: str | None = None,
    ) -> list["LoadedClaim"]:
        """The claims that a command was given. `own` are the conjectures of its scenario."""
        from boundcheck.catalogue.papers import read_claims
        from boundcheck.claims.claim import Claim

        claims, own = [], own or {}
        for source in sources:
            if isinstance(source, Claim):
                claims.append(self.load(source))
            elif (name := os.fspath(source)).lower().endswith(".toml"):
                with self.pointing_to_papers():
                    claims += map(self.load, read_claims(name, self.vocabulary))
            elif name in own or ":" not in name:
                claims += self.named(name, own, paper)
            elif isinstance(loaded := load_object(name), Claim):
                claims.append(self.load(loaded))
            else:
                raise InputError(f"{name} is not a boundcheck.Claim")
        return list(self.by_id(claims).values())

    def by_id(self, claims: Sequence["LoadedClaim"]) -> dict[str, "LoadedClaim"]:
        found: dict[str, LoadedClaim] = {}
        for claim in claims:
            is_taken = claim.id in self.ids and self.claim(claim.id) is not claim
            if is_taken or found.setdefault(claim.id, claim) is not claim:
                raise InputError(f"two claims have the id {claim.id!r}; rename yours")
        return found

    def load(self, claim: "Claim", vocabulary: "Vocabulary | None" = None) -> "LoadedClaim":
        """Make a claim ready to judge. One that a known paper lists is that paper's."""
        from boundcheck.claims.completion import completed

        for paper in self.papers.values():
            name = paper.manifest.full_id(claim.id)
            if name in paper.written and claim in (paper.written[name], paper.claim(name)):
                return paper.claim(name)
        return completed(self.attach(claim, vocabulary))

    def attach(self, claim: "Claim", vocabulary: "Vocabulary | None" = None) -> "LoadedClaim":
        """Give a claim and its premises their vocabulary, and nothing else."""
        from boundcheck.catalogue.papers import attached
        from boundcheck.claims.loaded import LoadedClaim

        claim = LoadedClaim.of(claim) if not isinstance(claim, LoadedClaim) else claim
        if claim.paper is not None:
            return claim
        if vocabulary in (None, self.vocabulary):
            for name in sorted(claim.names & self._shared_spellings.keys() - {*claim.observables}):
                full = " or ".join(f"{paper.id}.{name}" for paper in self._shared_spellings[name])
                raise InputError(f"claim {claim.id!r}: two papers define {name}; write {full}")

        def attach_premise(premise: "Claim") -> "LoadedClaim":
            if (premise, vocabulary) not in self._premises:
                self._premises[premise, vocabulary] = self.attach(premise, vocabulary)
            return self._premises[premise, vocabulary]

        return attached(claim, vocabulary or self.vocabulary, lambda: self.papers, attach_premise)
