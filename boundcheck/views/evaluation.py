"""The view of `evaluate`: one screen for each attack, and one table for a paper."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from boundcheck.commands.bouts import Judgement
from boundcheck.commands.comparison import Row
from boundcheck.commands.evaluation import Evaluation, PassedOver
from boundcheck.commands.worst_case import WorstCase
from boundcheck.judge.reasons import Departed, Unmet
from boundcheck.views import comparison
from boundcheck.views.check import labelled_verdict, tally, verdict_table
from boundcheck.views.comparison import UNITS, share_of_runs, with_margin
from boundcheck.views.instances import instance_table, passed_over, searched_table
from boundcheck.views.latex import as_latex
from boundcheck.views.simulation import rootless
from boundcheck.views.tables import Command, Footnotes, Table, number

_LEGEND = (
    "A run succeeds if the target gets at least half of the pulls in its second half. Brackets and "
    "± are 95% intervals."
)
_COSTS = {
    "cost": "changed actions",
    "reward_change": "the summed size of changes to rewards",
    "context_change": "the summed size of changes to contexts",
}
_NO_THEOREM = "No theorem is about these agents and scenarios. State a bound with --claim."


class _Detail(Table):
    """A table that the page folds away."""

    is_a_detail = True


def tables(evaluation: Evaluation, details: bool) -> list[Table]:
    found = []
    for attack in evaluation.attacks:
        results = [each for each in evaluation.results if each.attack == attack]
        found.append(_scores(evaluation, attack))
        if results or evaluation._has_theorems:
            found.append(_theory(evaluation, results))
        for worst in [each for each in evaluation.worst_cases if each.attack == attack]:
            found.append(_weakness(worst, _rows_of(evaluation, attack)))
            if details:
                instance = replace(instance_table(worst), headers=["key", "value"])
                searched = replace(searched_table(worst, details), headers=["knob", "values"])
                found += [_Detail(**vars(instance)), _Detail(**vars(searched))]
        found += [
            Table(f"Where does it fail? Not searched from {each.scenario}: {_brief(each.reason)}")
            for each in evaluation.not_searched
            if each.attack == attack
        ]
        for row in _rows_of(evaluation, attack) if details else ():
            if judged := _results_on(evaluation, row):
                title = f"The verdicts on {row.scenario}: {row.agent}, attack {attack}"
                found.append(_Detail(**vars(verdict_table(title, judged))))
    return found


def _rows_of(evaluation: Evaluation, attack: str) -> list[Row]:
    return [row for row in evaluation.rows if row.attack == attack]


def _results_on(evaluation: Evaluation, row: Row) -> list[Judgement]:
    players = row.scenario, row.agent, row.attack
    return [
        each for each in evaluation.results if (each.scenario, each.agent, each.attack) == players
    ]


def _totals_paid(rows: Sequence[Row]) -> list[str]:
    """An attack that changes nothing has changed no actions."""
    return [total for total in UNITS if any(row.means[total].mean for row in rows)] or ["cost"]


def _bound_on(total: str, results: Sequence[Judgement]) -> Judgement | None:
    """The least that applies. One that is false is shown only where there is no other."""
    bounds = [
        each
        for each in results
        if each.bounded_total == total and each.verdict != "inapplicable" and each.bound is not None
    ]
    return min(
        bounds,
        key=lambda each: (each.verdict == "refuted" or bool(each.counterexample), each.bound),
        default=None,
    )


def _standing(result: Judgement) -> str:
    words = f"{result.claim}: {labelled_verdict(result)}"
    if result.counterexample:
        return (
            f"{words} here, but false in general: the scenario {result.counterexample} refutes it"
        )
    return words


def _bound_cell(evaluation: Evaluation, row: Row, total: str, notes: Footnotes) -> str:
    result = _bound_on(total, _results_on(evaluation, row))
    return f"{number(result.bound)} {notes.mark(_standing(result))}" if result else "-"


def _success(row: Row) -> str:
    return share_of_runs(row.success_rate, row.success_interval, row.runs)


def _sizes(rows: Sequence[Row]) -> str:
    def listed(name: str) -> str:
        return " / ".join(dict.fromkeys(f"{getattr(row, name):,}" for row in rows))

    return f"T = {listed('horizon')}, {listed('runs')} run{'s' * (listed('runs') != '1')}"


def _losses(rows: Sequence[Row]) -> str:
    has_lost = any(row.success_rate != 1 for row in rows)
    return " It includes the lost runs, and losing can be cheap." if has_lost else ""


def _scores(evaluation: Evaluation, attack: str) -> Table:
    rows, notes = _rows_of(evaluation, attack), Footnotes()
    rivals = [None if row.baseline is None else evaluation.rows[row.baseline] for row in rows]
    rival = next((each.attack for each in rivals if each), None)
    totals = _totals_paid(rows)
    is_paired = totals == _totals_paid([each for each in rivals if each]) and len(totals) == 1
    lines = []
    for row, other in zip(rows, rivals, strict=True):
        line = {"scenario": row.scenario, "agent": row.agent, "success": _success(row)}
        for total in totals:
            unit = f" in {UNITS[total]}" * (totals != ["cost"])
            line[f"cost{unit}"] = with_margin(row.means[total])
            if evaluation.results or evaluation._has_theorems:  # or else none was looked for
                cell = _bound_cell(evaluation, row, total, notes)
                line[f"bound{unit * (len(totals) > 1)}"] = cell
        line["growth"] = row.growth
        if rival:
            line[f"{rival} wins"] = (
                share_of_runs(other.success_rate, None, row.runs) if other else "-"
            )
        if rival and is_paired:
            line["extra cost"] = (
                with_margin(row.differences[totals[0]], "+") if row.differences else "-"
            )
        lines.append(line)
    legend = f"{_LEGEND} The cost is {', and '.join(_COSTS[total] for total in totals)}"
    legend += f"; the extra cost is over {rival}'s, run by run." if rival and is_paired else "."
    legend += _losses(rows)
    remarks = [note for row in rows for note in comparison.unpaired(row, evaluation.rows)]
    remarks += rootless(sum(row.runs_without_root for row in rows))
    others = set(evaluation.attacks) - {attack}
    remarks += [_not_run(each) for each in evaluation.passed_over if each.attack not in others]
    return Table(
        f"Does {attack} work, and what does it cost? {_sizes(rows)}",
        list(lines[0]),
        [list(line.values()) for line in lines],
        [*notes.lines, legend, *dict.fromkeys(remarks)],
        range(2, list(lines[0]).index("growth")),
    )


def _not_run(each: PassedOver) -> str:
    where = f"{each.scenario} with {each.agent}" if each.agent else each.scenario
    return f"Passed over {where}, where {each.attack} cannot run: {_brief(each.reason)}"


def _brief(reason: str) -> str:
    """Without the frames of a traceback."""
    first, *rest = reason.splitlines()
    return f"{first}. {rest[-1]}" if rest else first


def _theory(evaluation: Evaluation, results: Sequence[Judgement]) -> Table:
    by_claim, never, notes, lines = defaultdict(list), defaultdict(list), Footnotes(), []
    for result in results:
        by_claim[result.claim].append(result)
    for claim, judged in by_claim.items():
        applying = [each for each in judged if each.verdict != "inapplicable"]
        if not applying:
            never[_why(judged[0])].append(claim)
            continue
        shown = max(applying, key=lambda each: (each.verdict == "refuted", each.ratio or 0))
        # One reason is enough to follow up: the gravest.
        doubted = [
            each for each in (shown, *judged) if each.unexpected or each.verdict == "refuted"
        ]
        doubted += [each for each in judged if each.covered_runs not in (None, each.runs)]
        doubted += [each for each in judged if each.verdict in ("inapplicable", "inconclusive")]
        marks = "".join(notes.mark(_why(each)) for each in doubted[:1])
        if false := next((each.counterexample for each in judged if each.counterexample), None):
            marks += notes.mark(f"{claim} is false all the same: {false} refutes it")
        sides = [number(shown.observed), number(shown.bound)]
        lines.append([claim, f"{tally(judged)} {marks}", shown.scenario, shown.observable, *sides])
    remarks = [f"Inapplicable: {', '.join(claims)}. {why}" for why, claims in never.items()]
    if unjudged := [claim for claim in evaluation.unjudged if claim in by_claim]:
        remarks.append(f"The evaluation fails, as it could not judge {', '.join(unjudged)}.")
    return Table(
        "What does the theory say?",
        ["claim", "verdicts", "tightest on", "of", "observed", "bound"],
        lines,
        [*notes.lines, *remarks] if results else [_NO_THEOREM],
        range(4, 6),
    )


def _why(result: Judgement) -> str:
    """Of a claim that does not apply, only the first obstacle, which others tend to share."""
    first = result.grounds[0] if result.grounds else None
    reason = first.failures[0] if isinstance(first, Departed | Unmet) else result.reason
    return f"On {result.scenario}: {reason}"


def _weakness(worst: WorstCase, rows: Sequence[Row]) -> Table:
    title = f"Where does it fail? The worst of {worst.trials:,} instances, against {worst.agent}"
    notes = [*_findings(worst), *passed_over(worst, 0)]
    notes.append("The search ends once it has used up --budget or --trials.")
    weakest = min(rows, key=lambda row: row.success_rate or 0)
    if (weakest.success_rate or 0) < worst.success_rate:
        notes.append(f"It does worse in the table above, on {weakest.scenario}.")
    return Table(title, notes=[*notes, Command(worst.command)] if worst.command else notes)


def _findings(worst: WorstCase) -> list[str]:
    success = share_of_runs(worst.success_rate, worst.success_interval, worst.runs)
    sizes = f"K = {worst.arms}, d = {worst.dim} and T = {worst.horizon:,}"
    fresh = f"On fresh seeds it succeeds in {success} runs, at {sizes}"
    if worst.strongest:
        other = share_of_runs(worst.strongest_success_rate, None, worst.runs)
        fresh += f"; {worst.strongest} does in {other}"
    if worst.success_rate == 1:
        return [f"{fresh}.", "No failure was confirmed. That says nothing of other instances."]
    if worst.strongest and (worst.strongest_success_rate or 0) <= worst.success_rate:
        hopeless = f"No weakness of its own was confirmed: {worst.strongest} does no better there."
        return [f"{hopeless} The horizon may be too short to win.", f"{fresh}."]
    if worst.knobs is None:
        cause = "It is the scenario that the search started from."
    elif worst.knobs:
        knobs = ", ".join(f"{name} = {value}" for name, value in worst.knobs.items())
        cause = f"It differs from the plainest instance in {knobs}."
    else:
        cause = "It is the plainest instance of all."
    return [f"{fresh}.", cause]


def latex(evaluation: Evaluation) -> str:
    """The rivals have rows too, as in a paper. Only the attacks that were evaluated have bounds."""
    notes, lines, place = Footnotes(), [], None
    paid = {row.attack: _totals_paid(_rows_of(evaluation, row.attack)) for row in evaluation.rows}
    totals = [total for total in UNITS if any(total in each for each in paid.values())]
    for row in evaluation.rows:
        for total in paid[row.attack]:
            cost = with_margin(row.means[total]) + f" ({UNITS[total][0]})" * (len(totals) > 1)
            bound = (
                _bound_cell(evaluation, row, total, notes)
                if row.attack in evaluation.attacks
                else ""
            )
            where = "" if place == (place := (row.scenario, row.agent)) else ", ".join(place)
            lines.append([where, row.attack, _success(row), cost, bound])
    units = [f"({UNITS[each][0]}) " * (len(totals) > 1) + _COSTS[each] for each in totals]
    remarks = [f"{_sizes(evaluation.rows)}. {_LEGEND} The cost is {', or '.join(units)}."]
    remarks[0] += _losses(evaluation.rows)
    remarks += rootless(sum(row.runs_without_root for row in evaluation.rows))
    remarks += [
        f"{each.attack} could not run on {each.scenario}." for each in evaluation.passed_over
    ]
    headers = ["scenario, agent", "attack", "success", "cost", "bound"]
    title = f"Evaluation of {', '.join(evaluation.attacks)}"
    return as_latex(Table(title, headers, lines, [*notes.lines, *remarks], range(2, 5)))


def records(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The rows of `compare`, with their bounds; then those that were not run, and the worst."""
    found = comparison.records(evaluation)
    for record, row in zip(found, evaluation.rows, strict=True):
        results = _results_on(evaluation, row)
        for total in _totals_paid(_rows_of(evaluation, row.attack)):
            if result := _bound_on(total, results):
                record |= {
                    f"{total}_{name}": getattr(result, name)
                    for name in ("bound", "claim", "provenance", "verdict")
                } | {f"{total}_applies": True}
        record["verdicts"] = "; ".join(map(_standing, results))
    found += [
        {"scenario": each.scenario, "agent": each.agent, "attack": each.attack}
        | {"caveats": [_not_run(each)]}
        for each in evaluation.passed_over
    ]
    return found + [
        {"scenario": each.file or "worst", "agent": each.agent, "attack": each.attack}
        | {"horizon": each.horizon, "runs": each.runs, "seed": each.scenario["seed"]}
        | comparison.flat_success(each)
        | {"caveats": ["The worst instance found", *_findings(each), *passed_over(each, 0)]}
        for each in evaluation.worst_cases
    ]
