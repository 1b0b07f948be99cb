"""`bound`: a claim's formula, hypotheses, value, growth and informative horizons."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from boundcheck.claims.claim import Claim
from boundcheck.claims.core import NORMS
from boundcheck.claims.evaluation import Scope, Value
from boundcheck.claims.expressions import (
    Named,
    Operator,
    definitions,
    inputs_of,
    latex,
    names_in,
    text,
    unfolded,
)
from boundcheck.claims.growth import first_horizon, growth, last_horizon
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.judging import beats_trivial, failed_hypothesis, is_in_range
from boundcheck.claims.names import Vocabulary, with_dependencies
from boundcheck.claims.parsing import as_exponent
from boundcheck.claims.special import chi_quantile
from boundcheck.errors import InputError, suggestion
from boundcheck.output import Output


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
    rows: list[dict[str, Any]] = field(default_factory=list)
    """Its value, in the form of a table of several."""


def describe(found: Claim, values: Mapping[str, float], others: Vocabulary) -> Bound:
    """Describe a loaded claim. Parameters left out stay symbolic; those of `others` are ignored."""
    given = checked_values(values, found, others)
    defaults = {name.spelling: name.default for name in found.records if name.default is not None}
    notes = [found.caveat or ""] + [
        f"A check also uses {name} in the trivial bound: give it to do so here."
        for name in sorted(names_in(sp.S(found.trivial or 0)) & defaults.keys() - given.keys())
    ]
    given = defaults | given
    scope = Scope(given.__getitem__)

    def number(expression: sp.Expr | None) -> float | None:
        if expression is None or inputs_of(expression) - given.keys():
            return None
        return float(scope(expression))

    conditions = [hypothesis.condition for hypothesis in found.hypotheses]
    terms = definitions(found.statement, *conditions, found.where, found.trivial or 0)
    written_out = found.vocabulary.with_the_horizon_shown(found.bound)
    in_terms_of_t = found.bound if written_out is None else written_out
    best = in_terms_of_t.subs(_best_case(found, of_norms=False))
    has_values = inputs_of(found.bound) <= given.keys()
    value, trivial = number(found.bound if has_values else in_terms_of_t), number(found.trivial)
    if value is not None and math.isnan(value):
        known = [each for each in found.hypotheses if inputs_of(each.condition) <= given.keys()]
        failures = filter(None, (failed_hypothesis(each, scope) for each in known))
        raise InputError(
            "; ".join([f"{found.id} has no real value at these parameters", *failures])
        )
    allowed = number(found.failure)
    says_nothing = allowed is not None and allowed >= 1
    informative = None
    if value is not None and trivial is not None:
        beats = is_in_range(value) and beats_trivial(found, value, trivial)
        informative = bool(beats) and not says_nothing
    parameters = {n.spelling for n in with_dependencies(found.records) if n.kind == "parameter"}
    steady = {"T", *parameters, "norm", "attacker_norm"}  # a width grows as its radius does
    has_growth = written_out is not None and names_in(best) <= steady
    missing = sorted(map(str.__str__, inputs_of(found.bound) - given.keys()))
    first, last = (None, None) if says_nothing else informative_horizons(found, given)
    cases = _best_case(found, of_norms=False) | _best_case(found, of_norms=True)
    return Bound(
        claim=found.id,
        title=found.title,
        provenance=found.provenance,
        source=found.source,
        setting=_setting(found),
        caveat=" ".join(notes).strip() or None,
        when=_when(found),
        statement=text(found.statement),
        definitions=[f"{text(term)} = {text(body)}" for term, body in terms],
        latex=[latex(found.statement), *(f"{latex(term)} = {latex(body)}" for term, body in terms)],
        hypotheses=[
            {
                "name": hypothesis.name,
                "condition": text(hypothesis.condition),
                "latex": latex(hypothesis.condition),
                "met": _is_met(hypothesis, given),
            }
            for hypothesis in found.hypotheses
        ],
        failure=None if found.failure is None else text(found.failure),
        allowed=allowed,
        value=value,
        expression=f"{value:.6g}" if value is not None else _partly_evaluated(found.bound, given),
        missing=[] if value is not None else missing,
        trivial=None if found.trivial is None else text(found.trivial),
        growth=growth(best) if has_growth else None,
        informative_from=first,
        informative_until=last,
        informative=informative,
        rests_on=list(found.rests_on),
        per_round=best != in_terms_of_t,
        best_case={x.name: text(case) for x, case in cases.items() if in_terms_of_t.has(x)},
    )


def informative_horizons(
    claim: Claim, given: Mapping[str, float], around: int | None = None
) -> tuple[int | None, int | None]:
    """The first and the last horizon of the last stretch in which the bound says something.

    With `around`, a stretch that starts later is passed over. A per-round bound is taken in its
    best case. The first is None if the values do not tell, and the last also if there is no end.
    """
    bound = claim.vocabulary.with_the_horizon_shown(claim.bound)
    if bound is None or claim.trivial is None or claim.is_event:
        return None, None
    best = bound.subs(_best_case(claim, of_norms=False)).subs(_best_case(claim, of_norms=True))
    known = {*given, "T", "t"}
    if inputs_of(best, claim.trivial) - known:
        return None, None
    failure = claim.vocabulary.with_the_horizon_shown(sp.S(claim.failure or 0))
    if failure is None or inputs_of(failure) - known:
        failure = sp.S.Zero

    def is_informative(horizon: Value) -> Value:
        scope = Scope({**given, "T": horizon, "t": horizon}.__getitem__)
        beats = beats_trivial(claim, scope(best), scope(claim.trivial))
        return beats & is_in_range(scope(best)) & (scope(failure) < 1)

    first = first_horizon(is_informative)
    if first and around and first > around:
        end = last_horizon(is_informative, around) or around
        first = first_horizon(lambda horizon: is_informative(horizon) & (horizon <= end))
    return first, first and last_horizon(is_informative, first)


def _best_case(claim: Claim, of_norms: bool) -> dict[sp.Symbol, sp.Expr]:
    """A per-round bound is at its best for an arm pulled in every round on one longest context."""
    return {
        sp.Symbol(name.spelling): claim.best_case.get(name.spelling, name.parsed(name.best_case))
        for name in claim.records
        if name.best_case is not None and (name.spelling in NORMS) == of_norms
    }


def checked_values(values: Mapping[str, Any], claim: Claim, others: Vocabulary) -> dict[str, float]:
    """The values as floats, if each is a parameter's and within its range."""
    vocabulary, checked = Vocabulary(claim.id, {}, claim.vocabulary, others), {}
    known = {*claim.names, *claim.constants, *(n for n in vocabulary if vocabulary[n].is_fixed)}
    for typed, value in values.items():
        name = "lambda" if typed == "lam" else typed
        if name not in known and any(term.label == name for term in claim.statement.atoms(Named)):
            raise InputError(
                f"{name} is a term that {claim.id} defines, not a parameter; edit its definition"
            )
        if name not in known:
            raise InputError(f"unknown parameter {name!r}; {suggestion(name, known)}")
        try:
            checked[name] = float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{name}: {value!r:.40} is not a number") from None
        if not math.isfinite(checked[name]):
            raise InputError(f"{name} must be finite, not {value}")
    for name, value in checked.items():
        if record := vocabulary.get(name):
            related = checked if record.is_fixed else {name: value}
            if record.is_fixed and record.whole and not value.is_integer():
                raise InputError(f"{name} must be a whole number, not {value:g}")
            for condition in [*record.conditions(record.range), *record.conditions(record.accepts)]:
                needed = Hypothesis(text(condition), condition)
                if _is_met(needed, related) is False:
                    raise InputError(f"{name} is {value:g}, but it must meet {needed.name}")
    return checked


def _is_met(hypothesis: Hypothesis, given: Mapping[str, float]) -> bool | None:
    if inputs_of(hypothesis.condition) - given.keys():
        return None
    return not failed_hypothesis(hypothesis, Scope(given.__getitem__))


def _partly_evaluated(expression: sp.Expr, given: Mapping[str, float]) -> str:
    if not names_in(expression) & given.keys():
        return text(expression)
    if expression.has(chi_quantile, Operator):  # it would only grow when unfolded
        return text(expression)
    result = _with_numbers(unfolded(expression), given)
    return text(result.xreplace({number: sp.Float(number, 4) for number in result.atoms(sp.Float)}))


def _with_numbers(node: sp.Basic, given: Mapping[str, float]) -> sp.Basic:
    """Each part that the values decide is computed in floats: exact arithmetic may never end."""
    is_known = all(type(s) is sp.Symbol and s.name in given for s in node.free_symbols)
    if (
        is_known
        and isinstance(node, sp.Expr)
        and not (node.is_Number or isinstance(node, sp.Lambda))
    ):
        value = float(Scope(given.__getitem__)(node))
        if not math.isfinite(value):
            return node  # there is no number to show, and sympy refuses a NaN in min or max
        return sp.S(int(value) if value.is_integer() and abs(value) < 1e6 else value)
    parts = [_with_numbers(part, given) for part in node.args]
    if isinstance(node, sp.Pow | sp.exp):
        parts[-1] = as_exponent(parts[-1])
    return node.func(*parts) if parts else node


def _setting(claim: Claim) -> str:
    return (
        f"{claim.model or 'any'} model, {stated_for(claim, 'agent')}, {stated_for(claim, 'attack')}"
    )


def stated_for(claim: Claim, role: str) -> str:
    """The agents or the attacks that the claim is stated for, in words."""
    kinds = claim.agents if role == "agent" else claim.attacks
    if kinds is None:
        return f"any {role}"
    return f"{role} " + " or ".join(
        kind if isinstance(kind, str) else kind.__name__ for kind in kinds
    )


def _when(claim: Claim) -> str:
    when = {"horizon": "at the horizon", "every round": "in every round"}.get(claim.when)
    if claim.is_event:
        return "the right side is a lower bound on the probability that the left side is 1"
    where = "" if claim.where is sp.true else f", where {text(claim.where)}"
    given = "".join(f", given: {other.title or other.id}" for other in claim.given)
    return f"{when or 'at checkpoints'}{where}{given}"
