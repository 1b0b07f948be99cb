"""Pruning a question keeps just what its premises say of the unknowns that are left."""

import itertools
import random

import numpy as np

from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.terms import TRUE, make, name
from boundcheck.proofs.solver.pruning import pruned

NAMES = "abcd"
UNKNOWNS = [name(each) for each in NAMES]
GRID = np.array(list(itertools.product(range(-4, 5), repeat=len(NAMES))), float).T


def a_fact(draw):
    def side():
        return make(
            "+",
            draw.randint(-1, 1),
            *[x * draw.choice([1, 1, 2, -1]) for x in draw.sample(UNKNOWNS, draw.randint(0, 2))],
        )

    fact = make(draw.choice(["<=", "<=", "<=", "<", "=="]), side(), side())
    return fact if draw.random() < 0.85 else draw.choice(UNKNOWNS).equals(1) >> fact


def test_what_is_left_holds_wherever_the_premises_do():
    draw, shortened = random.Random(0), 0
    holds = Scope(dict(zip(NAMES, GRID, strict=True)).__getitem__)
    for _ in range(400):
        premises = [a_fact(draw) for _ in range(draw.randint(2, 6))]
        left = pruned(premises, UNKNOWNS[0] <= 0, draw.sample(UNKNOWNS, draw.randint(0, 4)))
        is_met = holds(make("and", TRUE, *premises))
        assert np.all(holds(make("and", TRUE, *left)) | ~is_met), (premises, left)
        shortened += is_met.any() and 0 < len(left) < len(premises)
    assert shortened > 50


def test_a_chain_through_other_unknowns_is_kept():
    a, b, c, d = UNKNOWNS
    assert pruned([a <= b, b < c, c.equals(d)], a <= d, ()) == (a < d,)


def test_a_whole_unknown_is_kept_if_rounding_says_more():
    a, b, c, _ = UNKNOWNS
    assert pruned([a < b, b < c], a <= c, [b]) == (a < b, b < c)
