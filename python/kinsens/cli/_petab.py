"""`kinsens petab`."""

from __future__ import annotations

from typing import Any

import click

from kinsens._analyses.estimation.problem import load_petab
from kinsens._base.spreadsheet import read_table
from kinsens._errors import ArgumentError
from kinsens._results.result import Result
from kinsens.cli import _options, _output

_OF_THE_FIT = ("plot_observable", "plot_experiments", "plot_level")


@click.command("petab")
@click.argument("problem")
@click.option(
    "--set",
    "values",
    multiple=True,
    metavar="NAME=NUMBER",
    callback=_options.assignments,
    help="Give a parameter of the table another value, on the linear scale. May come again.",
)
@click.option(
    "--values", "table", metavar="TABLE", help="The same from a table: the ids, above one row of values."
)
@click.option("--identifiability", is_flag=True, help="Report what the data determine instead.")
@_options.solver
@_options.only_given
@_output.result
@_options.choice_option(
    "--plot-kind",
    ["fit", "residuals", "spectrum", "errors", "open"],
    "Default: fit. The last three are for --identifiability, where the default is spectrum.",
)
@click.option("--plot-observable", metavar="NAME", help="Default: the one with the most measurements.")
@_options.names_option("--plot-experiments", "Default: those with the most measurements.")
@_output.plot_top
@_output.plot_level
def command(
    problem: str, values: dict[str, float], identifiability: bool, table: str = "", **options: Any
) -> Result:
    """Evaluate a PEtab problem, at its nominal values or at others.

    The table has each measurement beside the model, and a .nc file the gradient too. The negative log-likelihood
    goes to standard error.

    \b
    kinsens petab problem.yaml --plot fit.png --out simulated.csv
    kinsens petab problem.yaml --values fit.csv --identifiability --out information.nc
    """
    if identifiability:
        _output.refuse(_OF_THE_FIT, "does not go with --identifiability")
    loaded = load_petab(problem)
    _options.require_separate_files(loaded._files)
    values = (_read_values(table) if table else {}) | values
    if identifiability:
        information = loaded.identifiability(values, **options)
        click.echo(f"The data determine {information.rank} of {len(information.wrt)} directions.", err=True)
        return information
    found = loaded.evaluate(values, **options)
    click.echo(f"nllh = {found.nllh:.10g}, chi2 = {found.chi2:.10g}", err=True)
    return found


def _read_values(path: str) -> dict[str, float]:
    names, rows, _ = read_table(path)
    if len(rows) != 1:
        raise ArgumentError(f"'{path}' has {len(rows)} rows of values. Keep one, below the parameters' ids.")
    return dict(zip(names, rows[0].tolist(), strict=True))
