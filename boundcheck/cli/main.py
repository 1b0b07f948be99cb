"""The commands. Each is one call of the public API."""

import atexit
import gc
import itertools
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import boundcheck
from boundcheck.base.errors import InputError, RunError
from boundcheck.base.files import prepare_folder, write_file
from boundcheck.base.output import Format
from boundcheck.catalogue.catalogue import catalogue_of
from boundcheck.cli.options import (
    FILE,
    PART,
    assignments,
    assignments_option,
    format_option,
    paper_option,
    part_options,
    run_options,
    value_or_values,
    values_of,
)
from boundcheck.cli.pages import Pages, html_option, page_options, typed_command
from boundcheck.cli.streams import ClosedPipe, Group, end_with, say, terminal, write_utf8
from boundcheck.views.own_files import require_ours
from boundcheck.views.tables import printable

OK, UNEXPECTED, BAD_INPUT, RUN_FAILED, INTERRUPTED, CLOSED_PIPE = 0, 1, 2, 3, 130, 141
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@click.group(
    cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="boundcheck")
def commands() -> None:
    """Check theorems about linear contextual bandits against simulation.

    SCENARIO is a TOML file or a built-in name (`boundcheck list scenarios`).

    Exit status: 0 nothing unexpected, 1 an unexpected verdict, 2 bad input, 3 a run failed.
    """


@commands.command()
@click.option("--out", type=Path, default="reports", metavar="DIR", help="Default: reports")
@click.option("--all", "details", is_flag=True, help="Print the repairs and every table.")
@click.option("--full", is_flag=True, help="Add the long scenarios and slow errata.")
@run_options
def report(out: Path, details: bool, format: Format, **options: Any) -> int:
    """Say which results of the built-in papers, or of --paper, are false, and why."""
    from boundcheck.views.page.report_files import files_in, write_report
    from boundcheck.views.report import answers_as_text, rest_as_text

    prepare_folder(out)
    require_ours(files_in(out))
    if format == "table" and (screen := terminal()):
        result = boundcheck.make_report(
            on_paper=lambda part: click.echo(answers_as_text(part, details), screen), **options
        )
        say(rest_as_text(result, details))
    else:
        result = boundcheck.make_report(**options)
        say(result.render(format, details=details))
    paths = write_report(result, out, typed_command())
    say(f"Every table is in {', '.join(map(str, paths))}.", err=True)
    return OK if result.ok else UNEXPECTED


@commands.command("list")
@click.argument("kind", required=False)
@paper_option
@format_option
def list_names(kind: str | None, papers: Sequence[str], format: Format) -> int:
    """List names: of papers, claims, scenarios, agents, attacks, observables and more."""
    say(boundcheck.list_names(kind, papers=papers).render(format))
    return OK


@commands.command()
@click.argument("words", nargs=-1, required=True, metavar="CLAIM... [NAME=VALUE[,VALUE]...]...")
@click.option("--scenario", help="Supplies the parameters that are not given.")
@click.option(
    "--plot",
    type=FILE,
    metavar="FILE",
    help="Draw the bounds against T, or the last list: .pdf, .svg or .png.",
)
@click.option(
    "--solve", metavar="NAME", help="Find the values of this parameter that meet --under."
)
@click.option("--under", metavar="FORMULA", help="A limit for the bound, such as 1e4 or 0.01*T.")
@paper_option
@format_option
def bound(words: Sequence[str], plot: Path | None, format: Format, **options: Any) -> int:
    """Show a claim's formula, hypotheses, value and growth.

    Several claims, or lists such as T=1e4,1e6, give a table, and where one bound overtakes another.
    """
    claims = [words[0], *itertools.takewhile(lambda word: "=" not in word, words[1:])]
    if "=" in words[0] and len(claims) > 1:
        raise InputError("name the claims first, and then give NAME=VALUE")
    values = assignments(words[len(claims) :], value_or_values)
    if {"lam", "lambda"} <= values.keys():
        raise InputError("lambda is given twice, as lam is its other name; give it once")
    result: Any = boundcheck.bound(claims if claims[1:] else claims[0], values, **options)
    if plot:
        from boundcheck.views.page.images import write_figure

        write_figure(result, plot)
    say(result.render(format))
    return OK


@commands.command()
@click.argument("scenario")
@part_options
@click.option("--trace", metavar="FILE", help="Write every round, as CSV or Parquet.")
@run_options
def simulate(scenario: str, format: Format, **options: Any) -> int:
    """Run a scenario, with no theory."""
    say(boundcheck.simulate(scenario, **options).render(format))
    return OK


@commands.command()
@click.argument("scenario")
@click.option(
    "--claim", "claims", multiple=True, help="An id, a pattern, file.toml or file.py:NAME."
)
@part_options
@click.option("--all", "details", is_flag=True, help="List the steps of proofs too.")
@click.option("--log", metavar="FILE", help="Judge these runs, made elsewhere: CSV or Parquet.")
@assignments_option(
    "--column",
    "columns",
    str,
    metavar="NAME=YOURS",
    help="The log's own name for a column, as in arm=action or x=age,price.",
)
@click.option(
    "--first-arm", type=click.IntRange(0, 1), help="In the log. Default: 0, if it shows arm 0"
)
@click.option("--first-round", type=click.IntRange(0, 1), default=1, help="In the log. Default: 1")
@page_options
@run_options
def check(
    scenario: str, claims: Sequence[str], details: bool, format: Format, **options: Any
) -> int:
    """Judge claims on a scenario."""
    pages = Pages.taken_from(options)
    result = boundcheck.check_scenario(scenario, claims, curves=pages.are_wanted, **options)
    say(result.render(format, details=details or bool(claims)))
    pages.write(result)
    return OK if result.ok else UNEXPECTED


@commands.command()
@click.argument("scenarios", nargs=-1, required=True, metavar="SCENARIO...")
@click.option("--agent", "agents", multiple=True, help=PART)
@click.option("--attack", "attacks", multiple=True, help=PART)
@click.option("--sweep", multiple=True, metavar="SECTION.KEY=A,B,C", help="Run each value.")
@assignments_option(
    "--measure", "measures", str, metavar="NAME=FORMULA", help="Also compare this formula of a run."
)
@click.option("--curves", type=FILE, help="Write curves as CSV.")
@page_options
@run_options
def compare(sweep: Sequence[str], curves: Path | None, format: Format, **options: Any) -> int:
    """Run several attacks on the same contexts and noise.

    Repeat --attack, --agent, --sweep or --measure. Differences are from the first attack.
    """
    from boundcheck.views.comparison import curves_csv

    pages = Pages.taken_from(options)
    if curves:
        if pages.html and pages.html.resolve() == curves.resolve():
            raise InputError(f"--html and --curves both name {curves}; give each its own file")
        prepare_folder(curves.parent)
    result = boundcheck.compare(sweep=assignments(sweep, values_of), **options)
    say(result.render(format))
    if curves:
        write_file(curves, curves_csv(result))
    pages.write(result)
    return OK


@commands.command()
@click.argument("attacks", nargs=-1, required=True, metavar="ATTACK...")
@click.option("--scenario", "scenarios", multiple=True, help="In place of the default suite.")
@click.option("--agent", "agents", multiple=True, help=f"In place of the scenarios'. {PART}")
@click.option("--claim", "claims", multiple=True, help="Also judge this id, pattern or file.")
@click.option("--rival", help="The attack to beat. Default: the paper's that knows as much.")
@click.option(
    "--budget",
    type=float,
    metavar="SECONDS",
    help="For each search for a worst case; 0 leaves it out. Default: 30",
)
@click.option("--trials", type=int, metavar="N", help="Instances in each search. Default: 100")
@click.option(
    "--out",
    type=FILE,
    metavar="FILE.toml",
    help="For the worst instance. Default: worst.toml, or the next free name.",
)
@click.option("--all", "details", is_flag=True, help="Add every verdict, and the worst instance.")
@page_options
@run_options
def evaluate(out: Path | None, details: bool, format: Format, **options: Any) -> int:
    """Test a new attack: its success, its cost, the theory, and its worst case.

    ATTACK is a built-in name or file.py:Class. Repeat --scenario, --agent or --claim.
    """
    from boundcheck.cli.found import with_worst_cases_saved

    pages = Pages.taken_from(options)
    if out and (options["attacks"][1:] or options["agents"][1:]):
        raise InputError("each attack and agent has its own worst instance; leave out --out")
    if out and pages.html and pages.html.resolve() == out.resolve():
        raise InputError(f"--html and --out both name {out}; give each its own file")
    prepare_folder(out.parent if out else Path())
    options["papers"] = catalogue_of(options["papers"])
    result = boundcheck.evaluate_attack(**{k: v for k, v in options.items() if v is not None})
    try:
        result = with_worst_cases_saved(result, out, options)
    finally:  # so that a full disk loses no runs
        say(result.render(format, details=details))
    pages.write(result)
    return OK if result.ok else UNEXPECTED


@commands.command()
@click.argument("experiment")
@click.option("--jester", type=Path, metavar="FILE", help="Jester's ratings: .xls, .csv or .zip.")
@click.option("--movielens", type=Path, metavar="FILE", help="MovieLens ratings, or their .zip.")
@click.option(
    "--out",
    type=FILE,
    help="The figure: .png, .pdf or .svg. Default: EXPERIMENT.png, and none for table1.",
)
@run_options
def reproduce(experiment: str, out: Path | None, format: Format, **options: Any) -> int:
    """Rerun one of a paper's experiments.

    EXPERIMENT is a table or a figure that `boundcheck list experiments` shows.
    """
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
    return OK


@commands.command()
@click.argument("claim", required=False)
@click.option(
    "--maximize", metavar="FORMULA", help="Seek the highest mean of this formula of a run."
)
@click.option("--scenario", help="Supplies a conjecture, the agent and attack, and a start.")
@click.option("--budget", type=float, default=120, metavar="SECONDS", help="Default: 120")
@click.option("--trials", type=int, metavar="N", help="Stop after so many instances.")
@click.option("--assume", multiple=True, help="Search only where this holds, as in 'd >= 100'.")
@click.option(
    "--out",
    type=FILE,
    metavar="FILE.toml",
    help="Default: counterexample.toml or maximum.toml, or the next free name.",
)
@part_options
@click.option("--all", "details", is_flag=True, help="Always list what was searched.")
@run_options
def falsify(out: Path | None, details: bool, format: Format, runs: Any, **options: Any) -> int:
    """Search for an instance that breaks a claim. Exit status 1 if one is found.

    CLAIM is an id, file.toml or file.py:NAME. --horizon and --set fix a key in every instance.
    With --maximize, CLAIM is optional, and supplies only its hypotheses, agent and attack.
    """
    from boundcheck.cli.found import saved_by_falsify

    if runs is not None:
        raise InputError("falsify chooses its own runs; leave out --runs")
    del options["cache"]  # every trial is new
    prepare_folder(out.parent if out else Path())
    options["papers"] = catalogue_of(options["papers"])
    result = boundcheck.falsify(**{k: v for k, v in options.items() if v is not None})
    say(result.render(format, details=details))
    if news := saved_by_falsify(result, out, options):
        say(printable(news), err=True)
    return UNEXPECTED if options["maximize"] is None and result.found else OK


@commands.command()
@click.argument("claims", nargs=-1, metavar="[CLAIM]...")
@click.option("--all", "details", is_flag=True, help="List every result.")
@paper_option
@format_option
def audit(claims: Sequence[str], papers: Sequence[str], details: bool, format: Format) -> int:
    """Check the mathematics of claims, with no simulation.

    CLAIM is an id, a pattern, file.toml or file.py:NAME. The default is every claim of --paper, or
    every built-in one.
    """
    result = boundcheck.audit(*claims, papers=papers)
    say(result.render(format, details=details))
    return OK if result.ok else UNEXPECTED


@commands.command()
@click.argument("claims", nargs=-1, metavar="[CLAIM]...")
@click.option("--assume", multiple=True, help="Grant this too, as in 'lambda >= L**2'.")
@click.option("--scenario", help="Also evaluate each line of a chain on this scenario's first run.")
@click.option("--all", "details", is_flag=True, help="Write each step out in full.")
@html_option
@run_options
def proof(claims: Sequence[str], details: bool, format: Format, **options: Any) -> int:
    """Check each algebraic step of a proof, for all values. Exit status 1 for an unexpected gap.

    CLAIM is an id, a pattern, file.toml or file.py:NAME. The default is every claim of --paper, or
    every built-in one.
    """
    if options.pop("runs") is not None or options.pop("scheduler"):
        raise InputError("proof plays one run at most; leave out --runs and --scheduler")
    del options["cache"]
    pages = Pages.taken_from(options)
    result = boundcheck.check_proof(*claims, **options)
    say(result.render(format, details=details))
    pages.write(result)
    return OK if result.ok else UNEXPECTED


def main(arguments: Sequence[str] | None = None) -> int:
    write_utf8()
    # Importing and compiling make a million lasting objects, which each collection would visit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        # On Windows click would take a pattern of claims, such as poisoning.thm*, for files.
        return int(
            commands.main(
                arguments,
                "boundcheck",
                standalone_mode=False,
                windows_expand_args=False,
                obj=arguments,
            )
        )
    except click.exceptions.NoArgsIsHelpError as error:
        message, status = error.format_message(), BAD_INPUT
    except click.ClickException as error:
        message, status = f"boundcheck: {printable(error.format_message())}", BAD_INPUT
    except InputError as error:
        message, status = f"boundcheck: {printable(str(error))}", BAD_INPUT
    except RunError as error:
        message, status = f"boundcheck: {error}", RUN_FAILED
    except click.Abort:
        message, status = "boundcheck: interrupted", INTERRUPTED
    except ClosedPipe:
        message, status = "boundcheck: the output was closed before it ended", CLOSED_PIPE
    except OSError as error:  # such as a full disk under the output
        message, status = f"boundcheck: {printable(str(error))}", RUN_FAILED
    except Exception:  # Python's own status would be 1, which reads as a refutation
        message, status = traceback.format_exc().rstrip(), RUN_FAILED
    end_with(message)
    return status
