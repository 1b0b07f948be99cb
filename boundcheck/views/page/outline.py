"""Regroups results by claim, and chooses the scenario on which each claim is shown."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, get_args

from boundcheck.claims.claim import Provenance
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.commands.checks import Check
from boundcheck.commands.statements import Statement
from boundcheck.commands.suite import Report
from boundcheck.judge.tracker import Point
from boundcheck.judge.verdicts import Result
from boundcheck.views.check import verdict_table
from boundcheck.views.tables import Table

_LONGEST_NAME = 80


class Step(NamedTuple):
    depth: int
    claim: LoadedClaim
    result: Result | None
    is_assumed: bool
    """The step above is conditional on it."""


@dataclass(frozen=True)
class Section:
    name: str
    """Unique, and safe as an anchor and as a file's name."""
    claim: LoadedClaim
    results: list[Result]
    checks: list[Check]
    """The most telling first. A result that no scenario judged has none."""
    statement: Statement | None = None

    @property
    def check(self) -> Check:
        return self.checks[0]

    @property
    def shown(self) -> Result:
        return self.check[self.claim.id]

    @property
    def curves(self) -> list[tuple[Point, ...]]:
        return self.check._curves.get(self.claim.id, [])

    @property
    def has_plot(self) -> bool:
        return bool(self.checks) and _can_be_drawn(self.check, self.claim)

    @property
    def hides_negative_bounds(self) -> bool:
        """Whether the bound is negative at shorter horizons, where no run is."""
        points = [point for curve in self.curves for point in curve]
        is_negative = any(point.bound < 0 for curve in self.curves for point in curve[:-1])
        return self.claim.when == "horizon" and is_negative and all(p.observed >= 0 for p in points)

    @property
    def table(self) -> Table:
        """The claim's verdicts, early in the row so that a narrow screen shows them."""
        table = verdict_table("", self.results, by_scenario=True)
        headers = ["scenario", "verdict"]
        headers += [h for h in table.headers if h not in (*headers, "claim", "origin")]
        return replace(
            table,
            headers=headers,
            rows=[[row[table.headers.index(header)] for header in headers] for row in table.rows],
            notes=[note for note in table.notes if note != self.claim.caveat],
            numeric=range(2, len(headers)),
        )

    @cached_property
    def chain(self) -> list[Step]:
        """On the scenario that judged the most steps, as a counterexample often judges none."""
        applicable = [c for c in self.checks if c[self.claim.id].verdict != "inapplicable"]
        chains = map(self._chain_on, applicable or self.checks)
        return max(chains, key=lambda chain: sum(bool(step.result) for step in chain), default=[])

    def _chain_on(self, check: Check) -> list[Step]:
        """The claim, then all that it rests on, depth first and each once."""
        results = {result.claim: result for result in check.results}
        catalogue = check._catalogue
        seen = set()

        def steps(claim: LoadedClaim, depth: int, is_assumed: bool) -> Iterator[Step]:
            if claim.id not in seen:
                seen.add(claim.id)
                yield Step(depth, claim, results.get(claim.id), is_assumed)
                cited = [
                    name for name in claim.rests_on if name in {*check._claims, *catalogue.ids}
                ]
                premises = [check._claims.get(name) or catalogue.claim(name) for name in cited]
                for other in (*premises, *claim.given):
                    yield from steps(other, depth + 1, other in claim.given)

        return list(steps(self.claim, 0, False))


def checks_of(result: Report | Check) -> list[Check]:
    return result.checks if isinstance(result, Report) else [result]


def sections(result: Report | Check) -> list[Section]:
    """By origin, and within one in the catalogue's order."""
    featured = set()
    if isinstance(result, Report):
        chosen = [*result.headlines, *(each for pair in result.errata for each in pair)]
        featured = {(each.claim, each.scenario) for each in chosen}
    judged: dict[object, list[tuple[LoadedClaim, Check]]] = {}
    for check in checks_of(result):
        for claim in check._claims.values():
            # Two scenarios may each have a conjecture of the same id.
            wording = claim.id, claim.statement, claim.failure, tuple(claim.hypotheses)
            judged.setdefault(wording, []).append((claim, check))

    def interest(pair: tuple[LoadedClaim, Check]) -> tuple[float, ...]:
        claim, check = pair
        result = check[claim.id]
        return (
            result.unexpected,
            result.verdict == "refuted",
            _can_be_drawn(check, claim),
            result.verdict in ("holds", "inconclusive"),
            (claim.id, check.scenario) in featured,
            result.verdict == "vacuous",
            result.ratio or 0,
        )

    found: list[Section] = []
    for pairs in judged.values():
        (claim, *_), ranked = zip(*sorted(pairs, key=interest, reverse=True), strict=True)
        name = safe_name(claim.id, [section.name for section in found])
        found.append(Section(name, claim, [check[claim.id] for _, check in pairs], list(ranked)))
    if isinstance(result, Report):
        found = _with_statements(found, result)
    known = dict.fromkeys(name for check in checks_of(result) for name in check._catalogue.ids)
    origins, places = get_args(Provenance), {name: i for i, name in enumerate(known)}
    return sorted(
        found,
        key=lambda s: (origins.index(s.claim.provenance), places.get(s.claim.id, len(places))),
    )


def _with_statements(found: list[Section], report: Report) -> list[Section]:
    catalogues = {paper.id: checks[0]._catalogue for paper, checks in report._papers}
    for statement in report.statements:
        own = statement.claim, statement.provenance, statement.paper
        places = [
            i for i, s in enumerate(found) if (s.claim.id, s.claim.provenance, s.claim.paper) == own
        ]
        if places:
            found[places[0]] = replace(found[places[0]], statement=statement)
        else:
            claim = catalogues[statement.paper].claim(statement.claim)
            name = safe_name(claim.id, [section.name for section in found])
            found.append(Section(name, claim, [], [], statement))
    return found


def safe_name(text: str, taken: list[str]) -> str:
    """Lower case, since some file systems ignore case."""
    stem = re.sub(r"[^a-z0-9._]+", "-", text.lower())[:_LONGEST_NAME].strip(".-") or "unnamed"
    name, copies = stem, 1
    while name in taken:
        copies += 1
        name = f"{stem}-{copies}"
    return name


def _can_be_drawn(check: Check, claim: LoadedClaim) -> bool:
    """A curve needs two points. With fewer, the plot would be an empty frame."""
    if claim.kind == "rate":
        return bool(check[claim.id].constants)
    curves = check._curves.get(claim.id, [])
    return any(sum(math.isfinite(point.observed) for point in curve) > 1 for curve in curves)
