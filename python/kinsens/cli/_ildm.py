"""`kinsens ildm`."""

import math
from typing import Any

import click

from kinsens._analyses.time_scales.ildm import ildm
from kinsens._analyses.time_scales.reduced_model import simulate_reduced
from kinsens._analyses.time_scales.result import TABLES, Modes
from kinsens._base.labels import abridged
from kinsens._results.result import Result
from kinsens.cli import _options, _output


@click.command("ildm")
@_options.model
@_options.times
@_options.positive_option(
    "--tolerance", "The most harm to the slow modes, in concentration. Switches off the next four defaults."
)
@_options.positive_option("--relative-tolerance", "The same, relative to each species' size. Default: 0.001.")
@_options.positive_option("--max-distance", "The largest relative distance to the manifold. Default: 0.05.")
@_options.positive_option("--min-gap", "The least ratio of slow to fast time scales. Default: 2.")
@_options.positive_option(
    "--faster-than", "The longest time scale of a fast mode. Default: 1% of the run.", "T"
)
@_options.names_option(
    "--arrays", "The tables to compute, such as 'fast_space' or '*_pointer'. Default: all."
)
@_options.choice_option(
    "--reduce",
    ["modes", "species"],
    "Simulate the model in which the fast modes, or the fast species, are algebraic.",
    "method",
)
@_options.names_option("--fast-species", "Simulate the model in which these species are algebraic.")
@_options.positive_option(
    "--max-error",
    "The share of its peak by which a reduced model's output may be off. Default: 0.01, if no demand is given.",
)
@_options.outputs
@_options.start
@_options.solver
@_output.result
@_options.choice_option(
    "--plot-kind",
    ["time_scales", *TABLES],
    f"time_scales (the default), {', '.join(TABLES)}.",
    metavar="NAME",
)
@_output.plot_outputs("those that move most, in a reduced model")
@_output.plot_time("a matrix")
@_output.plot_top
def command(**options: Any) -> Result:
    """Separate slow from fast modes, or simulate a reduced model.

    \b
    kinsens ildm model.xml --end 100 --plot scales.png --out modes.nc
    kinsens ildm model.xml --end 100 --reduce modes --out reduced.csv
    """
    if options.keys().isdisjoint({"method", "fast_species"}):
        _output.refuse(["max_error", "outputs", "plot_outputs"], "needs --reduce or --fast-species")
        modes = ildm(**options)
        _describe(modes)
        return modes
    _output.refuse(["arrays", "plot_kind", "plot_time"], "does not apply to a reduced model")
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
    for of in ("reactions", "species"):
        scales = modes.ranking(of)["time_scale"]
        if fastest := [f"{name} {scale:.2g}" for name, scale in scales[scales < math.inf].items()]:
            click.echo(f"Time scales of the {of}: {abridged(fastest, 10)}", err=True)
