"""The scenario format. docs/scenarios.md describes it."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from boundcheck.base.errors import suggestion
from boundcheck.base.parameter_types import (
    MAX_HORIZON,
    MAX_MAGNITUDE,
    Number,
    Share,
    Size,
    Whole,
    as_whole,
    check_size,
)
from boundcheck.scenarios.factors import Factors, factors_of_file
from boundcheck.tables import matrices

MAX_RUNS = 100_000
_KEYWORDS = (
    "kind", "rewards", "when", "link", "adversary", "repeats", "provenance", "adapt", "axis"
)  # fmt: skip


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split(value: Any) -> Any:
    """`--set` hands over a,b,c and [a, b, c] as text."""
    return re.split(r"\s*,\s*", value.strip("[] ")) if isinstance(value, str) else value


def _matrix(value: Any, info: ValidationInfo, vector_is_row: bool = False) -> Any:
    if isinstance(value, str) and info.context:
        value = matrices.read_matrix(info.context["folder"] / value, vector_is_row=vector_is_row)
    if isinstance(value, matrices.Matrix) and info.context:
        for key, other in info.context["tables"].items():
            value.require_the_order_of(other, key)
        info.context["tables"][info.field_name] = value
    return value


def _vector(value: Any, info: ValidationInfo) -> Any:
    """A table of one row or one column stands for a list."""
    if not isinstance(value := _matrix(value, info, vector_is_row=True), matrices.Matrix):
        return value
    if len(value) > 1 and len(value[0]) > 1:
        raise ValueError(f"needs one row or one column, not {len(value)} rows of {len(value[0])}")
    return [number for row in value for number in row]


def _shared_or_rows(value: Any, info: ValidationInfo) -> Any:
    """A theta of which a vector is the one row that all arms share."""
    is_file, value = isinstance(value, str), _matrix(value, info, vector_is_row=True)
    if is_file and len(value) > 1 and len(value[0]) == 1 and info.data.get("arms") != len(value):
        raise ValueError(
            f"is it one vector, or {len(value)} arms in d = 1? Save it as one row, or set arms"
        )
    return [value] if isinstance(value, list) and value and type(value[0]) is not list else value


def _rectangular(rows: list[list[float]]) -> list[list[float]]:
    if not rows or not rows[0]:
        raise ValueError("needs at least one row of at least one number")
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(f"row {number} has {len(row)} numbers, but row 0 has {len(rows[0])}")
    return rows


def _runs(value: Any) -> Any:
    if isinstance(value, str) and value.lower() == "auto":
        return "auto"
    if type(as_whole(value)) is not int or not 1 <= value <= MAX_RUNS:
        raise ValueError(f'must be "auto" or a whole number from 1 to {MAX_RUNS:,}, not {value!r}')
    return int(value)


Matrix = Annotated[list[list[Number]], BeforeValidator(_matrix), AfterValidator(_rectangular)]
Vector = Annotated[list[Number], BeforeValidator(_vector)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Rule = Literal["widest", "overestimated", "underestimated", "costliest"]
Formula = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    def common_values(self, **options: Any) -> dict[str, Any]:
        """Those that a part of any kind takes: without the kind, and without its own parameters."""
        return self.model_dump(exclude={"kind", *(self.model_extra or ())}, **options)

    @model_validator(mode="before")
    @classmethod
    def _spell_as_documented(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        by_lowercase = {key.lower(): key for key in cls.known_keys()}
        spelled = {}
        for key, value in given.items():
            known = by_lowercase.get(str(key).lower())
            if known is None and cls.model_config["extra"] == "forbid":
                raise ValueError(f"unknown key {key!r}; {suggestion(str(key), cls.known_keys())}")
            if known in spelled:
                raise ValueError(f"{known} is given twice")
            is_keyword = known in _KEYWORDS and isinstance(value, str)
            spelled[known or key] = value.lower().strip() if is_keyword else value
        return spelled


class _Environment(Section):
    target: Whole | None = None
    noise: Size = 0.0
    rewards: Literal["gaussian", "uniform", "bernoulli"] = "gaussian"
    link: str = "identity"
    L: Annotated[Size, Field(gt=0)] | None = None
    S: Annotated[Size, Field(gt=0)] | None = None
    R: Size | None = None
    gamma: Annotated[Size, Field(gt=0)] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of arms and the dimension."""
        raise NotImplementedError

    @property
    def target_or_last(self) -> int:
        return self.shape[0] - 1 if self.target is None else self.target

    @property
    def remark(self) -> str:
        """What a result's title should add about the instance."""
        return ""

    @model_validator(mode="after")
    def _is_a_bandit(self) -> Self:
        if not isinstance(self, OwnEnvironment):  # which tells its size only once it runs
            check_size(*self.shape, self.target_or_last)
        if self.rewards == "bernoulli" and self.noise:
            raise ValueError("Bernoulli rewards have their own noise; remove the key noise")
        return self


class Listed(_Environment):
    contexts: Matrix
    theta: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.theta), len(self.theta[0])

    @model_validator(mode="after")
    def _dimensions_agree(self) -> Self:
        if len(self.contexts[0]) != self.shape[1]:
            raise ValueError(
                f"contexts have {len(self.contexts[0])} entries and theta has {self.shape[1]}; "
                "give one row per context and one per arm, of the same length"
            )
        return self


class Finite(Listed):
    kind: Literal["finite"]
    weights: list[Size] | None = None
    adapt: Rule | None = None

    @model_validator(mode="after")
    def _one_weight_per_context(self) -> Self:
        weights = self.weights
        if weights is not None and (len(weights) != len(self.contexts) or not any(weights)):
            raise ValueError(f"weights needs {len(self.contexts)} numbers, not all zero")
        if weights is not None and self.adapt:
            raise ValueError("contexts that adapt are not drawn; remove weights, or remove adapt")
        return self


class Sequence(Listed):
    kind: Literal["sequence"]


class Spokes(_Environment):
    kind: Literal["spokes"]
    spokes: Annotated[Whole, Field(ge=1)]
    cycles: Annotated[Whole, Field(ge=1, le=10_000)]
    lean: Annotated[float, Field(gt=0, lt=1)]
    length: Annotated[Size, Field(gt=0)] = 1.0
    theta: Vector
    axis: Literal["first", "last"] = "first"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.theta), self.spokes + 1


class _Sized(_Environment):
    arms: Whole
    dim: Annotated[Whole, Field(ge=1)]

    @property
    def shape(self) -> tuple[int, int]:
        return self.arms, self.dim


class Drawn(_Sized):
    instance_seed: Whole | None = None


class Synthetic(Drawn):
    kind: Literal["synthetic"]
    intercept: Number = 1.0
    max_best_share: Share = 1.0
    worst_share: Share | None = None

    @model_validator(mode="after")
    def _contexts_vary(self) -> Self:
        if self.worst_share is not None and self.dim == 1:
            raise ValueError("worst_share needs contexts that vary: set dim to 2 or more")
        return self


class Random(Drawn):
    kind: Literal["random"]


class Ratings(_Sized):
    kind: Literal["ratings"]
    path: str
    target_item: Formula | None = None
    columns: (
        Annotated[list[Formula], Field(min_length=3, max_length=3), BeforeValidator(_split)] | None
    ) = None
    scale: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    repeats: Literal["first", "last", "mean"] | None = None
    unrated: Number | None = None
    _factors: Factors = PrivateAttr()

    @property
    def factors(self) -> Factors:
        return self._factors

    @property
    def chosen_target(self) -> int:
        if self.target_item is not None:
            return self.factors.names.index(self.target_item)
        if self.target is not None:
            return self.target
        from boundcheck.sim.environments import synthetic  # numba is slow to import

        return synthetic.least_often_best(self.factors.users @ self.factors.items.T)

    @property
    def remark(self) -> str:
        users, names = len(self.factors.users), self.factors.names
        return f"{users:,} users, items {', '.join(names)}, target {names[self.chosen_target]}"

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        """Once, here, so that a bad file shows at once and workers are sent only the factors."""
        if self.dim > self.arms:
            raise ValueError(f"dim is {self.dim}, but {self.arms} items have at most that rank")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("scale is [lowest, highest] rating, in that order")
        if self.target is not None and self.target_item is not None:
            raise ValueError("give target (an arm) or target_item (an id), not both")
        path = (info.context or {}).get("folder", Path()) / self.path
        options = tuple(self.columns or ()), tuple(self.scale or ()), self.repeats, self.unrated
        self._factors = factors_of_file(path, self.arms, self.dim, *options)
        if self.target_item not in (None, *self.factors.names):
            names = ", ".join(self.factors.names)
            raise ValueError(f"target_item {self.target_item!r} is not in the dense block: {names}")
        return self


class Smoothed(_Environment):
    """One row of theta is a parameter that all arms share."""

    kind: Literal["smoothed"]
    arms: Whole | None = None  # before theta, whose reader looks at it
    theta: Annotated[Matrix, BeforeValidator(_shared_or_rows)]
    sigma: Size
    adversary: str | None = None
    means: Matrix | None = None
    truncate: Annotated[float, Field(ge=1e-3, le=100)] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        rows = len(self.theta) if len(self.theta) > 1 else len(self.means or ()) or 2
        return rows if self.arms is None else self.arms, len(self.theta[0])

    @model_validator(mode="after")
    def _is_smoothed(self) -> Self:
        arms, dim = self.shape
        if len(self.theta) not in (1, arms):
            raise ValueError(f"theta needs one row, or one for each of the {arms} arms")
        if self.means and (len(self.means), len(self.means[0])) != self.shape:
            raise ValueError(f"means needs {arms} rows, one per arm, of {dim} numbers")
        if self.means and (longest := max(math.hypot(*mean) for mean in self.means)) > 1 + 1e-13:
            raise ValueError(f"means must lie in the unit ball, but one has norm {longest:.6g}")
        if self.adversary == ("circle" if self.means else "fixed"):
            raise ValueError('adversary = "fixed" and the key means go together')
        if self.link != "identity" or self.rewards == "bernoulli":
            raise ValueError("a smoothed environment is linear, with gaussian or uniform rewards")
        return self


class Linear(_Environment):
    """The standard linear bandit: one theta, and `arms` vectors to choose from in each round."""

    kind: Literal["linear"]
    arms: Whole | None = None
    theta: Annotated[Matrix, BeforeValidator(_shared_or_rows)]
    contexts: Matrix | None = None
    length: Annotated[Size, Field(gt=0)] = 1.0
    adapt: Rule | None = None

    @property
    def shape(self) -> tuple[int, int]:
        if self.arms is None and self.contexts is None:
            raise ValueError("give the arms' vectors as contexts, or their number as arms")
        return len(self.contexts or ()) if self.arms is None else self.arms, len(self.theta[0])

    @model_validator(mode="after")
    def _is_linear(self) -> Self:
        arms, dim = self.shape
        if len(self.theta) > 1:
            raise ValueError("theta is one vector, which all arms share")
        if self.contexts and (len(self.contexts) < arms or len(self.contexts[0]) != dim):
            raise ValueError(f"contexts needs at least {arms} rows, each as long as theta")
        if self.contexts and "length" in self.model_fields_set:
            raise ValueError("length is for arms that are drawn; remove it, or remove contexts")
        if self.adapt and not self.contexts:
            raise ValueError("adapt picks among listed vectors; give them as contexts")
        return self


class KArmed(_Environment):
    kind: Literal["k-armed"]
    means: Vector

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.means), 1


class OwnEnvironment(_Environment):
    """Keys beyond the common ones are the plug-in's own parameters."""

    model_config = ConfigDict(extra="allow")
    kind: str | None = None
    instance_seed: Whole | None = None


Environment = Finite | Sequence | Spokes | Synthetic | Random | Ratings | Smoothed | Linear | KArmed


class AgentSection(Section):
    """Keys beyond these are the agent's own parameters."""

    model_config = ConfigDict(extra="allow")
    kind: str = "linucb"
    lam: Annotated[Size, Field(alias="lambda", ge=1 / MAX_MAGNITUDE)] = 1.0
    delta: Annotated[float, Field(ge=1e-100, lt=1)] = 0.1
    forced_pulls: Annotated[Whole, Field(ge=1, le=MAX_HORIZON)] | None = None
    extend_link: bool = True
    q: Annotated[float, Field(ge=1, le=2)] = 2.0
    warm_start: Annotated[Whole, Field(le=MAX_HORIZON)] = 0


class AttackSection(Section):
    """Keys beyond these are the attack's own parameters."""

    model_config = ConfigDict(extra="allow")
    kind: str = "none"
    alpha: Annotated[float, Field(ge=1e-9, lt=0.5)] = 0.2


class AdversarySection(Section):
    """No part of a file: holds the parameters written in an adversary's brackets."""

    model_config = ConfigDict(extra="allow")
    kind: str


class CitationSection(Section):
    claim: str
    values: dict[str, Formula] = Field({}, alias="with")
    for_all: Annotated[
        list[str | dict[str, Annotated[list[Formula], Field(min_length=2, max_length=2)]]],
        BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    ] = []


def _citations(value: Any) -> Any:
    """An id alone stands for a table with that id."""
    listed = [value] if isinstance(value, str | dict) else value
    if not isinstance(listed, list):
        return value
    return [{"claim": each} if isinstance(each, str) else each for each in listed]


Citations = Annotated[list[CitationSection], BeforeValidator(_citations)]


class StepSection(Section):
    bound: Formula
    using: Citations = []


class Conjecture(Section):
    id: Annotated[str, Field(min_length=1)]
    statement: str
    title: str = ""
    kind: Literal["probability", "expectation", "rate"] = "probability"
    failure: Formula | None = None
    when: Literal["horizon", "every round"] = "horizon"
    where: str | None = None
    assume: Texts = []
    given: Texts = []
    define: dict[str, Formula] = {}
    constants: Texts = []
    agents: Texts | None = None
    attacks: Texts | None = None
    provenance: Literal["printed", "repaired", "derived", "conjecture"] = "conjecture"
    source: str = ""
    trivial: Formula | None = None
    scale: Formula | None = None
    range: Annotated[list[Formula], Field(min_length=2, max_length=2)] | None = None
    variables: Texts = []
    vectors: Texts = []
    matrices: Texts = []
    invariant: Texts = []
    steps: list[StepSection] = []
    using: Citations | None = None
    by: Literal["runs"] | None = None


class PaperSection(Section):
    id: str | None = None
    citation: str = ""
    title: str = ""
    note: str = ""
    labels: dict[str, str] = {}
    options: Texts = []


class ConjectureFile(Section):
    paper: PaperSection = PaperSection()
    conjecture: Annotated[list[Conjecture], Field(min_length=1)]


class Scenario(Section):
    title: str = ""
    horizon: Annotated[Whole, Field(ge=1, le=MAX_HORIZON)]
    runs: Annotated[int | Literal["auto"], BeforeValidator(_runs)] = "auto"
    seed: Whole = 0
    claims: Texts | None = None
    expect_refuted: Texts = []
    environment: Annotated[Environment, Field(discriminator="kind")]
    agent: AgentSection = AgentSection()
    attack: AttackSection = AttackSection()
    conjecture: list[Conjecture] = []
    _name: str = PrivateAttr("scenario")
    _origin: str = PrivateAttr("scenario")
    _has_lost_keys: bool = PrivateAttr(False)
    """Its agent or attack was replaced, and had parameters of its own."""
    _keys_of_its_agent: dict[str, Any] = PrivateAttr({})
    """Those of the agent that was replaced."""

    @property
    def name(self) -> str:
        return self._name


class OwnScenario(Scenario):
    """A scenario whose environment is a plug-in."""

    environment: OwnEnvironment = OwnEnvironment()  # type: ignore[assignment]
