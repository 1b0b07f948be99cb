"""A bound on a martingale is used only with values that are known in time, and events counted."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from cases import THREE_CONTEXTS, scenario

from boundcheck import InputError, check_proof, check_scenario
from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.catalogue.preparing import prepare
from boundcheck.claims import moments
from boundcheck.measure.facts import Facts, Undefined
from boundcheck.measure.measuring import Measurer
from boundcheck.sim.jit import normals

ARGUMENTS = Path(__file__).with_name("arguments.toml")
AZUMA = {"term": "noise", "level": "R", "weight": "1", "v": "T*R**2", "p": "delta"}


@pytest.fixture
def cite(tmp_path):
    """The row of a claim that is true anyway, so that only the citation can be at fault."""

    def row(lemma="chance.azuma", for_all=(), **changes):
        values = {key: value for key, value in (AZUMA | changes).items() if value}
        using = [{"claim": lemma, "for_all": for_all, "with": values}]
        table = {"id": "goal", "statement": "cost <= T", "failure": "delta", "using": using}
        table["assume"] = ["noise_level <= R"]
        (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": [table]}))
        return check_proof(tmp_path / "proof.toml", jobs=1)["goal"]

    return row


def test_twenty_arguments_get_their_statuses():
    steps = [x for x in check_proof(ARGUMENTS, jobs=1).steps if not x.from_another_paper]
    assert len(steps) == 20
    for step in steps:
        assert step.status == ("gap" if step.claim.endswith("-slip") else "follows"), step.claim


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, None),
        ({"weight": "at_played(mean)"}, None),
        ({"weight": "reward"}, "must be known before the noise, but reward depends on the noise"),
        ({"weight": "at_pulled(after(N_i) + after(log_det))"}, None),
        ({"term": "noise if t > 5 else 0"}, None),
        ({"weight": "at_pulled(after(ridge_error))"}, "before the noise"),
        ({"weight": "at_pulled(agent.anything)"}, "before the noise"),
        ({"weight": "forced_eigenvalue"}, "depends on later rounds"),
        ({"v": "t*R**2"}, 'for_all = "rounds" would count each'),
        ({"p": "delta/(1 + cost)"}, "must be known before the run"),
        ({"level": "-R"}, "not to be negative"),
        ({"term": "2*noise"}, "to be centred at the level R"),
        ({"term": "noise/at_played(play_probability)"}, "to be centred at the level R"),
        ({"term": "noise**2"}, "must be centred"),
        ({"term": "noise*noise"}, "must be centred"),
        ({"term": "noise_energy"}, "must be centred"),
        ({"term": "reward"}, "to have the mean 0"),
        ({"term": "shown_reward - at_pulled(mean)"}, "must be centred"),
        ({"weight": "is_pulled", "for_all": "arms"}, "covers its proof's K*delta"),
        ({"weight": "is_pulled", "for_all": "regressions"}, "were not counted"),
        ({"p": "delta*is_target", "for_all": "arms"}, "the same rate"),
        ({"for_all": {"n": ["1", "2"]}, "n": "cost", "weight": "2*n - 3"}, "inside its sum"),
        ({"for_all": {"n": ["1", "1"]}, "n": "N_i", "v": "at_target(n)"}, "a choice of arm"),
        ({"for_all": {"n": ["1", "T"]}, "n": "cost"}, "covers its proof's T*delta"),
        (
            {"term": "at_target(is_played) - epsilon + 0*noise", "weight": "at_played(is_target)"},
            "must be known before the attack's coin",
        ),
        (
            {"term": "at_played(mean) - played_mean + 0*noise", "weight": "at_played(is_target)"},
            "must be known before the attack's coin",
        ),
        ({"term": "at_played(mean) - played_mean + played*noise"}, "depends on the coin"),
    ],
)
def test_a_wrong_citation_does_not_follow_and_says_why(cite, changes, words):
    row = cite(**changes)
    is_beyond_the_rules = "must be centred, but" in " ".join(row.reasons)
    assert row.status == ("undecided" if is_beyond_the_rules else "gap" if words else "follows")
    assert (words or "") in " ".join(row.reasons)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"v": None}, "needs `with` for v"),
        ({"for_all": "everything"}, "`for_all` takes"),
        ({"for_all": {"n": ["1", "cost"]}, "n": "1"}, "must be fixed"),
        ({"for_all": "rounds", "p": "delta/t"}, "may depend on t only as"),
        ({"lemma": "oful.chord", "for_all": "arms"}, "is for the bounds of `chance`"),
    ],
)
def test_a_citation_that_cannot_be_read_is_refused(cite, changes, message):
    with pytest.raises(InputError, match=message):
        cite(**changes)


def test_printed_lemmas_1_and_2_misuse_azumas_inequality():
    for name in ("poisoning.lemma1", "poisoning.lemma2"):
        row = check_proof(name, jobs=1)[name]
        assert (row.status, row.unexpected) == ("gap", False)
        assert "Azuma's inequality, must be known before the run" in row.reasons[0]


@pytest.mark.slow
def test_the_regret_of_oful_rests_on_one_axiom_and_the_agents_rule():
    [theorem] = check_proof("oful.thm3.repaired", jobs=1).theorems
    assert (theorem.status, theorem.axioms, theorem.tested) == ("follows", ["chance.mixture"], [])
    assert (theorem.definitions, theorem.taken_on_trust) == (["oful.link.oful.choice"], [])


@pytest.mark.slow
def test_the_repaired_theorem_1_rests_on_one_axiom_and_on_definitions():
    [theorem] = check_proof("poisoning.thm1.repaired", jobs=1).theorems
    assert theorem.taken_on_trust == []
    assert (theorem.status, theorem.axioms, theorem.tested) == ("follows", ["chance.mixture"], [])


def test_what_follows_is_not_refuted_on_runs_and_a_random_sign_is(tmp_path):
    source = scenario(THREE_CONTEXTS, agent={"delta": 0.05}, horizon=200, runs=60)
    found = {each.claim: each for each in check_scenario(source, ARGUMENTS, jobs=1)}
    assert found["random-sign-slip"].verdict == "refuted"
    assert all(x.violations <= 8 for name, x in found.items() if "slip" not in name)
    assert len(found) == len(tomllib.loads(ARGUMENTS.read_text())["conjecture"])


def test_a_weight_that_looks_at_the_past_breaks_the_axiom_no_more_often_than_it_may():
    """It bets only while the noise so far sums to more than 0."""
    bound, weight = "R*sqrt(2*T*log(1/delta))", "(1 + (1 if sum_before(noise) > 0 else -1))/2"
    claims = [
        {"id": "whole", "statement": f"sum_rounds({weight}*noise) <= {bound}"},
        {"id": "half", "statement": f"sum_rounds({weight}*noise) <= {bound}/4"},
    ]
    claims = [each | {"failure": "delta", "when": "every round"} for each in claims]
    source = scenario(agent={"delta": 0.1}, horizon=100, runs=100, conjecture=claims)
    check = check_scenario(source, ["whole", "half"], jobs=1)
    assert 0 < check["whole"].violations <= 10
    assert check["half"].verdict == "refuted"


class Redrawn:
    """A generator whose draws for the last round come from another stream."""

    def __init__(self, own, is_redrawn):
        self._own, self._is_redrawn = own, is_redrawn

    def __getattr__(self, method):
        def draw(*arguments, **keywords):
            drawn = getattr(self._own, method)(*arguments, **keywords)
            if self._is_redrawn:
                drawn[-1] = getattr(np.random.default_rng(self._is_redrawn), method)(
                    *arguments, **keywords
                )[-1]
            return drawn

        return draw


def last_round(experiment, names, streams, seed):
    facts = Facts(experiment)
    measurer = Measurer(facts)
    for stream in streams:
        facts.run.rng[stream] = Redrawn(facts.run.rng[stream], seed)
    [block] = facts.run.blocks({"rounds", "agent", "attacker"})
    measurer.move_to(block)
    values = {}
    for name in names:
        try:
            values[name] = np.asarray(measurer.look_up(name.spelling, name.home))
        except Undefined:
            continue
    return values


@pytest.mark.parametrize(
    ("moment", "streams", "changed"),
    [
        (moments.THE_COIN, ["noise"], "reward"),
        (moments.THE_PULL, ["coins", "noise"], "played"),
        (moments.BEFORE_THE_ROUND, ["contexts", "coins", "noise"], "context"),
    ],
)
def test_no_name_changes_when_the_later_draws_are_made_anew(moment, streams, changed, monkeypatch):
    monkeypatch.setattr(normals, "_left_to_numpy", np.inf)  # compiled code takes no stand-in
    vocabulary = Catalogue().vocabulary
    known = [
        name
        for name in vocabulary.public.values()
        if moments.known(name.term, name.home, lambda _: False).moment <= moment
    ]
    assert len(known) > 40
    experiment = prepare(scenario(THREE_CONTEXTS, attack="black-box", horizon=2))
    names = [*known, vocabulary[changed]]
    first, *others = (last_round(experiment, names, streams, seed) for seed in range(12))
    moved = {
        name.spelling
        for name in first
        if not all(np.array_equal(first[name], each[name], equal_nan=True) for each in others)
    }
    assert moved == {changed}


@pytest.mark.parametrize(
    ("value", "status"),
    [("at_target(norm(theta))", "follows"), ("norm(theta)", "gap"), ("forced_eigenvalue", "gap")],
)
def test_a_lemma_that_may_fail_takes_only_one_value_from_before_the_run(tmp_path, value, status):
    lemma = {"id": "any", "variables": ["w"], "statement": "cost <= w**2", "by": "runs"}
    goal = {
        "id": "goal",
        "statement": "cost <= T",
        "using": [{"claim": "any", "with": {"w": value}}],
    }
    tables = [each | {"failure": "delta"} for each in (lemma, goal)]
    (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": tables}))
    assert check_proof(tmp_path / "proof.toml", jobs=1)["goal"].status == status


def test_one_union_is_one_event_at_whichever_values_it_is_used(tmp_path):
    values = AZUMA | {"v": "n*R**2", "p": "delta/T"}
    using = [
        {"claim": "chance.azuma", "for_all": {"n": ["1", "T"]}, "with": values | {"n": count}}
        for count in ("cost", "M")
    ]
    table = {"id": "goal", "statement": "cost <= T", "failure": "delta", "using": using}
    table["assume"] = ["noise_level <= R"]
    (tmp_path / "proof.toml").write_text(tomli_w.dumps({"conjecture": [table]}))
    assert check_proof(tmp_path / "proof.toml", jobs=1)["goal"].status == "follows"
