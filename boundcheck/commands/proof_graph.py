"""Ties the proof checker to a catalogue, and spreads the built-in proofs over the cores."""

import functools
import inspect
from collections.abc import Iterator, Mapping, Sequence

from boundcheck.base.errors import InputError, within
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.catalogue.papers import is_built_in
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.structure import names_in
from boundcheck.proofs.graph import Graph, Result
from boundcheck.proofs.grounding import Statement
from boundcheck.runner.cache import cache_of_proofs
from boundcheck.runner.workers import workers
from boundcheck.scenarios.experiment import BUILT_IN

_PROOFS_WORTH_A_PROCESS = 12


def checked_graph(
    catalogue: Catalogue,
    claims: Sequence[LoadedClaim],
    assume: Sequence[str] = (),
    jobs: int | None = None,
    others: Mapping[str, LoadedClaim] | None = None,
) -> Graph:
    """The graph in which `claims` may cite one another, `others` and the catalogue."""
    graph = _graph(catalogue, {**(others or {}), **{claim.id: claim for claim in claims}})
    if assume:
        graph.assumed = [each for source in assume for each in _assumptions(source, catalogue)]
        return graph
    below = dict.fromkeys(each for claim in claims for each in (*graph.below(claim), claim))
    built_in, cache = [claim for claim in below if is_built_in(claim)], cache_of_proofs()
    stored = cache.load(claim.id for claim in built_in)
    graph.known |= {claim: stored[claim.id] for claim in built_in if claim.id in stored}
    missing = [claim for claim in built_in if claim not in graph.known]
    for claim, results in _results_of_built_in(missing, graph.known, jobs):
        # The solver's backstop in time may be why a step is undecided.
        is_decided = all(each.decision.status != "undecided" for each in results)
        cache.save(claim.id, results, is_lasting=is_decided)
        graph.known[claim] = results
    return graph


def _results_of_built_in(
    claims: Sequence[LoadedClaim], known: Mapping[LoadedClaim, list[Result]], jobs: int | None
) -> Iterator[tuple[LoadedClaim, list[Result]]]:
    """Each claim with its results. Lemmas should come before the claims that cite them.

    Only a failure rate reads the results of other proofs. So workers check the steps and
    citations, and never wait, while this process adds the failure rates in order.
    """
    graph = _graph(Catalogue(), {})
    graph.known |= known
    proved = [claim for claim in claims if claim.has_proof]
    if jobs != 1 and len(proved) >= _PROOFS_WORTH_A_PROCESS:
        with workers(_steps_and_citations, jobs=jobs) as team:
            for claim, results in zip(proved, team.map(each.id for each in proved), strict=True):
                graph.known[claim] = [*results, *graph.failure_rate(claim)]
                yield claim, graph.known[claim]
        claims = [claim for claim in claims if not claim.has_proof]
    for claim in claims:
        yield claim, graph.results(claim)


def _steps_and_citations(name: str) -> list[Result]:
    catalogue = Catalogue()
    return _graph(catalogue, {}).steps_and_citations(catalogue.claim(name))


def _graph(catalogue: Catalogue, own: Mapping[str, LoadedClaim]) -> Graph:
    def find(name: str, citing: LoadedClaim) -> LoadedClaim:
        if name in own and (citing.paper is None or own[name].paper == citing.paper):
            return own[name]
        return catalogue.claim(name, citing.paper)

    def is_listed(claim: LoadedClaim) -> bool:
        return claim.id in catalogue.ids and catalogue.claim(claim.id) is claim

    def options(claim: LoadedClaim) -> Sequence[str]:
        paper = catalogue.papers.get(claim.paper or "")
        return paper.manifest.options if paper else ()

    is_parameter = functools.partial(_is_parameter, catalogue)
    return Graph(find, is_listed, is_parameter, options, functools.partial(_can_be_set, catalogue))


def _assumptions(source: str, catalogue: Catalogue) -> list[Statement]:
    vocabulary = catalogue.vocabulary
    with within(f"--assume {source!r}"):
        conditions = Parser(vocabulary.public).comparisons(source)
        for name in sorted(names_in(*conditions)):
            if not vocabulary[name].is_fixed:
                raise InputError(f"{name} is not fixed before a run; put it in a claim's `assume`")
    return [Statement(condition, vocabulary) for condition in conditions]


def _classes(catalogue: Catalogue, claim: LoadedClaim, role: str) -> list[type | None]:
    """The classes that the claim names for a role. One that no paper lists is None."""
    kinds = {"agent": claim.agents, "attack": claim.attacks}.get(role) or ()
    known = catalogue.classes(role, BUILT_IN[role]) if kinds else {}
    return [known.get(kind) if isinstance(kind, str) else kind for kind in kinds]


def _is_parameter(catalogue: Catalogue, claim: LoadedClaim, name: Name) -> bool:
    role, _, attribute = name.spelling.partition(".")
    classes = _classes(catalogue, claim, role)
    if not classes or (role == "attack" and claim.covers is not None):
        return False
    return all(cls and attribute in inspect.signature(cls).parameters for cls in classes)


def _can_be_set(catalogue: Catalogue, claim: LoadedClaim, spelling: str) -> bool:
    role, _, attribute = spelling.partition(".")
    return any(
        spelling == "attack.budget" or attribute in {*dir(cls), *inspect.signature(cls).parameters}
        for cls in filter(None, _classes(catalogue, claim, role))
    )
