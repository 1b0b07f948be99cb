"""The words in which every view gives a paper's answers, so that no two disagree."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from boundcheck.check.statements import Counterexample, Statement, Status
from boundcheck.check.suite import Report
from boundcheck.claims.claim import Provenance
from boundcheck.claims.paper import GRADES, Paper
from boundcheck.report.proof import faults_of, status_of
from boundcheck.report.tables import Command, Table, number

STATUSES: dict[Status, str] = {
    "false": "It has a counterexample.",
    "supported": "It holds on a scenario, is not known to be vacuous there, and has no known "
    "counterexample.",
    "untested": "Neither.",
}
NO_REPLAY = "No command can replay it, as a paper, plug-in or option was given as a Python object."
_KEY = (
    "Loose by: the factor between the bound and the runs, where they come closest; below 1, "
    "some runs break it, as its failure rate allows. From T: "
    "about the horizon from which the bound beats the trivial one, on that scenario, and to "
    "which, if it turns vacuous again; a dash means that it has no trivial bound, and may be "
    "vacuous."
)


def of_paper(report: Report, paper: Paper) -> list[Statement]:
    """By origin, and within one the false ones first."""
    origins = get_args(Provenance)
    own = [each for each in report.statements if each.paper == paper.id]
    return sorted(own, key=lambda each: (origins.index(each.provenance), each.status != "false"))


def is_a_quiet_repair(statement: Statement) -> bool:
    """Whether a summary may count it without listing it."""
    is_sound = statement.status != "false" and not statement.unexpected
    return statement.provenance == "repaired" and is_sound


def tally(statements: Sequence[Statement]) -> str:
    counts = Counter(each.status for each in statements)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])


def totals(report: Report) -> list[str]:
    """A sentence for each origin."""
    return [
        f"{origin.capitalize()}: {tally(own)}."
        for origin in get_args(Provenance)
        if (own := [each for each in report.statements if each.provenance == origin])
    ]


def proof_state(report: Report, statement: Statement) -> str:
    if statement.false_premises and statement.proof not in ("gap", "contradictory"):
        return "false premise"
    theorems = [each for each in report.proofs if each.claim == statement.claim]
    return status_of(theorems[0]) if theorems else "unchecked"


def proof_remarks(report: Report, statement: Statement) -> list[str]:
    """What is wrong with its algebra, or is taken on trust in it."""
    if any(each.scenario is None for each in statement.counterexamples):
        return []  # the gap's witness is its counterexample
    found = []
    for theorem in (each for each in report.proofs if each.claim == statement.claim):
        steps = faults_of(theorem, report._proof)
        faults = {reason: step for step in reversed(steps) for reason in step.reasons}
        for reason, step in reversed(faults.items()):
            known = f" ({step.expected})" if step.expected else ""
            found.append(f"In the proof, at {step.claim}{known}: {reason}.")
        if theorem.taken_on_trust:
            found.append(f"Its proof takes on trust: {'; '.join(theorem.taken_on_trust)}.")
    return found


def name_of(report: Report, claim: str) -> str:
    papers = [paper for paper, _ in report._papers if claim.startswith(f"{paper.id}.")]
    return papers[0].label(claim) if papers else claim


def repair_of(report: Report, against: Counterexample) -> str:
    if not against.repair:
        return "No repair is given."
    status = [each.status for each in report.statements if each.claim == against.repair]
    return f"Repair: {against.repair}{f' ({status[0]})' if status else ''}."


def slack(statement: Statement) -> str:
    """How loose a supported statement is, and at which horizons it says anything."""
    factor, first = statement.looseness, statement.informative_from
    if factor is None:
        loose = "No factor measures its slack"
    elif factor < 0.995:
        loose = "Some runs break it, no more often than its failure rate allows,"
    else:
        loose = "It is tight" if factor < 1.005 else f"It is loose by a factor of {number(factor)}"
    if first is None:
        return f"{loose} on {statement.scenario}. It has no trivial bound, and may be vacuous."
    span = f"from about T = {_horizons(statement)}"
    end = ", and is vacuous after that" if statement.informative_until else ""
    return f"{loose} on {statement.scenario}, where it beats the trivial bound {span}{end}."


def _horizons(statement: Statement) -> str:
    first, last = statement.informative_from, statement.informative_until
    return f"{number(first)} to {number(last)}" if last else number(first)


def tables(report: Report, details: bool) -> list[Table]:
    found = [_table(report, paper, details) for paper, _ in report._papers]
    grades = {
        against.grade
        for each in report.statements
        for against in (*each.counterexamples, *each.remarks)
    }
    key = [f"Grade, {grade}: {meaning}" for grade, meaning in GRADES.items() if grade in grades]
    return [*found, Table("", notes=[" ".join(totals(report)), _KEY, *key])]


def _table(report: Report, paper: Paper, details: bool) -> Table:
    own = of_paper(report, paper)
    quiet = [each for each in own if is_a_quiet_repair(each) and not details]
    rows: list[list[str]] = []
    notes: list[str] = []
    marks: dict[tuple[str, ...], str] = {}

    def mark(first: str, *rest: str) -> str:
        if (first, *rest) not in marks:
            marks[first, *rest] = f"[{len(marks) + 1}]"
            notes.extend([f"[{len(marks)}] {first}", *rest])
        return marks[first, *rest]

    for each in (each for each in own if each not in quiet):
        status: list[str] = [each.status]
        status += [mark(*_against(report, one, "is false")) for one in each.counterexamples]
        status += [mark(each.reason)] if each.status == "untested" else []
        status += [mark(*_against(report, one, "fails")) for one in each.remarks]
        proof = [proof_state(report, each)]
        if proof == ["false premise"] or (each.false_premises and each.status != "false"):
            names = "; ".join(name_of(report, name) for name in each.false_premises)
            proof.append(mark(f"Its proof cites what is false: {names}."))
        if each.status != "false" or each.unexpected:  # an erratum has said why
            proof += map(mark, proof_remarks(report, each))
        rows.append(
            [
                each.name,
                each.claim.removeprefix(f"{paper.id}."),
                each.provenance,
                " ".join(status),
                " ".join(proof),
                number(each.looseness),
                _horizons(each),
            ]
        )
    notes += [f"Repairs: {tally(quiet)}. --all lists them."] * bool(quiet)
    headers = ["result", "claim", "origin", "status", "proof", "loose by", "from T"]
    title = f"{paper.id}: {paper.citation}"
    return Table(title, headers, rows, notes + [paper.note] * bool(paper.note), range(5, 7))


def _against(report: Report, against: Counterexample, verb: str) -> list[str]:
    sentences = [
        f"{against.name} {verb} (grade: {against.grade}).",
        against.reason,
        against.evidence,
        repair_of(report, against),
    ]
    if against.replay is None:
        return [" ".join([*sentences, NO_REPLAY])]
    return [" ".join(sentences), Command(against.replay)]
