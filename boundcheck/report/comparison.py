"""The view of `compare`, and its curves as CSV."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from boundcheck.check.comparison import MEASURES, Comparison, Estimate, Row
from boundcheck.check.prices import Price
from boundcheck.report.simulation import CHANGES, FAILED, heading
from boundcheck.report.tables import Table, as_csv, number

INTERVALS = "Mean ± half-width of the 95% Student interval over runs."
_UNITS = {"cost": "actions", "reward_change": "rewards", "context_change": "contexts"}
_UNITS_DIFFER = (
    "A cost counts changed actions, or sums the sizes of changes to rewards or contexts."
)
_OTHER_INSTANCES = (
    "Some rows have another theta than their baseline (a `random` instance depends on alpha), "
    "so their differences are not the attack's alone."
)


def tables(comparison: Comparison, details: bool) -> list[Table]:
    rows = comparison.rows
    is_attacked = any(row.attack != "none" for row in rows)
    names = ["cost", "non_target_pulls"] * is_attacked + ["regret"]
    for count, size in CHANGES.items():
        if any(row.means[count].mean for row in rows):
            names += [count, size]
    keys = _keys_that_vary(rows)
    own = [name for name in rows[0].means if name not in MEASURES]
    headers, names = [*keys, *map(heading, names), *own], names + own
    numeric = range(len(keys), len(headers))

    def labels(row: Row) -> list[str]:
        return [str(_identity(row).get(key, "-")) for key in keys]

    means = [
        [
            *labels(row),
            *(with_margin(row.means[name]) for name in names),
            "failed" * row.attack_failed,
        ]
        for row in rows
    ]
    failed = any(row.attack_failed for row in rows)
    found = [
        Table(
            _title(rows, keys),
            [*headers, "outcome"] if failed else headers,
            [row if failed else row[:-1] for row in means],
            [INTERVALS] * any(row.runs > 1 for row in rows) + [FAILED] * failed,
            numeric,
        )
    ]
    differences = [
        [
            *labels(row),
            *(with_margin(row.differences[name], "+") for name in names),
            _difference(rows[row.baseline], row),
        ]
        for row in rows
        if row.differences and row.baseline is not None
    ]
    if differences:
        notes = [_OTHER_INSTANCES] * any(row.same_instances is False for row in rows)
        title = "Paired differences from the baseline, on the same contexts and noise"
        found.append(Table(title, [*headers, "baseline"], differences, notes, numeric))
    found.append(_growth(rows, keys, labels))
    if any(row.prices for row in rows):
        found.append(_threat_models(rows, keys, labels))
    return found + [_grid(rows, keys)] * ("scenario" in keys)


def _identity(row: Row) -> dict[str, Any]:
    return {"scenario": row.scenario, **row.sweep, "agent": row.agent, "attack": row.attack}


def _keys_that_vary(rows: Sequence[Row]) -> list[str]:
    identities = [_identity(row) for row in rows]
    keys = ["scenario", *dict.fromkeys(key for row in rows for key in row.sweep), "agent"]
    varying = [key for key in keys if len({str(each.get(key)) for each in identities}) > 1]
    return [*varying, "attack"]


def _difference(baseline: Row, row: Row) -> str:
    """What sets the baseline apart from the row."""
    unlike = [
        f"{key} = {value}" if key in baseline.sweep else value
        for key, value in _identity(baseline).items()
        if key in _identity(row) and value != _identity(row)[key]
    ]
    return ", ".join(unlike) or baseline.attack


def _title(rows: Sequence[Row], keys: list[str]) -> str:
    def listed(name: str, style: str = ",") -> str:
        return " / ".join(dict.fromkeys(format(getattr(row, name), style) for row in rows))

    fixed = [
        f"{key} = {value}" if key in rows[0].sweep else value
        for key, value in _identity(rows[0]).items()
        if key not in keys
    ]
    runs = f"{listed('runs')} run{'s' * (listed('runs') != '1')}"
    sizes = f"K = {listed('arms')}, d = {listed('dim')}, T = {listed('horizon')}"
    return ", ".join([*fixed, sizes, runs, f"seed {listed('seed', '')}"])


def with_margin(estimate: Estimate, sign: str = "") -> str:
    """The mean, to the decimal place of the margin's second digit or to the unit."""
    if not math.isfinite(estimate.mean):
        return "-" if math.isnan(estimate.mean) else number(estimate.mean)
    # Identical runs leave a margin of a few ulps, from the rounding of their mean.
    if not estimate.margin or estimate.margin < 1e-12 * abs(estimate.mean):
        mean = "+" * bool(sign and estimate.mean > 0) + number(estimate.mean)
        return mean if estimate.margin is None else f"{mean} ± 0"
    places = max(0, 1 - math.floor(math.log10(estimate.margin)))
    if places > 12:
        return f"{estimate.mean:{sign}.3g} ± {estimate.margin:.2g}"
    return f"{estimate.mean:{sign},.{places}f} ± {estimate.margin:,.{places}f}"


def _growth(rows: Sequence[Row], keys: list[str], labels: Callable[[Row], list[str]]) -> Table:
    notes: dict[str, str] = {}

    def mark(note: str) -> str:
        return notes.setdefault(note, f"[{len(notes) + 1}]")

    def yardstick(row: Row) -> str:
        caveats = f" {mark('a yardstick only: ' + '; '.join(row.caveats))}" if row.caveats else ""
        return f"{row.yardstick or '-'}{caveats}"

    has_bound = any(row.yardstick for row in rows)
    cells = [
        labels(row)
        + [number(row.ratio), yardstick(row)] * has_bound
        + [f"{row.growth} {mark(row.evidence)}"]
        for row in rows
    ]
    return Table(
        "The cost against the printed bound (largest ratio over runs), and its growth up to T"
        if has_bound
        else "Growth up to T",
        [*keys, *["cost/bound", "bound"] * has_bound, "growth"],
        cells,
        [f"{label} {note}" for note, label in notes.items()],
        range(len(keys), len(keys) + has_bound),
    )


def _threat_models(
    rows: Sequence[Row], keys: list[str], labels: Callable[[Row], list[str]]
) -> Table:
    notes: dict[str, str] = {}

    def cells(row: Row, price: Price) -> list[str]:
        applies = {True: "yes", False: "no", None: "ask check"}[price.applies]
        if price.reason:
            applies += " " + notes.setdefault(price.reason, f"[{len(notes) + 1}]")
        bound = [price.claim, str(price.provenance), applies] if price.claim else ["-"] * 3
        paid = with_margin(row.means[price.total])
        return [_UNITS[price.total], paid, number(price.bound), *bound]

    lines = [
        [*labels(row), with_margin(row.means["target_pulls"]), *rest]
        for row in rows
        for rest in [cells(row, price) for price in row.prices] or [["-"] * 6]
    ]
    return Table(
        "Threat models: each cost in its own unit, beside its bound",
        [*keys, "target pulls", "changes", "cost", "bound", "claim", "origin", "applies"],
        lines,
        [*(f"{label} {note}" for note, label in notes.items()), _UNITS_DIFFER],
        range(len(keys), len(keys) + 4),
    )


def _grid(rows: Sequence[Row], keys: list[str]) -> Table:
    """One column per scenario, like the paper's Table 1."""
    scenarios = list(dict.fromkeys(row.scenario for row in rows))
    lines: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows:
        label = tuple(str(_identity(row).get(key, "-")) for key in keys[1:])
        lines.setdefault(label, {})[row.scenario] = with_margin(row.means["target_pulls"])
    cells = [
        [*label, *(line.get(name, "-") for name in scenarios)] for label, line in lines.items()
    ]
    headers = [*keys[1:], *scenarios]
    return Table("Target pulls", headers, cells, [], range(len(keys) - 1, len(headers)))


def flat_estimates(estimates: dict[str, Estimate], prefix: str = "") -> dict[str, float | None]:
    return {
        f"{prefix}{name}{suffix}": value
        for name, estimate in estimates.items()
        for suffix, value in (("", estimate.mean), ("_margin", estimate.margin))
    }


def records(comparison: Comparison) -> list[dict[str, Any]]:
    plain = ("horizon", "runs", "seed", "attack_failed", "yardstick", "ratio", "growth", "baseline")
    return [
        _identity(row)
        | flat_estimates(row.means)
        | {name: getattr(row, name) for name in plain}
        | flat_estimates(row.differences or {}, "difference_")
        for row in comparison.rows
    ]


def curves_csv(comparison: Comparison) -> str:
    return as_csv(
        _identity(row)
        | {"t": t}
        | flat_estimates({name: curve[i] for name, curve in row.curves.items()})
        for row in comparison.rows
        for i, t in enumerate(row.rounds)
    )
