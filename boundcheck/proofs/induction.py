"""Induction on the round: an invariant holds before round 1, and each round keeps it.

An invariant speaks of the state between two rounds, either all as it stands before a round or all
as it stands after one. What stands after round t is what stands before round t + 1.
"""

from dataclasses import replace
from typing import NamedTuple

from boundcheck.base.errors import InputError
from boundcheck.claims.core import CORE
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.kinds import MARKS, RELATIONS
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import applied, normal
from boundcheck.formulas.terms import Term, name, node, replaced
from boundcheck.proofs.grounding import (
    FIRST_ROUND,
    OF_ONE_ROUND,
    THIS_ROUND,
    Statement,
    definitions_of,
    is_unchanging,
    of_the_core,
)

_ROUND = name("t")
_BEFORE = {"sum_rounds": "sum_before", "recent rounds": "recent before"}


class Invariant(NamedTuple):
    before: Term
    after: Term


def invariant_of(comparison: Term, vocabulary: Vocabulary) -> Invariant:
    """Raises InputError unless the comparison is about the state alone."""
    comparison = node(comparison.op, *map(normal, comparison.args))
    inputs = _varying_inputs(comparison, vocabulary)
    if all(_stands_before(each, vocabulary) for each in inputs if each is not _ROUND):
        before = comparison
        later = {each: _ROUND + 1 if each is _ROUND else applied("after", each) for each in inputs}
        after = replaced(comparison, later, node)
    else:
        earlier = {each: _one_round_earlier(each, vocabulary, comparison) for each in inputs}
        before, after = replaced(comparison, earlier, node), comparison
    return Invariant(before, after)


def induction_on(goal: Statement) -> list[tuple[list[Statement], Statement]]:
    """Two goals that give this one in every round, each with what it may assume.

    There are none unless the goal is about the state alone, at arms that never change.
    """
    vocabulary = goal.vocabulary
    if goal.when in OF_ONE_ROUND or goal.values or goal.relation.op not in RELATIONS:
        return []
    inputs = set(_varying_inputs(normal(goal.relation), vocabulary))
    if inputs <= {_ROUND} or _varying_inputs(normal(goal.where), vocabulary):
        return []
    try:
        invariant = invariant_of(goal.relation, vocabulary)
    except InputError:
        return []
    before, after = (replace(goal, relation=each, when=THIS_ROUND) for each in invariant)
    given = [before]
    if normal(invariant.before) is not normal(goal.relation):  # round 1 is then the start
        given.append(Statement(of_the_core("t >= 2"), CORE, THIS_ROUND))
    return [([], replace(goal, when=FIRST_ROUND)), (given, after)]


def _varying_inputs(term: Term, vocabulary: Vocabulary) -> list[Term]:
    """Its names, its terms over the rounds and its choices of an arm, unless they never change."""
    row = row_of(term)
    if term.op == "name" or (term.op in MARKS and term.left.op == "name"):
        record = vocabulary[(term if term.op == "name" else term.left).data]
        return [] if _never_changes(record) else [term]
    if row.over == "rounds" or (row.fold == "pick" and term.op != "at_target"):
        return [term]
    parts = term.args[:1] if term.op == "named" else term.args
    return list(dict.fromkeys(x for part in parts for x in _varying_inputs(part, vocabulary)))


def _never_changes(record: Name) -> bool:
    if record.formula is not None and not record.is_fixed:
        return not _varying_inputs(normal(record.formula), record.home)
    return is_unchanging(record)


def _stands_before(term: Term, vocabulary: Vocabulary) -> bool:
    """Whether it is a part of the state, as that stands before the round."""
    if row_of(term).over:
        return row_of(term).is_before
    record = vocabulary[(term.left if term.op in MARKS else term).data]
    if record.defining_formula is None or record is CORE["t"]:
        return False
    inputs = _varying_inputs(normal(record.defining_formula), record.home)
    return all(_stands_before(each, record.home) for each in inputs)


def _one_round_earlier(term: Term, vocabulary: Vocabulary, within: Term) -> Term:
    if term is _ROUND:
        return _ROUND - 1
    if term.op in _BEFORE:
        return node(_BEFORE[term.op], *term.args)
    if term.op == "after":
        if all(_stands_before(x, vocabulary) for x in _varying_inputs(term.left, vocabulary)):
            return term.left
    elif term.op == "name" and (formulas := definitions_of(vocabulary[term.data])):
        formula = vocabulary.translated(normal(formulas[0]), vocabulary[term.data].home)
        if formula is not None:
            inputs = _varying_inputs(formula, vocabulary)
            return replaced(formula, {x: _one_round_earlier(x, vocabulary, within) for x in inputs})
    raise InputError(
        f"the invariant {text(within)} must be about the state between two rounds, all of it "
        f"before a round or all of it after one, and {text(term)} does not fit that"
    )
