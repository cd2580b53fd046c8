"""The `kinsens` command."""

from __future__ import annotations

import contextlib
import errno
import importlib
import io
import sys
import warnings
from typing import Any

import click

from kinsens._base.terms import spelling
from kinsens._errors import KinsensError, suggestion
from kinsens._version import __version__
from kinsens.cli._options import INTERRUPTED
from kinsens.cli._terms import spelled

__all__ = ["main"]

# In the order of the help. The command `steady-state` is `command` in the module `_steady_state`.
_COMMANDS = (
    "info",
    "report",
    "simulate",
    "response",
    "control",
    "features",
    "kernel",
    "theorems",
    "steady-state",
    "limit-cycle",
    "ildm",
    "reduce",
    "uncertainty",
    "identifiability",
    "petab",
    "sweep",
)


class _Commands(click.Group):
    """Imports a command when it is wanted, and turns errors and warnings into lines on standard error."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        # On Windows click would replace a pattern such as 'k*' by the files that match it.
        settings["windows_expand_args"] = False
        return super().main(*arguments, **settings)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:  # the shell is completing a word
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, _COMMANDS)}")
        command: click.Command = importlib.import_module(f"._{cmd_name.replace('-', '_')}", __name__).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        def speller(term: str) -> str:
            return spelled(self.get_command(ctx, str(ctx.invoked_subcommand)) or self, term)

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as in files, whatever the locale
        with warnings.catch_warnings(), spelling(speller):
            warnings.showwarning = lambda text, *_, **__: click.echo(f"Warning: {text}", err=True)
            try:
                return super().invoke(ctx)
            except KinsensError as error:
                raise click.ClickException(str(error)) from error
            except MemoryError as error:
                raise click.ClickException(
                    "Out of memory. Ask for fewer points, outputs or columns."
                ) from error
            except OSError as error:
                if error.errno == errno.EPIPE:  # the reader has seen enough, and click ends quietly
                    raise
                with contextlib.suppress(OSError):
                    sys.stdout.close()  # or else Python tries the rest again as it exits
                raise click.ClickException(f"{error}.") from error
            except KeyboardInterrupt:
                click.echo("\nInterrupted.", err=True)
                ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="kinsens")
def main() -> None:
    """Analyse a reaction network along its trajectory.

    MODEL is a file: SBML (also .gz), Antimony, BioNetGen .net or a COMBINE archive. Start with:

    \b
    kinsens info model.xml
    kinsens report model.xml --end 100
    """
