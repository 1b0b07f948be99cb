"""Draws a reproduction: a colour and a marker an agent, a dash an attack, and 95% bands."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from boundcheck.base.errors import InputError, suggestion
from boundcheck.base.files import prepare_folder, write_file
from boundcheck.claims.plans import Panel, Plan
from boundcheck.commands.comparison import Estimate
from boundcheck.commands.reproduction import Measured, Reproduction
from boundcheck.commands.simulation import MEASURES
from boundcheck.views.page.images import house_style, image_of
from boundcheck.views.page.plots import draw_on
from boundcheck.views.reproduction import caption
from boundcheck.views.simulation import heading
from boundcheck.views.tables import printable

_SUFFIXES = (".png", ".pdf", ".svg")
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")  # Okabe and Ito's, for colour-blind readers
_DASHES = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)))
_MARKERS = "os^D"
_TITLE_WIDTH = 50
_AXES = {"round": "round", "worst_share": "share of contexts where the target is worst"}


def prepare_figure(plan: Plan, path: Path) -> None:
    """Call it before the runs, so that a bad path loses no work."""
    if not plan.panels:
        raise InputError(f"{plan.name} has no figure; remove --out")
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: end the figure's name with one of {', '.join(_SUFFIXES)}")
    for panel in plan.panels:
        if panel.measure not in MEASURES:
            hint = suggestion(panel.measure, MEASURES)
            raise InputError(f"{plan.name}: unknown measure {panel.measure!r}; {hint}")
    prepare_folder(path.parent)


def write_figure(reproduction: Reproduction, path: Path) -> None:
    with house_style({"savefig.dpi": 90}):
        image = image_of(figure_of(reproduction), reproduction.experiment, path.suffix[1:].lower())
    write_file(path, image)


def figure_of(reproduction: Reproduction) -> Figure:
    panels = _panels(reproduction)
    figure = Figure(figsize=(4.2 * len(panels), 4.4), layout="constrained")
    title = textwrap.fill(printable(caption(reproduction)), _TITLE_WIDTH * len(panels))
    figure.suptitle(title, fontsize=10, parse_math=False)
    lines: dict[str, Line2D] = {}
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        lines |= _draw(reproduction, panel, axes)
        axes.set_title(panel.title, fontsize=10)
    figure.legend(
        lines.values(),
        lines,
        loc="outside lower center",
        ncols=len(panels),
        frameon=False,
        handlelength=3,
    )
    return figure


def draw(reproduction: Reproduction, axes: Axes | None, panel: str | None = None) -> Axes:
    """One panel, by its title, on a user's axes."""
    known = {each.title: each for each in _panels(reproduction)}
    if not known or panel not in (None, *known):
        raise InputError(f"{reproduction.experiment} has the panels: {', '.join(known) or 'none'}")
    chosen = known[next(iter(known)) if panel is None else panel]
    return draw_on(axes, lambda axes: list(_draw(reproduction, chosen, axes).items()))


def _panels(reproduction: Reproduction) -> list[Panel]:
    found = {result.case for result in reproduction.results}
    return [each for each in reproduction._plan.panels if each.cases[0] in found]


def _draw(reproduction: Reproduction, panel: Panel, axes: Axes) -> dict[str, Line2D]:
    found = {result.case: result for result in reproduction.results}
    agents = list(dict.fromkeys(case.agent for case in found))
    attacks = list(dict.fromkeys(case.attack for case in found))
    lines = {}
    for agent, attack in dict.fromkeys((case.agent, case.attack) for case in panel.cases):
        results = [found[c] for c in panel.cases if (c.agent, c.attack) == (agent, attack)]
        x, mean, margin = _points(panel, results)
        nth_agent, nth_attack = agents.index(agent), attacks.index(attack)
        colour = _COLOURS[(nth_agent if len(agents) > 1 else nth_attack) % len(_COLOURS)]
        [lines[f"{agent}, {attack}"]] = axes.plot(
            x,
            mean,
            color=colour,
            linestyle=_DASHES[nth_attack % len(_DASHES)],
            marker=_MARKERS[nth_agent % len(_MARKERS)],
            markersize=4,
            markevery=0.25 if panel.against == "round" else None,
        )
        axes.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.1, linewidth=0)
    _label(axes, panel)
    return lines


def _points(panel: Panel, results: list[Measured]) -> np.ndarray:
    """The x, the mean and the margin of each point of one line."""
    points: list[tuple[float | None, Estimate]]
    if panel.against == "round":
        [row] = [result.row for result in results]
        points = list(zip(row.rounds, row.curves[panel.measure], strict=True))
    else:
        points = [(each.case.worst_share, each.row.means[panel.measure]) for each in results]
    return np.array([(x, y.mean, y.margin or 0) for x, y in points]).T


def _label(axes: Axes, panel: Panel) -> None:
    axes.set(xlabel=_AXES[panel.against], ylabel=heading(panel.measure), xlim=0, ylim=0)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    if panel.against == "round":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
