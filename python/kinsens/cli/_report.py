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
@_options.outputs
@_options.positive_option("--cv", "The coefficient of variation of each parameter. Default: 0.05.")
@_options.start
@_options.solver
def command(out: Path, **options: Any) -> None:
    """Write every analysis into one page that works offline.

    A section that does not apply, or would take long, is left out. The page and standard error say why.

    \b
    kinsens report model.xml --end 100 --out report.html
    """
    for section, reason in report(path=out, **options).items():
        click.echo(f"{section}: left out. {reason}", err=True)
    click.echo(f"Wrote {out}", err=True)
