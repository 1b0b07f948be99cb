"""`bound`: a claim's formula, hypotheses, value, growth and informative horizons."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from boundcheck.base.errors import InputError, suggestion
from boundcheck.base.output import Output
from boundcheck.claims.claim import Claim
from boundcheck.claims.core import NORMS
from boundcheck.claims.horizons import first_horizon, last_horizon
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import beats_trivial, failed_hypothesis, is_in_range
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Vocabulary, with_dependencies
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.arranging import arranged
from boundcheck.formulas.evaluation import Scope, Value
from boundcheck.formulas.printing import latex, text
from boundcheck.formulas.structure import (
    definitions,
    inputs_of,
    is_condition,
    names_in,
    normal,
    unfolded,
)
from boundcheck.formulas.symbolic import sympy_of
from boundcheck.formulas.terms import TRUE, ZERO, Term, make, name, node, number, replaced


class OutOfRange(InputError):
    """A parameter cannot have this value."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Bound(Output):
    claim: str
    title: str
    provenance: str
    source: str
    setting: str
    caveat: str | None
    when: str
    statement: str
    relation: str
    definitions: list[str]
    latex: list[str]
    """The statement, then the definitions."""
    hypotheses: list[dict[str, Any]]
    """`name`, `condition`, `latex`, and `met`: True, False, or None without the values."""
    failure: str | None
    allowed: float | None
    value: float | None
    expression: str
    """The bound with the given values put in."""
    missing: list[str]
    trivial: str | None
    growth: str | None
    informative_from: int | None
    informative_until: int | None = None
    """The last horizon at which it is informative, if it turns vacuous again."""
    informative: bool | None
    rests_on: list[str]
    per_round: bool
    """The bound names the round or a count, which growth and horizons take at its best case."""
    best_case: dict[str, str] = field(default_factory=dict)
    """What the horizons take for each name in the bound that changes from round to round."""
    counterexample: str | None = None
    """The scenario that refutes it, if its paper knows of one."""
    terms_set: list[str] = field(default_factory=list)
    """The defined terms that were given a number, so that it is not the claim as stated."""
    rows: list[dict[str, Any]] = field(default_factory=list)
    """Its value, in the form of a table of several."""
    _exact: Term = field(repr=False, compare=False)

    def to_sympy(self) -> Any:
        """The bound as an exact sympy expression, with the given values put in."""
        return sympy_of(self._exact)


def describe(found: LoadedClaim, values: Mapping[str, float], others: Vocabulary) -> Bound:
    """Describe a loaded claim. Parameters left out stay symbolic; those of `others` are ignored."""
    given = checked_values(values, found, others)
    defaults = {each.spelling: each.default for each in found.records if each.default is not None}
    trivials = [] if found.trivial is None else [found.trivial]
    notes = [found.caveat or ""] + [
        f"A check also uses {each} in the trivial bound: give it to do so here."
        for each in sorted(names_in(*trivials) & defaults.keys() - given.keys())
    ]
    given = with_the_round(defaults | given)
    scope = Scope(given.__getitem__)

    def value_of(expression: Term | None) -> float | None:
        if expression is None or inputs_of(expression) - given.keys():
            return None
        return float(scope(expression))

    terms = definitions(found.statement, *found.conditions, found.where, *trivials)
    written_out = found.vocabulary.with_the_horizon_shown(found.bound)
    in_terms_of_t = found.bound if written_out is None else written_out
    best = replaced(in_terms_of_t, _best_case(found, of_norms=False), node)
    has_values = inputs_of(found.bound) <= given.keys()
    value = value_of(found.bound if has_values else in_terms_of_t)
    trivial = value_of(found.trivial_from(given))
    if value is not None and math.isnan(value):
        known = [each for each in found.hypotheses if inputs_of(each.comparison) <= given.keys()]
        failures = filter(None, (failed_hypothesis(each, scope) for each in known))
        raise InputError(
            "; ".join([f"{found.id} has no real value at these parameters", *map(str, failures)])
        )
    allowed = value_of(found.failure)
    says_nothing = allowed is not None and allowed >= 1
    informative = None
    if value is not None and trivial is not None:
        beats = is_in_range(value) and beats_trivial(found, value, trivial)
        informative = bool(beats) and not says_nothing
    parameters = {n.spelling for n in with_dependencies(found.records) if n.kind == "parameter"}
    steady = {"T", *parameters, "norm", "attacker_norm"}  # a width grows as its radius does
    has_growth = written_out is not None and names_in(best) <= steady
    missing = sorted(map(text, inputs_of(found.bound) - given.keys()))
    first, last = (None, None) if says_nothing else informative_horizons(found, given)
    cases = _best_case(found, of_norms=False) | _best_case(found, of_norms=True)
    return Bound(
        claim=found.id,
        title=found.title,
        provenance=found.provenance,
        source=found.source,
        setting=f"{stated_for(found, 'agent')}, {stated_for(found, 'attack')}",
        caveat=" ".join(notes).strip() or None,
        when=_when(found),
        statement=text(found.statement),
        relation=found.relation,
        definitions=[" = ".join(map(text, each.args)) for each in terms],
        latex=[latex(found.statement), *map(latex, terms)],
        hypotheses=[
            {
                "name": hypothesis.name,
                "condition": text(hypothesis.comparison),
                "latex": latex(hypothesis.comparison),
                "met": _is_met(hypothesis, given),
            }
            for hypothesis in found.hypotheses
        ],
        failure=None if found.failure is None else text(found.failure),
        allowed=allowed,
        value=value,
        expression=_partly_evaluated(found.bound, given) if value is None else _in_full(value),
        missing=[] if value is not None else missing,
        trivial=None if found.trivial is None else text(found.trivial),
        growth=found.growth_of(best) if has_growth else None,
        informative_from=first,
        informative_until=last,
        informative=informative,
        rests_on=list(found.rests_on),
        per_round=best is not in_terms_of_t,
        best_case={
            x.data: text(at) for x, at in cases.items() if x.data in names_in(in_terms_of_t)
        },
        _exact=_with_values(found.bound if has_values else in_terms_of_t, given),
    )


def with_the_round(given: Mapping[str, float]) -> dict[str, float]:
    """A bound for every round is taken in the last, unless the round is given."""
    return ({"t": given["T"]} if "T" in given else {}) | dict(given)


def informative_horizons(
    claim: LoadedClaim, given: Mapping[str, float], around: int | None = None
) -> tuple[int | None, int | None]:
    """The first and the last horizon of the last stretch in which the bound says something.

    With `around`, a stretch that starts later is passed over. A per-round bound is taken in its
    best case. The first is None if the values do not tell, and the last also if there is no end.
    """
    bound = claim.vocabulary.with_the_horizon_shown(claim.bound)
    if bound is None or claim.trivial is None or claim.is_event:
        return None, None
    best = replaced(
        bound, _best_case(claim, of_norms=False) | _best_case(claim, of_norms=True), node
    )
    known = {*given, "T", "t"}
    trivial = claim.trivial_from(known)
    if trivial is None or inputs_of(best) - known:
        return None, None
    failure = claim.vocabulary.with_the_horizon_shown(
        ZERO if claim.failure is None else claim.failure
    )
    if failure is None or inputs_of(failure) - known:
        failure = ZERO

    def is_informative(horizon: Value) -> Value:
        scope = Scope({**given, "T": horizon, "t": horizon}.__getitem__)
        beats = beats_trivial(claim, scope(best), scope(trivial))
        return beats & is_in_range(scope(best)) & (scope(failure) < 1)

    first = first_horizon(is_informative)
    if first and around and first > around:
        end = last_horizon(is_informative, around) or around
        first = first_horizon(lambda horizon: is_informative(horizon) & (horizon <= end))
    return first, first and last_horizon(is_informative, first)


def _best_case(claim: LoadedClaim, of_norms: bool) -> dict[Term, Term]:
    """A per-round bound is at its best for an arm pulled in every round on one longest context."""
    return {
        name(each.spelling): claim.best_case.get(each.spelling, each.parsed(each.best_case))
        for each in claim.records
        if each.best_case is not None and (each.spelling in NORMS) == of_norms
    }


def checked_values(
    values: Mapping[str, Any], claim: LoadedClaim, others: Vocabulary
) -> dict[str, float]:
    """The values as floats, if each is a parameter's and within its range."""
    vocabulary, checked = Vocabulary(claim.id, {}, claim.vocabulary, others), {}
    known = {*claim.names, *claim.constants, *(n for n in vocabulary if vocabulary[n].is_fixed)}
    for typed, value in values.items():
        name = "lambda" if typed == "lam" else typed
        if name not in known:
            raise InputError(f"unknown parameter {name!r}; {suggestion(name, known)}")
        if name in vocabulary and vocabulary[name].shape != "number":
            raise InputError(f"{name} is a {vocabulary[name].shape}, and takes no value here")
        checked[name] = finite_number(name, value)
    for name, value in checked.items():
        if record := vocabulary.get(name):
            related = checked if record.is_fixed else {name: value}
            if record.is_fixed and record.whole and not value.is_integer():
                raise InputError(f"{name} must be a whole number, not {value:g}")
            for condition in [*record.conditions(record.range), *record.conditions(record.accepts)]:
                needed = Hypothesis(text(condition), condition)
                if _is_met(needed, related) is False:
                    raise OutOfRange(f"{name} is {value:g}, but it must meet {needed.name}")
    return checked


def finite_number(name: str, value: Any) -> float:
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name}: {value!r:.40} is not a number") from None
    if not math.isfinite(found):
        raise InputError(f"{name} must be finite, not {value}")
    return found


def _is_met(hypothesis: Hypothesis, given: Mapping[str, float]) -> bool | None:
    if inputs_of(hypothesis.comparison) - given.keys():
        return None
    return not failed_hypothesis(hypothesis, Scope(given.__getitem__))


def _with_values(term: Term, given: Mapping[str, float]) -> Term:
    """Each value is the decimal that was typed. In a sum over rounds, t stays."""
    values = {name(x): number(Fraction(repr(y))) for x, y in given.items() if math.isfinite(y)}
    fixed = {key: value for key, value in values.items() if key is not name("t")}
    term = normal(unfolded(term))
    sums = {each: replaced(each, fixed) for each in inputs_of(term) if isinstance(each, Term)}
    return replaced(term, values | sums)


def _partly_evaluated(bound: Term, given: Mapping[str, float]) -> str:
    """Each part that the values decide is computed in doubles: exact arithmetic may never end."""
    if not names_in(bound) & given.keys():
        return text(bound)
    constants = Scope(given.__getitem__)

    def computed(term: Term) -> Term:
        if inputs_of(term) or is_condition(term):
            args = [computed(each) for each in term.args]
            if term.op in ("+", "*"):  # its constant parts become one
                known = make(term.op, *[each for each in args if not inputs_of(each)])
                args = [computed(known), *(each for each in args if inputs_of(each))]
            return make(term.op, *args, data=term.data)
        value = float(constants(term))
        is_short = term.op == "number" and max(term.data.as_integer_ratio()) <= 1000
        return number(Fraction(repr(value))) if math.isfinite(value) and not is_short else term

    return text(arranged(computed(collected(_with_values(bound, given)))))


def _in_full(value: float) -> str:
    return repr(value).removesuffix(".0")


def stated_for(claim: Claim, role: str) -> str:
    """The agents or the attacks that the claim is stated for, in words."""
    kinds = claim.agents if role == "agent" else claim.attacks
    if kinds is None:
        return f"any {role}"
    return f"{role} " + " or ".join(
        kind if isinstance(kind, str) else kind.__name__ for kind in kinds
    )


def timing_of(claim: LoadedClaim) -> str:
    """When the claim applies, and given which others, in words."""
    if claim.is_event:
        return "the right side is a lower bound on the probability that the left side is 1"
    when = {"horizon": "at the horizon", "every round": "in every round"}.get(claim.when)
    kind = {"expectation": ", in expectation", "rate": ", as a rate"}.get(claim.kind, "")
    given = "".join(f", given: {other.title or other.id}" for other in claim.given)
    return "for all values" if claim.variables else f"{when or 'at checkpoints'}{kind}{given}"


def _when(claim: LoadedClaim) -> str:
    is_everywhere = claim.where is TRUE or claim.is_event
    return timing_of(claim) + ("" if is_everywhere else f", where {text(claim.where)}")
