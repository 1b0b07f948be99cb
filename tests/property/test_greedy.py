"""The gate for greedy: its links and bounds, over dimensions, arms, sigmas and adversaries."""

import numpy as np
import pytest
from cases import CLAIMS
from hypothesis import assume, settings
from hypothesis import strategies as st

from boundcheck import bound
from boundcheck.testing import assert_never_violated, smoothed_scenarios

LINKS = {name for name in CLAIMS if name.startswith("greedy.link")}
MULTI_ONLY = {name for name in LINKS if name.endswith(".multi")} | {"greedy.link.pull-odds"}
LATE = {"greedy.link.eigenvalue", "greedy.link.eigenvalue.general"}


def test_the_links_hold_with_one_shared_parameter():
    shares = assert_never_violated(smoothed_scenarios(shared=st.just(True)))
    assert min(shares.get(name, 0) for name in LINKS - MULTI_ONLY - LATE) >= 0.1, shares
    assert shares["greedy.link.error"] > 0.5


@pytest.mark.parametrize("cut", [{}, {"truncate": 3.0}])
def test_the_least_eigenvalue_grows_once_the_burn_in_is_over(cut):
    def diverse(scenario):
        environment = {k: v for k, v in scenario["environment"].items() if k != "truncate"}
        environment |= {"sigma": max(0.3, environment["sigma"]), **cut}
        return scenario | {"environment": environment}

    strategy = smoothed_scenarios(dim=st.integers(1, 2), shared=st.just(True), horizon=100_000)
    claim = "greedy.link.eigenvalue" + ".general" * bool(cut)
    assert (
        assert_never_violated(strategy.map(diverse), claim, examples=settings().max_examples // 4)[
            claim
        ]
        >= 0.5
    )


@st.composite
def just_warm_enough(draw):
    scenario = draw(smoothed_scenarios(dim=st.integers(1, 2), shared=st.just(False)))
    environment = scenario["environment"]
    environment.pop("truncate", None)
    environment["noise"] /= 10
    theta = np.array(environment["theta"])
    values = {"K": len(theta), "d": theta.shape[1], "b": np.linalg.norm(theta, axis=1).min()}
    values |= {"sigma": environment["sigma"], "s": environment["noise"], "T": scenario["horizon"]}
    least = bound("greedy.warm-start", values, delta=scenario["agent"]["delta"]).value
    assume(least < 300_000)
    scenario["agent"]["warm_start"] = int(least)
    return scenario


def test_the_links_hold_after_the_least_warm_start():
    shares = assert_never_violated(just_warm_enough())
    assert min(shares.get(name, 0) for name in MULTI_ONLY | {"greedy.warm-start"}) > 0.5, shares
    assert shares["greedy.regret.multi"] > 0.2
