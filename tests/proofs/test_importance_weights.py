"""N6 where the noise's weight depends on the coin, as under importance sampling."""

import pytest
from sympy import Abs, Rational, log, sqrt

from boundcheck import Citation, Claim, Hypothesis, check_proof
from boundcheck.formulas import at_played, at_target, run, sum_rounds

SMALL_MEANS = Hypothesis("small means", Abs(run.mean) <= 3)


def status(term, level):
    v = run.T * level**2
    cited = {"term": term, "level": level, "weight": 1, "v": v, "p": run.delta}
    claim = Claim(
        id="own",
        observed=sum_rounds(term),
        bound=sqrt(2 * v * log(1 / run.delta)),
        failure=run.delta,
        hypotheses=[Hypothesis("unit noise", run.noise_level <= 1), SMALL_MEANS],
        using=[Citation("chance.azuma", cited)],
    )
    return check_proof(claim)["own"].status


@pytest.mark.parametrize(
    ("weight", "largest"),
    [(4 * at_played(run.is_target), 4), (at_played(run.mean), 3), (1 + at_played(run.mean), 4)],
    ids=["a flag", "a mean", "a sum"],
)
def test_the_noise_counts_with_its_largest_weight(weight, largest):
    term = at_played(run.is_target) - at_target(run.play_probability) + weight * run.noise
    assert status(term, sqrt(largest**2 + Rational(1, 4))) == "follows"
    assert status(term, sqrt((largest - 1) ** 2 + Rational(1, 4))) == "gap"
    assert status(term, largest) != "follows"  # the coin is left out
