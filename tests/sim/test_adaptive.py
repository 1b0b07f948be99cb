"""Contexts that adapt are those that a plain ridge regression on the past would pick."""

import numpy as np
import pytest
from cases import THREE_CONTEXTS, parameters_of, scenario, traced

from boundcheck import InputError, simulate
from boundcheck.catalogue.preparing import prepare

VECTORS = [[1.0, 0.1], [0.2, 0.9], [-0.5, 0.6], [0.3, -0.35], [0.65, 0.7]]
ARMS = {"kind": "linear", "theta": [0.8, 0.4], "contexts": VECTORS, "arms": 2, "noise": 0.3}
CONTEXTS = THREE_CONTEXTS | {"contexts": VECTORS}
SIGNS = {"overestimated": 1, "underestimated": -1}


def doubts(rule, gram, moment, theta):
    rows, inverse = np.array(VECTORS), np.linalg.inv(gram)
    norms = np.sqrt(np.einsum("nd,de,ne->n", rows, inverse, rows))
    return norms if rule == "widest" else SIGNS[rule] * rows @ (inverse @ moment - theta) / norms


@pytest.mark.parametrize("rule", ["widest", *SIGNS])
def test_the_one_context_is_the_most_doubtful_for_any_arm(rule):
    run, trace = traced(scenario(CONTEXTS | {"adapt": rule}, "none", horizon=100))
    grams, moments = np.stack([np.eye(2)] * 3), np.zeros((3, 2))
    for x, arm, reward in zip(trace["contexts"], trace["arm"], trace["reward"], strict=True):
        each = np.max(
            [doubts(rule, *fit) for fit in zip(grams, moments, run.theta, strict=True)], 0
        )
        assert each[VECTORS.index(x.tolist())] == pytest.approx(each.max())
        grams[arm] += np.outer(x, x)
        moments[arm] += reward * x


@pytest.mark.parametrize("rule", ["widest", *SIGNS])
def test_the_arms_on_offer_are_the_most_doubtful(rule):
    run, trace = traced(scenario(ARMS | {"adapt": rule}, "none", horizon=100))
    gram, moment = np.eye(2), np.zeros(2)
    for x, arm, reward in zip(trace["contexts"], trace["arm"], trace["reward"], strict=True):
        each = doubts(rule, gram, moment, run.theta[0])
        offered = [each[VECTORS.index(vector.tolist())] for vector in x]
        assert offered == pytest.approx(sorted(each, reverse=True)[:2])
        gram += np.outer(x[arm], x[arm])
        moment += reward * x[arm]


@pytest.mark.parametrize("environment", [CONTEXTS, ARMS])
def test_the_costliest_contexts_cost_more_than_drawn_ones(environment):
    def regret(**keys):
        runs = simulate(scenario(environment | keys, "none", runs=10), jobs=1).runs
        return np.mean([run.regret for run in runs])

    assert regret(adapt="costliest") > regret()


@pytest.mark.parametrize("environment", [CONTEXTS, ARMS])
def test_only_the_fact_of_independence_changes(environment):
    drawn, adapting = (
        parameters_of(prepare(scenario(environment | keys, "none")))
        for keys in ({}, {"adapt": "widest"})
    )
    assert adapting == pytest.approx(drawn | {"iid_contexts": 0}, nan_ok=True)
    assert drawn["iid_contexts"] == 1


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        (CONTEXTS | {"weights": [1] * 5, "adapt": "widest"}, "remove weights"),
        ({"kind": "linear", "theta": [1.0], "arms": 2, "adapt": "widest"}, "give them as contexts"),
        (CONTEXTS | {"adapt": "wide"}, "widest"),
    ],
)
def test_what_cannot_adapt_is_refused(environment, cause):
    with pytest.raises(InputError, match=cause):
        simulate(scenario(environment))
