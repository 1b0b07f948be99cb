"""`bound`: the formulas and values of claims, with no simulator."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, overload

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.base.output import Curves
from boundcheck.catalogue.catalogue import Catalogue, PaperSources, ScenarioSource, catalogue_of
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.judging import beats_trivial, failed_hypothesis, is_in_range
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Vocabulary
from boundcheck.claims.summary import Bound, checked_values, describe, with_the_round
from boundcheck.commands.refutations import counterexample
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import inputs_of
from boundcheck.formulas.terms import Term

Values = Mapping[str, float]
_MOST_ROWS, _POINTS_ON_A_CURVE, _BISECTIONS = 10_000, 48, 64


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
    _curves: list[list[Evaluation]] = field(repr=False, compare=False)


@overload
def bound(  # type: ignore[overload-overlap]
    claim: str | Claim,
    values: Values | None = None,
    /,
    *,
    papers: PaperSources = None,
    scenario: ScenarioSource | None = None,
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
    **more: float | Iterable[float],
) -> Bounds: ...


def bound(
    claim: str | Claim | Sequence[str | Claim],
    values: Mapping[str, Any] | None = None,
    /,
    *,
    papers: PaperSources = None,
    scenario: ScenarioSource | None = None,
    **more: Any,
) -> Bound | Bounds:
    """Describe a claim, or tabulate a list of claims or a list of values.

    Parameters left out come from the scenario's first run, or stay symbolic. `lam` may stand for
    `lambda`.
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
    if isinstance(claim, str | Claim) and not lists:
        [one] = calculator.claims
        return replace(
            describe(one, calculator.parameters(one, given), catalogue.vocabulary),
            counterexample=counterexample(one, catalogue),
            rows=[asdict(calculator.evaluated(one, given))],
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
        self._bounds = {c: c.vocabulary.with_the_horizon_shown(c.bound) for c in self.claims}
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

    def parameters(self, claim: LoadedClaim, given: Values) -> dict[str, float]:
        """The values given, less those that only another claim names, over the scenario's."""
        foreign = self._names - {*claim.names, *claim.constants}
        own = {
            key: value
            for key, value in given.items()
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

    def evaluated(self, claim: LoadedClaim, given: Values) -> Evaluation:
        defaults = {each.spelling: each.default for each in claim.records}
        parameters = self.parameters(claim, given)
        known = {key: value for key, value in defaults.items() if value is not None} | parameters
        known = with_the_round(known)
        scope = Scope(known.__getitem__)

        def number(*formulas: Term | None) -> float | None:
            usable = [f for f in formulas if f is not None and inputs_of(f) <= known.keys()]
            return float(scope(usable[0])) if usable else None

        value, trivial = number(claim.bound, self._bounds[claim]), number(claim.trivial_from(known))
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
        )

    def is_whole(self, name: str) -> bool:
        return name in self._known and self._known[name].whole


def _tabulated(calculator: _Calculator, given: Values, lists: Mapping[str, list[float]]) -> Bounds:
    claims, varied = calculator.claims, sorted(lists, key=lambda name: name == "T")
    if not 0 < len(claims) * math.prod(map(len, lists.values())) <= _MOST_ROWS:
        raise InputError(f"the claims and the lists must make from 1 to {_MOST_ROWS:,} rows")

    def choices(names: Sequence[str]) -> Iterator[dict[str, float]]:
        for chosen in itertools.product(*(lists[name] for name in names)):
            yield dict(zip(names, chosen, strict=True))

    rows = [calculator.evaluated(c, {**given, **at}) for at in choices(varied) for c in claims]
    curves: list[list[Evaluation]] = []
    crossings: list[Crossing] = []
    for where in choices(varied[:-1]) if varied else ():
        line = _Line(calculator, {**given, **where}, varied[-1], lists[varied[-1]])
        curves += line.curves.values()
        for first, second in itertools.combinations(claims, 2):
            crossings += line.crossings(first, second, {k: float(v) for k, v in where.items()})
    known = {claim.id: counterexample(claim, calculator.catalogue) for claim in claims}
    return Bounds(
        rows=rows,
        varied=varied,
        crossings=crossings,
        counterexamples={claim: scenario for claim, scenario in known.items() if scenario},
        _curves=curves,
    )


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

    def crossings(
        self, first: LoadedClaim, second: LoadedClaim, where: dict[str, float]
    ) -> Iterator[Crossing]:
        pairs = zip(self.points, self.curves[first], self.curves[second], strict=True)
        signs = [(x, sign) for x, one, other in pairs if (sign := _sign(one, other))]
        for (low, before), (high, after) in itertools.pairwise(signs):
            if before == after:
                continue
            for _ in range(_BISECTIONS):
                if (middle := self.rounded((low + high) / 2)) in (low, high):
                    break
                is_past = _sign(self.at(first, middle), self.at(second, middle)) == after
                low, high = (low, middle) if is_past else (middle, high)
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
