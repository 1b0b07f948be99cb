"""A log's columns: their names, their numbers, and how finely those were written."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from boundcheck.base.errors import InputError, suggestion
from boundcheck.sim.parts import Array, Setting
from boundcheck.tables.frames import plain

Renaming = Mapping[str, str | Sequence[str]]
"""Our name for a column, and the user's. A family such as `x` takes a list."""

SINGLE = ("t", "arm", "played", "reward", "shown_reward")
REPORTED = ("estimate", "width", "norm")
_NUMBERS_TO_SAMPLE, _DIGITS_OF_A_DOUBLE, _DIGITS_OF_A_SINGLE = 200, 13, 9
_WHOLE = re.compile(r"\d{1,15}\.0|\d\.\d{18}e\+0\d")


def families(setting: Setting) -> dict[str, tuple[int, ...]]:
    """The names that stand for several columns, each with its shape in one round."""
    context = (setting.arms, setting.dim) if setting.context_per_arm else (setting.dim,)
    return {"x": context, "shown_x": context} | dict.fromkeys(("odds", *REPORTED), (setting.arms,))


def names_in_family(family: str, shape: tuple[int, ...]) -> list[str]:
    return [family + "_".join(map(str, position)) for position in np.ndindex(shape)]


def our_names(renaming: Renaming, setting: Setting) -> dict[str, str]:
    """Our name for each of the user's columns that has another."""
    found: dict[str, str] = {}
    for ours, theirs in renaming.items():
        listed = theirs.split(",") if isinstance(theirs, str) else theirs
        shape = families(setting).get(plain(ours))
        names = names_in_family(plain(ours), shape) if shape else [plain(ours)]
        if len(listed) != len(names):
            raise InputError(f"--column {ours} takes {len(names)} of the log's names, with commas")
        for name, column in zip(names, map(plain, listed), strict=True):
            if found.setdefault(column, name) != name:
                raise InputError(f"--column gives {column} two meanings")
    return found


def renamed(pieces: Iterable[pd.DataFrame], ours: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """The rows that are not empty, under our names. The first piece settles the columns."""
    header: list[Any] = []
    for piece in pieces:
        if not len(piece := piece.dropna(how="all")):
            continue
        if not header:
            header, kept = list(piece.columns), _kept_columns(piece, ours)
        if list(piece.columns) != header:
            raise InputError(f"from {place_of(piece, 0)} on, the columns are not those above")
        yield piece.iloc[:, list(kept)].set_axis(list(kept.values()), axis=1)


def _kept_columns(piece: pd.DataFrame, ours: Mapping[str, str]) -> dict[int, str]:
    """Left out are row numbers, and a column that has no name or had one of the new ones."""
    written = [str(column).strip() for column in piece.columns]
    names = ["horizon" if name == "T" and "t" in written else plain(name) for name in written]
    for theirs in ours.keys() - {*names}:
        raise InputError(f"it has no column {theirs}; {suggestion(theirs, names)}")
    kept: dict[int, str] = {}
    for i, name in enumerate(names):
        if name in ours or not (
            name in ours.values() or _labels_rows(written[i], piece.iloc[:, i])
        ):
            if (name := ours.get(name, name)) in kept.values():
                raise InputError(f"two columns are called {name}")
            kept[i] = name
    return kept


def _labels_rows(name: str, cells: "pd.Series[Any]") -> bool:
    """R calls the row numbers that it reads back X, which is also our name for a context."""
    if name == "X":
        values = pd.to_numeric(cells, errors="coerce")
        return bool(values.is_unique and (values % 1 == 0).all())
    return not plain(name) or name.startswith(("Unnamed: ", "__index_level_"))


def columns_of_family(family: str, shape: tuple[int, ...], present: Sequence[str]) -> list[str]:
    """All of its columns, in order, or none. Their numbers count from 0 or from 1."""
    found: dict[tuple[int, ...], str] = {}
    for column in present:
        if re.fullmatch(rf"{family}_?\d+(_\d+)?", column) or (column, shape) == (family, (1,)):
            position = tuple(map(int, re.findall(r"\d+", column))) or (0,)
            if found.setdefault(position, column) != column:
                raise InputError(f"{found[position]} and {column} name one entry; rename one")
    if not found:
        return []
    first = min(found)
    positions = [tuple(a - b for a, b in zip(each, first, strict=False)) for each in sorted(found)]
    if max(first) > 1 or positions != list(np.ndindex(shape)):
        names = names_in_family(family, shape)
        raise InputError(
            f"the scenario needs the {len(names)} columns {names[0]} to {names[-1]}, but the log "
            f"has {len(found)}, from {found[first]} to {found[max(found)]}"
        )
    return [found[position] for position in sorted(found)]


def numbers(piece: pd.DataFrame, columns: Sequence[str]) -> Array:
    """The columns side by side. What is no number becomes NaN."""
    parsed = [pd.to_numeric(piece[column], errors="coerce") for column in columns]
    return np.column_stack([each.to_numpy(float, na_value=np.nan) for each in parsed])


def require(piece: pd.DataFrame, columns: Sequence[str], is_right: Any, fault: str) -> None:
    """Name the first cell that is not right. `is_right` has a row for each of the piece's."""
    if not np.all(is_right):
        row, column = np.argwhere(~np.reshape(is_right, (len(piece), -1)))[0]
        cell = piece[columns[column]].iloc[row]
        value = "empty or NaN" if pd.isna(cell) else repr(f"{cell!s:.30}")[1:-1]
        raise InputError(f"{place_of(piece, row)}: {columns[column]} is {value}{fault}")


def place_of(piece: pd.DataFrame, row: int) -> str:
    return f"{piece.index.name} {piece.index[row]:,}"


def runs_in(piece: pd.DataFrame) -> tuple[Any, list[str]]:
    """Each row's position among the piece's runs, and the names of those."""
    if "run" not in piece:
        return np.zeros(len(piece), np.intp), ["0"]
    require(piece, ["run"], piece["run"].notna(), "")
    codes, names = pd.factorize(piece["run"])
    labels = [str(name).strip() for name in names]  # a whole number may be written as a float
    return codes, [f"{float(x):.0f}" if _WHOLE.fullmatch(x) else x for x in labels]


def rounding_of(values: Array, whole_is_exact: bool = True) -> float:
    """The most by which writing these numbers down can have changed one, judged by their digits."""
    values = values[np.isfinite(values)]
    if not values.any() or (whole_is_exact and (values == np.rint(values)).all()):
        return 0.0
    largest = float(np.abs(values).max())
    sample = np.abs(values[:: len(values) // _NUMBERS_TO_SAMPLE + 1])
    # In a fixed number of decimals, the largest numbers have the most digits.
    sample = np.append(sample, np.unique(np.abs(values[-10_000:]))[-20:])
    digits = max(len(f"{each:.14e}"[:16].replace(".", "").rstrip("0")) for each in sample)
    is_single = digits <= _DIGITS_OF_A_SINGLE or (sample.astype(np.float32) == sample).all()
    floor = largest * float(np.finfo(np.float32).eps) if is_single else 0.0
    if digits > _DIGITS_OF_A_DOUBLE:
        return floor
    return max(floor, 0.5 * 10.0 ** (math.floor(math.log10(largest)) + 1 - digits))
