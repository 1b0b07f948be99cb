"""What is true of the unknowns that stand for products, eigenvalues, traces and determinants.

Each fact holds in every dimension. The labels L1 to L6 are those of docs/linear-algebra.md.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from boundcheck.formulas.fitting import is_symmetric
from boundcheck.formulas.kinds import IDENTITY, kind_of, of_kind
from boundcheck.formulas.operations import MATRIX, VECTOR
from boundcheck.formulas.terms import ONE, Term, make, name, named, node
from boundcheck.proofs.linear.forms import Forms, as_term, factors_of


@dataclass
class Matrices:
    """What has been shown of some matrices, in their canonical forms."""

    semidefinite: list[Term] = field(default_factory=lambda: [IDENTITY])
    definite: list[Term] = field(default_factory=lambda: [IDENTITY])
    invertible: list[Term] = field(default_factory=lambda: [IDENTITY])


def attained(forms: Forms, unknown: Term) -> tuple[list[Term], list[Term]]:
    """New vectors at which a least eigenvalue or a size shows, and the facts that say so."""
    meaning = forms.meanings[unknown]
    u, v = (of_kind(name(f"{letter} of {unknown.data}"), VECTOR) for letter in "uv")
    if meaning.op == "eigmin":  # L2
        return [u], [forms.dot(u, u).equals(1), forms.form(u, meaning.left, u).equals(unknown)]
    if meaning.op == "frobenius" and kind_of(meaning.left) == VECTOR:
        return [u], [forms.dot(u, meaning.left).equals(unknown)]
    if meaning.op in ("frobenius", "norm"):  # for the first, u need be no unit vector
        sizes = [forms.dot(x, x).equals(1) for x in (u, v) if meaning.op == "norm"]
        return [u, v], [*sizes, forms.dot(u, node("@", meaning.left, v)).equals(unknown)]
    return [], []


def at_least(forms: Forms, least: Term, vector: Term) -> Term:
    """L2, for the unknown of a least eigenvalue."""
    return least * forms.dot(vector, vector) <= forms.form(
        vector, forms.meanings[least].left, vector
    )


def of_products(forms: Forms, matrices: Matrices, vectors: Sequence[Term]) -> Iterator[Term]:
    """L1 and L3: a semidefinite form is not negative, and obeys Cauchy-Schwarz."""
    for matrix in matrices.semidefinite:
        squares = {v: _whole(forms.form(v, matrix, v)) for v in vectors}
        yield from (each >= 0 for each in squares.values())
        for u, v in itertools.combinations(vectors, 2):
            items = {*forms.parts(u), *forms.parts(v)}
            if len(items) > 2 or items == {u, v} or not items.issubset(vectors):  # else it repeats
                mixed = _whole(forms.form(u, matrix, v))
                yield mixed**2 <= squares[u] * squares[v]
    for y in vectors:  # the inverse of a sum, which no cancelling can use
        inverse = factors_of(y)[0]
        if inverse.op == "inv" and inverse.left.op == "+":
            image = as_term(forms.applied(inverse.left, y, cancels=False), VECTOR)
            yield from (forms.dot(z, image).equals(forms.dot(z, y.right)) for z in vectors)


def _whole(form: Term) -> Term:
    return named(f"square {form.rank}", form) if form.op == "+" else form


def of_an_unknown(
    forms: Forms, matrices: Matrices, vectors: Sequence[Term], unknown: Term
) -> Iterator[Term]:
    meaning, dim = forms.meanings[unknown], forms.dim
    inner = meaning.left
    if meaning.op == "eigmin":  # L2
        yield from (at_least(forms, unknown, v) for v in vectors)
        yield from ((unknown >= 0) >> (forms.form(v, inner, v) >= 0) for v in vectors)
        yield unknown * dim <= forms.trace(inner)
        yield unknown <= -forms.least(-inner)
        if inner in matrices.semidefinite or forms.canonical(-inner) in matrices.semidefinite:
            positive = inner if inner in matrices.semidefinite else forms.canonical(-inner)
            yield -forms.least(-positive) <= forms.trace(positive)
        for matrix in matrices.definite:  # the ends of an inverse
            for sign in (1, -1):
                if inner is forms.canonical(node("inv", matrix) * sign):
                    yield (unknown * forms.least(matrix * -sign)).equals(-1)
    elif meaning.op == "trace" and inner.op != "@":  # L2 and L5
        yield from (forms.least(inner) * dim <= unknown, unknown <= -forms.least(-inner) * dim)
        if inner in matrices.semidefinite:
            yield unknown >= 0
            yield from (forms.form(v, inner, v) <= unknown * forms.dot(v, v) for v in vectors)
    elif meaning.op == "norm":
        images = [node("@", inner, v) for v in vectors]
        yield unknown >= 0
        for v, image in zip(vectors, images, strict=True):
            yield forms.dot(image, image) <= unknown**2 * forms.dot(v, v)
    elif meaning.op == "frobenius":
        yield from _of_a_size(forms, vectors, unknown)
    elif meaning.op in ("det", "logdet"):
        yield from _of_a_determinant(forms, matrices, inner, unknown)


def _of_a_size(forms: Forms, vectors: Sequence[Term], size: Term) -> Iterator[Term]:
    """What has the size 0 is 0 against every vector."""
    inner = forms.meanings[size].left
    yield size >= 0
    if kind_of(inner) == VECTOR:
        yield from (size.equals(0) >> forms.dot(z, inner).equals(0) for z in vectors)
        yield (size**2).equals(forms.dot(inner, inner))
        return
    for u, v in itertools.product(vectors, repeat=2):
        yield size.equals(0) >> forms.dot(u, node("@", inner, v)).equals(0)
    yield size.equals(0) >> forms.trace(inner).equals(0)
    if is_symmetric(inner):
        yield (size**2).equals(forms.trace(node("@", inner, inner)))


def without_a_sample(forms: Forms, matrix: Term) -> Iterator[tuple[Term, Term, Term]]:
    """Each way to write the matrix as V + c x x'."""
    parts = forms.parts(matrix)
    for item, weight in parts.items():
        if item.op == "outer" and item.left is item.right and len(parts) > 1:
            rest = {other: each for other, each in parts.items() if other is not item}
            yield as_term(rest, MATRIX), weight, item.left


def _of_a_determinant(
    forms: Forms, matrices: Matrices, matrix: Term, unknown: Term
) -> Iterator[Term]:
    is_a_log, is_definite = forms.meanings[unknown].op == "logdet", matrix in matrices.definite
    for rest, weight, x in without_a_sample(forms, matrix):  # L4
        if rest in matrices.definite:
            gain = weight * forms.form(x, node("inv", rest), x) + ONE
            if not is_a_log:
                yield unknown.equals(forms.det(rest) * gain)
            if is_definite:
                yield gain > 0
                yield forms.logdet(matrix).equals(forms.logdet(rest) + make("log", gain))
    parts = forms.parts(matrix)
    if is_a_log and len(parts) == 1 and next(iter(parts)) in matrices.definite:  # L4, for c V
        [(item, scale)] = parts.items()
        yield unknown.equals(forms.logdet(item) + forms.dim * make("log", scale))
    if is_definite:  # L6
        logdet, trace, dim = forms.logdet(matrix), forms.trace(matrix), forms.dim
        yield from () if is_a_log else [unknown > 0, unknown <= make("power", trace / dim, dim)]
        yield (trace > 0) & (logdet <= dim * make("log", trace / dim))
        yield (forms.least(matrix) > 0) & (dim * make("log", forms.least(matrix)) <= logdet)
        yield logdet <= dim * make("log", -forms.least(-matrix))
