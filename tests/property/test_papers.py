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
        (ROOT / "examples/oful", 7),
    ],
    ids=["poisoning", "greedy", "oful"],
)
def test_nothing_is_violated(paper, fewest_informative):
    shares = assert_never_violated(papers=paper, examples=settings().max_examples // 2)
    assert len(shares) >= fewest_informative, shares
