"""The view of `check`: bound-vs-empirical tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from boundcheck.commands.checks import Check
from boundcheck.judge.verdicts import Result
from boundcheck.views.simulation import heading, lost_runs, rootless
from boundcheck.views.tables import Footnotes, Table, number


def tables(check: Check, details: bool) -> list[Table]:
    steps = [result for result in check.results if result.link]
    results = [result for result in check.results if not result.link]
    notes = remarks(check)
    if not check.results:
        notes.append("No claim bears on this scenario; name one with --claim, or give --paper.")
    elif not any(result.verdict != "inapplicable" for result in check):
        notes.append("Nothing was judged, so the check fails.")
    elif check.unjudged:
        notes.append(f"The check fails, as it could not judge {', '.join(check.unjudged)}.")
    if not details and results:
        if steps:
            notes.append(f"Steps of proofs: {tally(steps)}. --all lists them.")
        steps = [step for step in steps if step.unexpected]
    table = partial(verdict_table, known_false=check.counterexamples)
    found = [table(check.description, results or steps, notes)]
    if results and steps:
        found.append(table(f"{check.scenario}: steps of proofs", steps))
    return found + [_constants(result) for result in check.results if result.constants]


def remarks(check: Check) -> list[str]:
    """What is to be said of the runs themselves."""
    always = ("cost", "non_target_pulls", "regret") if check._is_attacked else ("regret",)
    means = {name: mean for name, mean in check.means.items() if name in always}
    means |= {name: mean for name, mean in check.means.items() if mean and "change" in name}
    listed = ", ".join(f"{heading(name)} {number(mean)}" for name, mean in means.items())
    return [f"Means: {listed}.", *caveats_on(check)] if listed else caveats_on(check)


def caveats_on(check: Check) -> list[str]:
    notes = [*check.declaration, *lost_runs(check.success_rate, check._runs)]
    return notes + rootless(check.runs_without_root)


def counted(results: Sequence[Result]) -> list[tuple[str, int]]:
    return Counter(map(labelled_verdict, results)).most_common()


def tally(results: Sequence[Result]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counted(results))


def labelled_verdict(result: Result) -> str:
    if result.unexpected:
        return "REFUTED" if result.verdict == "refuted" else f"{result.verdict} (UNEXPECTED)"
    is_expected = result.expected and result.verdict == "refuted"
    return "refuted (expected)" if is_expected else result.verdict


def verdict_table(
    title: str,
    results: Sequence[Result],
    notes: Sequence[str] = (),
    by_scenario: bool = False,
    known_false: Mapping[str, str] | None = None,
) -> Table:
    """`known_false` has a counterexample for each claim that is known to be false."""
    if not results:
        return Table(title, notes=notes)
    rows, reasons, has_cost = [], Footnotes(), False
    for result in results:
        is_plain = result.verdict == "holds" and result.applicable_runs == result.runs
        needs_no_note = is_plain or (by_scenario and result.verdict == "refuted")
        mark = ""
        if result.unexpected or not needs_no_note:
            mark = reasons.mark(result.reason)
        if known_false and result.claim in known_false and result.verdict == "holds":
            mark += reasons.mark(_false_elsewhere(result.claim, known_false))
        observed = number(result.observed)
        if (
            result.observable == "cost"
            and result.allowed is not None
            and result.observed is not None
            and result.non_target_pulls is not None
        ):
            observed += f" ({number(result.non_target_pulls)})"
            has_cost = True
        is_regret = result.observable == "regret" and result.trivial is not None
        was_counted = result.violations is not None
        rows.append(
            {
                "claim": result.claim.split(".", 1)[-1] if by_scenario else result.claim,
                "origin": result.provenance,
                "scenario": result.scenario if by_scenario else "",
                "covers": _coverage(result),
                "random play": number(result.trivial) if is_regret else "",
                "bound": number(result.bound),
                "observed": observed,
                "ratio": number(result.ratio),
                "violations": f"{result.violations}/{result.runs}" if was_counted else "-",
                "verdict": f"{labelled_verdict(result)} {mark}",
            }
        )
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    return Table(
        title,
        headers,
        [[row[header] for header in headers] for row in rows],
        reasons.lines
        + ["A cost is followed by the same run's non-target pulls, in brackets."] * has_cost
        + list(dict.fromkeys(result.caveat for result in results if result.caveat))
        + list(notes),
        range(headers.index("bound") - ("random play" in headers), headers.index("verdict")),
    )


def _coverage(result: Result) -> str:
    if result.covered_runs is None:
        return ""
    share = f"{result.covered_runs}/{result.runs}"
    return {0: "no", result.runs: "yes"}.get(result.covered_runs, share)


def _constants(result: Result) -> Table:
    headers = ["horizon", "mean", "least", "largest"]
    rows = [[number(fit[header]) for header in headers] for fit in result.constants]
    note = "If the rate is right, the constant levels off or falls; only growth counts against it."
    title = f"{result.claim}: the constant that makes the rate just true, over runs"
    return Table(title, headers, rows, [note], range(4))


def _false_elsewhere(claim: str, known_false: Mapping[str, str]) -> str:
    return f"{claim} is false all the same: {known_false[claim]} refutes it"


def records(check: Check) -> list[dict[str, Any]]:
    known_false, rows = check.counterexamples, []
    for result in check:
        caveats = [*filter(None, [result.caveat]), *caveats_on(check)]
        if result.claim in known_false and result.verdict != "refuted":
            caveats.insert(0, _false_elsewhere(result.claim, known_false))
        rows.append(result.record() | {"caveats": caveats})
    return rows
