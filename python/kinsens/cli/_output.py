"""What becomes of the result that a command's function returns."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from kinsens._base.files import replacing
from kinsens._results.result import Result
from kinsens._results.save import SUFFIXES, write_csv
from kinsens.cli._options import (
    Decorator,
    Function,
    choice_option,
    count_option,
    file_option,
    names_option,
    stack,
)

plot = file_option("--plot", (".png", ".svg", ".pdf"), "Draw the result into a .png, .svg or .pdf file.")
scaled = click.option("--scaled", is_flag=True, help="Report relative change per relative change.")


def result(function: Function) -> Function:
    """--out and --plot; with neither, the table goes to standard output.

    It also takes --scaled where a command has it, and hands any option `--plot-x` to `.plot()` as `x`.
    """

    @file_option("--out", SUFFIXES, "Write a .csv table or a .nc (NetCDF) file, in place of printing CSV.")
    @plot
    @functools.wraps(function)
    def delivered(
        out: Path | None = None, plot: Path | None = None, scaled: bool = False, **options: Any
    ) -> None:
        style = take_style(options, plot)
        answer = function(**options)
        if scaled:
            answer = answer.scaled()
        if out:
            answer.save(out)
        if plot:
            draw(answer, plot, style)
        if not out and not plot:
            print_table(answer)

    return delivered


def take_style(options: dict[str, Any], plot: Path | None) -> dict[str, Any]:
    """Takes the options `--plot-x` out of `options`, and returns them as the arguments of `.plot()`."""
    style = {
        name.removeprefix("plot_"): options.pop(name) for name in list(options) if name.startswith("plot_")
    }
    if style and not plot:
        raise click.UsageError(f"{flag_of(f'plot_{next(iter(style))}')} needs --plot FILE.")
    return style


def flag_of(name: str) -> str:
    """The running command's flag for the argument `name`."""
    return next(
        option.opts[0] for option in click.get_current_context().command.params if option.name == name
    )


def refuse(names: Iterable[str], reason: str) -> None:
    """Ends the command if any of these options was given."""
    for name in names:
        value = click.get_current_context().params[name]
        if value is not None and value is not False:
            raise click.UsageError(f"{flag_of(name)} {reason}.")


def print_table(answer: Result) -> None:
    write_csv(answer.to_frame(), sys.stdout)
    sys.stdout.flush()  # now, while a full disk can still be reported


def draw(answer: Any, path: Path, style: dict[str, Any]) -> None:
    import matplotlib as mpl
    import matplotlib.pyplot as plt

    mpl.use("agg")
    figure = answer.plot(**style).figure
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
    plt.close(figure)


def plot_kind(*kinds: str) -> Decorator:
    """The kinds of plot, the default first."""
    return choice_option("--plot-kind", kinds, f"Default: {kinds[0]}.")


def plot_output(default: str) -> Decorator:
    """For a plot of one output."""
    return click.option("--plot-output", metavar="NAME", help=f"The output to draw. Default: {default}.")


def plot_outputs(default: str) -> Decorator:
    """The same flag, for a plot of several."""
    return names_option("--plot-output", f"The outputs to draw. Default: {default}.", "plot_outputs")


def plot_time(what: str, default: str = "the last") -> Decorator:
    return click.option(
        "--plot-time", type=float, metavar="T", help=f"The time of {what}. Default: {default}."
    )


plot_wrt = names_option("--plot-wrt", "The parameters or reactions to draw. Default: the leading ones.")
plot_top = count_option("--plot-top", "How many series to draw.")
plot_level = click.option(
    "--plot-level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="The probability within a band. Default: 0.95.",
)
# For the commands that return a `Response`.
response = stack(
    scaled,
    result,
    plot_kind("curves", "heatmap", "ranking"),
    plot_output("the first that responds"),
    plot_wrt,
    plot_time("a ranking", "the whole run"),
    plot_top,
)
