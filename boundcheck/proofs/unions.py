"""U1 of docs/chance.md: the events that a citation counts, and where one of them is the bound."""

from collections.abc import Mapping
from dataclasses import dataclass

from boundcheck.base.errors import InputError
from boundcheck.claims.claim import Citation
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.structure import names_in, normal
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import ONE, TRUE, Term, make, name, node, replaced

ROUND, _ARMS = name("t"), name("K")
_OVER_ARMS = {
    "arms": (_ARMS, TRUE),
    "other arms": (_ARMS - 1, name("is_target").equals(0)),
    "regressions": (node("if", name("core.shared_theta").equals(1), 1, _ARMS), TRUE),
}
"""The number of events in each union, and where it then gives the bound."""


@dataclass(frozen=True)
class Union:
    arms: str = ""
    """Which of them, if any."""
    has_rounds: bool = False
    key: str = ""
    """The index, as `with` spells it."""
    ends: tuple[Term, ...] = ()
    """Its first and its last value."""

    @classmethod
    def of(cls, citation: Citation) -> "Union":
        words = {each for each in citation.for_all if isinstance(each, str)}
        ranges = [x for each in citation.for_all if not isinstance(each, str) for x in each.items()]
        arms = words - {"rounds"}
        if ranges[1:] or arms - _OVER_ARMS.keys() or len(arms) > 1:
            choices = ", ".join(f'"{each}"' for each in (*_OVER_ARMS, "rounds"))
            raise InputError(f'`for_all` takes {choices} or one range, as in {{ n = ["1", "T"] }}')
        key, ends = ranges[0] if ranges else ("", ())
        return cls(min(arms, default=""), "rounds" in words, key, tuple(map(term_of, ends)))

    @property
    def index(self) -> Term:
        """No claim has a name like it, so it is never taken for `t`, `K` or a variable."""
        return name("the index " + self.key.rstrip("'"))

    def with_its_index(self, values: Mapping[str, Term]) -> dict[str, Term]:
        """The values of the lemma's own variables."""
        renamed = {name(self.key): self.index}
        return {x: replaced(value, renamed, node) for x, value in values.items() if x != self.key}

    @property
    def counted(self) -> dict[Term, Term]:
        """A fixed value for each name that is fixed in any one of its events."""
        return {self.index: ONE} | ({ROUND: ONE} if self.has_rounds else {})

    @property
    def where(self) -> Term:
        where, n = _OVER_ARMS[self.arms][1] if self.arms else TRUE, self.index
        if not self.key:
            return where
        return where & (self.ends[0] <= n) & (n <= self.ends[1]) & make("floor", n).equals(n)

    def total(self, rate: Term) -> Term:
        """The failure rates of all its events, added up."""
        if self.has_rounds:
            rate = _summed(rate, ROUND, "t", ONE, name("T"))
        if self.key:
            rate = _summed(rate, self.index, self.key.rstrip("'"), *self.ends)
        return rate * _OVER_ARMS[self.arms][0] if self.arms else rate


def _summed(rate: Term, index: Term, n: str, low: Term, high: Term) -> Term:
    if index.data not in names_in(rate):
        return rate * (high - low + 1)
    for fall, total in ((index * (index + 1), ONE), (index**2, node("pi") ** 2 / 6)):
        first = collected(rate * fall)
        if index.data not in names_in(first) and normal(low) is ONE:
            return first * total
    raise InputError(f"a rate may depend on {n} only as p/({n}*({n} + 1)) or p/{n}**2, from 1")
