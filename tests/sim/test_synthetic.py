import numpy as np
import pytest
from cases import scenario, traced

from boundcheck import InputError, check_scenario
from boundcheck.catalogue.preparing import prepare
from boundcheck.sim.run import Run

SYNTHETIC = {"kind": "synthetic", "arms": 5, "dim": 3, "noise": 0.1}


def fresh_means(index, **keys):
    run = Run(prepare(scenario(SYNTHETIC | keys)), index)
    contexts = run.draw_contexts(np.random.default_rng(1), 0, 200_000)
    return contexts @ run.theta.T, run.setting.target


@pytest.mark.parametrize("share", [0, 0.001, 0.05, 0.5, 1])
@pytest.mark.parametrize("keys", [{}, {"target": 3}], ids=str)
def test_the_target_is_worst_on_the_given_share_of_fresh_contexts(share, keys):
    error = np.sqrt(2 * share * (1 - share) / 200_000)
    for index in range(3):
        means, target = fresh_means(index, worst_share=share, **keys)
        assert (means.argmin(axis=1) == target).mean() == pytest.approx(share, abs=4 * error + 5e-5)


def test_an_intercept_of_zero_moves_every_mean_into_the_unit_interval_around_zero():
    (centred, target), (usual, usual_target) = fresh_means(0, intercept=0), fresh_means(0)
    assert np.allclose(centred, usual - 1)
    assert -1 < centred.min() < 0 < centred.max() < 1
    assert target == usual_target


def test_instances_are_redrawn_until_the_target_is_rarely_best():
    def shares(**keys):
        runs = (fresh_means(index, dim=4, **keys) for index in range(5))
        return [(means.argmax(axis=1) == target).mean() for means, target in runs]

    assert max(shares(max_best_share=0.01)) < 0.013 < max(shares())
    with pytest.raises(InputError, match="max_best_share"):
        fresh_means(0, arms=2, max_best_share=0.01)  # each of two arms is best half the time


def test_a_share_needs_contexts_that_vary():
    with pytest.raises(InputError, match="set dim to 2"):
        prepare(scenario(SYNTHETIC | {"dim": 1, "worst_share": 0.1}))


def test_the_observables_count_the_rounds_in_which_the_target_is_worst():
    source = scenario(SYNTHETIC | {"worst_share": 0.3}, "black-box", horizon=30_000)
    run, trace = traced(source)
    is_worst = (trace["contexts"] @ run.theta.T).argmin(axis=1) == run.setting.target
    counts = {
        "worst_rounds": is_worst.sum(),
        "worst_cost": (is_worst & (trace["arm"] != trace["played"])).sum(),
        "worst_non_target_pulls": (is_worst & (trace["arm"] != run.setting.target)).sum(),
    }
    assert len(set(counts.values())) == 3
    source["conjecture"] = [{"id": n, "statement": f"{n} <= T", "failure": 0} for n in counts]
    check = check_scenario(source, list(counts))
    assert {name: check[name].observed for name in counts} == counts
