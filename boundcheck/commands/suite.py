"""`report`: the claims of each paper, on that paper's scenarios."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

from boundcheck.base.errors import InputError
from boundcheck.base.output import Curves
from boundcheck.catalogue.catalogue import catalogue_of
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.claims.paper import Paper
from boundcheck.commands.checks import Check, check_simulated
from boundcheck.commands.given import require_each_key_once
from boundcheck.commands.proving import Proof, Theorem, check_proof
from boundcheck.commands.refutations import row_on
from boundcheck.commands.replays import changes_in, command
from boundcheck.commands.side_by_side import played_side_by_side
from boundcheck.commands.statements import Statement, statements_of
from boundcheck.commands.waterfall import Waterfall, waterfalls
from boundcheck.judge.verdicts import Result


@dataclass(frozen=True, kw_only=True, repr=False)
class Report(Curves):
    statements: list[Statement] = field(default_factory=list)
    checks: list[Check]
    proofs: list[Theorem] = field(default_factory=list)
    """The state of each result's proof, where one is written out or its citations are faulty."""
    waterfalls: list[Waterfall] = field(default_factory=list)
    """What each step loses, for each result whose proof has several."""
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
    def is_idle(self) -> bool:
        """No claim applied to any scenario, and none was settled by algebra."""
        is_settled = any(each.status != "untested" for each in self.statements)
        return not is_settled and all(each.verdict == "inapplicable" for each in self.results)

    @property
    def ok(self) -> bool:
        surprises = [each.unexpected for each in self.results] + [p.unexpected for p in self.proofs]
        return not (self.is_idle or any(surprises))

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


def make_report(
    *,
    full: bool = False,
    jobs: int | None = None,
    on_paper: Callable[[Report], object] | None = None,
    **options: Unpack[RunOptions],
) -> Report:
    """Check the scenarios of the papers given, or of the built-in ones. `options` change each.

    `on_paper` is given each paper's part of the report, as soon as that is known.
    """
    require_each_key_once(options)
    catalogue = catalogue_of(options.get("papers"))
    with_results = {key: each for key, each in catalogue.papers.items() if each.manifest.claims}
    papers = catalogue.requested or with_results
    for paper in papers.values():
        if not paper.report_scenarios(full):
            raise InputError(f"the paper {paper.id} has no scenario to report on; add one")

    def options_for(paper: str) -> RunOptions:
        return options | {"papers": catalogue.preferring(paper)}

    @functools.cache
    def checks_of(paper: str) -> list[Check]:
        if paper not in papers:
            return []
        names, own = papers[paper].report_scenarios(full), options_for(paper)
        played = {} if catalogue.requested else played_side_by_side(names, jobs, options)
        return [
            check_simulated(
                prepare(name, **own),
                catalogue_of(own["papers"]),
                None,
                jobs,
                curves=True,
                played=played.get(name),
            )
            for name in names
        ]

    parts = []
    for paper in papers.values():
        checks = checks_of(paper.id)
        results = [name for name, claim in paper.written.items() if not claim.is_step]
        proof = check_proof(*results, papers=catalogue, jobs=jobs) if results else None
        part = Report(
            statements=statements_of(paper, checks_of, proof, options_for(paper.id)),
            checks=checks,
            proofs=proof.theorems if proof else [],
            waterfalls=list(_waterfalls(proof, checks, options_for(paper.id))) if proof else [],
            _papers=[(paper.manifest, checks)],
            _proof=proof,
        )
        if on_paper:
            on_paper(part)
        parts.append(part)
    return _joined(parts)


def _waterfalls(proof: Proof, checks: list[Check], options: RunOptions) -> Iterator[Waterfall]:
    """Each is on the scenario that gives the result its slack, or else on one where it applies."""
    catalogue, by_scenario = catalogue_of(options["papers"]), defaultdict(list)
    for claim in (proof._claims[each.claim] for each in proof.theorems):
        rows = [check[claim.id] for check in checks if claim.id in check]
        rows = [row for row in rows if row.verdict != "inapplicable"]
        if rows and claim.steps and claim.kind == "probability":
            tightest = max(rows, key=lambda row: (row.verdict == "holds", row.ratio or 0))
            by_scenario[tightest.scenario].append(claim)
    changes = {key: value for key, value in changes_in(options).items() if key != "runs"}
    for scenario, claims in by_scenario.items():
        for each in waterfalls(claims, prepare(scenario, **options), catalogue):
            words = ["proof", each.claim, "--scenario", scenario]
            yield replace(each, replay=command(words, catalogue, changes))


def _joined(parts: Sequence[Report]) -> Report:
    proofs = [part._proof for part in parts if part._proof]
    theorems = [each for proof in proofs for each in proof.theorems]
    steps = {step.claim: step for proof in proofs for step in proof.steps}
    claims = {name: claim for proof in proofs for name, claim in proof._claims.items()}
    whole = [
        replace(first, steps=[*steps.values()], theorems=theorems, _claims=claims)
        for first in proofs[:1]
    ]
    return Report(
        statements=[each for part in parts for each in part.statements],
        checks=[each for part in parts for each in part.checks],
        proofs=theorems,
        waterfalls=[each for part in parts for each in part.waterfalls],
        _papers=[each for part in parts for each in part._papers],
        _proof=next(iter(whole), None),
    )
