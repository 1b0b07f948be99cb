"""`bound` with several claims, lists of values, or a scenario."""

import json

import pytest
import sympy as sp
from matplotlib.figure import Figure

from boundcheck import Claim, InputError, Name, Paper, bound, check_scenario
from boundcheck.formulas import run

THM1, REPAIRED = "poisoning.thm1", "poisoning.thm1.repaired"
ROOT = Claim(id="root", observed=run.cost, bound=run.K * sp.sqrt(run.T), failure=0, trivial=run.T)
FLAT = Claim(id="flat", observed=run.cost, bound=10 / run.alpha, failure=0, trivial=run.T)


def test_a_row_for_each_claim_and_value_and_where_one_overtakes_the_other():
    result = bound([ROOT, FLAT], K=2, T=[4, 1e6], alpha=[0.1, 0.25])
    assert [row.value for row in result.rows] == [4, 100, 2000, 100, 4, 40, 2000, 40]
    assert [row.informative for row in result.rows[:4]] == [False, False, True, True]
    # 2 sqrt(T) is above 100 from T = 2,501, and above 40 from T = 401.
    found = [(each.smaller, each.at, each.where) for each in result.crossings]
    assert found == [("flat", 2501, {"alpha": 0.1}), ("flat", 401, {"alpha": 0.25})]
    assert list(result.to_frame()["alpha"]) == [0.1] * 4 + [0.25] * 4


def test_a_crossing_in_a_real_parameter():
    [crossing] = bound([ROOT, FLAT], K=2, T=400, alpha=[0.1, 0.4]).crossings
    assert (crossing.parameter, crossing.at) == ("alpha", pytest.approx(0.25))


def test_a_scenario_gives_the_bound_that_check_judges():
    checked = check_scenario("white-box", THM1, horizon=50, runs=1, jobs=1)[THM1].bound
    assert bound(THM1, scenario="white-box", T=50).value == pytest.approx(checked)
    assert bound(THM1, scenario="white-box", T=[50]).rows[0].value == pytest.approx(checked)


def test_a_parameter_that_depends_on_a_changed_one_is_recomputed_or_left_out():
    names = {
        "twice": Name("twice alpha", "2*alpha", kind="parameter"),
        "opaque": Name("three times alpha", lambda rounds: 3 * rounds["alpha"], kind="parameter"),
    }
    claims = [Claim(id=name, observed=run.cost, bound=run[name], failure=0) for name in names]
    options = {"papers": Paper("note", "A note", claims, names=names), "scenario": "white-box"}
    twice, opaque = bound(list(names), alpha=0.1, **options).rows
    assert (twice.value, opaque.value, opaque.missing) == (0.2, None, ["opaque"])


def test_the_command_tabulates_and_draws(cli, tmp_path):
    words = ["bound", THM1, REPAIRED, "alpha=0.1,0.49", "--scenario", "white-box"]
    status, out, _ = cli(*words, "--format=json", "--plot", tmp_path / "new" / "a.pdf")
    rows = json.loads(out)["rows"]
    assert status == 0
    assert [(row["claim"], row["parameters"]["alpha"]) for row in rows] == [
        (claim, alpha) for alpha in (0.1, 0.49) for claim in (THM1, REPAIRED)
    ]
    assert [any("H2" in name for name in row["unmet"]) for row in rows[::2]] == [False, True]
    assert (tmp_path / "new" / "a.pdf").read_bytes().startswith(b"%PDF")


def test_one_claim_has_a_row_too():
    assert [(row["claim"], row["value"]) for row in bound(FLAT, alpha=0.1).rows] == [("flat", 100)]


def test_it_draws_on_a_users_axes():
    axes = bound([ROOT, FLAT], K=2, alpha=0.1, T=[4, 1e6]).plot(Figure().subplots())
    assert [tuple(line.get_xydata()[-1]) for line in axes.lines[:2]] == [(1e6, 2000), (1e6, 100)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("T=10,000", "write 10000"),
        ("alpha=0.1,x", "not a number"),
        ("alpha=0.1,-1", "must meet"),
        ("gama=1,2", "did you mean 'gamma'"),
        ("T=[]", "from 1 to"),
        ("K=2 --plot a.png", "needs a list"),
        ("T=1,2 --plot a.png", "needs a value for"),
        ("T=1,2 --plot a.doc", ".pdf, .svg or .png"),
        (f"K=2 {REPAIRED}", "write NAME=VALUE"),
    ],
)
def test_bad_input_is_named(cli, words, message):
    status, _, errors = cli("bound", THM1, *words.split())
    assert (status, message in errors) == (2, True), errors


def test_two_claims_of_one_id_are_refused():
    with pytest.raises(InputError, match="same id"):
        bound([FLAT, Claim(id="flat", observed=run.cost, bound=1, failure=0)])


def test_a_sum_over_the_scenarios_arms_is_not_kept_for_another_number_of_them():
    rows = bound("ucb1.thm1", scenario="ucb1-bernoulli", K=[3, 100]).rows
    assert [row.value is None for row in rows] == [False, True]


def test_a_bound_for_every_round_is_taken_in_the_last():
    rows = bound("oful.thm3", scenario="oful-shared", T=[1e5, 1e6]).rows
    assert [row.value for row in rows] == pytest.approx([8898.596, 31873.57])


def test_a_crossing_says_if_the_bounds_are_vacuous_there():
    claims = ["poisoning.thm1", "poisoning.thm1.repaired"]
    found = bound(claims, scenario="white-box", alpha=0.1, T=[10, 1e6])
    assert "poisoning.thm1 is vacuous there" in found.crossings[0].caveats
    assert "poisoning.thm1 is vacuous there" in " ".join(found.render().split())


NOTE = """
[[conjecture]]
id = "few"
define = { c = "32", B = "c*sqrt(T)", seen = "cost + 1", p = "0.01" }
statement = "seen <= K*B"
assume = ["c >= 2"]
failure = "K*p"
"""


@pytest.fixture
def note(tmp_path):
    (tmp_path / "note.toml").write_text(NOTE)
    return {"papers": tmp_path / "note.toml"}


def test_a_defined_term_is_swept_wherever_it_stands_and_the_change_is_said(note):
    result = bound("few", c=[1, 4], K=2, T=100, **note)
    assert [(row.value, row.unmet) for row in result.rows] == [(20, ["c >= 2"]), (80, [])]
    for format in ("table", "csv", "latex"):
        assert "not note.few as stated" in result.render(format)
        assert "not note.few as stated" in bound("few", c=4, **note).render(format)
    assert "as stated" not in bound("few", K=2, T=[1, 100], **note).render()
    assert bound("few", B=0.1, K=3, **note).to_sympy() == sp.Rational(3, 10)
    assert bound("few", c=4, **note).definitions[-1] == "c = 4"


@pytest.mark.parametrize(("claim", "term"), [("few", "seen"), (THM1, "omega")])
def test_a_term_that_is_no_single_number_cannot_be_set(note, claim, term):
    with pytest.raises(InputError, match="not one number"):
        bound(claim, {term: 1}, **note)


def spans(*claim, **options):
    [solution] = bound(*claim, **options).solutions
    return [
        (each.least, each.largest, *(end and end.kind for end in (each.below, each.above)))
        for each in solution.spans
    ]


def test_the_least_horizon_and_the_most_arms_under_a_limit():
    # 3 sqrt(T) <= T/100 from T = 90,000, and K sqrt(10,000) <= 1,250 up to K = 12.
    assert spans(ROOT, K=3, solve="T", under="T/100") == [(90_000, 1e30, "limit", None)]
    assert spans(ROOT, T=1e4, solve="K", under=1250)[0][1:] == (12, "range", "limit")
    [(least, *_)] = spans(FLAT, T=1000, solve="alpha", under=40)
    assert least == pytest.approx(0.25)


def test_an_answer_ends_where_the_claim_stops_applying(note):
    assert spans("few", T=1, solve="K", under=1e9, **note)[0][1:] == (99, "range", "failure rate")
    [(least, largest, *ends)] = spans("few", T=1, K=2, solve="c", under=7, **note)
    assert (least, largest, ends) == (pytest.approx(2), pytest.approx(3.5), ["hypothesis", "limit"])
    nowhere = bound("few", c=1, K=2, solve="T", under=1e9, **note)
    assert "a hypothesis fails (c >= 2)" in nowhere.render()
    assert nowhere.to_frame()["least"].isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solve": "T"}, "go together"),
        ({"solve": "T", "under": 5}, "give a value for K"),
        ({"solve": "T", "under": "d", "K": 2}, "give a value for d"),
        ({"solve": "T", "under": 5, "K": -2}, "K is -2"),
        ({"solve": "K", "under": 5, "K": 2}, "give it no value"),
        ({"solve": "alpha", "under": 5, "K": 2, "T": 4}, "no parameter 'alpha'"),
        ({"solve": "T", "under": "5 +", "K": 2}, "--under"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(options, message):
    with pytest.raises(InputError, match=message):
        bound(ROOT, **options)
