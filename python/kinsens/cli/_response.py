"""`kinsens response`."""

from typing import Any

import click

from kinsens._analyses.response.response import response
from kinsens._analyses.response.result import Response
from kinsens.cli import _options, _output


@click.command("response")
@_options.model
@_options.times_to_rest
@_options.wrt
@_options.outputs
@_options.start
@_options.method
@_options.solver
@_output.response
def command(**options: Any) -> Response:
    """Compute how outputs depend on parameters and initial values.

    \b
    kinsens response model.xml --end 100 --wrt 'k*,S1(0)' --scaled --out response.csv
    """
    return response(**options)
