"""The kinds of number that a parameter can be. An annotation with one states what it accepts."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from boundcheck.base.errors import InputError

MAX_HORIZON = 10**12
MAX_ARMS = 1_000
MAX_STATE = 100_000_000  # arms * dim**2: 800 MB for each estimator
MAX_MAGNITUDE = 1e30  # keeps every square and product within floating point


def as_whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def check_size(arms: int, dim: int, target: int) -> None:
    """Refuse an instance that is no bandit, or is too large."""
    if not 2 <= arms <= MAX_ARMS:
        raise InputError(f"needs from 2 to {MAX_ARMS:,} arms, not {arms}")
    if arms * dim**2 > MAX_STATE:
        raise InputError(f"arms * dim^2 is {arms * dim**2:,}; the limit is {MAX_STATE:,}")
    if not 0 <= target < arms:
        raise InputError(f"target is {target}, but arms count from 0 to {arms - 1}")


Whole = Annotated[int, BeforeValidator(as_whole), Field(ge=0)]
Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE, allow_inf_nan=False)]
Size = Annotated[float, Field(ge=0, le=MAX_MAGNITUDE, allow_inf_nan=False)]
Count = Annotated[Whole, Field(le=MAX_HORIZON)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
