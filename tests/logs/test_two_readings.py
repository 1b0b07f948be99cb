"""A file that can be read in two ways gives the clean result, or stops with the cause."""

import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlwt

from boundcheck import InputError, RunError, check_scenario, simulate
from boundcheck.catalogue.preparing import load_scenario

TWO_ARMS = {"kind": "k-armed", "means": [0.9, 0.4], "noise": 0.1}
REGRETS = [4.0, 5.5, 3.0, 6.5, 2.0]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    return save


def checked(log, horizon=500, environment=TWO_ARMS, statement="regret <= 10", **options):
    claim = {"id": "mine", "statement": statement, "failure": 0}
    source = {"horizon": horizon, "environment": environment, "conjecture": [claim]}
    return check_scenario(source, "mine", log=log, jobs=1, **options)


def judged(log, **options):
    result = checked(log, **options)["mine"]
    return result.runs, result.observed


def totals(**columns):
    return pd.DataFrame({"run": range(5), "regret": REGRETS} | columns)


def rounds(runs=(0, 1)):
    """Each run pulls the worse arm in 3 of 12 rounds."""
    arms = np.tile([1, 0, 0, 0], 3 * len(runs))
    rewards = 0.9 - 0.5 * arms + np.random.default_rng(0).normal(0, 0.1, len(arms))
    t = np.tile(np.arange(1, 13), len(runs))
    return pd.DataFrame({"run": np.repeat(runs, 12), "t": t, "arm": arms, "reward": rewards})


def loaded(**environment):
    return load_scenario({"horizon": 1, "environment": environment}).environment


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run\tregret\n0\t1,101\n1\t1,102\n", "line 2: '1,101' may be in thousands"),
        ('run,regret\n0,987\n1,"1,102"\n', "line 3: '1,102' may be in thousands"),
        ("run;regret\n0;987,5\n1;1.102\n", "line 3: '1.102' may be in thousands"),
        ("run,regret\n0,200.5,1.0\n1,201.5,1.01\n", "line 2: '1.0' is one cell more"),
        ("run,regret,\n0,200,5\n1,201,5\n", "line 2: '5' is one cell more"),
        ("run,regret\n0,4\n1,5\n2,3\nTotal,12\n", "line 5: run is Total, which seems to sum up"),
        ("run,regret\n0,4\n1,5\n2,3\nÉcart,1\n", "line 5: run is Écart, which seems to sum up"),
        ("run,regret\na,4\nb,5\nc,12\nMittel,7\n", "line 5: run is Mittel, which seems to sum up"),
        ("run,regret\n0,4\n1,5\n2,3\n3,12\n", "line 5: run is 3, which seems to sum up"),
    ],
)
def test_totals_with_two_readings_are_refused(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        checked(saved(text), horizon=100_000)


@pytest.mark.parametrize(
    "text",
    [
        "run;regret\n0;1,125\n1;7,5\n",
        'run,regret\n0,"1,125"\n1,"7,5"\n',
        "run,regret\n0,1.125,\n1,7.5,\n",
        "run,regret\n1.1,1.125\n1.10,7.5\n",
        "run,regret\nNA,1.125\nEU,7.5\n",
    ],
)
def test_totals_with_one_reading_are_read(text, saved):
    assert judged(saved(text)) == (2, 7.5)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"seed": [1, 2, 1, 2, 1]}, "row 2: seed is 1 again"),
        ({"State": ["finished"] * 4 + ["crashed"]}, "row 4: state is crashed"),
        ({"_step": [499, 499, 19, 48, 499]}, "row 2: _step is 19, but the scenario's horizon"),
        ({"lambda": [1, 1, 1, 0.1, 0.1]}, "row 3: lambda is 0.1, but the scenario has 1"),
        ({"config.horizon": 20}, "config.horizon is 20, but the scenario's horizon"),
        ({"train/global_step": 20}, "train/global_step is 20, but the scenario's horizon"),
        ({"params.noise": 0.5}, "params.noise is 0.5, but the scenario has 0.1"),
        ({"run": ["0", "1", "2", "25%", "75%"]}, "row 3: run is 25%, which seems to sum up"),
        ({"noise": 0.5}, "noise is 0.5, but the scenario has 0.1"),
        ({"algorithm": ["LinUCB"] * 4 + ["greedy"]}, "row 4: algorithm is greedy"),
        ({"target_pulls": 270, "regret": 0.27}, "regret is 0.27, .* from 135 to 135"),
        ({"regret": 0.27}, "regret is 0.27, .* the least is 0.5"),
        ({"regret": 251}, "regret is 251, .* from 0 to 250"),
        ({"played_regret": 9}, "played_regret is 9, but given its regret and cost"),
        ({"random_regret": 250}, "random_regret is 250, .* from 125 to 125"),
    ],
)
def test_totals_that_contradict_the_scenario_are_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        checked(totals(**columns))


def test_totals_that_fit_are_judged_and_an_unread_column_is_named():
    fitting = {"seed": range(5), "State": "finished", "_step": 499, "agent": "LinUCB", "K": 2}
    log = totals(target_pulls=2 * np.array(REGRETS), spent=1, minutes=3, **fitting)
    check = checked(log, statement="regret <= 10*log.spent")
    assert (check["mine"].runs, check["mine"].observed) == (5, 6.5)
    assert "Nothing reads these columns: minutes." in check.declaration


@pytest.mark.parametrize("name", ["white-box", "oful-shared", "glm-weak-white-box"])
@pytest.mark.slow
def test_our_own_totals_are_possible(name):
    runs = simulate(name, horizon=300, runs=5, jobs=1).runs
    log = pd.DataFrame([vars(run) for run in runs]).rename_axis("run")
    assert check_scenario(name, log=log, horizon=300).means["regret"] == pytest.approx(
        log.regret.mean()
    )


def test_arms_that_may_count_from_0_or_from_1_need_to_be_told():
    environment = {"kind": "k-armed", "means": [0.6, 0.5, 0.4], "rewards": "bernoulli"}
    log = rounds([0]).assign(arm=1, reward=[0, 1] * 6)
    with pytest.raises(InputError, match=r"neither arm 0 nor arm 3.*--first-arm"):
        checked(log, environment=environment)
    assert judged(log, environment=environment, first_arm=1) == (1, 0)
    assert judged(log, environment=environment, first_arm=0) == (1, pytest.approx(1.2))


def test_shuffled_rounds_are_named_as_such():
    with pytest.raises(InputError, match="out of order; sort the rows by t"):
        checked(rounds().sample(frac=1, random_state=0))


def _in_parts(log):
    log.to_parquet("log", partition_cols=["run"])
    return "log"


def _indexed(log):
    log.set_index("run").to_parquet("log.parquet")
    return "log.parquet"


def _zipped_by_macos(log):
    with zipfile.ZipFile("log.zip", "w") as archive:
        archive.writestr("log.csv", log.to_csv(index=False))
        archive.writestr("__MACOSX/._log.csv", "")
    return "log.zip"


@pytest.mark.parametrize("save", [_in_parts, _indexed, _zipped_by_macos])
@pytest.mark.parametrize(("log", "clean"), [(rounds(), (2, 1.5)), (totals(), (5, 6.5))])
def test_a_log_in_a_container(save, log, clean):
    pytest.importorskip("pyarrow")
    assert judged(save(log)) == clean


@pytest.mark.parametrize(
    "text",
    [
        rounds().assign(T=12).to_csv(index=False),
        rounds(["1.1", "1.10"]).to_csv(index=False),
        rounds(["NA", "EU"]).to_csv(index=False),
        rounds().to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
        rounds().set_axis(range(1, 25)).to_csv(index_label="X"),
    ],
    ids=["t and T", "1.1 and 1.10", "NA", "trailing commas", "row numbers of R"],
)
def test_rounds_as_people_save_them(text, saved):
    check = checked(saved(text))
    assert (check["mine"].runs, check["mine"].observed) == (2, 1.5)
    assert check.declaration[-1] == "Taken on trust: that no run was dropped."


@pytest.mark.parametrize("shift", [0, 1])
def test_a_character_anywhere_in_a_long_log_is_utf_8(shift, saved):
    rows = "".join(f"{run},{run % 7 + 1},{'é' * 1000}\n" for run in range(600))
    log = saved(f"run,régret,note{' ' * shift}\n{rows}")
    assert judged(log, columns={"regret": "régret"}) == (600, 7)


def test_a_damaged_archive_is_bad_input(saved, tmp_path):
    with tarfile.open("log.tar.gz", "w:gz") as archive:
        archive.add(saved(rounds().to_csv()))
    assert judged("log.tar.gz") == (2, 1.5)
    whole = (tmp_path / "log.tar.gz").read_bytes()
    for damaged in (whole[:40], whole[40:]):
        (tmp_path / "log.tar.gz").write_bytes(damaged)
        with pytest.raises(InputError, match="cannot be read"):
            checked("log.tar.gz")


def test_a_trace_keeps_its_name_in_an_archive_and_a_failed_write_is_no_bad_input(monkeypatch):
    source = {"horizon": 5, "runs": 1, "environment": TWO_ARMS}
    simulate(source, trace="t.csv.zip")
    assert zipfile.ZipFile("t.csv.zip").namelist() == ["t.csv"]

    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
    with pytest.raises(RunError, match=r"t\.csv\.zip: .*No space"):
        simulate(source, trace="t.csv.zip")
    assert len(pd.read_csv("t.csv.zip")) == 5


def test_the_runs_of_a_trace_share_no_global(saved):
    code = """from boundcheck import Agent
seen = {"rounds": 0}
class Counting(Agent):
    def choose(self, t, x):
        seen["rounds"] += 1
        return int(seen["rounds"] <= 2)
"""
    source = {"horizon": 3, "runs": 2, "environment": TWO_ARMS}
    simulate(source, agent=f"{saved(code, 'counting.py')}:Counting", trace="t.csv")
    assert pd.read_csv("t.csv").arm.tolist() == [1, 1, 0] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A,0.5,0.1\nB,0.2,0.3\nGesamt,0.7,0.4\n", "line 3 is the sum"),
        ("A,0.5,0.1\nB,0.2,0.3\nC,0.3,0.3\nMoyenne,0.33,0.23\n", "line 4 is the mean"),
        ("Summe,0.7,0.4\nA,0.5,0.1\nB,0.2,0.3\n", "line 1 is the sum"),
        ("0.5,0.1\n0.2,0.3\n0.7,0.4\n", "line 3 is the sum"),
        ("A,0.5,0.1\nB,0.2,0.3\nAll,0.41,0.16\n", "line 3 sums up"),
        ("101,0.5\n102,0.2\n103,0.1\n", "first column counts"),
        ("id,x\n101,0.5\n107,0.2\n103,0.1\n", "the column id labels the rows"),
        ("x,armId\n0.5,7\n0.2,3\n", "the column armId labels the rows"),
        ("2 2\n0.9 0.1\n0.3 0.4\n", "line 1: a header or data"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 0.9\n2 2 0.4\n", "Market"),
        ("a,b,Total\n0.5,0.1,0.6\n0.2,0.3,0.5\n0.1,0.1,0.2\n", "the column Total sums up"),
        ("user,a\n101,0.5\n205,0.2\n309,0.9\n", "the column user labels the rows"),
    ],
)
def test_a_matrix_with_a_margin_is_refused(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        loaded(kind="finite", contexts=[[1.0, 0.0]], theta=saved(text))


@pytest.mark.parametrize(
    "rows", [[[1, 0], [0, 1], [1, 1]], [[1, 0], [0, 1], [0.5, 0.5]], [[0.9], [0.1], [0.5]]]
)
def test_a_plain_design_is_no_summary(rows, saved):
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert loaded(kind="finite", contexts=rows, theta=saved(text)).theta == rows


@pytest.mark.parametrize("header", ["price,age", "# Price,Age", "theta_price,theta_age"])
def test_columns_in_another_order_are_refused(header, saved):
    contexts, rows = saved("age,price\n1.0,0.0\n", "x.csv"), "\n0.1,0.9\n0.8,0.2\n"
    with pytest.raises(InputError, match=r"price.*age, and contexts has age, price"):
        loaded(kind="finite", contexts=contexts, theta=saved(header + rows))
    assert loaded(kind="finite", contexts=contexts, theta=saved("age,price" + rows)).shape == (2, 2)


def test_a_data_frame_is_held_to_the_same_rules():
    theta = pd.DataFrame({"price": [0.1, 0.8], "age": [0.9, 0.2]})
    for contexts, cause in [
        (theta[["age", "price"]], "put them in one order"),
        (theta.assign(price=[7, 9]).rename(columns={"price": "id"}), "labels the rows"),
        (pd.concat([theta, theta.sum().to_frame("Somme").T]), "row Somme is the sum"),
    ]:
        with pytest.raises(InputError, match=cause):
            loaded(kind="finite", contexts=contexts, theta=theta)


@pytest.mark.parametrize("text", ["0.9,0.4\n", "0.9\n0.4\n", "arm,mean\nA,0.9\nB,0.4\n"])
def test_means_may_be_a_file(text, saved):
    assert loaded(kind="k-armed", means=saved(text)).means == [0.9, 0.4]


RATED = [[user, item, 1 + user * item % 4] for user in range(1, 5) for item in (1, 2)]


def rated(path):
    return loaded(kind="ratings", path=path, arms=2, dim=1).remark


def as_xlsx(last_cell):
    """The least that a workbook needs."""
    rows = ["".join(f"<c><v>{x}</v></c>" for x in row) for row in RATED]
    header = "".join(f'<c t="str"><v>{name}</v></c>' for name in ("user", "item", "rating"))
    rows = [header, *rows, f"<c><v>9</v></c><c><v>1</v></c>{last_cell}"]
    cells = "".join(f"<row>{row}</row>" for row in rows)
    with zipfile.ZipFile("r.xlsx", "w") as book:
        for name, text in {
            "_rels/.rels": '<Relationships><Relationship Id="w" Target="xl/workbook.xml" Type="'
            'http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/>'
            "</Relationships>",
            "xl/workbook.xml": '<workbook><sheets><sheet name="r" r:id="s"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": '<Relationships><Relationship Id="s" Type="http://schemas'
            '.openxmlformats.org/officeDocument/2006/relationships/worksheet" '
            'Target="worksheets/s.xml"/></Relationships>',
            "xl/worksheets/s.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
        }.items():
            book.writestr(name, text)
    return "r.xlsx"


def test_a_failed_cell_of_a_workbook_is_not_unrated():
    for cell in ("", '<c t="str"><f>""</f><v></v></c>', '<c r="C10"><f>1+1</f><v>2</v></c>'):
        assert rated(as_xlsx(cell)).startswith("4 users")
    with pytest.raises(InputError, match="line 10: '#DIV/0!' is not a number"):
        rated(as_xlsx('<c t="e"><f>1/0</f><v>#DIV/0!</v></c>'))
    with pytest.raises(InputError, match="a formula has no result"):
        rated(as_xlsx('<c r="C10"><f>1+1</f><v></v></c>'))


@pytest.mark.parametrize("is_formula", [False, True])
def test_a_failed_cell_of_an_old_workbook_is_not_unrated(is_formula):
    sheet = (book := xlwt.Workbook()).add_sheet("r")
    for number, row in enumerate([["user", "item", "rating"], *RATED, [9, 1]]):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    if is_formula:
        sheet.write(9, 2, xlwt.Formula("1+1"))
    else:
        sheet.row(9).set_cell_error(2, "#DIV/0!")
    book.save("r.xls")
    with pytest.raises(InputError, match=r"DIV/0|no result"):
        rated("r.xls")


def test_an_accent_stored_in_two_ways_is_one_id(saved):
    rows = [f"{user},Amé{item},{rating}\n" for user, item, rating in RATED]
    rows[0] = rows[0].replace("é", "e\N{COMBINING ACUTE ACCENT}")
    assert rated(saved("user,item,rating\n" + "".join(rows))).startswith("4 users")


def test_ratings_in_thousands_are_refused(saved):
    text = pd.DataFrame(RATED, columns=["user", "item", "rating"]).to_csv(sep="\t", index=False)
    with pytest.raises(InputError, match="line 10: '1,200' may be in thousands"):
        rated(saved(text + "9\t1\t1,200\n"))
