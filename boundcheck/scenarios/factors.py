"""From a file of ratings to users' and items' features (Liu and Lai, section 5.1)."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boundcheck.errors import InputError

if TYPE_CHECKING:
    from boundcheck.scenarios.ratings import RatingList

Array = NDArray[np.float64]
_LARGEST_UNDECLARED_RATING = 100


@dataclass(frozen=True, eq=False)
class Factors:
    """`users @ items.T` approximates the ratings, scaled to [0, 1]."""

    users: Array
    items: Array
    names: list[str]


def least_often_best(scores: Array) -> int:
    """Of the columns, over the rows. The lowest wins a tie."""
    return int(np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]).argmin())


def factors_of_file(path: Path, *options: Any) -> Factors:
    """Read once for all the rows of a comparison, and again if the file changes."""
    try:
        status = path.stat()
        return _factors(path.resolve(), (status.st_mtime_ns, status.st_size), *options)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@functools.lru_cache(maxsize=4)
def _factors(
    path: Path,
    version: object,
    arms: int,
    dim: int,
    columns: tuple[str, ...],
    scale: tuple[float, ...],
    repeats: str | None,
) -> Factors:
    from boundcheck.scenarios.ratings import read_ratings  # pandas is slow to import

    ratings = read_ratings(path, columns, repeats)
    low, high = _range(ratings.values, scale)
    block, items = _dense_block(ratings, arms, dim)
    # Ordering by content makes the instance independent of the ids and the order of the rows.
    order = np.argsort([-math.fsum(column) for column in block.T], kind="stable")
    block = block[:, order]
    block = (block[np.lexsort(block.T)] - low) / (high - low)
    axes = np.linalg.svd(block, full_matrices=False).Vh[:dim].T
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(dim)])  # LAPACK's signs vary
    names = [ratings.names[items[i]] for i in order]
    return Factors(block @ axes, np.ascontiguousarray(axes), names)


def _range(values: Array, scale: tuple[float, ...]) -> tuple[float, ...]:
    low, high = float(values.min()), float(values.max())
    found = f"the ratings run from {low:g} to {high:g}"
    if scale and not scale[0] <= low <= high <= scale[1]:
        raise InputError(f"{found}, outside environment.scale = {list(scale)}")
    if not scale and (low == high or max(-low, high) > _LARGEST_UNDECLARED_RATING):
        raise InputError(
            f"{found}; if that is right set environment.scale = [lowest, highest], "
            "and if it is the wrong column set environment.columns"
        )
    return scale or (low, high)


def _dense_block(ratings: "RatingList", arms: int, least_users: int) -> tuple[Array, list[int]]:
    """Greedily add the item that keeps the most users who rated every item so far."""
    users, items, values = ratings.users, ratings.items, ratings.values
    rated = np.count_nonzero(np.bincount(items))
    if rated < arms:
        raise InputError(f"only {rated} items have ratings, and environment.arms is {arms}")
    chosen: list[int] = []
    while len(chosen) < arms:
        counts = np.bincount(items, minlength=len(ratings.names))
        counts[chosen] = 0
        if counts.max() < least_users:
            raise InputError(
                f"found no {len(chosen) + 1} items that {least_users} users have all rated; "
                "lower environment.arms or environment.dim"
            )
        totals = np.bincount(items, values).round(6)
        tied = np.flatnonzero(counts == counts.max())
        chosen.append(int(min(tied, key=lambda item: (-totals[item], ratings.names[item]))))
        kept = np.isin(users, users[items == chosen[-1]], kind="table")
        users, items, values = users[kept], items[kept], values[kept]
    columns = [values[items == item][users[items == item].argsort()] for item in chosen]
    return np.column_stack(columns), chosen
