"""Works out the signs of terms from those of their parts, which spares z3 most questions."""

import functools
import itertools
from collections.abc import Sequence

from boundcheck.claims.proofs.terms import Term

Possible = frozenset[int]
"""Those of -1, 0 and 1 that a term's sign may be."""

_ANY = frozenset({-1, 0, 1})
_OF_THE_RIGHT_SIDE = {"<": {1}, "<=": {0, 1}, "=": {0}, "distinct": {-1, 1}}  # if the left is 0


class Signs:
    def __init__(self, premises: Sequence[Term]) -> None:
        self._known: dict[Term, Possible] = {}
        self._worked_out: dict[Term, Possible] = {}
        for premise in premises:
            self.learn(premise)
        orders = [premise for premise in premises if premise.op in ("<", "<=", "=")]
        before = None
        while before != self._known:
            before = dict(self._known)
            for order in orders:
                self._pass_on(order.op, *order.args)
                if order.op == "=":
                    self._pass_on("=", *reversed(order.args))

    def _pass_on(self, op: str, low: Term, high: Term) -> None:
        """What is above a term that is not negative is not negative either."""
        signs = self._of(low)
        if -1 not in signs:
            self.learn(high > 0 if op == "<" or 0 not in signs else high >= 0)

    def learn(self, fact: Term) -> None:
        """Take note of a true comparison of a term with a number."""
        for term, limit, signs in _compared(fact):
            if limit == 0 or (limit > 0 and -1 not in signs) or (limit < 0 and 1 not in signs):
                possible = signs if limit == 0 else frozenset({1 if limit > 0 else -1})
                if not self._known.get(term, _ANY) <= possible:
                    self._known[term] = self._known.get(term, _ANY) & possible
                    self._worked_out.clear()

    def show(self, condition: Term) -> bool:
        """Whether it compares a term with 0, and is sure to hold."""
        return any(
            limit == 0 and self._of(term) and self._of(term) <= signs
            for term, limit, signs in _compared(condition)
        )

    def _of(self, term: Term) -> Possible:
        if term not in self._worked_out:
            self._worked_out[term] = self._known.get(term, _ANY) & self._by_its_parts(term)
        return self._worked_out[term]

    def _by_its_parts(self, term: Term) -> Possible:
        if term.op == "number":
            return frozenset({(term.data > 0) - (term.data < 0)})
        if term.op in ("exp", "pi"):
            return frozenset({1})
        if term.op == "log" and term.args[0].op == "+" and term.args[0].args[0].data == 1:
            excess = self._of(term.args[0] - 1)
            return _ANY if -1 in excess else excess
        if term.op not in ("+", "*", "min", "max", "named", "1/", "root"):
            return _ANY
        parts = [self._of(each) for each in term.args]
        if (term.op == "1/" and 0 in parts[0]) or (term.op == "root" and -1 in parts[0]):
            return _ANY  # it may be undefined, and so any number
        return functools.reduce(functools.partial(_combined, term.op), parts)


@functools.cache
def _combined(op: str, first: Possible, second: Possible) -> Possible:
    pairs = list(itertools.product(first, second))
    if op == "*":
        return frozenset(a * b for a, b in pairs)
    if op == "+":
        return _ANY if any(a * b < 0 for a, b in pairs) else frozenset(a or b for a, b in pairs)
    return frozenset(map(min if op == "min" else max, pairs))


def _compared(fact: Term) -> list[tuple[Term, float, Possible]]:
    """A term, the number that it is compared with, and the signs of the term less the number."""
    if fact.op not in _OF_THE_RIGHT_SIDE:
        return []
    (left, right), signs = fact.args, frozenset(_OF_THE_RIGHT_SIDE[fact.op])
    if left.op == "number":
        return [(right, left.data, signs)]
    if right.op == "number":
        return [(left, right.data, frozenset(-each for each in signs))]
    return []
