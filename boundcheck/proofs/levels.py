"""Citing a lemma at another confidence level, such as delta/4.

A proof knows of delta only that it lies between 0 and 1. So it holds for any such number, unless it
rests on something that is stated for the run's own delta, as an agent's rule is.
"""

from collections.abc import Iterable, Sequence

from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.structure import names_in
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import Term

DELTA = CORE["delta"]


def has_a_level(lemma: LoadedClaim) -> bool:
    """Whether its failure rate is in terms of the run's delta."""
    return lemma.failure is not None and DELTA in lemma.records_of(lemma.failure)


def tie_to_its_level(
    lemma: LoadedClaim, below: Sequence[LoadedClaim], names: Iterable[Name]
) -> str | None:
    """What keeps it to the run's own delta. `names` are those in its proof and in all below it."""
    for each in (lemma, *below):
        believed = [each.spends, *((each.law.term, each.law.level) if each.law else ())]
        if _has_delta([*believed, *(() if each.has_proof else each.formulas)], each.vocabulary):
            return f"{each.id} is only tested, at the run's own delta"
    for each in (*lemma.given, *(lemma.covers or ())):
        if _has_delta(each.formulas, each.vocabulary):
            return f"it is conditional on {each.id}, at the run's own delta"
    for name in names:
        if name is not DELTA and _depends_on_delta(name, set()):
            return f"the name {name.spelling} is defined by the run's own delta"
    return None


def _has_delta(formulas: Sequence[Term], vocabulary: Vocabulary) -> bool:
    return any(vocabulary.get(each) is DELTA for each in names_in(*formulas))


def _depends_on_delta(name: Name, seen: set[Name]) -> bool:
    """Through anything that a proof may use of it."""
    if name is DELTA or name in seen:
        return name is DELTA
    seen.add(name)
    formulas = [each for each in (name.formula, name.defining_formula) if each is not None]
    formulas += [*name.conditions(name.range), *name.conditions(name.checked_by)]
    formulas += [*map(term_of, name.implies), *(each.comparison for each in name.only_where)]
    return any(_depends_on_delta(name.home[each], seen) for each in names_in(*formulas))
