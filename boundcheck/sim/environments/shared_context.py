"""What the environments have in common in which all arms see one context."""

import math

import numpy as np

from boundcheck.sim.parts import Array, Environment, Instance


class SharedContext(Environment):
    """States its facts about the whole set of contexts, and not about those that were drawn."""

    theta: Array
    is_independent = True

    def least(self, directions: Array) -> Array:
        """For each row v, the least x.v over the contexts."""
        raise NotImplementedError

    def worst_ratio(self, target: int) -> float:
        """The largest min_i x.theta_i / x.theta_target, given that the divisor is positive."""
        raise NotImplementedError

    def lead_of_the_target(self, target: int) -> float:
        """A bound on how far the target's mean exceeds the worst arm's."""
        return float(-self.setting.link.k * self.least(self.theta - self.theta[target]).min())

    def instance_of(self, largest_context: float, target: int | None, distinct: int) -> Instance:
        scores = self.least(self.theta).min(), -self.least(-self.theta).min()
        return Instance(
            self.theta, largest_context, target=target, scores=scores, distinct_contexts=distinct
        )

    def facts(self) -> dict[str, float]:
        target, least = self.setting.target, self.least(self.theta)
        return {
            "least_score": np.min(least),
            "least_target_score": least[target],
            "worst_to_target": self.worst_ratio(target) if least[target] > 0 else math.inf,
            "rho": self.lead_of_the_target(target),
            "iid_contexts": self.is_independent,
        }
