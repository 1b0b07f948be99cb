"""A matrix that pandas, NumPy or csv wrote reads back as itself, or gets a message."""

import csv
import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boundcheck import InputError
from boundcheck.tables.matrices import read_matrix

# An example takes milliseconds, so this gate affords more of them than those that simulate.
MANY = settings(max_examples=5 * settings().max_examples)

SEPARATORS = [",", ";", "\t", " ", "|"]
FORMATS = ["%.3f", "%g", "%.18e", "%8.3f"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
QUOTING = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]


def with_pandas(path, matrix, names, labels, header, **options):
    frame = pd.DataFrame(matrix)
    if names:
        frame.columns = [f"{names}{j}" for j in frame.columns]
    if labels == "words":
        frame.index = [f"café {i}" for i in frame.index]
    if labels == "named":
        frame.index.name = "arm"
    if labels == "read back":
        frame.insert(0, "Unnamed: 0", frame.index)
    frame.to_csv(path, index=labels not in (None, "read back"), header=header, **options)


def with_numpy(path, matrix, **options):
    np.savetxt(path, matrix, **options)


def with_csv(path, matrix, header, encoding, **options):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, **options)
        if header:
            writer.writerow(f"x{j}" for j in range(matrix.shape[1]))
        writer.writerows(matrix.tolist())


OPTIONS = {
    with_pandas: {
        "names": [None, "x", "durée "],
        "labels": [None, "numbers", "words", "named", "read back"],
        "header": [True, False],
        "index_label": [None, False],
        "sep": SEPARATORS,
        "decimal": [".", ","],
        "float_format": [None, *FORMATS],
        "quoting": QUOTING,
        "encoding": ENCODINGS,
    },
    with_numpy: {
        "delimiter": [*SEPARATORS, ", "],
        "fmt": FORMATS,
        "header": ["", "x y", "Study 2, café; 0.5\nx,y"],
        "footer": ["", "3 rows"],
        "newline": ["\n", "\r\n"],
        "encoding": ["utf-8", "cp1252"],
    },
    with_csv: {
        "header": [True, False],
        "delimiter": SEPARATORS,
        "quoting": QUOTING,
        "encoding": ENCODINGS,
    },
}


@st.composite
def matrices(draw):
    """Three decimals at most, so that every format writes each entry exactly."""
    decimals = st.integers(-2000, 2000).map(lambda n: n / 1000)
    round_numbers = st.sampled_from([0.0, 1.0, 2.0, 0.5, 0.05, 1.25, 1000.0])
    entries = draw(st.sampled_from([st.integers(-3, 12), decimals, round_numbers]))
    width = draw(st.integers(1, 4))
    row = st.lists(entries, min_size=width, max_size=width)
    return np.array(draw(st.lists(row, min_size=1, max_size=5)))


def options_of(write):
    return st.fixed_dictionaries({key: st.sampled_from(v) for key, v in OPTIONS[write].items()})


def read_back(write, matrix, options):
    """The rows (None if refused), the messages, and the file's text."""
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / "m.csv", matrix, **options)
        text = path.read_text(encoding=options["encoding"])
        try:
            return read_matrix(path), [], text
        except InputError as error:
            return None, [str(error)], text


@pytest.mark.parametrize("write", OPTIONS)
@MANY
@given(matrix=matrices(), data=st.data())
def test_a_matrix_reads_back_as_itself_or_gets_a_message(write, matrix, data):
    rows, messages, text = read_back(write, matrix, data.draw(options_of(write)))
    if rows != matrix.tolist():
        # The row label 0 beside the entry 1 is, byte for byte, the unit vector (0, 1).
        assume(not rows or not {entry for row in rows for entry in row} <= {0, 1})
        assert messages, text
    assert not any("\n" in message for message in messages)


@pytest.mark.parametrize("write", OPTIONS)
@MANY
@given(matrix=matrices(), data=st.data())
def test_a_row_with_missing_entries_never_vanishes_unsaid(write, matrix, data):
    matrix = np.vstack([matrix, np.full(matrix.shape[1], 0.75)])
    row = data.draw(st.integers(0, len(matrix) - 2))
    matrix[row, list(data.draw(st.sets(st.integers(0, matrix.shape[1] - 1), min_size=1)))] = np.nan
    options = data.draw(options_of(write))
    if write is with_pandas:
        options["na_rep"] = data.draw(st.sampled_from(["", "NA", "#N/A", "#DIV/0!"]))
        assume(options["na_rep"] or options["sep"] != " ")  # spaces leave no trace of a gap
    rows, _, text = read_back(write, matrix, options)
    assert rows is None, text


@pytest.mark.parametrize("write", OPTIONS)
def test_the_usual_forms_are_read_without_a_word(write):
    matrix = np.array([[0.6, -0.8], [1.0, 0.125], [0.05, 2.0]])
    forms = list(itertools.product(*OPTIONS[write].values()))
    for number in np.random.default_rng(0).permutation(len(forms))[:300]:
        options = dict(zip(OPTIONS[write], forms[number], strict=True))
        if write is with_pandas and not is_plain(**options):
            continue
        rows, messages, text = read_back(write, matrix, options)
        assert (rows, messages) == (matrix.tolist(), []), text


def is_plain(names, labels, header, index_label, sep, **_):
    """Whether the file itself tells pandas's row and column numbers from data."""
    if not header:
        return labels in (None, "words")
    if labels in (None, "words"):
        return names is not None
    if labels == "numbers" and (index_label is False or sep == " "):
        return names is not None
    return labels != "named"
