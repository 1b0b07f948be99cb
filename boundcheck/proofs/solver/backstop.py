"""Limits in CPU time, for where z3 overruns the limits on its counted work.

Running out raises an error, so that no answer that depends on the machine is ever remembered.
"""

import contextlib
import contextvars
import math
import time
from collections.abc import Iterator

SECONDS_FOR_A_STEP = 30  # the hardest built-in step takes about 2
SECONDS_FOR_A_HARD_QUESTION = 0.6  # z3 uses up its work on one in about 0.04

_deadline = contextvars.ContextVar("deadline", default=math.inf)


class OutOfTimeError(Exception):
    """The whole step must stop."""


class OverrunError(Exception):
    """One goal must be given up, but the step may go on in other ways."""


@contextlib.contextmanager
def limited() -> Iterator[None]:
    """Gives what is inside the time for one step, unless it is already part of one."""
    token = _deadline.set(min(_deadline.get(), time.thread_time() + SECONDS_FOR_A_STEP))
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float:
    """Raises OutOfTimeError if there are none."""
    left = _deadline.get() - time.thread_time()
    if left <= 0:
        raise OutOfTimeError(f"it was stopped after {SECONDS_FOR_A_STEP} s of CPU time")
    return min(left, SECONDS_FOR_A_STEP)
