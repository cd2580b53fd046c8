"""`kinsens limit-cycle`."""

from typing import Any

import click

from kinsens._analyses.limit_cycle.limit_cycle import limit_cycle
from kinsens._analyses.limit_cycle.result import LimitCycle
from kinsens.cli import _options, _output


@click.command("limit-cycle")
@_options.model
@_options.wrt
@click.option("--control", is_flag=True, help="Perturb reactions in place of parameters.")
@_options.perturbations()
@_options.outputs
@click.option(
    "--period", metavar="FORMULA", help="The period of a forcing: a number, or a formula such as 2*pi/w."
)
@click.option("--reference", metavar="NAME", help="The state that rises through its mean at time 0.")
@click.option("--points", type=int, metavar="N", help="The number of times in one period. Default: 101.")
@click.option("--harmonics", type=int, metavar="N", help="The number of Fourier coefficients. Default: 5.")
@_options.solver
@_output.scaled
@_output.result
@_output.plot_kind(
    "orbit", "period", "amplitude", "peak_phase", "phase_response", "curves", "heatmap", "ranking"
)
@_output.plot_output("the leading one, or several for an orbit")
@_output.plot_wrt
@_output.plot_time("a ranking", "the whole period")
@_output.plot_top
def command(control: bool, **options: Any) -> LimitCycle:
    """Find the limit cycle, and what sets its period and shape.

    The table has the period, the Floquet multipliers, the amplitudes and their sensitivities. A .nc file also has
    the orbit, its bounded responses, the Fourier coefficients, the phases of the peaks and the phase responses.

    \b
    kinsens limit-cycle model.xml --control --scaled --plot period.png --plot-kind period
    """
    own = {name: options.pop(name) for name in ("perturbation", "reactions") if name in options}
    if not control and not own:
        return limit_cycle(**options)
    _output.refuse(["wrt"], "names parameters, and does not go with the control of reactions")
    return limit_cycle(wrt=(), **options).control(**own)
