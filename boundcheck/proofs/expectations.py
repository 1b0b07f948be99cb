"""U2 of docs/chance.md: what a lemma that may fail says of a mean."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import FIXED, known
from boundcheck.claims.names import Name, Vocabulary
from boundcheck.formulas.printing import text
from boundcheck.formulas.terms import Term, name, node, replaced
from boundcheck.proofs.grounding import Statement
from boundcheck.proofs.uses import Use, is_assumed, unmet_conditions

_END = "the end of the range"
UNCOVERED = (
    "it would follow if the lemmas never failed, but one that fails with probability p adds p times"
    " the distance from its bound to the end of the range"
)


def may_fail(use: Use) -> bool:
    return use.claim.failure is not None and not use.claim.is_sure and not use.claim.law


def obstacle(
    use: Use, claim: LoadedClaim, sure: Sequence[Statement], is_parameter: Callable[[Name], bool]
) -> str | None:
    """Why the rule does not cover this citation. `sure` holds on every run of an instance."""
    lemma = use.claim
    assert lemma.failure is not None
    picks_runs = any(not is_assumed(each, sure) for _, each in Use(claim).hypotheses)
    if picks_runs or claim.given or claim.covers is not None:
        return "the mean is over only the runs that meet a condition"
    if use.instance:
        return "an axiom must first be used in a lemma with a failure rate"
    if lemma.has_a_where or lemma.given or unmet_conditions(claim, lemma):
        return "the lemma has a `where` or a `given`"
    if lemma.relation == "==" or lemma.shaped_sides:
        return "the lemma is no inequality between numbers"
    for formula, owner in (
        (_at_the_horizon(lemma.bound), lemma),
        (lemma.failure, lemma),
        (_end_of(use, claim), claim),
    ):
        if (latest := known(formula, owner.vocabulary, is_parameter)).moment != FIXED:
            return f"{latest.latest} is not fixed before the run"
    return None


def _end_of(use: Use, claim: LoadedClaim) -> Term:
    """The end of the claim's range that lies past the lemma's bound."""
    assert claim.range
    return claim.range[use.claim.relation == "<="]


def sure_bound(use: Use, claim: LoadedClaim) -> tuple[str, Statement]:
    """What must hold even on the runs that break the lemma, in words and as a statement."""
    lemma = use.claim
    words = f"{text(lemma.observed)} {lemma.relation} {text(_end_of(use, claim))}"
    return words, _stated(use, claim, name(_END))


def on_average(use: Use, claim: LoadedClaim) -> Statement:
    """E X <= B + p max(H - B, 0), or the same from below."""
    lemma = use.claim
    assert lemma.failure is not None
    bound, rate = _at_the_horizon(lemma.bound), node("max", lemma.failure, 0)
    excess = node("max" if lemma.relation == "<=" else "min", name(_END) - bound, 0)
    return _stated(use, claim, bound + rate * excess)


def _stated(use: Use, claim: LoadedClaim, bound: Term) -> Statement:
    """The end of the range is in the claim's names, so it is put in as for a variable."""
    lemma = use.claim
    scope = Vocabulary(lemma.id, {_END: Name("", kind="parameter")}, lemma.vocabulary)
    values = (*use.values, (scope[_END], _end_of(use, claim), claim.vocabulary))
    statement = use.states(node(lemma.relation, lemma.observed, bound))
    return replace(statement, vocabulary=scope, values=values)


def _at_the_horizon(formula: Term) -> Term:
    """A sum over the rounds stays one, and is not fixed."""
    return replaced(formula, {name("t"): name("T")}, node)
