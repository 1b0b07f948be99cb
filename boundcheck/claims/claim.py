"""A claim is data: what is bounded, by what, under which hypotheses, and how surely."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

import sympy as sp

from boundcheck.claims.core import CORE
from boundcheck.claims.expressions import Running, inputs_of, names_in
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Name, Vocabulary, with_dependencies
from boundcheck.errors import InputError, suggestion

Provenance = Literal["printed", "repaired", "derived", "conjecture"]
When = Literal["horizon", "every round", "checkpoints"]
Kind = Literal["probability", "expectation", "rate"]
Model = Literal["linear", "generalized", "smoothed"]
Relation = Literal["<=", ">=", "=="]

ROUNDING = 1e-9
"""An inequality that is off by no more than this, relatively, is met."""


@dataclass(frozen=True)
class Citation:
    """A lemma's id, and the formulas that stand for its variables."""

    claim: str
    values: Mapping[str, sp.Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """A line of a chain: the line before is within `bound`, by the lemmas in `using`."""

    bound: sp.Expr
    using: Sequence[str | Citation] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Claim:
    """The statement `observed <= bound`."""

    id: str
    observed: sp.Expr
    """The left side, in sympy. For an event of probability p, let it be 1 or 0, with relation >=,
    bound p and failure 1 - p."""
    bound: sp.Expr
    relation: Relation = "<="
    kind: Kind = "probability"
    failure: sp.Expr | None = None
    """The allowed probability of a violation in one run; 0 for a sure claim."""
    when: When = "horizon"
    """Checkpoints are T, T/4, T/16 and so on."""
    where: sp.Basic = sp.true
    """A condition that picks rounds or arms."""
    trivial: sp.Expr | None = None
    """The bound that needs no theory. It is derived if the left side is linear in the totals."""
    hypotheses: Sequence[Hypothesis] = ()
    assumes: Sequence[str] = ()
    """A paper's hypotheses, by name, as in "paper.H2"."""
    given: Sequence["Claim"] = ()
    """Claims that must not be violated on a run for this one to apply to it."""
    title: str = ""
    source: str = ""
    """Where it is stated, and how its formula was read."""
    note: str = ""
    """It is printed under every table that shows the claim."""
    provenance: Provenance = "conjecture"
    rests_on: Sequence[str] = ()
    """The ids of the claims that its proof uses."""
    spends: sp.Expr = sp.S.Zero
    """The failure probability that its own proof adds to its premises'. It is listed as trusted."""
    growth: sp.Expr | None = None
    """Its stated order in T, such as log(T)**2, for the audit."""
    reduces_to: str | None = None
    """The linear claim that it equals at k_mu = c_mu = 1, for the audit."""
    model: Model | None = None
    """Short for selecting hypotheses: no context per arm, link or forced pull (linear); no context
    per arm, but one of the others (generalized); or smoothed == 1."""
    agents: Sequence[str | type] | None = None
    """The exact classes, or their names, that it is stated for; None for any. So is `attacks`."""
    attacks: Sequence[str | type] | None = None
    covers: Sequence["Claim"] | None = None
    """Sure claims that another attack must meet to be covered; None if none can be."""
    variant_bound: sp.Expr | None = None
    """The bound for such an attack."""
    algebra: bool = False
    """It holds round by round whatever the randomness, so that one run supports it."""
    is_step: bool = False
    """It is a step of a proof, and no result. So is a claim of no paper with ".link." in its id."""
    best_case: Mapping[str, sp.Expr] = field(default_factory=dict)
    """For `bound`: a value for a name, in place of the name's own best case."""
    scale: sp.Expr = sp.S.Zero
    """A magnitude of which 1e-9 is allowed for rounding. By default L S for a score, k_mu L S + R
    for a reward, 1 for a count, and otherwise min(1, L S)."""
    range: tuple[sp.Expr, sp.Expr] | None = None
    """For an expectation: the low and the high that no run can leave. It is derived like
    `trivial`."""
    constants: Sequence[str] = ()
    """For a rate: its free constants."""
    observables: Mapping[str, Callable[[Any], Any] | Name] = field(default_factory=dict)
    """Names of its own, each a Name or a function of `rounds`."""
    variables: Sequence[str] = ()
    """Real numbers. It is then a lemma of algebra, which no run judges."""
    steps: Sequence[Step] = ()
    """The lines of its proof between the two sides."""
    using: Sequence[str | Citation] | None = None
    """What the last step cites. An empty list asks for it to follow from the hypotheses alone."""
    by: Literal["runs"] | None = None
    """It is only tested, though its citations are checked. Beside `steps` it has no effect."""
    typed: Mapping[str | int, tuple[sp.Basic, sp.Basic]] = field(default_factory=dict, repr=False)
    """For a field, or a hypothesis by its position: the formula, and the same unsimplified."""
    paper: str | None = field(default=None, repr=False)
    vocabulary: Vocabulary = field(default=CORE, repr=False)
    """These two are set when the claim is loaded."""

    def __post_init__(self) -> None:
        if self.variables and self.kind == "probability" and self.failure is None:
            object.__setattr__(self, "failure", 0)
        steps = [Step(self._expression(step.bound), step.using) for step in self.steps]
        object.__setattr__(self, "steps", tuple(steps))
        self._require(self.by in (None, "runs"), '`by` can only be "runs"')
        for using in (self.using, *(step.using for step in steps)):
            self._require(not isinstance(using, str), "`using` takes a list")
        formulas = ("observed", "bound", "failure", "where", "trivial", "variant_bound", "scale")
        for name in (*formulas, "spends", "growth"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, self._expression(getattr(self, name)))
        if self.failure is not None and self.failure.is_zero:  # to sympy, 0.0 is not 0
            object.__setattr__(self, "failure", sp.S.Zero)
        if self.range is not None:
            object.__setattr__(self, "range", tuple(map(self._expression, self.range)))
        choices = {"relation": Relation, "kind": Kind, "when": When, "provenance": Provenance}
        for name, literal in choices.items():
            value, allowed = getattr(self, name), get_args(literal)
            if value not in allowed:
                self._require(False, f"unknown {name} {value!r}; {suggestion(str(value), allowed)}")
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
    def has_proof(self) -> bool:
        """Whether it is to follow by algebra, as opposed to being tested on runs alone."""
        is_asked_for = self.by is None and bool(self.variables or self.using is not None)
        return is_asked_for or bool(self.steps)

    @property
    def lines(self) -> list[sp.Expr]:
        """The chain from the observed side to the bound."""
        return [self.exact("observed"), *(step.bound for step in self.steps), self.exact("bound")]

    def exact(self, key: str | int, formula: sp.Basic | None = None) -> sp.Basic:
        """A field's formula as it was typed, unless it has been replaced since."""
        formula = getattr(self, key) if isinstance(key, str) else formula
        simplified, typed = self.typed.get(key, (formula, formula))
        return typed if simplified == formula else formula

    def is_of_each_round(self, hypothesis: Hypothesis) -> bool:
        """Whether it is about single rounds, as `mean <= 1` is. Others are read at the horizon."""
        inputs = inputs_of(hypothesis.condition) - {"t", *self.constants}
        if any(isinstance(key, Running) for key in inputs):
            return False
        names = with_dependencies(self.vocabulary[key] for key in inputs)
        measured = [name for name in names if not name.is_fixed]
        return bool(measured) and all(
            name.kind == "observable"
            and name.timing == "in the round"
            and not callable(name.measure)
            for name in measured
        )

    @cached_property
    def hypotheses_of_each_round(self) -> list[Hypothesis]:
        return list(filter(self.is_of_each_round, self.hypotheses))

    @property
    def caveat(self) -> str | None:
        return " ".join(filter(None, [self.note, *(name.caveat for name in self.records)])) or None

    @property
    def is_event(self) -> bool:
        """It says that `observed`, which is 0 or 1, is 1 with probability at least `bound`."""
        return self.relation == ">=" and self.failure != 0 and self.failure == 1 - self.bound

    @property
    def formulas(self) -> list[sp.Basic]:
        """Every formula that judging the claim evaluates."""
        parts = [self.observed, self.bound, self.where, self.scale, self.failure, self.trivial]
        parts += [hypothesis.condition for hypothesis in self.hypotheses] + list(self.range or ())
        return [part for part in parts if part is not None]

    @cached_property
    def names(self) -> frozenset[str]:
        """The parameters, facts and observables that those formulas name."""
        return frozenset(names_in(*self.formulas) - set(self.constants))

    @cached_property
    def inputs(self) -> frozenset[str]:
        """What evaluating those formulas looks up."""
        return frozenset(inputs_of(*self.formulas) - set(self.constants))

    @cached_property
    def records(self) -> list[Name]:
        """What is known of each of its names."""
        return [self.vocabulary[name] for name in sorted(self.names) if name in self.vocabulary]

    @cached_property
    def pinned(self) -> dict[str, float]:
        """The names that must have one value wherever the claim applies, with that value."""
        required = [each for name in with_dependencies(self.records) for each in name.only_where]
        conditions = [hypothesis.condition for hypothesis in (*self.hypotheses, *required)]
        return {
            each.lhs.name: float(each.rhs)
            for each in conditions
            if each.rel_op == "==" and each.lhs.is_Symbol and each.rhs.is_number
        }

    @property
    def is_about_links(self) -> bool:
        """Whether it speaks of a link or of forced pulls, and does not rule a link out."""
        written = [self.statement, self.where, *(each.condition for each in self.hypotheses)]
        speaks = names_in(*written) & {"has_link", "k_mu", "c_mu", "J"}
        return bool(speaks) and self.pinned.get("has_link") != 0
