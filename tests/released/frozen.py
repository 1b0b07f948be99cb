"""What of a result is frozen, how it is stored, and how it is compared with the stored value."""

import json
import math
from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"
TOLERANCE = 1e-6
ROUNDING = 1e-10

# These keys hold words, formulas or times. They may change, but must keep their type.
PROSE = {
    *("reason", "description", "title", "caveat", "caveats", "evidence", "skipped", "known"),
    *("source", "when", "statement", "definitions", "latex", "condition", "expression"),
    *("observable", "seconds", "seconds_compiling"),
}
# Where a claim is tight, rounding picks its tightest run and round, and so all of these.
AT_THE_TIGHTEST = {"run", "round", "observed", "bound", "ratio", "trivial", "non_target_pulls"}


def type_of(value):
    """A stand-in for a value whose content is free to change."""
    if value is None:
        return None
    return f"<{type(value).__name__}>"


def names(found):
    """A collection that may gain members and change its order."""
    return dict.fromkeys(found, 1)


def without_prose(data):
    return {key: type_of(value) if key in PROSE else value for key, value in data.items()}


def result_row(row):
    """One claim's verdict and numbers."""
    row, observed, bound = without_prose(row), row["observed"], row["bound"]
    if observed is None or bound is None:
        return row
    if abs(observed) < ROUNDING or math.isclose(observed, bound, rel_tol=TOLERANCE):
        return {key: value for key, value in row.items() if key not in AT_THE_TIGHTEST}
    return row


def check_rows(data, prefix=""):
    """The JSON of `check`, with each result under its claim's id."""
    summary = without_prose({key: value for key, value in data.items() if key != "results"})
    rows = {f"{prefix}{row['claim']}": result_row(row) for row in data["results"]}
    return {f"{prefix}summary": summary, **rows}


def verdict_rows(data, prefix=""):
    """The same, less the keys that repeat or follow from the rest, to keep long tables small."""
    left_out = {"claim", "scenario", "reason", "observable", "caveat", "constants", "ratio", "runs"}
    return {
        name: {key: value for key, value in row.items() if key not in left_out}
        for name, row in check_rows(data, prefix).items()
    }


def differences(recorded, found, path):
    """One line for each recorded value that is gone or has changed. New keys are no difference."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key, value in recorded.items():
            if key in found:
                yield from differences(value, found[key], f"{path}[{key!r}]")
            else:
                yield f"{path}[{key!r}] is gone"
    elif isinstance(recorded, list) and isinstance(found, list) and len(recorded) == len(found):
        for index, pair in enumerate(zip(recorded, found, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif not _is_equal(recorded, found):
        yield f"{path} was {recorded!r}, and is now {found!r}"


def _is_equal(recorded, found):
    if type(recorded) is float and type(found) in (int, float):
        # Only a recorded 0 gets an absolute allowance, as a failure rate may be tiny.
        allowance = ROUNDING if recorded == 0 else 0
        return math.isclose(recorded, found, rel_tol=TOLERANCE, abs_tol=allowance)
    return type(recorded) is type(found) and recorded == found


def as_json(value):
    """The value as it would be read from a file, with nine significant digits."""
    text = json.dumps(value, allow_nan=False)
    return json.loads(text, parse_float=lambda digits: float(f"{float(digits):.9g}"))


def load(entry):
    return json.loads((RECORDED / f"{entry}.json").read_text(encoding="utf-8"))


def store(entry, rows):
    """One row to a line, so that a diff shows which rows changed."""
    lines = [
        f"{json.dumps(name)}:{json.dumps(row, separators=(',', ':'))}" for name, row in rows.items()
    ]
    (RECORDED / f"{entry}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
