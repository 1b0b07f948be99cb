"""A condition that must be true for a claim to say anything."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from boundcheck.base.errors import InputError
from boundcheck.formulas.kinds import RELATIONS
from boundcheck.formulas.symbolic import Formula, term_of
from boundcheck.formulas.terms import Term


@dataclass(frozen=True)
class Hypothesis:
    """A name, and a sympy inequality that must be true for a claim to say anything."""

    name: str
    condition: Formula
    selects: bool = False
    """It says which kind of instance the claim is about: elsewhere it is checked on request."""

    def __post_init__(self) -> None:
        is_read = isinstance(self.condition, Term) and self.condition.op in RELATIONS
        if not (is_read or isinstance(self.condition, sp.Rel)):
            raise InputError(f"hypothesis {self.name!r}: write one inequality over symbols")

    @cached_property
    def comparison(self) -> Term:
        return term_of(self.condition)

    def with_formula(self, change: Callable[[Term], Term]) -> "Hypothesis":
        """Itself if nothing changes, as claims share the work on a hypothesis that they share."""
        changed = change(self.comparison)
        return self if changed is self.comparison else replace(self, condition=changed)
