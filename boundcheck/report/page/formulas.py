"""Formulas as MathML, which browsers typeset with no script."""

import html
import re
from collections.abc import Iterable
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

import sympy as sp
from latex2mathml.converter import convert_to_element
from markupsafe import Markup

from boundcheck.claims.claim import Claim
from boundcheck.claims.expressions import Named, definitions, latex, text

_NAME = re.compile(r"\\mathrm\{([^{}]*)\}")
_BRACKETS = ("(", ")", "|")
_BREAKS = ("=", "≤", "≥", "+", "\N{MINUS SIGN}")
_LETTERS_IN_A_PIECE = 16
_TALL = ("mfrac", "msqrt", "mtable", "munderover")


def definitions_of(claim: Claim) -> list[sp.Basic]:
    conditions = [hypothesis.condition for hypothesis in claim.hypotheses]
    terms = definitions(
        claim.statement, *conditions, claim.where, claim.trivial or 0, claim.failure or 0
    )
    return [sp.Eq(term, body, evaluate=False) for term, body in terms]


def notation(claims: Iterable[Claim]) -> list[tuple[sp.Symbol, str]]:
    """Each name that the claims use, with its meaning: the parameters first."""
    used = {
        (not name.is_fixed, name.spelling, name.meaning) for each in claims for name in each.records
    }
    return [(sp.Symbol(spelling), meaning) for _, spelling, meaning in sorted(used)]


@lru_cache(maxsize=1024)  # most claims share their hypotheses
def typeset(formula: sp.Basic) -> Markup:
    names = [symbol.name for symbol in formula.atoms(sp.Symbol)]
    names += [term.label for term in formula.atoms(Named)]
    if not all(re.fullmatch(r"[^\W_]+([_.][^\W_]+)*", name) for name in names):
        return Markup("<code>{}</code>").format(text(formula))  # it would be read as LaTeX
    # The converter would make an element of each letter of a name.
    source = _NAME.sub(lambda name: r"\text{" + name[1].replace(r"\_", "_") + "}", latex(formula))
    [row] = convert_to_element(source)
    _tidy(row)
    # Browsers break no line inside <math>, so a long formula is cut after = + and the like.
    pieces = [Element("math")]
    for element in row:
        pieces[-1].append(element)
        is_long = len("".join(pieces[-1].itertext())) > _LETTERS_IN_A_PIECE
        if is_long and element.tag == "mo" and element.text in _BREAKS:
            element.set("form", "infix")
            pieces.append(Element("math"))
    return Markup("<wbr>".join(tostring(piece, encoding="unicode") for piece in pieces))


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
        if element.tag in ("mtext", "mi") and len(element.text or "") > 1:
            element.tag = "mi"  # an operator between two <mtext> gets no space
            element.set("class", "word")
        _tidy(element)
