"""Draws a claim against its runs, the curves of a comparison, and the calculator's."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from boundcheck.base.errors import InputError, suggestion
from boundcheck.commands.calculator import Bounds, Evaluation
from boundcheck.commands.checks import Check
from boundcheck.commands.comparison import Comparison, Row
from boundcheck.commands.suite import Report
from boundcheck.judge.reasons import Plain
from boundcheck.views.bounds import settings
from boundcheck.views.check import labelled_verdict
from boundcheck.views.comparison import failure
from boundcheck.views.page.outline import Section, safe_name, sections
from boundcheck.views.simulation import CHANGES, heading
from boundcheck.views.tables import number, printable, setting

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")
_DASHES = ("-", "--", "-.", ":", (0, (8, 2)), (0, (5, 1.5, 1, 1.5, 1, 1.5)))
_RUNS, _BOUND, _SHADE = *_COLOURS[:2], "#e0e0e0"
# In inches. They are fixed because a layout engine would double the time to draw. In a column of
# 3.3 inches, the letters come out at 8 points.
_WIDTH, _LEFT, _RIGHT, _BELOW, _GAP, _LINE = 4.1, 0.85, 0.3, 0.52, 0.15, 0.2
_LETTERS_IN_A_LINE, _MOST_DECADES = 48, 12
NO_LIST = "a plot needs a list of values, such as T=1e3,1e9"

Legend = list[tuple[str, Any]]


def figures(result: Report | Check | Comparison) -> Iterator[tuple[str, Figure]]:
    """Each plot, with a name that is unique and safe for a file."""
    if not isinstance(result, Comparison):
        for section in filter(lambda section: section.has_plot, sections(result)):
            yield section.name, _claim(section)
        return
    names: list[str] = []
    for scenario, group in itertools.groupby(result.rows, lambda row: row.scenario):
        labelled = _labelled(list(group))
        for first in range(0, len(labelled), len(_COLOURS)):
            names.append(safe_name(scenario, names))
            yield names[-1], _comparison(scenario, labelled[first : first + len(_COLOURS)])


def draw(result: Any, axes: Axes | None, **choice: str) -> Axes:
    """Draw on a user's axes, in the user's style. The legend goes above them."""
    return draw_on(axes, _drawing(result, **choice))


def draw_on(axes: Axes | None, drawing: Callable[[Axes], Legend]) -> Axes:
    """The default is pyplot's current axes."""
    if axes is None:
        import matplotlib.pyplot  # only now is a backend chosen

        axes = matplotlib.pyplot.gca()
    entries = drawing(axes)
    handles = [handle for _, handle in entries]
    legend = axes.legend(
        handles, ["-"] * len(handles), loc="lower left", bbox_to_anchor=(0, 1), frameon=False
    )
    for text, (label, _) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=printable(label), parse_math=False)
    return axes


def _drawing(
    result: Any, claim: str | None = None, measure: str | None = None, scenario: str | None = None
) -> Callable[[Axes], Legend]:
    if isinstance(result, Bounds):
        curves = [curve for curve in result._curves if claim in (None, curve[0].claim)]
        return partial(_draw_bounds, curves=curves, bounds=result)
    if isinstance(result, Comparison):
        scenario = _chosen("scenario", scenario, [row.scenario for row in result.rows])
        rows = [row for row in result.rows if row.scenario == scenario]
        measure = _chosen("measure", measure, [*_measures(rows), *rows[0].curves])
        return partial(_draw_means, rows=_labelled(rows), name=measure)
    drawable = {each.claim.id: each for each in reversed(sections(result)) if each.has_plot}
    if not drawable:
        raise InputError("it has no curves; give check_scenario curves=True, and several rounds")
    section = drawable[_chosen("claim", claim, list(drawable)[::-1])]
    return partial(_draw_rate if section.claim.kind == "rate" else _draw_claim, section=section)


def _chosen(kind: str, name: str | None, known: Sequence[str]) -> str:
    if name is not None and name not in known:
        raise InputError(f"no curve for the {kind} {name!r}; {suggestion(name, set(known))}")
    return known[0] if name is None else name


def figure_of_bounds(bounds: Bounds) -> Figure:
    if len(bounds._curves) > len(_COLOURS) * 2:
        raise InputError(f"one plot holds {len(_COLOURS) * 2} curves; give fewer claims or values")
    figure, [axes] = _frame([], height=2.3, legend_lines=len(bounds._curves) + 2)
    _add_legend(figure, _draw_bounds(axes, bounds._curves, bounds), columns=1)
    return figure


def _draw_bounds(axes: Axes, curves: Sequence[Sequence[Evaluation]], bounds: Bounds) -> Legend:
    if not bounds._curves:
        raise InputError(NO_LIST)
    if missing := sorted({name for curve in curves for name in curve[0].missing}):
        raise InputError(f"a plot needs a value for {', '.join(missing)}")
    *others, name = bounds.varied
    legend, trivials, crosses = [], {}, []
    for i, curve in enumerate(curves):
        points = [(each.parameters[name], each.value, each.trivial) for each in curve]
        x, values, trivial = _finite(points).T
        trivials[trivial.tobytes()] = trivial
        [line] = axes.plot(x, values, **_style(i), **_dots(values))
        first, where = curve[0], {key: curve[0].parameters[key] for key in others}
        origin = first.provenance + ", false" * (first.claim in bounds.counterexamples)
        legend.append(
            (", ".join(filter(None, [f"{first.claim} ({origin})", settings(where)])), line)
        )
        if any(unmet := [bool(each.unmet) for each in curve]):
            crosses += axes.plot(x[unmet], values[unmet], "x", color="#808080", markersize=4)
    legend += [("a hypothesis fails", each) for each in crosses[:1]]
    _scale_y(axes, np.concatenate([_finite([each.value for each in curve]) for curve in curves]))
    if (
        len(trivials) == 1
        and ((trivial > axes.get_ylim()[0]) & (trivial < axes.get_ylim()[1])).any()
    ):
        [line] = axes.plot(x, trivial, color="#808080", lw=0.8)
        legend.append(("the trivial bound", line))
    if x[0] > 0 and x[-1] > 30 * x[0]:
        _scale_x(axes, name, x)
    axes.set(xlabel=name, ylabel="bound")
    return legend


def _style(i: int) -> dict[str, Any]:
    """Lines differ in their dashes too, and after the first six in their thickness."""
    round, place = divmod(i, len(_COLOURS))
    return {"color": _COLOURS[place], "ls": _DASHES[place], "lw": 1.4 + 1.4 * round}


def _claim(section: Section) -> Figure:
    result, is_rate = section.shown, section.claim.kind == "rate"
    verdict = f"{labelled_verdict(result)} on {result.scenario}"
    title = [f"{result.claim} ({result.provenance})", verdict]
    figure, [axes] = _frame(title, height=2.1, legend_lines=1 if is_rate else 4.5)
    _add_legend(figure, (_draw_rate if is_rate else _draw_claim)(axes, section), columns=2)
    return figure


def _draw_claim(axes: Axes, section: Section) -> Legend:
    claim, result = section.claim, section.shown
    measure = heading(result.observable) if result.observable.isidentifier() else "left side"
    axes.set_ylabel(_fitted(measure, 30))
    legend = _draw_runs(axes, section)
    if result.round and result.observed is not None:
        is_mean = claim.kind == "expectation" or claim.is_event
        label = f"{'mean' if is_mean else 'tightest'} of {result.runs:,}: {number(result.observed)}"
        if result.observable == "cost":
            missed = section.check.means["non_target_pulls"] if is_mean else result.non_target_pulls
            label += f"\n({number(missed)} missed pulls)"
        if Plain.TIGHTEST_ROUND_IS_VACUOUS in result.grounds:
            label += "\n(where vacuous)"
        beside = f"its bound: {number(result.bound)}"
        marks = {beside: (result.bound, _BOUND, "s"), label: (result.observed, _RUNS, "o")}
        for words, (value, colour, shape) in marks.items():
            [legend[words]] = axes.plot(
                result.round, _finite(value), shape, color=colour, ms=5, mec="white", clip_on=False
            )
    trivial = {point.round: point.trivial for curve in section.curves for point in curve}
    rounds, limits = _finite(sorted(trivial.items())).T
    _scale_y(axes, np.concatenate([limits, *(line.get_ydata() for line in axes.lines)]))
    if np.isfinite(limits).any():
        edge = axes.get_ylim()[claim.relation != ">="]
        legend["vacuous"] = axes.fill_between(rounds, limits, edge, fc=_SHADE)
    _scale_x(axes, "horizon" if claim.when == "horizon" else "round", [*rounds, result.round])
    return sorted(legend.items(), key=lambda entry: _place_in_a_legend(entry[1]))


def _place_in_a_legend(handle: Any) -> int:
    """The curves and the shade come first, and then a run's dot and its bound's square."""
    return {"o": 1, "s": 2}.get(str(handle.get_marker()), 0) if isinstance(handle, Line2D) else 0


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
        if section.hides_negative_bounds:
            # A lower bound then says no more than 0 does. An upper one is outside its range.
            bound[:-1][bound[:-1] < 0] = 0 if claim.relation == ">=" else np.nan
        alpha = 1 if i == len(runs) or shares_bound else 0.22
        if i == len(runs) or not shares_bound:
            [limit] = axes.plot(rounds, bound, _BOUND, ls="--", lw=1.8, alpha=alpha, **_dots(bound))
        [line] = axes.plot(rounds, observed, _RUNS, lw=1, alpha=alpha, **_dots(observed))
    label = f"first {len(runs)} runs" if len(runs) < section.shown.runs else "each run"
    name = "lower " * (claim.relation == ">=") + "bound" + ", per run" * (not shares_bound)
    if shares_bound:
        return {name: limit, label: line}
    return {name: limit, f"{label},\ndark: the tightest": line}


def _finite(values: Any) -> Any:
    """None and infinity become NaN, which is not drawn."""
    array = np.array(values, float)
    return np.where(np.isfinite(array), array, np.nan)


def _draw_rate(axes: Axes, section: Section) -> Legend:
    horizons, mean, least, largest = (
        _finite([fit[key] for fit in section.shown.constants])
        for key in ("horizon", "mean", "least", "largest")
    )
    [line] = axes.plot(horizons, mean, _RUNS, marker="o", ms=4, clip_on=False)
    band = axes.fill_between(horizons, least, largest, color=_RUNS, alpha=0.2, lw=0)
    _scale_y(axes, np.concatenate([least, mean, largest]))
    _scale_x(axes, "horizon", horizons)
    axes.set(xticks=horizons, ylabel="fitted constant")
    return [("mean over runs", line), ("least to largest", band)]


def _comparison(scenario: str, rows: Sequence[tuple[str, Row]]) -> Figure:
    """One figure, so that a cost is never shown without the non-target pulls."""
    names = _measures([row for _, row in rows])
    title = [scenario, "means over runs, with 95% Student intervals"]
    figure, panels = _frame(title, height=1.4, legend_lines=len(rows), panels=len(names))
    for axes, name in zip(panels, names, strict=True):
        legend = _draw_means(axes, rows, name)
        axes.label_outer()
    _add_legend(figure, legend, columns=1)
    return figure


def _measures(rows: Sequence[Row]) -> list[str]:
    names = ["cost", "non_target_pulls"] * any(row.attack != "none" for row in rows)
    names += [count for count in CHANGES if any(row.means[count].mean for row in rows)]
    return [*names, "regret"]


def _draw_means(axes: Axes, rows: Sequence[tuple[str, Row]], name: str) -> Legend:
    legend, means = [], []
    for i, (label, row) in enumerate(rows):
        mean, margin = np.array([(at.mean, at.margin or 0) for at in row.curves[name]]).T
        [line] = axes.plot(row.rounds, mean, **_style(i), **_dots(mean))
        axes.fill_between(row.rounds, mean - margin, mean + margin, fc=line.get_color(), alpha=0.18)
        legend.append((f"{label} ({failure(row)})" if failure(row) else label, line))
        means.append(mean)
    _scale_y(axes, np.concatenate(means))
    _scale_x(axes, "round", [t for _, row in rows for t in row.rounds])
    axes.set_ylabel(_fitted(heading(name), 30))
    return legend


def _labelled(rows: Sequence[Row]) -> list[tuple[str, Row]]:
    agents_vary = len({row.agent for row in rows}) > 1

    def label(row: Row) -> str:
        attack = "no attack" if row.attack == "none" else row.attack
        swept = [f"{key} = {setting(key, value)}" for key, value in row.sweep.items()]
        return ", ".join([row.agent, attack, *swept] if agents_vary else [attack, *swept])

    return [(label(row), row) for row in rows]


def _frame(
    title: list[str], height: float, legend_lines: float, panels: int = 1
) -> tuple[Figure, list[Axes]]:
    top, bottom = _LINE * len(title) + 0.12, _BELOW + _LINE * legend_lines + 0.12
    total = top + panels * (height + _GAP) - _GAP + bottom
    figure = Figure((_WIDTH, total))
    figure.set_label(", ".join(title))
    figure.subplots_adjust(
        _LEFT / _WIDTH, bottom / total, 1 - _RIGHT / _WIDTH, 1 - top / total, hspace=_GAP / height
    )
    for i, (line, weight) in enumerate(zip(title, ("bold", "normal"), strict=False)):
        letters = _LETTERS_IN_A_LINE - 6 * (weight == "bold")
        figure.text(0.02, 1 - _LINE * (i + 1) / total, _fitted(line, letters), weight=weight)
    found = list(figure.subplots(panels, sharex=True, squeeze=False)[:, 0])
    for axes in found:
        axes.yaxis.set_label_coords(-0.22, 0.5)
    return figure, found


def _fitted(text: str, letters: int = _LETTERS_IN_A_LINE) -> str:
    """Labels tend to differ at their ends, so the middle goes."""
    text, half = printable(text), letters // 2
    return text if len(text) <= letters else f"{text[:half]}…{text[1 - half :]}"


def _dots(values: Any) -> dict[str, Any]:
    """A line through one point would not show."""
    return {"marker": "_", "ms": 12, "clip_on": False} if np.isfinite(values).sum() == 1 else {}


def _add_legend(figure: Figure, entries: Legend, columns: int) -> None:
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
    ticks = [tick for tick in _decades(low, high, 4) if low <= tick <= high]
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
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return number(value)
    return np.format_float_scientific(value, 2, trim="-", exp_digits=1).replace("+", "")
