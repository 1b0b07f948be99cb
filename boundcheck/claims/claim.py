"""A claim as it is written: what is bounded, by what, under which hypotheses, and how surely."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import sympy as sp

from boundcheck.base.errors import InputError, suggestion
from boundcheck.claims.hypothesis import Hypothesis
from boundcheck.claims.names import Name
from boundcheck.formulas.symbolic import Formula
from boundcheck.formulas.terms import Term

Provenance = Literal["printed", "repaired", "derived", "conjecture"]
When = Literal["horizon", "every round", "checkpoints"]
Kind = Literal["probability", "expectation", "rate"]
Relation = Literal["<=", ">=", "=="]
Distribution = Literal["centred", "gaussian", "mean"]
Before = Literal["the round's start", "the context", "the pull", "the coin"]

ROUNDING = 1e-9
"""An inequality that is off by no more than this, relatively, is met."""


@dataclass(frozen=True)
class Citation:
    """A lemma's id, and the formulas that stand for its variables."""

    claim: str
    values: Mapping[str, sp.Expr] = field(default_factory=dict)
    for_all: Sequence[str | Mapping[str, Sequence[sp.Expr]]] = ()
    """The unions over which a bound on a martingale is taken, as in ["arms", {"n": (1, T)}]."""


@dataclass(frozen=True, kw_only=True)
class Law:
    """How a term is distributed in each round, for each arm, given all that is known by then."""

    term: sp.Expr
    kind: Distribution
    """A number is centred at the level; a vector is Gaussian, with the mean 0 and the covariance
    level^2 I; or a number or a matrix has a mean of at least the level, or that times I."""
    level: sp.Expr
    given: Before = "the round's start"
    """The moment before the term is drawn. The level must be known by then."""


@dataclass(frozen=True, kw_only=True)
class Martingale:
    """Says of a lemma that its variables are read anew in each round of its sums."""

    term: str = "term"
    level: str = "level"
    """The variable that is drawn in each round, and the one that is its level."""
    needs: Distribution = "centred"
    """What each citation must show of those two, as `Law.kind` has it."""
    ceiling: str | None = None
    """If the term must surely lie between 0 and a ceiling, the variable that is that."""
    weights: Sequence[str] = ()
    """Those that must be known before the term is drawn. Every other one must be fixed."""
    optional: Sequence[str] = ()
    """Those that are 0 unless they are given."""
    for_numbers: str | None = None
    """The lemma that takes its place where `with` gives only numbers."""

    @property
    def of_each_round(self) -> list[str]:
        """The variables that bear on every term of its sums, so that no union's index may."""
        return [self.term, self.level, *self.weights, *filter(None, [self.ceiling])]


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
    """The bound that needs no theory. One is also derived, and the better of the two counts."""
    hypotheses: Sequence[Hypothesis] = ()
    assumes: Sequence[str] = ()
    """A paper's hypotheses, by name, as in "paper.H2"."""
    given: Sequence["Claim"] = ()
    """Claims that must not be violated on a run for this one to apply to it."""
    given_ids: Sequence[str] = ()
    """More of those, by their ids in other papers."""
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
    """It is a step of a proof, and no result."""
    best_case: Mapping[str, sp.Expr] = field(default_factory=dict)
    """For `bound`: a value for a name, in place of the name's own best case."""
    scale: sp.Expr = sp.S.Zero
    """A magnitude of which 1e-9 is allowed for rounding, besides what its terms are allowed."""
    range: tuple[sp.Expr, sp.Expr] | None = None
    """For an expectation: the low and the high that no run can leave. It is derived like
    `trivial`."""
    constants: Sequence[str] = ()
    """For a rate: its free constants."""
    observables: Mapping[str, Callable[[Any], Any] | Name] = field(default_factory=dict)
    """Names of its own, each a Name or a function of `rounds`."""
    variables: Sequence[str] = ()
    """Real numbers. It is then a lemma of algebra, which no run judges."""
    vectors: Sequence[str] = ()
    """Variables that are vectors of any dimension d, or attributes such as "agent.theta"."""
    matrices: Sequence[str] = ()
    """The same for symmetric matrices."""
    invariant: Sequence[sp.Basic] = ()
    """Comparisons that are shown by induction on the round, and that every step may then use."""
    opaque: Sequence[sp.Expr] = ()
    """Large constants. For speed, its steps are first tried with an unknown number for each."""
    martingale: Martingale | None = None
    """It is about terms that are drawn in each round, and each citation must show how."""
    law: Law | None = None
    """A proof that cites it gets this law, on trust, in place of its statement. So let the
    statement be what runs can test of the law."""
    is_definition: bool = False
    """It says what its agent or its attack does. Runs test it, and no proof can."""
    steps: Sequence[Step] = ()
    """The lines of its proof between the two sides."""
    using: Sequence[str | Citation] | None = None
    """What the last step cites. An empty list asks for it to follow from the hypotheses alone."""
    by: Literal["runs"] | None = None
    """It is only tested, though its citations are checked. Beside `steps` it has no effect."""

    def __post_init__(self) -> None:
        shaped = [each for each in (*self.vectors, *self.matrices) if "." not in each]
        self._require(len({*self.vectors} & {*self.matrices}) == 0, "a name has only one shape")
        object.__setattr__(self, "variables", list(dict.fromkeys([*self.variables, *shaped])))
        for name in ("invariant", "opaque"):
            object.__setattr__(self, name, tuple(map(self._formula, getattr(self, name))))
        if self.variables and self.kind == "probability" and self.failure is None:
            object.__setattr__(self, "failure", 0)
        steps = [Step(self._formula(step.bound), step.using) for step in self.steps]
        object.__setattr__(self, "steps", tuple(steps))
        self._require(self.by in (None, "runs"), '`by` can only be "runs"')
        for using in (self.using, *(step.using for step in steps)):
            self._require(not isinstance(using, str), "`using` takes a list")
        formulas = ("observed", "bound", "failure", "where", "trivial", "variant_bound", "scale")
        for name in (*formulas, "spends", "growth"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, self._formula(getattr(self, name)))
        if self.range is not None:
            object.__setattr__(self, "range", tuple(map(self._formula, self.range)))
        if self.law:
            self._read_the_law(self.law)
        choices = {"relation": Relation, "kind": Kind, "when": When, "provenance": Provenance}
        for name, literal in choices.items():
            value, allowed = getattr(self, name), get_args(literal)
            if value not in allowed:
                self._require(False, f"unknown {name} {value!r}; {suggestion(str(value), allowed)}")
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

    def _read_the_law(self, law: Law) -> None:
        for value, literal in ((law.kind, Distribution), (law.given, Before)):
            allowed = get_args(literal)
            self._require(value in allowed, f"a law takes {' or '.join(allowed)}, not {value!r}")
        self._require(
            not (self.variables or self.given or self.given_ids) and self.covers is None,
            "a claim with a `law` takes no `variables`, `given` or `covers`",
        )
        read = replace(law, term=self._formula(law.term), level=self._formula(law.level))
        object.__setattr__(self, "law", read)

    def _formula(self, value: Any) -> Formula:
        if isinstance(value, Term):  # it was read from text
            return value
        try:
            return sp.sympify(value, strict=True)  # strict: numbers only, never text
        except sp.SympifyError:
            raise InputError(f"claim {self.id!r}: {value!r} is not a sympy expression") from None

    def _require(self, condition: bool, remedy: str) -> None:
        if not condition:
            raise InputError(f"claim {self.id!r}: {remedy}")

    @property
    def has_proof(self) -> bool:
        """Whether it is to follow by algebra, as opposed to being tested on runs alone."""
        is_asked_for = self.by is None and bool(self.variables or self.using is not None)
        return is_asked_for or bool(self.steps or self.invariant)
