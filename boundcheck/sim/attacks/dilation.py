"""Garcelon et al.'s attack on contexts. It asks the agent, so it runs in plain Python."""

from typing import Annotated

from pydantic import Field

from boundcheck.base.parameter_types import Size
from boundcheck.sim.parts import Array, Attack


class Dilation(Attack):
    """Stretches the context where the agent would miss the target (after Garcelon et al.)."""

    white_box = True
    factor: Annotated[Size, Field(gt=1)] = 4.0

    def shown_context(self, t: int, x: Array) -> Array:
        return x if self.would_pull(t, x) == self.setting.target else self.factor * x
