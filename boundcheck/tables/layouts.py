"""Works out from a table's first rows where its ratings start, and which column is which."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from boundcheck.base.errors import InputError, suggestion
from boundcheck.tables.cells import BLANKS, number_in

JESTER_UNRATED = 99
_ROLES = {
    "user": "u|user|customer|client|member|reviewer|rater|reader|viewer|listener|person|participant"
    "|respondent|subject|student|nutzer|benutzer|kunde|utilisateur|usuario",
    "item": "i|item|movie|film|joke|product|book|song|track|game|article|isbn|asin|business"
    "|artikel|produkt|produit|producto|película",
    "rating": "r|(?:user|item|movie|book|star|review)?(?:rating|score)|star|grade|overall"
    "|bewertung|valoración",
}
# These as often name something else: a review's title, its helpful votes, a remark.
_DOUBTFUL = {"item": "titles?", "rating": r"(?:value|vote|rate|note|nota)(?:s?|outof\d+|\d+)"}
NAME_THEM = "set environment.columns to the names or numbers (from 1) of [user, item, rating]"
_WIDE = "a table with a user per row must start each row with its count of ratings"

Row = list[str]


@dataclass(frozen=True)
class Layout:
    first_row: int
    columns: Sequence[int]
    """User, item and rating; or, if wide, the count and then each item."""
    end: int
    """Columns from this one on must be empty."""
    is_wide: bool = False
    header: Row | None = None


def layout_of(head: list[Row], given: Sequence[str]) -> Layout:
    first = _first_row_of_data(head)
    data = [row for row in head[first:] if any(row)]
    head = [_uncommented(row, data[0]) for row in head[:first]]
    above = [row for row in head if sum(map(bool, row)) >= 3]
    named = [row for row in above if _roles_named(row) >= 2]
    # An unrated first row such as "user1,film1,NA" names two roles as well, but only with digits.
    plain = [row for row in named if _roles_named([c for c in row if not c[-1:].isdigit()])]
    header = (plain or named or above or [[]])[-1]
    if named:  # a mistyped row below it is then reported, not taken for a title
        first = head.index(header) + 1
    used = [i for i in range(len(data[0])) if any(row[i] for row in [header or data[0], *data])]
    if not given and not named and len(used) > 4 and _counts_ratings(data, used[0]):
        end = len(data[0]) - 1
        return Layout(first, range(used[0], end), end, is_wide=True, header=header)
    if not header and [data[0][i] for i in used] == [str(i) for i in range(len(used))]:
        raise InputError(
            f"line {first + 1} counts from 0, as pandas's default header does; "
            "delete it, or if it is a rating put the header user,item,rating above it"
        )
    if given:
        columns = [_column(name, header, used) for name in given]
        if len(set(columns)) < 3:
            raise InputError("environment.columns names one column twice")
    else:
        columns = _by_name(header, used) if header else _by_position(data, used)
    while not header and first and _is_number(head[first - 1][columns[2]]):
        first -= 1  # a rating that lacks its user or item is reported, not taken for a title
    last = max(i for i in used if not header or header[i] or i in columns)
    return Layout(first, columns, last + 1, header=header)


def _uncommented(row: Row, data: Row) -> Row:
    """Put the names of a header such as `# user item rating` over their columns."""
    names = " ".join(row).lstrip("#").split()
    if not row[0].startswith("#") or len(names) != sum(map(bool, data)) or _roles_named(names) < 3:
        return row
    return [names.pop(0) if cell else "" for cell in data]


def _is_number(cell: str) -> bool:
    return (value := number_in(cell)) is not None and not math.isnan(value)


def _first_row_of_data(head: list[Row]) -> int:
    """The first row that has numbers in the columns where most rows have them."""
    full = [row for row in head if sum(map(bool, row)) >= 3]
    late = full[len(full) // 2 :]
    numeric = [
        i
        for i, cells in enumerate(zip(*late, strict=True))
        if 2 * sum(map(_is_number, cells)) > sum(cell.lower() not in BLANKS[1:] for cell in cells)
    ]
    for number, row in enumerate(head):
        cells = [row[i] for i in numeric]
        numbers = sum(map(_is_number, cells))
        is_mistyped = 2 * numbers > len(cells) and _is_number(next(filter(None, row)))
        if row in full and numbers and (is_mistyped or None not in map(number_in, cells)):
            return number
    raise InputError("found no rows of a user, an item and a rating that is a number")


def _counts_ratings(rows: list[Row], first: int) -> bool:
    """Jester's mark: a row starts with the number of ratings in it."""
    counts = [
        sum(_is_number(cell) and number_in(cell) != JESTER_UNRATED for cell in row[first + 1 :])
        for row in rows
    ]
    agreeing = sum(number_in(row[first]) == n for row, n in zip(rows, counts, strict=True))
    return 2 * agreeing > len(rows)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _named(header: Row, role: str) -> list[int]:
    """The columns named for the role. `movieId` outranks `movie` and any `..._title`."""

    def nouns(ending: str) -> dict[int, str]:
        pattern = f"(?:id)?({_ROLES[role]})(?:{ending})"
        matches = (re.fullmatch(pattern, _plain(name)) for name in header)
        return {i: match[1] for i, match in enumerate(matches) if match}

    ids = {} if role == "rating" else nouns("id|nr|no|number")
    others = [i for i, noun in nouns(r"s?|outof\d+|\d+").items() if noun not in ids.values()]
    return [*(ids or nouns("name|title")), *others]


def _doubtful(header: Row, role: str) -> list[int]:
    pattern = _DOUBTFUL.get(role)
    return [i for i, name in enumerate(header) if pattern and re.fullmatch(pattern, _plain(name))]


def _roles_named(header: Row) -> int:
    return sum(bool(_named(header, role) or _doubtful(header, role)) for role in _ROLES)


def _by_name(header: Row, used: list[int]) -> list[int]:
    """A role with no sure name must have only one column left for it."""
    found = {role: _named(header, role) or _doubtful(header, role) for role in _ROLES}
    taken = {i for columns in found.values() for i in columns}
    spare = [i for i in used if i not in taken and not re.search("^$|time|date", header[i].lower())]
    for role, columns in found.items():
        if not _named(header, role) and _roles_named(header) >= 2:
            columns += spare
        if len(columns) != 1:
            names = ", ".join(filter(None, header))
            wide = f" ({_WIDE})" * (len(used) > 4)
            raise InputError(f"cannot tell the {role} column in {names!r:.80}; {NAME_THEM}{wide}")
    return [columns[0] for columns in found.values()]


def _by_position(data: list[Row], used: list[int]) -> list[int]:
    """MovieLens's order, if a fourth column can only be its timestamp."""
    if len(used) > 4:
        raise InputError(f"has {len(used)} columns and no header; {NAME_THEM} ({_WIDE})")
    if len(used) == 4 and all(len(row[used[3]]) < 6 for row in data):
        raise InputError(
            "has no header, and its fourth column is no timestamp (a rating, or its decimals?); "
            + NAME_THEM
        )
    return used[:3]


def _column(name: str, header: Row, used: list[int]) -> int:
    matches = [i for i, cell in enumerate(header) if cell and _plain(cell) == _plain(name)]
    if len(matches) == 1:
        return matches[0]
    if name.isdecimal() and 1 <= int(name) <= len(used):
        return used[int(name) - 1]
    numbers = f"give a number from 1 to {len(used)}"
    hint = suggestion(name, filter(None, header)) if header and not matches else numbers
    raise InputError(f"environment.columns: no single column is {name!r}; {hint}")
