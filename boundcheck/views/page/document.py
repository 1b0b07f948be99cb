"""Fills the templates."""

import json
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from boundcheck.base.files import write_file
from boundcheck.claims.paper import GRADES
from boundcheck.claims.summary import stated_for
from boundcheck.commands.checks import Check
from boundcheck.commands.comparison import Comparison
from boundcheck.commands.proving import Proof
from boundcheck.commands.suite import Report
from boundcheck.formulas.printing import text
from boundcheck.views import answers, check, proof
from boundcheck.views.bounds import exactly
from boundcheck.views.check import labelled_verdict, remarks
from boundcheck.views.page.formulas import definitions_of, notation, operators, typeset
from boundcheck.views.page.images import inline_images
from boundcheck.views.page.outline import checks_of, safe_name, sections
from boundcheck.views.report import counterexamples
from boundcheck.views.simulation import heading, lost_runs
from boundcheck.views.tables import Command, number, printable

_PACKAGES = ("boundcheck", "numpy", "numba", "scipy", "sympy", "matplotlib")
_LONGEST_SETTING = 400


def page(result: Report | Check | Comparison | Proof, command: str) -> str:
    """`command` is shown as the way to reproduce the result."""
    shared = {
        "command": command,
        "images": {} if isinstance(result, Proof) else inline_images(result),
        "versions": [f"{package} {version(package)}" for package in _PACKAGES]
        + [f"Python {platform.python_version()}"],
    }
    if isinstance(result, Proof):
        seeds = [] if result.seed is None else [result.seed]
        template = _TEMPLATES.get_template("proof.html")
        anchors = _anchors(result._claims)
        falls = {each.claim: each for each in result.waterfalls}
        return template.render(shared, seeds=seeds, checked=result, anchors=anchors, falls=falls)
    if isinstance(result, Comparison):
        return _TEMPLATES.get_template(f"{type(result).__name__.lower()}.html").render(
            shared,
            seeds=sorted({row.seed for row in result.rows}),
            tables=result._view.module.tables(result, True),  # type: ignore[attr-defined]
            yardsticks=result._yardsticks,
        )
    return _TEMPLATES.get_template("claims.html").render(shared | _of_claims(result))


def _of_claims(result: Report | Check) -> dict[str, object]:
    checks, found = checks_of(result), sections(result)
    report = result if isinstance(result, Report) else None
    catalogues = [each._catalogue for each in checks]
    papers = {key: each.manifest for c in catalogues for key, each in c.papers.items()}
    scenarios: dict[str, Check] = {}
    for each in checks:
        scenarios[safe_name(each.scenario, list(scenarios))] = each
    # A section that a statement belongs to is its claim's own, where several have one id.
    by_claim = {each.claim.id: each for each in sorted(found, key=lambda s: bool(s.statement))}
    checked = report._proof if report else None
    cited = checked._claims if checked else {}
    # Another attack's own widths make a conjecture of a lemma, under the same id.
    anchors = {
        name: f"claim-{by_claim[name].name}"
        for name, claim in cited.items()
        if name in by_claim and by_claim[name].claim.provenance == claim.provenance
    }
    lemmas = [claim for name, claim in cited.items() if name not in anchors]
    return {
        "checked": checked,
        "anchors": anchors | _anchors(claim.id for claim in lemmas),
        "lemmas": lemmas,
        "falls": {each.claim: each for each in report.waterfalls} if report else {},
        "seeds": sorted({each.seed for each in checks}),
        "report": report,
        "results": result.results,
        "sections": found,
        "papers": papers,
        "scenarios": scenarios,
        "by_claim": by_claim,
        "by_row": {(r.claim, r.scenario): section for section in found for r in section.results},
        "proofs": {each.claim: each for each in report.proofs} if report else {},
        "refuted_on": counterexamples(report) if report else checks[0].counterexamples,
    }


def _anchors(claims: Iterable[str]) -> dict[str, str]:
    """For the claims that are shown only as parts of proofs."""
    found: dict[str, str] = {}
    for name in claims:
        found[name] = safe_name(f"proof-{name}", list(found.values()))
    return found


def write_page(result: Report | Check | Comparison | Proof, path: Path, command: str) -> None:
    write_file(path, page(result, command))


def _as_setting(value: object) -> str:
    """A scenario's value as it could be typed, unless it is too long to read."""
    typed = json.dumps(value, default=str, ensure_ascii=False)
    return typed if len(typed) <= _LONGEST_SETTING else f"{typed[:_LONGEST_SETTING]} …"


def _as_prose(value: object) -> object:
    """Text without control characters, and with what stands between backticks set as code."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(value)))))


def _as_command(command: str) -> Markup:
    """Each word in an element of its own, so that a line breaks between words where it can."""
    words = (Markup("<span>{}</span>").format(word) for word in printable(command).split(" "))
    return Markup('<pre class="command">{}</pre>').format(Markup(" ").join(words))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("boundcheck.views.page"),
    autoescape=True,
    finalize=_as_prose,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "command": _as_command,
    "definitions": definitions_of,
    "exactly": exactly,
    "heading": heading,
    "notation": notation,
    "number": number,
    "operators": operators,
    "setting": _as_setting,
    "remarks": remarks,
    "status": proof.status_of,
    "stated_for": stated_for,
    "tally": check.counted,
    "text": text,
    "typeset": typeset,
    "verdict": labelled_verdict,
}
_TEMPLATES.tests |= {"command": lambda note: isinstance(note, Command)}
_TEMPLATES.globals |= {"GRADES": GRADES, "answers": answers, "view": proof}
_TEMPLATES.globals |= {"verdict_table": check.verdict_table, "lost_runs": lost_runs}
