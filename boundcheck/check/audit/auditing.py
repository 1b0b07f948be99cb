"""`audit`: every check on every claim, and which failures are known errata."""

from dataclasses import asdict, dataclass, replace

from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.check.audit import counting, premises, trends, units
from boundcheck.check.audit.evidence import Evidence, Status
from boundcheck.check.selection import ClaimSource, model_of, resolve
from boundcheck.claims.claim import Claim
from boundcheck.output import Output

CHECKS = {
    "units": units.check,
    "growth": trends.check_growth,
    "direction": trends.check_direction,
    "counting": counting.check,
    "failure rate": premises.check_failure,
    "linear case": premises.check_reduction,
}
# The claim, words of the statement that fails, and why. The checks never read this.
KNOWN_FAULTS = [
    *((f"poisoning.{name}", "failure rate", "erratum 4") for name in ("lemma4", "thm2", "thm4")),
    ("poisoning.thm3", "forced pulls", "erratum 6"),
    ("poisoning.thm4", "forced pulls", "erratum 6"),
    ("poisoning.thm4", "lemmas' widths", "erratum 9"),
    *((f"poisoning.{name}", "rescaling rewards", "erratum 9") for name in ("lemma8", "thm4")),
    *((f"poisoning.{name}", "rescaling scores", "erratum 9") for name in ("lemma8", "thm4")),
    ("poisoning.prop2.proof", "k_mu = c_mu = 1", "erratum 10"),
    ("greedy.regret.multi", "K + 1", "more arms need a longer warm start"),
]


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


def audit(*claims: ClaimSource) -> Audit:
    """Check the mathematics of these claims, or of every built-in one, with no simulation."""
    chosen = [replace(claim, model=model_of(claim)) for claim in resolve(claims) or CLAIMS.values()]
    return Audit(
        claims=[claim.id for claim in chosen],
        findings=[
            _finding(claim, name, evidence)
            for claim in chosen
            for name, check in CHECKS.items()
            for evidence in check(claim)
        ],
    )


def _finding(claim: Claim, check: str, evidence: Evidence) -> Finding:
    known = next(
        (
            why
            for name, words, why in KNOWN_FAULTS
            if name == claim.id and words in evidence.statement
        ),
        None,
    )
    return Finding(
        claim=claim.id,
        provenance=claim.provenance,
        check=check,
        known=known,
        unexpected=(evidence.status == "fails") == (known is None),
        **asdict(evidence),
    )
