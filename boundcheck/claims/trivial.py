"""The least and the greatest that a claim's left side can be, by no theory at all."""

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.names import Name
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.arranging import arranged
from boundcheck.formulas.extremes import Ends, Extremes
from boundcheck.formulas.structure import inputs_of, names_in, normal
from boundcheck.formulas.symbolic import factored
from boundcheck.formulas.terms import ZERO, Term, name, node, parts_of, replaced

_AT_THE_HORIZON = {name("t"): name("T")}


def extremes_of(claim: LoadedClaim, is_sure: bool) -> Ends:
    """If `is_sure`, no run can pass them. Otherwise they are what needs no learning."""
    vocabulary = claim.vocabulary

    def is_fixed(spelling: str) -> bool:
        return spelling in claim.constants or vocabulary[spelling].is_fixed

    def as_read_here(term: Term | None, record: Name) -> Term | None:
        return None if term is None else vocabulary.translated(normal(term), record.home)

    def of_a_name(spelling: str) -> Ends:
        record = vocabulary[spelling]
        low, high = (as_read_here(end, record) for end in _stated_ends(record, is_sure))
        formula = as_read_here(record.formula, record)
        implied = Ends() if formula is None else extremes(formula)
        return Ends(implied.low if low is None else low, implied.high if high is None else high)

    def tidied(end: Term | None) -> Term | None:
        if end is None or not names_in(end).isdisjoint(claim.constants):
            return None
        end = _at_the_horizon(end) if claim.when == "horizon" else end
        return arranged(collected(end))

    extremes = Extremes(of_a_name, is_fixed, vocabulary.ranges)
    if all(each == "t" or is_fixed(each) for each in names_in(claim.observed)):
        return Ends()  # it is algebra, which has no need to say more than that
    return Ends(*map(tidied, extremes(collected(claim.observed))))


def _at_the_horizon(term: Term) -> Term:
    """With T for t, but for the round of a term inside a sum."""
    sums = {each: each for each in inputs_of(term) if isinstance(each, Term)}
    return replaced(term, sums | _AT_THE_HORIZON)


def _stated_ends(record: Name, is_sure: bool) -> Ends:
    if record.size and not is_sure:
        size = record.parsed(record.size)
        return Ends(-size, size)
    if most := record.ceiling if is_sure else record.trivial:
        return Ends(ZERO, record.parsed(most))
    own, low, high = name(record.spelling), None, None
    for limit in map(normal, record.conditions(record.range)):
        others = names_in(limit) - {record.spelling, "t"}
        if limit.op in ("<=", "<") and all(record.home[each].is_fixed for each in others):
            low = limit.left if limit.right is own else low
            high = limit.right if limit.left is own else high
    return Ends(low, high)


def trivial_of(claim: LoadedClaim) -> Term | None:
    """The better of the trivial bound that the claim states and the one that is derived."""
    low, high = extremes_of(claim, is_sure=False)
    stated, derived = claim.trivial, low if claim.relation == ">=" else high
    if stated is None or derived is None:
        return derived if stated is None else stated
    better = "max" if claim.relation == ">=" else "min"
    if derived in parts_of(stated, better):  # as in a changed copy of a loaded claim
        return stated
    if names_in(derived) > names_in(stated) and factored(stated - derived) is ZERO:
        return stated
    excess = claim.ranges(collected(stated - _at_the_horizon(normal(derived))))
    if (-excess if claim.relation == ">=" else excess).low >= 0:
        return derived
    if (excess if claim.relation == ">=" else -excess).low >= 0 and claim.when == "horizon":
        return stated
    return node(better, stated, derived)
