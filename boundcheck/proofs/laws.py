"""What the claims that a proof cites declare of how a term is distributed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from boundcheck.base.errors import InputError
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import THE_NOISE, Known
from boundcheck.claims.names import Moment, Vocabulary
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import applied, normal, unfolded
from boundcheck.formulas.terms import Term

_WORDS = {
    "centred": "is centred at the level",
    "gaussian": "is Gaussian with the deviation",
    "mean": "has a mean of at least",
}


class NoRule(Exception):
    """No rule and no cited law says enough of the term."""


class Declared(NamedTuple):
    """A law, in the names of the claim that cites it."""

    kind: str
    term: Term
    level: Term
    moment: int


def laws_of(
    lemmas: Iterable[LoadedClaim], vocabulary: Vocabulary, known: Callable[[Term], Known]
) -> Iterator[Declared]:
    """Each is about every arm that is chosen before the draw, and so about the target."""
    for lemma in lemmas:
        assert lemma.law
        term = vocabulary.translated(unfolded(lemma.law.term), lemma.vocabulary)
        level = vocabulary.translated(lemma.law.level, lemma.vocabulary)
        if term is None or level is None:
            raise InputError(f"the law of {lemma.id} has a name that means something else here")
        moment = get_args(Moment).index(lemma.law.given)
        if known(term).moment > THE_NOISE or known(level).moment > moment:
            raise InputError(
                f"the law of {lemma.id} needs a level that is known from {lemma.law.given}, and a "
                "term that is known by the end of the round"
            )
        yield Declared(lemma.law.kind, normal(term), level, moment)
        of_the_target = (normal(applied("at_target", each)) for each in (term, level))
        yield Declared(lemma.law.kind, next(of_the_target), next(of_the_target), moment)


def declared_of(term: Term, kind: str, laws: Sequence[Declared]) -> Declared | None:
    term = normal(unfolded(term))
    return next((law for law in laws if law.kind == kind and law.term is term), None)


def in_words(lemma: LoadedClaim) -> str:
    """What a proof takes from the lemma's word."""
    assert lemma.law
    law = lemma.law
    term = law.term.args[0] if law.term.op == "named" else law.term
    return (
        f"that, given {law.given}, {text(term)} {_WORDS[law.kind]} {text(law.level)} (runs "
        f"test only the statement of {lemma.id})"
    )
