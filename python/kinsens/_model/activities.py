"""Activities: factors on the rates, which a model has only once something names one."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

from kinsens._model.description import Description, Parameter

_OPENING = "activity("


def is_activity(name: object) -> bool:
    """Whether a name, or a pattern, is written like one."""
    return isinstance(name, str) and name.startswith(_OPENING)


def activities_of(model: Description) -> dict[str, tuple[str, ...]]:
    """The reactions that each activity scales: first their own, and then those of BioNetGen's rules."""
    own = {f"{_OPENING}{item.id})": (item.id,) for item in model.reactions}
    return own | {f"{_OPENING}rule({name}))": ids for name, ids in model.reaction_rules.items()}


def with_factors(model: Description, factors: Mapping[str, tuple[str, ...]]) -> Description:
    """With a parameter of value 1 for each key, by which the rates of its reactions are multiplied.

    The parameters come last, so all others keep their slots.
    """
    by_reaction: dict[str, list[str]] = {}
    for name, reactions in factors.items():
        for reaction in reactions:
            by_reaction.setdefault(reaction, []).append(name)
    return dataclasses.replace(
        model,
        parameters=model.parameters + tuple(Parameter(name, 1.0, listed=False) for name in factors),
        reactions=tuple(
            item._replace(rate=("times", *by_reaction[item.id], item.rate))
            if item.id in by_reaction
            else item
            for item in model.reactions
        ),
    )
