"""Lets the compiled loop call a plug-in written in plain Python.

The loop holds a stand-in, which copies the context out and calls the bridge. That calls the part,
and checks what it returns.
"""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from boundcheck.sim.jit.methods import handling_new_arrays, inline, with_methods
from boundcheck.sim.jit.primitives import call_python
from boundcheck.sim.jit.records import Freezable, Record
from boundcheck.sim.parts import Array, Mix, Setting, implements

_REALS = float, numbers.Real  # a union would be built anew for each test
_SPREAD = -1.0  # act's answer when the distribution is in the stand-in's `probabilities`


class InvalidAnswer(Exception):
    """A plug-in returned something that the contract does not allow."""


@with_methods
class _Action(NamedTuple):
    """One sure arm, or _SPREAD and each arm's probability."""

    answer: float
    probabilities: Array

    def draw(self, coin: float, arms: int) -> int:
        if self.answer != _SPREAD:
            return int(self.answer)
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

    def __init__(self, setting: Setting) -> None:
        self.calls: Any = None
        """For each method, the `id` of the bridge's function, or 0 if the part has none."""
        self.waiting = np.zeros(2, np.int64)
        """The call that has not returned, if any, and its first argument."""
        self.probabilities, self.width = np.zeros(setting.arms), np.zeros(1)
        self.means = np.zeros((setting.arms, setting.dim))
        self.x = np.zeros(self.means.shape if setting.context_per_arm else setting.dim)

    def ask(self, call: int, x: Array, arguments: Any, otherwise: float) -> float:
        if not call:
            return otherwise
        _copy(x, self.x)
        self.waiting[0], self.waiting[1] = call, arguments[0]
        answer: float = call_python(call, arguments)
        self.waiting[0] = 0
        return answer

    def act(self, t: int, x: Array, arm: int) -> _Action:
        return _Action(self.ask(self.calls.act, x, (t, arm), float(arm)), self.probabilities)

    def reward(self, t: int, x: Array, arm: int, played: int, reward: float) -> float:
        return self.ask(self.calls.reward, x, (t, arm, played, reward), reward)

    def observe(self, t: int, x: Array, arm: int, played: int, reward: float) -> None:
        self.ask(self.calls.observe, x, (t, arm, played, reward), 0.0)

    def choose(self, t: int, x: Array) -> int:
        return int(self.ask(self.calls.choose, x, (t,), -1.0))

    def learn(self, t: int, x: Array, arm: int, reward: float) -> None:
        self.ask(self.calls.learn, x, (t, arm, reward), 0.0)

    def pull_index(self, t: int, x: Array, arm: int) -> float:
        return self.ask(self.calls.pull_index, x, (t, arm), math.nan)

    def interval(self, x: Array, arm: int) -> tuple[float, float]:
        return self.ask(self.calls.interval, x, (arm,), math.nan), self.width[0]

    def norm(self, x: Array, arm: int) -> float:
        return self.ask(self.calls.norm, x, (arm,), math.nan)

    @handling_new_arrays
    def shown_context(self, t: int, x: Array) -> Array:
        self.ask(self.calls.shown_context, x, (t,), 0.0)
        return self.x

    @handling_new_arrays
    def adapt(self, t: int, x: Array) -> Array:
        _copy(x, self.x)
        self.ask(self.calls.adapt, x, (t,), 0.0)
        return self.x

    def place(self, t: int, estimates: Array, means: Array) -> None:
        _copy(means, self.means)
        self.ask(self.calls.place, estimates, (t,), 0.0)
        _copy(self.means, means)


@inline
def _copy(source: Array, copy: Array) -> None:
    for entry in range(source.size):
        copy.flat[entry] = source.flat[entry]


class Bridge:
    """The Python side: calls the part and checks what it returns."""

    def __init__(self, part: Any) -> None:
        self.stand_in, self._arms = StandIn(part.setting), part.setting.arms
        x, means = self.stand_in.x.copy, self.stand_in.means
        self._calls: dict[str, Callable[..., object]] = {
            "act": lambda t, arm: self._action(part.act(t, x(), arm)) + 0.0,
            "reward": lambda t, arm, played, r: _finite(part.reward(t, x(), arm, played, r)),
            "observe": lambda t, arm, played, reward: part.observe(t, x(), arm, played, reward),
            "choose": lambda t: self._arm(part.choose(t, x())) + 0.0,
            "learn": lambda t, arm, reward: part.learn(t, x(), arm, reward),
            "pull_index": lambda t, arm: float(part.pull_index(t, x(), arm)),
            "interval": lambda arm: self._interval(part.interval(x(), arm)),
            "norm": lambda arm: _size(part.norm(x(), arm)),
            "shown_context": lambda t: self._take_context(part.shown_context(t, x())),
            "adapt": lambda t: self._take_context(part.adapt(t, x())),
            "place": lambda t: _nothing(part.place(t, x(), means)),
        }
        own = {name: id(call) * implements(part, name) for name, call in self._calls.items()}
        self.stand_in.calls = Record(StandIn, own)
        # Python reads and writes single entries faster through a memoryview.
        self._probabilities: Any = self.stand_in.probabilities.data
        self._zeros = np.zeros(self._arms).data

    def failed_call(self) -> tuple[str, int | None] | None:
        """The method that raised an exception, if one did, and the round if it was told that."""
        call, t = self.stand_in.waiting.tolist()
        name = {id(each): name for name, each in self._calls.items()}.get(call)
        return (name, None if name in ("interval", "norm") else t) if name else None

    def _arm(self, arm: Any) -> int:
        if type(arm) is int and 0 <= arm < self._arms:
            return arm
        if not isinstance(arm, int | np.integer) or isinstance(arm, bool):
            raise InvalidAnswer(f"returned {arm!r} for an arm, which must be an integer")
        if not 0 <= arm < self._arms:
            raise InvalidAnswer(f"returned arm {arm}, but arms run from 0 to {self._arms - 1}")
        return int(arm)

    def _action(self, action: Any) -> float:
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
        elif type(action) is not int and isinstance(action, Mapping):  # the first is quick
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

    def _take_context(self, context: Any) -> None:
        if np.shape(context) != self.stand_in.x.shape:
            wanted = f"a context of shape {self.stand_in.x.shape}"
            raise InvalidAnswer(f"returned {context!r:.60}, not {wanted}")
        self.stand_in.x[:] = context

    def _interval(self, interval: Any) -> float:
        if not (isinstance(interval, tuple | list) and len(interval) == 2):
            raise InvalidAnswer(f"returned {interval!r}, not (estimate, half-width)")
        self.stand_in.width[0] = _size(interval[1])
        return _finite(interval[0])


def _nothing(value: Any) -> None:
    if value is not None:
        raise InvalidAnswer("returned a value; write into the array, as in means[:] = ...")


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
