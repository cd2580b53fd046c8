"""`kinsens ildm`."""

from typing import Any

import click

from .._ildm import ildm, simulate_reduced
from .._modes import TABLES, Modes
from .._result import Result, abridged
from . import _options, _output


@click.command("ildm")
@_options.model
@_options.times
@_options.positive_option(
    "--tolerance", "The most harm to the slow modes, in concentration. Switches off the next three defaults."
)
@_options.positive_option("--relative-tolerance", "The same, relative to each species' size. Default: 0.001.")
@_options.positive_option("--max-distance", "The largest relative distance to the manifold. Default: 0.05.")
@_options.positive_option("--min-gap", "The least ratio of slow to fast time scales. Default: 2.")
@_options.positive_option("--faster-than", "The longest time scale of a fast mode.", "T")
@_options.names_option(
    "--arrays", "The tables to compute, such as 'fast_space' or '*_pointer'. Default: all."
)
@click.option(
    "--reduce",
    "method",
    type=click.Choice(["modes", "species"]),
    help="Simulate the model in which the fast modes, or the fast species, are algebraic.",
)
@_options.names_option("--fast-species", "Simulate the model in which these species are algebraic.")
@_options.outputs
@_options.solver
@_output.result
@click.option(
    "--plot-kind",
    type=click.Choice(["time_scales", *TABLES]),
    metavar="NAME",
    help="time_scales, the default, or the name of a table.",
)
@click.option("--plot-time", type=float, metavar="T", help="The time of a matrix. Default: the last.")
def command(**options: Any) -> Result:
    """Separate slow from fast modes, or simulate a reduced model.

    \b
    kinsens ildm model.xml --end 100 --plot scales.png --out modes.nc
    kinsens ildm model.xml --end 100 --reduce modes --out reduced.csv
    """
    if options.keys().isdisjoint({"method", "fast_species"}):
        if "outputs" in options:
            raise click.UsageError("--outputs needs --reduce or --fast-species.")
        modes = ildm(**options)
        _describe(modes)
        return modes
    given = click.get_current_context().params
    for name in ("arrays", "plot_kind", "plot_time"):
        if given[name] is not None:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to a reduced model.")
    run = simulate_reduced(**options)
    sizes = f"{run.n_slow.min()} to {run.n_slow.max()} of {run.rank}"
    click.echo(
        f"Differential equations: {sizes}. Largest relative error: {run.error.max(initial=0):.2g}.", err=True
    )
    return run


def _describe(modes: Modes) -> None:
    """Names on standard error what the table, a row for each time, has no place for."""
    click.echo(
        f"At t = {modes.times[-1]:g}, {modes.n_slow[-1]} of {len(modes.modes)} modes are slow.", err=True
    )
    if modes.fast_space is not None:
        click.echo(f"Fast species: {abridged(modes.fast_species(), 20)}", err=True)
    if modes.fast_reaction_pointer is not None:
        click.echo(f"Fast reactions: {abridged(modes.fast_reactions(), 20)}", err=True)
