"""The whole extension surface: what a plug-in is told, and what it implements."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, get_args

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

from boundcheck.sim.jit.methods import inline, with_methods
from boundcheck.sim.jit.records import Freezable
from boundcheck.sim.links import Link

Array = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Setting(Freezable):
    """What is known before a run. `theta` is None for the agent and a black-box attack."""

    arms: int
    dim: int
    target: int
    horizon: int
    alpha: float
    L: float
    S: float
    R: float
    lam: float
    delta: float
    link: Link
    rng: np.random.Generator
    theta: Array
    generalized: bool = False
    """The agent is UCB-GLM, or the link is not the identity."""
    forced_pulls: int = 0
    warm_start: int = 0
    extend_link: bool = True
    q: float = 2.0
    distinct_contexts: int = 0
    """0 if there is no end of them."""
    context_per_arm: bool = False
    """Each arm has its own context, so x has one row per arm."""
    sigma: float = 0.0
    pooled: bool = False
    """The agent is told that the arms share one parameter."""
    specialised: bool = True
    """The loop is compiled for this very dimension. That changes its speed, and no result."""

    def __post_init__(self) -> None:
        self.log_union: float
        self.volume_per_pull: float
        # A frozen setting holds these as numbers, so the loop does not recompute them.
        object.__setattr__(self, "log_union", math.log(self.arms / self.delta))
        object.__setattr__(self, "volume_per_pull", self.L**2 / (self.dim * self.lam))

    def per_arm(self, initial: ArrayLike) -> NDArray[Any]:
        """One copy for each arm. If they are pooled, all the copies are the same memory."""
        copies = np.array([initial] * (1 if self.pooled else self.arms))
        if not self.pooled:
            return copies
        return as_strided(copies, (self.arms, *copies.shape[1:]), (0, *copies.strides[1:]))

    def log_term(self, pulls: float, q: float = 2.0) -> float:
        """What is under the root in the confidence radii of Algorithms 2 and 3."""
        # In plain Python, a NumPy integer times a float takes three times as long as the rest.
        growth = math.log(1 + float(pulls) * self.volume_per_pull)
        return q * self.log_union + self.dim * growth

    def omega(self, pulls: float) -> float:
        """LinUCB's confidence radius after so many pulls (Algorithm 2)."""
        return math.sqrt(self.lam) * self.S + self.R * math.sqrt(self.log_term(pulls))


@with_methods
class Mix(NamedTuple):
    """A distribution over at most two arms."""

    first: int
    probability: float
    second: int

    def draw(self, coin: float, arms: int) -> int:
        """Invert the distribution function, in arm order; -1 if this is no distribution."""
        if not (0 <= self.probability <= 1 and 0 <= self.first < arms and 0 <= self.second < arms):
            return -1
        if self.first < self.second:
            return self.first if coin < self.probability else self.second
        return self.second if coin < 1 - self.probability else self.first

    def add_to(self, probabilities: Array) -> None:
        probabilities[self.first] += self.probability
        probabilities[self.second] += 1 - self.probability


@inline
def mix(first: int, probability: float, second: int) -> Mix:
    """Play `first` with this probability and `second` otherwise. Compiled code can return it."""
    return Mix(first + 0, probability + 0.0, second + 0)


class _Part(Freezable):
    compiled: ClassVar[bool] = False
    """Set it in the class itself, as it is not inherited, to have numba compile the methods."""

    def start(self, setting: Setting) -> None:
        """Called once per run, in plain Python, on a fresh copy of the object."""
        self.setting = setting


class _Estimating(_Part):
    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        """Optional: the current estimate of x.theta_arm, and the half-width around it."""
        return math.nan, math.nan

    def norm(self, x: Array, arm: int) -> float:
        """Optional: sqrt(x' V^-1 x) for the arm's design matrix V."""
        return math.nan


class Attack(_Estimating):
    """Sits between the agent and the environment. Rounds count from 1, and arms from 0."""

    white_box: ClassVar[bool] = False

    def shown_context(self, t: int, x: Array) -> Array:
        """The context that the agent is shown. The reward is still that of the true one."""
        return x

    def would_pull(self, t: int, x: Array) -> int:
        """The arm that the agent would pull in this round if it were shown x."""
        raise TypeError("only an attack with white_box = True can ask what the agent would pull")

    def act(self, t: int, x: Array, arm: int) -> int | Mapping[int, float] | Mix:
        """The arm to play when the agent pulls `arm`, or a distribution over arms."""
        return arm

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        """The reward that the agent is shown."""
        return reward

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        """Learn from the true reward of the arm that was played."""


class Agent(_Estimating):
    """The learner. It is told neither theta nor the arm that was really played."""

    def choose(self, t: int, x: Array) -> int:
        raise NotImplementedError("an agent needs a method choose(t, x)")

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        """Learn from the reward shown for the arm that was pulled."""

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        """Optional: the algorithm may pull any arm for which this is highest. It changes no state.

        Like `compiled`, it counts only in the class that defines it. See docs/logs.md.
        """
        return math.nan


class Adversary(_Part):
    """Picks the means of the smoothed environment's contexts. It knows theta."""

    def place(self, t: int, estimates: Array, means: Array) -> None:
        """Write into `means`, which keeps its last values. Both arrays have a row per arm."""

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        """Learn from the round."""


@dataclass(frozen=True)
class Instance:
    """The problem of one run. `theta` has a row per arm, or is one vector for all `arms`."""

    theta: Any
    largest_context: float
    """A bound on the norm of any context."""
    _: KW_ONLY
    arms: int | None = None
    target: int | None = None
    context_per_arm: bool = False
    """It goes without saying where theta is shared."""
    scores: tuple[float, float] | None = None
    """The least and the greatest x.theta, if known. Bernoulli rewards need them."""
    distinct_contexts: int = 0
    """Their number, if they are finitely many and the arms share them."""


class Environment(_Part):
    """Draws the instance and the contexts. A reward's mean is the link of x.theta."""

    def draw_instance(self, rng: np.random.Generator) -> Instance:
        """Called once per run, before `start`."""
        raise NotImplementedError

    def draw_contexts(self, rng: np.random.Generator, done: int, rounds: int) -> Array:
        """The contexts of the rounds after `done`. It may not matter how rounds are grouped."""
        raise NotImplementedError

    def adapt(self, t: int, x: Array) -> Array:
        """Optional: the round's context, given what was drawn for it and the past."""
        return x

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        """Optional: learn from the round."""

    def facts(self) -> Mapping[str, float]:
        """Optional: what hypotheses may rely on, by name. It is called after `start`."""
        return {}


Part = Agent | Attack | Adversary | Environment


def implements(part: Part, method: str) -> bool:
    """Whether the method is one of the part's contract, and the part has its own version."""
    base = next(base for base in get_args(Part) if isinstance(part, base))
    return hasattr(base, method) and getattr(type(part), method) is not getattr(base, method)
