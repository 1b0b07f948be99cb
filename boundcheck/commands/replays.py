"""The command that judges a claim again, from the same folder.

Paths stay as they were typed: a whole path could give away an anonymous author.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from boundcheck.catalogue.catalogue import Catalogue
from boundcheck.catalogue.preparing import RunOptions
from boundcheck.commands.quoting import command_line

_CHANGES = ("horizon", "runs", "seed", "environment", "adversary", "overrides")
_PARTS = ("agent", "attack", "adversary", "environment")


def changes_in(options: RunOptions) -> dict[str, Any]:
    """The options that make a scenario other than it was written."""
    return {
        key: value for key, value in options.items() if key in _CHANGES and value not in (None, {})
    }


def command(start: Sequence[str], catalogue: Catalogue, changes: Mapping[str, Any]) -> str | None:
    """The command, or None if a paper, a plug-in or a value is an object that no word names.

    A list in `changes` repeats its option.
    """
    words = ["boundcheck", *start]
    for paper in catalogue.requested.values():
        if paper.file:
            words += ["--paper", str(paper.file)]
        elif paper.vocabulary.version != "built in":
            return None
    for key, value in changes.items():
        if key == "overrides":
            try:
                for name, each in value.items():
                    words += ["--set", f"{name}={_as_toml(each)}"]
            except TypeError:  # TOML has no None
                return None
            continue
        for each in value if isinstance(value, list) else [value]:
            if key in (*_PARTS, "claim") and not isinstance(each, str):
                return None
            words += [f"--{key}", str(each)]
    return command_line(words)


def left_out_of_a_file(options: Mapping[str, Any]) -> dict[str, Any]:
    """A saved scenario is data, so a user's code and its parameters have to be given again."""
    given = {key: options[key] for key in ("claim", *_PARTS) if options.get(key) is not None}
    overrides = {
        key: value
        for key, value in (options.get("overrides") or {}).items()
        if key.lower().partition(".")[0] in given.keys() & {"agent", "attack"}
    }
    tuned = {key.lower().partition(".")[0] for key in overrides}
    again = {
        key: source
        for key, source in given.items()
        if key in ("adversary", *tuned) or not isinstance(source, str) or set(source) & set(":(")
    }
    return again | ({"overrides": overrides} if overrides else {})


def command_on_a_file(
    start: Sequence[str], catalogue: Catalogue, changes: Mapping[str, Any]
) -> str | None:
    """A file belongs to no paper, so the built-in papers that lent it names are given too."""
    lenders = [paper.id for paper in catalogue.requested.values() if paper.is_built_in]
    return command(start, catalogue, {"paper": lenders, **changes})


def _as_toml(value: Any) -> str:
    """The value on one line. Within an array of arrays, tomli-w writes even a table inline."""
    text = re.sub(r"\n +", "\n", tomli_w.dumps({"v": [[_plain(value)]]}))
    line = text.replace(",\n]", "]").replace("[\n", "[").replace("\n", " ")
    return line.removeprefix("v = [[").removesuffix("]] ")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Path):
        return str(value)
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
