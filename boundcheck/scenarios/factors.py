"""From a file of ratings to users' and items' features (Liu and Lai, section 5.1)."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boundcheck.base.errors import InputError
from boundcheck.tables.text import reading

if TYPE_CHECKING:
    from boundcheck.tables.ratings import RatingList

Array = NDArray[np.float64]
_LARGEST_UNDECLARED_RATING = 100
_CANDIDATES, _STARTS = 500, 100  # of the most rated items


@dataclass(frozen=True, eq=False)
class Factors:
    """`users @ items.T` approximates the ratings, scaled to [0, 1]."""

    users: Array
    items: Array
    names: list[str]


def factors_of_file(path: Path, *options: Any) -> Factors:
    """Read once for all the rows of a comparison, and again if the file changes."""
    with reading(path):
        status = path.stat()
        return _factors(path.resolve(), (status.st_mtime_ns, status.st_size), *options)


@functools.lru_cache(maxsize=4)
def _factors(
    path: Path,
    version: object,
    arms: int,
    dim: int,
    columns: tuple[str, ...],
    scale: tuple[float, ...],
    repeats: str | None,
    unrated: float | None,
) -> Factors:
    from boundcheck.tables.ratings import read_ratings  # pandas is slow to import

    ratings = read_ratings(path, columns, repeats, unrated)
    low, high = _range(ratings.values, scale)
    if low == 0 and not scale and unrated is None:
        raise InputError(
            "is 0 a rating? If so set environment.scale = [0, highest], "
            "and if it means no rating set environment.unrated = 0"
        )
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
    """The ratings of the users who rated all of some items, and those items."""
    users, items, values = ratings.users, ratings.items, ratings.values
    counts, totals = np.bincount(items), np.bincount(items, values).round(6)
    if (rated := np.count_nonzero(counts)) < arms:
        raise InputError(f"only {rated} items have ratings, and environment.arms is {arms}")
    by_popularity = sorted(
        range(len(counts)), key=lambda i: (-counts[i], -totals[i], ratings.names[i])
    )
    candidates = np.array(by_popularity[: max(_CANDIDATES, arms)])
    is_eligible = np.bincount(users) >= arms
    wanted = np.isin(items, candidates, kind="table") & is_eligible[users]
    rows = (is_eligible.cumsum(dtype=np.int32) - 1)[users[wanted]]
    places = np.zeros(len(counts), np.int32)
    places[candidates] = range(len(candidates))
    columns, values = places[items[wanted]], values[wanted]

    raters = np.zeros((len(candidates), is_eligible.sum() // 64 + 1), np.uint64)
    np.bitwise_or.at(raters, (columns, rows // 64), np.uint64(1) << (rows % 64).astype(np.uint8))
    size, chosen = _most_shared(raters, arms)
    if size < least_users:
        raise InputError(
            f"found no {arms} items that {least_users} users have all rated; "
            "lower environment.arms or environment.dim"
        )
    block = np.full((is_eligible.sum(), arms), np.nan)
    for arm, column in enumerate(chosen):
        block[rows[columns == column], arm] = values[columns == column]
    return block[~np.isnan(block).any(axis=1)], candidates[chosen].tolist()


def _most_shared(raters: NDArray[np.uint64], arms: int) -> tuple[int, list[int]]:
    """Rows that share many bits: from each start, add the row that keeps the most."""
    best: tuple[int, list[int]] = (0, [])
    for start in range(min(_STARTS, len(raters))):
        chosen, shared, size = [start], raters[start], math.inf
        while len(chosen) < arms and size > best[0]:
            sizes = np.bitwise_count(raters & shared).sum(axis=1, dtype=np.int64)
            sizes[chosen] = -1
            chosen.append(int(sizes.argmax()))
            shared, size = shared & raters[chosen[-1]], sizes.max()
        if size > best[0]:
            best = int(size), chosen
    return best
