"""Stops the C library from handing back memory that is needed again at once."""

import functools


@functools.cache
def keep_freed_memory() -> None:
    """Once glibc has freed a block of this size, it keeps smaller ones for their next use.

    Otherwise the system clears every page again for each block of rounds and each solver.
    """
    bytes(30 * 2**20)
