"""T1a and T1b are within printed Theorem 1's bound: the two cases of our proof.

These are about numbers alone. `spread` is Gamma(T), `odds` log(K/delta), `prior` sqrt(lambda) S,
`largest` LS, `radius` omega(T) and `azuma` h.
Each line is one arm's count times (alpha gamma)^2/Gamma(T).
"""

from functools import partial

import sympy as sp
from sympy import sqrt

from boundcheck import Claim, Hypothesis, Step

_NUMBERS = sp.symbols("spread odds prior noise largest radius azuma margin errors")
spread, odds, prior, noise, largest, radius, azuma, margin, errors = _NUMBERS
_level = noise**2 + largest**2 / 4  # sigma0^2
_KNOWN = [
    *(each >= 0 for each in _NUMBERS),
    prior**2 + noise**2 * (2 * odds + spread) <= radius**2,
    2 * margin <= largest,
    largest <= azuma,
    largest**2 * (odds + sp.Rational(69, 100)) <= 2 * azuma**2,  # log 2 is above 0.69
]


def _case(name: str, condition: sp.Basic, *more: sp.Basic) -> partial[Claim]:
    return partial(
        Claim,
        id=f"thm1.pulls.repaired.{name}",
        title=f"the count is within printed Theorem 1's where {condition}",
        source="ours, in docs/theory/poisoning/linear.md",
        provenance="derived",
        is_step=True,
        variables=[each.name for each in _NUMBERS],
        hypotheses=[Hypothesis(str(each), each) for each in (*_KNOWN, condition, *more)],
        bound=2 * (2 * radius + azuma) ** 2,
    )


_errors = 2 * prior**2 + _level * (2 * spread + 8 * odds)  # E
_most_errors = spread * (radius**2 + 3 * azuma**2 / 2)
_width = sqrt(prior**2 + _level * (2 * odds + spread))  # W1
_coin = largest * sqrt(2 * odds + spread) / 2

LEMMAS = (
    _case("errors", spread >= 4)(
        title="E is at most Gamma (omega^2 + 1.5 h^2) where Gamma >= 4",
        observed=_errors,
        steps=[
            Step(
                4 * (prior**2 + noise**2 * (2 * odds + spread))
                + largest**2 * (spread / 2 + 2 * odds)
            ),
            Step(4 * radius**2 + largest**2 * (spread / 2 + 2 * odds)),
            Step(4 * radius**2 + azuma**2 * (spread / 2 + 4)),
        ],
        bound=_most_errors,
    ),
    _case("many", spread >= 4, errors <= _most_errors)(
        observed=margin**2 + (radius + sqrt(errors / spread)) ** 2,
        steps=[
            Step(margin**2 + (radius + sqrt(radius**2 + 3 * azuma**2 / 2)) ** 2),
            Step(azuma**2 / 4 + (2 * radius + 5 * azuma / 4) ** 2),
        ],
    ),
    _case("few", spread < 4)(
        observed=margin**2 / 2 + (radius + _width) ** 2,
        steps=[
            Step(largest**2 / 8 + (radius + sqrt(radius**2 + _coin**2)) ** 2),
            Step(largest**2 / 8 + (2 * radius + _coin) ** 2),
            Step(largest**2 / 8 + (2 * radius + sqrt(2 * azuma**2 - largest**2 / 4)) ** 2),
        ],
    ),
)
