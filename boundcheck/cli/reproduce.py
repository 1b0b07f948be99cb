"""The command `reproduce`."""

from pathlib import Path
from typing import Any

import click

import boundcheck
from boundcheck.base.output import Format
from boundcheck.cli.options import run_options
from boundcheck.cli.streams import Command, say
from boundcheck.views.own_files import require_ours


@click.command(cls=Command)
@click.argument("experiment")
@click.option("--jester", type=Path, metavar="FILE", help="Jester's ratings: .xls, .csv or .zip.")
@click.option("--movielens", type=Path, metavar="FILE", help="MovieLens ratings, or their .zip.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The figure: .png, .pdf or .svg. Default: EXPERIMENT.png, and none for table1.",
)
@run_options
def reproduce(experiment: str, out: Path | None, format: Format, **options: Any) -> int:
    """Rerun one of a paper's experiments.

    EXPERIMENT is a table or a figure that `boundcheck list experiments` shows.
    """
    from boundcheck.catalogue.catalogue import catalogue_of
    from boundcheck.commands.reproduction import plan_named
    from boundcheck.views import figures  # matplotlib is slow to import

    options["papers"] = catalogue_of(options["papers"])
    plan = plan_named(experiment, options["papers"])
    if out is None and plan.panels:
        out = Path(f"{plan.name}.png")
        require_ours([out])
    if out:
        figures.prepare_figure(plan, out)
    result = boundcheck.reproduce(experiment, **options)
    say(result.render(format))  # first, so that a full disk loses no runs
    if out:
        figures.write_figure(result, out)
        say(f"The figure is in {out}.", err=True)
    return 0
