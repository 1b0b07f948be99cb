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
from boundcheck.report.simulation import heading
from boundcheck.report.tables import number, printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")
_DASHES = ("-", "--", "-.", ":")
_RUNS, _BOUND, _SHADE = *_COLOURS[:2], "#e6e6e6"
# In inches. They are fixed because a layout engine would double the time to draw.
_WIDTH, _LEFT, _RIGHT, _TOP, _BELOW, _GAP, _LINE = 5.0, 0.85, 0.15, 0.52, 0.52, 0.15, 0.2
_LETTERS_IN_A_LINE, _MOST_TICKS, _MOST_DECADES = 58, 6, 12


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
    figure, [axes] = _frame(_title(section), [result.observable], height=2.3, legend_lines=3)
    runs = [
        np.array([(p.round, p.observed, p.bound, p.trivial) for p in curve], float).T
        for curve in section.curves
    ]
    runs = [np.where(np.isfinite(run), run, np.nan) for run in runs]
    legend: dict[str, Any] = {}
    for rounds, observed, *_ in runs:
        label = f"first {len(runs)} runs" if len(runs) < result.runs else "each run"
        [legend[label]] = axes.plot(rounds, observed, _RUNS, lw=1, alpha=0.7, **_dots(observed))
    for rounds, bound in {run[::2].tobytes(): run[::2] for run in runs}.values():
        label = "lower bound" if claim.relation == ">=" else "bound"
        [legend[label]] = axes.plot(rounds, bound, _BOUND, lw=1.6, **_dots(bound))
    mark = np.nan if result.observed is None else result.observed
    _scale_y(axes, np.concatenate([[mark], *(run[1:].ravel() for run in runs)]))
    rounds, trivial = max(runs, key=lambda run: run.shape[1])[::3]
    if np.isfinite(trivial).any():
        edge = axes.get_ylim()[claim.relation != ">="]
        legend["vacuous: no better than trivial"] = axes.fill_between(
            rounds, trivial, edge, color=_SHADE, lw=0
        )
        axes.plot(rounds, trivial, "#888888", lw=0.8, ls="--", zorder=1.8)
    if result.round and math.isfinite(mark):
        is_mean = claim.kind == "expectation" or claim.is_event
        label = f"{'mean' if is_mean else 'tightest'} of {result.runs:,}: {number(mark)}"
        if result.observable == "cost" and not is_mean:
            label += f"\n({number(result.non_target_pulls)} non-target pulls)"
        [legend[label]] = axes.plot(result.round, mark, "ko", ms=4.5, mfc="white", clip_on=False)
    _scale_x(axes, "horizon" if claim.when == "horizon" else "round")
    _add_legend(figure, list(legend.items()), columns=2)
    return figure


def _rate(section: Section) -> Figure:
    figure, [axes] = _frame(_title(section), ["fitted constant"], height=2.3, legend_lines=1)
    horizons, mean, least, largest = (
        np.array(
            [fit[key] if math.isfinite(fit[key]) else np.nan for fit in section.shown.constants]
        )
        for key in ("horizon", "mean", "least", "largest")
    )
    [line] = axes.plot(horizons, mean, _RUNS, marker="o", ms=4, clip_on=False)
    band = axes.fill_between(horizons, least, largest, color=_RUNS, alpha=0.2, lw=0)
    _scale_y(axes, np.concatenate([least, mean, largest]))
    _scale_x(axes, "horizon")
    axes.set_xticks(horizons)
    _add_legend(figure, [("mean over runs", line), ("least to largest", band)], columns=2)
    return figure


def _comparison(scenario: str, rows: Sequence[tuple[str, Row]]) -> Figure:
    """One figure, so that a cost is never shown without the non-target pulls."""
    names = ["cost", "non_target_pulls"] * any(row.attack != "none" for _, row in rows)
    names += ["rewards_changed"] * any(row.means["rewards_changed"].mean for _, row in rows)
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
    _scale_x(panels[-1], "round")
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
    bottom = _BELOW + _LINE * legend_lines + 0.05
    total = _TOP + len(measures) * (height + _GAP) - _GAP + bottom
    figure = Figure((_WIDTH, total))
    figure.subplots_adjust(
        _LEFT / _WIDTH, bottom / total, 1 - _RIGHT / _WIDTH, 1 - _TOP / total, hspace=_GAP / height
    )
    panels = list(figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0])
    for i, (line, weight) in enumerate(zip(title, ("bold", "normal"), strict=True)):
        figure.text(0.02, 1 - _LINE * (i + 1) / total, _fitted(line), weight=weight)
    for axes, measure in zip(panels, measures, strict=True):
        axes.set_ylabel(_fitted(measure, 36))
        axes.yaxis.set_label_coords(-0.17, 0.5)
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
    legend = figure.legend(handles, ["-"] * len(handles), loc="lower left", ncols=columns)
    # Set afterwards, because a label that starts with _ would be dropped.
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label if columns > 1 else _fitted(label))


def _scale_x(axes: Axes, label: str) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    ticks = [tick for tick in _decades(low, high) if low <= tick <= high]
    axes.set_xticks(ticks if len(ticks) > 1 else [low, high])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(lambda value, _: _tick(value))
    axes.set_xlabel(label)


def _scale_y(axes: Axes, values: Any) -> None:
    """Logarithmic if the values span decades, with a linear stretch if they reach 0."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if sizes.size and sizes.max() > 30 * sizes.min() and -values.min() < values.max():
        least = max(sizes.min(), sizes.max() / 10**_MOST_DECADES)
        ticks = _decades(least, sizes.max())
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
        axes.yaxis.set_major_locator(MaxNLocator(_MOST_TICKS - 1, steps=[1, 2, 5]))
        axes.update_datalim([(1, value) for value in (0, *values)], updatex=False)
        axes.set_ylim(axes.get_ylim())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(lambda value, _: _tick(value))


def _decades(low: float, high: float) -> list[float]:
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    step = math.ceil((last - first + 1) / (_MOST_TICKS + 1))
    return [10.0**power for power in range(first, min(last, 308) + 1, step)]


def _tick(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return number(value)
    return np.format_float_scientific(value, 2, trim="-", exp_digits=1).replace("+", "")
