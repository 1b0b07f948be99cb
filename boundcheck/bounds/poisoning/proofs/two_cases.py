"""T1a and T1b are within printed Theorem 1's bound: the two cases of docs/theory.md.

These are about numbers alone. `spread` is Gamma(T), `odds` log(K/delta), `prior` sqrt(lambda) S,
`largest` LS, `radius` omega(T) and `azuma` h. Each is a count of one arm times (alpha gamma)^2/Gamma.
"""

from functools import partial

import sympy as sp
from sympy import sqrt

from boundcheck import Claim, Hypothesis, Step

_NUMBERS = sp.symbols("spread odds prior noise largest radius azuma margin")
spread, odds, prior, noise, largest, radius, azuma, margin = _NUMBERS
_level = noise**2 + largest**2 / 4  # sigma0^2
_KNOWN = [
    *(each >= 0 for each in _NUMBERS),
    sp.Eq(radius, prior + noise * sqrt(2 * odds + spread)),
    2 * margin <= largest,
    largest <= azuma,
    largest**2 * (odds + sp.Rational(69, 100)) <= 2 * azuma**2,  # log 2 is above 0.69
]


def _case(name: str, condition: sp.Basic) -> partial[Claim]:
    return partial(
        Claim,
        id=f"thm1.pulls.repaired.{name}",
        title=f"the count is within printed Theorem 1's where {condition}",
        source="ours, in docs/theory.md",
        provenance="derived",
        is_step=True,
        variables=[each.name for each in _NUMBERS],
        hypotheses=[Hypothesis(str(each), each) for each in (*_KNOWN, condition)],
        bound=2 * (2 * radius + azuma) ** 2,
    )


_errors = 2 * prior**2 + _level * (2 * spread + 8 * odds)  # E
_width = sqrt(prior**2 + _level * (2 * odds + spread))  # W1
_coin = largest * sqrt(2 * odds + spread) / 2

LEMMAS = (
    _case("many", spread >= 4)(
        observed=margin**2 + (radius + sqrt(_errors / spread)) ** 2,
        steps=[
            Step(margin**2 + (radius + sqrt(radius**2 + 3 * azuma**2 / 2)) ** 2),
            Step(azuma**2 / 4 + (2 * radius + 5 * azuma / 4) ** 2),
        ],
    ),
    _case("few", spread < 4)(
        observed=margin**2 / 2 + (radius + _width) ** 2,
        steps=[
            Step(largest**2 / 8 + (2 * radius + _coin) ** 2),
            Step(largest**2 / 8 + (2 * radius + sqrt(2 * azuma**2 - largest**2 / 4)) ** 2),
        ],
    ),
)
