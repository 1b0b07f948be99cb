"""A table as LaTeX that fits an article's text width, with no package but booktabs."""

import math
import re
from collections.abc import Iterator, Sequence

from boundcheck.views.tables import Command, Table, printable

_LIGATURE = re.compile(r"-(?=-)|'(?=')|,(?=,)")
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": "$<$", ">": "$>$", "±": r"$\pm$", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"`": r"\textasciigrave{}", '"': "''"}
)
_POWER = re.compile(r"(?<![\w.])(\d(?:\.\d+)?)e\+?(-?)0*(\d+)(?![\w.])")
# In points, for Computer Modern at \footnotesize in the article class.
_GAP, _LETTER = 6, 4.35
_ROOM = {"footnotesize": 335, "scriptsize": 360}
"""The text width, in those points. Smaller letters leave more."""
_WIDTHS = dict.fromkeys(" .,:;!'[]ijl|ft()", 3.0) | dict.fromkeys("mw%&@#<>=+±_", 7.1)
_LONGEST_WORD, _LINES_ON_A_PAGE = 14, 48


def latex_text(text: str) -> str:
    return _LIGATURE.sub(r"\g<0>{}", printable(text).translate(_ESCAPES))


def as_latex(table: Table) -> str:
    """Booktabs tabulars, with the notes below them and the title as a comment.

    Text wraps. A table that is still too wide, or too long for a page, is cut into several.
    """
    groups = {size: list(_column_groups(table, room)) for size, room in _ROOM.items()}
    size = min(groups, key=lambda size: len(groups[size]))
    grids = [grid for columns in groups[size] for grid in _grids(table, columns, size)]
    return "\n".join([f"% {printable(table.title)}", *grids, *map(latex_note, table.notes)])


def latex_note(note: str) -> str:
    font = r"\ttfamily" if isinstance(note, Command) else ""
    return rf"\par{{\footnotesize\raggedright{font} {_breakable(note)}\par}}"


def _width(text: str) -> float:
    letters = sum(_WIDTHS.get(each, 6.8 if each.isupper() else _LETTER) for each in text)
    return letters + 14 * len(_POWER.findall(text))


def _pieces(word: str) -> list[str]:
    """The parts between which a line may break."""
    if len(word) <= _LONGEST_WORD or not re.search("[^-+.,\\de]", word):
        return [word]
    return re.findall(rf".{{1,{_LONGEST_WORD - 1}}}(?:[-_./*,(=]|$)|.{{{_LONGEST_WORD}}}", word)


def _breakable(text: str) -> str:
    words = (map(latex_text, _pieces(word)) for word in printable(text).split(" "))
    return " ".join(r"\allowbreak{}".join(pieces) for pieces in words)


def _column(table: Table, i: int) -> list[str]:
    return [*table.headers[i : i + 1], *(row[i] for row in table.rows)]


def _least_width(table: Table, i: int) -> float:
    """A number stays on one line with its margin or its mark."""
    words = [piece for cell in _column(table, i) for w in cell.split() for piece in _pieces(w)]
    whole = [row[i] for row in table.rows] if i in table.numeric else []
    return max(map(_width, [*words, *whole]), default=0)


def _column_groups(table: Table, room: float) -> Iterator[list[int]]:
    """Columns that fit side by side. Each group repeats those that say what a row is."""
    least = [_least_width(table, i) + _GAP for i in range(len(table.rows[0]) if table.rows else 0)]
    keys = [0]
    for i in range(1, len(least)):
        is_ambiguous = len({tuple(row[:i]) for row in table.rows}) < len(table.rows)
        if not is_ambiguous or sum(least[: i + 1]) > room / 2:
            break
        keys.append(i)
    group = keys
    for i in range(len(keys), len(least)):
        if group != keys and sum(least[j] for j in (*group, i)) - _GAP > room:
            yield group
            group = keys
        group = [*group, i]
    if least:
        yield group


def _grids(table: Table, columns: Sequence[int], size: str) -> Iterator[str]:
    natural = {i: max(map(_width, _column(table, i))) for i in columns}
    widths = {i: min(natural[i], _least_width(table, i)) for i in columns}
    spare = _ROOM[size] - _GAP * (len(columns) - 1) - sum(widths.values())
    wanting = sorted(columns, key=lambda i: natural[i] - widths[i])
    for done, i in enumerate(
        wanting
    ):  # the spare room is shared, and none takes more than it needs
        share = max(0, min(natural[i] - widths[i], spare / (len(wanting) - done)))
        widths[i], spare = widths[i] + share, spare - share
    wraps = {i for i in columns if widths[i] < natural[i] - 0.01}

    def cell(text: str, i: int, is_header: bool) -> str:
        written = _breakable(text.strip()) if i in wraps else latex_text(text.strip())
        if i in table.numeric and not is_header:
            written = _POWER.sub(r"$\1{\\times}10^{\2\3}$", written)
        ragged = r"\raggedleft " if i in table.numeric else r"\raggedright "
        return ragged + written if i in wraps else written

    def line(row: Sequence[str], is_header: bool = False) -> str:
        end = r" \tabularnewline" if columns[-1] in wraps else r" \\"
        return " & ".join(cell(row[i], i, is_header) for i in columns) + end

    kinds = [
        rf"p{{{widths[i] / _ROOM[size] * 0.985:.3f}\linewidth}}"
        if i in wraps
        else "lr"[i in table.numeric]
        for i in columns
    ]
    head = [
        rf"\par\medskip\noindent{{\{size}\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}%",
        rf"\begin{{tabular}}{{@{{}}{''.join(kinds)}@{{}}}}",
        r"\toprule",
        *([line(table.headers, True), r"\midrule"] if table.headers else []),
    ]
    pages: list[list[str]] = [[]]
    used = 0
    for row in table.rows:
        lines = max([1, *(math.ceil(1.15 * _width(row[i]) / widths[i]) for i in wraps)])
        if used and used + lines > _LINES_ON_A_PAGE:
            pages.append([])
            used = 0
        pages[-1].append(line(row))
        used += lines
    for page in pages:
        yield "\n".join([*head, *page, r"\bottomrule", r"\end{tabular}}\par\smallskip"])
