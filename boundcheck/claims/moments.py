"""When a value is known. A round has four draws, and a formula is known once all its parts are."""

from collections.abc import Callable
from typing import NamedTuple, get_args

from boundcheck.claims.core import PER_ARM
from boundcheck.claims.names import Moment, Name, Vocabulary
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.terms import Term

FIXED, BEFORE_THE_ROUND, THE_CONTEXT, THE_PULL, THE_COIN, THE_NOISE, LATER = range(7)
"""The places of the moments in `Moment`."""


class Known(NamedTuple):
    moment: int
    latest: str = ""
    """The part that is known last."""


def known(
    term: Term, vocabulary: Vocabulary, is_parameter: Callable[[Name], bool], after: bool = False
) -> Known:
    """The moment from which the formula is known. With `after`, it has this round included."""
    row = row_of(term)
    if term.op == "name":
        name = vocabulary[term.data]
        if name.known is not None and not (after and name.stands == "before the round"):
            return Known(get_args(Moment).index(name.known), term.data)
        if name.defining_formula is not None:
            inner = known(name.defining_formula, name.home, is_parameter, after)
            return Known(inner.moment, term.data)
        if name.is_fixed:  # one may read a fact that the run itself settles
            read = [known(each.term, each.home, is_parameter).moment for each in name.dependencies]
            return Known(LATER if LATER in read else FIXED, term.data)
        is_fixed = name.kind == "attribute" and is_parameter(name)
        return Known(FIXED if is_fixed else THE_NOISE, term.data)
    args, inside = term.args, after
    if row.over == "rounds":
        args, inside = term.args[:-1], row.fold == "after"
    parts = max((known(x, vocabulary, is_parameter, inside) for x in args), default=Known(FIXED))
    if row.over != "rounds" or parts.moment == LATER:
        return parts
    if row.is_before and not after:
        return Known(BEFORE_THE_ROUND, text(term))
    return max(parts, Known(BEFORE_THE_ROUND, text(term)))


def is_random(name: Name) -> bool:
    """Whether runs of one instance may differ in it, as they may even in a fact."""
    return not name.is_fixed or known(name.term, name.home, lambda _: False).moment != FIXED


def names_of_an_arm(term: Term, vocabulary: Vocabulary) -> list[Name]:
    """Those through which it may differ from arm to arm."""
    if row_of(term).over == "arms":
        return []
    if term.op != "name":
        return [name for each in term.args for name in names_of_an_arm(each, vocabulary)]
    name = vocabulary[term.data]
    if name.home is name.home.core and name.kind != "attribute":
        return [name] if name.spelling in PER_ARM else []
    if name.is_fixed or name.formula is None:
        return [] if name.is_fixed else [name]
    return names_of_an_arm(name.formula, name.home)
