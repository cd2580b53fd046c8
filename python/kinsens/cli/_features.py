"""`kinsens features`."""

from typing import Any

import click

from kinsens._analyses.features.features import features
from kinsens._analyses.features.result import Features
from kinsens._compiler.features import FEATURES
from kinsens.cli import _options, _output


@click.command("features")
@_options.model
@_options.positive_option(
    "--end", "The last time, in the model's unit. Time starts at 0.", "T", required=True
)
@_options.outputs
@_options.wrt
@click.option("--values-only", is_flag=True, help="Leave out the derivatives.")
@_options.start
@_options.solver
@_output.scaled
@_output.result
@_output.plot_kind("ranking", "heatmap")
@_options.choice_option("--plot-feature", FEATURES, "The feature of a ranking. Default: peak.")
@_output.plot_output("the one that moves most")
@_output.plot_wrt
@_output.plot_top
def command(values_only: bool, **options: Any) -> Features:
    """Compute peaks, troughs, their times, areas and widths, and what they depend on.

    For the control by each reaction, give --wrt 'activity(*)'.

    \b
    kinsens features model.xml --end 100 --outputs ERK --wrt 'activity(*)' --scaled --plot features.png
    """
    if values_only:
        _output.refuse(["wrt", "scaled", "plot"], "does not go with --values-only")
        options["wrt"] = []
    return features(**options)
