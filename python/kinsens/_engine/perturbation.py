"""Variants of a network whose rates can be perturbed. Control is a response to those perturbations."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Literal, TypeAlias

from kinsens._base.arguments import one_of
from kinsens._base.labels import Labels, Names, abridged, chosen, listed
from kinsens._base.terms import term
from kinsens._compiler.lowering import sparse_rows
from kinsens._compiler.names import shared_rules
from kinsens._core import INERTIA
from kinsens._engine.directions import Directions, along_slots
from kinsens._errors import ArgumentError, warn
from kinsens._model.description import Description, Formula, Reaction, Spline
from kinsens._network import Network, require_network

Perturbation: TypeAlias = Literal["relative", "additive"]


def perturbed(
    net: Network, perturbation: Perturbation, reactions: Names | None = None
) -> tuple[Network, Directions]:
    """The network with each rate v replaced by v (1 + e) or v + e, where e is 0, and the e of `reactions`.

    The column of a rule moves the e of all its reactions alike. Results carry the origin of the network that such a
    variant was made from.
    """
    require_network(net)
    one_of("perturbation", perturbation, ("relative", "additive"))
    relative = perturbation == "relative"
    columns = _columns(net, reactions, relative)

    def rate(reaction: Reaction, e: Formula) -> Formula:
        return ("times", reaction.rate, ("plus", 1.0, e)) if relative else _plus(reaction, e)

    def edit(description: Description) -> Description:
        edited = tuple(
            item._replace(rate=rate(item, ("perturbation", j, 1.0)))
            for j, item in enumerate(description.reactions)
        )
        return dataclasses.replace(description, reactions=edited, perturbations=len(edited))

    variant = net._variant(perturbation, edit)
    slots = dict(zip(net.reactions, variant._compiled.layout.perturbation_slots, strict=True))
    moved = [{slots[name]: 1.0 for name in members} for members in columns.values()]
    inputs = sparse_rows(moved, len(variant._inputs))
    return variant, Directions(tuple(columns), inputs, size=1.0 if relative else 0.0)


def _plus(reaction: Reaction, *terms: Formula) -> Formula:
    """A fast reaction's law stands for a rate without bound, which makes up for whatever is added to it."""
    return ("plus", reaction.rate, *(("times", INERTIA, term) if reaction.fast else term for term in terms))


def _columns(net: Network, reactions: Names | None, relative: bool) -> dict[str, Labels]:
    """The reactions of each column. Only a pattern that starts with "rule(" matches rules."""
    if reactions is None:
        return {name: (name,) for name in net.reactions}
    given, rules, rates = listed(reactions, "reactions"), net.reaction_rules, net._compiled.layout.rates
    others = [name for name in given if name not in rates]
    for name in others:
        if f"rule({name})" in rules:
            raise ArgumentError(f"{name!r} is a rule. For all its reactions write 'rule({name})'.")
    if not any(name.startswith("rule(") for name in others):
        return {name: (name,) for name in chosen(given, "reactions", net.reactions)}
    if not rules:
        raise ArgumentError(
            "The model has no reaction rules. They come from the comments of a BioNetGen .net file."
        )
    if not relative:
        wanted = term("perturbation='relative'")
        raise ArgumentError(f"A rule needs {wanted}, since its reactions have no one rate to add to.")
    columns: dict[str, Labels] = {}
    for name in given:
        if name.startswith("rule("):
            columns |= {key: rules[key] for key in chosen(name, "rules", rules)}
        else:
            columns |= {
                key: (key,) for key in ((name,) if name in rates else chosen(name, "reactions", rates))
            }
    _warn_of_shared_reactions(columns, rules)
    return columns


def _warn_of_shared_reactions(columns: Mapping[str, Labels], rules: Mapping[str, Labels]) -> None:
    if left_out := shared_rules(columns, rules):
        warn(
            "A rule's column leaves out the reactions that it shares with another rule, since the file does not "
            f"give their shares. For those, add {abridged(left_out)} to {term('reactions')}."
        )


def pushed(
    net: Network, columns: Mapping[str, Mapping[str, Formula]], splines: Mapping[str, Spline]
) -> tuple[Network, Directions]:
    """The network with each rate v_j replaced by v_j + sum_k e_k columns[k][j], and the e_k."""
    terms: dict[str, list[Formula]] = {name: [] for name in net.reactions}
    for k, column in enumerate(columns.values()):
        for name, shape in column.items():
            terms[name].append(("perturbation", k, shape))

    def edit(description: Description) -> Description:
        edited = tuple(item._replace(rate=_plus(item, *terms[item.id])) for item in description.reactions)
        return dataclasses.replace(
            description,
            reactions=edited,
            splines={**description.splines, **splines},
            perturbations=len(columns),
        )

    variant = net._variant(None, edit)
    return variant, along_slots(variant, tuple(columns), variant._compiled.layout.perturbation_slots)
