"""Formulas as MathML, which browsers typeset with no script."""

import html
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from boundcheck.claims.loaded import LoadedClaim
from boundcheck.formulas.printing import latex, text
from boundcheck.formulas.structure import definitions, shown_parts
from boundcheck.formulas.terms import Term
from boundcheck.views.equations import loosened, width
from boundcheck.views.proof import continued

_NAME = re.compile(r"\\mathrm\{([^{}]*)\}")
_CASES = re.compile(r"\\begin\{cases\}(.*?)\\end\{cases\}")
_BRACKETS = ("(", ")", "|", "‖")
_BREAKS = ("=", "≤", "≥", "⪯", "⪰", "+", "\N{MINUS SIGN}")
_LETTERS_IN_A_PIECE = 20
_EMS_IN_A_PIECE = (33, 15)  # on a printed page, and on a phone
_TALL = ("mfrac", "msqrt", "mtable", "munderover")
_OPERATORS = {
    "sum_rounds": "the sum over the rounds, through this one",
    "sum_before": "the sum over the rounds before this one",
    "max_rounds": "the largest value through this round",
    "after": "the value once this round is over",
    "sum_arms": "the sum over the arms",
    "max_arms": "the largest value over the arms",
    "min_arms": "the least value over the arms",
    "at_pulled": "the value for the arm that the agent pulls",
    "at_played": "the value for the arm that is played",
    "at_target": "the value for the target",
    "at_best": "the value for the best arm",
}


def definitions_of(claim: LoadedClaim, lines: Sequence[Term] = ()) -> list[Term]:
    """`lines` are those of its proof, if that is shown."""
    return definitions(*_shown(claim), *lines)


def notation(claim: LoadedClaim, lines: Sequence[Term] = ()) -> list[tuple[Term, str]]:
    """Each name that the claim's formulas show, with its meaning: the parameters first."""
    formulas = *_shown(claim), *lines
    shown = {part.data: part for part in shown_parts(*formulas) if part.op == "name"}
    used = {(not x.is_fixed, x.spelling, x.meaning) for x in claim.records_of(*formulas)}
    return [(shown[name], meaning) for _, name, meaning in sorted(used) if name in shown]


def operators(claim: LoadedClaim, lines: Sequence[Term] = ()) -> dict[str, str]:
    """The meaning of each operation over rounds or arms that the claim's formulas show."""
    used = {part.op for part in shown_parts(*_shown(claim), *lines)}
    return {name: meaning for name, meaning in _OPERATORS.items() if name in used}


def _shown(claim: LoadedClaim) -> list[Term]:
    """The formulas that a page shows of a claim."""
    formulas = claim.statement, *claim.conditions, claim.where, claim.trivial, claim.failure
    return [each for each in formulas if each is not None]


@lru_cache(maxsize=1024)  # most claims share their hypotheses
def typeset(formula: Term, is_continued: bool = False) -> Markup:
    """A formula that is too wide for a phone comes in two forms, and the style sheet chooses.

    A comparison that is continued from the line above is shown without its left side.
    """

    def printed(printer: Callable[[Term], str]) -> str:
        return continued(formula, printer) if is_continued else printer(formula)

    names = [str(part.data) for part in shown_parts(formula) if part.op in ("name", "named")]
    as_text = Markup("<code>{}</code>").format(printed(text))
    if not all(re.fullmatch(r"[^\W_]+([_.][^\W_]+)*'?", name) for name in names):
        return as_text  # it would be read as LaTeX
    source = printed(latex)
    # Cases cannot break across lines, so those that are too wide are given as text.
    cases = [row for found in _CASES.findall(source) for row in found.split(r"\\")]
    widest = max(map(width, cases), default=0)
    wide, narrow = (
        as_text if widest > ems else _math(loosened(source, ems)) for ems in _EMS_IN_A_PIECE
    )
    if wide == narrow:
        return wide
    return Markup('<span class="wide">{}</span><span class="narrow">{}</span>').format(wide, narrow)


def _math(source: str) -> Markup:
    # The converter would make an element of each letter of a name.
    source = _NAME.sub(lambda name: r"\text{" + name[1].replace(r"\_", "_") + "}", source)
    [row] = convert_to_element(source)
    _tidy(row)
    # Browsers break no line inside <math>, so a long formula is cut, if it can be after = or +.
    pieces = [Element("math")]
    for element in row:
        letters = _letters(pieces[-1])
        if letters > 1 and letters + _letters(element) > _LETTERS_IN_A_PIECE:
            pieces += [] if element.tag == "mo" and element.text != "(" else [Element("math")]
        pieces[-1].append(element)
        if element.tag == "mo" and element.text in _BRACKETS:
            element.set("stretchy", "false")  # its partner may be in another piece
        if element.tag == "mo" and element.text in _BREAKS:
            element.set("form", "infix" if len(pieces[-1]) > 1 else "prefix")
            pieces += [Element("math")] * (_letters(pieces[-1]) > _LETTERS_IN_A_PIECE / 2)
    return Markup("<wbr>".join(tostring(each, encoding="unicode") for each in pieces if len(each)))


def _letters(element: Element) -> int:
    return len("".join(element.itertext()))


def _tidy(parent: Element) -> None:
    is_tall = any(element.tag in _TALL for element in parent.iter())
    for i, element in enumerate(parent):
        while element.tag == "mrow" and len(element) == 1:
            element = parent[i] = element[0]
        # The converter writes entities as text. `tostring` then escapes what must be.
        element.text = element.text and html.unescape(element.text)
        if element.tag == "mo" and element.text in _BRACKETS and not is_tall:
            element.attrib = {"stretchy": "false"} if element.text != "|" else element.attrib
        element.attrib.pop("fence", None)
        if element.text in _BREAKS:  # the converter takes some relations for letters
            element.tag = "mo"
        if element.tag in ("mtext", "mi") and len(element.text or "") > 1:
            element.tag = "mi"  # an operator between two <mtext> gets no space
            element.set("class", "word")
        _tidy(element)
