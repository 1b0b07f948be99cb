"""A verdict depends on the scenario and the claim, and on nothing else."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from cases import CLAIMS, ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck import check_scenario
from boundcheck.claims.audit import units
from boundcheck.sim import run as run_module
from boundcheck.testing import scenarios, smoothed_scenarios

few = settings(max_examples=settings().max_examples // 4)
SIZES = {"dim": st.integers(1, 2), "horizon": 400, "delta": 0.1}
LINEAR = st.sampled_from(["white-box", "black-box", "black-box-repaired"]).flatmap(
    lambda attack: scenarios(attack=attack, **SIZES)
)
ANY = LINEAR | scenarios(link=st.just("logistic"), **SIZES) | smoothed_scenarios(**SIZES)
CONJECTURES = [
    {"id": name, "statement": statement, "failure": 0, "when": "every round"}
    for name, statement in {
        "true by rounding alone": "bias == 0",
        "false": "noise_energy <= t*R**2/100",
        "in a unit of contexts": "lambda*norm**2 <= L**2",
        "regret": "regret <= L*S*sqrt(t)",
    }.items()
]


def verdicts(source, claims=None, **options):
    check = check_scenario(source, claims, **{"jobs": 1, "runs": 2} | options)
    return {r.claim: (r.verdict, r.violations, r.applicable_runs) for r in check}, check


def assert_the_same(first, second):
    assert {claim: first[0][claim] for claim in second[0]} == second[0]
    for result in second[1]:
        if result.bound and not result.link:  # a tight step's tightest round is decided by rounding
            assert result.bound == pytest.approx(first[1][result.claim].bound, rel=1e-9)


@pytest.fixture(scope="module")
def free_of_units():
    claims = [claim for name, claim in CLAIMS.items() if name.startswith("poisoning.")]
    return {each.id for each in claims if all(e.status != "fails" for e in units.check(each))}


@few
@given(LINEAR, st.integers(-40, 40), st.integers(-40, 40))
def test_the_units_of_rewards_and_contexts_do_not_matter(free_of_units, source, rewards, contexts):
    """Powers of two change no rounding in the simulator, so both runs make the same pulls."""
    environment = source["environment"] | {"rewards": "gaussian"}
    source = source | {"environment": environment, "conjecture": CONJECTURES}
    rescaled = {
        "environment.contexts": np.array(environment["contexts"]) * 2.0**contexts,
        "environment.theta": np.array(environment["theta"]) * 2.0 ** (rewards - contexts),
        "environment.noise": environment["noise"] * 2.0**rewards,
        "agent.lambda": source["agent"]["lambda"] * 4.0**contexts,
    }
    (before, _), (after, check) = verdicts(source), verdicts(source, overrides=rescaled)
    # The paper's hypothesis H3, lambda >= L, itself depends on the unit of contexts.
    compared = [r.claim for r in check if "H3" not in r.reason]
    compared = [name for name in compared if name in free_of_units or "." not in name]
    assert len(compared) > 20
    assert {name: after[name] for name in compared} == {name: before[name] for name in compared}


@few
@given(ANY, st.data())
def test_the_order_and_the_company_of_claims_do_not_matter(source, data):
    together = verdicts(source)
    some = data.draw(st.lists(st.sampled_from(list(together[0])), min_size=1, max_size=4))
    assert_the_same(together, verdicts(source, some))


@few
@given(ANY, st.sampled_from([333, 1000]))
def test_the_size_of_a_block_does_not_matter(source, numbers):
    whole = verdicts(source)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_module, "NUMBERS_PER_BLOCK", numbers)
        assert_the_same(whole, verdicts(source))


@settings(max_examples=settings().max_examples // 10)
@given(ANY)
def test_workers_and_the_cache_do_not_matter(tmp_path_factory, source):
    plain = verdicts(source)[1].to_dict()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BOUNDCHECK_CACHE", str(tmp_path_factory.mktemp("cache")))
        verdicts(source, cache=True, runs=1)
        for options in ({"cache": True, "jobs": 2}, {"cache": True}):
            assert verdicts(source, **options)[1].to_dict() == plain


@pytest.mark.slow
def test_the_hash_seed_does_not_matter():
    claims = ["poisoning.*", "examples/conjectures.toml", "examples/own_claim.py:EARLY_MISSES"]
    command = [sys.executable, "-m", "boundcheck", "check", "black-box", "--horizon=200"]
    command += ["--runs=2", "--jobs=1", "--no-cache", "--format=json"]
    command += [f"--claim={claim}" for claim in claims]
    first, second = (
        subprocess.run(
            command, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True
        ).stdout
        for seed in "12"
    )
    assert len(json.loads(first)["results"]) > 80
    assert first == second
