"""For your own test suite: assertions, and Hypothesis strategies for valid instances."""

from boundcheck.testing.assertions import (
    assert_attack_succeeds,
    assert_follows,
    assert_holds,
    assert_never_violated,
)
from boundcheck.testing.strategies import scenarios, smoothed_scenarios

__all__ = [
    "assert_attack_succeeds",
    "assert_follows",
    "assert_holds",
    "assert_never_violated",
    "scenarios",
    "smoothed_scenarios",
]
