"""In which rounds a hypothesis is read. Runs and proofs both ask here."""

from collections.abc import Sequence

from boundcheck.claims.claim import When
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import inputs_of, names_in, normal
from boundcheck.formulas.terms import ZERO, Term


def is_of_single_rounds(names: Sequence[Name], condition: Term, when: When) -> bool:
    """Whether a hypothesis in these names must be true in every round, as `mean <= 1` must.

    A function or an attribute may be a total. Beside a statement about the horizon it is read
    there, and beside one about every round it must be true in all.
    """
    if any(isinstance(each, Term) for each in inputs_of(condition)):
        return False
    measured = [each for each in with_dependencies(names) if not each.is_fixed]
    measured = [each for each in measured if each.spelling != "t"]
    may_be_totals = [x for x in measured if x.kind == "attribute" or callable(x.measure)]
    if may_be_totals and when == "horizon":
        return False
    return bool(measured) and all(
        each.timing == "in the round" and each.when == "every round" for each in measured
    )


def is_settled_at_the_horizon(condition: Term, vocabulary: Vocabulary) -> bool:
    """Whether it was true in every round if it is true in the last, as `cost == 0` is."""
    condition = normal(condition)
    if all(vocabulary[each].is_fixed for each in names_in(condition)):
        return True
    if condition.op == "==" and ZERO in condition.args:
        total = condition.left + condition.right
        return vocabulary.ranges(total).low >= 0 and _never_falls(total, vocabulary)
    is_a_limit = condition.op in ("<=", "<")
    return is_a_limit and _never_falls(condition.left - condition.right, vocabulary)


def _never_falls(term: Term, vocabulary: Vocabulary) -> bool:
    if all(vocabulary[each].is_fixed for each in names_in(term)) or term.op == "max_rounds":
        return True
    row = row_of(term)
    if term.op == "name":
        name = vocabulary[term.data]
        has_a_formula = name.formula is not None
        return name.never_falls or (has_a_formula and _never_falls(normal(name.formula), name.home))  # type: ignore[arg-type]
    if row.over == "rounds" and row.fold == "sum":
        return vocabulary.ranges(term.args[0]).low >= 0
    if term.op in ("*", "power"):
        if any(vocabulary.ranges(each).low < 0 for each in term.args):
            return False
        return all(_never_falls(x, vocabulary) for x in term.args) and (
            term.op == "*" or term.right.op == "number"
        )
    if term.op in ("+", "min", "max"):
        return all(_never_falls(each, vocabulary) for each in term.args)
    keeps_its_arms = row.fold in ("sum", "max", "min", "after") or row.reads == "is_target"
    follows_its_argument = keeps_its_arms or term.op == "named" or row.trend == "rising"
    return follows_its_argument and _never_falls(term.args[0], vocabulary)
