"""What becomes of the result that a command's function returns."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import Any

import click

from .._files import replacing
from .._storage import SUFFIXES, write_csv
from ._options import Function, file_option, stack

_PICTURES = (".png", ".svg", ".pdf")


def result(function: Function) -> Function:
    """--out and --plot; with neither, the table goes to standard output.

    It also takes --scaled where a command has it, and hands any option `--plot-x` to `.plot()` as `x`.
    """

    @file_option("--out", SUFFIXES, "Write a .csv table or a .nc (NetCDF) file, in place of printing CSV.")
    @file_option("--plot", _PICTURES, "Draw the result into a .png, .svg or .pdf file.")
    @functools.wraps(function)
    def delivered(
        out: Path | None = None, plot: Path | None = None, scaled: bool = False, **options: Any
    ) -> None:
        style = {
            name.removeprefix("plot_"): options.pop(name)
            for name in list(options)
            if name.startswith("plot_")
        }
        if style and not plot:
            raise click.UsageError(f"--plot-{next(iter(style))} needs --plot FILE.")
        answer = function(**options)
        if scaled:
            answer = answer.scaled()
        if out:
            answer.save(out)
        if plot:
            _draw(answer, plot, style)
        if not out and not plot:
            write_csv(answer, sys.stdout)

    return delivered


def _draw(answer: Any, path: Path, style: dict[str, Any]) -> None:
    import matplotlib as mpl
    import matplotlib.pyplot as plt

    mpl.use("agg")
    figure = answer.plot(**style).figure
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
    plt.close(figure)


scaled = click.option("--scaled", is_flag=True, help="Report relative change per relative change.")
# For the commands that return a `Response`.
response = stack(
    scaled,
    result,
    click.option("--plot-kind", type=click.Choice(["curves", "heatmap", "ranking"]), help="Default: curves."),
    click.option(
        "--plot-output", metavar="NAME", help="The output to draw. Default: the first that responds."
    ),
    click.option("--plot-time", type=float, metavar="T", help="The time of a ranking. Default: the last."),
)
