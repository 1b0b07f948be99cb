"""The command `reproduce`."""

from pathlib import Path
from typing import Any

import click

import boundcheck
from boundcheck.cli.options import run_options
from boundcheck.cli.streams import Command, say
from boundcheck.output import Format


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
    """Rerun one of the paper's experiments.

    EXPERIMENT is table1, figure2 to figure7, or appendix-a.
    """
    from boundcheck.experiments.reproduction import usual_figure

    out = out or usual_figure(experiment)
    say(boundcheck.reproduce(experiment, out=out, **options).render(format))
    if out:
        say(f"The figure is in {out}.", err=True)
    return 0
