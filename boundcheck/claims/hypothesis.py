"""A condition that must be true for a claim to say anything."""

from dataclasses import dataclass

import sympy as sp

from boundcheck.errors import InputError


@dataclass(frozen=True)
class Hypothesis:
    """A name, and a sympy inequality that must be true for a claim to say anything."""

    name: str
    condition: sp.Basic
    selects: bool = False
    """It says which kind of instance the claim is about: elsewhere it is checked on request."""

    def __post_init__(self) -> None:
        if not isinstance(self.condition, sp.core.relational.Relational):
            raise InputError(f"hypothesis {self.name!r}: write one inequality over symbols")
