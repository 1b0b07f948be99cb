"""Reads a file of ratings, long or wide, into one list. docs/ratings.md has the formats."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from boundcheck.base.errors import InputError
from boundcheck.tables.cells import number_in, separator_of
from boundcheck.tables.layouts import JESTER_UNRATED, NAME_THEM, Layout, layout_of
from boundcheck.tables.table import open_table, refuse

Codes = NDArray[np.int32]
Values = NDArray[np.float64]
Ids = dict[str, int]

MAX_TEXT_BYTES = 10**9
_JESTER_HIGHEST = 10
_MOVIELENS_NAMES = ("ratings.dat", "u.data")


@dataclass(frozen=True)
class RatingList:
    """One entry for each user and item that they rated. `names[item]` is the item's id."""

    users: Codes
    items: Codes
    values: Values
    names: list[str]


def read_ratings(
    path: Path, columns: Sequence[str], repeats: str | None, unrated: float | None = None
) -> RatingList:
    user_ids: Ids = {}
    item_ids: Ids = {}
    with open_table(path, MAX_TEXT_BYTES, ("ratings.csv", *_MOVIELENS_NAMES)) as table:
        separator = separator_of([line for line in table.lines if line.strip()], least_cells=3)
        layout = layout_of(table.head(separator), columns)
        if not (columns or layout.header or layout.is_wide or table.name in _MOVIELENS_NAMES):
            raise InputError(f"has no header to tell users from items; add one, or {NAME_THEM}")
        names = () if layout.is_wide else layout.columns[:2]
        numeric, pieces = layout.columns[len(names) :], []
        for chunk in table.pieces(separator, layout.first_row, layout.end, names, numeric):
            _refuse_open_quotes(chunk, separator, layout)
            pieces.append(
                _wide(chunk, layout, item_ids)
                if layout.is_wide
                else _long(chunk, layout, user_ids, item_ids)
            )
    users, items, values = (np.concatenate(part) for part in zip(*pieces, strict=True))
    del pieces
    is_99 = values == JESTER_UNRATED
    is_unrated = is_99 & (values.max(initial=0, where=~is_99) <= _JESTER_HIGHEST)
    if unrated is not None:
        is_unrated |= values == unrated
    if is_unrated.any():
        users, items, values = users[~is_unrated], items[~is_unrated], values[~is_unrated]
    if not len(values):
        raise InputError("holds no ratings")
    return _without_repeats(RatingList(users, items, values, list(item_ids)), user_ids, repeats)


def _refuse_open_quotes(chunk: pd.DataFrame, separator: str, layout: Layout) -> None:
    """A stray quote mark makes one cell of all the lines up to the next one."""

    def holds_rows(cell: str) -> bool:
        rows = [line.split(separator) for line in cell.split("\n")[1:]]
        full = (row for row in rows if len(row) > max(layout.columns))
        return any(number_in(row[layout.columns[-1]]) is not None for row in full)

    for _, cells in chunk.select_dtypes(exclude=["number", "bool"]).items():
        if "\n" in "".join(map(str, cells.to_numpy())):
            fault = "takes in the rows below; close its quote mark"
            refuse(cells, _each(cells, holds_rows, bool), fault)


def _each(cells: "pd.Series[Any]", convert: Any, dtype: Any) -> NDArray[Any]:
    """Convert the text of each distinct cell once."""
    codes, texts = pd.factorize(cells.to_numpy(), use_na_sentinel=False)
    return np.array([convert(str(text)) for text in texts], dtype).take(codes)


def _values(cells: "pd.Series[Any]") -> Values:
    values = _each(cells, lambda text: np.inf if (v := number_in(text)) is None else v, float)
    refuse(cells, np.isinf(values), "is not a number; correct it, or set environment.columns")
    return values


def _codes(cells: "pd.Series[Any]", ids: Ids) -> Codes:
    """-1 for an empty cell."""

    def code(text: str) -> int:
        name = unicodedata.normalize("NFC", text.strip())  # an accent can be stored in two ways
        return ids.setdefault(name, len(ids)) if name else -1

    return _each(cells, code, np.int32)


def _long(
    chunk: pd.DataFrame, layout: Layout, user_ids: Ids, item_ids: Ids
) -> tuple[Codes, Codes, Values]:
    user, item, rating = (chunk[column] for column in layout.columns)
    users, items, values = _codes(user, user_ids), _codes(item, item_ids), _values(rating)
    is_rated = ~np.isnan(values)
    refuse(rating, is_rated & ((users < 0) | (items < 0)), "is a rating with no user or no item")
    return users[is_rated], items[is_rated], values[is_rated]


def _wide(chunk: pd.DataFrame, layout: Layout, item_ids: Ids) -> tuple[Codes, Codes, Values]:
    """A user's code is their line."""
    columns = layout.columns[1:]
    names = [layout.header[column] for column in columns] if layout.header else []
    if len(set(names) - {""}) < len(columns):
        names = [str(number + 1) for number in range(len(columns))]
    item_ids.update(zip(names, range(len(names)), strict=True))
    matrix = np.column_stack([_values(chunk[column]) for column in columns])
    is_rated, counts = ~np.isnan(matrix) & (matrix != JESTER_UNRATED), chunk[layout.columns[0]]
    is_miscounted = is_rated.any(axis=1) & (_values(counts) != is_rated.sum(axis=1))
    refuse(counts, is_miscounted, "is not the number of ratings in its row")
    rows, items = np.nonzero(is_rated)
    return chunk.index.to_numpy(np.int32)[rows], items.astype(np.int32), matrix[rows, items]


def _without_repeats(ratings: RatingList, user_ids: Ids, rule: Any) -> RatingList:
    pairs = ratings.users.astype(np.int64) * len(ratings.names) + ratings.items
    ordered = np.sort(pairs)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    del ordered
    if not len(repeated):
        return ratings
    rows = np.flatnonzero(pd.Series(pairs).isin(repeated))
    groups = pd.Series(ratings.values[rows]).groupby(pairs[rows])
    differs = (groups.transform("min") != groups.transform("max")).to_numpy()
    if rule is None and differs.any():
        row = rows[differs.argmax()]
        user, item = list(user_ids)[ratings.users[row]], ratings.names[ratings.items[row]]
        raise InputError(
            f"user {user!r:.40} gave item {item!r:.40} different ratings; "
            'set environment.repeats to "first", "last" or "mean"'
        )
    ratings.values[rows] = groups.transform(rule or "first")
    kept = np.ones(len(pairs), bool)
    kept[rows[groups.cumcount().to_numpy() > 0]] = False
    return RatingList(ratings.users[kept], ratings.items[kept], ratings.values[kept], ratings.names)
