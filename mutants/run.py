"""Plants each bug in a copy of the project, and runs the gate until a step turns red.

python -m mutants.run [WORD ...] runs the mutants whose names hold one of the words.
"""

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mutants.planted import MUTANTS, Mutant

ROOT = Path(__file__).parent.parent
WHOLE_GATE = ("tests/",)  # which is `make test`, as pytest leaves out the slow tests
_COPIED = ("boundcheck", "docs", "examples", "mutants", "reports", "tests")
_TESTS_FAILED = 1  # pytest's other statuses mean that it could not run them
_FAILED_TEST = re.compile(r"^(?:FAILED|ERROR) \S*?([\w.]+)(?:[\[ ]|$)", re.MULTILINE)


class Catch(NamedTuple):
    step: str
    by: list[str]
    """Claims, or one test."""

    @property
    def is_theory(self) -> bool:
        return not self.step.startswith("tests/")


def mutated(mutant: Mutant) -> str:
    source = (ROOT / "boundcheck" / mutant.file).read_text()
    if source.count(mutant.old) != 1:
        raise SystemExit(f"{mutant.name}: {mutant.file} must hold {mutant.old!r} exactly once")
    return source.replace(mutant.old, mutant.new)


@contextlib.contextmanager
def copy_with(mutant: Mutant) -> Iterator[Path]:
    """Compiled kernels come along. They are named by a hash of sim/, so none can be stale."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in _COPIED:
            shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("*.pyc"))
        for file in (*ROOT.glob("*.toml"), *ROOT.glob("*.md")):
            shutil.copy(file, folder)
        (folder / "boundcheck" / mutant.file).write_text(mutated(mutant))
        yield folder


def first_catch(folder: Path, steps: Sequence[str]) -> Catch | None:
    """Theory steps come first. With -m, Python imports the package from `folder`."""

    def python(*arguments: str, allowed: int = 0) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode not in (0, allowed):  # a crash shows nothing about the gate's power
            raise SystemExit(f"{' '.join(arguments)} could not run:\n{done.stdout}{done.stderr}")
        return done

    tests = [step for step in steps if step.startswith("tests/")]
    if lines := python("mutants.step", *(s for s in steps if s not in tests)).stdout.splitlines():
        return Catch(lines[0], lines[1:])
    for step in tests:
        done = python("pytest", "-x", "-q", "--tb=no", step, allowed=_TESTS_FAILED)
        if done.returncode:
            return Catch(step, re.findall(_FAILED_TEST, done.stdout))
    return None


def main(words: Sequence[str]) -> int:
    chosen = [m for m in MUTANTS if not words or any(word in m.name for word in words)]
    if not chosen:
        raise SystemExit("no mutant's name holds any of these words")
    for mutant in chosen:
        mutated(mutant)  # a stale one stops the run before it starts
    print("| bug | step | caught by |\n|---|---|---|")
    catches = []
    for mutant in chosen:
        with copy_with(mutant) as folder:
            catch = first_catch(folder, [*mutant.likeliest, *WHOLE_GATE])
        catches += [catch] if catch else []
        print(f"| {mutant.name} | {_described(catch)} |", flush=True)
    if red := first_catch(ROOT, list(dict.fromkeys(catch.step for catch in catches))):
        raise SystemExit(f"With no bug planted, this is red too: {_described(red)}")
    by_theory = sum(catch.is_theory for catch in catches)
    print(f"\nCaught {len(catches)} of {len(chosen)}; {by_theory} by the checker itself.")
    return int(len(catches) < len(chosen))


def _described(catch: Catch | None) -> str:
    if catch is None:
        return "- | SURVIVED"
    names = [name.removeprefix("poisoning.") for name in catch.by]
    return f"{catch.step} | {', '.join(names[:2])}" + f" and {len(names) - 2} more" * (
        len(names) > 2
    )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
