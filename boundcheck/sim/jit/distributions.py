"""Lets an attack's `act` return either an arm or a distribution over arms."""

from typing import Any

from numba import types
from numba.extending import overload

from boundcheck.sim.jit.methods import INNER
from boundcheck.sim.parts import mix


def distribution(action: Any) -> Any:
    """Turn an arm into the distribution that is sure of it, in compiled code."""


@overload(distribution, strict=False, jit_options=INNER)  # type: ignore[untyped-decorator]
def _(action: Any) -> Any:
    if isinstance(action, types.Integer):
        return lambda action: mix(action, 1.0, action)
    return lambda action: action
