"""The words in which every view gives a paper's answers, so that no two disagree."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from boundcheck.claims.claim import Provenance
from boundcheck.claims.paper import GRADES, Paper
from boundcheck.commands.proving import GAPS
from boundcheck.commands.statements import Counterexample, Statement, Status
from boundcheck.commands.suite import Report
from boundcheck.views.proof import faults_of, largest_loss, status_of
from boundcheck.views.tables import Command, Footnotes, Table, number

STATUSES: dict[Status, str] = {
    "false": "It has a counterexample.",
    "supported": "It holds on a scenario, is not known to be vacuous there, and has no known "
    "counterexample.",
    "shown": "No run supports it, but a solver showed it for all values, from nothing that is only "
    "tested or trusted.",
    "untested": "None of these, or its paper lists a counterexample that was too slow to run.",
}
NO_REPLAY = "No command can replay it, as a paper, plug-in or option was given as a Python object."
_TIGHT = 1.005
_KEY = (
    "Slack: the factor between the bound and the runs, where they come closest, or else how many "
    "runs break the bound, as its failure rate allows. Informative: the horizons at which the "
    "bound beats the trivial one on that scenario. Where its formula does not settle them, only "
    "the scenario's own is given. A dash means that it has no trivial bound, and may be vacuous."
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
    if statement.false_premises and statement.proof not in GAPS:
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
    factor, place = statement.looseness, f"On {statement.scenario}"
    if statement.violations:
        share = f"{statement.violations:,} of {statement.runs:,} runs"
        loose = f"{place} the bound is broken in {share}, which its failure rate allows."
    elif factor is None or statement.relation == "==":
        loose = f"{place} no factor measures its slack."
    elif factor < _TIGHT:
        loose = f"{place} it is tight."
    else:
        side = "below" if statement.relation == ">=" else "above"
        loose = f"{place} the bound is {side} what the runs give by a factor of {number(factor)}."
    if statement.is_closest_where_vacuous:
        loose += " That is where it is vacuous; where it says something, it is looser."
    if not statement.has_trivial:
        return f"{loose} It has no trivial bound, and may be vacuous."
    end = ", and is vacuous after that" if statement.informative_until else ""
    return f"{loose} It beats the trivial bound there {_horizons(statement)}{end}."


def vacuity(statement: Statement) -> str:
    """The horizons at which it says nothing, in a few words."""
    if not statement.vacuous:
        return ""
    until, last = statement.vacuous.until, statement.informative_until
    about = "about " if statement.vacuous.is_estimated else ""
    ends = [f"until {about}T = {until:,}"] if until else []
    if last:
        ends.append(f"and after T = {last:,}")
    return " ".join(["vacuous", *ends, f"on {statement.vacuous.scenario}"])


def stand_in(statement: Statement) -> str:
    """What is known of the printed result for which a derived one stands."""
    failing = "".join(f" {each.name} fails (grade: {each.grade})." for each in statement.remarks)
    derived = f"It is not checked as printed, but in a derived form, which is {statement.status}."
    return derived + failing


def _slack_in_brief(statement: Statement) -> str:
    if statement.violations:
        return f"{statement.violations:,} of {statement.runs:,} break it"
    if statement.looseness is None or statement.relation == "==":
        return "-"
    if statement.is_closest_where_vacuous:
        return f"over {number(statement.looseness)}"
    return "tight" if statement.looseness < _TIGHT else number(statement.looseness)


def _horizons(statement: Statement) -> str:
    first, last = statement.informative_from, statement.informative_until
    if statement.status != "supported" or not statement.has_trivial:
        return "-"
    if first is None:
        return f"at T = {statement.horizon:,}"
    return f"from T = {first:,} to {last:,}" if last else f"from T = {first:,}"


def tables(report: Report, details: bool) -> list[Table]:
    return [_table(report, paper, details) for paper, _ in report._papers]


def key(report: Report) -> Table:
    grades = {
        against.grade
        for each in report.statements
        for against in (*each.counterexamples, *each.remarks)
    }
    meanings = [f"Grade, {grade}: {words}" for grade, words in GRADES.items() if grade in grades]
    return Table("", notes=[" ".join(totals(report)), _KEY, *meanings])


def _table(report: Report, paper: Paper, details: bool) -> Table:
    own = of_paper(report, paper)
    quiet = [each for each in own if is_a_quiet_repair(each) and not details]
    rows: list[list[str]] = []
    footnotes = Footnotes()
    mark = footnotes.mark
    for each in (each for each in own if each not in quiet):
        status: list[str] = [each.status]
        status += [mark(*_against(report, one, "is false")) for one in each.counterexamples]
        status += [mark(each.reason)] if each.status == "untested" else []
        status += [mark(one.evidence) for one in each.unconfirmed if one.evidence != each.reason]
        status += [mark(*_against(report, one, "fails")) for one in each.remarks]
        proof = [proof_state(report, each)]
        if each.false_premises and (each.status != "false" or each.proof not in GAPS):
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
                _slack_in_brief(each),
                _horizons(each),
            ]
        )
    notes = footnotes.lines
    notes += [f"{each.name}: {stand_in(each)}" for each in own if each.stands_in]
    loose = [each.claim for each in own if each.status != "false" and each not in quiet]
    for fall in report.waterfalls:
        if fall.largest and fall.claim in loose:
            notes.append(f"{name_of(report, fall.claim)}, on {fall.scenario}: {largest_loss(fall)}")
    if quiet:
        notes.append(f"Repairs: {tally(quiet)}. --all lists them.")
    if paper.note:
        notes.append(paper.note)
    headers = ["result", "claim", "origin", "status", "proof", "slack", "informative"]
    title = f"{paper.id}: {paper.citation}"
    return Table(title, headers, rows, notes, range(5, 7))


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
