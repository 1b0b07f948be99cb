import pytest
from cases import ROOT, THREE_CONTEXTS, scenario

from boundcheck import check_scenario, compare, simulate
from boundcheck.testing import assert_holds


def example(reference):
    return f"{ROOT}/examples/{reference}"


def test_always_worst_wins_but_theorem_1_does_not_cover_it():
    check = check_scenario("white-box", attack=example("always_worst.py:AlwaysWorst"), runs=2)
    assert not check.attack_failed
    assert check["poisoning.thm1"].verdict == "inapplicable"
    assert "round 1 of run 0" in check["poisoning.thm1"].reason


def test_another_decoy_is_covered_by_theorem_1():
    environment = THREE_CONTEXTS | {"theta": [[0.3, 0.3], [0.1, 0.1], [0.7, 0.7]]}
    source, attack = (
        scenario(environment, horizon=20_000, runs=14),
        example("nearest_decoy.py:NearestDecoy"),
    )
    assert assert_holds(source, "poisoning.thm1", attack=attack).results[0].covered_runs == 14
    assert simulate(source, attack=attack, runs=2).runs != simulate(source, runs=2).runs


def test_a_budget_caps_the_cost_and_a_small_one_fails():
    sweep = {"attack.budget": [0, 2, 1000]}
    rows = compare(
        scenario(runs=5, horizon=10_000), [example("budget.py:Budget")], sweep=sweep
    ).rows
    assert [row.means["cost"].mean for row in rows[:2]] == [0, 2]
    assert (rows[0].attack_failed, rows[2].attack_failed) == (True, False)


def test_narrow_widths_get_the_attackers_lemmas_checked():
    source = scenario(attack="black-box", runs=14)
    for scale, verdict in ((1, "holds"), (0.05, "refuted")):
        attack = example(f"narrow_widths.py:Narrow(scale={scale})")
        assert (
            check_scenario(source, "poisoning.lemma2", attack=attack).results[0].verdict == verdict
        )
    plain, compiled = (
        simulate(source, attack=example(f"narrow_widths.py:{name}(scale=0.1)")).runs
        for name in ("Narrow", "CompiledNarrow")
    )
    assert plain == compiled != simulate(source).runs


@pytest.mark.slow
def test_the_frugal_attack_beats_the_papers_on_instances_it_was_not_tuned_on():
    attacks = ["black-box", example("frugal.py:Frugal")]
    frugal = compare("paper-black-box", attacks, horizon=100_000, runs=6, seed=11, jobs=1).rows[1]
    for name in ("cost", "non_target_pulls"):
        assert frugal.differences[name].mean + frugal.differences[name].margin < 0


def test_a_users_claim_holds_and_can_fail():
    claim = example("own_claim.py:EARLY_MISSES")
    assert_holds(scenario(horizon=4000, runs=29), claim)
    noisy = {"environment.R": 10}
    assert (
        check_scenario(scenario(horizon=4000, runs=8), claim, overrides=noisy).results[0].verdict
        == "refuted"
    )


@pytest.mark.slow
def test_conjectures_of_each_kind():
    results = check_scenario("white-box", example("conjectures.toml")).results
    assert [result.verdict for result in results] == ["holds", "holds", "inconclusive"]
    assert len(results[2].constants) == 4


def test_the_patient_agent_makes_the_cost_linear():
    agents = ["linucb", example("patient_agent.py:Patient")]
    linucb, patient = compare(scenario(horizon=10_000, runs=5), agents=agents).rows
    assert linucb.growth in ("bounded", "polylogarithmic")
    assert patient.growth == "linear"


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"horizon": 100}, "vacuous"),
        ({"runs": 3}, "inconclusive"),
        ({"overrides": {"environment.target": 1}}, "inapplicable"),
    ],
)
def test_assert_holds_fails_with_the_table_unless_told_otherwise(options, verdict):
    with pytest.raises(AssertionError, match=f"(?s)violations.*poisoning.thm1 .*{verdict}"):
        assert_holds("white-box", "poisoning.thm1", **options)
    assert_holds("white-box", "poisoning.thm1", allow=verdict, **options)
