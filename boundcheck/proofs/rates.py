"""Decides a step with a rate's free constants, which are positive and do not depend on T.

It follows if plain numbers make every step of the rate follow. It has a gap if it fails as T grows
with all else held fixed, for then no constant will do, whatever that may depend on.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.growth import sign_as_it_grows
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.terms import CONNECTIVES, Term, name, node, number, replaced
from boundcheck.proofs.deciding import decide_step, is_shown
from boundcheck.proofs.grounding import Statement, of_the_core
from boundcheck.proofs.solver.decision import Decision, refute
from boundcheck.proofs.witnesses import ONE_STAGE, depends_on_vectors, on, questions

Step = tuple[Sequence[Statement], Statement]
"""Premises, and the goal."""

_VALUES = [Fraction(10) ** power for power in (0, 3, -3)]
_MOST_CHOICES = 9
_FROM = 3  # the first round in which log(t) is above 1
_HORIZONS = (10**6, 10**18)  # the larger, the likelier that a witness outlasts it
_SIGNS = {"<=": (0, 1), "<": (1,), "==": (0,), "!=": (-1, 1)}


def decide_rate(
    claim: LoadedClaim,
    steps: Mapping[int, Step],
    index: int,
    lemmas: Sequence[LoadedClaim],
    is_parameter: Callable[[Name], bool],
) -> Decision:
    """One of the rate's steps. Their premises lack its invariants and its bounds of `chance`."""
    constants, step = claim.constants, steps[index]
    if names_in(claim.where, *claim.conditions) & set(constants):
        reason = "a rate's constant is in a hypothesis or a `where`; write it out"
        return Decision("undecided", reason=reason)
    left_out = [x for x in lemmas if x.martingale or x.law or x.kind != "probability"]
    is_all_known = not (claim.invariant or left_out)
    if is_all_known and (gap := _gap_as_it_grows(step, constants, is_parameter)):
        return gap
    if not all(each.is_sure for each in lemmas):
        reason = "a rate has no failure rate, so it cannot rest on a lemma that may fail"
        return Decision("undecided", reason=f"{reason}; write the constant out, and give `failure`")
    tied = [each for each in steps.values() if names_in(each[1].relation) & set(constants)]
    choices = itertools.product(map(number, _VALUES), repeat=len(constants))
    for choice in itertools.islice(choices, _MOST_CHOICES):
        values = dict(zip(map(name, constants), choice, strict=True))
        if all(is_shown(*_with_values(each, values), is_parameter) for each in tied):
            decision = decide_step(*_with_values(step, values), is_parameter)
            chosen = " and ".join(f"{text(x)} = {text(v)}" for x, v in values.items())
            reason = f"the rate is shown for T >= {_FROM}, with {chosen}"
            return replace(decision, reason=reason) if decision.status == "follows" else decision
    return Decision(
        "undecided",
        reason="no plain number was found for the rate's constant, and nor was the step seen to"
        " fail as T grows; write out what the constant depends on, or give it a step of its own",
    )


def _with_values(step: Step, values: Mapping[Term, Term]) -> Step:
    premises, goal = step
    goal = replace(goal, relation=replaced(goal.relation, values, node))
    return [*premises, Statement(of_the_core(f"T >= {_FROM}"), CORE)], goal


def _gap_as_it_grows(
    step: Step, constants: Sequence[str], is_parameter: Callable[[Name], bool]
) -> Decision | None:
    """Takes a witness for a large T, and checks that it stays one for any positive constants."""
    premises, goal = step
    own = {each: Name("", kind="parameter") for each in constants}
    goal = replace(goal, vocabulary=Vocabulary("rate", own, goal.vocabulary))
    if depends_on_vectors([goal, *premises]):
        return None
    for run, known, relation in questions(premises, goal, is_parameter, ONE_STAGE):
        records = [goal.vocabulary[each] for each in own]
        free = [x for x, r in run.readings.items() if r.name in records]
        ones = [each.equals(1) for each in free]
        for least in _HORIZONS:
            gap = refute(
                [*known, *ones, name("T") >= least], relation, whole=run.whole, with_factor=False
            )
            if not (gap and gap.witness and gap.is_broken):
                continue
            fixed = {name(x): number(value) for x, value in gap.witness.items() if x != "T"}
            fixed = {x: value for x, value in fixed.items() if x not in free}
            conditions = [replaced(each, fixed) for each in (*known, ~normal(relation))]
            if all(_holds_in_the_end(each, names_in(*free)) for each in conditions):
                reason = "no constant makes the step true as T grows"
                return on(run, replace(gap, reason=reason))
    return None


def _holds_in_the_end(condition: Term, positive: frozenset[str]) -> bool:
    """Whether it holds for every T from some T on."""
    if condition.op in CONNECTIVES:
        parts = (_holds_in_the_end(each, positive) for each in condition.args)
        return all(parts) if condition.op == "and" else any(parts)
    return sign_as_it_grows(condition.right - condition.left, positive) in _SIGNS[condition.op]
