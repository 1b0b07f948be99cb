"""The synthetic instances of Liu and Lai's section 5.1."""

import math
from dataclasses import dataclass

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.sim.environments.shared_context import SharedContext
from boundcheck.sim.parts import Array, Instance

_CONTEXTS_TO_CHOOSE_A_TARGET = 20_000
_BATCHES_TO_SET_A_SHARE = 10
_MOST_DRAWS = 500


def least_often_best(scores: Array) -> int:
    """The column that is least often the largest of its row. The lowest wins a tie."""
    return int(np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]).argmin())


@dataclass
class Box(SharedContext):
    """A context's first entry is 1, and the others are uniform within 1/sqrt(d - 1) of 0."""

    arms: int
    dim: int
    target: int | None = None
    intercept: float = 1.0
    max_best_share: float = 1.0
    worst_share: float | None = None

    @property
    def half_side(self) -> float:
        return 1 / math.sqrt(max(self.dim - 1, 1))

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        def sampled_scores() -> Array:
            return self.draw_contexts(rng, 0, _CONTEXTS_TO_CHOOSE_A_TARGET) @ self.theta.T

        for _ in range(_MOST_DRAWS):
            self.theta = self.draw_contexts(rng, 0, self.arms)
            self.theta[:, 0] = self.intercept
            scores = sampled_scores()
            target = least_often_best(scores) if self.target is None else self.target
            if (scores.argmax(axis=1) == target).mean() <= self.max_best_share:
                break
        else:
            raise InputError(f"environment.max_best_share: {_MOST_DRAWS} draws missed it; raise it")
        if self.worst_share is not None:
            # x[0] is 1, so lowering theta[target, 0] lowers its lead alike in every context.
            batches = (sampled_scores() for _ in range(_BATCHES_TO_SET_A_SHARE))
            leads = [s[:, target] - np.delete(s, target, axis=1).min(axis=1) for s in batches]
            self.theta[target, 0] -= np.quantile(leads, self.worst_share)
        return self.instance_of(math.sqrt(min(self.dim, 2)), target, distinct=int(self.dim == 1))

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        contexts = rng.random((rounds, self.dim))
        contexts -= 0.5
        contexts *= 2 * self.half_side
        contexts[:, 0] = 1
        return contexts

    def lead_of_the_target(self, target: int) -> float:
        if self.dim > 1:
            return super().lead_of_the_target(target)
        means = self.setting.link.true_means(self.theta[:, 0])  # of the only context
        return float(means[target] - means.min())

    def least(self, directions: Array) -> Array:
        return np.asarray(directions[:, 0] - self.half_side * np.abs(directions[:, 1:]).sum(axis=1))

    def worst_ratio(self, target: int) -> float:
        """A linear program over the cone of the box: maximise z <= x.theta_i, at x.theta_K = 1."""
        from scipy.optimize import linprog  # slow to import, and only hypotheses need it

        theta, sides = self.theta, np.eye(self.dim)[1:]
        in_cone = np.vstack([sides, -sides])
        in_cone[:, 0] = -self.half_side
        constraints = np.block(
            [[-theta, np.ones((len(theta), 1))], [in_cone, np.zeros((len(in_cone), 1))]]
        )
        solution = linprog(
            [0] * self.dim + [-1],
            A_ub=constraints,
            b_ub=np.zeros(len(constraints)),
            A_eq=[[*theta[target], 0]],
            b_eq=[1],
            bounds=(None, None),
        )
        return float(-solution.fun)
