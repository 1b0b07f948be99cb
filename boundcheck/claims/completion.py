"""Checks that a claim can be judged, and derives the fields that it leaves out."""

from dataclasses import replace

import sympy as sp

from boundcheck.claims.audit.units import usual_size
from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import OVER_ROUNDS, Operator, names_in, text, unfolded
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.errors import InputError, within

_NO_TRIVIAL = "Without a `trivial` bound, {} is not tested for being vacuous."


def in_vocabulary(claim: Claim, outer: Vocabulary) -> Claim:
    """The claim, with its names looked up among its own observables and then in `outer`."""
    own = {
        spelling: measure if isinstance(measure, Name) else Name("the claim's own", measure)
        for spelling, measure in claim.observables.items()
    }
    own |= {name: Name("a variable", kind="parameter") for name in claim.variables}
    shadowing = [name for name in own if name in outer and not own[name].home]
    shadowing += [name for name in claim.names & outer.own.keys() if _shadows_the_core(name, outer)]
    notes = [note_on_shadowing(claim.id, name) for name in sorted(shadowing)]
    with within(f"claim {claim.id!r}"):
        vocabulary = Vocabulary(claim.id, own, outer) if own else outer
    return replace(claim, vocabulary=vocabulary, note=_with_notes(claim, *notes))


def _shadows_the_core(name: str, vocabulary: Vocabulary) -> bool:
    return name in vocabulary.core and vocabulary[name] is not vocabulary.core[name]


def note_on_shadowing(claim: str, name: str) -> str:
    return f"In {claim}, {name} is its own, not the built-in one."


def _with_notes(claim: Claim, *notes: str) -> str:
    return " ".join([claim.note, *(note for note in notes if note not in claim.note)]).strip()


def completed(claim: Claim) -> Claim:
    """The claim with the trivial bound, range and scale that its left side implies."""
    with within(f"claim {claim.id!r}"):
        for step in claim.steps:
            names = names_in(step.bound) - set(claim.constants)
            with_dependencies(claim.vocabulary[name] for name in sorted(names))
        if claim.variables:  # no run judges it
            _validate_names(claim)
            return claim
        _validate(claim)
        # A paper's step need only be true, and its rate cannot be vacuous.
        needs_no_trivial = claim.paper is not None and (claim.is_step or claim.kind == "rate")
        if claim.trivial is None and claim.relation != "==" and not needs_no_trivial:
            extremes = _extremes(claim, is_sure=False)
            claim = replace(claim, trivial=extremes and extremes[claim.relation == "<="])
            if claim.trivial is None and claim.kind == "probability":
                subject = claim.id if claim.paper else "a conjecture"
                claim = replace(claim, note=_with_notes(claim, _NO_TRIVIAL.format(subject)))
        if claim.scale == 0:  # so that rounding cannot break a bound of 0
            claim = replace(claim, scale=claim.vocabulary.from_the_core(usual_size(claim)))
        if claim.kind == "expectation" and claim.range is None:
            claim = replace(claim, range=_extremes(claim, is_sure=True))
            if claim.range is None:
                observed = text(claim.observed)
                raise InputError(
                    f"a test of a mean needs range = [low, high], which {observed} can never leave"
                )
    return claim


def _validate(claim: Claim) -> None:
    def varying(*formulas: sp.Basic) -> list[str]:
        names = names_in(*formulas) - set(claim.constants)
        return sorted(name for name in names if not claim.vocabulary[name].is_fixed)

    _validate_names(claim)
    if not set(varying(claim.statement)) - {"t"} and not claim.has_proof:
        raise InputError("it names no observable, so no run could break it")
    for name in varying(*fixed_formulas(claim)):
        if claim.vocabulary[name].kind != "attribute":
            raise InputError(
                f"{name} is random, so it cannot be in a failure rate, range or mean's bound"
            )
    if unused := set(claim.constants) - names_in(claim.bound):
        raise InputError(f"the constant {min(unused)} is not in the bound")
    running = [
        node.operand
        for formula in claim.formulas
        for node in unfolded(formula).atoms(Operator)
        if node.label in OVER_ROUNDS
    ]
    if inside := names_in(*running) & set(claim.constants):
        raise InputError(f"the constant {min(inside)} must stand outside a sum over rounds")
    always = claim.names if claim.when == "every round" else names_in(*running)
    for record in with_dependencies(claim.vocabulary[name] for name in sorted(always)):
        if record.when == "checkpoints":
            raise InputError(f"{record.spelling} is not measured in every round")


def fixed_formulas(claim: Claim) -> list[sp.Basic]:
    """The formulas that must have one value for a whole run."""
    if claim.kind == "expectation":
        return [claim.bound, *(claim.range or ())]
    return [] if claim.failure is None else [claim.failure]


def _validate_names(claim: Claim) -> None:
    """Look up the claim's names, and those of every claim that its verdict depends on."""
    with_dependencies(claim.vocabulary[name] for name in sorted(claim.names))
    for other in (*claim.given, *(claim.covers or ())):
        with within(f"its premise {other.id!r}"):
            _validate_names(other)


def _extremes(claim: Claim, is_sure: bool) -> tuple[sp.Expr, sp.Expr] | None:
    """The least and the greatest value of a left side that is linear in counts and regret.

    They need no theory. If `is_sure`, no run can pass them.
    """
    observed, vocabulary = unfolded(claim.observed), claim.vocabulary
    for node in observed.atoms(Operator):  # one arm's count, or a later one, has the same ends
        is_alone = node.operand.is_Symbol and observed.count(node.operand) == 1
        if is_alone and (node.label == "after" or node.label.startswith("at_")):
            observed = observed.xreplace({node: node.operand})
    rounds = sp.Symbol("T" if claim.when == "horizon" else "t")
    counts = {node: sp.Dummy() for node in observed.atoms(Operator) if _counts_rounds(node)}
    observed = observed.xreplace(counts)
    if observed.has(Operator, sp.Piecewise):
        return None
    largest = dict.fromkeys(counts.values(), rounds)
    for spelling in names_in(observed) - names_in(*counts.values()):
        name = vocabulary[spelling]
        if limit := name.ceiling if is_sure else name.trivial:
            most = name.parsed(limit).subs(sp.Symbol("t"), rounds)
            largest[sp.Symbol(spelling)] = (
                vocabulary.from_the_core(most) if name.home is vocabulary.core else most
            )
    at_zero = observed.subs(dict.fromkeys(largest, 0))
    slopes = {total: observed.diff(total) for total in largest}
    if any(slope.has(*largest) for slope in slopes.values()):
        return None
    if not all(vocabulary[n].is_fixed for n in names_in(at_zero, *slopes.values()) - {"t"}):
        return None
    known = names_in(*largest.values()) | {"T", "t"}
    positive = {sp.Symbol(name): sp.Dummy(positive=True) for name in known}
    back = {dummy: symbol for symbol, dummy in positive.items()}
    ends = [(slopes[total] * most).subs(positive) for total, most in largest.items()]
    low, high = (at_zero + sum(pick(end, 0) for end in ends) for pick in (sp.Min, sp.Max))
    return low.xreplace(back), high.xreplace(back)


def _counts_rounds(node: Operator) -> bool:
    """Whether it has the form sum_rounds(1 if ... else 0)."""
    is_a_choice = node.label == "sum_rounds" and isinstance(node.operand, sp.Piecewise)
    return is_a_choice and {value for value, _ in node.operand.args} == {0, 1}
