"""The environment `ratings`. Real files are read from $BOUNDCHECK_DATA or ../shared/data."""

import itertools
import os
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import xlwt
from cases import ROOT, scenario

from boundcheck import InputError, simulate
from boundcheck.catalogue.preparing import prepare
from boundcheck.sim.run import Run
from boundcheck.tables import table
from boundcheck.tables.ratings import MAX_TEXT_BYTES, read_ratings

DATA = Path(os.environ.get("BOUNDCHECK_DATA", ROOT.parent / "shared" / "data"))

_rng = np.random.default_rng(0)
MATRIX = np.where(_rng.random((60, 7)) < 0.75, _rng.integers(1, 11, (60, 7)) / 2, np.nan)
ROWS = [(u + 1, i + 1, float(r)) for (u, i), r in np.ndenumerate(MATRIX) if not np.isnan(r)]
HEADER = "userId,movieId,rating,timestamp\n"


def lines(template, rows=ROWS):
    fields = ({"u": u, "i": i, "r": r, "c": str(r).replace(".", ",")} for u, i, r in rows)
    return "".join(template.format(t=964982703, **each) + "\n" for each in fields)


def wide(separator=",", unrated="99"):
    return "".join(
        separator.join([str(np.isfinite(row).sum()), *map(str, row)]).replace("nan", unrated) + "\n"
        for row in MATRIX
    )


CLEAN = HEADER + lines("{u},{i},{r},{t}")


def source(path, **keys):
    return scenario({"kind": "ratings", "path": path, "arms": 4, "dim": 3} | keys)


def instance(path, **keys):
    run = Run(prepare(source(path, **keys)), 0)
    return SimpleNamespace(rows=run.environment.rows, theta=run.theta, target=run.setting.target)


@pytest.fixture
def saved(tmp_path):
    numbers = itertools.count()

    def save(content, suffix=".csv"):
        path = tmp_path / f"{next(numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def assert_as_clean(saved):
    def compare(path, **keys):
        given, clean = instance(path, **keys), instance(saved(CLEAN))
        assert np.array_equal(given.rows, clean.rows)
        assert np.array_equal(given.theta, clean.theta)
        assert given.target == clean.target

    return compare


def test_the_instance_is_the_best_low_rank_fit_to_the_densest_block(saved):
    blocks = [MATRIX[:, items] for items in itertools.combinations(range(7), 4)]
    block = max((b[np.isfinite(b).all(axis=1)] for b in blocks), key=len)
    block = (block[:, np.argsort(-block.mean(axis=0))] - 0.5) / 4.5
    u, s, vt = np.linalg.svd(block, full_matrices=False)
    fit = (u[:, :3] * s[:3] @ vt[:3])[np.lexsort(block.T)]
    built = instance(saved(CLEAN))
    assert built.rows @ built.theta.T == pytest.approx(fit)
    assert built.theta.T @ built.theta == pytest.approx(np.eye(3))
    assert built.target == np.bincount(fit.argmax(axis=1), minlength=4).argmin()


def test_the_most_rated_item_need_not_be_in_the_block(saved):
    rows = [(u, 9, 3.0) for u in range(100, 150)]
    rows += [(u, i, 1.0 + (u * i) % 4) for u in range(20) for i in range(4)]
    assert len(instance(saved(HEADER + lines("{u},{i},{r}", rows))).rows) == 20


SAVED = {
    "u.data": lines("{u}\t{i}\t{r}\t{t}"),
    "ratings.dat": lines("{u}::{i}::{r}::{t}"),
    "no header": lines("{u},{i},{r}"),
    "spaces": lines("{u}  {i} {r}"),
    "decimal commas": "Kunde;Film;Bewertung\n" + lines("{u};{i};{c}"),
    "decimal commas alone": lines("{u};{i};{c}"),
    "quoted decimal commas": "user,item,rating\n" + lines('{u},{i},"{c}"'),
    "BOM and CRLF": "\ufeff" + lines("{u},{i},{r}").replace("\n", "\r\n"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": ("user,film,note\n" + lines("José {u},Amélie {i},{r}")).encode("cp1252"),
    "title": "Ratings, as of May 3, 2024\n\n" + CLEAN,
    "padded title": "Survey;;\n;;\nUSER ID;Movie_Title;Stars\n" + lines("{u};{i};{c}\n;;"),
    "title and no header": "My ratings\n" + lines("{u},{i},{r}"),
    "empty first column": ",user,item,rating,\n" + lines(",{u},{i},{r},"),
    "other order": "date,score,product,customer\n" + lines("2024-01-02 10:00,{r},{i},{u}"),
    "one unknown name": "userId,beer,rating,timestamp\n" + lines("{u},{i},{r},{t}"),
    "id beside title": "user,title,movieId,rating\n" + lines("{u},Heat,{i},{r}"),
    "id beside a name": "user,item_id,movie_title,rating\n" + lines("{u},{i},Heat,{r}"),
    "helpful votes": "user_id,product_id,review_score,votes\n" + lines("{u},{i},{r},{i}"),
    "a rating's id": "user,item,rating,rating_id,vote_number\n" + lines("{u},{i},{r},{i},{u}"),
    "CR and a title": "Title\r\r" + CLEAN.replace("\n", "\r"),
    "mostly NA": "user,item,rating\n" + lines("a{u},b{i},{r}\na{u},c{i},NA\na{u},d{i},NA"),
    "long reviews": "user,item,rating,review\n"
    + lines('{u},{i},{r},"Good.\nLong, slow, odd, dull"'),
    "reviews with numbers": "user,item,rating,review\n"
    + lines('{u},{i},{r},"Good.\nI saw it 2 times\nand give 5 stars"'),
    "ids like a header": "user,item,rating\nu0,Film 0,NA\n" + lines("u{u},Film {i},{r}"),
    "genres": "user,item,rating,genres\n" + lines("{u},{i},{r},Action|Crime|Drama"),
    "text ids": "user,item,rating\n" + lines('NA{u},"Good, Bad: part {i}",{r}'),
    "ids alike as numbers": lines("{u},{i},{r}", [(u, "0" * i + "1", r) for u, i, r in ROWS]),
    "reversed": lines("{u}, {i} ,{r}", ROWS[::-1]),
    "unrated rows": HEADER + "1,77,,5\n2,77,NA,5\n3,77,99,5\n" + lines("{u},{i},{r},{t}"),
    "rows repeated": CLEAN + lines("{u},{i},{r},{t}", ROWS[:40]),
    "Jester": wide(),
    "Jester with blanks": wide(unrated=""),
    "Jester from a spreadsheet": "Jokes\nn;a;b;c;d;e;f;g\n" + wide(";").replace(".", ",") + ";;\n",
}


HEADERLESS = (
    *("u.data", "ratings.dat", "no header", "spaces", "decimal commas alone", "BOM and CRLF"),
    *("title and no header", "ids alike as numbers", "reversed"),
)


def keys_for(name):
    return {"columns": [1, 2, 3]} if name in HEADERLESS else {}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_instance(name, saved, assert_as_clean):
    assert_as_clean(saved(SAVED[name]), **keys_for(name))


@pytest.mark.parametrize("name", ["u.data", "UTF-16", "text ids", "Jester", "padded title"])
def test_chunks_do_not_matter(name, saved, assert_as_clean, monkeypatch):
    monkeypatch.setattr(table, "CELLS_IN_A_PIECE", 200)
    assert_as_clean(saved(SAVED[name]), **keys_for(name))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_no_rating_is_lost_below_a_title(end, saved):
    path = saved(("Title\n\n" + CLEAN).replace("\n", end))
    assert read_ratings(path, (), None).values.tolist() == [rating for _, _, rating in ROWS]


def test_workbooks_and_archives(tmp_path, assert_as_clean):
    book = xlwt.Workbook()
    sheet = book.add_sheet("ratings")
    book.add_sheet("notes").write(0, 0, "99 is unrated")
    for (row, column), value in np.ndenumerate(np.loadtxt(wide().splitlines(), delimiter=",")):
        sheet.write(row, column, value)
    book.save(tmp_path / "jester.XLS")
    assert_as_clean(tmp_path / "jester.XLS")
    with zipfile.ZipFile(tmp_path / "jester.zip", "w") as archive:
        archive.write(tmp_path / "jester.XLS", "jester.xls")
        archive.writestr("__MACOSX/._jester.xls", "")
    assert_as_clean(tmp_path / "jester.zip")
    with zipfile.ZipFile(tmp_path / "ml.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ml/movies.csv", "movieId,title,genres")
        archive.writestr("ml/ratings.csv", CLEAN)
    assert_as_clean(tmp_path / "ml.zip")


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        ("a,b,c\n" + lines("{i},{u},{r}"), "the user column", {"columns": ["B", "a", 3]}),
        (
            "user,item,rating,score\n" + lines("{u},{i},{r},1"),
            "the rating column",
            {"columns": "[user, item,rating]"},
        ),
        ("user,movie,rating,track_no\n" + lines("{u},{i},{r},1"), "item", {"columns": [1, 2, 3]}),
        ("reviewer,app,title,rating\n" + lines("{u},{i},Hm,{r}"), "item", {"columns": [1, 2, 4]}),
        ("user,item,points,votes\n" + lines("{u},{i},{r},{u}"), "rating", {"columns": [1, 2, 3]}),
        (lines("{u},{i},1,{r}"), "no timestamp", {"columns": [1, 2, 4]}),
        (lines("{u},{i},{t},{r},x"), "5 columns and no header", {"columns": [1, 2, 4]}),
        (CLEAN + lines("{u},{i},0.75,{t}", ROWS[:1]), "different ratings", {"repeats": "First"}),
        (
            HEADER + lines("{u},{i},0.75", ROWS[:9]) + lines("{u},{i},{r}"),
            "different",
            {"repeats": "last"},
        ),
        (
            HEADER + lines("{u},{i},{r}", [(u, i, r + by) for by in (-1, 1) for u, i, r in ROWS]),
            "different ratings",
            {"repeats": "mean"},
        ),
        (
            HEADER + lines("{u},{i},{r}", [(u, i, r * 128) for u, i, r in ROWS]),
            "from 64 to 640",
            {"scale": [64, 640]},
        ),
    ],
    ids=range(11),
)
def test_an_ambiguous_file_names_the_cause_and_the_option(
    content, cause, option, saved, assert_as_clean
):
    with pytest.raises(InputError, match=f"{cause}.*environment.{next(iter(option))}"):
        instance(saved(content))
    assert_as_clean(saved(content), **option)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("", {}, "found no rows"),
        ("x" * 3_000_000, {}, "limit for a line"),
        (HEADER, {}, "found no rows"),
        (bytes(range(256)), {}, "not a text file"),
        (HEADER + "1,1,good,5\n" + lines("{u},{i},{r},{t}"), {}, "line 2: 'good' is not a number"),
        (CLEAN + "\n1,1,inf,5\n", {}, f"line {len(ROWS) + 3}: 'inf' is not a number"),
        ("2,1,about 4,99,99,99,99,99\n" + wide(), {}, "line 1: 'about 4' is not a number"),
        ("0,1,2,3,4,5,6,7\n" + wide(), {}, "line 1: '0' is not the number of ratings"),
        (CLEAN + "Total,,3.5\n", {}, "no user or no item"),
        ("user,item,rating\n" + lines("{u},{i},{c}"), {}, "decimal comma unquoted"),
        (CLEAN + "1,9,4,5,964982703\n", {}, "decimal comma unquoted"),
        (CLEAN + '1,"9,4,5\n', {}, "cannot be read as a table"),
        (CLEAN + '1,9,4,"Great\n2,9,4,\n3,9,4,a 12" screen\n', {}, "close its quote mark"),
        (CLEAN + '1,"Heat,4,5\n2,9,4,5\n3,The 12",4,5\n', {}, "close its quote mark"),
        ("0,1,2\n" + lines("{u},{i},{r}"), {}, "line 1 counts from 0"),
        (CLEAN, {"arms": 8}, "only 7 items"),
        (HEADER + lines("{u},{i},{r}", ROWS[:12]), {}, "found no 4 items that 3 users"),
        (CLEAN, {"dim": 5}, "at most that rank"),
        (CLEAN, {"scale": [1, 5]}, "from 0.5 to 5, outside"),
        (CLEAN, {"scale": [5, 0]}, "in that order"),
        (CLEAN, {"columns": ["userId", "movieId", "ratng"]}, "did you mean 'rating'"),
        (CLEAN, {"columns": [1, 1, 3]}, "one column twice"),
        (CLEAN, {"target_item": 77}, "not in the dense block"),
        (CLEAN, {"path": "absent.csv"}, "No such file"),
    ],
    ids=range(24),
)
def test_a_bad_file_gets_one_line(content, keys, message, saved):
    with pytest.raises(InputError, match=message) as caught:
        instance(**{"path": saved(content)} | keys)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("suffix", [".zip", ".xls"])
def test_a_damaged_container_gets_one_line(suffix, saved):
    with pytest.raises(InputError, match="cannot be read as a table"):
        instance(saved(CLEAN, suffix))


def test_a_file_past_the_limit_is_refused_unread(saved):
    os.truncate(path := saved(CLEAN), MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        instance(path)


def test_the_target_can_be_given_and_the_title_names_the_items(saved):
    path = saved("user,item,rating\n" + lines("{u},|{i}*,{r}"))
    names = prepare(source(path)).scenario.environment.factors.names
    for arm, name in enumerate(names):
        assert instance(path, target=arm).target == instance(path, target_item=name).target == arm
    title = simulate(source(path, target=1)).render("markdown").splitlines()[0]
    assert title.endswith(f"target \\|{names[1][1]}\\*")


def test_a_path_is_relative_to_the_scenario_and_an_edit_is_seen(tmp_path):
    toml = 'horizon = 9\n[environment]\nkind = "ratings"\npath = "r.csv"\narms = 4\ndim = 3\n'
    (tmp_path / "s.toml").write_text(toml)
    users = []
    for rows in (ROWS, ROWS[:150]):
        (tmp_path / "r.csv").write_text(HEADER + lines("{u},{i},{r}", rows))
        users.append(len(Run(prepare(tmp_path / "s.toml"), 0).environment.rows))
    assert users[0] > users[1]


@pytest.mark.parametrize(
    ("name", "users", "norms", "target", "worst_share"),
    [
        ("jester-data-1.csv.zip", 24_953, (3.041, 0.975), "17", 0.024),
        ("ml-latest-small-ratings.csv", 63, (3.162, 0.996), "5952", 0.175),
    ],
)
def test_real_files_match_an_independent_computation(name, users, norms, target, worst_share):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}")
    run = Run(prepare(source(DATA / name, arms=10, dim=6)), 0)
    means = run.environment.rows @ run.theta.T
    assert len(means) == users
    assert pytest.approx(norms, abs=1e-3) == (run.setting.L, run.setting.S)
    assert run.recipe.describe(1).endswith(f"target {target}")
    assert (means.argmin(axis=1) == run.setting.target).mean() == pytest.approx(
        worst_share, abs=1e-3
    )
