"""One record for each name that a formula can use, and the order in which names are looked up."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import sympy as sp

from boundcheck.base.errors import InputError, suggestion, within
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.formulas.enclosure import Ranges
from boundcheck.formulas.fitting import require_fitting
from boundcheck.formulas.intervals import ANY, NOT_NEGATIVE, POSITIVE, Interval
from boundcheck.formulas.kinds import marked, of_kind
from boundcheck.formulas.operations import Kind, row_of
from boundcheck.formulas.parsing import ROLES, Parser
from boundcheck.formulas.structure import inputs_of, names_in, normal
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import Term, node, replaced
from boundcheck.formulas.terms import name as term_named

RESERVED = ("t", "T", "K", "arm", "played", "is_target", "score")
"""The operators read these, so nothing may shadow them."""

Moment = Literal[
    "the start", "the round's start", "the context", "the pull", "the coin", "the noise", "the end"
]
"""From the earliest. What is known from the start is fixed; the middle five are in each round."""


class Unit(NamedTuple):
    """The power of each factor, when means, scores x.theta or contexts alone are multiplied."""

    rewards: int = 0
    scores: int = 0
    contexts: int = 0


@dataclass(frozen=True, eq=False)
class Name:
    """What is known of a parameter, a fact or an observable. `list` hides one like _helper."""

    meaning: str
    measure: str | sp.Expr | Callable[[Any], Any] | None = None
    """A formula, from which its unit, timing and reads follow; or a function of `rounds`. With
    None, the environment states the value."""
    _: KW_ONLY
    kind: Literal["observable", "parameter", "fact", "attribute"] = "observable"
    """A parameter or a fact is fixed before a run."""
    shape: Kind = "number"
    """Or "vector", or a symmetric "matrix". Its function then gives the shape (d, arms, rounds) or
    (d, d, arms, rounds), where an axis of length 1 serves for all."""
    definition: str | None = None
    """A formula that its function is equal to. Proofs use it, and list it as trusted."""
    unit: Unit | None = None
    """For the audit: the power of each factor, when rewards, scores or contexts alone are
    rescaled."""
    reads: Sequence[str] | None = None
    """The names and attributes that its function reads. Without it, every round and estimate is
    recorded."""
    only_where: Sequence[Hypothesis] = ()
    """Hypotheses under which it is defined. Elsewhere a claim that uses it is inapplicable."""
    when: Literal["every round", "checkpoints"] = "every round"
    """Checkpoints are for one that is too dear for every round. No sum or per-round claim can use
    it."""
    stands: Literal["before the round", "in the round", "after the round"] = "in the round"
    known: Moment | None = None
    """From when its function's value is known, for proofs. Without it, that is after the noise."""
    range: str = ""
    """Comparisons that are always true, as in "0 <= N_i <= t". Runs test a parameter's, and proofs
    list any other as trusted."""
    whole: bool = False
    """It is a whole number."""
    trivial: str | None = None
    """For a total that starts at 0: the bound that needs no theory, from which a claim's is
    derived."""
    ceiling: str | None = None
    """For a total that is never negative: a bound that no run can pass, for an expectation's
    range."""
    size: str | None = None
    """For a value of one round: a bound on its absolute value that needs no theory."""
    never_falls: bool = False
    """It is at least as large in each round as in the one before."""
    is_fitted: bool = False
    """It comes from a regression, whose rounding grows with T L^2/lambda."""
    checked_by: str = ""
    """For a fact: comparisons that must be true in every round if a plug-in environment states
    it."""
    implies: Sequence[sp.Basic] = ()
    """What else proofs may use: conditions that are true of it by its definition."""
    caveat: str = ""
    """It is printed under each table with a claim that uses it."""
    about_attack: bool = False
    """A claim that uses it is about an attack, so `falsify` supplies one."""
    default: float | None = None
    """For `bound`: the value unless one is given."""
    accepts: str = ""
    """For `bound`: comparisons that a given value must meet, besides `range`."""
    best_case: str | None = None
    """For `bound`: the value at which it judges the growth, and whether the bound is
    informative."""
    typical: tuple[float | str, float | str] = (0.1, 10)
    """For `audit`: the low and the high to sample from."""
    needs: Sequence[str] = ()
    """What the run must record: "rounds", or an optional method such as "agent.interval"."""
    spelling: str = field(default="", repr=False)
    home: "Vocabulary" = field(default=None, repr=False)  # type: ignore[assignment]
    """These two are set when the name enters a vocabulary. Its formulas are read in that one."""

    @functools.cached_property
    def is_fixed(self) -> bool:
        return self.kind in ("parameter", "fact")

    @property
    def is_opaque(self) -> bool:
        """Whether it is measured by a function that does not say what it reads."""
        return callable(self.measure) and self.formula is None and self.reads is None

    @functools.cached_property
    def formula(self) -> Term | None:
        if isinstance(self.measure, str):
            return self.parsed(self.measure)
        return self.home.read(term_of(self.measure)) if isinstance(self.measure, sp.Basic) else None

    @functools.cached_property
    def defining_formula(self) -> Term | None:
        return self.formula if self.definition is None else self.parsed(self.definition)

    @property
    def term(self) -> Term:
        return of_kind(term_named(self.spelling), self.shape)

    def parsed(self, source: str | float) -> Term:
        with within(f"the name {self.spelling}"):
            return self.home.read(Parser(self.home).expression(str(source)))

    def conditions(self, source: str) -> list[Term]:
        with within(f"the name {self.spelling}"):
            return [*map(self.home.read, Parser(self.home).comparisons(source))] if source else []

    @functools.cached_property
    def testable_range(self) -> list[Term] | None:
        """What `range`, `implies` and `whole` say, if that can be told before a run."""
        said = [*self.conditions(self.range), *map(term_of, self.implies)]
        said += [node("floor", self.term).equals(self.term)] if self.whole else []
        is_fixed = self.is_fixed and all(self.home[each].is_fixed for each in names_in(*said))
        return said if is_fixed else None

    @functools.cached_property
    def dependencies(self) -> list["Name"]:
        """The names that measuring it reads directly, as far as it says."""
        used = self.reads or () if self.formula is None else names_in(self.formula)
        return [self.home[name] for name in sorted(used)]

    @property
    def timing(self) -> str:
        """Whether it stands before the round, in it or after it. A formula inherits that."""
        if self.formula is None:
            return self.stands
        timings = set()
        for key in inputs_of(self.formula):
            if isinstance(key, str):
                timings.add(self.home[key].timing)
            else:
                timings.add("before the round" if row_of(key).is_before else "after the round")
        return next(
            (each for each in ("before the round", "after the round") if each in timings),
            self.stands,
        )


class Vocabulary:
    """The names of the core, a paper or a claim, in front of those that it inherits."""

    def __init__(
        self,
        owner: str,
        names: Mapping[str, Name],
        *outer: "Vocabulary",
        version: str | None = None,
    ) -> None:
        """`version` stands for the names' code in the cache's keys, or is None if nothing can."""
        self.owner, self.version = owner, version
        self.core: Vocabulary = outer[0].core if outer else self
        self.own = {
            spelling: name if name.home else replace(name, spelling=spelling, home=self)
            for spelling, name in names.items()
        }
        self.outer = outer
        self._names: dict[str, Name] = {}
        for vocabulary in reversed(outer):
            self._names |= vocabulary._names
        if taken := self._names.keys() & self.own.keys() & set(RESERVED):
            raise InputError(f"the name {min(taken)!r} is built in; choose another")
        self._names |= self.own
        self._attributes: dict[str, Name] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "ranges"}

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str) -> Name | None:
        """`core.L` is the core's L, even where another shadows it."""
        if name in self._names or "." not in name:
            return self._names.get(name)
        owner, _, rest = name.partition(".")
        if owner in ROLES and rest:
            meaning = f"the {owner}'s {rest}, after the round"
            new = Name(meaning, kind="attribute", spelling=name, home=self.core)
            return self.core._attributes.setdefault(name, new)
        return self.core.get(rest) if owner == "core" else None

    def __getitem__(self, name: str) -> Name:
        if (found := self.get(name)) is None:
            raise InputError(f"unknown name {name!r}; {suggestion(name, self.public)}")
        return found

    def read(self, formula: Term) -> Term:
        """The formula with its vectors and matrices marked, if they fit together."""
        formula = marked(formula, lambda spelling: getattr(self.get(spelling), "shape", None))
        require_fitting(formula)
        return formula

    @functools.cached_property
    def constants(self) -> frozenset[str]:
        """The names that stand for one number throughout a run."""
        return frozenset(key for key, name in self.public.items() if name.is_fixed)

    @property
    def public(self) -> dict[str, Name]:
        """A name that starts with _ is a helper of other names."""
        return {key: name for key, name in self._names.items() if not key.startswith("_")}

    def with_the_horizon_shown(self, expression: Term) -> Term | None:
        """Write out each parameter that depends on T, or return None if one has no formula."""
        for spelling in sorted(names_in(expression)):
            name = self.get(spelling)
            if name is None or not name.is_fixed or name.measure is None:
                continue
            behind = with_dependencies([name])
            if any(each.is_opaque for each in behind) or self.core["T"] in behind:
                is_read_alike = all(self.get(each.spelling) is each for each in name.dependencies)
                if name.formula is None or not is_read_alike:
                    return None
                written_out = replaced(expression, {term_named(spelling): name.formula}, node)
                return self.with_the_horizon_shown(written_out)
        return expression

    def translated(self, term: Term, home: "Vocabulary") -> Term | None:
        """A formula in the names of `home`, so that it means the same here; None if none does."""
        changes = {}
        for spelling in names_in(term):
            if self.get(spelling) is not home[spelling]:
                if home[spelling] is not self.core.get(spelling):
                    return None
                changes[term_named(spelling)] = term_named(f"core.{spelling}")
        return replaced(term, changes, node)

    @functools.cached_property
    def ranges(self) -> Ranges:
        """Of formulas in these names, from each name's `range` and from its formula."""
        return self.ranges_given(())

    def ranges_given(self, conditions: Sequence[Term]) -> Ranges:
        """The same, narrowed by those of the conditions that compare a name with something."""
        pending: set[str] = set()

        def of_a_name(spelling: str) -> Interval:
            name = self.get(spelling)
            if name is None or spelling in pending:  # two limits may each name the other
                return ANY
            pending.add(spelling)
            home = ranges if name.home is self else name.home.ranges
            found = ANY if name.formula is None else home(name.formula)
            found &= _limits(name.spelling, name.conditions(name.range), home)
            found &= _limits(spelling, conditions, ranges)
            pending.remove(spelling)
            return found

        ranges = Ranges(of_a_name)
        return ranges


def _limits(spelling: str, conditions: Iterable[Term], ranges: Ranges) -> Interval:
    found, own = ANY, term_named(spelling)
    for condition in map(normal, conditions):
        if condition.op == "==" and own in condition.args:
            found &= ranges(condition.right if condition.left is own else condition.left)
        elif condition.op in ("<=", "<") and own in condition.args:
            distance = POSITIVE if condition.op == "<" else NOT_NEGATIVE
            is_below = condition.left is own
            found &= (
                ranges(condition.right) - distance
                if is_below
                else ranges(condition.left) + distance
            )
    return found


def with_dependencies(names: Iterable[Name]) -> list[Name]:
    """The names, and all that they read, however indirectly."""
    found: dict[Name, None] = {}

    def visit(name: Name, readers: tuple[Name, ...]) -> None:
        if name in readers:
            raise InputError(f"the name {name.spelling} is defined in terms of itself")
        if name not in found:
            found[name] = None
            for other in name.dependencies:
                visit(other, (*readers, name))

    for name in names:
        visit(name, ())
    return list(found)
