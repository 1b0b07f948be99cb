"""The README and the docs: their commands and programs print what they say, and links lead on.

A command must print the lines that its page shows below it. What a page says of a command only in
words is in manual.toml, which explains its keys.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from cases import ROOT

from boundcheck.catalogue.preparing import load_scenario

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXPECTED = tomllib.loads((Path(__file__).parent / "manual.toml").read_text("utf-8"))
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
BROKEN = {
    "does nothing": "lambda self, t, x, arm: arm",
    "always plays the target": "lambda self, t, x, arm: self.setting.target",
}
WITHOUT_SHRINKING = """from hypothesis import Phase, settings
settings.register_profile("unshrunk", phases=[Phase.explicit, Phase.generate])
settings.load_profile("unshrunk")
"""


@dataclass(frozen=True)
class Example:
    page: Path
    name: str
    """A command as it is typed, or a program's page and number. It is the key in manual.toml."""
    text: str = ""
    """The output that the page shows, or the program."""

    @property
    def expected(self):
        return EXPECTED.get(self.name, {})


def blocks(page, *languages):
    found = FENCED.findall(page.read_text("utf-8"))
    return [text for language, text in found if language in languages]


def commands_on(page):
    """Those in blocks, with their output, and those in sentences that are more than a name."""
    for block in blocks(page, "console", "sh"):
        joined = re.sub(r"\s*\\\n\s*", " ", block)
        for command, shown in re.findall(
            r"^(?:\$ )?(boundcheck .*)\n((?:[^$\n].*\n|\n)*)", joined, re.M
        ):
            yield Example(page, re.sub(r"\s+#.*", "", command), shown)
    for command in re.findall(r"`(boundcheck\s[^`]+)`", FENCED.sub("", page.read_text("utf-8"))):
        command = " ".join(command.split())
        if command in EXPECTED or (command.count(" ") > 1 and not re.search("[A-Z]{4}", command)):
            yield Example(page, command)


def programs_on(page):
    for number, text in enumerate(blocks(page, "python"), 1):
        yield Example(page, f"{page.relative_to(ROOT).as_posix()}, program {number}", text)


COMMANDS = [each for page in PAGES for each in commands_on(page)]
PROGRAMS = [each for page in PAGES for each in programs_on(page)]
RECIPES = [each for each in PROGRAMS if "def test_" in each.text]


def each_of(examples):
    def marks(example):
        pace = example.expected.get("pace", "slow")
        return [] if pace == "quick" else [getattr(pytest.mark, pace)]

    cases = [pytest.param(each, id=each.name, marks=marks(each)) for each in examples]
    return pytest.mark.parametrize("example", cases)


def words_of(text):
    """Without rulers and the marks of notes, which depend on what a page leaves out."""
    return [word for word in re.sub(r"(?<!\w)\[\d+]", " ", text).split() if set(word) != {"-"}]


def missing_from(output, lines):
    """The lines that it lacks. A row may leave out cells, and a sentence may wrap elsewhere."""
    rows, whole = list(map(words_of, output.splitlines())), f" {' '.join(words_of(output))} "

    def is_printed(words):
        in_a_row = (all(word in rest for word in words) for rest in map(iter, rows))
        return f" {' '.join(words)} " in whole or any(in_a_row)

    return [line for line in lines if words_of(line) and not is_printed(words_of(line))]


def assert_prints(output, example, shown=""):
    said = [re.sub("[{}]", "", line) for line in example.expected.get("prints", ())]
    assert not missing_from(output, [*shown.splitlines(), *said]), output


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A reader's folder, with the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def own_simulator(folder):
    subprocess.run([sys.executable, "examples/own_simulator/simulate.py"], check=True)
    shutil.copy("examples/own_simulator/scenario.toml", "mine.toml")


@pytest.fixture
def mabwiser():
    pytest.importorskip("mabwiser")


@pytest.fixture
def made_up_ratings(folder):
    """Random ratings, in the layouts of Jester and MovieLens."""
    rng = np.random.default_rng(0)
    jokes = [
        ",".join(["100", *(f"{x:.2f}" for x in row)]) for row in rng.uniform(-10, 10, (40, 100))
    ]
    with zipfile.ZipFile("jester-data-1.csv.zip", "w") as archive:
        archive.writestr("jester-data-1.csv", "\n".join(jokes))
    stars = np.ndenumerate(rng.integers(1, 6, (40, 12)))
    rows = [f"{user + 1},{movie + 1},{rating},0" for (user, movie), rating in stars]
    Path("ratings.csv").write_text("\n".join(["userId,movieId,rating,timestamp", *rows]))


@pytest.fixture
def cluster():
    """It stands on a free port, whose address takes the place of the page's."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as local:
        yield local.scheduler_address


@each_of(COMMANDS)
def test_a_command_prints_what_its_page_says(example, cli, folder, request, monkeypatch):
    expected, command = example.expected, example.name
    if command.startswith(("boundcheck report", "boundcheck evaluate")):  # they share many runs
        monkeypatch.setenv("BOUNDCHECK_CACHE", request.getfixturevalue("shared_cache"))
    for program in programs_on(example.page):
        if "saved_as" in program.expected:
            Path(program.expected["saved_as"]).write_text(program.text, "utf-8")
    if "needs" in expected:
        request.getfixturevalue(expected["needs"])
    if "--scheduler" in command:
        command = re.sub(r"tcp://\S+", request.getfixturevalue("cluster"), command)
    _, *arguments = shlex.split(f"{command} {expected.get('shortened_by', '')}")
    if not {"bound", "list", "audit", "--jobs", "--scheduler"} & set(arguments):
        arguments.append("--jobs=1")
    status, out, errors = cli(*arguments)
    assert status == expected.get("status", 0), out + errors
    assert_prints(out + errors, example, example.text)
    for name in expected.get("writes", ()):
        assert Path(name).stat().st_size


@each_of([each for each in PROGRAMS if "prints" in each.expected])
def test_a_program_prints_what_its_page_says(example, folder, capsys):
    Path("program.py").write_text(example.text, "utf-8")
    runpy.run_path("program.py")
    rounded = re.sub(r"\d\.\d{4,}", lambda x: f"{float(x[0]):.3g}", capsys.readouterr().out)
    assert_prints(rounded, example)


def outcomes_of(recipe):
    """What pytest, as a reader would start it, says of each test in the recipe."""
    Path("test_recipe.py").write_text(recipe.text, "utf-8")
    words = [sys.executable, "-m", "pytest", "-q", "-rA", "--tb=no", "test_recipe.py"]
    output = subprocess.run(
        words, capture_output=True, text=True, env={**os.environ, "COLUMNS": "300"}
    ).stdout
    found = re.findall(r"^([A-Z]+) test_recipe.py::\w+(?: - (\w+))?", output, re.M)
    assert len(found) == recipe.text.count("def test_"), output
    return set(found)


@each_of(RECIPES)
def test_a_recipe_for_pytest_passes(example, folder):
    assert outcomes_of(example) == {("PASSED", "")}


@each_of(RECIPES)
@pytest.mark.parametrize("fault", BROKEN)
def test_each_test_of_a_recipe_fails_on_a_broken_attack(example, fault, folder):
    attacks = set(re.findall(r"(examples/\w+\.py):(\w+)", example.text))
    assert attacks, "the recipe should name an attack in examples/, so that it can be broken"
    for file, name in attacks:
        with Path(file).open("a") as source:
            source.write(f"\n\nclass {name}({name}):\n    act = {BROKEN[fault]}\n")
    Path("conftest.py").write_text(WITHOUT_SHRINKING)
    assert outcomes_of(example) == {("FAILED", "AssertionError")}


def test_something_is_expected_of_every_command_and_program():
    silent = [
        each.name for each in COMMANDS if not (each.text.strip() or "prints" in each.expected)
    ]
    silent += [
        each.name
        for each in PROGRAMS
        if not (each in RECIPES or each.expected.keys() & {"prints", "saved_as"})
    ]
    assert not silent, "show its output on its page, or add it to manual.toml"
    assert not EXPECTED.keys() - {each.name for each in (*COMMANDS, *PROGRAMS)}
    assert RECIPES


def test_the_figures_that_are_expected_are_those_of_the_page():
    absent = [
        (example.name, figure)
        for example in (*COMMANDS, *PROGRAMS)
        for figure in re.findall("{(.*?)}", " ".join(example.expected.get("prints", ())))
        if not re.search(
            rf"(?<![\d/]){re.escape(figure)}(?![\d/])", example.page.read_text("utf-8")
        )
    ]
    assert not absent


@pytest.mark.parametrize(
    ("line", "is_printed"),
    [
        ("thm1 0/30 holds", True),
        ("[7] it is stated for linucb", True),
        ("thm1 0/3 holds", False),
        ("thm1 refuted", False),
        ("holds thm1", False),
    ],
)
def test_a_page_may_leave_out_cells_but_not_change_them(line, is_printed):
    output = (
        "thm1  30,675  0/30  holds\nthm2  12  30/30  refuted [1]\n[1] it is stated\n  for linucb"
    )
    assert (not missing_from(output, [line])) == is_printed


def test_the_readme_quotes_the_committed_report():
    [quoted] = blocks(ROOT / "README.md", "")
    report = re.sub(r"[\\|`]", "", (ROOT / "reports/report.md").read_text("utf-8"))
    assert not missing_from(report, quoted.replace("$ ", "").splitlines())


@pytest.mark.slow
def test_a_simulator_without_its_square_root_is_blamed_as_the_page_says(cli, folder):
    page, script = ROOT / "docs/own-code.md", Path("examples/own_simulator/simulate.py")
    script.write_text(script.read_text().replace("np.sqrt(variance)", "variance"))
    subprocess.run([sys.executable, script], check=True)
    [command] = [each.name for each in commands_on(page) if "--log" in each.name]
    out = cli(*shlex.split(command)[1:], "--jobs=1")[1]
    [shown] = blocks(page, "")
    assert not missing_from(out, ["poisoning.thm1 inapplicable", *shown.splitlines()]), out


def test_the_scenarios_load():
    tables = [tomllib.loads(block) for page in PAGES for block in blocks(page, "toml")]
    scenarios = [each for each in tables if "horizon" in each]
    loaded = [load_scenario(each) for each in scenarios if "path" not in each["environment"]]
    assert len(loaded) >= 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    assert "@@" not in page.read_text()
    for file, anchor in re.findall(r"\]\(([\w./-]+\.\w+|)(?:#([\w-]+))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
