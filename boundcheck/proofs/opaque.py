"""Keeps a large constant from the solver, by putting an unknown number in its place.

What follows for any number follows for the constant too, provided that it is defined.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import names_of_an_arm
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.structure import has_operators, names_in, normal
from boundcheck.formulas.terms import Term, name, node, replaced
from boundcheck.proofs.deciding import is_shown
from boundcheck.proofs.grounding import Statement


def with_unknowns(
    statements: Sequence[Statement], claim: LoadedClaim, fixed: Sequence[Statement]
) -> list[Statement]:
    """With an unknown for each opaque term of the claim that its `fixed` hypotheses define."""
    for i, term in enumerate(claim.opaque):
        is_defined = Statement(node("<=", term, term), claim.vocabulary)
        if _is_shown((), is_defined) or _is_shown(tuple(fixed), is_defined):
            unknown = _unknown_for(term, f"opaque term {i}", claim.vocabulary)
            statements = [_hidden(each, term, unknown, claim.vocabulary) for each in statements]
    return list(statements)


@functools.lru_cache(maxsize=64)
def _is_shown(premises: tuple[Statement, ...], goal: Statement) -> bool:
    return is_shown(premises, goal, lambda _: False)


def _unknown_for(term: Term, spelling: str, vocabulary: Vocabulary) -> Name:
    """It is positive if the term's range shows that, and may differ by arm if the term may."""
    signs = [name(spelling) > 0] if vocabulary.ranges(term).low > 0 else []
    is_one_number = not (has_operators(term) or names_of_an_arm(term, vocabulary))
    kind = "parameter" if is_one_number else "observable"
    unknown = Name("", kind=kind, known="the start", implies=signs)  # type: ignore[arg-type]
    return Vocabulary("opaque", {spelling: unknown}, vocabulary)[spelling]


def _hidden(statement: Statement, term: Term, unknown: Name, home: Vocabulary) -> Statement:
    changes = dict.fromkeys((term, normal(term)), name(unknown.spelling))

    def changed(formula: Term, vocabulary: Vocabulary, taken: Sequence[Name] = ()) -> Term:
        """Only where the term means the same: `with` may have set one of its names."""
        records = [(vocabulary.get(each), home[each]) for each in names_in(term)]
        is_the_same = all(theirs is ours and ours not in taken for theirs, ours in records)
        return replaced(formula, changes, node) if is_the_same else formula

    def widened(vocabulary: Vocabulary) -> Vocabulary:
        return Vocabulary(vocabulary.owner, {unknown.spelling: unknown}, vocabulary)

    own, variables = statement.vocabulary, [variable for variable, _, _ in statement.values]
    return replace(
        statement,
        relation=changed(statement.relation, own, variables),
        where=changed(statement.where, own, variables),
        vocabulary=widened(own),
        values=tuple((x, changed(value, its), widened(its)) for x, value, its in statement.values),
    )
