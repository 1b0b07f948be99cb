"""Every fact about a series is true when its terms are added up one by one."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from boundcheck.claims.core import CORE
from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.structure import normal
from boundcheck.formulas.terms import ONE, make, name, number, replaced
from boundcheck.proofs.series import INDEX, Series, Stretch

# In the index t and two parameters.
TERMS = [
    "t**(-L)",
    "S/(t + L)",
    "1/(S*t + L)**2",
    "sqrt(S/(t + L - 1))",
    "(2*t + L)**(-S)/(t + L/2)",
    "1/sqrt(max(L, t - 1))",
    "1/min(t, L)**2",
    "min(1, L/sqrt(t))",
    "(t - L)**(-S) if t > L else 3",
    "1/t if L <= t < 4*S else -1",
    "2 if t == L else (S/t if t != 2 else 7)",
    "1/(L - t)**2 if 2*t >= 2*L + 1 else 0",
    "L**t",
    "S/L**(2*t - 1)",
    "1/((t + L)*(t + S))",
    "L**(S - 2*t) if t > S else 0",
    "S*exp(1 - L*t)",
]
VALUES = [Fraction(each) for each in ("-2", "0", "1/3", "1/2", "1", "3/2", "2", "7/2")]


def value(term, values=()):
    return Scope(dict(values).__getitem__)(term)


def terms_of(h, stretch, count):
    last = count if stretch.last is None else min(count, value(stretch.last))
    indices = np.arange(value(stretch.first), last + 1)
    return np.broadcast_to(value(h, {INDEX.data: indices}), indices.shape)


@pytest.mark.parametrize("source", TERMS)
def test_the_facts_hold_for_every_count(source):
    formula, checked = normal(Parser(CORE).expression(source)), 0
    for first, second, count in itertools.product(VALUES, VALUES[::2], (0, 1, 2, 5, 300)):
        h = replaced(
            formula, {name("t"): INDEX, name("L"): number(first), name("S"): number(second)}
        )
        terms, pieces = terms_of(h, Stretch(), count), {}
        if not np.all(np.abs(terms) < 1e100):  # a proof must show that each term is defined
            continue

        def unknown(piece, stretch, count=count, pieces=pieces):
            pieces[label := f"piece {len(pieces)}"] = terms_of(piece, stretch, count).sum()
            return name(label)

        series = Series(number(count), (), lambda x: bool(value(x)), unknown, is_fine=True)
        total = value(series.sum_of(h, Stretch()), pieces)
        assert np.isnan(total) or total == pytest.approx(terms.sum()), (h, count)
        for fact in series.facts:
            left, right = (value(side, pieces) for side in fact.args)
            assert not left > right + 1e-9 * abs(right), (h, count, fact)
            assert fact.op != "==" or left == right
            checked += left > 0
    assert checked > 20


def test_a_stretch_that_starts_late_may_be_empty():
    lengths = [value(Stretch(number(3), number(5)).length(make("+", n))) for n in (ONE, 3, 9)]
    assert lengths == [0, 1, 3]
