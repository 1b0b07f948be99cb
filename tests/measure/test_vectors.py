"""Vectors and matrices on runs: their values, their rounding, and the errors that they give."""

import numpy as np
import pytest
from cases import THREE_CONTEXTS, scenario

from boundcheck import Agent, Claim, InputError, RunError, audit, bound, check_scenario
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.formulas.terms import node
from boundcheck.judge import plan
from boundcheck.measure.running import Recent

X = {"x": "at_pulled(context)"}
SHARED = {
    "kind": "linear",
    "theta": [0.8, 0.4],
    "contexts": [[0, 1], [0.6, 0.8], [1, 0]],
    "noise": 0.1,
}


def judged(statement, source=None, options=None, **keys):
    claim = {"id": "a", "statement": statement, "failure": 0, "when": "every round", "define": X}
    source = (source or scenario(THREE_CONTEXTS)) | {"conjecture": [claim | keys], "claims": ["a"]}
    return check_scenario(source, jobs=1, **options or {})["a"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("core", scenario(THREE_CONTEXTS)),
        ("core", scenario(THREE_CONTEXTS, attack="none", agent={"warm_start": 3})),
        ("core", scenario(SHARED, attack="none", agent={"kind": "oful", "warm_start": 2})),
        ("oful", scenario(SHARED, attack="none", agent={"kind": "oful"})),
        ("oful", scenario(THREE_CONTEXTS, attack="none")),
        ("cwoful", scenario(THREE_CONTEXTS, agent={"kind": "cw-oful"})),
    ],
)
def test_each_definition_is_what_its_fast_code_gives(name, source, monkeypatch):
    monkeypatch.setattr(plan, "_NUMBERS_IN_AN_ARRAY", 1000)  # so that there are several blocks
    catalogue = Catalogue()
    vocabulary = catalogue.vocabulary.core if name == "core" else catalogue.papers[name].vocabulary
    defined = [each for each in vocabulary.own.values() if each.definition]
    claims = [
        Claim(
            id=f"{each.spelling} {factor}",
            observed=each.term,
            relation="==",
            bound=node("*", factor, each.defining_formula),
            failure=0,
            when="every round",
            observables={} if name == "core" else vocabulary.own,
        )
        for each in defined
        for factor in (1, 2)
    ]
    check = check_scenario(source, claims, jobs=1)
    assert [each.violations for each in check] == [0, 1] * len(defined)


@pytest.mark.parametrize("discount", [1, 0.9, 0])
@pytest.mark.parametrize("window", [1, 3, 7, 100])
def test_a_discount_and_a_window_are_their_plain_sums_in_blocks_of_any_size(discount, window):
    terms = np.random.default_rng(0).normal(size=(2, 40))
    plain = [
        sum(discount ** (t - s) * terms[:, s] for s in range(max(0, t - window + 1), t + 1))
        for t in range(40)
    ]
    total = Recent(float(discount), float(window), 40)
    blocks = [total.add(each, each.shape[1]) for each in np.split(terms, [1, 9, 14], axis=1)]
    assert np.hstack([each[:, 1:] for each in blocks]) == pytest.approx(np.transpose(plain))
    assert blocks[2][:, 0] == pytest.approx(plain[8])


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("context @ theta == score", "context @ theta_hat == score"),
        ("after(gram) == gram + is_pulled*outer(x, x)", "after(gram) == gram + outer(x, x)"),
        ("gram <= after(gram)", "after(gram) <= gram"),
        ("norm(gram) == eigmax(gram)", "norm(gram) == eigmin(gram)"),
        ("det(gram) == exp(logdet(gram))", "det(gram) == eigmin(gram)**2"),
        (
            "x @ (gram @ outer(x, theta)) == (x @ gram @ x)*theta",
            "x @ outer(x, theta) == outer(x, theta) @ x",
        ),
        ("trace(inv(gram) @ gram) == d", "trace(gram) == d*lambda"),
        (
            "at_pulled(norm(context, inv(gram))) == at_pulled(norm)",
            "norm(x, inv(gram)) == at_pulled(norm)",
        ),
        ("sum_arms(x if is_pulled == 1 else 0) == x", "sum_arms(x) == x"),
        ("sum_rounds(x, window=1) == x", "sum_before(x, window=1) == x"),
        (
            "sum_rounds(x, discount=0.5) == x + sum_before(x, discount=0.5)/2",
            "sum_rounds(x, discount=0.5) == x",
        ),
    ],
)
def test_an_identity_is_never_violated_and_its_near_miss_is(true, false):
    assert (judged(true).violations, judged(false).verdict) == (0, "refuted")


@pytest.mark.parametrize("lam", [1e-4, 1e-8, 1e-10])
@pytest.mark.parametrize(
    "statement",
    [
        "inv(W) @ (W @ x) == x",
        "sum_rounds(log(1 + norm(x, inv(W))**2)) == logdet(after(W)/lambda)",
        "norm(x, inv(W))**2 == 1/(lambda + t - 1)",
    ],
)
def test_an_ill_conditioned_solve_refutes_nothing(statement, lam):
    one = THREE_CONTEXTS | {"contexts": [[0.6, 0.8]]}
    define = X | {"W": "lambda*identity + sum_before(outer(x, x))"}
    source = scenario(one, agent={"lambda": lam}, horizon=2000)
    assert judged(statement, source, define=define).verdict != "refuted"


def test_a_singular_matrix_is_an_error_unless_where_leaves_it_out():
    statement = "norm(x, inv(sum_rounds(outer(x, x)))) <= 1"
    with pytest.raises(RunError, match=r"round 1: .* a matrix may be singular"):
        judged(statement)
    assert judged(statement, where="t >= 30").violations == 0


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("x*x <= 1", r"x\*x does not fit: it is given a vector and a vector; write @"),
        ("gram + 1 >= 0", r"gram \+ 1 does not fit.*identity"),
        ("x <= theta", "x <= theta does not fit"),
        ("max_rounds(x) == x", r"max_rounds\(x\) does not fit"),
        ("eigmin(outer(x, theta)) <= 1", "needs a symmetric matrix"),
        ("sum_rounds(1, window=t) <= 1", "must be fixed"),
        ("sum_rounds(1, window=0.5) <= 1", "whole number"),
        ("sum_rounds(1, discount=2) <= 1", "from 0 to 1"),
        ("max_rounds(reward, window=2) <= 1", "only sum_rounds and sum_before"),
    ],
)
def test_what_does_not_fit_is_named(statement, message):
    with pytest.raises(InputError, match=message):
        judged(statement)


class Pooling(Agent):
    """It has as many arms as dimensions, so only a declaration can tell what `total` is."""

    def start(self, setting):
        self.total, self.V = np.zeros(2), np.tile(setting.lam * np.eye(2), (2, 1, 1))

    def choose(self, t, x):
        return t % 2

    def learn(self, t, x, arm, reward):
        self.total += x
        self.V[arm] += np.outer(x, x)


def test_a_plug_ins_vector_and_matrices_are_declared():
    two_arms = THREE_CONTEXTS | {"theta": [[0.7, 0.1], [0.7, 0.7]]}
    given = scenario(two_arms, attack="none"), {"agent": Pooling}
    assert judged("agent.total == sum_rounds(x)", *given, vectors="agent.total").violations == 0
    assert judged("agent.V == after(gram)", *given, matrices="agent.V").violations == 0
    assert judged("agent.V == gram", *given, matrices="agent.V").violations == 1
    with pytest.raises(InputError, match="list it under `vectors` or `matrices`"):
        judged("agent.V >= 0", *given)


def test_a_log_gives_the_same_vectors(tmp_path, cli):
    log = tmp_path / "log.csv"
    assert cli("simulate", "white-box", "--horizon=200", "--runs=1", "--trace", log)[0] == 0
    (tmp_path / "a.toml").write_text(
        '[[conjecture]]\nid = "a"\nfailure = 0\nstatement = "norm(theta_hat, gram) <= 0"\n'
    )
    played = check_scenario("white-box", tmp_path / "a.toml", horizon=200, runs=1, jobs=1)
    logged = check_scenario("white-box", tmp_path / "a.toml", log=log, jobs=1)
    assert logged.results[0].observed == pytest.approx(played.results[0].observed)


def test_bound_and_audit_take_them(tmp_path):
    (tmp_path / "a.toml").write_text(
        '[[conjecture]]\nid = "a"\nfailure = 0\nstatement = "gram <= (lambda + t*L**2)*identity"\n'
        '[[conjecture]]\nid = "b"\nfailure = 0\n'
        'statement = "theta @ inv(gram) @ context <= norm(theta, gram)*delta*T"\n'
    )
    papers = tmp_path / "a.toml"
    assert r"\mathrm{gram} \preceq" in bound("a", papers=papers).latex[0]
    assert r"\theta^{\top} \mathrm{gram}^{-1}" in bound("b", T=5, papers=papers).latex[0]
    units = [each.status for each in audit(papers=papers).findings if each.check == "units"]
    assert units[:2] == ["shown symbolically"] * 2


def test_a_vector_times_a_running_matrix_is_fed_in_every_block(monkeypatch):
    monkeypatch.setattr(plan, "_NUMBERS_IN_AN_ARRAY", 1000)
    assert judged("norm(x @ sum_rounds(outer(x, theta))) >= 0", when="horizon").violations == 0


def test_a_sliding_window_is_judged_with_any_agent():
    define = X | {"W": "lambda*identity + sum_before(outer(x, x), window=50)"}
    source = scenario(THREE_CONTEXTS, agent={"kind": "lints"}, attack="none", runs=29)
    assert judged("norm(x, inv(W)) <= L/sqrt(lambda)", source, define=define).verdict == "holds"
