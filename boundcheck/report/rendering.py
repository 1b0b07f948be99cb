"""Gives each kind of result its view, in every format."""

import importlib
import json
from dataclasses import dataclass
from typing import Any, get_args

from boundcheck.errors import InputError, suggestion
from boundcheck.output import VIEWS, Format, Output
from boundcheck.report.latex import as_latex
from boundcheck.report.tables import as_csv, as_html, as_markdown, as_text, sentences

_STYLES = {"table": as_text, "markdown": as_markdown, "latex": as_latex}


@dataclass(frozen=True)
class _View:
    """A module with `tables` and `records`, and perhaps its own `latex` or `draw`.

    It is imported on first use, which lets `bound` answer without the simulator.
    """

    module_name: str

    @property
    def module(self) -> Any:
        return importlib.import_module(self.module_name)

    def render(self, output: Output, format: Format, details: bool) -> str:
        if format not in get_args(Format):
            raise InputError(f"unknown format {format!r}; {suggestion(format, get_args(Format))}")
        if format == "json":
            return json.dumps(output.to_dict(), indent=1, allow_nan=False, default=str)
        if format == "csv":
            return as_csv(self.records(output))
        if format == "latex" and hasattr(self.module, "latex"):
            return str(self.module.latex(output))
        return "\n\n".join(map(_STYLES[format], self.module.tables(output, details)))

    def records(self, output: Output) -> list[dict[str, Any]]:
        """The rows of a CSV or a DataFrame. The module gives `caveats` as a list of sentences."""
        return [
            record | {"caveats": sentences(record.get("caveats", ()))}
            for record in self.module.records(output)
        ]

    def html(self, output: Output) -> str:
        return "\n".join(map(as_html, self.module.tables(output, False)))

    def draw(self, output: Output, axes: Any, choice: dict[str, str]) -> Any:
        from boundcheck.report.page import plots  # matplotlib is slow to import

        return getattr(self.module, "draw", plots.draw)(output, axes, **choice)


VIEWS.update(
    Audit=_View("boundcheck.report.audit"),
    Bound=_View("boundcheck.report.bound"),
    Bounds=_View("boundcheck.report.bounds"),
    Check=_View("boundcheck.report.check"),
    Comparison=_View("boundcheck.report.comparison"),
    Falsification=_View("boundcheck.report.falsification"),
    Listing=_View("boundcheck.report.listing"),
    Proof=_View("boundcheck.report.proof"),
    Report=_View("boundcheck.report.report"),
    Reproduction=_View("boundcheck.experiments.tables"),
    Simulation=_View("boundcheck.report.simulation"),
)
