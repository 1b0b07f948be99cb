"""Lemmas about vectors and matrices in any dimension, for other proofs to cite as hints."""

import sympy as sp
from sympy import sqrt

from boundcheck.formulas import dot, eigmin, inv, norm, outer, run

from .notation import assuming, lemma

x, y, V, W, c = sp.symbols("x y V W c")
_gain = dot(inv(V), x)

LEMMAS = [
    lemma(
        id="cauchy-schwarz",
        title="Cauchy-Schwarz, with a matrix's norm and its inverse's",
        vectors=["x", "y"],
        matrices=["V"],
        hypotheses=assuming(V > 0),
        observed=abs(dot(x, y)),
        bound=norm(x, inv(V)) * norm(y, V),
    ),
    lemma(
        id="triangle",
        title="the triangle inequality in a matrix's norm",
        vectors=["x", "y"],
        matrices=["V"],
        hypotheses=assuming(V >= 0),
        observed=norm(x + y, V),
        bound=norm(x, V) + norm(y, V),
    ),
    lemma(
        id="sherman-morrison",
        title="the inverse after one more sample",
        vectors=["x"],
        matrices=["V"],
        hypotheses=assuming(V > 0),
        observed=inv(V + outer(x, x)),
        relation="==",
        bound=inv(V) - outer(_gain, _gain) / (1 + dot(x, _gain)),
    ),
    lemma(
        id="antitone-inverse",
        title="a larger matrix has a smaller inverse",
        vectors=["x"],
        matrices=["V", "W"],
        hypotheses=assuming(V > 0, V <= W),
        observed=norm(x, inv(W)),
        bound=norm(x, inv(V)),
    ),
    lemma(
        id="inverse-norm",
        title="a matrix that is at least c I shrinks a norm by the root of c",
        variables=["c"],
        vectors=["x"],
        matrices=["V"],
        hypotheses=assuming(c > 0, c * run.identity <= V),
        observed=norm(x, inv(V)),
        bound=norm(x) / sqrt(c),
    ),
    lemma(
        id="weyl",
        title="Weyl's inequality for the least eigenvalue",
        matrices=["V", "W"],
        observed=eigmin(V) + eigmin(W),
        bound=eigmin(V + W),
    ),
]
