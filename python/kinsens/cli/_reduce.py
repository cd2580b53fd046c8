"""`kinsens reduce`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from kinsens._analyses.reduction.reduce import reduce
from kinsens._results.save import SUFFIXES
from kinsens.cli import _options, _output

_MODEL_SUFFIXES = (".xml", ".sbml")


@click.command("reduce")
@_options.model
@_options.times
@_options.positive_option(
    "--max-error", "The share of its peak by which an output may be off. Default: 0.01."
)
@_options.outputs
@_options.names_option("--wrt", "The parameters whose responses are compared. Default: all, up to 256.")
@_options.start
@_options.solver
@_options.file_option(
    "--out",
    (*_MODEL_SUFFIXES, *SUFFIXES),
    "Write the reduced network as SBML (.xml), or both trajectories as a .csv table or a .nc file.",
)
@_output.plot
@_output.plot_outputs("those that move most")
@_output.plot_top
def command(out: Path | None = None, plot: Path | None = None, **options: Any) -> None:
    """Hold fast reactions at equilibrium and fast species steady, within an error.

    \b
    kinsens reduce model.xml --end 100 --out reduced.xml --plot reduced.png
    """
    style = _output.take_style(options, plot)
    found = reduce(**options)
    if out and out.suffix.lower() in _MODEL_SUFFIXES:
        found.network.to_sbml(out)
    elif out:
        found.save(out)
    if plot:
        _output.draw(found, plot, style)
    if found.assumptions:  # otherwise a warning has said it
        click.echo(found.summary())
