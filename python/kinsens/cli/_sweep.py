"""`kinsens sweep`."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from kinsens._analyses.sweep.result import Sweep
from kinsens._analyses.sweep.sweep import sweep
from kinsens._base.files import destination, local_path
from kinsens._errors import ArgumentError, Interrupted
from kinsens._results.save import SUFFIXES
from kinsens.cli import _options, _output
from kinsens.cli._options import INTERRUPTED

_SOME_FAILED = 3
_FILE_TYPE = re.compile(r"\.([a-z]+|h5|hdf5|nc4|bz2|7z)")  # not the end of a name such as k_0.5 or scan.v2


@click.command("sweep")
@_options.model
@click.argument("samples")
@_options.times_to_rest
@_options.choice_option(
    "--analysis", ["simulate", "response", "control", "features"], "What to compute. Default: simulate."
)
@_options.outputs
@_options.wrt
@_options.perturbations()
@_options.start
@_options.solver
@_output.scaled
@click.option(
    "--out",
    metavar="PATH",
    help="A .csv or .nc file, written at the end; or a folder such as scan.zarr, in which the command resumes.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@_options.count_option("--chunk", "The samples in a file of the store, and in a task.")
@_options.count_option("--batch", "The samples that share a run: 8, the default, or 1.")
@_output.plot
@_options.choice_option(
    "--plot-kind",
    ["band", "scatter", "ranking", "dose_response"],
    "Default: band; with --end inf, a ranking of any coefficients, or else dose_response.",
)
@_output.plot_output("the one that varies most")
@_options.names_option(
    "--plot-wrt", "Draw the output's coefficient by this parameter or reaction; in a ranking, by these."
)
@click.option("--plot-against", metavar="NAME", help="The swept name of a scatter or a dose-response.")
@_output.plot_time("any plot but a band")
@_output.plot_top
@click.option(
    "--plot-signed", is_flag=True, default=None, help="Rank the highest first, not the largest in magnitude."
)
def command(
    scaled: bool,
    out: str | None = None,
    scheduler: str | None = None,
    plot: Path | None = None,
    **options: Any,
) -> None:
    """Run an analysis for each row of a table of values.

    SAMPLES is a table whose header names parameters and initial values. The status is 3 if any sample fails.

    \b
    kinsens sweep model.xml samples.csv --end 100 --out results.zarr
    kinsens sweep model.xml samples.csv --end inf --analysis control --scaled --plot ranking.png
    """
    style = _output.take_style(options, plot)
    analysis = options.get("analysis", "simulate")
    if analysis == "features" and click.get_current_context().params["points"] is None:
        options["times"] = options["times"][-1:]
    if analysis == "simulate" or (analysis == "features" and "wrt" not in options):
        _output.refuse(["scaled", "plot_wrt"], "needs --analysis response or control")
        if style.get("kind") == "ranking":
            raise click.UsageError("--plot-kind ranking needs --analysis response or control.")
    file = _file(out) if out else None
    if out and not file:
        _output.refuse(["scaled"], "does not go with a Zarr store, which keeps the coefficients unscaled")
    result, status = _run(scheduler, store=None if file else out, **options)
    if scaled:
        result = result.scaled()
    if file:
        result.save(file)
    elif not out and (not plot or status == INTERRUPTED):
        _output.print_table(result)
    resume = " Run the same command again to resume." if status == INTERRUPTED and result.store else ""
    click.echo(f"{result._tally()}.{resume}", err=True)
    if plot and status != INTERRUPTED:
        _output.draw(result, plot, style)
    sys.exit(status)


def _file(out: str) -> Path | None:
    """The file that --out names, or None if it names a store."""
    path = local_path(out)
    suffix = path.suffix.lower()
    if suffix in SUFFIXES:
        return destination(out, SUFFIXES)
    if (
        suffix != ".zarr"
        and _FILE_TYPE.fullmatch(suffix)
        and os.path.basename(out)
        and not os.path.isdir(path)
    ):
        raise ArgumentError(
            f"Cannot write '{out}': its name must end in {' or '.join(SUFFIXES)}, or for a store in .zarr or /."
        )
    return None


def _run(scheduler: str | None, **options: Any) -> tuple[Sweep, int]:
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            from kinsens._analyses.sweep.cluster import connect

            options["client"] = stack.enter_context(connect(scheduler))
        try:
            result = sweep(**options)
        except Interrupted as interruption:
            return interruption.partial, INTERRUPTED
    return result, 0 if result.ok.all() else _SOME_FAILED
