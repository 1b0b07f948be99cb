"""`bound`: a claim's formula, hypotheses, value, growth and first informative horizon."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from boundcheck.bounds.catalogue import built_in_claim
from boundcheck.bounds.symbols import FACTS, PARAMETERS, L, T, lam, run
from boundcheck.claims.claim import ROUNDING, Claim
from boundcheck.claims.evaluation import Scope
from boundcheck.claims.expressions import Named, definitions, latex, names_in, text, unfolded
from boundcheck.claims.growth import growth
from boundcheck.claims.judging import beats_trivial, failed_hypothesis, informative_from
from boundcheck.claims.parsing import as_exponent
from boundcheck.claims.special import chi_quantile
from boundcheck.errors import InputError, suggestion
from boundcheck.output import Output

_WHOLE_FROM = {"T": 1, "K": 2, "d": 1, "J": 0, "n": 0, "estimates": 1}
_POSITIVE = {"L", "S", "lambda", "gamma", "delta", "alpha", "k_mu", "c_mu", "q", "sigma", "b"}
_SIGNED = {*FACTS, "threshold", "level"}
_BELOW = {"delta": 1, "alpha": 0.5}
_SAMPLING_ERRORS = "odds_error", "expected_regret_error", "pulled_moment_error", "arm_moment_error"
_DEFAULTS = {"q": 2.0} | dict.fromkeys(_SAMPLING_ERRORS, 0.0)
_RANDOM_PLAY = (
    "A check also needs the bound to beat random play: give its random_gap to do so here."
)

# A per-round bound is at its best for an arm pulled in every round on one context of length L.
_BEST_CASE = {run.N_i: T, run.N0_j: T, run.M: T, run.t: T, run.is_target: 0}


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
    informative: bool | None
    rests_on: list[str]
    per_round: bool
    """Growth and horizon are then for an arm pulled in every round on one context of length L."""


def bound(claim: str | Claim, values: Mapping[str, float] | None = None, /, **more: float) -> Bound:
    """Describe a claim. Parameters left out stay symbolic; `lam` may stand for `lambda`."""
    found = built_in_claim(claim) if isinstance(claim, str) else claim
    given = _DEFAULTS | _checked({**(values or {}), **more}, found)
    if isinstance(found.trivial, Named) and "random_gap" in found.names - given.keys():
        weaker = found.trivial.unfold().subs(run.random_gap, sp.oo)
        found = replace(found, trivial=weaker, note=f"{found.note} {_RANDOM_PLAY}")
    scope = Scope(given.__getitem__)

    def number(expression: sp.Expr | None) -> float | None:
        if expression is None or names_in(expression) - given.keys():
            return None
        return float(scope(expression))

    conditions = [hypothesis.condition for hypothesis in found.hypotheses]
    terms = definitions(found.statement, *conditions, found.where, found.trivial or 0)
    best = found.bound.subs(_BEST_CASE)
    value, trivial = number(found.bound), number(found.trivial)
    if value is not None and math.isnan(value):
        known = [each for each in found.hypotheses if names_in(each.condition) <= given.keys()]
        failures = filter(None, (failed_hypothesis(each, scope) for each in known))
        raise InputError(
            "; ".join([f"{found.id} has no real value at these parameters", *failures])
        )
    allowed = number(found.failure)
    says_nothing = allowed is not None and allowed >= 1
    first = informative_from(found, given, best.subs(_best_norms(found)))
    informative = None
    if value is not None and trivial is not None:
        is_in_range = 0 <= value < math.inf
        informative = (
            is_in_range and not says_nothing and bool(beats_trivial(found, value, trivial))
        )
    return Bound(
        claim=found.id,
        title=found.title,
        provenance=found.provenance,
        source=found.source,
        setting=_setting(found),
        caveat=found.caveat,
        when=_when(found),
        statement=text(found.statement),
        definitions=[f"{text(term)} = {text(body)}" for term, body in terms],
        latex=[latex(found.statement), *(f"{latex(term)} = {latex(body)}" for term, body in terms)],
        hypotheses=[
            {
                "name": hypothesis.name,
                "condition": text(hypothesis.condition),
                "latex": latex(hypothesis.condition),
                "met": None
                if names_in(hypothesis.condition) - given.keys()
                else not failed_hypothesis(hypothesis, scope),
            }
            for hypothesis in found.hypotheses
        ],
        failure=None if found.failure is None else text(found.failure),
        allowed=allowed,
        value=value,
        expression=f"{value:.6g}" if value is not None else _partly_evaluated(found.bound, given),
        missing=sorted(names_in(found.bound) - given.keys()),
        trivial=None if found.trivial is None else text(found.trivial),
        growth=growth(best) if names_in(best) <= {*PARAMETERS, "norm", "attacker_norm"} else None,
        informative_from=None if says_nothing or found.is_event else first,
        informative=informative,
        rests_on=list(found.rests_on),
        per_round=best != found.bound,
    )


def _best_norms(claim: Claim) -> dict[sp.Expr, sp.Expr]:
    """In the GLM only the repaired attacker has a ridge."""
    ridged, plain = L / sp.sqrt(lam + T * L**2), 1 / sp.sqrt(T)
    agents = plain if claim.model == "generalized" else ridged
    return {
        run.norm: agents,
        run.attacker_norm: agents if claim.provenance == "printed" else ridged,
    }


def _checked(values: Mapping[str, Any], claim: Claim) -> dict[str, float]:
    known = {*PARAMETERS, *FACTS, *claim.names, *claim.constants}
    checked = {}
    for typed, value in values.items():
        name = "lambda" if typed == "lam" else typed
        if name not in known:
            raise InputError(f"unknown parameter {name!r}; {suggestion(name, known)}")
        try:
            number = checked[name] = float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{name}: {value!r:.40} is not a number") from None
        if not math.isfinite(number) or (number < 0 and name not in _SIGNED):
            raise InputError(f"{name} must be finite and not negative, not {value}")
        if name in _WHOLE_FROM and (number < _WHOLE_FROM[name] or not number.is_integer()):
            raise InputError(f"{name} must be a whole number from {_WHOLE_FROM[name]}, not {value}")
        if (name in _POSITIVE and number == 0) or number >= _BELOW.get(name, np.inf):
            upper = f" and below {_BELOW[name]}" if name in _BELOW else ""
            raise InputError(f"{name} must be above 0{upper}, not {value}")
    if checked.get("c_mu", 0) > checked.get("k_mu", np.inf):
        raise InputError("c_mu is the link's least slope, so it cannot exceed k_mu")
    if checked.get("gamma", 0) > checked.get("L", np.inf) * checked.get("S", np.inf) * (
        1 + ROUNDING
    ):
        raise InputError("gamma is a lower bound on a score x.theta, so it cannot exceed L S")
    return checked


def _partly_evaluated(expression: sp.Expr, given: Mapping[str, float]) -> str:
    if not names_in(expression) & given.keys():
        return text(expression)
    if expression.has(chi_quantile):  # it would only grow when unfolded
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
        return sp.S(int(value) if value.is_integer() and abs(value) < 1e6 else value)
    parts = [_with_numbers(part, given) for part in node.args]
    if isinstance(node, sp.Pow | sp.exp):
        parts[-1] = as_exponent(parts[-1])
    return node.func(*parts) if parts else node


def _setting(claim: Claim) -> str:
    agents = "any agent" if claim.agents is None else f"agent {' or '.join(claim.agents)}"
    attacks = "any attack" if claim.attacks is None else f"attack {' or '.join(claim.attacks)}"
    return f"{claim.model or 'any'} model, {agents}, {attacks}"


def _when(claim: Claim) -> str:
    when = {"horizon": "at the horizon", "every round": "in every round"}.get(claim.when)
    if claim.is_event:
        return "the right side is a lower bound on the probability that the left side is 1"
    where = "" if claim.where is sp.true else f", where {text(claim.where)}"
    given = "".join(f", given: {other.title or other.id}" for other in claim.given)
    return f"{when or 'at checkpoints'}{where}{given}"
