"""`kinsens control`."""

from typing import Any

import click

from kinsens._analyses.control.control import control
from kinsens._analyses.response.result import Response
from kinsens.cli import _options, _output


@click.command("control")
@_options.model
@_options.times_to_rest
@_options.perturbations()
@_options.outputs
@_options.start
@_options.method
@_options.solver
@_output.response
def command(**options: Any) -> Response:
    """Compute which reactions control the outputs, and when.

    For the control of a flux, name its reaction among the outputs. For the control of each rule of a BioNetGen
    network, give --reactions 'rule(*)'.

    \b
    kinsens control model.xml --end 100 --outputs ATP --scaled --plot control.png --plot-kind heatmap
    """
    return control(**options)
