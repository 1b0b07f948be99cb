"""The view of `bound`."""

from collections.abc import Collection
from typing import Any

from boundcheck.claims.core import NORMS
from boundcheck.claims.summary import Bound
from boundcheck.views.bounds import not_as_stated
from boundcheck.views.equations import within_the_line
from boundcheck.views.latex import latex_note
from boundcheck.views.tables import Table, number, printable

_MET = {True: "met", False: "FAILS", None: "not checked"}


def tables(bound: Bound, details: bool) -> list[Table]:
    rows = [
        *_lines("source", [_origin(bound)]),
        *_lines("statement", [bound.statement, bound.when]),
        *_lines("where", bound.definitions),
        *_lines("setting", [bound.setting]),
        *_lines("hypotheses", [_hypothesis(hypothesis) for hypothesis in bound.hypotheses]),
        *(row for label, text in _findings(bound).items() for row in _lines(label, [text])),
    ]
    return [Table(f"{bound.claim}: {bound.title}", ["", ""] * details, rows)]


def _lines(label: str, lines: list[str]) -> list[list[str]]:
    return [[label if i == 0 else "", line] for i, line in enumerate(lines) if line]


def _hypothesis(hypothesis: dict[str, Any]) -> str:
    status = "" if hypothesis["met"] is None else f": {_MET[hypothesis['met']]}"
    name = f"  ({hypothesis['name']})" * (hypothesis["name"] != hypothesis["condition"])
    return f"{hypothesis['condition']}{name}{status}"


def _findings(bound: Bound) -> dict[str, str]:
    failure = bound.failure or ""
    if bound.allowed is not None and failure != f"{bound.allowed:g}":
        failure += f" = {bound.allowed:.4g}"
    value = bound.expression if bound.value is None else f"{bound.value:,.6g}"
    if bound.informative is not None:
        value += f", {_worth(bound)}"
    if failed := _failed(bound):
        value += f"; only a yardstick, as a hypothesis fails ({failed[0]})"
    return {
        "failure rate": failure,
        "value": value if not bound.statement.endswith(f" {value}") or not bound.missing else "",
        "left symbolic": " ".join(bound.missing),
        "growth in T": _growth(bound),
        "informative": _horizons(bound),
        "rests on": ", ".join(bound.rests_on),
        "false": f"{bound.counterexample} refutes it" if bound.counterexample else "",
        "changed": not_as_stated(bound.claim, bound.terms_set) if bound.terms_set else "",
        "note": bound.caveat or "",
    }


def _worth(bound: Bound) -> str:
    """What its value is worth beside the trivial bound."""
    side = "above" if bound.relation == ">=" else "below"
    if (bound.allowed or 0) >= 1:
        return "vacuous at this failure rate"
    if bound.value is not None and bound.value < 0:
        return "which is outside the formula's range"
    if not bound.informative:
        return f"vacuous: not {side} the trivial {bound.trivial}"
    return f"{side} the trivial {bound.trivial}"


def _failed(bound: Bound) -> list[str]:
    return [each["name"] for each in bound.hypotheses if each["met"] is False]


def _against_it(bound: Bound) -> list[str]:
    """What must go with the formula wherever it is shown."""
    notes = [f"It is only a yardstick, as a hypothesis fails ({name})." for name in _failed(bound)]
    if bound.informative is False:
        notes.append(f"Its value is {number(bound.value)}, {_worth(bound)}.")
    if bound.counterexample:
        notes.append(f"It is false: {bound.counterexample} refutes it.")
    if bound.terms_set:
        notes.append(not_as_stated(bound.claim, bound.terms_set))
    if bound.caveat:
        notes.append(bound.caveat)
    return notes


def _growth(bound: Bound) -> str:
    if not bound.growth:
        return ""
    unit = ", in units of the norm" if bound.best_case.keys() & NORMS else ""
    return bound.growth + unit + _taking(bound, but=NORMS)


def _horizons(bound: Bound) -> str:
    ends = filter(None, [bound.informative_from, bound.informative_until])
    span = " to ".join(f"{end:,}" if end < 1e12 else f"{end:.3g}" for end in ends)
    return f"from T = {span}{_taking(bound)}" if span else ""


def _taking(bound: Bound, but: Collection[str] = ()) -> str:
    """The best case, less the round, which is always the last."""
    cases = [f"{x} = {case}" for x, case in bound.best_case.items() if x not in ("t", *but)]
    return f", taking {' and '.join(cases)}" if cases else ""


def latex(bound: Bound) -> str:
    equations = [*bound.latex, *(hypothesis["latex"] for hypothesis in bound.hypotheses)]
    kinds = ["statement"] + ["definition"] * (len(bound.latex) - 1)
    kinds += [f"hypothesis {hypothesis['name']}" for hypothesis in bound.hypotheses]
    body = [
        within_the_line(equation) + r" \\" * (i + 1 < len(equations)) + f" % {printable(kind)}"
        for i, (equation, kind) in enumerate(zip(equations, kinds, strict=True))
    ]
    heading = f"{bound.claim} ({_origin(bound)}), {bound.when}"
    findings = [f"% {label}: {printable(text)}" for label, text in _findings(bound).items() if text]
    formulas = [r"\begin{gather*}", *body, r"\end{gather*}"]
    notes = map(latex_note, _against_it(bound))  # a comment would not reach the reader
    return "\n".join([f"% {printable(heading)}", *formulas, *notes, *findings])


def records(bound: Bound) -> list[dict[str, Any]]:
    fields = bound.to_dict()
    plain = {key: value for key, value in fields.items() if not isinstance(value, list | dict)}
    caveats = _against_it(bound)
    if unchecked := [each["name"] for each in bound.hypotheses if each["met"] is None]:
        caveats.append(f"These hypotheses were not checked: {'; '.join(unchecked)}")
    if _taking(bound):
        caveats.append(f"Its growth and horizons are found{_taking(bound)}")
    return [plain | {"caveats": caveats}]


def _origin(bound: Bound) -> str:
    return f"{bound.provenance}: {bound.source}" if bound.source else bound.provenance
