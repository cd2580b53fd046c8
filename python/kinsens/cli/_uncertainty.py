"""`kinsens uncertainty`."""

from __future__ import annotations

from typing import Any

import click

from kinsens._analyses.uncertainty.propagate import propagate
from kinsens._analyses.uncertainty.result import Uncertainty
from kinsens._analyses.uncertainty.shares import VarianceShares
from kinsens._results.load import load_result
from kinsens.cli import _options, _output

_WAYS = ("cv", "std", "covariance", "samples", "fisher")
_CHECK_OPTIONS = ("tolerance", "runs", "seed")


@click.command("uncertainty")
@_options.model
@_options.times_to_rest
@_options.sizes_option("--cv", "The coefficient of variation: 0.05 for all of --wrt, or 'k*=0.05,S1(0)=0.1'.")
@_options.sizes_option("--std", "The standard deviation, in the same two forms.")
@click.option("--correlation", metavar="TABLE", help="A matrix with named columns, to go with --cv or --std.")
@click.option("--covariance", metavar="TABLE", help="A matrix with named columns.")
@click.option(
    "--samples", metavar="TABLE", help="A row for each posterior sample, under the parameters' names."
)
@click.option(
    "--fisher", metavar="FILE", help="A .nc file of kinsens identifiability or petab --identifiability."
)
@_options.choice_option("--scale", ["linear", "log"], "Normal or log-normal parameters. Default: linear.")
@_options.wrt
@_options.outputs
@_options.choice_option(
    "--check",
    ["sigma", "sobol", "samples"],
    "Compare with the nonlinear model, and find each output's horizon.",
)
@_options.positive_option("--tolerance", "The error that ends the horizon, in deviations. Default: 0.1.")
@_options.count_option("--runs", "The number of runs of --check sobol or samples.")
@_options.count_option("--seed", "The seed that draws those runs. Default: 0.", least=0)
@click.option("--shares", is_flag=True, help="Report each parameter's share of the variance instead.")
@_options.start
@_options.solver
@_output.result
@_output.plot_kind("bands", "correlation", "shares")
@_output.plot_outputs("the most uncertain")
@_output.plot_top
@_output.plot_level
def command(shares: bool, check: Any = None, **options: Any) -> Uncertainty | VarianceShares:
    """Propagate the parameters' uncertainty to the outputs.

    \b
    kinsens uncertainty model.xml --end 100 --cv 0.05 --check sigma --plot bands.png
    kinsens uncertainty model.xml --end 100 --covariance fit.csv --out bands.csv
    """
    given = {name for name, value in click.get_current_context().params.items() if value is not None}
    if len(given.intersection(_WAYS)) != 1:
        raise click.UsageError("Give one of --cv, --std, --covariance, --samples and --fisher.")
    if not check:
        _output.refuse(_CHECK_OPTIONS, "needs --check")
    if shares and (check or any(name.startswith("plot_") for name in given)):
        raise click.UsageError("--shares goes with neither --check nor --plot-*. Try --plot-kind shares.")
    checking = {name: options.pop(name) for name in _CHECK_OPTIONS if name in options}
    if "fisher" in options:
        options["fisher"] = load_result(options["fisher"])
    result = propagate(**options)
    if shares:
        return result.shares()
    if "plot" not in given:
        result.band()  # for its warning, which a plot gives by itself
    return result.check(check, **checking) if check else result
