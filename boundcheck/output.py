"""What every result of the public API can do."""

import dataclasses
import math
from typing import Any, Literal

Format = Literal["table", "markdown", "latex", "csv", "json"]
SCHEMA = 1


class Output:
    def to_dict(self) -> dict[str, Any]:
        """The JSON form. A number that is not finite becomes None."""
        fields = dataclasses.asdict(self)  # type: ignore[call-overload]
        return {"schema": SCHEMA, **_finite(fields)}

    def render(self, format: Format = "table", *, details: bool = False) -> str:
        """The text that the command prints. `details` adds what its flag --all adds."""
        from boundcheck.report.rendering import render  # which imports every kind of result

        return render(self, format, details)

    def __repr__(self) -> str:
        return self.render()


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
