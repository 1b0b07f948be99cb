"""How a formula scales when its names do, and how large it usually is."""

from collections.abc import Mapping
from fractions import Fraction

from boundcheck.formulas.operations import row_of
from boundcheck.formulas.structure import is_condition, normal, written_arguments
from boundcheck.formulas.terms import ONE, ZERO, Term, make, number, remembered


def degree(term: Term, powers: Mapping[str, int]) -> Fraction | None:
    """The degree in which the formula is homogeneous, if its structure shows that it is.

    Each name is multiplied by one factor to its own power. A sound condition has the degree 0.
    """
    term = normal(term)
    if term.op == "name":
        return Fraction(powers.get(term.data, 0))
    if term.op == "named":
        return degree(term.args[0], powers)
    if scales_like := row_of(term).scales_like:
        return degree(scales_like(*written_arguments(term)), powers)
    args = written_arguments(term)
    inner = [found for each in args if (found := degree(each, powers)) is not None]
    if len(inner) < len(args):
        return None
    if term.op in ("series", "integral"):  # over a count, or over a standard normal
        return None if any(inner[2:]) else inner[1]
    match row_of(term).unit:
        case "alike":
            pairs = zip(args, inner, strict=True)
            unlike = {found for each, found in pairs if each is not ZERO and not is_condition(each)}
            if len(unlike) > 1:
                return None
            return unlike.pop() if unlike and not is_condition(term) else Fraction(0)
        case "product" if term.op != "power":
            return sum(inner, Fraction(0)) * (-1 if term.op == "1/" else 1)
        case "product" if term.right.op == "number":
            return inner[0] * Fraction(term.right.data)
    return None if any(inner) else Fraction(0)


@remembered
def magnitude(term: Term) -> Term:
    """About how large the formula is in one round if nothing cancels, given its names' sizes."""
    term = normal(term)
    if term.op == "number":
        return number(abs(term.data))
    if term.op == "name":
        return term
    if term.op == "named":
        return magnitude(term.args[0])
    if scales_like := row_of(term).scales_like:
        return magnitude(scales_like(*written_arguments(term)))
    if row_of(term).unit == "none" or (term.op == "power" and term.right.op != "number"):
        return ONE
    if term.op == "power":
        return make("power", magnitude(term.left), term.right)
    sizes = [magnitude(each) for each in written_arguments(term) if not is_condition(each)]
    return make("+" if row_of(term).unit == "alike" else term.op, *sizes)
