"""The view of `proof`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from boundcheck.claims.claim import ROUNDING
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.summary import timing_of
from boundcheck.commands.proving import SETTLED, CheckedStep, Proof, Theorem, assignments
from boundcheck.commands.waterfall import Waterfall
from boundcheck.formulas import printing
from boundcheck.formulas.structure import definitions
from boundcheck.formulas.terms import Term, node
from boundcheck.views.equations import within_the_line
from boundcheck.views.latex import latex_note, latex_text
from boundcheck.views.tables import Footnotes, Table, number

_LONGEST_LINE, _LONGEST_STEP, _LONGEST_BAR = 46, 32, 20
_SHARE_OF_A_LINE = 0.85  # the rest is for a step's number
Bar = tuple[float, float]
"""Where a step starts and ends, from 0 to 1 on a logarithmic scale."""
STATUSES = {
    "follows": "A solver showed the step for all values. That says nothing of its premises.",
    "gap": "The step does not follow from what it cites. The result may still be true.",
    "undecided": "The solver settled the step neither way.",
    "tested": "It is not shown, but left to be tested on runs.",
    "trusted": "It is neither shown nor tested, but taken on trust.",
    "contradictory": "Its premises cannot all hold.",
}


@dataclass(frozen=True)
class Line:
    """A line of a chain. The first is the left side, and has no step."""

    number: int
    formula: Term
    """After the first, the comparison with the line before."""
    step: CheckedStep | None
    value: float | None
    factor: float | None
    bar: Bar | None
    loses_most: bool


def chain_of(proof: Proof, claim: LoadedClaim, fall: Waterfall | None) -> list[Line]:
    terms, steps = claim.lines, {step.claim: step for step in proof.steps}
    names = [*(f"{claim.id}, step {i}" for i in range(1, len(terms) - 1)), claim.id]
    falls = list(falling(fall)) if fall and fall.values else [(None, None, None)] * len(terms)
    return [
        Line(
            number=i,
            formula=node(claim.relation, terms[i - 1], terms[i]) if i else terms[0],
            step=steps[names[i - 1]] if i else None,
            value=value,
            factor=factor,
            bar=bar,
            loses_most=i in losing_most(fall),
        )
        for i, (value, factor, bar) in enumerate(falls)
    ]


def continued(comparison: Term, printed: Callable[[Term], str]) -> str:
    """The comparison without its left side, which stands on the line above."""
    return printed(comparison).removeprefix(printed(comparison.left)).strip()


def from_the_top(proof: Proof) -> list[LoadedClaim]:
    """The results that were asked for, and then each lemma after what cites it."""
    asked = [proof._claims[each.claim] for each in proof.theorems]
    return list(dict.fromkeys([*asked, *reversed(proof._claims.values())]))


def label_of(proof: Proof, claim: LoadedClaim) -> str:
    """Its paper's own name for it, or else its id."""
    paper = proof._catalogue.papers.get(claim.paper or "")
    label = paper.manifest.label(claim.id) if paper else claim.id
    return claim.id if f"{claim.paper}.{label}" == claim.id else label


def losing_most(fall: Waterfall | None) -> list[int]:
    """The step that loses most, with any that ties with it."""
    if not (fall and fall.largest):
        return []
    most = fall.factors[fall.largest - 1] or 0
    return [
        i for i, x in enumerate(fall.factors, 1) if math.isclose(x or 0, most, rel_tol=ROUNDING)
    ]


def largest_loss(fall: Waterfall) -> str:
    if not (steps := losing_most(fall)):
        return ""
    which = f"{' and '.join(map(str, steps))} of {len(fall.factors)}"
    subject = f"Steps {which} each lose" if steps[1:] else f"Step {which} loses"
    among = "" if all(fall.factors) else ", among the steps that have a factor"
    return f"{subject} most{among}: a factor of {number(fall.factors[steps[0] - 1])}."


def tables(proof: Proof, details: bool) -> list[Table]:
    footnotes = Footnotes()
    found = [_steps(title, steps, details, footnotes) for title, steps in groups_of(proof).items()]
    found[-1] = replace(found[-1], notes=[*found[-1].notes, *remarks(proof)])
    if proof.theorems:
        found.append(Table("What each rests on", notes=list(map(rests_on, proof.theorems))))
    if proof.waterfalls:
        found.append(Table("Where the slack arises", notes=[f"On {proof.scenario}."]))
    return found + [_waterfall(each, details) for each in proof.waterfalls]


def groups_of(proof: Proof) -> dict[str, list[CheckedStep]]:
    """The steps by heading: the claims' own, and then any that they cite from other papers."""
    groups = {"Steps, for all values": [s for s in proof.steps if not s.from_another_paper]}
    if cited := [step for step in proof.steps if step.from_another_paper]:
        groups["Cited from other papers"] = cited
    return groups


def _steps(title: str, steps: list[CheckedStep], details: bool, footnotes: Footnotes) -> Table:
    """`footnotes` has the notes of earlier tables, and gains this one's."""
    rows, earlier = [], len(footnotes.lines)
    for step in steps:
        notes = list(step.reasons)
        if details and step.witness:
            notes.append(f"the whole witness: {assignments(step.witness)}")
        statement = step.statement if details else _shortened(step.statement, _LONGEST_STEP)
        if step.unexpected and statement != step.statement:
            notes.append(f"the whole step: {step.statement}")
        status = " ".join([status_of(step), *map(footnotes.mark, notes)])
        rows.append([step.claim, step.provenance, statement, status])
    return Table(title, ["claim", "origin", "step", "status"], rows, footnotes.lines[earlier:])


def _shortened(formula: str, width: int) -> str:
    return formula if len(formula) <= width else f"{formula[: width - 4]} ..."


def remarks(proof: Proof) -> list[str]:
    notes = [f"Assumed throughout: {'; '.join(proof.assumed)}."] if proof.assumed else []
    return [
        *notes,
        "A step that follows says nothing of its premises, which `check` tests on runs. A result's "
        "status below is the worst of all that it cites.",
    ]


def status_of(checked: CheckedStep | Theorem) -> str:
    if checked.unexpected:
        is_a_fault = checked.status not in SETTLED
        return checked.status.upper() if is_a_fault else f"{checked.status} (UNEXPECTED)"
    expected = checked.expected if isinstance(checked, CheckedStep) else None
    return f"{checked.status} ({expected})" if expected else checked.status


def premises_of(theorem: Theorem) -> dict[str, list[str]]:
    parts = {
        "Not shown to follow": theorem.unsettled,
        "Known to be false as stated": theorem.known_false,
        "Axioms": theorem.axioms,
        "Definitions, tested on runs": theorem.definitions,
        "Taken on trust": theorem.taken_on_trust,
        "Only tested on runs": theorem.tested,
        "Taken from another paper": theorem.from_other_papers,
        "Note": theorem.caveats,
    }
    return {label: names for label, names in parts.items() if names}


def rests_on(theorem: Theorem) -> str:
    lists = [f"{label}: {'; '.join(names)}." for label, names in premises_of(theorem).items()]
    shown = f"Steps shown: {len(theorem.shown)}."
    return " ".join([f"{theorem.claim}: {status_of(theorem)}.", shown, *lists])


def faults_of(theorem: Theorem, proof: Proof | None) -> list[CheckedStep]:
    """The steps below it that are not settled, or that should not have been."""
    below = {theorem.claim, *theorem.unsettled, *theorem.shown}
    return [step for step in proof.steps if step.claim in below and step.reasons] if proof else []


def faults_below(theorem: Theorem, proof: Proof) -> list[CheckedStep]:
    """Those of its lemmas, which its own chain does not show."""
    own = [line.step for line in chain_of(proof, proof._claims[theorem.claim], None)]
    return [step for step in faults_of(theorem, proof) if step not in own]


def title_of(fall: Waterfall) -> str:
    return f"{fall.claim}, in round {fall.round:,}" if fall.round else fall.claim


def falling(fall: Waterfall) -> Iterator[tuple[float, float | None, Bar | None]]:
    """Each line's value, the factor that its step loses, and that step's bar."""
    logs = [math.log(factor) if factor and math.isfinite(factor) else 0 for factor in fall.factors]
    levels = [sum(logs[:i]) for i in range(len(logs) + 1)]
    span = max(max(levels) - min(levels), 0.01)  # rounding alone must draw no bar
    places = [(level - min(levels)) / span for level in levels]
    for i, value in enumerate(fall.values):
        factor = fall.factors[i - 1] if i else None
        yield value, factor, (places[i - 1], places[i]) if factor else None


def notes_on(fall: Waterfall) -> list[str]:
    notes = [f"It does not apply to this run: {remark}." for remark in fall.remarks]
    factors = [factor for factor in fall.factors if factor]
    if fall.factors and len(factors) == len(fall.factors):
        notes.append(f"The factors multiply to {number(math.prod(factors))}.")
    elif fall.factors:
        notes.append("A step has a factor only if both its sides are positive.")
    broken = [i for i, factor in enumerate(fall.factors, 1) if factor and factor < 1 - ROUNDING]
    return notes + [f"Step {i} is false on this run." for i in broken]


def _waterfall(fall: Waterfall, details: bool) -> Table:
    rows = []
    for i, (value, factor, bar) in enumerate(falling(fall)):
        start, end = (round(_LONGEST_BAR * place) for place in bar or (0, 0))
        drawn = "." * min(start, end) + "#" * (end - start) + "<" * (start - end)
        line = fall.lines[i] if details else _shortened(fall.lines[i], _LONGEST_LINE)
        loss = f"x {number(factor)}" if factor else ""
        rows.append([str(i or ""), line, number(value), loss, drawn.rstrip(".")])
    headers = ["step", "line", "value", "loses", "on a log scale"]
    notes = list(filter(None, [largest_loss(fall), *notes_on(fall)]))
    return Table(title_of(fall), headers, rows, notes, range(2, 4))


def latex(proof: Proof) -> str:
    """Each claim as a numbered chain, with its hypotheses, its terms and a note on each step."""
    falls = {each.claim: each for each in proof.waterfalls}
    parts = [_latex_chain(proof, claim, falls.get(claim.id)) for claim in from_the_top(proof)]
    used = {step.status for step in proof.steps}
    key = [f"Status, {status}: {words}" for status, words in STATUSES.items() if status in used]
    notes = [*map(rests_on, proof.theorems), *key, *remarks(proof)]
    return "\n".join([*parts, r"\medskip", *map(latex_note, notes)])


def _latex_chain(proof: Proof, claim: LoadedClaim, fall: Waterfall | None) -> str:
    first, *lines = chain_of(proof, claim, fall)
    rows = [f"& {within_the_line(printing.latex(first.formula), _SHARE_OF_A_LINE)}"]
    for line in lines:
        step = within_the_line(continued(line.formula, printing.latex), _SHARE_OF_A_LINE)
        rows.append(rf"& \quad {step} \tag{{{line.number}}}")
    failure = [] if claim.failure is None or claim.is_sure else [claim.failure]
    formulas = {
        "Except with probability": failure,
        "Where": [claim.where] if claim.has_a_where else [],
        "Hypotheses": claim.conditions,
        "Terms": definitions(*claim.lines, *claim.conditions, claim.where, *failure),
    }
    lists = [
        rf"\par{{\footnotesize\raggedright {label}: {'; '.join(map(_inline, own))}.\par}}"
        for label, own in formulas.items()
        if own
    ]
    notes = [_step_in_words(line) for line in lines]
    if fall:
        notes.append(" ".join([f"On {proof.scenario}.", largest_loss(fall), *notes_on(fall)]))
    heading = latex_text(f"{label_of(proof, claim)} ({claim.provenance}), {timing_of(claim)}.")
    return "\n".join(
        [
            rf"\par\medskip{{\raggedright\textbf{{{heading}}}\par\nobreak}}",
            r"{\allowdisplaybreaks\begin{align*}",
            " \\\\\n".join(rows),
            r"\end{align*}}",
            *map(latex_note, notes),
            *lists,
        ]
    )


def _inline(formula: Term) -> str:
    return f"${within_the_line(printing.latex(formula), _SHARE_OF_A_LINE)}$"


def _step_in_words(line: Line) -> str:
    assert line.step
    words = f"Step {line.number}: {status_of(line.step)}"
    if line.step.using:
        words += f", using {', '.join(line.step.using)}"
    if line.factor:
        words += f"; it loses a factor of {number(line.factor)}"
    return "; ".join([words, *line.step.reasons]) + "."


def records(proof: Proof) -> list[dict[str, Any]]:
    theorems = {each.claim: [rests_on(each)] for each in proof.theorems}
    return [
        asdict(step)
        | {
            "using": " ".join(step.using),
            "reasons": "; ".join(step.reasons),
            "witness": assignments(step.witness or {}),
            "caveats": [*theorems.get(step.claim, ()), *remarks(proof)],
        }
        for step in proof.steps
    ]
