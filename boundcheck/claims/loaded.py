"""A claim as the engine holds it: made of terms, with its names known."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from boundcheck.claims.claim import Citation, Claim, Step
from boundcheck.claims.core import CORE
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.claims.timing import is_of_single_rounds
from boundcheck.formulas.algebra import collected
from boundcheck.formulas.enclosure import Ranges
from boundcheck.formulas.growth import growth
from boundcheck.formulas.kinds import as_numbers, compares_vectors
from boundcheck.formulas.structure import Input, inputs_of, names_in, normal
from boundcheck.formulas.symbolic import term_of
from boundcheck.formulas.terms import TRUE, ZERO, Term, node, parts_of


@dataclass(frozen=True, kw_only=True, eq=False)
class LoadedClaim(Claim):
    observed: Term
    bound: Term
    failure: Term | None = None
    where: Term = TRUE
    trivial: Term | None = None
    given: Sequence["LoadedClaim"] = ()
    spends: Term = ZERO
    growth: Term | None = None
    covers: Sequence["LoadedClaim"] | None = None
    variant_bound: Term | None = None
    best_case: Mapping[str, Term] = field(default_factory=dict)
    scale: Term = ZERO
    range: tuple[Term, Term] | None = None
    invariant: Sequence[Term] = ()
    opaque: Sequence[Term] = ()
    shaped_sides: tuple[Term, Term] | None = None
    """If it compares vectors or matrices, its sides. `observed` then measures their difference."""
    paper: str | None = None
    vocabulary: Vocabulary = field(default=CORE, repr=False)

    @classmethod
    def of(cls, claim: Claim, **changes: Any) -> "LoadedClaim":
        """The same claim in terms. Its names and premises are yet to be looked up."""
        written = {each.name: getattr(claim, each.name) for each in fields(claim)}
        return cls(**written | changes)

    def __post_init__(self) -> None:
        super().__post_init__()
        steps = [Step(each.bound, self._citations(each.using)) for each in self.steps]
        object.__setattr__(self, "steps", tuple(steps))
        if self.using is not None:
            object.__setattr__(self, "using", self._citations(self.using))
        cases = {key: self._formula(value) for key, value in self.best_case.items()}
        object.__setattr__(self, "best_case", cases)
        if self.failure is not None and normal(self.failure) is ZERO:
            object.__setattr__(self, "failure", ZERO)

    def _formula(self, value: Any) -> Term:
        return term_of(super()._formula(value))

    def _citations(self, using: Sequence[str | Citation]) -> list[Citation]:
        citations = [Citation(each) if isinstance(each, str) else each for each in using]
        return [
            replace(
                each,
                values={key: self._formula(x) for key, x in each.values.items()},
                for_all=[each.for_all] if isinstance(each.for_all, str | Mapping) else each.for_all,
            )
            for each in citations
        ]

    def with_formulas(self, change: Callable[[Term], Term]) -> "LoadedClaim":
        """A copy in which each formula of its statement and of its proof is changed."""

        def cited(using: Sequence[Any]) -> list[Citation]:
            return [replace(c, values={x: change(v) for x, v in c.values.items()}) for c in using]

        optional = ("failure", "where", "trivial", "variant_bound", "scale", "spends")
        changes = {key: change(x) for key in optional if (x := getattr(self, key)) is not None}
        statement, law = change(self.statement), self.law
        is_shaped = compares_vectors(statement)
        observed, bound = (as_numbers(statement) if is_shaped else statement).args
        return replace(
            self,
            observed=observed,
            bound=bound,
            shaped_sides=(statement.left, statement.right) if is_shaped else None,
            hypotheses=[each.with_formula(change) for each in self.hypotheses],
            range=self.range and (change(self.range[0]), change(self.range[1])),
            invariant=list(map(change, self.invariant)),
            law=law and replace(law, term=change(law.term), level=change(law.level)),
            steps=[Step(change(each.bound), cited(each.using)) for each in self.steps],
            using=None if self.using is None else cited(self.using),
            **changes,  # type: ignore[arg-type]
        )

    @property
    def statement(self) -> Term:
        return node(self.relation, *self.shaped_sides or (self.observed, self.bound))

    @property
    def lines(self) -> list[Term]:
        """The chain from the observed side to the bound."""
        return [self.statement.left, *(step.bound for step in self.steps), self.statement.right]

    @property
    def conditions(self) -> list[Term]:
        return [hypothesis.comparison for hypothesis in self.hypotheses]

    @cached_property
    def hypotheses_of_each_round(self) -> list[Hypothesis]:
        """Those that must be true in every round. The others are read at the horizon."""
        return [
            each
            for each in self.hypotheses
            if is_of_single_rounds(self.records_of(each.comparison), each.comparison, self.when)
        ]

    @property
    def caveat(self) -> str | None:
        return " ".join(filter(None, [self.note, *(name.caveat for name in self.records)])) or None

    @property
    def has_a_where(self) -> bool:
        return self.where is not TRUE

    @property
    def is_sure(self) -> bool:
        """Whether no run may violate it."""
        return self.failure is ZERO

    @property
    def is_without_an_attack(self) -> bool:
        return self.attacks is not None and list(self.attacks) == ["none"] and self.covers is None

    @property
    def is_event(self) -> bool:
        """It says that `observed`, which is 0 or 1, is 1 with probability at least `bound`."""
        if self.relation != ">=" or self.failure is None or self.is_sure:
            return False
        return collected(self.failure + self.bound - 1) is ZERO

    @property
    def formulas(self) -> list[Term]:
        """Every formula that judging the claim evaluates."""
        parts = [self.observed, self.bound, self.where, self.scale, self.failure, self.trivial]
        return [
            each for each in (*parts, *self.conditions, *(self.range or ())) if each is not None
        ]

    @property
    def fixed_formulas(self) -> list[Term]:
        """The formulas that must have one value for a whole run."""
        if self.kind == "expectation":
            return [self.bound, *(self.range or ())]
        return [] if self.failure is None else [self.failure]

    @cached_property
    def names(self) -> frozenset[str]:
        """The parameters, facts and observables that its formulas name."""
        return names_in(*self.formulas) - set(self.constants)

    @cached_property
    def inputs(self) -> frozenset[Input]:
        """What evaluating its formulas looks up."""
        return inputs_of(*self.formulas) - set(self.constants)

    @cached_property
    def records(self) -> list[Name]:
        """What is known of each of its names."""
        return self.records_of(*self.formulas)

    def records_of(self, *formulas: Term) -> list[Name]:
        names = sorted(names_in(*formulas) - set(self.constants))
        return [self.vocabulary[name] for name in names if name in self.vocabulary]

    def trivial_from(self, known: Collection[Input]) -> Term | None:
        """As much of the trivial bound as these names give. It may be the better of two."""
        better = "max" if self.relation == ">=" else "min"
        options = () if self.trivial is None else parts_of(self.trivial, better)
        usable = [each for each in options if inputs_of(each).issubset(known)]
        return node(better, *usable) if usable[1:] else next(iter(usable), None)

    @cached_property
    def trivial_before_a_run(self) -> Term | None:
        settled = [x.spelling for x in self.records if x.is_fixed or x.default is not None]
        return self.trivial_from({*settled, "t"})

    @cached_property
    def ranges(self) -> Ranges:
        """Of formulas in its names, where its hypotheses about parameters are met."""
        return self.vocabulary.ranges_given(self._fixed_conditions)

    @property
    def _fixed_conditions(self) -> list[Term]:
        return [x for x in self.conditions if all(name.is_fixed for name in self.records_of(x))]

    def growth_of(self, formula: Term) -> str | None:
        """Its order in T, for the values that `bound` accepts and that meet the hypotheses."""
        accepted = [each for name in self.records for each in name.conditions(name.accepts)]
        conditions = [*self._fixed_conditions, *accepted]
        return growth(formula, self.vocabulary.ranges_given(conditions), conditions)

    @cached_property
    def pinned(self) -> dict[str, float]:
        """The names that must have one value wherever the claim applies, with that value."""
        required = [each for name in with_dependencies(self.records) for each in name.only_where]
        conditions = [normal(each.comparison) for each in (*self.hypotheses, *required)]
        return {
            each.left.data: float(each.right.data)
            for each in conditions
            if each.op == "==" and (each.left.op, each.right.op) == ("name", "number")
        }

    @property
    def is_about_links(self) -> bool:
        """Whether it speaks of a link or of forced pulls, and does not rule a link out."""
        spoken = names_in(self.statement, self.where, *self.conditions)
        return bool(spoken & {"has_link", "k_mu", "c_mu", "J"}) and self.pinned.get("has_link") != 0
