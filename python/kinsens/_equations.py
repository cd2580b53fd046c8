"""A network's reactions as text, for people to read."""

from __future__ import annotations

import textwrap

from ._description import Reaction
from ._formula import format_formula
from ._network import Network

_LONGEST = 120


def equations(net: Network) -> dict[str, str]:
    """Each reaction as, say, "A + 2 B -> C"."""
    return {reaction.id: _equation(reaction) for reaction in net._description.reactions}


def _equation(reaction: Reaction) -> str:
    sides: dict[bool, list[str]] = {False: [], True: []}
    for name, coefficient in reaction.stoichiometry:
        if not isinstance(coefficient, int | float):
            sides[True].append(f"({format_formula(coefficient)}) {name}")
        else:
            sides[coefficient > 0].append(name if abs(coefficient) == 1 else f"{abs(coefficient):g} {name}")
    return textwrap.shorten(" -> ".join(" + ".join(side) for side in sides.values()), _LONGEST)
