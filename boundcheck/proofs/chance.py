"""Citing an axiom of chance: what it then says, which events it counts, and what it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from boundcheck.base.errors import InputError
from boundcheck.claims.claim import Citation
from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import (
    BEFORE_THE_ROUND,
    FIXED,
    LATER,
    THE_COIN,
    THE_CONTEXT,
    THE_NOISE,
    THE_PULL,
    Known,
    known,
    names_of_an_arm,
)
from boundcheck.claims.names import Name
from boundcheck.formulas.kinds import IDENTITY, is_a_number, of_kind
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in, normal, unfolded
from boundcheck.formulas.terms import ZERO, Term, name, node, replaced, subterms
from boundcheck.proofs.centring import centred, mean_of, without_an_attack
from boundcheck.proofs.laws import Declared, NoRule, declared_of, laws_of
from boundcheck.proofs.unions import Union

_OF_A_REGRESSION = ("is_sample", "theta", "gram", "theta_hat", "log_det", "ridge_error")
_PRIME = "'"  # it keeps an index apart from a name that is spelled alike
_NOT_YET = {
    BEFORE_THE_ROUND: "changes with the rounds",
    THE_CONTEXT: "is drawn anew in each round",
    THE_PULL: "depends on the pull",
    THE_COIN: "depends on the coin",
    THE_NOISE: "depends on the noise",
    LATER: "depends on later rounds",
}
_TOO_LATE = {
    FIXED: "before the run",
    BEFORE_THE_ROUND: "before the round",
    THE_CONTEXT: "before the pull",
    THE_PULL: "before the attack's coin",
    THE_COIN: "before the noise",
}
_MUST = {"centred": "be centred", "gaussian": "be Gaussian", "mean": "have a known mean"}


@dataclass
class Instance:
    """The lemma in the names of the claim that cites it."""

    claim: LoadedClaim
    earlier: LoadedClaim
    """The same for the rounds before this one, of which it holds too."""
    union: Union
    scope: Term
    """The arms and the values of an index that its unions cover."""
    fault: str | None = None
    """Why it cannot be used at all."""
    is_beyond_the_rules: bool = False
    """The fault may be only ours: no rule shows that its term is centred, or that it is not."""
    obligations: dict[str, Term] = field(default_factory=dict)
    """What must be shown of every round."""
    sure_obligations: dict[str, Term] = field(default_factory=dict)
    """The same, from fixed hypotheses alone. They are about the draw itself, so to pick the runs
    on which they hold would change its distribution."""


def instance_of(
    lemma: LoadedClaim,
    citation: Citation,
    claim: LoadedClaim,
    is_parameter: Callable[[Name], bool],
    declaring: Sequence[LoadedClaim],
) -> Instance:
    """`declaring` are the claims with a law that the claim cites."""
    assert lemma.martingale
    assert lemma.failure is not None
    union = Union.of(citation)
    values = union.with_its_index(citation.values)
    for variable in lemma.martingale.optional:
        values.setdefault(variable, of_kind(ZERO, lemma.vocabulary[variable].shape))
    missing = [x for x in lemma.variables if x not in values]
    if missing := missing + [x for x in [union.key] if x and x not in citation.values]:
        raise InputError(
            f"{lemma.id} needs `with` for {', '.join(x.rstrip(_PRIME) for x in missing)}"
        )
    random_index = {union.index: citation.values[union.key]} if union.key else {}

    def moment(term: Term) -> Known:
        return known(term, claim.vocabulary, is_parameter)

    if any(moment(x).moment != FIXED or names_of_an_arm(x, claim.vocabulary) for x in union.ends):
        raise InputError(f"the range of {union.key.rstrip(_PRIME)} must be fixed before the run")
    changes = _own_names(lemma, claim) | {lemma.vocabulary[x].term: v for x, v in values.items()}
    rate = union.total(replaced(lemma.failure, changes, node))
    scope = replaced(union.where, random_index, node)

    def put_in(sums: str) -> LoadedClaim:
        def change(formula: Term) -> Term:
            own = {x: node(sums, *x.args) for x in subterms(formula) if x.op == "sum_rounds"}
            return replaced(
                replaced(replaced(formula, own, node), changes, node), random_index, node
            )

        own = lemma.with_formulas(change)
        both = normal(node("and", own.where, scope))
        unshaped: dict[str, Any] = dict.fromkeys(("variables", "vectors", "matrices"), ())
        return replace(own, vocabulary=claim.vocabulary, failure=rate, where=both, **unshaped)

    found = Instance(put_in("sum_rounds"), put_in("sum_before"), union, scope)
    found.fault = _uncounted_arms(lemma, union, values, claim) or _misplaced(lemma, union, values)
    if not found.fault:
        laws = list(laws_of(declaring, claim.vocabulary, moment))
        if claim.is_without_an_attack and not laws:
            term = lemma.martingale.term
            values[term] = without_an_attack(values[term], claim.vocabulary)
        found.fault = _too_late(lemma, values, moment, laws, found)
    return found


def _own_names(lemma: LoadedClaim, claim: LoadedClaim) -> dict[Term, Term]:
    """The lemma's names, such as d, spelled so that none of the claim's hides them."""
    changes = {}
    for each in map(name, sorted(lemma.names - {*lemma.variables})):
        if (translated := claim.vocabulary.translated(each, lemma.vocabulary)) is None:
            raise InputError(f"{each.data} of {lemma.id} means something else here")
        changes[each] = translated
    return changes


def _uncounted_arms(
    lemma: LoadedClaim, union: Union, values: Mapping[str, Term], claim: LoadedClaim
) -> str | None:
    if union.arms in ("arms", "other arms"):  # the rates are added as if equal
        assert lemma.failure is not None
        values = {x: value for x, value in values.items() if x in names_in(lemma.failure)}
    for variable, value in values.items():
        for each in names_of_an_arm(replaced(value, union.counted, node), claim.vocabulary):
            is_shared = each.home is CORE and each.spelling in _OF_A_REGRESSION
            if not (is_shared and union.arms == "regressions"):
                return (
                    f"`{variable}` of {lemma.id} differs from arm to arm, by {each.spelling}, so "
                    "each arm has an event of its own, and those were not counted: give every arm "
                    'the same rate, and add for_all = "arms"'
                )
    return None


def _misplaced(lemma: LoadedClaim, union: Union, values: Mapping[str, Term]) -> str | None:
    """Where a union's index could take another value for each round, or for each arm."""
    rule, index = lemma.martingale, union.index.data
    assert rule
    for variable in rule.of_each_round:
        if index in names_in(values[variable]):
            return f"`{variable}` of {lemma.id} is inside its sum, where {index} cannot be"
    for variable, value in values.items():
        if any(row_of(each).over and index in names_in(each) for each in subterms(value)):
            return f"`{variable}` of {lemma.id} has {index} inside a sum or a choice of arm"
    return None


def _too_late(
    lemma: LoadedClaim,
    values: Mapping[str, Term],
    moment: Callable[[Term], Known],
    laws: Sequence[Declared],
    found: Instance,
) -> str | None:
    """The first value that is not known in time. It also notes what is left to the solver."""
    rule = lemma.martingale
    assert rule
    term, level = values[rule.term], values[rule.level]
    if (arm := _chosen_after_its_draw(term, laws)) is not None:
        return (
            f"`{rule.term}` of {lemma.id} is {text(arm)}, but the arm must be chosen before the "
            "draw, and this one is chosen by it"
        )
    try:
        before, obligations = _obligations(rule.needs, term, level, moment, laws, found.claim)
    except NoRule as error:
        found.is_beyond_the_rules = True
        return f"`{rule.term}` of {lemma.id} must {_MUST[rule.needs]}, but {error}"
    for variable, value in values.items():
        needed = before if variable in rule.weights else FIXED
        outside = {} if variable in rule.of_each_round else found.union.counted
        latest = moment(replaced(value, outside, node))
        if variable != rule.term and latest.moment > needed:
            is_countable = latest.latest == "t" and variable not in rule.of_each_round
            remedy = '; for_all = "rounds" would count each' if is_countable else ""
            return (
                f"`{variable}` of {lemma.id}, {lemma.title}, must be known {_TOO_LATE[needed]}, "
                f"but {latest.latest} {_NOT_YET[latest.moment]}{remedy}"
            )
    found.obligations = obligations
    if rule.ceiling:
        most = values[rule.ceiling]
        found.sure_obligations = {
            f"{text(term)} to be at least 0": node(">=", term, _like(term, ZERO)),
            f"{text(term)} to be at most {text(most)}": node("<=", term, _like(term, most)),
        }
    return None


def _chosen_after_its_draw(term: Term, laws: Sequence[Declared]) -> Term | None:
    """A declared draw at the pulled, the played or the best arm, if the term is that or w @ it."""
    term = normal(unfolded(term))
    if declared_of(term, "centred", laws) or declared_of(term, "gaussian", laws):
        return None
    for each in term.args if term.op == "@" else [term]:
        is_picked = each.op in ("at_pulled", "at_played", "at_best")
        law = is_picked and declared_of(each.left, "gaussian", laws)
        if law and law.moment == BEFORE_THE_ROUND and not declared_of(each, "gaussian", laws):
            return each
    return None


def _obligations(
    needs: str,
    term: Term,
    level: Term,
    moment: Callable[[Term], Known],
    laws: Sequence[Declared],
    claim: LoadedClaim,
) -> tuple[int, dict[str, Term]]:
    """The moment before the term is drawn, and what must be shown of its level."""
    subject, law = text(term), declared_of(term, needs, laws)
    if needs == "mean" and law and normal(law.level) is normal(level):
        return law.moment, {}
    if needs == "mean":
        before, mean = (law.moment, law.level) if law else mean_of(term, claim.vocabulary, moment)
        least = level if law else _like(term, level)
        return before, {
            f"{subject} to have a mean of at least {text(level)}": node(">=", mean, least)
        }
    sign = {f"the level {text(level)} not to be negative": node(">=", level, ZERO)}
    if needs == "gaussian":
        if law is None:
            raise NoRule("the proof cites no claim whose `law` says so")
        is_within = node("<=", law.level**2, level**2)
        return law.moment, sign | {f"{subject} to deviate by at most {text(level)}": is_within}
    drawn = centred(term, claim.vocabulary, moment, laws)
    return drawn.moment, {
        f"{subject} to have the mean 0": node("==", drawn.mean, ZERO),
        **sign,
        f"{subject} to be centred at the level {text(level)}": node(
            "<=", drawn.square_of_the_level, level**2
        ),
    }


def _like(term: Term, number: Term) -> Term:
    """The number, or that multiple of the identity if the term is a matrix."""
    return number if is_a_number(term) else number * IDENTITY
