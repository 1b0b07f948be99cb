"""What every result of the public API can do."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

Format = Literal["table", "markdown", "latex", "csv", "json"]
SCHEMA = 1


class View(Protocol):
    """Shows one kind of result."""

    def render(self, output: "Output", format: Format, details: bool) -> str: ...

    def records(self, output: "Output") -> list[dict[str, Any]]: ...

    def html(self, output: "Output") -> str: ...

    def draw(self, output: "Output", axes: "Axes | None", choice: dict[str, str]) -> "Axes": ...

    def figure_at(self, path: Path, plan: Any) -> Callable[["Output"], None]:
        """Check that the plan's figure can be written there, and give the function that does it."""


VIEWS: dict[str, View] = {}
"""By the name of a result's class. The views fill it, so that no result imports them."""


class Output:
    @property
    def _view(self) -> View:
        return VIEWS[type(self).__name__]

    def to_dict(self) -> dict[str, Any]:
        """The JSON form. A number that is not finite becomes None.

        A field declared with `repr=False` is left out.
        """
        return {"schema": SCHEMA, **_plain(self)}

    def render(self, format: Format = "table", *, details: bool = False) -> str:
        """The text that the command prints. `details` adds what its flag --all adds."""
        return self._view.render(self, format, details)

    def to_frame(self) -> "DataFrame":
        """The rows of its CSV."""
        import pandas

        return pandas.DataFrame(self._view.records(self))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self._view.html(self)


class Curves(Output):
    """A result that can be drawn."""

    def plot(self, ax: "Axes | None" = None, **choice: str) -> "Axes":
        """Draw on these axes, or on pyplot's current ones, and return them.

        A check or a report takes `claim=`, a comparison `measure=` and `scenario=`, and a
        reproduction `panel=`.
        """
        return self._view.draw(self, ax, choice)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return {name: _plain(getattr(value, name)) for name in shown}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
