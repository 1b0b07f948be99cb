"""Turns plots into SVG for the page, or into files. The same result gives the same bytes."""

import io
import re
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from boundcheck.base.errors import InputError, suggestion
from boundcheck.base.files import prepare_folder, write_file
from boundcheck.commands.calculator import Bounds
from boundcheck.commands.checks import Check
from boundcheck.commands.comparison import Comparison
from boundcheck.commands.suite import Report
from boundcheck.views.own_files import MAKER, write_own_files
from boundcheck.views.page.plots import NO_LIST, figure_of_bounds, figures
from boundcheck.views.tables import printable

_STYLE = {
    "text.parse_math": False,  # a user's $ is a dollar
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "legend.columnspacing": 1.2,
    "pdf.fonttype": 42,  # many journals refuse Type 3 fonts
    "savefig.dpi": 200,
}
# The page's own colours, so that a plot follows dark mode.
_THEMED = {
    "#ffffff": "var(--ground)",
    "#000000": "currentColor",
    "#e0e0e0": "var(--shade)",
    "#0072b2": "var(--runs)",
}
_UNDATED: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None, "Creator": MAKER},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "png": {"Software": MAKER},
}


def write_figures(result: Report | Check | Comparison, folder: Path, suffix: str) -> list[Path]:
    """One file for each plot of the page."""
    if suffix not in _UNDATED:
        raise InputError(f"unknown figure format {suffix!r}; {suggestion(suffix, _UNDATED)}")
    prepare_folder(folder)
    with house_style({}):
        files = {
            folder / f"{name}.{suffix}": image_of(figure, name, suffix)
            for name, figure in figures(result)
        }
    write_own_files(files)
    return list(files)


def write_figure(bounds: object, path: Path) -> None:
    """The calculator's curves, in the format that the file's name ends with."""
    if (suffix := path.suffix[1:].lower()) not in _UNDATED:
        raise InputError(f"{path}: end the figure's name with .pdf, .svg or .png")
    if not isinstance(bounds, Bounds):
        raise InputError(NO_LIST)
    with house_style({}):
        image = image_of(figure_of_bounds(bounds), "bounds", suffix)
    prepare_folder(path.parent)
    write_file(path, image)


def inline_images(result: Report | Check | Comparison) -> dict[str, Markup]:
    """Each has an accessible name: its title, and what it sets against what."""
    with warnings.catch_warnings(), house_style({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the fonts
        return {name: _inline(figure, name) for name, figure in figures(result)}


def _inline(figure: Figure, name: str) -> Markup:
    shown = ", ".join(axes.get_ylabel() for axes in figure.axes)
    label = printable(f"A plot of {shown} by {figure.axes[-1].get_xlabel()}: {figure.get_label()}")
    svg = _compact(image_of(figure, name, "svg").decode()).removeprefix("<svg")
    return Markup('<svg role="img" aria-label="{}"{}').format(label, Markup(svg))


def house_style(changes: dict[str, Any]) -> AbstractContextManager[None]:
    """It sets aside the user's matplotlibrc."""
    return matplotlib.style.context(["default", _STYLE, changes])


def image_of(figure: Figure, name: str, suffix: str) -> bytes:
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):  # ids are fixed, and differ between plots
        figure.savefig(image, format=suffix, metadata=_UNDATED[suffix])
    return image.getvalue()


def _compact(svg: str) -> str:
    """Without what would clash inside a page (ids, a style sheet) or only take room."""

    def tag(match: re.Match[str]) -> str:
        bare = re.sub(r' xmlns\S*="[^"]*"|(?<=<g) id="[^"]*"|font-family: [^;"]*;? ?', "", match[0])
        bare = re.sub(r"#\w{6}(?=[;\"])", lambda colour: _THEMED.get(colour[0], colour[0]), bare)
        return re.sub(r"(\.\d\d)\d+", r"\1", re.sub(r"\s+", " ", bare))

    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return re.sub(r"<[^>]*>", tag, re.sub(r">\s+<", "><", svg))
