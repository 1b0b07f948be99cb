"""`audit`: every check on every claim, and which failures are known errata."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from boundcheck.base.output import Output
from boundcheck.catalogue.catalogue import Catalogue, ClaimSource, PaperSources, catalogue_of
from boundcheck.claims.audit import premises, trends, units
from boundcheck.claims.audit.evidence import Evidence, Status
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.proof_graph import checked_graph
from boundcheck.commands.proving import expected_of, numbers, place, reason
from boundcheck.judge.selection import runnable
from boundcheck.proofs.graph import Check, Graph

CHECKS = ("units", "growth", "direction", "counting", "failure rate", "linear case")
_STATUSES: dict[str, Status] = {
    "follows": "shown symbolically",
    "gap": "fails",
    "contradictory": "fails",
    "undecided": "not checked",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    claim: str
    provenance: str
    check: str
    status: Status
    statement: str
    points: int
    witness: dict[str, float]
    known: str | None
    """Why it is expected to fail."""
    unexpected: bool
    _evidence: Evidence = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Audit(Output):
    claims: list[str]
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        """Nothing fails but what is known to, and all of that does."""
        return not any(finding.unexpected for finding in self.findings)


def audit(*claims: ClaimSource, papers: PaperSources = None) -> Audit:
    """Check the mathematics of these claims, with no simulation.

    The default is every claim of the papers given, or of the built-in ones.
    """
    catalogue = catalogue_of(papers)
    every = [
        name
        for paper in (catalogue.requested or catalogue.papers).values()
        for name in paper.written
        if not paper.is_a_lemma(name)
    ]
    resolved = catalogue.resolve(claims or every)
    chosen = runnable(resolved, is_requested=bool(claims))
    graph = checked_graph(catalogue, resolved)
    findings = [finding for claim in chosen for finding in _findings(claim, catalogue, graph)]
    return Audit(claims=[claim.id for claim in chosen], findings=findings)


def _findings(claim: LoadedClaim, catalogue: Catalogue, graph: Graph) -> Iterator[Finding]:
    checks = (
        units.check(claim),
        trends.check_growth(claim),
        trends.check_direction(claim),
        _check_counting(claim, catalogue, graph),
        _from_the_proof(claim, graph, "failure rate"),
        premises.check_reduction(claim, catalogue.claim),
    )
    faults = expected_of(claim, catalogue, "audit_faults")  # the checks never read them
    for key, why in expected_of(claim, catalogue, "expected_gaps").items():
        faults[f"{key}: {key}" if key == "failure rate" else f"counting: {key}"] = why
    for check, found in zip(CHECKS, checks, strict=True):
        for evidence in found:
            known = faults.get(f"{check}: {evidence.key}" if evidence.key else check)
            yield Finding(
                claim=claim.id,
                provenance=claim.provenance,
                check=check,
                known=known,
                unexpected=(evidence.status == "fails") == (known is None),
                status=evidence.status,
                statement=": ".join(filter(None, [evidence.checked, evidence.fault])),
                points=evidence.points,
                witness=evidence.witness,
                _evidence=evidence,
            )


def _check_counting(claim: LoadedClaim, catalogue: Catalogue, graph: Graph) -> Iterator[Evidence]:
    if claim.has_proof:
        return _from_the_proof(claim, graph, "algebra")
    papers = dict.fromkeys(catalogue.claim(premise).paper for premise in claim.rests_on)
    theorems = (
        paper.claim(name)
        for paper in (catalogue.papers[str(each)] for each in papers)
        for name, written in paper.written.items()
        if written.has_proof and not written.is_step
    )
    return premises.check_count(claim, catalogue.claim, theorems)


def _from_the_proof(claim: LoadedClaim, graph: Graph, check: Check) -> Iterator[Evidence]:
    """What `proof` finds. Of a witness it keeps what `bound` can take."""
    for result in graph.results(claim):
        if result.check == check:
            decision, key = result.decision, place(result, claim)
            link = "the bound" if key == "bound" else key
            statement = result.subject or f"{link} follows from the line before it in the proof"
            why = ""
            if decision.status != "follows":
                why = reason(replace(result, subject="", decision=replace(decision, witness=None)))
            values = numbers(decision.witness or {})
            witness = {name: value for name, value in values.items() if name in claim.inputs}
            yield Evidence(
                _STATUSES[decision.status], statement, witness=witness, key=key, fault=why
            )
