"""Keeps standard output for results, and turns a failure to write there into one line."""

import contextlib
import functools
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

import click

from boundcheck.base.notices import sending_our_warnings_to
from boundcheck.cli.options import refuse_repeats
from boundcheck.commands.given import require_each_key_once
from boundcheck.views.tables import printable

_STDOUT, _STDERR = 1, 2
_SAID, _TERMINAL = "boundcheck.said", "boundcheck.terminal"


class ClosedPipe(Exception):
    """Nothing reads the output any more, as after `| head`."""


def say(text: str, err: bool = False) -> None:
    """Print the text when the command ends, so that a closed pipe costs none of its files."""
    click.get_current_context().meta[_SAID].append((text, err))


def terminal() -> TextIO | None:
    """Standard output, if a person is watching it. It takes text while the command still runs."""
    stream: TextIO | None = click.get_current_context().meta[_TERMINAL]
    return stream


class Command(click.Command):
    """A command that uses all that it is given, and prints only what it gives to `say`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        refuse_repeats(ctx, args)
        rest = super().parse_args(ctx, args)
        require_each_key_once(ctx.params)
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        @functools.cache  # each text is shown once
        def warn(text: str) -> None:
            click.echo(f"boundcheck: warning: {printable(text)}", err=True)

        ctx.meta[_SAID] = []
        try:
            with (
                _printing_to_stderr() as ctx.meta[_TERMINAL],
                sending_our_warnings_to(lambda each: warn(str(each))),
            ):
                return super().invoke(ctx)
        finally:
            for text, err in ctx.meta[_SAID]:
                click.echo(text, err=err)


class Group(click.Group):
    """A group that raises ClosedPipe where click would exit with 1, which means refuted."""

    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _naming_a_closed_pipe():  # --help prints here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _naming_a_closed_pipe():
            return super().invoke(ctx)


@contextlib.contextmanager
def _naming_a_closed_pipe() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise ClosedPipe from None


@contextlib.contextmanager
def _printing_to_stderr() -> Iterator[TextIO | None]:
    """Send what users' code prints to standard error, and yield the terminal, if there is one.

    The descriptor is moved too, as workers, other programs and C libraries write to it.
    """
    with contextlib.ExitStack() as stack:
        screen = None
        if sys.stdout and sys.stderr:  # either is None if the command was started without it
            original = os.dup(_STDOUT)
            stack.callback(os.close, original)
            stack.callback(os.dup2, original, _STDOUT)
            if sys.stdout.isatty():
                screen = stack.enter_context(
                    open(original, "w", encoding="utf-8", errors="backslashreplace", closefd=False)
                )
            os.dup2(_STDERR, _STDOUT)
        stack.enter_context(contextlib.redirect_stdout(sys.stderr))
        yield screen


def write_utf8() -> None:
    """Write UTF-8 in any locale: a label may hold any character."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def end_with(message: str) -> None:
    """Print a last message if that is possible, and drop whatever cannot be written."""
    with contextlib.suppress(OSError):
        click.echo(message, err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, complain, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
