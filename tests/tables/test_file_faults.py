"""Files that were misread, or refused with no useful word."""

import re
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from boundcheck import InputError, simulate

THETA = [[0.6, 0.8], [0.3, 0.1], [-0.2, 0.5]]
RATINGS = [(u, i, 1 + (u * i + u // 3) % 5) for u in range(1, 13) for i in range(1, 4)]


def result(**environment):
    """A short run's results, which change with any entry of the instance."""
    return simulate({"horizon": 30, "runs": 1, "environment": environment}).render("json")


def finite(theta, contexts=((1.0, 0.2), (0.1, 0.9))):
    return result(kind="finite", contexts=contexts, theta=theta)


def smoothed(theta, **keys):
    return result(kind="smoothed", theta=theta, sigma=0.2, **keys)


def ratings(path, **keys):
    return result(kind="ratings", path=path, arms=3, dim=2, **keys)


def rated(template, rows=RATINGS):
    return "".join(template.format(u=u, i=i, r=r) + "\n" for u, i, r in rows)


@pytest.fixture(autouse=True)
def no_other_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        yield


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        '"V1" "V2"\n"1" 0.6 0.8\n"2" 0.3 0.1\n"3" -0.2 0.5\n',
        '"age" "dose"\n"4" 0.6 0.8\n"9" 0.3 0.1\n"2" -0.2 0.5\n',
        "x1,x2\n0,0.6,0.8\n1,0.3,0.1\n2,-0.2,0.5\n",
        "Unnamed: 0,x1,x2\n0,0.6,0.8\n1,0.3,0.1\n2,-0.2,0.5\n",
        ",Unnamed: 0,x1,x2\n0,0,0.6,0.8\n1,1,0.3,0.1\n2,2,-0.2,0.5\n",
    ],
)
def test_row_numbers_are_no_feature(text, saved):
    assert finite(saved(text)) == finite(THETA)


@pytest.mark.parametrize("header", ["", "arm,x\n"])
def test_a_first_column_that_counts_is_refused_until_it_has_points(header, saved):
    with pytest.raises(InputError, match="first column counts"):
        finite(saved(header + "0,0.6\n1,0.3\n2,0.1\n"))
    assert finite(saved("0.0,0.6\n1,0.3\n2,0.1\n")) == finite([[0, 0.6], [1, 0.3], [2, 0.1]])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("0.6,0.8\n#DIV/0!,0.5\n0.3,0.1\n", 2),
        ("#N/A,0.5\n0.6,0.8\n0.3,0.1\n", 1),
        ("0,6;0,8\n0,3;0,1\n#WERT!;0,5\n", 3),
        ("0.6,0.8\n#####,0.5\n0.3,0.1\n", 2),
        ("A,0.5,\nB,0.6,0.8\nC,0.3,0.1\n", 1),
        ("A,0.5,0.1,best\nB,0.6,0.8\nC,0.3,0.1\n", 1),
        ("arm,x,y\nA,,\nB,0.6,0.8\nC,0.3,0.1\n", 2),
        ("NA,NA\n0.6,0.8\n0.3,0.1\n", 1),
        ("x,y\n0.5,\n0.6,0.8\n0.3,0.1\n", 2),
        (",0.5\n0.6,0.8\n0.3,0.1\n", 1),
        ("50%,10%\n0.6,0.8\n0.3,0.1\n", 1),
        ("0.5;0.1\n0.6,0.8\n0.3,0.1\n", 1),
        ("5%,0.6,0.8\n7%,0.3,0.1\n", 1),
    ],
)
def test_a_broken_row_is_named(text, line, saved):
    with pytest.raises(InputError, match=rf"line {line}: "):
        finite(saved(text))


@pytest.mark.parametrize("row", [",", "0.5 kg,0.1 kg"])
def test_a_skipped_line_that_may_be_a_row_is_named(row, saved):
    with pytest.raises(InputError, match=r"line 2: .* is no row"):
        finite(saved(f"x,y\n{row}\n0.6,0.8\n0.3,0.1\n"))


@pytest.mark.parametrize("text", ['"1,000",0.5\n2,0.1\n', '"1,000",5\n2,1\n', "1.000;0,5\n2;0,1\n"])
def test_a_mark_for_thousands_is_not_taken_for_a_decimal(text, saved):
    with pytest.raises(InputError, match=r"line 1: .* in thousands"):
        finite(saved(text))


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("0,5\n0,25\n", "or decimal commas"),
        ("0;1\n0,6;0,8\n0,3;0,1\n", "a header or data"),
        ("A,0.5,0.1\nB,0.2,0.3\nTotal,0.7,0.4\n", "line 3 sums up"),
        ("1,000\t5\n3\t1\n", "in thousands"),
    ],
)
def test_other_tables_with_two_readings_are_refused(text, doubt, saved):
    with pytest.raises(InputError, match=doubt):
        finite(saved(text))


def test_a_minus_sign_in_utf_8(saved):
    text = "0.6,0.8\n0.3,0.1\n\N{MINUS SIGN}0.2,0.5\n"
    assert finite(saved(text)) == finite(THETA)
    text = "\N{MINUS SIGN}1,\N{MINUS SIGN}2.0\n\N{MINUS SIGN}3,4\n"
    assert finite(saved(text)) == finite([[-1, -2], [-3, 4]])


def test_a_shared_theta_saved_as_a_vector(tmp_path):
    np.save(tmp_path / "theta.npy", [0.6, 0.8])
    assert smoothed(tmp_path / "theta.npy") == smoothed([0.6, 0.8])


def test_a_shared_theta_saved_as_a_column(tmp_path):
    np.savetxt(tmp_path / "theta.txt", [0.6, 0.8, 0.1])
    with pytest.raises(InputError, match="3 arms in d = 1"):
        smoothed(tmp_path / "theta.txt")
    assert smoothed(tmp_path / "theta.txt", arms=3) == smoothed([[0.6], [0.8], [0.1]])


@pytest.mark.parametrize(
    ("header", "row"),
    [("# user item rating", "{u} {i} {r}"), ("# item user rating", "{i}\t{u}\t{r}")],
)
def test_ratings_under_a_commented_header(header, row, saved):
    clean = saved("user,item,rating\n" + rated("{u},{i},{r}"), "clean.csv")
    assert ratings(saved(f"{header}\n{rated(row)}")) == ratings(clean)


def test_zero_for_not_rated(saved):
    clean = "user,item,rating\n" + rated("{u},{i},{r}")
    path = saved(clean + "77,1,0\n77,2,4\n77,3,0\n")
    assert ratings(path, unrated=0) == ratings(saved(clean, "clean.csv"))
    with pytest.raises(InputError, match="unrated = 0"):
        ratings(path)
    assert ratings(path, scale=[0, 5]) != ratings(path, unrated=0)


def test_ratings_with_the_item_first_and_no_header(saved):
    path = saved(rated("{i},{u},{r}"))
    with pytest.raises(InputError, match=r"environment\.columns"):
        ratings(path)
    assert ratings(path, columns=[2, 1, 3]) == ratings(saved(rated("{u},{i},{r}"), "u.data"))


def test_a_first_rating_with_no_item_is_no_title(saved):
    with pytest.raises(InputError, match=r"line 1: .* no user or no item"):
        ratings(saved("5,,4\n" + rated("{u},{i},{r}")), columns=[1, 2, 3])


def test_a_data_frame_is_a_matrix(saved):
    frame = pd.DataFrame(THETA, columns=["x", "y"])
    assert finite(frame, contexts=frame) == finite(THETA, contexts=THETA)
    assert finite(pd.read_csv(saved(frame.to_csv()))) == finite(THETA)
    assert smoothed(frame.iloc[0]) == smoothed(THETA[0])


@pytest.mark.parametrize("path", [r"C:\Users\me\x.csv", r"my\data.csv", r"data\new.csv"])
def test_a_path_with_backslashes_gets_a_hint(path, saved, cli):
    toml = f'horizon = 9\n[environment]\nkind = "finite"\ncontexts = "{path}"\ntheta = [[1], [0]]'
    status, _, error = cli("simulate", saved(toml, "s.toml"))
    assert status == 2
    assert re.fullmatch(r".*single quotes.*\n", error)


@pytest.mark.parametrize("cell", ["0.5%", "word"])
def test_the_work_on_a_file_with_no_numbers_is_linear_in_its_rows(cell, saved):
    """Steps are counted, since times vary."""

    def steps(rows):
        path, count = saved(f"{cell}\n" * rows), 0

        def trace(*_):
            nonlocal count
            count += 1
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            with pytest.raises(InputError):
                finite(path)
        finally:
            sys.settrace(before)
        return count

    steps(1)  # imports
    assert steps(1600) < 5 * steps(400)
