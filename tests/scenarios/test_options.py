"""All that is typed is used or refused, and a command that we print can be typed back."""

import itertools
import json
import re
import sys

import click
import pytest

from boundcheck import InputError, compare
from boundcheck.cli.main import commands

SHORT = ["--horizon=20", "--runs=2", "--jobs=1"]
SINGLE = [
    (name, option.opts[0])
    for name, command in commands.commands.items()
    for option in command.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


def test_no_option_of_any_command_keeps_only_its_last_value(cli):
    assert {("check", "--log"), ("check", "--agent"), ("simulate", "--attack")} <= set(SINGLE)
    for command, flag in SINGLE:
        status, out, err = cli(command, flag, "1", f"{flag}=2", "--help")  # so that nothing runs
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert f"{flag} is given 2 times" in err


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("compare white-box --sweep seed=1,2 --sweep seed=3", "seed is given twice"),
        ("compare white-box --measure a=cost --measure a=regret", "a is given twice"),
        ("compare white-box --sweep horizon=10,20 --horizon 30", "--sweep horizon and --horizon"),
        ("compare white-box --sweep agent.lam=1,2 --set agent.lambda=3", "both set agent.lambda"),
        ("compare white-box --attack white-box --sweep attack.kind=none", "both set attack.kind"),
        ("simulate white-box --agent linucb --set agent.kind=lints", "both set agent.kind"),
        ("compare white-box --html out --curves ./out", "both name out"),
        ("simulate white-box --set seed=1 --set seed=2", "seed is given twice"),
        ("simulate white-box --set seed=1 --set SEED=2", "both set seed"),
        ("simulate white-box --set horizon=10 --horizon 20", "both set horizon"),
        ("simulate white-box --set agent.lambda=2 --set agent={delta=0.1}", "set agent.lambda"),
        ("check white-box --log a.csv --column arm=a --column arm=b", "arm is given twice"),
        ("bound poisoning.thm1 K=2 K=3", "K is given twice"),
        ("bound poisoning.thm1 lam=2 lambda=3", "lambda is given twice"),
        ("compare white-box --sweep attack.budget=1,000", "write 1000"),
        ("bound poisoning.thm1 T=500,2,000,000", "a comma separates values"),
    ],
)
def test_a_value_that_would_be_dropped_or_misread_is_refused(cli, command, named):
    status, out, err = cli(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert named in err


def test_python_refuses_a_key_that_is_both_set_and_swept():
    with pytest.raises(InputError, match="both set horizon"):
        compare("white-box", sweep={"horizon": [10]}, horizon=20)


def test_a_row_is_labelled_with_the_value_that_it_was_run_with():
    options = {"agents": ["linucb(lam=3)"], "horizon": 20, "runs": 1, "jobs": 1}
    [row] = compare("white-box", sweep={"agent.lam": [1]}, **options).rows
    assert row.sweep == {"agent.lam": 3}


def test_the_same_value_twice_is_no_mistake(cli):
    command = ["simulate", "white-box", *SHORT, "--no-cache"]
    assert cli(*command, *SHORT) == cli(*command)


def test_a_swept_number_is_printed_as_people_write_it(cli):
    sweeps = ["--sweep=horizon=1e3,2e3", "--sweep=attack.budget=1e4", "--sweep=seed=2026"]
    command = ["compare", "white-box", *sweeps, "--runs=1", "--jobs=1"]
    out = cli(*command)[1]
    assert re.findall(r"^(\S+) +white-box", out, re.M) == [
        "1,000",
        "2,000",
        "2,000",
        "1,000",
        "2,000",
    ]
    assert "horizon = 1,000" in out
    assert "attack.budget = 10,000, seed = 2026" in out
    assert "\nwhite-box,1000," in cli(*command, "--format=csv")[1]
    assert (
        repr(json.loads(cli(*command, "--format=json")[1])["rows"][0]["sweep"]["horizon"]) == "1000"
    )


def passed_on_by_cmd(line):
    """What cmd.exe hands to the program. It fails on a sign that cmd.exe itself would act on."""
    assert not re.search(r"(?<!\^)%", line)
    passed, is_quoted, characters = "", False, iter(line)
    for character in characters:
        is_quoted ^= character == '"'
        assert is_quoted or character not in "&|<>()"
        passed += next(characters) if character == "^" and not is_quoted else character
    return passed


def split_by_the_c_runtime(line):
    """Microsoft's rules for a program's arguments."""
    words, word, is_quoted, at = [], None, False, 0
    while at < len(line):
        if found := re.match(r'(\\*)"', line[at:]):
            at += found.end()
            word = (word or "") + "\\" * (len(found[1]) // 2)
            if len(found[1]) % 2:
                word += '"'
            elif is_quoted and line[at : at + 1] == '"':
                word, at = word + '"', at + 1
            else:
                is_quoted = not is_quoted
        elif line[at] == " " and not is_quoted:
            words, word, at = [*words, word], None, at + 1
        else:
            word, at = (word or "") + line[at], at + 1
    return [*words, word]


def test_on_windows_a_replay_is_quoted_for_cmd(monkeypatch):
    from boundcheck.catalogue.catalogue import Catalogue
    from boundcheck.commands.replays import command

    words = ["".join(each) for n in range(5) for each in itertools.product('a "\\%&^', repeat=n)]
    words += [r"C:\My papers\note.toml", 'rewards="uniform"', "d>=100", "a.py:A(b=1)", "%PATH%"]
    catalogue = Catalogue()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        lines = [command([word, "next"], catalogue, {}) for word in words]
    for word, line in zip(words, lines, strict=True):
        assert split_by_the_c_runtime(passed_on_by_cmd(line)) == ["boundcheck", word, "next"]
