"""`kinsens report`."""

from pathlib import Path
from typing import Any

import click

from kinsens._report import SUFFIXES, report
from kinsens.cli import _options


@click.command("report")
@_options.model
@_options.times
@_options.file_option("--out", SUFFIXES, "The page to write.", default="report.html", show_default=True)
@_options.wrt
@_options.names_option(
    "--outputs",
    "Ids, patterns such as 'S*', or formulas. Default: the species, or a rule-based network's observables.",
)
@_options.names_option(
    "--sections",
    "Some of trajectories, parameters, reactions, features, steady-state, limit-cycle, time-scales, uncertainty, "
    "theorems and model. Default: all.",
)
@_options.positive_option("--cv", "The coefficient of variation of each parameter. Default: 0.05.")
@_options.start
@_options.solver
def command(out: Path, **options: Any) -> None:
    """Write every analysis into one page that works offline.

    A section that does not apply, or would take long, is left out. The page and standard error say why.

    \b
    kinsens report model.xml --end 100 --out report.html
    kinsens report model.xml --end 100 --outputs ATP --sections parameters,reactions
    """
    for section, reason in report(path=out, **options).items():
        click.echo(f"{section}: left out. {reason}", err=True)
    click.echo(f"Wrote {out}", err=True)
