"""Checks the shape of what users' code gives for a name, and lays it out as formulas need it."""

import numpy as np

from boundcheck.base.errors import InputError
from boundcheck.claims.names import Name
from boundcheck.formulas.evaluation import Value
from boundcheck.formulas.linear import length, transposed

_AXES = {"number": 0, "vector": 1, "matrix": 2}
_ASYMMETRY = 1e-6  # a larger share of a matrix is no rounding


def fault_of(name: Name, value: Value, arms: int, dim: int, rounds: int) -> str | None:
    """What is wrong with the value that a name's function returned."""
    entries = (dim,) * _AXES[name.shape]
    allowed = [(), (rounds,), (arms, rounds)]
    if entries:
        allowed = [(*entries, a, n) for a in (arms, 1) for n in (rounds, 1)]
    if value.shape not in allowed:
        *others, last = map(str, allowed)
        return f"returned shape {value.shape}; it must be {', '.join(others)} or {last}"
    return "returned a matrix that is not symmetric" if _is_askew(name, value) else None


def as_attribute(name: Name, recorded: Value, arms: int, dim: int) -> Value:
    """A plug-in's attribute, which was recorded round by round. An array of one is a number."""
    entries, own = (dim,) * _AXES[name.shape], np.shape(recorded)[1:]
    if not entries and own in ((), (1,), (arms,)):
        return recorded.T if own == (arms,) else recorded[:, 0] if own else recorded
    if not entries:
        raise InputError(
            f"{name.spelling} must be a number, or an array with an entry per arm; if it is a "
            "vector or a matrix, list it under `vectors` or `matrices`"
        )
    if own not in (entries, (1, *entries), (arms, *entries)):
        raise InputError(
            f"{name.spelling} is declared a {name.shape}, so it must have the shape {entries}, or "
            f"{(arms, *entries)} for one per arm, but it has {own}"
        )
    value = np.moveaxis(recorded.reshape(len(recorded), -1, *entries), (0, 1), (-1, -2))
    if _is_askew(name, value):
        raise InputError(f"{name.spelling} is declared a matrix, so it must be symmetric")
    return value


def _is_askew(name: Name, value: Value) -> bool:
    if name.shape != "matrix":
        return False
    return bool(np.any(length(value - transposed(value)) > _ASYMMETRY * length(value)))
