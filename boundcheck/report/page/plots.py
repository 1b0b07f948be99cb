"""Draws a claim against its runs, and the curves of a comparison."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from boundcheck.check.checking import Check
from boundcheck.check.comparison import Comparison, Row
from boundcheck.check.suite import Report
from boundcheck.report.check import labelled_verdict
from boundcheck.report.page.outline import Section, safe_name, sections
from boundcheck.report.simulation import CHANGES, heading
from boundcheck.report.tables import number, printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")
_DASHES = ("-", "--", "-.", ":")
_RUNS, _BOUND, _SHADE = *_COLOURS[:2], "#e0e0e0"
# In inches. They are fixed because a layout engine would double the time to draw.
_WIDTH, _LEFT, _RIGHT, _TOP, _BELOW, _GAP, _LINE = 5.0, 0.85, 0.3, 0.52, 0.52, 0.15, 0.2
_LETTERS_IN_A_LINE, _MOST_DECADES = 54, 12


def figures(result: Report | Check | Comparison) -> Iterator[tuple[str, Figure]]:
    """Each plot, with a name that is unique and safe for a file."""
    if not isinstance(result, Comparison):
        for section in filter(lambda section: section.has_plot, sections(result)):
            yield section.name, (_rate if section.claim.kind == "rate" else _claim)(section)
        return
    names: list[str] = []
    for scenario, group in itertools.groupby(result.rows, lambda row: row.scenario):
        rows = list(group)
        labelled = list(zip(_labels(rows), rows, strict=True))
        for first in range(0, len(rows), len(_COLOURS)):
            names.append(safe_name(scenario, names))
            yield names[-1], _comparison(scenario, labelled[first : first + len(_COLOURS)])


def _claim(section: Section) -> Figure:
    claim, result = section.claim, section.shown
    measure = heading(result.observable) if result.observable.isidentifier() else "left side"
    figure, [axes] = _frame(_title(section), [measure], height=2.4, legend_lines=3)
    legend = _draw_runs(axes, section)
    if result.round and result.observed is not None:
        is_mean = claim.kind == "expectation" or claim.is_event
        label = f"{'mean' if is_mean else 'tightest'} of {result.runs:,}: {number(result.observed)}"
        if result.observable == "cost":
            missed = section.check.means["non_target_pulls"] if is_mean else result.non_target_pulls
            label += f"\n({number(missed)} non-target pulls)"
        for value, colour in ((result.bound, _BOUND), (result.observed, _RUNS)):
            [legend[label]] = axes.plot(
                result.round, _finite(value), "o", color=colour, ms=5, mec="white", clip_on=False
            )
    trivial = {point.round: point.trivial for curve in section.curves for point in curve}
    rounds, limits = _finite(sorted(trivial.items())).T
    _scale_y(axes, np.concatenate([limits, *(line.get_ydata() for line in axes.lines)]))
    if np.isfinite(limits).any():
        edge = axes.get_ylim()[claim.relation != ">="]
        legend["vacuous: beyond trivial"] = axes.fill_between(rounds, limits, edge, fc=_SHADE)
    _scale_x(axes, "horizon" if claim.when == "horizon" else "round", [*rounds, result.round])
    _add_legend(figure, list(legend.items()), columns=2)
    return figure


def _draw_runs(axes: Axes, section: Section) -> dict[str, Any]:
    """Returns the legend's entries."""
    claim, curves = section.claim, section.curves
    judged = slice(-1 if claim.when == "horizon" else 0, None)
    runs = [
        _finite([(point.round, point.observed, point.bound) for point in curve]).T
        for curve in sorted(curves, key=lambda curve: max(p.excess for p in curve[judged]))
    ]
    # Five runs against five bounds would seem to cross, so then all but the tightest are faint.
    shares_bound = len({run[::2].tobytes() for run in runs}) == 1
    for i, (rounds, observed, bound) in enumerate(runs, 1):
        if claim.when == "horizon" and (observed >= 0).all():
            bound[:-1][bound[:-1] < 0] = np.nan  # a formula outside its range
        alpha = 1 if i == len(runs) or shares_bound else 0.22
        if i == len(runs) or not shares_bound:
            [limit] = axes.plot(rounds, bound, _BOUND, lw=1.8, alpha=alpha, **_dots(bound))
        [line] = axes.plot(rounds, observed, _RUNS, lw=1, alpha=alpha, **_dots(observed))
    label = f"first {len(runs)} runs" if len(runs) < section.shown.runs else "each run"
    name = "lower " * (claim.relation == ">=") + "bound" + ", per run" * (not shares_bound)
    return {name: limit, label: line}


def _finite(values: Any) -> Any:
    """None and infinity become NaN, which is not drawn."""
    array = np.array(values, float)
    return np.where(np.isfinite(array), array, np.nan)


def _rate(section: Section) -> Figure:
    figure, [axes] = _frame(_title(section), ["fitted constant"], height=2.3, legend_lines=1)
    horizons, mean, least, largest = (
        _finite([fit[key] for fit in section.shown.constants])
        for key in ("horizon", "mean", "least", "largest")
    )
    [line] = axes.plot(horizons, mean, _RUNS, marker="o", ms=4, clip_on=False)
    band = axes.fill_between(horizons, least, largest, color=_RUNS, alpha=0.2, lw=0)
    _scale_y(axes, np.concatenate([least, mean, largest]))
    _scale_x(axes, "horizon", horizons)
    axes.set_xticks(horizons)
    _add_legend(figure, [("mean over runs", line), ("least to largest", band)], columns=2)
    return figure


def _comparison(scenario: str, rows: Sequence[tuple[str, Row]]) -> Figure:
    """One figure, so that a cost is never shown without the non-target pulls."""
    names = ["cost", "non_target_pulls"] * any(row.attack != "none" for _, row in rows)
    names += [count for count in CHANGES if any(row.means[count].mean for _, row in rows)]
    names += ["regret"]
    title = [scenario, "means over runs, with 95% Student intervals"]
    figure, panels = _frame(title, list(map(heading, names)), height=1.5, legend_lines=len(rows))
    for axes, name in zip(panels, names, strict=True):
        legend, means = [], []
        for (label, row), colour, dashes in zip(rows, _COLOURS, itertools.cycle(_DASHES)):
            mean, margin = np.array([(at.mean, at.margin or 0) for at in row.curves[name]]).T
            [line] = axes.plot(row.rounds, mean, color=colour, ls=dashes, lw=1.4, **_dots(mean))
            axes.fill_between(row.rounds, mean - margin, mean + margin, fc=colour, alpha=0.18)
            legend.append((label + " (failed)" * row.attack_failed, line))
            means.append(mean)
        _scale_y(axes, np.concatenate(means))
    _scale_x(panels[-1], "round", [t for _, row in rows for t in row.rounds])
    _add_legend(figure, legend, columns=1)
    return figure


def _labels(rows: Sequence[Row]) -> list[str]:
    agents_vary = len({row.agent for row in rows}) > 1
    return [
        ", ".join(
            [row.agent] * agents_vary
            + ["no attack" if row.attack == "none" else row.attack]
            + [f"{key} = {value}" for key, value in row.sweep.items()]
        )
        for row in rows
    ]


def _title(section: Section) -> list[str]:
    result = section.shown
    return [
        f"{result.claim} ({result.provenance})",
        f"{labelled_verdict(result)} on {result.scenario}",
    ]


def _frame(
    title: list[str], measures: list[str], height: float, legend_lines: int
) -> tuple[Figure, list[Axes]]:
    bottom = _BELOW + _LINE * legend_lines + 0.12
    total = _TOP + len(measures) * (height + _GAP) - _GAP + bottom
    figure = Figure((_WIDTH, total))
    figure.subplots_adjust(
        _LEFT / _WIDTH, bottom / total, 1 - _RIGHT / _WIDTH, 1 - _TOP / total, hspace=_GAP / height
    )
    panels = list(figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0])
    for i, (line, weight) in enumerate(zip(title, ("bold", "normal"), strict=True)):
        figure.text(0.02, 1 - _LINE * (i + 1) / total, _fitted(line), weight=weight)
    for axes, measure in zip(panels, measures, strict=True):
        axes.set_ylabel(_fitted(measure, 30))
        axes.yaxis.set_label_coords(-0.175, 0.5)
    return figure, panels


def _fitted(text: str, letters: int = _LETTERS_IN_A_LINE) -> str:
    """Labels tend to differ at their ends, so the middle goes."""
    text, half = printable(text), letters // 2
    return text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}"


def _dots(values: Any) -> dict[str, Any]:
    """A line through one point would not show."""
    return {"marker": "_", "ms": 12, "clip_on": False} if np.isfinite(values).sum() == 1 else {}


def _add_legend(figure: Figure, entries: list[tuple[str, Any]], columns: int) -> None:
    handles = [handle for _, handle in entries]
    corner = (0, figure.subplotpars.bottom - _BELOW / figure.get_figheight())
    legend = figure.legend(
        handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=corner, ncols=columns
    )
    # Set afterwards, because a label that starts with _ would be dropped.
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label if columns > 1 else _fitted(label))


def _scale_x(axes: Axes, label: str, rounds: Any) -> None:
    low, high = np.nanmin(_finite(rounds)), np.nanmax(_finite(rounds))
    axes.set_xlim(low, high if high > low else 2 * low)
    axes.set_xscale("log")
    ticks = [tick for tick in _decades(low, high, 5) if low <= tick <= high]
    axes.set_xticks(ticks if len(ticks) > 1 else sorted({low, high}))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(lambda value, _: _tick(value))
    axes.set_xlabel(label)


def _scale_y(axes: Axes, values: Any) -> None:
    """Logarithmic if the values span decades, with a linear stretch if they reach 0."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if sizes.size and sizes.max() > 30 * sizes.min() and -values.min() < values.max():
        least = max(sizes.min(), sizes.max() / 10**_MOST_DECADES)
        ticks = _decades(least, sizes.max(), 7)
        if values.min() >= least:
            axes.set_yscale("log")
            axes.set_yticks(ticks)
            axes.set_ylim(least / 1.5, sizes.max() * 3)
        else:
            step = math.log10(ticks[1] / ticks[0])
            axes.set_yscale("symlog", linthresh=ticks[0], linscale=step / 2)
            axes.set_yticks([-t for t in ticks if -t >= values.min()] + [0, *ticks])
            axes.set_ylim(min(values.min() * 1.5, -ticks[0] / 4), sizes.max() * 3)
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
        axes.update_datalim([(1, value) for value in (0, *values)], updatex=False)
        axes.set_ylim(axes.get_ylim())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(lambda value, _: _tick(value))


def _decades(low: float, high: float, most: int) -> list[float]:
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    step = math.ceil(max(1, last - first) / most)
    return [10.0**power for power in range(first, min(last, 308) + 1, step)]


def _tick(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return number(value)
    return np.format_float_scientific(value, 2, trim="-", exp_digits=1).replace("+", "")
