"""What stands between the true context and the one that the agent is shown."""

import math
from typing import Any

from boundcheck.sim.budget import Budget
from boundcheck.sim.jit.methods import handling_new_arrays
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.parts import Array
from boundcheck.sim.trace import Tally
from boundcheck.sim.world import copy_if_valid


class Screen(Freezable):
    """Shows the true context, and compiles to nothing."""

    def show(self, t: int, x: Array, shown: Array, tally: Tally) -> bool:
        """Write what the agent is to see into `shown`, unless that is x. False on failure."""
        return True


class PoisonedScreen(Screen):
    """Shows what a frozen attack's `shown_context` returns, while its budget lasts."""

    def __init__(self, attack: Any, budget: Budget) -> None:
        self.attack, self.budget = attack, budget

    @handling_new_arrays
    def show(self, t: int, x: Array, shown: Array, tally: Tally) -> bool:
        if not self.budget.lasts():
            return copy_if_valid(x, shown)
        if not copy_if_valid(self.attack.shown_context(t, x), shown):
            return False
        change, dim = 0.0, x.shape[-1]
        for start in range(0, x.size, dim):  # each arm may have a context of its own
            length = 0.0
            for entry in range(start, start + dim):
                length = math.hypot(length, shown.flat[entry] - x.flat[entry])
            change += length
        tally.add_context_change(change)
        self.budget.is_due[0] = change > 0
        return True
