"""What the function of an observable or a parameter is given."""

from typing import Any

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.claims.names import Name
from boundcheck.formulas.evaluation import Value
from boundcheck.measure.regression import Fit, Regression
from boundcheck.sim.parts import Array


class Rounds:
    """Consecutive rounds of one run.

    `rounds["cost"]` is any parameter or observable: a number, an array over the rounds, or an
    array of shape (arms, rounds). `rounds.contexts` has one entry per round.
    """

    def __init__(self, facts: Any, name: Name, measurer: Any = None) -> None:
        """`name` is what is being measured. A parameter has no rounds, and so no measurer."""
        self._facts, self._measurer, self._name, self._run = facts, measurer, name, facts.run
        self.theta: Array = self._run.theta
        """A row per arm, even where they share it."""
        self.environment = self._run.environment
        self.link = self._run.setting.link.true_means

    def __getitem__(self, name: str) -> Value:
        if self._measurer is None:
            return self._facts.value(self._name.home[name])
        return self._measurer.look_up(name, self._name.home)

    @property
    def _block(self) -> Any:
        if self._measurer is None:
            raise InputError(f"{self._name.spelling} is fixed before a run, so it has no rounds")
        return self._measurer.block

    @property
    def contexts(self) -> Array:
        """The true contexts: (rounds, dim), or (rounds, arms, dim) if each arm has its own."""
        return self._block.contexts  # type: ignore[no-any-return]

    @property
    def shown_contexts(self) -> Array:
        """The contexts that the agent saw."""
        return self._block.shown_contexts  # type: ignore[no-any-return]

    @property
    def placement(self) -> Array:
        """A smoothed environment's two arrays (rounds, arms, dim): the estimates, and the means."""
        by_round = self._block.trace.placement.reshape(2, *self.theta.shape, -1)
        return np.asarray(np.moveaxis(by_round, -1, 1))

    @property
    def warm_designs(self) -> Array:
        """Each arm's sum of x x' over the warm start."""
        return self._run.warm_sums[:, :-2, :-2].copy()  # type: ignore[no-any-return]

    @property
    def memory(self) -> dict[Any, Any]:
        """A dict of the observable's own, which lasts for the whole run."""
        return self._measurer.memory.setdefault(self._name, {}) if self._measurer else {}

    @property
    def rng(self) -> np.random.Generator:
        """A new generator, which depends on the seed, the run and the block's last round alone."""
        run = self._run
        return np.random.default_rng([run.recipe.seed, run.index, self._block.last_round])

    def sum_through(self, key: str, values: Value) -> Array:
        """The running sum since round 1, with each round included. Call it on every block.

        `key` tells apart the sums of one observable.
        """
        return self._sums(key, values)[..., 1:]

    def sum_before(self, key: str, values: Value) -> Array:
        """The running sum since round 1, with each round left out of its own."""
        return self._sums(key, values)[..., :-1]

    def _sums(self, key: str, values: Value) -> Array:
        first = self._measurer.values.setdefault((self._name, "terms", key), own := np.copy(values))
        if first is not own and not np.array_equal(first, values, equal_nan=True):
            raise self._facts.failure(self._name, f"two sums have the key {key!r}")
        return np.asarray(self._measurer.accumulated((self._name, "sum", key), values))

    def ridge(self, responses: Array, theta: Array, clip: float = np.inf) -> Fit:
        """Regress on the pulled arms' contexts: a fit for each row of `theta`, before each round.

        Call it once on every block. The fit has `estimate`, `norm`, `log_det`, and `error`, which
        is measured from `theta`. A sample has the weight min(1, clip/norm).
        """
        fit: Fit = self._measurer.carried(
            (self._name, Regression),
            lambda: Regression(theta, self["lambda"], len(self.theta)),
            lambda regression: regression.add(self.shown_contexts, self["arm"], responses, clip),
        )
        return fit
