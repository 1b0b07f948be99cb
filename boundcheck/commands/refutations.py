"""What is known to be false: a claim with an erratum whose scenario does refute it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.catalogue.papers import LoadedPaper
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.paper import Erratum

if TYPE_CHECKING:  # it imports the simulator, which `bound` seldom needs
    from boundcheck.judge.verdicts import Result


@dataclass(frozen=True)
class TriedErratum:
    erratum: Erratum
    row: "Result | None"
    """The claim's verdict on the erratum's scenario, if that was run."""

    @property
    def stands(self) -> bool:
        return self.row.verdict == "refuted" if self.row else not self.erratum.slow


def counterexample(
    claim: LoadedClaim, catalogue: Catalogue, rows: Iterable["Result"] = ()
) -> str | None:
    """The scenario that refutes the claim, if it is known to be false. This may play runs."""
    standing = (each for each in tried_errata(claim, catalogue, rows) if each.stands)
    return next((each.erratum.scenario for each in standing), None)


def tried_errata(
    claim: LoadedClaim, catalogue: Catalogue, rows: Iterable["Result"] = ()
) -> Iterator[TriedErratum]:
    """Each erratum of the claim, with its verdict: from `rows`, or else from a run made now.

    A slow one is not run, and does not stand. One that ships with boundcheck is not run again
    either, but stands: the test suite runs each, and neither it nor its claim can be edited.
    """
    paper, rows = _owner_of(claim, catalogue), list(rows)
    if paper is None:
        return
    errata = paper.manifest.errata_of(claim.id)
    for erratum in errata:
        row = row_on(rows, claim.id, erratum.scenario)
        if not (row or erratum.slow or paper.is_built_in):
            row = _played(paper, claim.id, erratum.scenario, catalogue)
        yield TriedErratum(erratum, row)
    is_unplaced = claim.id in paper.known_false and not (errata or claim.variables)
    if is_unplaced and not paper.is_built_in:  # it is said to fail, but not where
        for scenario in paper.report_scenarios():
            row = row_on(rows, claim.id, scenario) or _played(paper, claim.id, scenario, catalogue)
            if row.verdict == "refuted":
                yield TriedErratum(Erratum(claim.id, scenario), row)
                return


def _owner_of(claim: LoadedClaim, catalogue: Catalogue) -> LoadedPaper | None:
    """Another attack's own widths make a conjecture of a lemma, which is then not the paper's."""
    paper = catalogue.ids.get(claim.id)
    return paper if paper and paper.written[claim.id].provenance == claim.provenance else None


def row_on(rows: Iterable["Result"], claim: str, scenario: str) -> "Result | None":
    """The claim's verdict on a scenario that an erratum names, in upper or lower case."""
    wanted = claim, scenario.lower()
    return next((row for row in rows if (row.claim, row.scenario.lower()) == wanted), None)


def _played(paper: LoadedPaper, claim: str, scenario: str, catalogue: Catalogue) -> "Result":
    from boundcheck.catalogue.preparing import prepare
    from boundcheck.commands.checks import check_simulated

    if (claim, scenario) not in paper.verdicts:
        own = catalogue.preferring(paper.id)
        experiment = prepare(scenario, papers=own)
        # As a report plays it, since fewer claims could make `runs = "auto"` choose fewer runs.
        check = check_simulated(experiment, own, None, jobs=1, curves=False)
        if claim not in check:
            check = check_simulated(experiment, own, [claim], jobs=1, curves=False)
        paper.verdicts.update({(row.claim, scenario): row for row in check})
    row: Result = paper.verdicts[claim, scenario]
    return row
