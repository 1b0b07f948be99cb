"""Chooses the view for a result, and the format."""

import importlib
import json
from typing import Any, get_args

from boundcheck.errors import InputError, suggestion
from boundcheck.output import Format, Output
from boundcheck.report.latex import as_latex
from boundcheck.report.tables import as_csv, as_html, as_markdown, as_text, sentences

_STYLES = {"table": as_text, "markdown": as_markdown, "latex": as_latex}


def render(output: Output, format: Format, details: bool) -> str:
    if format not in get_args(Format):
        raise InputError(f"unknown format {format!r}; {suggestion(format, get_args(Format))}")
    if format == "json":
        return json.dumps(output.to_dict(), indent=1, allow_nan=False, default=str)
    view = _view_of(output)
    if format == "csv":
        return as_csv(records_of(output))
    if format == "latex" and hasattr(view, "latex"):
        return str(view.latex(output))
    return "\n\n".join(map(_STYLES[format], view.tables(output, details)))


def html_of(output: Output) -> str:
    return "\n".join(map(as_html, _view_of(output).tables(output, False)))


def records_of(output: Output) -> list[dict[str, Any]]:
    """The rows of a CSV or a DataFrame. A view gives each its `caveats`, as a list of sentences."""
    return [
        record | {"caveats": sentences(record.get("caveats", ()))}
        for record in _view_of(output).records(output)
    ]


def draw(output: Output, axes: Any, choice: dict[str, str]) -> Any:
    from boundcheck.report.page import plots  # matplotlib is slow to import

    return getattr(_view_of(output), "draw", plots.draw)(output, axes, **choice)


def _view_of(output: Output) -> Any:
    """Each kind of result has a module with `tables` and `records`.

    Importing only that one lets `bound` answer without the simulator.
    """
    name = output.view or f"boundcheck.report.{type(output).__name__.lower()}"
    return importlib.import_module(name)
