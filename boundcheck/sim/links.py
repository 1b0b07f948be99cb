"""The function from a score x.theta to a mean reward."""

from boundcheck.sim.compiler import Freezable


class Link(Freezable):
    """The identity. Plain Python can call a link; compiled code calls its `mean`."""

    def __call__(self, score: float) -> float:
        return self.mean(score)

    def mean(self, score: float) -> float:
        return score
