import csv
import io
import os
from pathlib import Path

import pytest

from boundcheck import RunError
from boundcheck.base.files import write_file, write_files
from boundcheck.views.latex import latex_text
from boundcheck.views.tables import Table, as_csv, as_markdown


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\0=1", "a\r=1"])
def test_no_csv_cell_or_header_is_a_formula(text):
    [header, _], [cell, number] = csv.reader(io.StringIO(as_csv([{text: text, "n": -1}]), ""))
    assert header == cell
    assert cell[0] in "'a"
    assert number == "-1"


@pytest.mark.parametrize(
    ("note", "shown"), [("---", r"\---"), ("+ a", r"\+ a"), ("1. a", r"1\. a"), ("a - b", "a - b")]
)
def test_a_markdown_note_starts_no_list_or_rule(note, shown):
    assert as_markdown(Table("", notes=[note])) == f"- {shown}"


def test_latex_makes_no_command_or_ligature_of_text():
    assert latex_text("--all !`\n\\x") == r"-{}-all !\textasciigrave{} \textbackslash{}x"


def test_no_file_is_replaced_if_one_cannot_be(tmp_path):
    write_file(tmp_path / "a", "old")
    with pytest.raises(RunError, match="absent"):
        write_files({tmp_path / "a": "new", tmp_path / "absent" / "b": b"new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old\n"}


def test_an_interrupted_write_leaves_no_draft(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_file(tmp_path / "a", "new")
    assert not list(tmp_path.iterdir())


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RunError, match="not a regular file"):
        write_file(tmp_path / "pipe", "new")
    assert (tmp_path / "pipe").is_fifo()
