"""`audit`: every check on every claim, and which failures are known errata."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from boundcheck.check.selection import runnable
from boundcheck.claims.audit import premises, trends, units
from boundcheck.claims.audit.evidence import Evidence, Status, compare
from boundcheck.claims.claim import Claim
from boundcheck.output import Output
from boundcheck.scenarios.catalogue import Catalogue, ClaimSource, PaperSources, catalogue_of

CHECKS = ("units", "growth", "direction", "counting", "failure rate", "linear case")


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
        for name, claim in paper.written.items()
        if claim not in paper.manifest.lemmas
    ]
    chosen = runnable(catalogue.resolve(claims or every), is_requested=bool(claims))
    findings = [finding for claim in chosen for finding in _findings(claim, catalogue)]
    return Audit(claims=[claim.id for claim in chosen], findings=findings)


def _findings(claim: Claim, catalogue: Catalogue) -> Iterator[Finding]:
    checks = (
        units.check(claim),
        trends.check_growth(claim),
        trends.check_direction(claim),
        _check_derivations(claim, catalogue),
        premises.check_failure(claim, catalogue.claim),
        premises.check_reduction(claim, catalogue.claim),
    )
    faults = {}  # the checks never read them
    if claim.id in catalogue.ids:
        paper = catalogue.ids[claim.id].manifest
        faults = {
            key: why
            for (name, key), why in paper.audit_faults.items()
            if paper.full_id(name) == claim.id
        }
    for check, found in zip(CHECKS, checks, strict=True):
        for evidence in found:
            fields = asdict(evidence)
            known = faults.get(f"{check}: {key}" if (key := fields.pop("key")) else check)
            yield Finding(
                claim=claim.id,
                provenance=claim.provenance,
                check=check,
                known=known,
                unexpected=(evidence.status == "fails") == (known is None),
                **fields,
            )


def _check_derivations(claim: Claim, catalogue: Catalogue) -> Iterator[Evidence]:
    """Compare the bound with those that the papers of its premises derive from them."""
    for name in dict.fromkeys(catalogue.claim(premise).paper for premise in claim.rests_on):
        paper = catalogue.papers[str(name)].manifest
        for key, statement, derived in paper.derive(claim, catalogue.claim) if paper.derive else ():
            sides = {"the count": derived, "the bound": claim.bound}
            yield replace(compare(claim, statement, sides), key=key)
