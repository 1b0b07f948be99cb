"""`bound`: the formulas and values of claims, with no simulator."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, overload

import numpy as np

from boundcheck.base.errors import InputError, within
from boundcheck.base.output import Curves
from boundcheck.catalogue.catalogue import Catalogue, PaperSources, ScenarioSource, catalogue_of
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.defined import defined_terms, with_terms_set
from boundcheck.claims.judging import beats_trivial, failed_hypothesis, is_in_range
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Vocabulary, with_dependencies
from boundcheck.claims.summary import (
    Bound,
    OutOfRange,
    checked_values,
    describe,
    finite_number,
    with_the_round,
)
from boundcheck.commands.refutations import counterexample
from boundcheck.commands.solving import Obstacle, Solution, edge, search
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of
from boundcheck.formulas.terms import Term

Values = Mapping[str, float]
_MOST_ROWS, _MOST_SEARCHES, _POINTS_ON_A_CURVE = 10_000, 100, 48
_LAST_DIGITS = 1e-15  # 0.1*3 is under 0.3


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One claim at one choice of the parameters."""

    claim: str
    provenance: str
    parameters: dict[str, float]
    value: float | None
    trivial: float | None
    informative: bool | None
    unmet: list[str]
    """The hypotheses that these values break."""
    missing: list[str]
    allowed: float | None = None
    """The failure rate."""
    terms_set: list[str] = field(default_factory=list)
    """The defined terms that were given a number, so that it is not the claim as stated."""


@dataclass(frozen=True, kw_only=True)
class Crossing:
    """From this value of the parameter on, one bound is below another that it was above."""

    parameter: str
    at: float
    smaller: str
    larger: str
    where: dict[str, float]
    """The other parameters that were given as lists."""
    caveats: list[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class Bounds(Curves):
    rows: list[Evaluation]
    varied: list[str]
    """The parameters that were given as lists. Curves and crossings run along the last."""
    crossings: list[Crossing]
    counterexamples: dict[str, str]
    solutions: list[Solution] = field(default_factory=list)
    """The answers to `solve`. The rows are then at the ends of their spans."""
    _curves: list[list[Evaluation]] = field(repr=False, compare=False)


@overload
def bound(  # type: ignore[overload-overlap]
    claim: str | Claim,
    values: Values | None = None,
    /,
    *,
    papers: PaperSources = None,
    scenario: ScenarioSource | None = None,
    solve: None = None,
    under: None = None,
    **more: float,
) -> Bound: ...


@overload
def bound(
    claim: str | Claim | Sequence[str | Claim],
    values: Mapping[str, float | Iterable[float]] | None = None,
    /,
    *,
    papers: PaperSources = None,
    scenario: ScenarioSource | None = None,
    solve: str | None = None,
    under: str | float | None = None,
    **more: float | Iterable[float],
) -> Bounds: ...


def bound(
    claim: str | Claim | Sequence[str | Claim],
    values: Mapping[str, Any] | None = None,
    /,
    *,
    papers: PaperSources = None,
    scenario: ScenarioSource | None = None,
    solve: str | None = None,
    under: str | float | None = None,
    **more: Any,
) -> Bound | Bounds:
    """Describe a claim, or tabulate a list of claims or a list of values.

    Parameters left out come from the scenario's first run, or stay symbolic. `lam` may stand for
    `lambda`, and a defined term may be given like a parameter. `solve="T", under="0.01*T"` finds
    the values of T at which the bound is at most that.
    """
    catalogue = catalogue_of(papers)
    given = {"lambda" if key == "lam" else key: v for key, v in {**(values or {}), **more}.items()}
    lists = {
        key: list(value)
        for key, value in given.items()
        if isinstance(value, Iterable)
        and not isinstance(value, str)
        and getattr(value, "ndim", True)
    }
    sources = [claim] if isinstance(claim, str | Claim) else claim
    calculator = _Calculator(sources, catalogue, scenario)
    if (solve is None) != (under is None):
        raise InputError("--solve and --under go together, as in --solve T --under '0.01*T'")
    if solve is not None:
        return _solved(calculator, given, lists, "lambda" if solve == "lam" else solve, str(under))
    if isinstance(claim, str | Claim) and not lists:
        [one] = calculator.claims
        terms, row = calculator.terms(one, given), calculator.evaluated(one, given)
        parameters = calculator.parameters(one, given)
        return replace(
            describe(with_terms_set(one, terms), parameters, catalogue.vocabulary),
            counterexample=counterexample(one, catalogue),
            terms_set=row.terms_set,
            rows=[asdict(row)],
        )
    return _tabulated(calculator, given, lists)


class _Calculator:
    def __init__(
        self, sources: Sequence[str | Claim], catalogue: Catalogue, scenario: ScenarioSource | None
    ) -> None:
        found = (catalogue.claim(s) if isinstance(s, str) else catalogue.attach(s) for s in sources)
        self.claims, self.catalogue = list(dict.fromkeys(found)), catalogue
        if len({claim.id for claim in self.claims}) < len(self.claims):
            raise InputError("two of the claims have the same id; rename one")
        vocabularies = [claim.vocabulary for claim in self.claims]
        self._known = Vocabulary("any", {}, catalogue.vocabulary, *vocabularies)
        self._names = {name for each in self.claims for name in (*each.names, *each.constants)}
        # A name that is a parameter of one of the claims is that for all of them.
        self._labels = {each: defined_terms(each).keys() - self._names for each in self.claims}
        self._from_scenario: dict[LoadedClaim, dict[str, float]] = {}
        self._measured: dict[LoadedClaim, dict[str, float]] = {}
        if scenario is not None:  # only then is the simulator imported
            from boundcheck.catalogue.preparing import prepare
            from boundcheck.judge.horizons import measured_by_a_short_run
            from boundcheck.measure.facts import Facts
            from boundcheck.measure.parameters import parameters_on

            experiment = prepare(scenario, papers=catalogue)
            facts = Facts(experiment)
            self._from_scenario = {each: parameters_on(each, facts) for each in self.claims}
            self._measured = {c: measured_by_a_short_run(c, experiment) for c in self.claims}

    def terms(self, claim: LoadedClaim, given: Values) -> dict[str, float]:
        """The values that are given to terms which the claim defines."""
        return {key: finite_number(key, given[key]) for key in given if key in self._labels[claim]}

    def parameters(self, claim: LoadedClaim, given: Values) -> dict[str, float]:
        """The values given, less those that only another claim names, over the scenario's."""
        foreign = self._names - {*claim.names, *claim.constants}
        labels = set().union(*self._labels.values())
        own = {
            key: value
            for key, value in given.items()
            if key not in labels
            if key not in foreign or (key in claim.vocabulary and claim.vocabulary[key].is_fixed)
        }
        own = checked_values(own, claim, self._known)
        if claim not in self._from_scenario:
            return own
        from boundcheck.measure.parameters import changed

        found = changed(claim, self._from_scenario[claim], own)
        if own.keys() <= {"T", "t"}:  # any other change could move what the run measured
            found |= self._measured[claim]
        return {key: value for key, value in found.items() if math.isfinite(value)}

    def known(self, claim: LoadedClaim, parameters: Values) -> dict[str, float]:
        defaults = {x.spelling: x.default for x in claim.records if x.default is not None}
        return with_the_round({**defaults, **parameters})

    def evaluated(self, stated: LoadedClaim, given: Values) -> Evaluation:
        parameters, terms = self.parameters(stated, given), self.terms(stated, given)
        claim, known = with_terms_set(stated, terms), self.known(stated, parameters)
        scope = Scope(known.__getitem__)

        def number(formula: Term | None) -> float | None:
            if formula is None or inputs_of(formula) - known.keys():
                return None
            return float(scope(formula))

        value, trivial = number(claim.bound), number(claim.trivial_from(known))
        if value is None:
            value = number(claim.vocabulary.with_the_horizon_shown(claim.bound))
        informative = None
        if value is not None and trivial is not None:
            beats = is_in_range(value) and beats_trivial(claim, value, trivial)
            informative = bool(beats) and (number(claim.failure) or 0) < 1
        readable = [each for each in claim.hypotheses if inputs_of(each.comparison) <= known.keys()]
        missing = inputs_of(claim.bound) - known.keys() if value is None else ()
        return Evaluation(
            claim=claim.id,
            provenance=claim.provenance,
            parameters={key: float(value) for key, value in given.items()} | parameters,
            value=value,
            trivial=trivial,
            informative=informative,
            unmet=[each.name for each in readable if failed_hypothesis(each, scope)],
            missing=sorted(map(text, missing)),
            allowed=number(claim.failure),
            terms_set=list(terms),
        )

    def limit(self, claim: LoadedClaim, source: str) -> Term:
        with within("--under"):
            return Parser(claim.vocabulary.public).expression(source)

    def counterexamples(self) -> dict[str, str]:
        known = {claim.id: counterexample(claim, self.catalogue) for claim in self.claims}
        return {claim: scenario for claim, scenario in known.items() if scenario}

    def can_change(self, claim: LoadedClaim, name: str) -> bool:
        """Whether a value of the name has any bearing on the claim."""
        behind = {each.spelling for each in with_dependencies(claim.records)}
        return name in {"T", *behind, *claim.constants, *self._labels[claim]}

    def is_whole(self, name: str) -> bool:
        is_defined = any(name in labels for labels in self._labels.values())
        return not is_defined and name in self._known and self._known[name].whole


def _tabulated(calculator: _Calculator, given: Values, lists: Mapping[str, list[float]]) -> Bounds:
    claims, varied = calculator.claims, sorted(lists, key=lambda name: name == "T")
    if not 0 < len(claims) * math.prod(map(len, lists.values())) <= _MOST_ROWS:
        raise InputError(f"the claims and the lists must make from 1 to {_MOST_ROWS:,} rows")

    rows = [
        calculator.evaluated(c, {**given, **at}) for at in _choices(lists, varied) for c in claims
    ]
    curves: list[list[Evaluation]] = []
    crossings: list[Crossing] = []
    for where in _choices(lists, varied[:-1]) if varied else ():
        line = _Line(calculator, {**given, **where}, varied[-1], lists[varied[-1]])
        curves += line.curves.values()
        for first, second in itertools.combinations(claims, 2):
            crossings += line.crossings(first, second, {k: float(v) for k, v in where.items()})
    return Bounds(
        rows=rows,
        varied=varied,
        crossings=crossings,
        counterexamples=calculator.counterexamples(),
        _curves=curves,
    )


def _choices(lists: Mapping[str, list[float]], names: Iterable[str]) -> Iterator[dict[str, float]]:
    for chosen in itertools.product(*(lists[name] for name in names)):
        yield dict(zip(names, chosen, strict=True))


def _solved(
    calculator: _Calculator, given: Values, lists: Mapping[str, list[float]], name: str, under: str
) -> Bounds:
    claims, rows, solutions = calculator.claims, [], []
    if name in given:
        raise InputError(f"{name} is to be found, so give it no value")
    if not 0 < len(claims) * math.prod(map(len, lists.values())) <= _MOST_SEARCHES:
        raise InputError(f"the claims and the lists must make from 1 to {_MOST_SEARCHES} searches")
    for where, claim in itertools.product(_choices(lists, lists), claims):
        values, limit = {**given, **where}, calculator.limit(claim, under)
        if not calculator.can_change(claim, name):
            raise InputError(f"{claim.id} has no parameter {name!r} to solve for")
        calculator.parameters(claim, values)  # a bad value is an error, and not an obstacle
        obstacle_at = partial(_obstacle, calculator, claim, values, name, limit)
        spans, obstacles = search(obstacle_at, calculator.is_whole(name))
        solutions.append(
            Solution(
                claim=claim.id,
                parameter=name,
                under=text(limit),
                where={key: float(value) for key, value in where.items()},
                spans=spans,
                obstacles=obstacles,
            )
        )
        ends = dict.fromkeys(end for span in spans for end in (span.least, span.largest))
        rows += [calculator.evaluated(claim, {**values, name: end}) for end in ends]
    return Bounds(
        rows=rows,
        varied=list(lists),
        crossings=[],
        counterexamples=calculator.counterexamples(),
        solutions=solutions,
        _curves=[],
    )


def _obstacle(
    calculator: _Calculator, claim: LoadedClaim, given: Values, name: str, limit: Term, x: float
) -> Obstacle | None:
    """A bound under the limit is an answer only where the claim applies and says something."""
    try:
        row = calculator.evaluated(claim, {**given, name: x})
    except OutOfRange:
        return Obstacle("range")
    known = calculator.known(claim, row.parameters)
    if missing := sorted({*row.missing, *map(text, inputs_of(limit) - known.keys())}):
        raise InputError(f"to solve for {name}, give a value for {', '.join(missing)}")
    if row.unmet:
        return Obstacle("hypothesis", row.unmet)
    if row.value is None or not is_in_range(row.value):
        return Obstacle("no value")
    most = float(Scope(known.__getitem__)(limit))
    if not row.value <= most + _LAST_DIGITS * abs(most):
        return Obstacle("limit")
    return Obstacle("failure rate") if (row.allowed or 0) >= 1 else None


class _Line:
    """The claims along one parameter, from the least to the greatest of its values."""

    def __init__(self, calculator: _Calculator, given: Values, name: str, ends: list[float]):
        self.calculator, self.given, self.name = calculator, given, name
        self.is_whole, listed = calculator.is_whole(name), [float(each) for each in ends]
        space: Any = np.geomspace if min(listed) > 0 else np.linspace
        between = space(min(listed), max(listed), _POINTS_ON_A_CURVE)[1:-1]
        between = np.clip(between, min(listed), max(listed))
        self.points = sorted({*listed, *map(self.rounded, between)})
        self.curves = {c: [self.at(c, x) for x in self.points] for c in calculator.claims}

    def rounded(self, x: float) -> float:
        return float(round(x) if self.is_whole else x)

    def at(self, claim: LoadedClaim, x: float) -> Evaluation:
        return self.calculator.evaluated(claim, {**self.given, self.name: x})

    def has_the_sign(self, sign: int, first: LoadedClaim, second: LoadedClaim, x: float) -> bool:
        return _sign(self.at(first, x), self.at(second, x)) == sign

    def crossings(
        self, first: LoadedClaim, second: LoadedClaim, where: dict[str, float]
    ) -> Iterator[Crossing]:
        pairs = zip(self.points, self.curves[first], self.curves[second], strict=True)
        signs = [(x, sign) for x, one, other in pairs if (sign := _sign(one, other))]
        for (low, before), (high, after) in itertools.pairwise(signs):
            if before == after:
                continue
            is_past = partial(self.has_the_sign, after, first, second)
            high, _ = edge(is_past, high, low, self.is_whole)
            smaller, larger = (first.id, second.id) if after < 0 else (second.id, first.id)
            yield Crossing(
                parameter=self.name,
                at=high,
                smaller=smaller,
                larger=larger,
                where=where,
                caveats=list(self.caveats(first, second, high)),
            )

    def caveats(self, first: LoadedClaim, second: LoadedClaim, x: float) -> Iterator[str]:
        """Why a crossing at x may mean little."""
        if (first.observed, first.relation) != (second.observed, second.relation):
            yield "they do not bound the same thing"
        for each in (self.at(first, x), self.at(second, x)):
            yield from (f"{each.claim} needs {name}, which fails there" for name in each.unmet)
            if each.informative is False:
                yield f"{each.claim} is vacuous there"


def _sign(one: Evaluation, other: Evaluation) -> int:
    """That of the difference of two values, or 0 if they are equal or one has none."""
    if one.value is None or other.value is None or math.isnan(one.value - other.value):
        return 0
    if math.isclose(one.value, other.value, rel_tol=ROUNDING):
        return 0
    return 1 if one.value > other.value else -1
