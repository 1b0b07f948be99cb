"""Generated formulas agree with mpmath at high precision, or are refused.

The reference is Python's own evaluation of the same text on mpmath's numbers, so it shares neither
the parser nor sympy with the product.
"""

import math
import re
from collections import Counter
from fractions import Fraction

import mpmath as mp
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck import InputError, bound
from boundcheck.catalogue.conjectures import claims_of
from boundcheck.claims.core import CORE
from boundcheck.scenarios.schema import Conjecture

MANY = settings(max_examples=5 * settings().max_examples)  # nothing is simulated
# Between the two horizons a wrong sqrt(log(T)) moves the ratio's logarithm by 0.69. Terms that are
# smaller by only log(log(T)) still move it by up to about 0.4.
DRIFT = 0.5
SMOOTH = ["log", "ln", "log2", "log10", "exp", "sqrt", "sin", "cos", "atan", "sinh", "tanh"]
SMOOTH += ["asinh", "erf", "abs"]
NUMBERS = ["0", "1", "2", "3", "7", "10", "1000", "0.5", "0.1", "0.07", "0.99", "2.5", "1e-3", "pi"]
EXPONENTS = ["2", "3", "-1", "-2", "0.5", "-0.5", "1.5", "(1/3)"]
VALUES = st.fixed_dictionaries(
    {
        "T": st.sampled_from(["1", "7", "64", "300", "1000", "1000000"]),
        "K": st.sampled_from(["2", "3", "10"]),
        "L": st.sampled_from(["0.3", "1", "12.5"]),
        "delta": st.sampled_from(["0.1", "0.05", "1e-9"]),
    }
)


def formulas(leaves, functions, operators=("+", "-", "*", "/")):
    def longer(parts):
        return st.one_of(
            st.builds("({} {} {})".format, parts, st.sampled_from(operators), parts),
            st.builds("{}({})".format, st.sampled_from(functions), parts),
            st.builds("({})**{}".format, parts, st.sampled_from(EXPONENTS)),
            st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
            st.builds("(-{})".format, parts),
        )

    return longer(st.recursive(leaves, longer, max_leaves=5))


def described(text, values):
    conjecture = Conjecture(id="generated", statement=f"cost <= {text}", failure="0")
    return bound(
        *claims_of([conjecture], CORE), {name: float(value) for name, value in values.items()}
    )


class NoReference(Exception):
    """The text has no real value that the reference can compute."""


def reference(text, values, digits=60, nudge=lambda x: x, largest=1e300):
    """Its value. `nudge` is applied to every number on the way, as rounding would be."""

    def checked(x):
        if not isinstance(x, mp.mpf) or not (x == 0 or 1 / largest < abs(x) < largest):
            raise NoReference
        return Number(nudge(x))

    def lifted(function):
        return lambda *arguments: checked(function(*(each.value for each in arguments)))

    def whole(direction):
        def rounded(x):
            is_whole = abs(x.value - mp.nint(x.value)) <= 1000 * mp.eps * abs(x.value)
            return Number(mp.nint(x.value) if is_whole else direction(x.value))

        return rounded

    def power(base, exponent):
        if abs(exponent) > 1e6:
            raise NoReference
        return base**exponent

    def wave(function):
        def within_reach(x):
            if abs(x) > 1e10:  # a nudge would move it by whole periods
                raise NoReference
            return function(x)

        return within_reach

    class Number:
        def __init__(self, value):
            self.value = value

        __add__, __sub__ = lifted(lambda a, b: a + b), lifted(lambda a, b: a - b)
        __mul__, __truediv__ = lifted(lambda a, b: a * b), lifted(lambda a, b: a / b)
        __neg__, __pow__ = lifted(lambda a: -a), lifted(power)

    def number(digits):
        # A small whole number is exact in floats too, and an exponent must stay whole.
        value = mp.mpf(digits)
        return Number(value) if mp.isint(value) else checked(value)

    with mp.workdps(digits):
        functions = {name: getattr(mp, name, None) for name in SMOOTH}
        functions |= {"log2": lambda x: mp.log(x, 2), "abs": abs, "min": min, "max": max}
        functions |= {"sin": wave(mp.sin), "cos": wave(mp.cos)}
        names = {name: lifted(function) for name, function in functions.items()}
        names |= {"floor": whole(mp.floor), "ceil": whole(mp.ceil), "number": number}
        names |= {name: number(value) for name, value in values.items()} | {"pi": checked(+mp.pi)}
        source = re.sub(r"(?<!\w)\d[\d.]*(e-?\d+)?", r"number('\g<0>')", text)
        try:
            return eval(source, names).value
        except (ZeroDivisionError, OverflowError):
            raise NoReference from None


def sensitivity(text, values, exact):
    """The sum of what the value moves by when each number in turn is off by 1 part in 10^13."""

    def moved(step, factor):
        seen = []

        def nudge(x):
            seen.append(x)
            return x * factor if len(seen) == step else x

        return reference(text, values, nudge=nudge), len(seen)

    steps = moved(0, 1)[1]
    return sum(
        max(abs(moved(step, 1 + off)[0] - exact) for off in (1e-13, -1e-13))
        for step in range(1, steps + 1)
    )


def test_a_formula_has_its_value_or_is_refused():
    seen = Counter()
    leaves = st.sampled_from(["T", "K", "L", "delta"]) | st.sampled_from(NUMBERS)

    @MANY
    @given(formulas(leaves, [*SMOOTH, "floor", "ceil"], ("+", "-", "*", "/", "**")), VALUES)
    def agrees(text, values):
        try:
            described(text, {"K": values["K"]})  # with symbols left in, it must not crash either
            value = described(text, values).value
        except InputError:
            value = None
        try:
            exact = reference(text, values)
            tolerance = sensitivity(text, values, exact) + 1e-14 * abs(exact) + 1e-30
        except NoReference:
            return
        seen["real"] += 1
        if value is not None:
            assert abs(value - exact) <= tolerance
            seen["sharp"] += tolerance <= 1e-9 * max(abs(exact), 1)

    agrees()
    assert seen["sharp"] >= 0.8 * seen["real"] >= 0.4 * MANY.max_examples


@st.composite
def whole_in_disguise(draw):
    """A formula, a horizon at which its value is a whole number, and that number."""
    n, k = draw(st.integers(1, 9)), draw(st.integers(2, 12))
    shift, percent = draw(st.integers(0, 10**4)), draw(st.integers(1, 99))
    return draw(
        st.sampled_from(
            [
                ("log10(T)", 10**n, n),
                ("log2(T)", 2 ** (n + k), n + k),
                (f"log(T)/log({k})", k**n, n),
                (f"log(T, {k})", k**n, n),
                (f"log10({10**n})", 1, n),
                (f"T**(1/{n})", k**n, k),
                (f"(T - {shift})/{k}", shift + k * n, n),
                (f"({shift} - T)/{k}", shift + k * n, -n),
                (f"(T - {shift + 1})/{k}", shift + 1, 0),
                (f"{percent / 100}*T", 100 * n, percent * n),
                (f"{percent / 100}*{100 * n}", 1, percent * n),
                (f"(1 - {percent / 100})*T", 100 * n, (100 - percent) * n),
                (f"T/{percent / 100}", percent * n, 100 * n),
                (f"sqrt(T/{k})*sqrt({k})", n**2, n),
                (f"exp(log(T + 1) - log({k}))", k * n - 1, n),
            ]
        )
    )


@MANY
@given(whole_in_disguise(), st.sampled_from(["0", "1e-7", "-1e-7", "1e-9", "-1e-9", "0.5"]))
def test_floor_and_ceil_are_exact_at_and_beside_a_whole_number(disguise, offset):
    text, horizon, whole = disguise
    assert abs(reference(text, {"T": horizon}) - whole) < 1e-50
    for name, direction in (("floor", math.floor), ("ceil", math.ceil)):
        found = described(f"{name}({text} + {offset})", {"T": horizon}).value
        assert found == direction(whole + Fraction(offset))


def size_over_order(text, values, growth, digits):
    """log |formula / stated order|, at T = 10^digits."""
    with mp.workdps(15 * digits):
        horizon = mp.mpf(10) ** digits
    value, rougher = (
        reference(text, values | {"T": horizon}, share * digits, largest=mp.mpf("1e999999"))
        for share in (16, 15)
    )
    if abs(value - rougher) > 1e-6 * abs(value) or not rougher:
        value = 0  # all that is left of log(T*(1/T)) is the reference's own rounding
    sizes = {"T": horizon, "log(T)": mp.log(horizon), "log(log(T))": mp.log(mp.log(horizon))}
    excess = mp.log(abs(value))
    for factor in growth[2:-1].removeprefix("1").split():
        name, _, exponent = factor.partition("^")
        exponent = Fraction(exponent or 1).limit_denominator(2000)
        excess -= mp.log(sizes[name]) * exponent.numerator / exponent.denominator
    return excess


def drift(text, values, growth, digits):
    """How much that changes from T = 10^digits to its fourth power; None if the formula is 0."""
    near, far = (size_over_order(text, values, growth, n) for n in (digits, 4 * digits))
    return None if far == -mp.inf else far - near


def test_a_stated_growth_is_the_growth_at_huge_horizons():
    seen = Counter()
    leaves = st.sampled_from(["T", "T", "log(T)", "(1/T)", "K", "delta", "1", "2", "3", "0.5"])

    @MANY
    @given(formulas(leaves, ["log", "sqrt", "abs", "floor", "ceil"]), st.sampled_from(["2", "5"]))
    def agrees(text, arms):
        values = {"K": arms, "delta": "0.4"}
        try:
            growth = described(text, {}).growth
            moved = drift(text, values, growth or "O(1)", 30)
            if growth and moved and abs(moved) > DRIFT:  # min(log(T), 100) settles late
                moved = drift(text, values, growth, 500)
        except (InputError, NoReference):
            return
        seen["real"] += 1
        if growth is None:
            return
        seen["answered"] += 1
        if re.search("K|delta", text):  # a coefficient such as K - 2 may vanish: O is then loose
            assert moved is None or moved < DRIFT
        elif moved is None:
            assert growth == "O(1)"
        else:
            assert abs(moved) < DRIFT

    agrees()
    assert seen["answered"] >= 0.7 * seen["real"] >= 0.35 * MANY.max_examples
