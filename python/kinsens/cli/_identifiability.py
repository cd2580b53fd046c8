"""`kinsens identifiability`."""

from __future__ import annotations

from typing import Any

import click

from kinsens._analyses.identifiability.identifiability import identifiability
from kinsens._analyses.identifiability.result import Identifiability
from kinsens.cli import _options, _output


@click.command("identifiability")
@_options.model
@_options.times_to_rest
@_options.sizes_option("--noise", "The error of a measurement: 0.05 for all of --outputs, or 'A=0.05,B=2'.")
@_options.sizes_option("--relative-noise", "The same as a share of the value, in the same two forms.")
@_options.wrt
@_options.outputs
@_options.start
@_options.solver
@_output.result
@_output.plot_kind("spectrum", "errors", "open")
@_output.plot_top
def command(**options: Any) -> Identifiability:
    """Find what measuring the outputs at these times would determine of the parameters.

    \b
    kinsens identifiability model.xml --end 100 --points 11 --outputs A,B --noise 0.05 --plot spectrum.png
    """
    found = identifiability(**options)
    click.echo(f"The data would determine {found.rank} of {len(found.wrt)} directions.", err=True)
    return found
