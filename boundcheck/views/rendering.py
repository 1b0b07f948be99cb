"""Gives each kind of result its view, in every format."""

import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from boundcheck.base.errors import InputError, suggestion
from boundcheck.base.output import VIEWS, Format, Output
from boundcheck.views.latex import as_latex
from boundcheck.views.tables import as_csv, as_html, as_markdown, as_text, sentences

_STYLES = {"table": as_text, "markdown": as_markdown, "latex": as_latex}


@dataclass(frozen=True)
class _View:
    """A module with `tables` and `records`, and perhaps its own `latex`; and one with `draw`.

    Each is imported on first use, which lets `bound` answer without the simulator.
    """

    module_name: str
    drawing: str = "boundcheck.views.page.plots"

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
        return importlib.import_module(self.drawing).draw(output, axes, **choice)

    def figure_at(self, path: Path, plan: Any) -> Callable[[Output], None]:
        figures = importlib.import_module(self.drawing)
        figures.prepare_figure(plan, path)
        return lambda output: figures.write_figure(output, path)


VIEWS.update(
    Audit=_View("boundcheck.views.audit"),
    Bound=_View("boundcheck.views.bound"),
    Bounds=_View("boundcheck.views.bounds"),
    Check=_View("boundcheck.views.check"),
    Comparison=_View("boundcheck.views.comparison"),
    Evaluation=_View("boundcheck.views.evaluation"),
    Falsification=_View("boundcheck.views.falsification"),
    Listing=_View("boundcheck.views.listing"),
    Maximum=_View("boundcheck.views.maximum"),
    Proof=_View("boundcheck.views.proof"),
    Report=_View("boundcheck.views.report"),
    Reproduction=_View("boundcheck.views.reproduction", drawing="boundcheck.views.figures"),
    Simulation=_View("boundcheck.views.simulation"),
)
