"""Turns a user's [[conjecture]] into a Claim, and completes and validates any user's Claim."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from boundcheck.bounds.symbols import FACTS, PARAMETERS, L, S, T, run
from boundcheck.check.audit.units import usual_size
from boundcheck.check.observables import OBSERVABLES
from boundcheck.claims.claim import Claim, Hypothesis
from boundcheck.claims.expressions import names_in, text, unfolded
from boundcheck.claims.parsing import Parser, plain_name
from boundcheck.errors import InputError, suggestion
from boundcheck.scenarios.schema import Conjecture

_FIXED = {*PARAMETERS, *FACTS}
_COUNTS = sp.symbols("cost non_target_pulls target_pulls rewards_changed M N_i N0_j")
_NO_TRIVIAL = "Without a `trivial` bound, a conjecture is not tested for being vacuous."


def claim_of(conjecture: Conjecture) -> Claim:
    @contextlib.contextmanager
    def reading(key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"conjecture {conjecture.id!r}: {key}: {error}") from None

    def expression(key: str, source: str | None) -> sp.Expr | None:
        with reading(key):
            return None if source is None else parser.expression(source)

    if conjecture.kind == "rate" and not conjecture.constants:
        raise InputError(f'conjecture {conjecture.id!r}: a rate needs constants, such as ["c"]')
    ours = {*_FIXED, *OBSERVABLES}
    parser = Parser(ours)
    with reading("constants"):
        free = list(dict.fromkeys(map(plain_name, conjecture.constants)))
    # A prime keeps a constant apart from our name, which a derived range or scale may use.
    constants = [f"{name}'" if name in ours else name for name in free]
    for name, constant in zip(free, constants, strict=True):
        parser.declare(name, sp.Symbol(constant))
    with reading("define"):
        pending = [plain_name(name) for name in conjecture.define]
        shadowing = [name for name in (*free, *pending) if name in ours or name == "pi"]
        for source in conjecture.define.values():
            name = pending.pop(0)
            if name in (*free, *pending):
                raise InputError(f"{name} is given two meanings; keep one")
            if early := names_in(parser.define(name, source)) & _FIXED & set(pending):
                raise InputError(f"{name} uses {min(early)}, so define {min(early)} before it")
    notes = [f"In {conjecture.id}, {name} is its own, not the built-in one." for name in shadowing]
    with reading("statement"):
        statement, *others = parser.comparisons(conjecture.statement)
        if others or statement.rel_op not in ("<=", ">=", "=="):
            raise InputError("write one comparison, with <=, >= or ==")
        if not (names_in(statement.lhs) - {"t"}) & OBSERVABLES.keys():
            statement = statement.reversed
    with reading("assume"):
        assumed = [part for source in conjecture.assume for part in parser.comparisons(source)]
    with reading("where"):
        where = sp.And(*parser.comparisons(conjecture.where)) if conjecture.where else sp.true
    low, high = (expression("range", end) for end in conjecture.range or (None, None))
    return Claim(
        id=conjecture.id,
        title=conjecture.title or conjecture.statement,
        observed=statement.lhs,
        relation=statement.rel_op,
        bound=statement.rhs,
        kind=conjecture.kind,
        failure=expression("failure", conjecture.failure),
        when=conjecture.when,
        where=where,
        trivial=expression("trivial", conjecture.trivial),
        hypotheses=[Hypothesis(text(condition), condition) for condition in assumed],
        range=None if low is None else (low, high),
        constants=constants,
        note=" ".join(notes),
        scale=expression("scale", conjecture.scale) or 0,
    )


def completed(claim: Claim) -> Claim:
    """The claim with the trivial bound and range that its observable implies, once it is valid."""
    fault = _fault(claim)
    if fault:
        raise InputError(f"claim {claim.id!r}: {fault}")
    rounds = T if claim.when == "horizon" else run.t
    if claim.trivial is None and claim.relation != "==":
        extremes = _extremes(claim.observed, rounds, run.random_regret)
        claim = replace(claim, trivial=extremes and extremes[claim.relation == "<="])
        if claim.trivial is None and claim.kind == "probability":
            claim = replace(claim, note=f"{claim.note} {_NO_TRIVIAL}".strip())
    if claim.scale == 0:  # so that rounding cannot break a bound of 0
        claim = replace(claim, scale=usual_size(claim.observed))
    if claim.kind == "expectation" and claim.range is None:
        claim = replace(claim, range=_extremes(claim.observed, T, run.largest_gap * T))
        if claim.range is None:
            raise InputError(
                f"claim {claim.id!r}: a test of a mean needs range = [low, high], "
                f"which {text(claim.observed)} can never leave"
            )
    return claim


def _unknown_name(claim: Claim) -> str | None:
    """Look in the claim, and in every claim that its verdict depends on."""
    known = {*_FIXED, *OBSERVABLES, *claim.observables}
    if unknown := claim.names - known:
        return f"unknown name {min(unknown)!r}; {suggestion(min(unknown), known)}"
    for other in (*claim.given, *(claim.covers or ())):
        if not isinstance(other, Claim):
            return f"`given` and `covers` take Claim objects, not {other!r}"
        if fault := _unknown_name(other):
            return f"its premise {other.id!r}: {fault}"
    return None


def _fault(claim: Claim) -> str | None:
    names = claim.names
    if unknown := _unknown_name(claim):
        return unknown
    if taken := claim.observables.keys() & {*_FIXED, *OBSERVABLES}:
        return f"the observable {min(taken)!r} is built in; choose another name"
    if not names_in(claim.statement) - _FIXED - {"t", *claim.constants}:
        return "it names no observable, so no run could break it"
    fixed = [claim.failure] if claim.kind == "probability" else []
    fixed += [claim.bound, *(claim.range or ())] if claim.kind == "expectation" else []
    if random := names_in(*fixed) - _FIXED:
        return f"{min(random)} is random, so it cannot be in a failure rate, range or mean's bound"
    if unused := set(claim.constants) - names_in(claim.bound):
        return f"the constant {min(unused)} is not in the bound"
    rare = [name for name in names & OBSERVABLES.keys() if OBSERVABLES[name].only_at_checkpoints]
    if rare and claim.when == "every round":
        return f"{min(rare)} is not measured in every round"
    return None


def _extremes(
    observed: sp.Expr, rounds: sp.Expr, most_regret: sp.Expr
) -> tuple[sp.Expr, sp.Expr] | None:
    """The least and greatest value of an expression that is linear in counts and regret."""
    observed = unfolded(observed)
    largest = dict.fromkeys(_COUNTS, rounds) | {run.regret: most_regret}
    slopes = {total: observed.diff(total) * most for total, most in largest.items()}
    at_zero = observed.subs(dict.fromkeys(largest, 0))
    if names_in(at_zero, *(observed.diff(total) for total in largest)) - _FIXED - {"t"}:
        return None
    low, high = (
        at_zero + sum(pick(slope, 0) for slope in slopes.values()) for pick in (sp.Min, sp.Max)
    )
    positives = (T, L, S, run.t, run.random_regret, run.largest_gap)
    positive = {symbol: sp.Dummy(positive=True) for symbol in positives}
    back = {dummy: symbol for symbol, dummy in positive.items()}
    return low.subs(positive).xreplace(back), high.subs(positive).xreplace(back)
