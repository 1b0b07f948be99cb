"""Citing a bound on a martingale: what it then says, which events it counts, and what it needs."""

from collections.abc import Callable, Mapping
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
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.kinds import of_kind
from boundcheck.formulas.operations import row_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import ONE, TRUE, ZERO, Term, make, name, node, replaced, subterms
from boundcheck.proofs.centring import NotCentred, centred

_ROUND, _ARMS = name("t"), name("K")
_OF_A_REGRESSION = ("is_sample", "theta", "gram", "theta_hat", "log_det", "ridge_error")
_UNIONS = {
    "arms": (_ARMS, TRUE),
    "other arms": (_ARMS - 1, name("is_target").equals(0)),
    "regressions": (node("if", name("core.shared_theta").equals(1), 1, _ARMS), TRUE),
    "rounds": (name("T"), TRUE),
}
"""The number of events in each union, and where it then gives the bound."""
_NOT_YET = {
    BEFORE_THE_ROUND: "changes with the rounds",
    THE_CONTEXT: "is drawn anew in each round",
    THE_PULL: "depends on the pull",
    THE_COIN: "depends on the coin",
    THE_NOISE: "depends on the noise",
    LATER: "depends on later rounds",
}
_TOO_LATE = {
    THE_PULL: "before the attack's coin",
    THE_COIN: "before the noise",
    FIXED: "before the run",
}


@dataclass
class Instance:
    """The lemma in the names of the claim that cites it."""

    claim: LoadedClaim
    earlier: LoadedClaim
    """The same for the rounds before this one, of which it holds too."""
    scope: Term
    """The arms and the values of an index that its unions cover."""
    fault: str | None = None
    """Why it cannot be used at all."""
    is_beyond_the_rules: bool = False
    """The fault may be only ours: no rule shows that its term is centred, or that it is not."""
    obligations: dict[str, Term] = field(default_factory=dict)
    """What must be shown of every round."""


def instance_of(
    lemma: LoadedClaim, citation: Citation, claim: LoadedClaim, is_parameter: Callable[[Name], bool]
) -> Instance:
    assert lemma.martingale
    assert lemma.failure is not None
    index, ends = _index_of(citation)
    values = dict(citation.values)
    random_index = {name(index): values.pop(index)} if index in values else {}
    for variable in lemma.martingale.optional:
        values.setdefault(variable, of_kind(ZERO, lemma.vocabulary[variable].shape))
    if missing := [
        x for x in (*lemma.variables, index) if x and x not in {*values, *citation.values}
    ]:
        raise InputError(f"{lemma.id} needs `with` for {', '.join(missing)}")

    def moment(term: Term) -> Known:
        return known(term, claim.vocabulary, is_parameter)

    changes = {lemma.vocabulary[x].term: value for x, value in values.items()}
    rate, where = _union(replaced(lemma.failure, changes, node), citation, index, ends)

    def put_in(sums: str) -> LoadedClaim:
        def change(formula: Term) -> Term:
            own = {x: node(sums, *x.args) for x in subterms(formula) if x.op == "sum_rounds"}
            return replaced(
                replaced(replaced(formula, own, node), changes, node), random_index, node
            )

        own = lemma.with_formulas(change)
        both = normal(node("and", own.where, replaced(where, random_index, node)))
        unshaped: dict[str, Any] = dict.fromkeys(("variables", "vectors", "matrices"), ())
        return replace(own, vocabulary=claim.vocabulary, failure=rate, where=both, **unshaped)

    counted = {name(index): ONE} if index else {}
    counted |= {_ROUND: ONE} if "rounds" in citation.for_all else {}
    found = Instance(
        put_in("sum_rounds"),
        put_in("sum_before"),
        replaced(where, random_index, node),
        _uncounted_arms(lemma, citation, values, claim),
    )
    if any(
        moment(each).moment != FIXED or names_of_an_arm(each, claim.vocabulary) for each in ends
    ):
        raise InputError(f"the range of {index} must be fixed before the run")
    found.fault = found.fault or _too_late(lemma, values, counted, moment, found, claim)
    return found


def _index_of(citation: Citation) -> tuple[str, tuple[Term, ...]]:
    """The name that a union runs over, if any, with its first and its last value."""
    words = [each for each in citation.for_all if isinstance(each, str)]
    ranges = [
        pair for each in citation.for_all if not isinstance(each, str) for pair in each.items()
    ]
    if ranges[1:] or {*words} - _UNIONS.keys() or len({*words} - {"rounds"}) > 1:
        choices = ", ".join(f'"{each}"' for each in _UNIONS)
        raise InputError(f'`for_all` takes {choices} or one range, as in {{ n = ["1", "T"] }}')
    return (ranges[0][0], tuple(map(term_of, ranges[0][1]))) if ranges else ("", ())


def _union(rate: Term, citation: Citation, index: str, ends: tuple[Term, ...]) -> tuple[Term, Term]:
    """U1: the failure rates of all the events added up, and where one of them gives the bound."""
    where = TRUE
    unions = [(name("t"), ONE, name("T"))] if "rounds" in citation.for_all else []
    if index:
        n, (low, high) = name(index), ends
        unions.append((n, low, high))
        where = (low <= n) & (n <= high) & make("floor", n).equals(n)
    for n, low, high in unions:
        telescoping = collected(rate * n * (n + 1))
        if n.data not in names_in(rate):
            rate = rate * (high - low + 1)
        elif n.data not in names_in(telescoping) and normal(low) is ONE:
            rate = telescoping
        else:
            raise InputError(
                f"a rate may depend on {n.data} only as p/({n.data}*({n.data} + 1)), from 1"
            )
    for word in citation.for_all:
        if isinstance(word, str) and word != "rounds":
            rate, where = rate * _UNIONS[word][0], where & _UNIONS[word][1]
    return rate, where


def _uncounted_arms(
    lemma: LoadedClaim, citation: Citation, values: Mapping[str, Term], claim: LoadedClaim
) -> str | None:
    if "arms" in citation.for_all or "other arms" in citation.for_all:
        assert lemma.failure is not None
        values = {x: values[x] for x in names_in(lemma.failure)}  # the rates are added as if equal
    for variable, value in values.items():
        for each in names_of_an_arm(
            replaced(value, {name(_index_of(citation)[0]): ONE}, node), claim.vocabulary
        ):
            is_shared = each.home is CORE and each.spelling in _OF_A_REGRESSION
            if not (is_shared and "regressions" in citation.for_all):
                return (
                    f"`{variable}` of {lemma.id} differs from arm to arm, by {each.spelling}, so "
                    "each arm has an event of its own, and those were not counted: give every arm "
                    'the same rate, and add for_all = "arms"'
                )
    return None


def _too_late(
    lemma: LoadedClaim,
    values: Mapping[str, Term],
    counted: Mapping[Term, Term],
    moment: Callable[[Term], Known],
    found: Instance,
    claim: LoadedClaim,
) -> str | None:
    """The first value that is not known in time. It also notes what is left to the solver."""
    rule = lemma.martingale
    assert rule
    index = names_in(*counted) - {"t"}
    for variable in (rule.term, rule.level, *rule.weights):
        if inside := index & names_in(values[variable]):
            return f"`{variable}` of {lemma.id} is inside its sum, where {min(inside)} cannot be"
    for variable, value in values.items():  # there it could take another value for each arm
        if any(row_of(each).over and index & names_in(each) for each in subterms(value)):
            return f"`{variable}` of {lemma.id} has {min(index)} inside a sum or a choice of arm"
    try:
        term = centred(values[rule.term], claim.vocabulary, moment)
    except NotCentred as error:
        found.is_beyond_the_rules = True
        return f"`{rule.term}` of {lemma.id} must be centred, but {error}"
    for variable, value in values.items():
        needed = term.moment if variable in rule.weights else FIXED
        outside = {} if variable in (rule.level, *rule.weights) else counted
        latest = moment(replaced(value, outside, node))
        if variable != rule.term and latest.moment > needed:
            remedy = '; for_all = "rounds" would count each' if latest.latest == "t" else ""
            return (
                f"`{variable}` of {lemma.id}, {lemma.title}, must be known {_TOO_LATE[needed]}, "
                f"but {latest.latest} {_NOT_YET[latest.moment]}{remedy}"
            )
    level = values[rule.level]
    found.obligations = {
        f"{text(values[rule.term])} to have the mean 0": node("==", term.mean, ZERO),
        f"the level {text(level)} not to be negative": node(">=", level, ZERO),
        f"{text(values[rule.term])} to be centred at the level {text(level)}": node(
            "<=", term.square_of_the_level, level**2
        ),
    }
    return None
