"""From a paper's verdicts on all its scenarios to one answer for each of its results."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from boundcheck.catalogue.catalogue import catalogue_of
from boundcheck.catalogue.papers import LoadedPaper
from boundcheck.catalogue.preparing import RunOptions, prepare
from boundcheck.claims.claim import Relation
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.paper import Erratum, Grade
from boundcheck.commands.checks import Check
from boundcheck.commands.instances import Instance, instance_of
from boundcheck.commands.proof_graph import checked_graph
from boundcheck.commands.proving import Proof
from boundcheck.commands.refutations import TriedErratum, tried_errata
from boundcheck.commands.replays import changes_in, command
from boundcheck.judge.horizons import informative_stretch
from boundcheck.judge.reasons import NoBetterThanTrivial, Plain
from boundcheck.judge.verdicts import Result
from boundcheck.measure.facts import Facts

Status = Literal["false", "supported", "shown", "untested"]
_NEAREST_TO_A_TEST = {"inconclusive": 1, "vacuous": 2, "inapplicable": 3}
_SHOWN = "A solver showed it for all values, from nothing that is only tested or trusted."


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
    """It was run for this report."""
    evidence: str
    """What the runs showed, or why there were none."""
    instance: Instance | None = None
    """None for a witness, whose values are in its reason."""


@dataclass(frozen=True, kw_only=True)
class Vacuity:
    """On this scenario the bound says no more than the trivial one, at short horizons or at all."""

    scenario: str
    until: int | None
    """The horizon from which it says more, if that is known."""
    is_estimated: bool
    """That horizon rests on a value that a short run measured."""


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
    relation: Relation
    has_trivial: bool
    """It has a trivial bound, without which it may be vacuous."""
    horizon: int | None = None
    violations: int | None = None
    runs: int | None = None
    looseness: float | None = None
    is_closest_where_vacuous: bool = False
    """So the bound is looser than `looseness` wherever it says something."""
    informative_from: int | None = None
    informative_until: int | None = None
    vacuous: Vacuity | None = None
    stands_in: bool = False
    """It is derived, and is the only form in which a printed result is checked."""
    proof: str | None
    false_premises: list[str]
    verdicts: dict[str, int]
    counterexamples: list[Counterexample] = field(default_factory=list)
    remarks: list[Counterexample] = field(default_factory=list)
    """Counterexamples to a step of its proof or to one reading, which do not make it false."""
    unconfirmed: list[Counterexample] = field(default_factory=list)
    """Its paper's errata that refuted nothing, or that were too slow to run."""
    unexpected: bool


def statements_of(
    paper: LoadedPaper,
    checks_of: Callable[[str], Sequence[Check]],
    proof: Proof | None,
    options: RunOptions,
) -> list[Statement]:
    """The paper's results in its own order.

    `checks_of` gives a paper's checks, made with `options`. It is asked for this paper, and for
    any whose lemmas this one cites.
    """
    evidence, manifest = _Evidence(paper, checks_of, proof, options), paper.manifest
    aside = [*manifest.controls, *(each.claim for each in manifest.errata if each.remark_on)]
    return [
        evidence.statement(paper.claim(name))
        for name, claim in paper.written.items()
        if not (claim.is_step or paper.is_a_lemma(name) or name in map(manifest.full_id, aside))
    ]


class _Evidence:
    def __init__(
        self,
        paper: LoadedPaper,
        checks_of: Callable[[str], Sequence[Check]],
        proof: Proof | None,
        options: RunOptions,
    ) -> None:
        self.paper, self.manifest, self.options = paper, paper.manifest, options
        self.catalogue, self.changes = catalogue_of(options.get("papers")), changes_in(options)
        self.graph = checked_graph(self.catalogue, [])  # for its citations, so it checks no claim
        self.theorems = {each.claim: each for each in proof.theorems} if proof else {}
        self.steps = {each.claim: each for each in proof.steps} if proof else {}
        self.checks_of = checks_of
        self.instances: dict[tuple[str, str], Instance] = {}

    def rows(self, name: str) -> list[Result]:
        owner = self.catalogue.ids[name]
        papers = dict.fromkeys([self.paper.id, owner.id])
        checks = [check for paper in papers for check in self.checks_of(paper)]
        # Another attack's own widths make a conjecture of a lemma, under the same id.
        own = name, owner.written[name].provenance
        return [row for check in checks for row in check if (row.claim, row.provenance) == own]

    def tried(self, name: str) -> list[TriedErratum]:
        """A scenario that the report's options changed can confirm an erratum, but not undo it."""
        rows = [row for row in self.rows(name) if row.verdict == "refuted" or not self.changes]
        return list(tried_errata(self.catalogue.claim(name), self.catalogue, rows))

    def statement(self, claim: LoadedClaim) -> Statement:
        rows, theorem = self.rows(claim.id), self.theorems.get(claim.id)
        fallen = [each for each in self.tried(claim.id) if not each.stands]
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
            relation=claim.relation,
            has_trivial=claim.trivial is not None,
            stands_in=claim.provenance == "derived"
            and any(self.catalogue.claim(name).provenance == "printed" for name in readings),
            proof=theorem.status if theorem else None,
            false_premises=false_premises,
            verdicts=dict(Counter(row.verdict for row in rows).most_common()),
            counterexamples=list(self.counterexamples(claim.id)),
            remarks=[
                each
                for name in dict.fromkeys([*readings, *steps])
                for each in self.counterexamples(name)
            ],
            unconfirmed=[self.counterexample(claim.id, each) for each in fallen],
            unexpected=any(row.unexpected for row in rows) or bool(theorem and theorem.unexpected),
        )
        if statement.counterexamples:
            first = statement.counterexamples[0]
            shared = ("scenario", "reason", "grade", "repair", "replay", "rerun")
            return replace(statement, status="false", **{k: getattr(first, k) for k in shared})
        if waiting := [each for each in statement.unconfirmed if not each.rerun]:
            return replace(statement, reason=waiting[0].evidence)
        if held := [row for row in rows if row.verdict == "holds"]:
            return self.supported(statement, claim, max(held, key=lambda row: row.ratio or 0))
        if theorem and theorem.status == "follows" and claim.has_proof:
            unshown = [*theorem.axioms, *theorem.definitions, *theorem.tested]
            unshown += [*theorem.taken_on_trust, *theorem.caveats, *false_premises]
            if not unshown:
                return replace(statement, status="shown", reason=_SHOWN)
        return replace(statement, vacuous=_vacuity(rows))

    def supported(self, statement: Statement, claim: LoadedClaim, tightest: Result) -> Statement:
        checks = self.checks_of(self.paper.id)
        check = next(each for each in checks if each.scenario == tightest.scenario)
        stretch = None
        if claim.id in check._of_one_instance:
            experiment = prepare(tightest.scenario, **self.options)
            stretch = informative_stretch(claim, Facts(experiment), around=experiment.horizon)
        is_exact = stretch and not stretch.is_estimated
        first, last = (stretch.first, stretch.last) if stretch and is_exact else (None, None)
        vacuous = None
        if stretch and stretch.first > 1:
            vacuous = Vacuity(
                scenario=tightest.scenario, until=stretch.first, is_estimated=stretch.is_estimated
            )
        return replace(
            statement,
            status="supported",
            reason=_sentence(f"On {tightest.scenario}: {tightest.reason}"),
            scenario=tightest.scenario,
            horizon=check.horizon,
            violations=None if claim.is_event else tightest.violations,  # an event may not happen
            runs=tightest.runs,
            looseness=1 / tightest.ratio if tightest.ratio else None,
            is_closest_where_vacuous=Plain.TIGHTEST_ROUND_IS_VACUOUS in tightest.grounds,
            informative_from=first,
            informative_until=last,
            vacuous=vacuous,
        )

    def premises(self, claim: LoadedClaim) -> list[str]:
        """What its proof cites, however indirectly."""
        found, pending = {claim.id: claim}, self.cited_by(claim)
        while pending:
            if (name := pending.pop(0)) not in found and name in self.catalogue.ids:
                found[name] = self.catalogue.claim(name)
                pending += self.cited_by(found[name])
        return list(found)[1:]

    def cited_by(self, claim: LoadedClaim) -> list[str]:
        """The lemmas that it cites and, if no proof is written out, those that it rests on."""
        cited = [lemma.id for lemma in self.graph.cited(claim)]
        return cited if claim.has_proof else [*cited, *claim.rests_on]

    def counterexamples(self, name: str) -> Iterator[Counterexample]:
        """Its errata that stand, and then any other scenario that refutes it."""
        standing = [each for each in self.tried(name) if each.stands]
        known = [each.row for each in standing]
        for row in self.rows(name):
            if row.verdict == "refuted" and row not in known:
                standing.append(TriedErratum(Erratum(name, row.scenario), row))
        yield from (self.counterexample(name, each) for each in standing)
        yield from self.witnesses(self.catalogue.claim(name))

    def witnesses(self, claim: LoadedClaim) -> Iterator[Counterexample]:
        """Values that break algebra which cites nothing: they refute it, and not just its proof."""
        step = self.steps.get(claim.id)
        is_bare = claim.variables and not (claim.steps or claim.using or claim.given)
        is_of_numbers = all(name.spelling in claim.variables for name in claim.records)
        # Where a term is undefined the claim lacks a hypothesis, but is not shown to be false.
        if is_bare and is_of_numbers and step and step.is_broken:
            reason = step.reasons[0]
            yield Counterexample(
                claim=claim.id,
                name=self.catalogue.ids[claim.id].manifest.label(claim.id),
                scenario=None,
                reason=_sentence(reason[0].upper() + reason[1:]),
                grade=Erratum(claim.id, "").grade,
                repair=None,
                replay=command(["proof", claim.id], self.catalogue, {}),
                rerun=True,
                evidence="It is algebra, so it needs no run.",
            )

    def counterexample(self, name: str, tried: TriedErratum) -> Counterexample:
        manifest, erratum, row = self.catalogue.ids[name].manifest, tried.erratum, tried.row
        changes = dict(self.changes) if any(row is each for each in self.rows(name)) else {}
        # An erratum that this report's changes did not confirm was run as it is written.
        own = self.catalogue.preferring(manifest.id)
        options: RunOptions = {**(self.options if changes else {}), "papers": own}
        if (key := (name, erratum.scenario)) not in self.instances:
            experiment = prepare(erratum.scenario, **options)
            self.instances[key] = instance_of(self.catalogue.claim(name), experiment, row)
        if row:  # fewer claims could make `runs = "auto"` choose fewer runs
            changes["runs"] = row.runs
        return Counterexample(
            claim=name,
            name=manifest.label(name),
            scenario=erratum.scenario,
            reason=erratum.reason or _what_failed(tried),
            grade=erratum.grade,
            repair=erratum.repair and manifest.full_id(erratum.repair),
            replay=command(["check", erratum.scenario, "--claim", name], self.catalogue, changes),
            rerun=row is not None,
            evidence=_sentence(_evidence_of(tried)),
            instance=self.instances[key],
        )


def _vacuity(rows: Sequence[Result]) -> Vacuity | None:
    """Of the scenario on which the bound is first known to say something."""
    found = [
        Vacuity(scenario=row.scenario, until=reason.until, is_estimated=reason.is_estimated)
        for row in rows
        if row.verdict == "vacuous"
        for reason in row.grounds
        if isinstance(reason, NoBetterThanTrivial)
    ]
    return min(found, key=lambda each: each.until or math.inf, default=None)


def _evidence_of(tried: TriedErratum) -> str:
    scenario, row = tried.erratum.scenario, tried.row
    if row and tried.stands:
        return f"On {row.scenario}: {row.reason}"
    if row:
        return f"Its erratum refutes nothing: the verdict on {scenario} is {row.verdict}"
    if tried.stands:
        return f"Its counterexample, {scenario}, is run by boundcheck's tests, not by this report"
    return f"Its paper lists a counterexample, {scenario}, which is slow; only --full runs it"


def _what_failed(tried: TriedErratum) -> str:
    row = tried.row
    if row is None or row.observed is None or row.bound is None:
        return "Its paper lists a counterexample."
    left = row.observable if row.observable.isidentifier() else "its left side"
    return f"Simulation gives {row.observed:,.6g} for {left}, against a bound of {row.bound:,.6g}."


def _why_untested(claim: LoadedClaim, rows: Sequence[Result]) -> str:
    if claim.variables:
        return "It is algebra, which no run can judge."
    if not rows:
        return "No scenario of this report judges it."
    row = min(rows, key=lambda row: _NEAREST_TO_A_TEST.get(row.verdict, 0))
    return _sentence(f"It is {row.verdict} on {row.scenario}: {row.reason}")


def _sentence(text: str) -> str:
    return f"{text.rstrip('.')}."
