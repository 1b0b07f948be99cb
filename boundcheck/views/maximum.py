"""The view of `falsify --maximize`."""

from typing import Any

from boundcheck.commands.maximizing import Maximum
from boundcheck.views.comparison import INTERVALS, flat_estimates, with_margin
from boundcheck.views.instances import instance_table, passed_over, searched_table
from boundcheck.views.tables import Table

_NO_MAXIMUM = "An instance that was not tried may give more."


def tables(maximum: Maximum, details: bool) -> list[Table]:
    title = f"The highest value found, in {maximum.runs} runs on fresh seeds"
    row = [maximum.objective, with_margin(maximum.value)]
    return [
        Table(title, ["formula", "mean"], [row], [INTERVALS, _NO_MAXIMUM], range(1, 2)),
        instance_table(maximum),
        searched_table(maximum, details),
    ]


def records(maximum: Maximum) -> list[dict[str, Any]]:
    plain = ("objective", "agent", "attack", "runs", "trials", "seconds")
    return [
        {name: getattr(maximum, name) for name in plain}
        | flat_estimates({"value": maximum.value})
        | {"caveats": [_NO_MAXIMUM, *passed_over(maximum, 0)]}
    ]
