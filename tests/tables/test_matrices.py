import numpy as np
import pytest

from boundcheck import InputError
from boundcheck.catalogue.preparing import load_scenario
from boundcheck.tables.matrices import read_matrix

SAME = {
    "plain": "0.5,1\n-2,0.25\n",
    "header": "x1,x2\n0.5,1\n-2,0.25",
    "title and blanks": "My contexts, v2\n\nX1,X2\n0.5,1\n\n-2,0.25\n\n",
    "title with a number": "Study 2 contexts\n0.5 1\n-2 0.25\n",
    "a stray quote": 'A 12" screen\n0.5;1\n-2;0.25\n',
    "spaces and decimal commas": "0,5 1\n-2 0,25\n",
    "a title one cell short": "theta\n0.5,1\n-2,0.25\n",
    "semicolons": "Contexts;\na;b\n0,5;1\n-2;0,25\n",
    "tabs": "0,5\t1\r\n-2\t0,25\r\n",
    "savetxt": "# a b\n5.0e-01  1.0e+00\n-2.0e+00 2.5E-01\n",
    "quoted": '"a","b"\n"0,5","1"\n"\N{MINUS SIGN}2","0,25"\n',
    "pandas": ",0,1\n0,0.5,1.0\n1,-2.0,0.25\n",
    "row names": "arm,x,y\nfirst,0.5,1\nsecond,-2,0.25\n,,\n",
    "trailing separator": "0.5, 1,\n-2, 0.25,\n",
    "empty first column": ",0.5,1\n,-2,0.25\n",
}
REFUSED = {
    "0.5,1\n-2\n": "line 2: 1 numbers",
    "0.5,1\n-2,n/a\n1,1": "line 2: 'n/a'",
    "0.5,x\n1,2\n": "line 1: 'x'",
    "0.5,,1\n1,2,3\n": "line 1: ''",
    "x,1\n1,2\n": "line 1: 'x'",
    "0,1\n0.5,1\n": "a header or data",
    "1\n0,05\n": "one number or two",
    "0,05\n1,0\n": "one number or two",
    "2024\n0.5,1\n-2,0.25\n": "line 1: 1 numbers",
    "0.5,1\n,\n-2,0.25\n": "line 2: ',' is no row",
    "a,b\n": "no rows of numbers",
    "": "no rows of numbers",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "m.csv").write_text(text, encoding=encoding)
    assert read_matrix(tmp_path / "m.csv") == [[0.5, 1], [-2, 0.25]]


def test_one_column_with_a_header(tmp_path):
    (tmp_path / "m.csv").write_text("Theta of study 2\ntheta\n1\n0.1\n")
    assert read_matrix(tmp_path / "m.csv") == [[1], [0.1]]


@pytest.mark.parametrize(("text", "named"), REFUSED.items())
def test_a_broken_or_ambiguous_table_is_refused(tmp_path, text, named):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=named):
        read_matrix(tmp_path / "m.csv")


def test_files_are_found_beside_the_scenario_and_are_never_unpickled(tmp_path):
    path = tmp_path / "s.toml"
    path.write_text('horizon=1\n[environment]\nkind="finite"\ncontexts="x.npy"\ntheta="t.csv"')
    (tmp_path / "t.csv").write_text("1,0\n0,1\n")
    np.save(tmp_path / "x.npy", np.array([[1, 2]]))
    environment = load_scenario(path).environment
    assert (environment.contexts, environment.theta) == ([[1, 2]], [[1, 0], [0, 1]])
    np.save(tmp_path / "x.npy", np.array([[print]], dtype=object))
    with pytest.raises(InputError, match="not an array of numbers"):
        load_scenario(path)
