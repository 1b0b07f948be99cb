"""Loads a paper from its id, its folder or its file, and makes its claims ready to judge."""

import contextlib
import difflib
import functools
import importlib
import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from boundcheck.base.errors import InputError, suggestion, within
from boundcheck.base.usercode import load_module, member_of
from boundcheck.catalogue.folders import (
    BUILT_IN_PAPERS,
    BUILT_IN_SCENARIOS,
    DEFAULT_PAPERS,
    scenarios_in,
)
from boundcheck.claims.claim import Claim
from boundcheck.claims.completion import completed, in_vocabulary
from boundcheck.claims.core import CORE
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Vocabulary
from boundcheck.claims.paper import File, Paper
from boundcheck.formulas import terms
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.terms import node, replaced

Papers = Callable[[], Mapping[str, "LoadedPaper"]]
"""Gives every known paper by its id."""

_MANIFESTS = ("__init__.py", "paper.py")
_NEAR = 0.85  # how alike two spellings are before one counts as a slip for the other


class LoadedPaper:
    """A paper with its vocabulary. Each claim is completed on first use, which saves a second."""

    def __init__(self, paper: Paper, folder: Path | None, version: str | None, others: Papers):
        """`version` is "built in", "no code" for a TOML file, or None for a user's Python."""
        self.manifest, self.id, self._others = paper, paper.id, others
        self.file: Path | None = None
        """What --paper would name, if it was loaded from a file."""
        self.is_built_in = version == "built in"
        is_a_default = self.is_built_in and paper.id in DEFAULT_PAPERS
        with within(f"paper {paper.id}"):
            outer = CORE if is_a_default else common_vocabulary()
            self.vocabulary = Vocabulary(paper.id, paper.names, outer, version=version)
            self.written: dict[str, Claim] = {}
            """Its claims as they were written, by their full ids."""
            for each in (*paper.claims, *paper.lemmas):
                claims = [each] if isinstance(each, Claim) else self._read(each, folder)
                for claim in claims:
                    if self.written.setdefault(paper.full_id(claim.id), claim) is not claim:
                        raise InputError(f"two claims have the id {claim.id!r}")
        self.scenarios: dict[str, Path | Mapping[str, Any]] = dict(scenarios_in(folder))
        for name, source in paper.scenarios.items():
            is_file = not isinstance(source, Mapping)
            self.scenarios[name.lower()] = (folder or Path()) / source if is_file else source  # type: ignore[assignment,operator]
        self.known_false = set(map(paper.full_id, paper.known_false))
        self.verdicts: dict[tuple[str, str], Any] = {}
        """Those that were found in trying its errata, by the claim and the scenario."""
        self._loaded: dict[Claim, LoadedClaim] = {}

    def report_scenarios(self, full: bool = False) -> list[str]:
        """The names of the scenarios in the paper's report."""
        paper = self.manifest
        slow = [*paper.long_report, *(each.scenario for each in paper.errata if each.slow)]
        names = [name for name in self.scenarios if name not in map(str.lower, slow)]
        if paper.report is not None:
            names = list(paper.report)
        for erratum in paper.errata:
            if not erratum.slow:
                names.append(erratum.scenario)
            names += filter(None, [erratum.repair_scenario])
        return list(dict.fromkeys(map(str.lower, [*names, *(slow if full else ())])))

    def _conjectures_of(self, scenario: str) -> list[str]:
        from boundcheck.scenarios.loading import load_conjectures

        source = self.scenarios.get(scenario.lower(), {})
        if isinstance(source, Path):
            with contextlib.suppress(InputError):  # it has none, or `check` will name its fault
                return [each.id for each in load_conjectures(source).conjecture]
            return []
        return [each.get("id") for each in source.get("conjecture", ())]

    def validate(self) -> None:
        """Load every claim, and look up every claim, scenario and option in the manifest."""
        for name in self.written:
            self.claim(name)
        paper, errata = self.manifest, self.manifest.errata
        reports = {"report": paper.report or {}, "long_report": paper.long_report}
        claims: dict[str, Iterable[str | None]] = {
            "labels": paper.labels,
            "known_false": paper.known_false,
            "controls": paper.controls,
            "radii": paper.radii,
            "audit_faults": [claim for claim, _ in paper.audit_faults],
            "expected_gaps": [claim for claim, _ in paper.expected_gaps],
            "expected_undecided": [claim for claim, _ in paper.expected_undecided],
            "errata": [name for e in errata for name in (e.claim, e.repair, *e.remark_on)],
        }
        for key, report in reports.items():
            claims[key] = [
                claim
                for scenario, shown in report.items()
                for claim in shown
                if claim not in self._conjectures_of(scenario)
            ]
        of_errata = [name for each in errata for name in (each.scenario, each.repair_scenario)]
        self._look_up(claims, self.claim)
        self._look_up({**reports, "errata": of_errata}, self._require_scenario)
        self._look_up({"options": paper.options}, self._require_option)

    def _look_up(
        self, by_key: Mapping[str, Iterable[str | None]], find: Callable[[str], object]
    ) -> None:
        """Find each name, so that an error tells the file and the key in which it stands."""
        place = self.file.name if self.file else f"paper {self.id}"
        for key, names in by_key.items():
            with within(f"{place}: {key}"):
                for name in filter(None, names):
                    find(name)

    def _require_scenario(self, name: str) -> None:
        if name.lower() not in {*self.scenarios, *BUILT_IN_SCENARIOS}:
            raise InputError(f"unknown scenario {name!r}; {suggestion(name, self.scenarios)}")

    def _require_option(self, option: str) -> None:
        """Refuse what is neither a scenario's key nor a parameter of a known agent or attack."""
        from boundcheck.scenarios.experiment import BUILT_IN  # the simulator is slow to import
        from boundcheck.scenarios.schema import AgentSection

        is_open = False
        known = {"attack.budget", *(f"agent.{key}" for key in AgentSection.model_fields)}
        for role in ("agent", "attack"):
            classes = dict(BUILT_IN[role])
            for paper in self._others().values():
                own = getattr(paper.manifest, f"{role}s")
                classes |= {name.lower(): cls for name, cls in own.items()}
            named = [k for c in map(self.claim, self.written) for k in getattr(c, f"{role}s") or ()]
            for kind in (*classes, *named):
                cls = classes.get(kind) if isinstance(kind, str) else kind
                parameters = inspect.signature(cls).parameters if cls else {}
                members = inspect.getmembers(cls, lambda member: not callable(member))
                names = [*parameters, *(name for name, _ in members if name[0] != "_")]
                known |= {f"{role}.{name}" for name in names}
                # A plug-in that a claim only names may have any parameter.
                takes_any = not cls or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
                is_open |= takes_any and kind in named and option.startswith(f"{role}.")
        keys, key = {each.partition(".")[2] for each in known}, option.partition(".")[2]
        is_a_slip = key not in keys and difflib.get_close_matches(key.lower(), keys, 1, _NEAR)
        if option not in known and (is_a_slip or not is_open):
            remedy = "; or list your class, with that parameter, in the paper" if is_open else ""
            raise InputError(f"unknown option {option!r}; {suggestion(option, known)}{remedy}")

    def _read(self, file: File, folder: Path | None) -> list[Claim]:
        return read_claims((folder or Path()) / file, self.vocabulary)

    def is_a_lemma(self, name: str) -> bool:
        """Whether the claim only serves other proofs."""
        return self.written[name] in self.manifest.lemmas

    def is_run_by_default(self, name: str, scenario: str | None = None) -> bool:
        """A lemma is, on those of the paper's scenarios for which its report lists it."""
        if name in self.known_false or self.written[name].variables:
            return False
        listed = (self.manifest.report or {}).get(scenario or "", ())
        return not self.is_a_lemma(name) or name in map(self.manifest.full_id, listed)

    def claim(self, name: str) -> LoadedClaim:
        if (full_id := self.manifest.full_id(name)) not in self.written:
            raise InputError(f"unknown claim {full_id!r}; {suggestion(full_id, self.written)}")
        return self._load(self.written[full_id])

    def _load(self, claim: Claim) -> LoadedClaim:
        """Load one of its claims, or a condition that one of them depends on."""

        def resolved(name: str) -> str:
            return full if (full := self.manifest.full_id(name)) in self.written else name

        def as_in_scenarios(kinds: Any, own: Mapping[str, type]) -> Any:
            return kinds and [kind.lower() if kind in own else kind for kind in kinds]

        if claim not in self._loaded:
            is_listed = self.written.get(self.manifest.full_id(claim.id)) is claim
            assumed = self._assumed_of(claim) if is_listed else ()
            own = LoadedClaim.of(
                claim,
                id=resolved(claim.id) if is_listed else claim.id,
                paper=self.id,
                agents=as_in_scenarios(claim.agents, self.manifest.agents),
                attacks=as_in_scenarios(claim.attacks, self.manifest.attacks),
                hypotheses=[*claim.hypotheses, *assumed],
                rests_on=list(map(resolved, claim.rests_on)),
                reduces_to=claim.reduces_to and resolved(claim.reduces_to),
            )
            own = attached(own, self.vocabulary, self._others, self._load)
            self._loaded[claim] = completed(own) if is_listed else own
        return self._loaded[claim]

    def _assumed_of(self, claim: Claim) -> Sequence[Hypothesis]:
        """A lemma of algebra takes none of the paper's hypotheses about a run."""
        if not claim.variables:
            return self.manifest.assumes
        others = LoadedClaim.of(claim).names - {*claim.variables, "identity", "d"}
        fixed = {*self.vocabulary.constants, "core._link"}
        if not others <= fixed:
            return self.manifest.assumes
        return [x for x in self.manifest.assumes if others and names_in(x.comparison) <= fixed]


def read_claims(path: File, vocabulary: Vocabulary) -> list[Claim]:
    from boundcheck.catalogue.conjectures import claims_of  # pydantic is slow to import
    from boundcheck.scenarios.loading import load_conjectures

    tables = load_conjectures(path).conjecture
    with within(os.fspath(path)):
        return claims_of(tables, vocabulary)


def attached(
    claim: LoadedClaim, vocabulary: Vocabulary, papers: Papers, load: Callable[[Claim], LoadedClaim]
) -> LoadedClaim:
    """The claim with its vocabulary, the hypotheses that it names, and its premises loaded."""
    hypotheses, observables = list(claim.hypotheses), dict(claim.observables)
    with within(f"claim {claim.id!r}"):
        for name in claim.assumes:
            owner, found = named_hypotheses(name, papers(), claim.paper or vocabulary.owner)
            for each in found:  # its names keep the meaning that they have in its paper
                aliases = {
                    spelling: f"{owner.id}.{spelling}"
                    for spelling in names_in(each.comparison)
                    if spelling in observables
                    or vocabulary.get(spelling) is not owner.vocabulary[spelling]
                }
                observables |= {alias: owner.vocabulary[old] for old, alias in aliases.items()}
                renamed = {terms.name(old): terms.name(alias) for old, alias in aliases.items()}
                hypotheses.append(replace(each, condition=replaced(each.comparison, renamed, node)))
        if not all(isinstance(each, Claim) for each in (*claim.given, *(claim.covers or ()))):
            raise InputError("`given` and `covers` take Claim objects")
        foreign = [_of_another_paper(name, claim.paper, papers) for name in claim.given_ids]
    given = [*map(load, claim.given), *foreign]
    for event in given:
        if event.kind != "probability" or event.variables:
            raise InputError(
                f"{claim.id} is given {event.id}, which no single run can meet or break"
            )
    claim = replace(
        claim,
        hypotheses=hypotheses,
        assumes=(),
        observables=observables,
        given=given,
        given_ids=(),
        covers=None if claim.covers is None else list(map(load, claim.covers)),
    )
    return in_vocabulary(claim, vocabulary)


def _of_another_paper(name: str, own_paper: str | None, papers: Papers) -> LoadedClaim:
    known = Owners(papers())
    if name.partition(".")[0] == own_paper:
        raise InputError(f"{name} is of its own paper, so leave out the prefix or give the Claim")
    if name not in known:
        raise InputError(f"it is given the unknown claim {name!r}; {suggestion(name, known)}")
    return known[name].claim(name)


def named_hypotheses(
    name: str, papers: Mapping[str, LoadedPaper], own_paper: str | None = None
) -> tuple[LoadedPaper, Sequence[Hypothesis]]:
    """The hypotheses called "paper.name", and that paper. Within a paper the name is enough."""
    for spelling in (f"{own_paper}.{name}", name):
        if paper := papers.get(spelling.partition(".")[0]):
            for key, found in paper.manifest.hypotheses.items():
                if paper.manifest.full_id(key) == spelling:
                    return paper, [found] if isinstance(found, Hypothesis) else found
    manifests = [paper.manifest for paper in papers.values()]
    hint = suggestion(name, [each.full_id(key) for each in manifests for key in each.hypotheses])
    raise InputError(f"{name!r} must be a comparison, or a paper's hypothesis; {hint}")


@functools.cache
def built_in_paper(name: str) -> LoadedPaper:
    paper = importlib.import_module(f"boundcheck.bounds.{name}").PAPER
    return LoadedPaper(paper, BUILT_IN_PAPERS[name], "built in", built_in_papers)


class KnownPapers(Mapping[str, LoadedPaper]):
    """The built-in papers, each imported only once it is asked for, and those that were given."""

    def __init__(self, given: Mapping[str, LoadedPaper]) -> None:
        self._given = given
        self._ids = dict.fromkeys([*DEFAULT_PAPERS, *BUILT_IN_PAPERS, *given])

    def __getitem__(self, paper: str) -> LoadedPaper:
        if paper not in self._ids:
            raise KeyError(paper)
        return self._given.get(paper) or built_in_paper(paper)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


class Owners(Mapping[str, LoadedPaper]):
    """The paper of each claim, by the claim's id."""

    def __init__(self, papers: Mapping[str, LoadedPaper]) -> None:
        self._papers = papers

    def __getitem__(self, claim: str) -> LoadedPaper:
        paper = self._papers[claim.partition(".")[0]]
        if claim not in paper.written:
            raise KeyError(claim)
        return paper

    def __iter__(self) -> Iterator[str]:
        return (claim for paper in self._papers.values() for claim in paper.written)

    def __len__(self) -> int:
        return sum(len(paper.written) for paper in self._papers.values())


def built_in_papers() -> KnownPapers:
    return KnownPapers({})


def is_built_in(claim: LoadedClaim) -> bool:
    paper = built_in_papers().get(claim.paper or "")
    return paper is not None and claim.id in paper.written and paper.claim(claim.id) is claim


@functools.cache
def common_vocabulary() -> Vocabulary:
    """The names that any claim can use: those of the core, and then of the default papers."""
    papers = [built_in_paper(name).vocabulary for name in DEFAULT_PAPERS]
    return Vocabulary("common", {}, CORE, *papers, version="built in")


def load_paper(source: Paper | File, others: Papers) -> LoadedPaper:
    if isinstance(source, Paper):
        return LoadedPaper(source, None, None, others)
    name, path = os.fspath(source), Path(source)
    if name.lower() in BUILT_IN_PAPERS and not _manifest_in(path):
        return built_in_paper(name.lower())
    if path.suffix.lower() == ".toml" and path.is_file():
        loaded = LoadedPaper(_paper_of_conjectures(path), None, "no code", others)
        loaded.file = path
        return loaded
    file = path if path.suffix.lower() == ".py" else _manifest_in(path)
    if file is None:
        if path.is_dir():
            raise InputError(f"{name}: a paper's folder needs {' or '.join(_MANIFESTS)}")
        raise InputError(
            f"{name}: no such paper, folder or file; {suggestion(name, BUILT_IN_PAPERS)}"
        )
    module = load_module(os.fspath(file))
    if not isinstance(paper := member_of(module, "PAPER", os.fspath(file)), Paper):
        raise InputError(f"{file}: PAPER must be a boundcheck.Paper")
    loaded = LoadedPaper(paper, file.parent, None, others)
    loaded.file = path
    return loaded


def _manifest_in(folder: Path) -> Path | None:
    """The file that defines the folder's PAPER. An __init__.py may leave that to paper.py."""
    files = [folder / name for name in _MANIFESTS if (folder / name).is_file()]
    return next(filter(_may_define_a_paper, files), next(iter(files), None))


def _may_define_a_paper(file: Path) -> bool:
    try:
        return "PAPER" in compile(file.read_bytes(), file, "exec").co_names
    except (SyntaxError, ValueError):
        return True  # so that loading it shows the fault


def _paper_of_conjectures(path: Path) -> Paper:
    from boundcheck.scenarios.loading import is_scenario, load_conjectures

    section = load_conjectures(path).paper
    with within(f"{path}: [paper] id"):
        return Paper(
            section.id or path.stem,
            section.citation or path.name,
            [path],
            title=section.title,
            note=section.note,
            labels=section.labels,
            options=section.options,
            scenarios={path.stem: path} if is_scenario(path) else {},
        )
