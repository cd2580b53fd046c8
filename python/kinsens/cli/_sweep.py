"""`kinsens sweep`."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from .._errors import Interrupted
from .._files import destination
from .._storage import SUFFIXES, write_csv
from .._sweep import sweep
from .._sweep_result import Sweep
from . import _options, _output

_SOME_FAILED = 3
_INTERRUPTED = 130


@click.command("sweep")
@_options.model
@click.argument("samples")
@_options.times
@click.option("--analysis", type=click.Choice(["simulate", "response", "control"]), help="Default: simulate.")
@_options.outputs
@_options.wrt
@click.option(
    "--perturbation", type=click.Choice(["relative", "additive"]), help="For control. Default: relative."
)
@_options.names_option("--reactions", "For control. Default: all reactions.")
@_options.solver
@click.option(
    "--out",
    metavar="DIR",
    help="Stream to a Zarr store, where the same command resumes; or write a .csv or .nc file at the end.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--chunk", type=click.IntRange(1), metavar="N", help="The samples in a file of the store, and in a task."
)
@_options.file_option(
    "--plot", _output._PICTURES, "Draw the spread of one output into a .png, .svg or .pdf file."
)
@click.option("--plot-output", metavar="NAME", help="The output to draw. Default: the first that varies.")
def command(
    out: str | None = None,
    scheduler: str | None = None,
    plot: Path | None = None,
    plot_output: str | None = None,
    **options: Any,
) -> None:
    """Run an analysis for each row of a table of values.

    SAMPLES is a CSV file whose header names parameters and initial values. The status is 3 if any sample fails.

    \b
    kinsens sweep model.xml samples.csv --end 100 --out results.zarr
    """
    if plot_output and not plot:
        raise click.UsageError("--plot-output needs --plot FILE.")
    file = destination(out, SUFFIXES) if out and Path(out).suffix.lower() in SUFFIXES else None
    result, status = _run(scheduler, store=None if file else out, **options)
    if file:
        result.save(file)
    elif not out and (not plot or status == _INTERRUPTED):
        write_csv(result, sys.stdout)
    resume = " Run the same command again to resume." if status == _INTERRUPTED and result.store else ""
    click.echo(f"{result._tally()}.{resume}", err=True)
    if plot and status != _INTERRUPTED:
        _output._draw(result, plot, {"output": plot_output})
    sys.exit(status)


def _run(scheduler: str | None, **options: Any) -> tuple[Sweep, int]:
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            from .._sweep_cluster import connect

            options["client"] = stack.enter_context(connect(scheduler))
        try:
            result = sweep(**options)
        except Interrupted as interruption:
            return interruption.partial, _INTERRUPTED
    return result, 0 if result.ok.all() else _SOME_FAILED
