"""Steps about vectors and matrices follow for every dimension, or break in the least one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from cases import CATALOGUE

from boundcheck import InputError, check_proof
from boundcheck.commands.proof_graph import checked_graph
from boundcheck.formulas.terms import node

BOUNDED = ["largest_context <= L", "contexts_changed == 0", "warm_samples == 0"]
SAMPLES = {"x": "at_pulled(context)", "Z": "sum_before(outer(x, x))"}


@pytest.fixture
def check(tmp_path):
    def row(statement, **keys):
        table = {"id": "goal", "statement": statement, "failure": 0, "using": [], **keys}
        (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": [table]}))
        return check_proof(tmp_path / "proof.toml", jobs=1)["goal"]

    return row


def test_thirty_steps_from_papers_get_their_statuses():
    steps = check_proof(Path(__file__).with_name("linear_algebra.toml"), jobs=1).steps
    assert len(steps) == 30
    for step in steps:
        assert step.status == ("gap" if "-slip" in step.claim else "follows"), step.claim
        if step.witness:
            assert step.witness["d"] == (2 if step.claim.endswith("slip1") else 1), step.claim


def test_a_witness_is_small_whole_matrices_that_numpy_confirms(check):
    row = check("V @ V <= W @ W", matrices=["V", "W"], assume=["V > 0", "V <= W"])
    V, W = (np.array(row.witness[each]) for each in "VW")
    assert (V.round() == V).all()
    assert abs(W).max() <= 4
    least = [np.linalg.eigvalsh(each)[0] for each in (V, W - V, W @ W - V @ V)]
    assert least[0] > 0
    assert least[1] > -1e-12
    assert least[2] < -1e-3


@pytest.mark.parametrize(
    ("statement", "assume"),
    [
        ("V @ inv(V) @ x == x", ["V >= 0"]),
        ("0*(x @ inv(V) @ x) == 0", []),
        ("norm(x, V) >= 0", []),
        ("norm(x/c - x/c) == 0", []),
        ("logdet(c*V) <= logdet(c*V)", ["V > 0"]),
        ("x @ inv(c*V) @ x*0 <= 1", ["V > 0"]),
    ],
)
def test_a_term_that_may_be_undefined_does_not_follow(check, statement, assume):
    row = check(statement, vectors=["x"], matrices=["V"], variables=["c"], assume=assume)
    assert (row.status, "undefined" in row.reasons[0]) == ("gap", True)


def test_the_order_of_matrices_is_not_total(check):
    assert check("(1 if V <= W or W <= V else 0) >= 1", matrices=["V", "W"]).status == "gap"


def test_hypotheses_that_no_matrix_meets_are_contradictory(check):
    row = check("trace(V) <= 0", matrices=["V"], assume=["V > 0", "eigmax(V) < 0"])
    assert row.status == "contradictory"


@pytest.mark.parametrize(
    ("statement", "status"),
    [
        ("trace(Z) <= (t - 1)*L**2", "follows"),
        ("trace(Z) <= (t - 1)*L**2/2", "gap"),
        ("trace(Z) >= 1", "gap"),  # each round keeps it, but it does not hold at the start
        ("trace(after(Z)) <= t*L**2", "follows"),
        ("Z <= (t - 1)*L**2*identity", "follows"),
    ],
)
def test_induction_needs_both_the_start_and_the_step(check, statement, status):
    keys = {"define": SAMPLES, "assume": BOUNDED, "when": "every round"}
    assert check(statement, invariant=statement, **keys).status == status


@pytest.mark.parametrize("invariant", ["norm(x) <= L", "N_i <= sum_rounds(1)", "ridge_norm <= 1"])
def test_an_invariant_must_be_about_the_state_between_two_rounds(check, invariant):
    with pytest.raises(InputError, match="state between two rounds"):
        check("trace(Z) >= 0", define=SAMPLES, invariant=invariant)


@pytest.mark.parametrize(
    "statement",
    [
        "log_det <= d*log(1 + t*L**2/lambda)",
        "ridge_norm**2*(lambda + t*L**2) >= at_pulled(score)**2*0",
        "ridge_error >= abs(ridge_estimate - score)*sqrt(lambda)/L",
    ],
)
@pytest.mark.slow
def test_a_witness_is_an_actual_instance_so_a_true_step_is_never_a_gap(check, statement):
    assert check(statement, assume=BOUNDED, when="every round").status != "gap"


def test_a_window_may_forget_what_the_whole_sum_keeps(check):
    keys = {"define": SAMPLES, "when": "every round"}
    assert check("sum_rounds(outer(x, x), window=1) >= 0", **keys).status == "follows"
    assert check("sum_rounds(outer(x, x), window=1) >= Z", **keys).status == "gap"


def test_with_must_give_a_variable_its_shape(check):
    cited = {"claim": "oful.triangle", "with": {"x": "gram"}}
    with pytest.raises(InputError, match="is a vector, but `with` gives it gram, a matrix"):
        check("norm(theta) >= 0", using=[cited])


SHOWN = [
    "oful.lemma10",
    "oful.link.determinant",
    "oful.link.error",
    "oful.link.prediction",
    "oful.link.norm",
    "greedy.link.regret",
    "greedy.error.ridge",
    "cwoful.link.corruption",
]


@pytest.mark.slow
@pytest.mark.parametrize("name", SHOWN)
def test_a_named_lemma_follows_and_with_half_its_bound_is_a_gap(name):
    assert check_proof(name, jobs=1)[name].status == "follows"
    claim = CATALOGUE.claim(name)
    halved = replace(claim, id="halved", bound=node("*", claim.bound, node("1/", 2)))
    last = list(checked_graph(CATALOGUE, [halved], jobs=1).algebra(halved))[-1]
    assert last.decision.status == "gap"


def test_a_witness_has_a_window_and_a_changed_context_that_a_run_could_have(check):
    assert check("sum_rounds(1, window=w) <= w", variables=["w"], assume="w >= 1").status != "gap"
    changed = check("norm(context) <= context_norm + context_change", when="every round")
    assert changed.status != "gap"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "assume"),
    [
        ("norm(context) <= largest_context", ["attacked == 0"]),
        ("abs(context @ theta) <= largest_mean", ["contexts_changed == 0", "has_link == 0"]),
        (
            "ridge_error <= sqrt(lambda)*largest_theta",
            ["noise_level == 0", "attacked == 0", "has_link == 0", "warm_samples == 0"],
        ),
    ],
)
def test_a_witness_meets_what_the_hypotheses_say_of_its_vectors(check, statement, assume):
    assert check(statement, assume=assume, when="every round").status != "gap"
