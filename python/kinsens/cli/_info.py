"""`kinsens info`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from .._errors import UnsupportedError
from .._network import Network
from . import _options

_ROWS_SHOWN = 20
_TERMS_SHOWN = 12


@click.command("info")
@_options.model
@click.option(
    "--all", "everything", is_flag=True, help=f"List everything, not the first {_ROWS_SHOWN} of each kind."
)
def command(net: Network, everything: bool) -> None:
    """List the species, reactions, parameters and conservation laws."""
    origin = net._origin()

    def described(key: str, value: str = "") -> str:
        name, unit = origin.display_names.get(key, key), origin.units.get(key)
        return f"{key}{value}" + (f" [{unit}]" if unit else "") + (f"  {name}" if name != key else "")

    click.echo(f"Model: {origin.model_name or 'unnamed'}")
    if origin.time_unit:
        click.echo(f"Unit of time: {origin.time_unit}")
    rows = None if everything else _ROWS_SHOWN
    _section("Species", [described(key) for key in net.species], rows)
    _section("Reactions", [described(key) for key in net.reactions], rows)
    _section(
        "Parameters", [described(key, f" = {value:.10g}") for key, value in net.parameters.items()], rows
    )
    try:
        _section(
            "Conservation laws, in amounts",
            conservation_laws(net, None if everything else _TERMS_SHOWN),
            rows,
        )
    except UnsupportedError as error:
        click.echo(f"\nConservation laws are not available. {error}")


def _section(title: str, lines: Sequence[str], limit: int | None) -> None:
    click.echo(f"\n{title} ({len(lines)})")
    for line in lines[:limit]:
        click.echo(f"  {' '.join(line.splitlines())}")
    if limit is not None and len(lines) > limit:
        click.echo(f"  ... and {len(lines) - limit} more (--all lists them)")


def conservation_laws(net: Network, max_terms: int | None = None) -> list[str]:
    """Each law as an equation such as "A + 2 B = 3"."""
    structure = net.structure
    laws = structure.conservation.tocsr().sorted_indices()
    equations = []
    for start, stop, total in zip(laws.indptr[:-1], laws.indptr[1:], structure.totals, strict=True):
        terms = [
            f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):g} '}{structure.species[i]}"
            for i, weight in zip(laws.indices[start:stop][:max_terms], laws.data[start:stop], strict=False)
        ]
        if len(terms) < stop - start:
            terms.append(f"... ({stop - start} terms)")
        equations.append(f"{' '.join(terms).removeprefix('+ ')} = {total:.10g}")
    return equations
