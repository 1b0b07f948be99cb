"""The gate for greedy: its links and bounds, over dimensions, arms, sigmas and adversaries."""

import numpy as np
from gate import run_gate
from hypothesis import assume
from hypothesis import strategies as st

from boundcheck import bound
from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.testing import smoothed_scenarios

LINKS = {name for name in CLAIMS if name.startswith("greedy.link")}
MULTI_ONLY = {name for name in LINKS if name.endswith(".multi")} | {"greedy.link.pull-odds"}


def test_the_links_hold_with_one_shared_parameter():
    shares = run_gate(smoothed_scenarios(shared=st.just(True), horizon=40_000))
    assert min(shares.get(name, 0) for name in LINKS - MULTI_ONLY) >= 0.05, shares
    assert shares["greedy.link.error"] > 0.9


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
    shares = run_gate(just_warm_enough())
    assert min(shares.get(name, 0) for name in MULTI_ONLY | {"greedy.warm-start"}) > 0.5, shares
    assert shares["greedy.regret.multi"] > 0.2
