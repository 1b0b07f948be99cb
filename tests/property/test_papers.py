"""The gate that any paper gets: on instances from its search space, nothing is violated."""

import pytest
from cases import ROOT
from hypothesis import settings

from boundcheck.testing import assert_never_violated


@pytest.mark.parametrize(
    ("paper", "fewest_informative"),
    [
        pytest.param("poisoning", 30, marks=pytest.mark.long),  # it compiles for every knob
        ("greedy", 10),
        ("oful", 30),
        ("ucb1", 8),
        ("attacks", 28),
        ("cwoful", 15),
        (ROOT / "examples/fixed_radius.py", 3),
    ],
    ids=["poisoning", "greedy", "oful", "ucb1", "attacks", "cwoful", "example"],
)
def test_nothing_is_violated(paper, fewest_informative):
    shares = assert_never_violated(papers=paper, examples=settings().max_examples // 2)
    assert len(shares) >= fewest_informative, shares
