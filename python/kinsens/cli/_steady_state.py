"""`kinsens steady-state`."""

from typing import Any

import click

from .._result import Result
from .._steady_state import steady_state
from . import _options, _output

# The options that each table takes, beside those of the steady state itself.
_TABLES = {
    "state": (),
    "response": ("wrt",),
    "control": ("perturbation", "reactions"),
    "elasticities": ("wrt", "reactions"),
}


@click.command("steady-state")
@_options.model
@click.option(
    "--show",
    type=click.Choice(list(_TABLES), case_sensitive=False),
    default="state",
    help="The state with its fluxes, totals and eigenvalues (the default), or coefficients at it.",
)
@_options.wrt
@_options.perturbations
@_options.outputs
@click.option(
    "--method",
    type=click.Choice(["auto", "newton"], case_sensitive=False),
    help="newton keeps the state that Newton's method finds, even if the trajectory goes elsewhere.",
)
@click.option("--time", type=float, metavar="T", help="Stop the model's clock at T, and let no event fire.")
@click.option(
    "--eigenvalues/--no-eigenvalues",
    default=None,
    help="Compute them. Default: for up to 500 independent states.",
)
@_options.solver
@click.option("--scaled", "relative", is_flag=True, help="Report relative change per relative change.")
@_output.result
@click.option(
    "--plot-kind",
    type=click.Choice(["values", "fluxes", "eigenvalues", "heatmap", "ranking"]),
    help="The first three draw the state, and the others coefficients.",
)
@click.option("--plot-output", metavar="NAME", help="The output whose coefficients to draw.")
def command(show: str, relative: bool, **options: Any) -> Result:
    """Find the steady state, and what controls it.

    \b
    kinsens steady-state model.xml --show control --outputs 'J*' --scaled --plot control.png
    """
    own = {name: options.pop(name) for name in _TABLES[show] if name in options}
    for name in sorted(options.keys() & {"wrt", "perturbation", "reactions"}):
        raise click.UsageError(f"--{name} does not go with --show {show}.")
    if show == "state":
        if relative or click.get_current_context().params["plot_output"] is not None:
            flag = "--scaled" if relative else "--plot-output"
            raise click.UsageError(f"{flag} needs --show response, control or elasticities.")
        return steady_state(**options)
    coefficients = getattr(steady_state(**options), show)(**own)
    result: Result = coefficients.scaled() if relative else coefficients
    return result
