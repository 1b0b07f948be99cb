"""Lets the compiled loop call a plug-in written in plain Python.

The loop holds a stand-in, which copies the context out and calls back through C. An exception
cannot cross C, so it is stored, and from then on the stand-in answers NaN, which stops the loop.
"""

import ctypes
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from boundcheck.sim.jit.compiler import (
    Freezable,
    call_address,
    handling_new_arrays,
    inline,
    with_methods,
)
from boundcheck.sim.parts import Array, Mix, Part, Setting, implements

_METHODS = (
    "act",
    "reward",
    "observe",
    "choose",
    "learn",
    "interval",
    "norm",
    "place",
    "shown_context",
    "adapt",
    "pull_index",
)
_ACT, _REWARD, _OBSERVE, _CHOOSE, _LEARN, _INTERVAL, _NORM, _PLACE, _SHOW, _ADAPT = range(10)
_PULL_INDEX = 10
_TIMED = (_OBSERVE, _LEARN, _PLACE, _ADAPT)  # also called in the warm start, where t <= 0
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 4, ctypes.c_double)
_REALS = float, numbers.Real  # a union would be built anew for each test
_SPREAD = -1  # act's answer when the distribution is in the stand-in's `probabilities`


class InvalidAnswer(Exception):
    """A plug-in returned something that the contract does not allow."""


@with_methods
class _Action(NamedTuple):
    """One sure arm, or _SPREAD and each arm's probability, or NaN after a failure."""

    answer: float
    probabilities: Array

    def draw(self, coin: float, arms: int) -> int:
        if self.answer != _SPREAD:
            return -1 if math.isnan(self.answer) else int(self.answer)
        played = 0
        for arm in range(arms):
            if self.probabilities[arm] > 0 and coin >= 0:
                played = arm
                coin -= self.probabilities[arm]
        return played

    def add_to(self, totals: Array) -> None:
        for arm in range(len(totals)):
            totals[arm] += self.probabilities[arm] if self.answer == _SPREAD else arm == self.answer


class StandIn(Freezable):
    """Has the methods of every kind of plug-in."""

    def __init__(self, address: int, implemented: list[bool], setting: Setting) -> None:
        self.address, self.implemented = address, np.array(implemented)
        self.probabilities, self.width = np.zeros(setting.arms), np.zeros(1)
        self.means = np.zeros((setting.arms, setting.dim))
        self.x = np.zeros(self.means.shape if setting.context_per_arm else setting.dim)

    def ask(self, method: int, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        """Call the method. If the part has none of its own, `reward` is the answer."""
        if not self.implemented[method]:
            return reward
        _copy(x, self.x)
        return float(call_address(self.address, (method, t, arm, played, reward + 0.0)))

    def act(self, t: int, x: Array, arm: int) -> _Action:
        return _Action(self.ask(_ACT, t, x, arm, 0, float(arm)), self.probabilities)

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        return self.ask(_REWARD, t, x, arm, played, reward)

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        self.ask(_OBSERVE, t, x, arm, played, reward)

    def choose(self, t: int, x: Array) -> int:
        arm = self.ask(_CHOOSE, t, x, 0, 0, math.nan)
        return -1 if math.isnan(arm) else int(arm)

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.ask(_LEARN, t, x, arm, 0, reward)

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        return self.ask(_PULL_INDEX, t, x, arm, 0, math.nan)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        estimate = self.ask(_INTERVAL, 0, x, arm, 0, math.nan)
        return estimate, self.width[0]

    def norm(self, x: Array, arm: int) -> float:
        return self.ask(_NORM, 0, x, arm, 0, math.nan)

    @handling_new_arrays
    def shown_context(self, t: int, x: Array) -> Array:
        self.ask(_SHOW, t, x, 0, 0, 0.0)
        return self.x

    @handling_new_arrays
    def adapt(self, t: int, x: Array) -> Array:
        _copy(x, self.x)
        self.ask(_ADAPT, t, x, 0, 0, 0.0)
        return self.x

    def place(self, t: int, estimates: Array, means: Array) -> None:
        _copy(means, self.means)
        zero_or_nan = self.ask(_PLACE, t, estimates, 0, 0, 0.0)
        _copy(self.means, means)
        means[0, 0] += zero_or_nan


@inline
def _copy(source: Array, copy: Array) -> None:
    for entry in range(source.size):
        copy.flat[entry] = source.flat[entry]


class Bridge:
    """The Python side: calls the part and checks what it returns."""

    def __init__(self, part: Part, setting: Setting, now: Callable[[], int]) -> None:
        self._part: Any = part
        self._arms, self._now = setting.arms, now
        self.failure: tuple[BaseException, str, int] | None = None
        """The exception, the method and the round."""
        self._callback = _CALLBACK(self._call)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.stand_in = StandIn(address, [implements(part, name) for name in _METHODS], setting)
        # Python reads and writes single entries faster through a memoryview.
        self._probabilities: Any = self.stand_in.probabilities.data
        self._zeros = np.zeros(setting.arms).data

    def _call(self, method: int, t: int, arm: int, played: int, reward: float) -> float:
        if self.failure:
            return math.nan
        try:
            part, x = self._part, self.stand_in.x.copy()
            if method == _ACT:
                return self._action(part.act(t, x, arm))
            if method == _OBSERVE:
                part.observe(t, x, arm, played, reward)
            elif method == _REWARD:
                return _finite(part.reward(t, x, arm, played, reward))
            elif method == _CHOOSE:
                return self._arm(part.choose(t, x))
            elif method == _LEARN:
                part.learn(t, x, arm, reward)
            elif method == _PULL_INDEX:
                return float(part.pull_index(t, x, arm))
            elif method == _INTERVAL:
                return self._interval(part.interval(x, arm))
            elif method == _NORM:
                return _size(part.norm(x, arm))
            elif method in (_SHOW, _ADAPT):
                self.stand_in.x[:] = self._context(getattr(part, _METHODS[method])(t, x))
            elif part.place(t, x, self.stand_in.means) is None:
                return 0.0
            else:
                raise InvalidAnswer("returned a value; write into the array, as in means[:] = ...")
        except BaseException as error:  # Ctrl-C too: C would swallow it
            self.failure = (error, _METHODS[method], t if method in _TIMED else self._now())
            self.stand_in.x[:] = math.nan
        return math.nan

    def _arm(self, arm: Any) -> int:
        if type(arm) is int and 0 <= arm < self._arms:
            return arm
        if not isinstance(arm, int | np.integer) or isinstance(arm, bool):
            raise InvalidAnswer(f"returned {arm!r} for an arm, which must be an integer")
        if not 0 <= arm < self._arms:
            raise InvalidAnswer(f"returned arm {arm}, but arms run from 0 to {self._arms - 1}")
        return int(arm)

    def _action(self, action: Any) -> int:
        if isinstance(action, int):  # first, as it is the commonest and the cheapest test
            return self._arm(action)
        if isinstance(action, Mix):
            first, probability, second = action
            if probability == 1:
                return self._arm(first)
            if type(probability) is float and 0 <= probability < 1:  # nothing more to check
                self._probabilities[:] = self._zeros
                self._probabilities[self._arm(first)] = probability
                self._probabilities[self._arm(second)] += 1 - probability
                return _SPREAD
            pairs = [(first, probability), (second, 1 - probability)]
        elif isinstance(action, Mapping):
            pairs = list(action.items())
        else:
            return self._arm(action)
        probabilities, total = self._probabilities, 0.0
        probabilities[:] = self._zeros
        for arm, given in pairs:
            if (probability := _finite(given)) < -1e-12:
                raise InvalidAnswer(f"returned the negative probability {probability}")
            probabilities[self._arm(arm)] += probability
            total += probability
        if abs(total - 1) > 1e-9:
            raise InvalidAnswer(
                f"returned probabilities that sum to {total:.9g}, not 1 "
                "(an arm named twice in a dict keeps only its last; `mix` adds them)"
            )
        return _SPREAD

    def _context(self, context: Any) -> Any:
        if np.shape(context) != self.stand_in.x.shape:
            wanted = f"a context of shape {self.stand_in.x.shape}"
            raise InvalidAnswer(f"returned {context!r:.60}, not {wanted}")
        return context

    def _interval(self, interval: Any) -> float:
        if not (isinstance(interval, tuple | list) and len(interval) == 2):
            raise InvalidAnswer(f"returned {interval!r}, not (estimate, half-width)")
        self.stand_in.width[0] = _size(interval[1])
        return _finite(interval[0])


def _size(value: Any) -> float:
    """A half-width or a norm. It is infinite for an arm that has no sample yet."""
    if isinstance(value, numbers.Real) and value == math.inf:
        return math.inf
    if _finite(value) < 0:
        raise InvalidAnswer(f"returned the negative half-width or norm {value}")
    return float(value)


def _finite(value: Any) -> float:
    if not (isinstance(value, _REALS) and math.isfinite(value)):
        raise InvalidAnswer(f"returned {value!r} where a finite number is needed")
    return float(value)
