"""A claim is data: what is bounded, by what, under which hypotheses, and how surely."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import sympy as sp

from boundcheck.claims.expressions import names_in
from boundcheck.errors import InputError, suggestion

Provenance = Literal["printed", "repaired", "derived", "conjecture"]
When = Literal["horizon", "every round", "checkpoints"]
Kind = Literal["probability", "expectation", "rate"]
Model = Literal["linear", "generalized", "smoothed"]
Relation = Literal["<=", ">=", "=="]

ROUNDING = 1e-9
"""An inequality that is off by no more than this, relatively, is met."""

Q_CAVEAT = "The reading of the GLM's constant q is uncertain: it is 1 or 2, and 2 unless set."


@dataclass(frozen=True)
class Hypothesis:
    """A name, and a sympy inequality that must be true for a claim to say anything."""

    name: str
    condition: sp.Basic
    selects: bool = False
    """It says which kind of instance the claim is about: elsewhere it is checked on request."""

    def __post_init__(self) -> None:
        if not isinstance(self.condition, sp.core.relational.Relational):
            raise InputError(f"hypothesis {self.name!r}: write one inequality over symbols")


@dataclass(frozen=True, kw_only=True, eq=False)
class Claim:
    """The statement `observed <= bound`. docs/claims.md describes each field."""

    id: str
    observed: sp.Expr
    bound: sp.Expr
    relation: Relation = "<="
    kind: Kind = "probability"
    failure: sp.Expr | None = None
    when: When = "horizon"
    where: sp.Basic = sp.true
    trivial: sp.Expr | None = None
    hypotheses: Sequence[Hypothesis] = ()
    given: Sequence["Claim"] = ()
    title: str = ""
    source: str = ""
    note: str = ""
    provenance: Provenance = "conjecture"
    rests_on: Sequence[str] = ()
    spends: sp.Expr = sp.S.Zero
    growth: sp.Expr | None = None
    reduces_to: str | None = None
    model: Model | None = None
    agents: Sequence[str] | None = None
    attacks: Sequence[str] | None = None
    covers: Sequence["Claim"] | None = None
    variant_bound: sp.Expr | None = None
    algebra: bool = False
    scale: sp.Expr = sp.S.Zero
    range: tuple[sp.Expr, sp.Expr] | None = None
    constants: Sequence[str] = ()
    observables: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        formulas = ("observed", "bound", "failure", "where", "trivial", "variant_bound", "scale")
        for name in (*formulas, "spends", "growth"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, self._expression(getattr(self, name)))
        if self.range is not None:
            object.__setattr__(self, "range", tuple(map(self._expression, self.range)))
        choices = {"relation": Relation, "kind": Kind, "when": When, "provenance": Provenance}
        for name, literal in choices.items():
            value, allowed = getattr(self, name), get_args(literal)
            self._require(
                value in allowed, f"unknown {name} {value!r}; {suggestion(str(value), allowed)}"
            )
        self._require(self.model in (None, *get_args(Model)), f"unknown model {self.model!r}")
        self._require(
            (self.kind == "probability") == (self.failure is not None),
            'give either `failure` (0 for a sure claim) or kind = "expectation" or "rate"',
        )
        self._require(
            (self.kind == "rate") == bool(self.constants),
            'kind = "rate" and `constants` go together',
        )
        self._require(
            self.kind == "probability" or (self.when == "horizon" and self.relation != "=="),
            f"a claim of kind {self.kind!r} is an inequality at the horizon",
        )

    def _expression(self, value: Any) -> sp.Basic:
        try:
            return sp.sympify(value, strict=True)  # strict: numbers only, never text
        except sp.SympifyError:
            raise InputError(f"claim {self.id!r}: {value!r} is not a sympy expression") from None

    def _require(self, condition: bool, remedy: str) -> None:
        if not condition:
            raise InputError(f"claim {self.id!r}: {remedy}")

    @property
    def statement(self) -> sp.Basic:
        return sp.Rel(self.observed, self.bound, self.relation, evaluate=False)

    @property
    def is_link(self) -> bool:
        """A step of a proof, as opposed to a result."""
        return ".link." in self.id

    @property
    def caveat(self) -> str | None:
        return " ".join([self.note, Q_CAVEAT * ("q" in self.names)]).strip() or None

    @property
    def is_event(self) -> bool:
        """It says that `observed`, which is 0 or 1, is 1 with probability at least `bound`."""
        return self.relation == ">=" and self.failure != 0 and self.failure == 1 - self.bound

    @cached_property
    def names(self) -> frozenset[str]:
        """The parameters, facts and observables that judging the claim needs."""
        parts = [self.observed, self.bound, self.where, self.scale, self.failure, self.trivial]
        parts += [hypothesis.condition for hypothesis in self.hypotheses] + list(self.range or ())
        used = names_in(*(part for part in parts if part is not None))
        return frozenset(used - set(self.constants))
