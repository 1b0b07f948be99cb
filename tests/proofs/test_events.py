"""Events in a proof: a mean from a likely bound, "on the event that", and another level."""

import pytest
import sympy as sp
import tomli_w
from cases import scenario

from boundcheck import Citation, Claim, InputError, Name, check_proof, check_scenario, falsify
from boundcheck.formulas import run

LIKELY = {"id": "likely", "statement": "cost <= 5", "failure": "delta"}
MEAN = {"statement": "cost <= 5 + delta*T", "kind": "expectation", "using": ["likely"]}
LINEAR = ["has_link == 0", "largest_theta <= S", "noise_level <= R"]


@pytest.fixture
def write(tmp_path):
    def written(*tables, **keys):
        *lemmas, goal = tables
        data = {"conjecture": [*lemmas, {"id": "goal"} | goal], **keys}
        (tmp_path / "proof.toml").write_text(tomli_w.dumps(data))
        return tmp_path / "proof.toml"

    return written


@pytest.fixture
def row_of(write):
    return lambda *tables, **options: check_proof(write(*tables), jobs=1, **options)["goal"]


@pytest.mark.parametrize(
    ("lemma", "goal"),
    [
        ({}, {}),
        (
            {"statement": "cost <= log(t)", "when": "every round"},
            {"statement": "cost <= log(T) + delta*T"},
        ),
        ({"failure": "1/T"}, {"statement": "cost <= 6"}),
        ({"statement": "cost >= T/2"}, {"statement": "cost >= (1 - delta)*T/2"}),
        ({"assume": ["K <= 3"]}, {"assume": ["K == 2"]}),
    ],
)
def test_a_mean_follows_from_a_likely_bound_and_a_sure_one(row_of, lemma, goal):
    assert row_of(LIKELY | lemma, MEAN | goal).status == "follows"


@pytest.mark.parametrize(
    ("lemma", "goal", "status", "words"),
    [
        ({}, {"statement": "cost <= 5"}, "undecided", "if the lemmas never failed"),
        ({}, {"statement": "cost <= 5 + delta*T/2"}, "undecided", "if the lemmas never failed"),
        ({}, {"statement": "cost <= 4"}, "gap", "break the step"),
        ({}, {"statement": "cost**2 <= (5 + delta*T)**2"}, "undecided", "never failed"),
        ({}, {"range": ["0", "T/2"]}, "gap", "even where it fails"),
        ({}, {"assume": ["regret >= 1"]}, "undecided", "only the runs that meet a condition"),
        ({"where": "regret >= 0"}, {}, "undecided", "has a `where`"),
        ({"statement": "cost <= 5 + 0*regret"}, {}, "undecided", "regret is not fixed"),
        ({}, {"range": ["0", "T + agent.x**2"]}, "undecided", "agent.x is not fixed"),
        ({"failure": "-delta"}, {"statement": "cost <= 5 - delta*(T - 5)"}, "gap", "break"),
        # Gaussian contexts can pass largest_gap.
        (
            {"statement": "regret <= 5"},
            {"statement": "regret <= 5 + delta*largest_gap*T", "assume": ["smoothed == 1"]},
            "undecided",
            "even where it fails",
        ),
    ],
)
def test_a_mean_does_not_follow_by_a_slip(row_of, lemma, goal, status, words):
    row = row_of(LIKELY | lemma, MEAN | goal)
    assert (row.status, words in " ".join(row.reasons)) == (status, True), row.reasons


def test_a_mean_that_pays_for_a_failure_can_be_cited_by_another(row_of):
    twice = {"statement": "2*cost <= 10 + 2*delta*T", "kind": "expectation", "using": ["mean"]}
    assert row_of(LIKELY, {"id": "mean"} | MEAN, twice).status == "follows"


ON_THE_EVENT = {"id": "then", "statement": "cost <= 6", "failure": 0, "given": ["likely"]}
ON_THE_EVENT |= {"using": ["likely"]}


def test_a_mean_does_not_take_a_lemma_on_an_event_as_sure(row_of):
    goal = MEAN | {"statement": "cost <= 6", "using": ["then", "likely"]}
    assert row_of(LIKELY, ON_THE_EVENT, goal).status != "follows"


@pytest.mark.parametrize(
    ("failure", "using", "status"),
    [
        ("delta", ["then", "likely"], "follows"),
        (0, ["then", "likely"], "gap"),
        (0, ["then"], "gap"),
    ],
)
def test_whoever_cites_a_lemma_on_an_event_pays_for_the_event(write, failure, using, status):
    file = write(
        LIKELY, ON_THE_EVENT, {"statement": "cost <= 7", "failure": failure, "using": using}
    )
    for proof in (check_proof(file, jobs=1), check_proof(papers=file, jobs=1)):
        *_, then, goal = proof.steps
        assert (then.status, goal.status) == ("follows", status)


def test_a_claim_on_an_event_is_judged_only_on_the_runs_in_it():
    lucky = {"id": "lucky", "statement": "sum_rounds(noise) <= 0.4", "failure": 0.3}
    claims = [lucky | {"id": name, "failure": 0} for name in ("on", "off")]
    claims[0] |= {"given": "lucky"}
    check = check_scenario(scenario(horizon=20, runs=40, conjecture=[lucky, *claims]), jobs=1)
    assert (check["on"].violations, check["off"].verdict) == (0, "refuted")
    assert check["on"].applicable_runs == 40 - check["lucky"].violations


def test_a_counterexample_keeps_the_event_that_its_claim_is_given(write):
    file = write(
        LIKELY, {"statement": "cost <= 0", "failure": 0, "given": ["likely"]}, **scenario()
    )
    assert falsify("goal", scenario=file, trials=20, jobs=1).found


def test_a_papers_claim_may_be_the_event(row_of):
    goal = {"statement": "ridge_error <= 1 + R*sqrt(log_det + 2*log(K/delta)) + sqrt(lambda)*S"}
    goal |= {"when": "every round", "failure": 0, "using": ["oful.thm2"]}
    goal |= {"assume": [*LINEAR, "shared_theta == 0"], "attacks": ["none"]}
    assert row_of(goal | {"given": ["oful.thm2"]}).status == "follows"
    assert row_of(goal).status == "gap"


@pytest.mark.parametrize(
    ("given", "message"),
    [("goal", "put that before it"), ("oful.thm22", "unknown claim"), ("mean", "no single run")],
)
def test_what_is_no_event_cannot_be_given(row_of, given, message):
    with pytest.raises(InputError, match=message):
        row_of(LIKELY, {"id": "mean"} | MEAN, LIKELY | {"id": "goal", "given": [given]})


def ellipsoid(level, stated=None, lemma="oful.thm2", **keys):
    stated = stated or level
    return {
        "statement": f"ridge_error <= R*sqrt(log_det + 2*log(1/({stated}))) + sqrt(lambda)*S",
        "when": "every round",
        "failure": level,
        "assume": [*LINEAR, "shared_theta == 1"],
        "attacks": ["none"],
        "using": [{"claim": lemma, "with": {"delta": level}}],
    } | keys


def test_a_lemma_for_any_agent_is_cited_at_another_level(row_of):
    assert row_of(ellipsoid("delta/4")).status == "follows"
    assert row_of(ellipsoid("1/(2*T)")).status == "follows"
    assert row_of(ellipsoid("delta/4", stated="delta")).status in ("gap", "undecided")
    assert row_of(ellipsoid("delta/4", failure="delta/8")).status == "gap"


@pytest.mark.parametrize("lemma", ["oful.thm1", "oful.lemma6"])
def test_so_are_the_other_standard_lemmas(row_of, lemma):
    goal = ellipsoid("delta/4", lemma=lemma, statement="cost <= T")
    goal["assume"] += ["oful.k-armed", "R == 1"]
    assert row_of(goal).status == "follows"


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (ellipsoid("4*delta"), "needs delta < 1"),
        (ellipsoid("delta/(1 + cost)", failure="delta"), "must be fixed"),
        (ellipsoid("delta*is_target", failure="delta"), "the same for every arm"),
        (ellipsoid("delta/4", lemma="likely"), "likely is only tested"),
        (
            ellipsoid("delta/4", lemma="oful.thm3.repaired", agents=["oful"]),
            "oful.link.oful.choice is only tested, at the run's own delta",
        ),
    ],
)
def test_no_other_level_is_had_by_a_slip(row_of, goal, words):
    row = row_of(LIKELY, goal | {"statement": "cost <= T"})
    assert (row.status, words in " ".join(row.reasons)) == ("gap", True)


def test_what_is_granted_of_delta_must_hold_at_the_other_level(row_of):
    lemma = {"id": "small", "statement": "cost <= T/(2*delta)", "failure": "delta", "using": []}
    goal = {"statement": "cost <= T*5/9", "failure": 0.9}
    goal["using"] = [{"claim": "small", "with": {"delta": "0.9"}}]
    row = row_of(lemma, goal, assume="delta <= 1/2")
    assert (row.status, "needs delta <= 1/2" in row.reasons[0]) == ("gap", True)


def test_a_name_that_knows_delta_keeps_a_lemma_at_its_level():
    delta, level = sp.symbols("delta level")
    names = {"level": Name("the agent's", lambda rounds: rounds["delta"], range="level >= delta")}
    lemma = Claim(
        id="lemma", observed=delta, bound=level, failure=delta, using=[], observables=names
    )
    cited = Citation("lemma", {"delta": sp.sqrt(delta)})
    goal = Claim(id="goal", observed=run.cost, bound=run.T, failure=1, using=[cited])
    assert "level is defined by the run's own delta" in check_proof(lemma, goal)["goal"].reasons[0]
