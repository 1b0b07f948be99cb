"""A user's own names, attributes and hypotheses mean what their author meant."""

import runpy

import numpy as np
import pytest
import sympy as sp
from cases import ONE_CONTEXT, THREE_CONTEXTS, scenario

import boundcheck
from boundcheck import Claim, InputError, Name, Paper, RunError, check_scenario
from boundcheck.catalogue.papers import LoadedPaper, built_in_papers
from boundcheck.formulas import after, at_pulled, run, sum_rounds
from boundcheck.runner.wording import wording
from boundcheck.sim import run as run_module


class Counting(boundcheck.Agent):
    """Always pulls arm 1, which is the worst. Its attributes are spelt like keys of a scenario."""

    warm_start = 10

    def start(self, setting):
        self.q, self.delta = 0, 1 / setting.horizon

    def choose(self, t, x):
        return 1

    def learn(self, t, x, arm, reward):
        self.q += 1


class Halving(boundcheck.Attack):
    def shown_context(self, t, x):
        return x * (1 - 0.5 / t)


def judged(statement, environment=ONE_CONTEXT, horizon=200, papers=None, agent=Counting, **keys):
    conjecture = {"id": "mine", "statement": statement, "failure": "0.2", **keys}
    source = scenario(environment, "none", horizon=horizon, runs=29) | {"conjecture": [conjecture]}
    return check_scenario(source, "mine", agent=agent, papers=papers, jobs=1)["mine"]


@pytest.mark.parametrize("statement", ["agent.q == t", "agent.delta*T == t/t + 0*regret"])
def test_an_attribute_set_in_start_hides_the_scenarios_key(statement):
    assert judged(statement, when="every round").verdict == "holds"


def test_an_attribute_does_not_change_what_a_built_in_name_means():
    quiet = ONE_CONTEXT | {"noise": 0}
    result = judged("abs(sample_mean - mean) <= 1e-6", quiet, when="every round", where="N_i >= 1")
    assert result.verdict == "holds"


@pytest.mark.parametrize("horizon", [200, 201])
@pytest.mark.parametrize("assumed", ["0 <= mean <= 1", "context_norm <= 1"])
def test_a_hypothesis_about_a_round_must_hold_in_every_round(assumed, horizon):
    turns = {"kind": "sequence", "contexts": [[5], [1]], "theta": [[0.1], [0.9]]}
    assert judged("regret <= T", turns, horizon, assume=[assumed]).verdict == "inapplicable"


def test_a_hypothesis_about_a_total_is_read_at_the_horizon():
    assert judged("regret <= 0", assume=["t >= 200", "N_i <= t", "regret > 1"]).verdict == "refuted"


def test_a_name_of_two_papers_must_be_written_in_full():
    paper = Paper("own", "Us", [], names={"gamma": Name("ours", "0.7", kind="parameter")})
    with pytest.raises(InputError, match=r"write poisoning\.gamma or own\.gamma"):
        judged("regret <= gamma*T", papers=paper)
    assert judged("regret <= own.gamma*T", papers=paper).bound == pytest.approx(140)


@pytest.mark.parametrize(
    ("measure", "growth", "status"),
    [("10*sqrt(T)", "O(T^0.5)", "fails"), (lambda rounds: 1.0, None, "not checked")],
)
def test_a_parameter_that_may_grow_is_not_taken_for_a_constant(measure, growth, status):
    claim = Claim(id="c", observed=run.regret, bound=run.G, failure=0.1, growth=sp.S.One)
    paper = Paper("own", "Us", [claim], names={"G": Name("G", measure, kind="parameter")})
    found = boundcheck.bound("own.c", papers=paper, T=100)
    assert (found.growth, found.value) == (growth, growth and 100)
    audit = boundcheck.audit("own.c", papers=paper).to_dict()
    assert [each["status"] for each in audit["findings"] if each["check"] == "growth"] == [status]


def test_a_trivial_bound_is_not_taken_for_a_sure_range():
    claim = Claim(id="c", observed=run.loss, bound=100, kind="expectation")
    paper = Paper("own", "Us", [claim], names={"loss": Name("z", "agent.q", trivial="t")})
    with pytest.raises(InputError, match="needs range"):
        boundcheck.bound("own.c", papers=paper)


def test_a_count_after_the_round_has_the_counts_trivial_bound():
    assert judged("after(N_i) <= 10*T").verdict == "vacuous"


def test_algebra_that_is_lost_in_rounding_does_not_hold():
    energy, volume = sum_rounds(at_pulled(run.ridge_norm) ** 2), at_pulled(after(run.log_det))
    false = Claim(id="c", observed=energy, bound=volume / 2, failure=0, algebra=True)
    source = scenario(ONE_CONTEXT, "none", agent={"lambda": 1e12})
    assert check_scenario(source, false, jobs=1)["c"].verdict != "holds"


def test_a_formula_read_from_a_file_is_in_the_caches_key(tmp_path):
    (tmp_path / "own.py").write_text(
        "from pathlib import Path\n"
        "from boundcheck import Claim, Name, Paper\n"
        "from boundcheck.formulas import run\n"
        "G = Name('G', Path(__file__).with_name('G.txt').read_text(), kind='parameter')\n"
        "claim = Claim(id='c', observed=run.regret, bound=run.G, failure=0)\n"
        "PAPER = Paper('own', 'Us', [claim], names={'G': G})\n"
    )
    script = tmp_path / "own.py"
    (tmp_path / "G.txt").write_text("1000")
    before = wording_of(script)
    assert wording_of(script) == before
    (tmp_path / "G.txt").write_text("1")
    assert wording_of(script) != before


def wording_of(script):
    """As a new process would see it: the module is run again."""
    paper = runpy.run_path(str(script))["PAPER"]
    return wording(LoadedPaper(paper, None, "one version", built_in_papers).claim("c"))


def test_a_papers_agent_may_have_capitals():
    claim = Claim(id="c", observed=run.regret, bound=0, failure=0, agents=["Counting"])
    paper = Paper("own", "Us", [claim], agents={"Counting": Counting})
    source = scenario(ONE_CONTEXT, "none", agent={"kind": "Counting"}, runs=29)
    assert check_scenario(source, "own.c", papers=paper, jobs=1)["own.c"].verdict == "refuted"


def test_a_misspelt_agent_gets_a_hint():
    assert "meant to be 'linucb'" in judged("regret <= T", agent=None, agents=["lincub"]).reason


@pytest.mark.parametrize("field", [{"known_false": ["nope"]}, {"report": {"nowhere": []}}], ids=str)
def test_a_manifest_may_name_only_what_exists(field):
    with pytest.raises(InputError, match="unknown"):
        boundcheck.bound("poisoning.thm1", papers=Paper("own", "Us", [], **field))


def test_a_parameter_with_a_value_per_arm_is_refused():
    names = {"G": Name("G", lambda rounds: np.ones((2, 1)), kind="parameter")}
    paper = Paper("own", "Us", [], names=names)
    with pytest.raises(InputError, match="must be one number"):
        judged("regret <= G", papers=paper)


def test_changed_contexts_fit_into_the_history_of_a_glm():
    source = scenario(
        THREE_CONTEXTS | {"link": "logistic"}, "none", agent={"kind": "ucb-glm"}, runs=29
    )
    claim = Claim(id="c", observed=run.contexts_changed, relation="==", bound=300, failure=0)
    assert check_scenario(source, claim, attack=Halving, jobs=1)["c"].verdict == "holds"


def test_missing_noise_is_noticed_in_many_short_runs(monkeypatch):
    sound = run_module.draw_noise
    monkeypatch.setattr(run_module, "draw_noise", lambda *arguments: 0.5 * sound(*arguments))
    with pytest.raises(RunError, match="over all runs: the noise is larger or smaller"):
        check_scenario(scenario(ONE_CONTEXT, horizon=50), "poisoning.thm1", runs=100, jobs=1)


def test_a_name_of_a_paper_that_was_not_requested_points_to_that_paper(tmp_path):
    (file := tmp_path / "mine.toml").write_text(
        '[[conjecture]]\nid = "mine"\nstatement = "regret <= k_armed*T"\nfailure = 0'
    )
    inline = {"id": "mine", "statement": "regret <= k_armed*T", "failure": 0}
    for source, claims in (
        (scenario(ONE_CONTEXT), [file]),
        (scenario(ONE_CONTEXT, conjecture=[inline]), None),
    ):
        with pytest.raises(InputError, match=r"'k_armed'; `define` it, or add .*--paper oful"):
            check_scenario(source, claims)
    assert boundcheck.audit(file, papers="oful").findings
