"""Whatever worked in version 0.1.0 still works, and gives the same numbers and verdicts.

The files in `files/` stand for users' own, so do not edit them to make a test pass. Where a
released result was wrong, `record.py` records the right one.
"""

import pytest
from released import frozen, program, vocabulary


def assert_as_recorded(entry):
    lines = list(frozen.differences(frozen.load(entry), program.run(entry), entry))
    if lines:
        advice = f"If this corrects a wrong result: python -m tests.released.record {entry}"
        pytest.fail("\n".join([*lines, advice]), pytrace=False)


def test_no_public_name_command_or_flag_is_gone():
    assert_as_recorded("surface")


@pytest.mark.parametrize(
    "entry",
    [
        pytest.param(entry, marks=[pytest.mark.long] if entry in program.SLOW else [])
        for entry in program.ENTRIES
        if entry != "surface"
    ],
)
def test_results_are_as_released(entry):
    assert_as_recorded(entry)


def test_every_recorded_file_has_an_entry():
    assert {path.stem for path in frozen.RECORDED.iterdir()} == program.ENTRIES.keys()


def test_every_released_name_has_a_recorded_value():
    listed = frozen.load("catalogue")
    measured = {name for family in vocabulary.FAMILIES for name in frozen.load(f"names_{family}")}
    assert measured == {*listed["parameters"], *listed["observables"]}


@pytest.mark.parametrize(
    ("recorded", "found", "lines"),
    [
        ({"a": 1.0}, {"a": 1.0000001, "new": 2}, []),
        ({"a": 0.0}, {"a": 1e-16}, []),
        ({"a": [1.0]}, {"a": [1.00001]}, ["x['a'][0] was 1.0, and is now 1.00001"]),
        ({"a": 1e-20}, {"a": 2e-20}, ["x['a'] was 1e-20, and is now 2e-20"]),
        ({"a": {"b": None}}, {"a": {}}, ["x['a']['b'] is gone"]),
        ([1], [1, 2], ["x was [1], and is now [1, 2]"]),
        (1, True, ["x was 1, and is now True"]),
        (1.0, None, ["x was 1.0, and is now None"]),
    ],
)
def test_a_difference_is_named_by_its_path_and_an_addition_is_none(recorded, found, lines):
    assert list(frozen.differences(recorded, found, "x")) == lines
