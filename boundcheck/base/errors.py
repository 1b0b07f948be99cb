"""The errors that boundcheck raises on purpose, and its warning."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """A scenario, option or name is wrong. The message is one line. Exit status 2."""

    def __init__(self, message: str, summary: str | None = None) -> None:
        super().__init__(message)
        self.summary = summary or message
        """The fault without its place or its numbers, by which a search can count it."""


class UnknownName(InputError):
    """A formula uses a name that it was not given."""

    name: str
    hint: str
    """The end of the message, which says what to do about it."""


class RunError(RuntimeError):
    """A run or a plug-in failed. Exit status 3."""


class InputWarning(UserWarning):
    """A file was read, but could mean something else. The message is one line."""


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Begin the message of any InputError with the file or the key that it is about."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def suggestion(name: str, known: Iterable[str]) -> str:
    """Name the nearest of `known`, or list them if none is near."""
    by_lowercase = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lowercase, n=1)
    if nearest:
        return f"did you mean {by_lowercase[nearest[0]]!r}?"
    if len(by_lowercase) > 15:
        return "`boundcheck list` shows the choices"
    return f"choose from: {', '.join(by_lowercase.values())}" if by_lowercase else "it takes none"
