"""From a paper's verdicts on all its scenarios to one answer for each of its results."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from boundcheck.check.checking import Check
from boundcheck.check.parameters import parameters_on
from boundcheck.check.proof_graph import checked_graph
from boundcheck.check.proving import Proof
from boundcheck.check.replays import changes_in, command
from boundcheck.check.tracker import Point
from boundcheck.check.verdicts import Result
from boundcheck.claims.claim import Claim
from boundcheck.claims.judging import beats_trivial
from boundcheck.claims.paper import Erratum, Grade
from boundcheck.claims.proofs.decision import BROKEN
from boundcheck.claims.summary import informative_horizons
from boundcheck.scenarios.catalogue import catalogue_of
from boundcheck.scenarios.experiment import RunOptions, prepare
from boundcheck.scenarios.papers import LoadedPaper

Status = Literal["false", "supported", "untested"]
_NEAREST_TO_A_TEST = {"inconclusive": 1, "vacuous": 2, "inapplicable": 3}


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    claim: str
    name: str
    scenario: str | None
    """None if it is a witness: values that break a lemma of algebra."""
    reason: str
    grade: Grade
    repair: str | None
    replay: str | None
    rerun: bool
    """This report ran it. Otherwise it is taken from the paper's errata."""
    evidence: str
    """What the runs showed, or why there were none."""


@dataclass(frozen=True, kw_only=True)
class Statement:
    """One result of a paper, over all scenarios. docs/results.md describes each field."""

    claim: str
    status: Status
    name: str
    paper: str
    title: str
    provenance: str
    source: str
    note: str
    """How the paper's formulas were obtained."""
    reason: str
    scenario: str | None = None
    grade: Grade | None = None
    repair: str | None = None
    replay: str | None = None
    rerun: bool | None = None
    looseness: float | None = None
    informative_from: int | None = None
    informative_until: int | None = None
    proof: str | None
    false_premises: list[str]
    verdicts: dict[str, int]
    counterexamples: list[Counterexample] = field(default_factory=list)
    remarks: list[Counterexample] = field(default_factory=list)
    """Counterexamples to a step of its proof or to one reading, which do not make it false."""
    unexpected: bool


def statements_of(
    paper: LoadedPaper,
    checks: Sequence[Check],
    proof: Proof | None,
    options: RunOptions,
    elsewhere: Sequence[Check] = (),
) -> list[Statement]:
    """The paper's results in its own order. `checks` were made with `options`.

    `elsewhere` are the checks of other papers, which may refute a lemma that this one cites.
    """
    evidence, manifest = _Evidence(paper, checks, proof, options), paper.manifest
    evidence.add(result for check in checks for result in check)
    evidence.add(each for check in elsewhere for each in check if each.claim not in paper.written)
    aside = [*manifest.controls, *(each.claim for each in manifest.errata if each.remark_on)]
    return [
        evidence.statement(paper.claim(name))
        for name, claim in paper.written.items()
        if not (claim.is_step or paper.is_a_lemma(name) or name in map(manifest.full_id, aside))
    ]


class _Evidence:
    def __init__(
        self, paper: LoadedPaper, checks: Sequence[Check], proof: Proof | None, options: RunOptions
    ) -> None:
        self.paper, self.manifest, self.options = paper, paper.manifest, options
        self.catalogue, self.changes = catalogue_of(options.get("papers")), changes_in(options)
        self.graph = checked_graph(self.catalogue, [])  # for its citations, so it checks no claim
        self.theorems = {each.claim: each for each in proof.theorems} if proof else {}
        self.steps = {each.claim: each for each in proof.steps} if proof else {}
        self.checks = {check.scenario: check for check in checks}
        self.rows: dict[str, list[Result]] = {}

    def add(self, results: Iterable[Result]) -> None:
        owners = self.catalogue.ids
        for result in results:
            # Another attack's own widths make a conjecture of a lemma, under the same id.
            owner = owners.get(result.claim)
            if owner and owner.written[result.claim].provenance == result.provenance:
                self.rows.setdefault(result.claim, []).append(result)

    def statement(self, claim: Claim) -> Statement:
        rows, theorem = self.rows.get(claim.id, []), self.theorems.get(claim.id)
        against = {name: list(self.counterexamples(name)) for name in self.premises(claim)}
        false_premises = [name for name, found in against.items() if found]
        readings = [
            self.manifest.full_id(each.claim)
            for each in self.manifest.errata
            if claim.id in map(self.manifest.full_id, each.remark_on)
        ]
        steps = [name for name in false_premises if self.catalogue.claim(name).is_step]
        statement = Statement(
            claim=claim.id,
            status="untested",
            name=self.manifest.label(claim.id),
            paper=self.paper.id,
            title=claim.title,
            provenance=claim.provenance,
            source=claim.source,
            note=self.manifest.note,
            reason=_why_untested(claim, rows),
            proof=theorem.status if theorem else None,
            false_premises=false_premises,
            verdicts=dict(Counter(row.verdict for row in rows).most_common()),
            counterexamples=list(self.counterexamples(claim.id)),
            remarks=[
                each
                for name in dict.fromkeys([*readings, *steps])
                for each in self.counterexamples(name)
            ],
            unexpected=any(row.unexpected for row in rows) or bool(theorem and theorem.unexpected),
        )
        if statement.counterexamples:
            first = statement.counterexamples[0]
            shared = ("scenario", "reason", "grade", "repair", "replay", "rerun")
            return replace(statement, status="false", **{k: getattr(first, k) for k in shared})
        if held := [row for row in rows if row.verdict == "holds"]:
            return self.supported(statement, claim, max(held, key=lambda row: row.ratio or 0))
        return statement

    def supported(self, statement: Statement, claim: Claim, tightest: Result) -> Statement:
        experiment = prepare(tightest.scenario, None, None, **self.options)
        parameters = parameters_on(claim, experiment, tightest.run or 0)
        first, last = informative_horizons(claim, parameters, around=experiment.horizon)
        if claim.trivial is not None and first is None:  # a side may depend on the run
            curves = self.checks[tightest.scenario]._curves.get(claim.id)
            first, last = _informative_on(claim, curves[0] if curves else ())
            first = first or experiment.horizon
        return replace(
            statement,
            status="supported",
            reason=_sentence(f"On {tightest.scenario}: {tightest.reason}"),
            scenario=tightest.scenario,
            looseness=1 / tightest.ratio if tightest.ratio else None,
            informative_from=first,
            informative_until=last,
        )

    def premises(self, claim: Claim) -> list[str]:
        """What its proof cites, however indirectly."""
        found, pending = {claim.id: claim}, self.cited_by(claim)
        while pending:
            if (name := pending.pop(0)) not in found and name in self.catalogue.ids:
                found[name] = self.catalogue.claim(name)
                pending += self.cited_by(found[name])
        return list(found)[1:]

    def cited_by(self, claim: Claim) -> list[str]:
        """The lemmas that it cites and, if no proof is written out, those that it rests on."""
        cited = [lemma.id for lemma in self.graph.cited(claim)]
        return cited if claim.has_proof else [*cited, *claim.rests_on]

    def counterexamples(self, name: str) -> Iterator[Counterexample]:
        """Its errata that stand, and then any other scenario that refutes it."""
        errata = self.catalogue.ids[name].manifest.errata_of(name)
        rows = self.rows.get(name, [])
        known = [row_on(rows, name, erratum.scenario) for erratum in errata]
        for erratum, row in zip(errata, known, strict=True):
            if row and row.verdict == "refuted":
                yield self.counterexample(name, erratum, row)
            elif row is None or self.changes:  # else it was run as written, and refutes nothing
                yield self.counterexample(name, erratum, None)
        for row in rows:
            if row.verdict == "refuted" and row not in known:
                yield self.counterexample(name, Erratum(name, row.scenario), row)
        yield from self.witnesses(self.catalogue.claim(name))

    def witnesses(self, claim: Claim) -> Iterator[Counterexample]:
        """Values that break algebra which cites nothing: they refute it, and not just its proof."""
        step = self.steps.get(claim.id)
        is_bare = claim.variables and not (claim.steps or claim.using or claim.given)
        is_of_numbers = all(name.spelling in claim.variables for name in claim.records)
        # Where a term is undefined the claim lacks a hypothesis, but is not shown to be false.
        is_broken = step and step.status == "gap" and step.reasons[0].startswith(BROKEN)
        if is_bare and is_of_numbers and step and is_broken:
            yield Counterexample(
                claim=claim.id,
                name=self.catalogue.ids[claim.id].manifest.label(claim.id),
                scenario=None,
                reason=_sentence(step.reasons[0].replace("these", "These", 1)),
                grade=Erratum(claim.id, "").grade,
                repair=None,
                replay=command(["proof", claim.id], self.catalogue, {}),
                rerun=True,
                evidence="It is algebra, so it needs no run.",
            )

    def counterexample(self, name: str, erratum: Erratum, row: Result | None) -> Counterexample:
        manifest = self.catalogue.ids[name].manifest
        # Fewer claims could make `runs = "auto"` choose fewer runs.
        changes = self.changes | {"runs": row.runs} if row else {}
        if row:
            evidence = f"On {row.scenario}: {row.reason}"
        elif erratum.slow:
            evidence = f"Its counterexample, {erratum.scenario}, is too slow to rerun in a report"
        else:
            evidence = f"This report did not run its counterexample, {erratum.scenario}, as written"
        return Counterexample(
            claim=name,
            name=manifest.label(name),
            scenario=erratum.scenario,
            reason=erratum.reason or _what_failed(row),
            grade=erratum.grade,
            repair=erratum.repair and manifest.full_id(erratum.repair),
            replay=command(["check", erratum.scenario, "--claim", name], self.catalogue, changes),
            rerun=row is not None,
            evidence=_sentence(evidence),
        )


def row_on(rows: Iterable[Result], claim: str, scenario: str) -> Result | None:
    """The claim's verdict on a scenario that an erratum names, in upper or lower case."""
    wanted = claim, scenario.lower()
    return next((row for row in rows if (row.claim, row.scenario.lower()) == wanted), None)


def _informative_on(claim: Claim, curve: Sequence[Point]) -> tuple[int | None, int | None]:
    """The ends of the run's last informative stretch, to within a doubling. It may not end."""
    stretches = [
        list(points)
        for beats, points in itertools.groupby(
            curve, lambda at: at.trivial is not None and beats_trivial(claim, at.bound, at.trivial)
        )
        if beats
    ]
    if not stretches:
        return None, None
    first, last = stretches[-1][0], stretches[-1][-1]
    return first.round, None if last is curve[-1] else last.round


def _what_failed(row: Result | None) -> str:
    if row is None or row.observed is None or row.bound is None:
        return "It has a counterexample."
    left = row.observable if row.observable.isidentifier() else "its left side"
    return f"Simulation gives {row.observed:,.6g} for {left}, against a bound of {row.bound:,.6g}."


def _why_untested(claim: Claim, rows: Sequence[Result]) -> str:
    if claim.variables:
        return "It is algebra, which no run can judge."
    if not rows:
        return "No scenario of this report judges it."
    row = min(rows, key=lambda row: _NEAREST_TO_A_TEST.get(row.verdict, 0))
    return _sentence(f"It is {row.verdict} on {row.scenario}: {row.reason}")


def _sentence(text: str) -> str:
    return f"{text.rstrip('.')}."
