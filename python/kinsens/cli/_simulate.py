"""`kinsens simulate`."""

from typing import Any

import click

from kinsens._analyses.response.response import simulate
from kinsens._analyses.response.result import Trajectory
from kinsens.cli import _options, _output


@click.command("simulate")
@_options.model
@_options.times_to_rest
@_options.outputs
@_options.start
@_options.solver
@_output.result
@_output.plot_outputs("those that move most")
@_output.plot_top
def command(**options: Any) -> Trajectory:
    """Compute the outputs over time.

    \b
    kinsens simulate model.xml --end 100 --set k1=2 --plot run.png
    """
    return simulate(**options)
