"""With `compiled = True`, a plug-in gives plain Python's result or an error."""

import math

import numpy as np
import pytest
from cases import scenario

from boundcheck import Agent, Environment, Instance, LinUCB, RunError, simulate
from boundcheck.sim.jit.compiler import compiled
from boundcheck.sim.jit.records import Freezable, freeze


class Sums(Freezable):
    """Each method is one way of computing, from an integer."""

    def __init__(self):
        self.counts, self.values = np.array([0, 2, 3]), np.array([0.0, 2.0, math.nan])
        self.small, self.pair, self.word = np.float32(0.5), (1, 2.5), "wide"

    @property
    def total(self):
        return self.counts[0] + self.counts[1]

    def powers(self, n):
        return math.log(float(n**4)) + pow(n, 2)

    def inverse(self, n):
        return n**-1

    def product(self, n):
        product = n
        product *= n * n
        return product + product - (-product)

    def shifts(self, n):
        return (1 << n) + (256 >> n)

    def ratios(self, n):
        return 1 / n + 7 // (n - 1) + 7.0 % (n - 2)

    def domains(self, n):
        return math.log(n) + math.sqrt(5 - n) + math.exp(200.0 * n) + (n - 2.0) ** 0.5

    def whole(self, n):
        self.counts[0] = self.values[n]
        return int(1e10**n) + math.floor(self.values[n])

    def entries(self, n):
        """NumPy divides by zero, which is how many agents try each arm first."""
        mean = self.values[1] / self.counts[n]
        return np.sqrt(math.log(2) / self.values[n]) + mean * 2 / n

    def extremes(self, n):
        return max(self.values[n], 1.0), max(1.0, self.values[n]), min(1.0, self.values[n])

    def unassigned(self, n):
        for arm in range(n):
            if self.values[arm] > 1:
                best = arm
        return best

    def changed(self, n):
        self.counts[0] += n
        return self.total

    def attributes(self, n):
        return self.small + self.pair[1] * self.pair[0] + (self.word == "wide") + (self.word == "")

    def rounding(self, n):
        return 0.1 * n - 1.0

    def chosen(self, n):
        return self.values[np.array([0, n])].sum()

    def truths(self, n):
        return (self.values[1] > n) + (self.counts[1] > n)

    def inverted(self, n):
        return ~(n > 0)

    def inverses(self, n):
        return (self.counts**-1).sum()

    def caught(self, n):
        try:
            return n**4
        except Exception:
            return 0

    def flat(self, n):
        return self.values.flat[n]


def both(method):
    """The method in plain Python, and compiled."""
    caller = eval(f"lambda part, n: part.{method}(n)", globals())
    return lambda n: caller(Sums(), n), lambda n: compiled(caller)(freeze(Sums()), n)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("method", "agreeing", "refused"),
    [
        ("powers", [1, 55_108], {55_109: "64 bits", 100_000: "64 bits"}),
        ("inverse", [], {2: "negative power"}),
        ("product", [-5, 10**6], {2 * 10**6: "64 bits", -(10**7): "64 bits"}),
        ("shifts", [0, 62], {63: "64 bits", 64: "places", -1: "places"}),
        ("ratios", [-3, 5], dict.fromkeys([0, 1, 2], "division by zero")),
        ("domains", [2, 3], dict.fromkeys([0, 1, 4, 6], "domain or range")),
        ("whole", [0, 1], {2: "64 bits"}),
        ("entries", [0, 1, 2, -1], {3: "out of bounds", -4: "out of bounds"}),
        ("extremes", [0, 1, 2], {}),
        ("unassigned", [2, 3], {1: "best has no value yet"}),
        ("changed", [0, 5], {}),
        ("attributes", [0], {}),
        ("rounding", [10], {}),
        ("chosen", [1, -2], {3: "out of bounds"}),
        ("truths", [], {0: "True"}),
        ("inverted", [], {1: "not"}),
        ("inverses", [], {1: "exponent"}),
        ("caught", [], {100_000: "try"}),
        ("flat", [], {9: "flat"}),
    ],
)
def test_a_method_gives_pythons_result_or_an_error(method, agreeing, refused):
    plain, fast = both(method)
    for n in agreeing:
        np.testing.assert_equal(fast(n), plain(n))
    for n, message in refused.items():
        with pytest.raises(Exception, match=message):
            fast(n)


def test_an_integer_that_would_wrap_stops_the_run_and_names_the_line():
    class Wraps(Agent):
        compiled = True

        def choose(self, t, x):
            return int(math.log(float(t**8)) > 0)

    line = Wraps.choose.__code__.co_firstlineno + 1
    with pytest.raises(RunError, match=rf"(?s)Wraps, run 0, round 235: .*line {line}.*64 bits"):
        simulate(scenario(horizon=300), agent=Wraps)


def test_an_inherited_method_checks_the_arm_that_it_is_given():
    class Strays(LinUCB):
        compiled = True

        def choose(self, t, x):
            return int(self.radius(self.setting.arms) > 0)

    with pytest.raises(RunError, match="round 1: raised IndexError"):
        simulate(scenario(), agent=Strays)


def test_a_number_that_python_changes_is_not_read_as_it_was():
    class Drifts(Environment):
        compiled = True
        size = 1.0

        def draw_instance(self, rng):
            return Instance([[0.2], [0.8]], 1.0)

        def draw_contexts(self, rng, done, rounds):
            self.size = 0.5
            return np.ones((rounds, 1))

        def adapt(self, t, x):
            return self.size * x

    with pytest.raises(RunError, match=r"(?s)Drifts\.draw_contexts.*entries of arrays"):
        simulate(scenario(), environment=Drifts)
