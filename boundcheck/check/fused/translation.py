"""Writes formulas into a loop over rounds, as claims/evaluation.py and a Measurer compute them.

What has no translation, such as a measured name or a floor, is left to those, and read by the loop.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from boundcheck.check.measuring import Measurer
from boundcheck.claims.evaluation import CLOSE, Formula, Value, formula
from boundcheck.claims.expressions import Running
from boundcheck.claims.names import Vocabulary
from boundcheck.sim.jit.rounds_loop import LoopWriter, Term

_RELATIONS = ("==", "!=", "<=", "<", ">=", ">")
_FOLDED = {"sum_arms": "Add", "max_arms": "Max", "min_arms": "Min"}


class Place(NamedTuple):
    """A formula with all that decides its meaning."""

    node: Formula
    vocabulary: Vocabulary
    after: bool = False

    def value(self, measurer: Measurer) -> Value:
        return measurer.scope(self.vocabulary, self.after).value(self.node)


def layout_of(value: Value) -> tuple[int, int, bool]:
    """Its axes, its rows, and whether it has a column for each round."""
    shape = np.shape(value)
    return len(shape), shape[0] if len(shape) > 1 else 1, bool(shape) and shape[-1] > 1


class Untranslatable(Exception):
    """An input is not a number, nor has it one for each round or arm."""


class Translation:
    def __init__(self, writer: LoopWriter, measurer: Measurer) -> None:
        """The measurer's present block shows the layout of each input."""
        self._writer, self._measurer = writer, measurer
        self.inputs: list[tuple[Place, tuple[int, int, bool], slice | None]] = []
        """Each with its layout, and with its cells unless it is read from rows."""
        self.sums: dict[Any, tuple[slice, slice]] = {}
        """The cells of each running sum and of what it has lost, by its key in a Measurer."""
        self.doubt = writer.new_cells()
        """It is set where a comparison is so close that rounding decides it, or has a NaN."""
        self._terms: dict[Any, Any] = {}
        self._doubted: list[Term] = []

    def term(self, place: Place) -> Term:
        if place not in self._terms:
            self._terms[place] = self._translated(place)
        return self._terms[place]  # type: ignore[no-any-return]

    def flag(self, cell: slice, condition: Term) -> None:
        with self._writer.where_any(condition):
            self._writer.store(cell, self._writer.number(1))

    def doubt_where(self, condition: Term) -> None:
        if condition not in self._doubted:
            self._doubted.append(condition)
            self.flag(self.doubt, condition)

    def _translated(self, place: Place) -> Term:
        node, vocabulary, after = place
        if not node.label or node.inputs <= vocabulary.constants:
            return self._read(place)
        if node.label == "input":
            [name] = node.inputs
            if isinstance(name, Running):
                return self._running(name, vocabulary, after)
            record = vocabulary[name]
            if record.formula is None or record.is_fixed:
                return self._read(place)
            meaning = Place(formula(record.formula), record.home, after)
            return self._writer.as_number(self.term(meaning))
        terms = [self.term(Place(operand, vocabulary, after)) for operand in node.operands]
        if node.label == "Pow" and not node.operands[1].inputs:
            exponent = Place(node.operands[1], vocabulary).value(self._measurer)
            return self._power(*terms, float(exponent))  # type: ignore[call-arg,arg-type]
        return self.apply(node.label, *terms)

    def _read(self, place: Place) -> Term:
        axes, rows, varies = layout = layout_of(place.value(self._measurer))
        if axes > 2 or (axes == 2 and rows != self._writer.arms):
            raise Untranslatable
        cells = None if varies else self._writer.new_cells(is_per_arm=axes == 2)
        self.inputs.append((place, layout, cells))
        return self._writer.load(cells, False) if cells else self._writer.read_next_rows(axes == 2)

    def apply(self, label: str, *terms: Term) -> Term:
        writer = self._writer
        if label in ("Add", "Mul", "Min", "Max", "And", "Or"):
            ordered = sorted(terms, key=lambda t: (t.varies, t.is_per_arm)) if terms[2:] else terms
            return functools.reduce(functools.partial(self._of_two, label), ordered)
        if label in _FOLDED:
            values, arms = terms
            if label == "sum_arms" and not values.is_per_arm:
                return self._of_two("Mul", values, arms)
            return self.apply(_FOLDED[label], *writer.lanes(writer.as_number(values)))
        if label in _RELATIONS:
            return self._comparison(label, *terms)
        match label, terms:
            case "Abs" | "Pow", _:
                return writer.function("fabs" if label == "Abs" else "pow", *terms)
            case "log" | "log1p", [term]:
                return writer.slow_function(label, term)
            case "Not", _:
                return writer.logic("not_", *terms)
            case "undefined", [left, right]:
                return writer.has_nan(left, right)
            case "left open", _:  # as soon as a part is undefined, since that only causes doubt
                return self.apply("Or", *terms[1::2])
            case "cases", _:
                return self._first_case(*terms)
            case "picked", [picker]:
                return self._topped_by(picker) if picker.is_per_arm else picker
            case "at an arm", [values, arm]:
                return writer.lane(values, arm) if values.is_per_arm else values
        raise Untranslatable

    def _of_two(self, label: str, left: Term, right: Term) -> Term:
        writer = self._writer
        if label in ("Add", "Mul"):
            return writer.arithmetic(f"f{label.lower()}", left, right)
        if label in ("And", "Or"):
            return writer.logic(f"{label.lower()}_", left, right)
        wins = writer.compare("<" if label == "Min" else ">", left, right)
        return writer.select(writer.has_nan(left, left), left, writer.select(wins, left, right))

    def _power(self, base: Term, exponent: Term, value: float) -> Term:
        writer = self._writer
        if abs(value) not in (0.5, 1, 2):
            return writer.function("pow", base, exponent)
        if abs(value) == 2:
            base = self.apply("Mul", base, base)
        elif abs(value) == 0.5:
            base = writer.function("sqrt", base)
            # The root of -0 is -0, but its power of -1/2 is +infinity.
            base = base if value > 0 else self.apply("Abs", base)
        return base if value > 0 else writer.arithmetic("fdiv", writer.number(1), base)

    def _comparison(self, relation: str, left: Term, right: Term) -> Term:
        writer = self._writer
        gap = self.apply("Abs", writer.arithmetic("fsub", left, right))
        size = self.apply("Add", writer.number(1), self.apply("Abs", right))
        is_close = writer.compare("<", gap, self.apply("Mul", writer.number(CLOSE), size))
        self.doubt_where(self.apply("And", is_close, writer.compare("!=", left, right)))
        return writer.compare(relation, left, right, if_nan=relation == "!=")

    def _first_case(self, *cases: Term) -> Term:
        result = self._writer.number(np.nan)
        for i in reversed(range(0, len(cases), 3)):
            value, is_met, is_unknown = cases[i : i + 3]
            self.doubt_where(is_unknown)
            result = self._writer.select(is_met, value, result)
        return result

    def _topped_by(self, scores: Term) -> Term:
        writer = self._writer
        self.doubt_where(writer.has_nan(scores, scores))
        (highest, *others), best = writer.lanes(scores), writer.number(0)
        for arm, score in enumerate(others, 1):
            wins = writer.compare(">", score, highest)
            best = writer.select(wins, writer.number(arm), best)
            highest = writer.select(wins, score, highest)
        return best

    def _running(self, name: Running, vocabulary: Vocabulary, after: bool) -> Term:
        label, operand = name.node.label, name.node.operand
        if label == "after":
            return self.term(Place(formula(operand), vocabulary, after=True))
        key = vocabulary, label == "max_rounds", operand
        if key not in self.sums:
            term = self.term(Place(formula(operand), vocabulary))
            cells = self._writer.new_cells(term.is_per_arm), self._writer.new_cells(term.is_per_arm)
            self.sums[key] = cells
            self._terms["sum", key] = self._accumulate(term, *cells, is_largest=key[1])
        before, including = self._terms["sum", key]
        return before if label == "sum_before" and not after else including  # type: ignore[no-any-return]

    def _accumulate(
        self, term: Term, of_the_total: slice, of_the_lost: slice, is_largest: bool
    ) -> tuple[Term, Term]:
        """The value before the round and after it, as in `Measurer.accumulate`."""
        writer = self._writer
        before, lost = writer.load(of_the_total), writer.load(of_the_lost)
        total = self.apply("Max" if is_largest else "Add", before, term)
        writer.store(of_the_total, total)
        if is_largest:
            return before, total
        less = functools.partial(writer.arithmetic, "fsub")
        added = less(total, before)
        error = self.apply("Add", less(before, less(total, added)), less(term, added))
        is_finite = writer.compare("<", self.apply("Abs", total), writer.number(np.inf))
        now_lost = writer.select(is_finite, self.apply("Add", lost, error), lost)
        writer.store(of_the_lost, now_lost)
        return self.apply("Add", before, lost), self.apply("Add", total, now_lost)
