"""Reads a file of ratings, long or wide, into one list. docs/ratings.md has the formats."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from boundcheck.errors import InputError, InputWarning
from boundcheck.scenarios.tables.layouts import JESTER_UNRATED, Layout, layout_of, rating_of
from boundcheck.scenarios.tables.sheets import Sheet, open_sheet

Codes = NDArray[np.int32]
Values = NDArray[np.float64]
Ids = dict[str, int]

_JESTER_HIGHEST = 10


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
    with open_sheet(path) as sheet:
        layout = layout_of(sheet.head, columns)
        if not (
            columns or layout.header or layout.is_wide or path.name in ("u.data", "ratings.dat")
        ):
            doubt = "no header, so read as user, item, rating; environment.columns sets the order"
            warnings.warn(f"{path}: {doubt}", InputWarning, stacklevel=2)
        pieces = [
            _wide(chunk, layout, item_ids)
            if layout.is_wide
            else _long(chunk, layout, user_ids, item_ids)
            for chunk in _chunks(sheet, layout)
        ]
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


def _chunks(sheet: Sheet, layout: Layout) -> Iterator[pd.DataFrame]:
    beyond = range(layout.end, sheet.width)
    for chunk in sheet.chunks(layout.first_row, [*layout.columns, *beyond]):
        for column in beyond:
            is_filled = _each(chunk[column], lambda cell: bool(cell.strip()), bool)
            _refuse(
                chunk[column], is_filled, "is past the last column; is a decimal comma unquoted?"
            )
        for _, cells in chunk.select_dtypes(exclude=["number", "bool"]).items():
            if "\n" in "".join(map(str, cells.to_numpy())):
                holds_rows = _each(cells, lambda cell: _holds_rows(cell, sheet, layout), bool)
                _refuse(cells, holds_rows, "takes in the rows below; close its quote mark")
        yield chunk


def _holds_rows(cell: str, sheet: Sheet, layout: Layout) -> bool:
    """A stray quote mark makes one cell of all the lines up to the next one."""
    rows = [line.split(sheet.separator) for line in cell.split("\n")[1:]]
    return any(
        rating_of(row[layout.columns[-1]]) is not None
        for row in rows
        if len(row) > max(layout.columns)
    )


def _each(cells: "pd.Series[Any]", convert: Any, dtype: Any) -> NDArray[Any]:
    """Convert each distinct text once."""
    codes, texts = pd.factorize(cells.to_numpy())
    return np.array([convert(text) for text in texts], dtype).take(codes)


def _refuse(cells: "pd.Series[Any]", is_bad: NDArray[np.bool_], fault: str) -> None:
    if is_bad.any():
        row = int(is_bad.argmax())
        raise InputError(f"line {cells.index[row]}: {cells.iloc[row]!r:.40} {fault}")


def _values(cells: "pd.Series[Any]") -> Values:
    values = _each(cells, lambda text: np.inf if (v := rating_of(text)) is None else v, float)
    _refuse(cells, np.isinf(values), "is not a number; correct it, or set environment.columns")
    return values


def _codes(cells: "pd.Series[Any]", ids: Ids) -> Codes:
    """-1 for an empty cell."""
    return _each(
        cells, lambda text: ids.setdefault(id_, len(ids)) if (id_ := text.strip()) else -1, np.int32
    )


def _long(
    chunk: pd.DataFrame, layout: Layout, user_ids: Ids, item_ids: Ids
) -> tuple[Codes, Codes, Values]:
    user, item, rating = (chunk[column] for column in layout.columns)
    users, items, values = _codes(user, user_ids), _codes(item, item_ids), _values(rating)
    is_rated = ~np.isnan(values)
    _refuse(rating, is_rated & ((users < 0) | (items < 0)), "is a rating with no user or no item")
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
    _refuse(counts, is_miscounted, "is not the number of ratings in its row")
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
