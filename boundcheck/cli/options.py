"""The options that commands share, and how their text becomes values."""

import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

import click

from boundcheck.base.errors import InputError
from boundcheck.base.output import Format

Decorator = Callable[[Callable[..., int]], Callable[..., int]]
PART = "A built-in name, file.py:Class or module:Class, as in 'label=mine.py:Variant(scale=0.3)'."
FILE = click.Path(dir_okay=False, path_type=Path)
_FOR_SEVERAL = {
    "--agent": "give it once, or use compare",
    "--attack": "give it once, or use compare",
    "--adversary": "give --adversary once; compare takes --sweep environment.adversary=A,B",
    "--log": "check each log by itself, or join them in one file",
}


def value_of(text: str) -> Any:
    """A number as people type it (1e6, 1_000, .5), or any TOML value, or else the text."""
    for read in (int, float, lambda text: tomllib.loads(f"value = {text}")["value"]):
        try:
            return read(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def values_of(text: str) -> list[Any]:
    if grouped := re.search(r"(?<![\w.])[1-9]\d{0,2}(,\d{3})*,0\d\d(,000)*(?![\w.])", text):
        number = grouped[0]
        raise InputError(f"{number}: a comma separates values; write {number.replace(',', '')}")
    listed = value_of(f"[{text}]")
    return (
        listed if isinstance(listed, list) else [value_of(part.strip()) for part in text.split(",")]
    )


def value_or_values(text: str) -> Any:
    return values_of(text) if "," in text and not text.startswith("[") else value_of(text)


def assignments(texts: Iterable[str], read: Callable[[str], Any] = value_of) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{text!r}: write NAME=VALUE, with no space around the =")
        if name in found and found[name] != read(value):
            raise InputError(f"{name} is given twice, and only one could be used; give it once")
        found[name] = read(value)
    return found


def _number(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    return None if text is None else value_of(text)


def refuse_repeats(context: click.Context, words: list[str]) -> None:
    """Click would keep the last value of an option that takes one, and drop the others."""
    single = {
        each.name: each
        for each in context.command.params
        if isinstance(each, click.Option) and not (each.multiple or each.is_flag)
    }
    collecting = [
        click.Option([*each.opts, name], multiple=True) if (name := each.name) in single else each
        for each in context.command.params
    ]
    parser = click.Command(None, params=collecting).make_parser(context)
    for name, values in parser.parse_args(list(words))[0].items():
        if name in single and len(set(values)) > 1:
            flag = single[name].opts[0]
            hint = _FOR_SEVERAL.get(flag, "give it once")
            raise InputError(f"{flag} is given {len(values)} times, but takes one value; {hint}")


format_option = click.option(
    "--format", type=click.Choice(get_args(Format), case_sensitive=False), default="table"
)


paper_option = click.option(
    "--paper",
    "papers",
    multiple=True,
    metavar="PATH|ID",
    help="A paper's folder, file.py or file.toml, or a built-in id.",
)


def together(*options: Decorator) -> Decorator:
    """One decorator for several options, which --help lists in this order."""

    def decorate(command: Callable[..., int]) -> Callable[..., int]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def assignments_option(flag: str, name: str, read: Callable[[str], Any], **more: Any) -> Decorator:
    """An option that takes NAME=VALUE any number of times, and gives a dict."""
    return click.option(
        flag, name, multiple=True, callback=lambda _, __, texts: assignments(texts, read), **more
    )


part_options = together(click.option("--agent", help=PART), click.option("--attack", help=PART))
run_options = together(
    click.option("--horizon", callback=_number, metavar="T", help="Rounds per run, such as 1e6."),
    click.option("--runs", callback=_number, metavar="N|auto", help="Independent runs."),
    click.option("--seed", callback=_number, metavar="N", help="Seed of the runs."),
    click.option("--environment", help=f"In place of the scenario's. {PART}"),
    click.option("--adversary", help=f"Of a smoothed environment. {PART}"),
    assignments_option(
        "--set",
        "overrides",
        value_of,
        metavar="SECTION.KEY=VALUE",
        help="Change a key of the scenario.",
    ),
    click.option("--jobs", type=click.IntRange(1), help="Processes. Results do not depend on it."),
    click.option(
        "--cache/--no-cache", default=True, help="Keep finished runs on disk, and reuse them."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Send the runs to a Dask cluster."),
    paper_option,
    format_option,
)
