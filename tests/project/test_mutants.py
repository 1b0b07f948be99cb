"""The mutants' runner tells a bug from a harmless change. `make mutants` runs the real ones."""

import pytest

from mutants.planted import MUTANTS, Mutant
from mutants.run import copy_with, first_catch, mutated
from mutants.step import unexpected

STEPS = {step for mutant in MUTANTS for step in mutant.likeliest}


def test_every_mutant_still_finds_its_place():
    assert len(MUTANTS) >= 20
    assert all(mutant.new in mutated(mutant) for mutant in MUTANTS)


@pytest.mark.parametrize("step", sorted(step for step in STEPS if not step.startswith("tests/")))
def test_a_step_that_catches_planted_bugs_shows_nothing_unexpected(step):
    assert unexpected(step) == []


@pytest.mark.long
def test_a_bug_is_caught_and_a_harmless_change_survives():
    def catch(old, new, steps):
        with copy_with(Mutant("m", "bounds/poisoning/white_box.py", old, new, ())) as folder:
            return first_catch(folder, steps)

    steps = [
        "audit poisoning.thm1",
        "tests/bounds/test_bounds.py::test_values_at_the_papers_setting",
    ]
    assert "poisoning.thm1 (counting)" in catch("2 * d * (K", "d * (K", steps).by
    assert catch("2 * d * (K", "3 * d * (K", steps).by == ["test_values_at_the_papers_setting"]
    assert catch("2 * d * (K", "d * 2 * (K", steps) is None
    with pytest.raises(SystemExit, match="exactly once"):
        mutated(Mutant("stale", "base/errors.py", "no such text", "", ()))
