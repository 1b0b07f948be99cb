"""No inequality of vectors and matrices that follows has a counterexample in up to 5 dimensions."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck.formulas.evaluation import Scope
from boundcheck.formulas.kinds import marked
from boundcheck.formulas.parsing import Parser
from boundcheck.formulas.printing import latex, text
from boundcheck.formulas.terms import name
from boundcheck.proofs.linear.showing import Showing

KINDS = {"x": "vector", "y": "vector", "V": "matrix", "W": "matrix", "c": "number", "d": "number"}
MATRICES = st.sampled_from(
    ["V", "W", "inv(V)", "inv(W)", "(V + W)", "(c*V)", "identity", "(V + outer(x, x))",
     "inv(V + outer(x, x))", "inv(V + c*identity)", "(V @ W @ V)", "(W - V)"]
)  # fmt: skip
VECTORS = st.sampled_from(["x", "y", "(x + y)", "(x - c*y)", "(inv(V) @ x)", "(W @ y)"])
TEMPLATES = [
    "{u} @ {v} <= norm({u}, {A})*norm({v}, {B})",
    "{u} @ {v} <= norm({u}, {A})*norm({v}, inv({A}))",
    "{u} @ {A} @ {u} <= {u} @ {B} @ {u}",
    "{u} @ {A} @ {v} <= eigmax({A})*norm({u})*norm({v})",
    "norm({u} + {v}, {A}) <= norm({u}, {A}) + norm({v}, {B})",
    "{A} <= {A} + {B}",
    "{A} <= {B}",
    "{A} @ {u} == {B} @ {u}",
    "eigmin({A}) + eigmin({B}) <= eigmin({A} + {B})",
    "eigmax({A}) <= trace({B})",
    "trace({A} @ {B}) <= trace({B} @ {A})",
    "norm({A} @ {B} @ {u}) <= norm({A} @ {B})*norm({u})",
    "logdet({A}) <= logdet({B})",
    "det({A}) <= det({A} + outer({u}, {u}))",
    "logdet({A}) <= d*log(eigmax({B}))",
]
PREMISES = st.sets(
    st.sampled_from(["V > 0", "W > 0", "W >= 0", "V <= W", "c > 0", "V >= identity"])
)


def read(source):
    return marked(Parser(KINDS).condition(source), KINDS.get)


def samples(dim, count=400):
    rng = np.random.default_rng(dim)
    values = {each: rng.integers(-2, 3, (dim, 1, count)) * 1.0 for each in "xy"}
    roots = rng.normal(size=(2, dim, dim, 1, count)) * rng.choice([0.3, 1, 3], (2, 1, 1, 1, count))
    shifts = rng.choice([-1, 0.01, 0.01, 1], (2, count)) * np.eye(dim)[..., None, None, None]
    V, W = np.einsum("mik...,mjk...->mij...", roots, roots) + np.moveaxis(shifts, 3, 0)
    values |= {"V": V, "W": W + V * rng.integers(0, 2, count), "c": rng.choice([-1, 0.3, 2], count)}
    return values | {"d": dim, "core.d": dim}


def test_what_follows_has_no_counterexample():
    seen = Counter()

    @settings(max_examples=3 * settings().max_examples)
    @given(st.sampled_from(TEMPLATES), MATRICES, MATRICES, VECTORS, VECTORS, PREMISES)
    def gate(template, A, B, u, v, sources):
        goal = read(template.format(A=A, B=B, u=u, v=v))
        assert read(text(goal)) is goal
        assert latex(goal)
        premises = [read(each) for each in sorted(sources)]
        follows = Showing(premises, goal, name("d"), (), iter(range(20))).shows_the_goal(False)
        seen[follows] += 1
        for dim in range(1, 6) if follows else ():
            scope = Scope(samples(dim).__getitem__)
            met = np.ones(400, bool)
            for premise in premises:
                met &= scope(premise)
            assert np.all(scope(goal) | ~met), dim

    gate()
    assert seen[True] >= 10
    assert seen[False] >= 10
