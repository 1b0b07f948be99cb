"""The view of `compare`, and its curves as CSV."""

import math
from collections.abc import Sequence
from typing import Any

from boundcheck.commands.comparison import Comparison, Estimate, Row
from boundcheck.commands.prices import Price
from boundcheck.commands.simulation import MEASURES
from boundcheck.commands.worst_case import WorstCase
from boundcheck.views.simulation import CHANGES, heading, lost_runs, rootless
from boundcheck.views.tables import Footnotes, Table, as_csv, number, sentences, setting

INTERVALS = "Mean ± half-width of the 95% Student interval over runs."
SUCCESS = (
    "An attack succeeds in a run if the target gets at least half of the pulls in its second half. "
    "The share of such runs has an exact 95% interval."
)
UNITS = {"cost": "actions", "reward_change": "rewards", "context_change": "contexts"}
_UNITS_DIFFER = (
    "A cost counts changed actions, or sums the sizes of changes to rewards or contexts."
)
_OTHER_INSTANCES = (
    "Some rows have another theta than their baseline (a `random` instance depends on alpha), "
    "so their differences are not the attack's alone."
)
_AGAINST_THE_BOUND = (
    "The cost against the printed bound (largest ratio over runs), and its growth up to T"
)
_OTHER_SEED = "Some rows have another seed than their baseline, and so other contexts and noise."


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
    means = [
        [*_key_cells(row, keys), *(with_margin(row.means[name]) for name in names)]
        + [success(row)] * is_attacked
        for row in rows
    ]
    notes = [INTERVALS] * any(row.runs > 1 for row in rows) + [SUCCESS] * is_attacked
    notes += rootless(sum(row.runs_without_root for row in rows))
    columns = [*headers, "success"] if is_attacked else headers
    found = [Table(_title(rows, keys), columns, means, notes, numeric)]
    differences = [
        [
            *_key_cells(row, keys),
            *(with_margin(row.differences[name], "+") for name in names),
            _difference(rows[row.baseline], row),
        ]
        for row in rows
        if row.differences and row.baseline is not None
    ]
    if differences:
        notes = list(dict.fromkeys(note for row in rows for note in unpaired(row, rows)))
        title = "Paired differences from the baseline, on the same contexts and noise"
        found.append(Table(title, [*headers, "baseline"], differences, notes, numeric))
    found.append(_growth(rows, keys))
    if any(row.prices for row in rows):
        found.append(_threat_models(rows, keys))
    return found + [_grid(rows, keys)] * ("scenario" in keys)


def success(row: Row) -> str:
    """The share of runs in which the attack succeeded, its interval, and any that it lost."""
    share = share_of_runs(row.success_rate, row.success_interval, row.runs)
    return f"{share} {failure(row)}".rstrip()


def share_of_runs(rate: float | None, interval: tuple[float, float] | None, runs: int) -> str:
    if rate is None:
        return "-"
    share = f"{round(rate * runs):,}/{runs:,}"
    return f"{share} ({interval[0]:.2f} to {interval[1]:.2f})" if interval else share


def failure(row: Row) -> str:
    if row.success_rate is None or row.success_rate == 1:
        return ""
    lost = row.runs - round(row.success_rate * row.runs)
    return "failed" if lost == row.runs else f"failed in {lost:,}"


def unpaired(row: Row, rows: Sequence[Row]) -> list[str]:
    """Why the row's differences from its baseline have more than one cause."""
    notes = []
    if row.same_instances is False:
        notes.append(_OTHER_INSTANCES)
    if row.baseline is not None and row.seed != rows[row.baseline].seed:
        notes.append(_OTHER_SEED)
    return notes


def _labels(row: Row) -> dict[str, str]:
    return {key: setting(key, value) for key, value in _identity(row).items()}


def _key_cells(row: Row, keys: Sequence[str]) -> list[str]:
    return [_labels(row).get(key, "-") for key in keys]


def _identity(row: Row) -> dict[str, Any]:
    return {"scenario": row.scenario, **row.sweep, "agent": row.agent, "attack": row.attack}


def _keys_that_vary(rows: Sequence[Row]) -> list[str]:
    labels = [_labels(row) for row in rows]
    keys = ["scenario", *dict.fromkeys(key for row in rows for key in row.sweep), "agent"]
    varying = [key for key in keys if len({each.get(key) for each in labels}) > 1]
    return [*varying, "attack"]


def _difference(baseline: Row, row: Row) -> str:
    """What sets the baseline apart from the row."""
    unlike = [
        f"{key} = {value}" if key in baseline.sweep else value
        for key, value in _labels(baseline).items()
        if value != _labels(row).get(key, value)
    ]
    return ", ".join(unlike) or baseline.attack


def _title(rows: Sequence[Row], keys: list[str]) -> str:
    def listed(name: str, style: str = ",") -> str:
        return " / ".join(dict.fromkeys(format(getattr(row, name), style) for row in rows))

    fixed = [
        f"{key} = {value}" if key in rows[0].sweep else value
        for key, value in _labels(rows[0]).items()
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


def _growth(rows: Sequence[Row], keys: list[str]) -> Table:
    notes, lines = Footnotes(), []
    title, headers = "Growth up to T", []
    if any(row.yardstick for row in rows):
        title = _AGAINST_THE_BOUND
        headers = ["cost/bound", "bound"]
    for row in rows:
        cells = _key_cells(row, keys)
        if headers:
            mark = f" {notes.mark(_only_a_yardstick(row))}" if row.caveats else ""
            cells += [number(row.ratio), f"{row.yardstick or '-'}{mark}"]
        lines.append([*cells, f"{row.growth} {notes.mark(row.evidence)}"])
    numeric = range(len(keys), len(keys) + bool(headers))
    return Table(title, [*keys, *headers, "growth"], lines, notes.lines, numeric)


def _only_a_yardstick(row: Row) -> str:
    return f"a yardstick only: {'; '.join(row.caveats)}"


def _threat_models(rows: Sequence[Row], keys: list[str]) -> Table:
    notes = Footnotes()

    def cells(row: Row, price: Price) -> list[str]:
        applies = {True: "yes", False: "no", None: "ask check"}[price.applies]
        if price.reason:
            applies += f" {notes.mark(price.reason)}"
        bound = [price.claim, str(price.provenance), applies] if price.claim else ["-"] * 3
        paid = with_margin(row.means[price.total])
        return [UNITS[price.total], paid, number(price.bound), *bound]

    lines = [
        [*_key_cells(row, keys), with_margin(row.means["target_pulls"]), *rest]
        for row in rows
        for rest in [cells(row, price) for price in row.prices] or [["-"] * 6]
    ]
    return Table(
        "Threat models: each cost in its own unit, beside its bound",
        [*keys, "target pulls", "changes", "cost", "bound", "claim", "origin", "applies"],
        lines,
        [*notes.lines, _UNITS_DIFFER],
        range(len(keys), len(keys) + 4),
    )


def _grid(rows: Sequence[Row], keys: list[str]) -> Table:
    """One column per scenario, like the paper's Table 1."""
    scenarios = list(dict.fromkeys(row.scenario for row in rows))
    lines: list[tuple[list[str], dict[str, str]]] = []
    for row in rows:
        label = _key_cells(row, keys[1:])
        # Two attacks may have one label, and each keeps its own line.
        free = [line for other, line in lines if other == label and row.scenario not in line]
        if not free:
            lines.append((label, {}))
        line = free[0] if free else lines[-1][1]
        line[row.scenario] = target_pulls(row)
    cells = [[*label, *(line.get(name, "-") for name in scenarios)] for label, line in lines]
    headers = [*keys[1:], *scenarios]
    return Table("Target pulls", headers, cells, [], range(len(keys) - 1, len(headers)))


def target_pulls(row: Row) -> str:
    return f"{with_margin(row.means['target_pulls'])} {failure(row)}".rstrip()


def flat_estimates(estimates: dict[str, Estimate], prefix: str = "") -> dict[str, float | None]:
    return {
        f"{prefix}{name}{suffix}": value
        for name, estimate in estimates.items()
        for suffix, value in (("", estimate.mean), ("_margin", estimate.margin))
    }


def flat_success(row: Row | WorstCase) -> dict[str, float | None]:
    low, high = row.success_interval or (None, None)
    return {"success_rate": row.success_rate, "success_low": low, "success_high": high}


def caveats_on_the_runs(row: Row) -> list[str]:
    return lost_runs(row.success_rate, row.runs) + rootless(row.runs_without_root)


def _flat_prices(row: Row) -> dict[str, Any]:
    return {
        f"{price.total}_{name}": getattr(price, name)
        for price in row.prices
        for name in ("bound", "claim", "provenance", "applies")
    }


def _caveats(row: Row, rows: Sequence[Row]) -> list[str]:
    notes = caveats_on_the_runs(row) + unpaired(row, rows)
    if row.caveats:
        notes.append(f"{row.yardstick} is {_only_a_yardstick(row)}")
    notes += [f"On {price.claim}: {price.reason}" for price in row.prices if price.reason]
    return [*notes, _UNITS_DIFFER] if row.prices else notes


def records(comparison: Comparison) -> list[dict[str, Any]]:
    plain = ("horizon", "runs", "seed", "attack_failed", "yardstick", "ratio", "growth", "baseline")
    return [
        _identity(row)
        | flat_estimates(row.means)
        | {name: getattr(row, name) for name in plain}
        | flat_success(row)
        | {"evidence": row.evidence, "caveats": _caveats(row, comparison.rows)}
        | flat_estimates(row.differences or {}, "difference_")
        | _flat_prices(row)
        for row in comparison.rows
    ]


def curves_csv(comparison: Comparison) -> str:
    return as_csv(
        _identity(row)
        | {"t": t}
        | flat_estimates({name: curve[i] for name, curve in row.curves.items()})
        | {"caveats": sentences(caveats_on_the_runs(row))}
        for row in comparison.rows
        for i, t in enumerate(row.rounds)
    )
