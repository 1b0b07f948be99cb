"""Strategies that the papers' gates share."""

import numpy as np
from cases import CLAIMS, parameters_of
from hypothesis import assume
from hypothesis import strategies as st

from boundcheck.catalogue.preparing import prepare
from boundcheck.claims.summary import informative_horizons


def with_a_weak_target(scenario):
    """It keeps the agent exploring. One more arm, as strong as the target was, keeps S."""
    environment = scenario["environment"]
    theta = np.array(environment["theta"])
    strong = theta[environment["target"]]
    return scenario | {"environment": environment | {"theta": [*theta / 50, strong]}}


@st.composite
def past_the_first_informative_horizon(draw, strategy, claim, longest):
    scenario = draw(strategy)
    parameters = parameters_of(prepare(scenario), 0)
    first, _ = informative_horizons(CLAIMS[claim], parameters)
    assume(parameters["K"] * parameters["J"] <= first < longest)
    return scenario | {"horizon": int(first * draw(st.floats(1.01, 2)))}
