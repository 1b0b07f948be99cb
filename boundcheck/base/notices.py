"""Catches boundcheck's own warnings, so that they can be shown in one place."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def sending_our_warnings_to(receive: Callable[[Warning], object]) -> Iterator[None]:
    """Pass on each warning whose class boundcheck defines. Others are shown as usual."""
    show_as_usual = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **keywords: Any) -> None:
        if category.__module__.partition(".")[0] == "boundcheck":
            receive(message)
        else:
            show_as_usual(message, category, *place, **keywords)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
