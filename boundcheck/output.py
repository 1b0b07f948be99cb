"""What every result of the public API can do."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Format = Literal["table", "markdown", "latex", "csv", "json"]
SCHEMA = 1


class Output:
    view: ClassVar[str | None] = None
    """The module that renders it, if that is not the one of its own name in boundcheck.report."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON form. A number that is not finite becomes None.

        A field declared with `repr=False` is left out.
        """
        return {"schema": SCHEMA, **_plain(self)}

    def render(self, format: Format = "table", *, details: bool = False) -> str:
        """The text that the command prints. `details` adds what its flag --all adds."""
        from boundcheck.report.rendering import render  # which imports this module

        return render(self, format, details)

    def to_frame(self) -> "DataFrame":
        """The rows of its CSV."""
        import pandas

        from boundcheck.report.rendering import records_of

        return pandas.DataFrame(records_of(self))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from boundcheck.report.rendering import html_of

        return html_of(self)


class Curves(Output):
    """A result that can be drawn."""

    def plot(self, ax: "Axes | None" = None, **choice: str) -> "Axes":
        """Draw on these axes, or on pyplot's current ones, and return them.

        A check or a report takes `claim=`, a comparison `measure=` and `scenario=`, and a
        reproduction `panel=`.
        """
        from boundcheck.report.rendering import draw

        axes: Axes = draw(self, ax, choice)
        return axes


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return {name: _plain(getattr(value, name)) for name in shown}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
