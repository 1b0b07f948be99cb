"""Links by name and by formula: their slopes, their extension, and bad ones."""

import math

import numpy as np
import pytest
import reference_glm
from cases import GLM_AGENT, ONE_CONTEXT, THREE_CONTEXTS, FormulaLink, parameters_of, scenario

from boundcheck.catalogue.preparing import prepare

PEAK = 1 / math.sqrt(2 * math.pi)


def facts(**keys):
    return parameters_of(prepare(scenario(ONE_CONTEXT | keys, agent=GLM_AGENT)), 0)


@pytest.mark.parametrize(
    ("keys", "c", "k"),
    [
        ({"link": "identity"}, 1, 1),
        ({"link": " Logistic"}, math.e / (1 + math.e) ** 2, 0.25),
        ({"link": "probit"}, PEAK * math.exp(-0.5), PEAK),
        ({"link": "asinh(z)"}, 0.5**0.5, 1),
        ({"link": "asinh(z)", "L": 2, "S": 1.5}, 0.1**0.5, 1),
        ({"link": "1e-6*(z + 1000)"}, 1e-6, 1e-6),
        ({"link": "z + sin(7*z)/14"}, 0.5, 1.5),  # the least is between two points of any grid
        ({"link": "exp(z)"}, 1, math.e),
        ({"link": "exp(z)", "theta": [[-0.1], [1.0]]}, 1 / math.e, math.e),
        ({"link": "exp(z)", "S": 0.5}, 1, math.e),  # a given S does not hide the true scores
    ],
)
def test_slopes_are_the_extremes_over_the_scores(keys, c, k):
    found = facts(**keys)
    assert (found["c_mu"], found["k_mu"]) == pytest.approx((c, k), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("link", "curvature"), [("logistic", 3**0.5 / 18), ("probit", PEAK / math.e**0.5), ("2*z", 0)]
)
def test_curvature_is_the_largest_second_derivative(link, curvature):
    assert FormulaLink(link, 0.0, 2.0).curvature == pytest.approx(curvature, rel=1e-10)


def test_rho_is_a_gap_of_means_and_not_of_scores():
    assert facts(link="exp(z)")["rho"] == pytest.approx(math.exp(0.9) - math.exp(0.1))


@pytest.mark.parametrize("name", ["logistic", "probit", "asinh(z)", "exp(z)"])
def test_a_link_is_continued_along_its_end_tangents(name):
    link, mu = FormulaLink(name, 0.0, 2.0), reference_glm.Link(name, 2)
    scores = np.linspace(-5, 5, 41)
    assert [link(z) for z in scores] == pytest.approx(mu(scores), abs=1e-12)
    assert [link.slope(z) for z in scores] == pytest.approx(mu.slope(scores), abs=1e-12)
    assert [link.unextended()(z) for z in scores] == pytest.approx(mu.raw(scores), abs=1e-12)
    assert link.true_means(scores) == pytest.approx(mu.raw(scores), abs=1e-12)


def refusal(cli, *settings):
    options = [word for setting in settings for word in ("--set", setting)]
    status, out, err = cli("simulate", "erratum-7-repaired", "--jobs", 1, *options)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    assert "erratum-7-repaired" in err
    return err


@pytest.mark.parametrize(
    ("link", "named"),
    [
        ("logistc", "did you mean 'logistic'"),
        ("", "cannot read"),
        ("z +", "cannot read"),
        ("x + 1", "unknown name 'x'"),
        ("sigmoid(z)", "unknown function"),
        ("z.real", "not allowed"),
        ("z > 0", "not allowed"),
        ("1 + 1", "must increase"),
        ("-z", "must increase"),
        ("z**3", "must increase"),
        ("sin(3*z)", "must increase"),
        ("tanh(40*z)", "must increase"),
        ("max(z, 0)", "smooth"),
        ("log(z)", "not finite"),
        ("sqrt(z)", "not finite"),
        ("sqrt(z - 2)", "not finite"),
        ("exp(1000*z)", "not finite"),
        ("1/(0.3 - z)", "[0, 1]"),
        ("z - 1e-9/(z - 0.3)", "[0, 1]"),
    ],
)
def test_a_bad_link_gets_one_line_naming_the_key_and_the_cause(cli, link, named):
    error = refusal(cli, f'environment.link="{link}"')
    assert "environment.link" in error
    assert named in error


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (["environment.link=exp(z)", "environment.rewards=bernoulli"], "[0, 1]"),
        (["environment.link=sin(z)", "agent.extend_link=false"], "agent.extend_link"),
        (["environment.link=log(1+z)", "agent.extend_link=false"], "agent.extend_link"),
        (
            [f"environment.{key}={THREE_CONTEXTS[key]}" for key in ("contexts", "theta")]
            + ["agent.extend_link=false"],
            "one dimension",
        ),
        (["agent.forced_pulls=0"], "agent.forced_pulls"),
        (["agent.kind=linucb"], "only ucb-glm"),
        (["agent.q=3"], "agent.q"),
    ],
)
def test_settings_that_do_not_fit_the_link_or_the_agent_are_refused(cli, settings, named):
    assert named in refusal(cli, "environment.noise=0", *settings)
