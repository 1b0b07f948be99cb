"""Why a claim got its verdict, as data. explaining.py puts it into words."""

from dataclasses import dataclass
from enum import Enum, auto


class Plain(Enum):
    """A reason with no numbers of its own."""

    IS_A_RATE = auto()
    NO_ROUND_IN_SCOPE = auto()
    INFINITE_BOUND = auto()
    BOUND_LOST_IN_ROUNDING = auto()
    BOUND_OUTSIDE_RANGE = auto()
    TIGHTEST_ROUND_IS_VACUOUS = auto()
    ROUNDING_COULD_EXPLAIN_IT = auto()
    THE_LOG_MAY_BE_OF_ANOTHER_SCENARIO = auto()
    REFUTATION_IS_MISSING = auto()


@dataclass(frozen=True)
class Departed:
    """In some runs the agent or the attack is not one that the claim covers."""

    failures: tuple[str, ...]
    """Of the first such run."""
    departing: int
    runs: int
    exceeding: int | None
    """How many of the departing runs break the bound; None if a single run cannot."""


@dataclass(frozen=True)
class Unmet:
    """Most runs fail a hypothesis, or the claim is about another setting."""

    failures: tuple[str, ...]
    """Of the first such run."""
    failing: int
    runs: int


@dataclass(frozen=True)
class AppliesToSome:
    applicable: int
    runs: int


@dataclass(frozen=True)
class NoBetterThanTrivial:
    trivial: str
    is_per_round: bool
    uninformative: int
    runs: int
    until: int | None = None
    """The horizon from which it is better, if that is known."""
    is_estimated: bool = False
    """That horizon rests on a value that a short run measured."""


@dataclass(frozen=True)
class MayAlwaysFail:
    allowed: float


@dataclass(frozen=True)
class Counted:
    violations: int
    runs: int
    allowed: float


@dataclass(frozen=True)
class FirstViolation:
    run: str
    round: int


@dataclass(frozen=True)
class Averaged:
    mean: float
    runs: int
    width: float | None = None
    """Of the range of one run, where that is why the runs cannot decide."""


@dataclass(frozen=True)
class TooFewRuns:
    needed: float | None
    """None if the runs are too close to the claim, and infinite if its rate is too small."""
    is_exact: bool = False


Reason = (
    Plain
    | Departed
    | Unmet
    | AppliesToSome
    | NoBetterThanTrivial
    | MayAlwaysFail
    | Counted
    | FirstViolation
    | Averaged
    | TooFewRuns
)
