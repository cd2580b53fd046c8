"""`kinsens info`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from kinsens._base.labels import abridged
from kinsens._compiler.moieties import conservation_laws
from kinsens._errors import UnsupportedError
from kinsens._model.printer import equations
from kinsens._network import Network
from kinsens.cli import _options

_ROWS_SHOWN = 20
_TERMS_SHOWN = 12


@click.command("info")
@_options.model
@click.option(
    "--all", "everything", is_flag=True, help=f"List everything, not the first {_ROWS_SHOWN} of each kind."
)
def command(net: Network, everything: bool) -> None:
    """List species, reactions, parameters and conservation laws."""
    origin, species = net._origin(), set(net.species)

    def described(key: str, value: str = "") -> str:
        name, unit = origin.display_names.get(key, key), origin.units.get(key)
        return f"{key}{value}" + (f" [{unit}]" if unit else "") + (f"  {name}" if name != key else "")

    click.echo(f"Model: {origin.model_name or 'unnamed'}")
    if origin.time_unit:
        click.echo(f"Unit of time: {origin.time_unit}")
    rows = None if everything else _ROWS_SHOWN
    _section("Species", [described(key) for key in net.species], rows)
    _section(
        "Reactions", [described(key, f": {text}") for key, text in equations(net._description).items()], rows
    )
    if fast := net._compiled.layout.fast:
        _section("Fast reactions, which are at equilibrium", list(fast), rows)
    if net.reaction_rules:
        made = [
            f"{rule}: {abridged(ids, len(ids) if everything else 6)}"
            for rule, ids in net.reaction_rules.items()
        ]
        _section("BioNetGen's rules, with their reactions", made, rows)
    ruled = [
        *net._description.assignment_rules,
        *net._description.rate_rules,
        *net._description.algebraic_rules,
    ]
    if variables := [described(key) for key in ruled if key not in species]:
        _section("Other outputs, set by rules", variables, rows)
    _section(
        "Parameters", [described(key, f" = {value:.10g}") for key, value in net.parameters.items()], rows
    )
    try:
        _section(
            "Conservation laws, in amounts",
            conservation_laws(net.structure, None if everything else _TERMS_SHOWN),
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
