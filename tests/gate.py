"""What the Hypothesis gates share."""

import re
from collections import Counter

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boundcheck import check_scenario
from boundcheck.bounds.catalogue import CLAIMS
from boundcheck.check.parameters import parameters_of
from boundcheck.claims.judging import informative_from
from boundcheck.scenarios.experiment import prepare
from boundcheck.sim.run import Run


def run_gate(strategy, claims=None, examples=None):
    """Assert that no claim is violated. Return the share of cases in which each was informative."""
    informative, cases = Counter(), []

    @settings(max_examples=examples or settings().max_examples)
    @given(strategy)
    def nothing_is_violated(scenario):
        check = check_scenario(scenario, claims, jobs=1)
        assert not any(result.violations for result in check.results), check.render(details=True)
        assert not [r.reason for r in check.results if re.search("hypothesis H[1-4G]", r.reason)]
        cases.append(scenario)
        informative.update(
            r.claim for r in check.results if r.applicable_runs and r.informative_runs
        )

    nothing_is_violated()
    return {claim: count / len(cases) for claim, count in informative.items()}


def with_a_weak_target(scenario):
    """It keeps the agent exploring. One more arm, as strong as the target was, keeps S."""
    environment = scenario["environment"]
    theta = np.array(environment["theta"])
    strong = theta[environment["target"]]
    return scenario | {"environment": environment | {"theta": [*theta / 50, strong]}}


@st.composite
def past_the_first_informative_horizon(draw, strategy, claim, longest):
    scenario = draw(strategy)
    parameters = parameters_of(Run(prepare(scenario), 0))
    first = informative_from(CLAIMS[claim], parameters, CLAIMS[claim].bound)
    assume(parameters["K"] * parameters["J"] <= first < longest)
    return scenario | {"horizon": int(first * draw(st.floats(1.01, 2)))}
