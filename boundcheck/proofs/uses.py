"""A cited lemma: what it then says, and whether it is about the runs of the claim that cites it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from boundcheck.base.errors import InputError
from boundcheck.claims.core import CORE
from boundcheck.claims.loaded import LoadedClaim
from boundcheck.claims.moments import is_random
from boundcheck.claims.names import Name, with_dependencies
from boundcheck.claims.summary import stated_for
from boundcheck.formulas.fitting import require_symmetric
from boundcheck.formulas.kinds import kind_of
from boundcheck.formulas.printing import text
from boundcheck.formulas.structure import has_operators, names_in, normal
from boundcheck.formulas.terms import TRUE, Term, make
from boundcheck.proofs.chance import Instance
from boundcheck.proofs.grounding import (
    Statement,
)
from boundcheck.proofs.levels import DELTA
from boundcheck.proofs.unions import Union


@dataclass(frozen=True)
class Use:
    """A lemma, with what its variables stand for."""

    claim: LoadedClaim
    values: tuple[tuple[Name, Term, Any], ...] = ()
    union: Union | None = None
    index: tuple[Term, ...] = ()
    """The value that a union's index takes."""
    instance: Instance | None = field(default=None, compare=False)
    """Of a bound on a martingale, whose variables are put in inside its sums."""

    def states(self, relation: Term, when: str = "horizon", where: Any = TRUE) -> Statement:
        return Statement(relation, self.claim.vocabulary, when, where, self.values)

    @property
    def is_algebra(self) -> bool:
        """It is about numbers alone, so it holds in every round for whatever is put in."""
        return bool(self.claim.variables) and self.claim.is_sure and is_of_numbers(self.claim)

    @property
    def statement(self) -> Statement:
        claim = self.claim
        if self.is_algebra:
            where = make("and", *map(normal, (claim.where, *claim.conditions)))
            return self.states(claim.statement, "every round", where)
        return self.states(claim.statement, claim.when, claim.where)

    @property
    def hypotheses(self) -> list[tuple[str, Statement]]:
        """With those under which its names are defined."""
        if self.instance:
            own = [
                (name, replace(each, when="every round"))
                for name, each in Use(self.instance.claim).hypotheses
            ]
            return [(name, replace(each, where=self.instance.scope)) for name, each in own]
        of_its_level = DELTA.conditions(DELTA.range) if self.has_another_level else []
        levels = [(text(each), Statement(each, CORE, values=self.values)) for each in of_its_level]
        return [*self.own_hypotheses, *levels, *self.domains]

    @property
    def has_another_level(self) -> bool:
        return any(name is DELTA for name, _, _ in self.values)

    @property
    def own_hypotheses(self) -> list[tuple[str, Statement]]:
        claim = self.claim
        return [
            (
                each.name,
                self.states(
                    each.comparison,
                    "every round" if each in claim.hypotheses_of_each_round else "horizon",
                ),
            )
            for each in claim.hypotheses
        ]

    @property
    def domains(self) -> list[tuple[str, Statement]]:
        law = self.claim.law
        of_its_law = self.claim.records_of(law.term, law.level) if law else []
        return [
            (f"{name.spelling} is defined only {each.name}", Statement(each.comparison, name.home))
            for name in with_dependencies([*self.claim.records, *of_its_law])
            for each in name.only_where
        ]


def require_shapes(lemma: LoadedClaim, values: Sequence[tuple[Name, Term, Any]]) -> None:
    for variable, value, _ in values:
        if kind_of(value) != variable.shape:
            raise InputError(
                f"{variable.spelling} of {lemma.id} is a {variable.shape}, but `with` gives it "
                f"{text(value)}, a {kind_of(value)}"
            )
        if variable.shape == "matrix":
            require_symmetric(variable.term, value)


def is_of_numbers(claim: LoadedClaim) -> bool:
    """Whether nothing in it is measured on a run."""
    are_fixed = all(name.is_fixed or name is CORE["_link"] for name in claim.records)
    return are_fixed and not any(map(has_operators, claim.formulas))


def _meaning(statement: Statement) -> tuple[Any, ...]:
    """Two statements with the same meaning say the same, whoever states them."""
    names = sorted(names_in(statement.relation, statement.where))
    records = [statement.vocabulary[name] for name in names]
    formulas = normal(statement.relation), normal(statement.where)
    return *formulas, statement.when, statement.values, records


def is_assumed(hypothesis: Statement, assumed: Sequence[Statement]) -> bool:
    return any(_meaning(hypothesis) == _meaning(each) for each in assumed)


def is_among(condition: LoadedClaim, others: Sequence[LoadedClaim]) -> bool:
    return is_assumed(Use(condition).statement, [Use(each).statement for each in others])


def conditioning(claim: LoadedClaim) -> list[Any]:
    """The conditions that pick the runs over which a mean is taken."""
    hypotheses = [
        statement
        for _, statement in Use(claim).hypotheses
        if any(is_random(statement.vocabulary[each]) for each in names_in(statement.relation))
    ]
    return [*map(_meaning, hypotheses), *(_meaning(Use(each).statement) for each in claim.given)]


def _includes(kinds: Sequence[str | type] | None, others: Sequence[str | type] | None) -> bool:
    return kinds is None or (others is not None and set(others) <= set(kinds))


def other_parts(claim: LoadedClaim, lemma: LoadedClaim) -> str | None:
    """How the lemma fails to be about the claim's agents and attacks."""
    extends = lemma.covers is not None and lemma.variant_bound is None
    for role, fits in (
        ("agent", _includes(lemma.agents, claim.agents)),
        ("attack", extends or _includes(lemma.attacks, claim.attacks)),
    ):
        if not fits:
            stated, wanted = stated_for(lemma, role), stated_for(claim, role)
            return f"{lemma.id} is stated for the {stated}, but is used for {wanted}"
    # With a `variant_bound`, it is only a conjecture about other attacks, and not this statement.
    covers_others = claim.covers is not None and claim.variant_bound is None
    if covers_others and claim.attacks is not None and lemma.attacks is not None:
        assumed = [*(claim.covers or ()), *claim.given]
        if not extends or not all(is_among(each, assumed) for each in lemma.covers or ()):
            return f"{lemma.id} does not cover every attack that the claim covers"
    return None


def unmet_conditions(claim: LoadedClaim, lemma: LoadedClaim) -> list[LoadedClaim]:
    """What must hold on a run for the lemma to apply, and the claim does not assume."""
    covers = () if _includes(lemma.attacks, claim.attacks) else lemma.covers or ()
    return [each for each in (*lemma.given, *covers) if not is_among(each, claim.given)]
