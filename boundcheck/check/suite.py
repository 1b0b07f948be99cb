"""`report`: the claims of each paper, on that paper's scenarios."""

from dataclasses import dataclass, field
from typing import Unpack

from boundcheck.check.checking import Check, check_simulated
from boundcheck.check.proving import Proof, Theorem, check_proof
from boundcheck.check.side_by_side import played_side_by_side
from boundcheck.check.statements import Statement, row_on, statements_of
from boundcheck.check.verdicts import Result
from boundcheck.claims.paper import Paper
from boundcheck.errors import InputError
from boundcheck.output import Curves
from boundcheck.scenarios.catalogue import catalogue_of
from boundcheck.scenarios.experiment import RunOptions, prepare
from boundcheck.scenarios.papers import LoadedPaper


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Curves):
    statements: list[Statement] = field(default_factory=list)
    checks: list[Check]
    proofs: list[Theorem] = field(default_factory=list)
    """The state of each result's proof, where one is written out or its citations are faulty."""
    _papers: list[tuple[Paper, list[Check]]] = field(
        repr=False, compare=False, default_factory=list
    )
    _proof: Proof | None = field(repr=False, compare=False, default=None)

    @property
    def results(self) -> list[Result]:
        return [result for check in self.checks for result in check.results]

    @property
    def headlines(self) -> list[Result]:
        return [result for paper, checks in self._papers for result in headlines(paper, checks)]

    @property
    def errata(self) -> list[tuple[Result, Result]]:
        """Each printed claim on its counterexample, with its repair."""
        pairs = []
        for paper, checks in self._papers:
            rows = [result for check in checks for result in check]
            for erratum in paper.errata:
                printed = row_on(rows, paper.full_id(erratum.claim), erratum.scenario)
                beside = erratum.repair_scenario or erratum.scenario
                repair = erratum.repair and row_on(rows, paper.full_id(erratum.repair), beside)
                if printed and repair:
                    pairs.append((printed, repair))
        return pairs

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks) and not any(p.unexpected for p in self.proofs)

    def to_dict(self) -> dict[str, object]:
        data = super().to_dict()
        scenarios = data.pop("checks")
        results = [result for scenario in scenarios for result in scenario.pop("results")]
        return {**data, "scenarios": scenarios, "results": results}


def headlines(paper: Paper, checks: list[Check]) -> list[Result]:
    """The results that the summary shows: the paper's choice, and any that is unexpected."""

    def is_chosen(result: Result) -> bool:
        if paper.report is None:
            return not result.link
        names = {**paper.report, **paper.long_report}.get(result.scenario, ())
        return result.claim in {*names, *map(paper.full_id, names)}

    return [each for check in checks for each in check if each.unexpected or is_chosen(each)]


def scenarios_of(paper: LoadedPaper, full: bool = False) -> list[str]:
    """The names of the scenarios in the paper's report."""
    manifest = paper.manifest
    slow = {*manifest.long_report, *(each.scenario for each in manifest.errata if each.slow)}
    names = [name for name in paper.scenarios if name not in slow]
    if manifest.report is not None:
        names = list(manifest.report)
    for erratum in manifest.errata:
        if not erratum.slow:
            names.append(erratum.scenario)
        names += filter(None, [erratum.repair_scenario])
    return list(dict.fromkeys([*names, *(manifest.long_report if full else ())]))


def make_report(
    *, full: bool = False, jobs: int | None = None, **options: Unpack[RunOptions]
) -> Report:
    """Check the scenarios of the papers given, or of the built-in ones. `options` change each."""
    catalogue = catalogue_of(options.get("papers"))
    papers = list((catalogue.requested or catalogue.papers).values())
    for paper in papers:
        if not scenarios_of(paper, full):
            raise InputError(f"the paper {paper.id} has no scenario to report on; add one")
    names = [name for paper in papers for name in scenarios_of(paper, full)]
    played = {} if catalogue.requested else played_side_by_side(names, jobs, options)
    by_paper = []
    for paper in papers:
        own = options["papers"] = catalogue.preferring(paper.id)
        checks = []
        for name in scenarios_of(paper, full):
            experiment, runs = prepare(name, **options), played.get(name)
            checks.append(check_simulated(experiment, own, None, jobs, curves=True, played=runs))
        by_paper.append((paper.manifest, checks))
    written = [(name, claim) for paper in papers for name, claim in paper.written.items()]
    results = [name for name, claim in written if not claim.is_step]
    proof = check_proof(*results, papers=catalogue, jobs=jobs) if results else None
    statements = []
    for paper, (_, checks) in zip(papers, by_paper, strict=True):
        options["papers"] = catalogue.preferring(paper.id)
        elsewhere = [each for _, theirs in by_paper if theirs is not checks for each in theirs]
        statements += statements_of(paper, checks, proof, options, elsewhere)
    return Report(
        statements=statements,
        checks=[check for _, checks in by_paper for check in checks],
        proofs=proof.theorems if proof else [],
        _papers=by_paper,
        _proof=proof,
    )
