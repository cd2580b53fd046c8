"""The network in which some assumptions hold.

No assumption changes a stoichiometry, so every total stays. A reaction at equilibrium becomes a fast one. A steady
species gets a new fast reaction, whose law is that species' balance. It has the stoichiometry of a *carrier*, a
reaction that restores the species, and so moves what the species takes up or releases as its steady level changes.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

from kinsens import _core
from kinsens._analyses.reduction.candidates import Assumption, Channel, Vector, channels_of
from kinsens._compiler.lowering import sparse_rows
from kinsens._model.algebraic_rules import best_matching
from kinsens._model.description import Description, Formula, Reaction, new_id
from kinsens._network import Network


class Reducer:
    def __init__(self, net: Network) -> None:
        self._net, self._index = net, net._compiled.layout.state_index
        self._own = (
            [item.direction for item in channels_of(net, fast=True)] if net._compiled.layout.fast else []
        )

    def compatible(self, assumptions: Sequence[Assumption]) -> list[Assumption]:
        """Without each that those before it, or the network's own fast reactions, decide or contradict."""
        kept, steady, tied = list[Assumption](), set[int](), set[int]()
        for item in assumptions:
            if item.state and self._index[item.state] not in tied:
                steady.add(self._index[item.state])
                kept.append(item)
            elif not item.state and steady.isdisjoint(item.channels[0].direction):
                tied.update(item.channels[0].direction)
                kept.append(item)
        equilibria = [item for item in kept if not item.state]
        free = {equilibria[k] for k in self._free([item.channels[0] for item in equilibria])}
        kept = [item for item in kept if item.state or item in free]
        return [kept[k] for k in _independent([item.balance for item in kept])]

    def network(self, assumptions: Sequence[Assumption]) -> Network | None:
        """None if there are not enough independent carriers."""
        if (carriers := self._carriers([item for item in assumptions if item.channels])) is None:
            return None
        model = self._edited(assumptions, carriers)
        bare = Network(model)
        solved = model.algebraic_rules.keys() - bare._compiled.layout.slots.keys()
        return Network(
            bare._shared, {name: value for name, value in self._net._values.items() if name not in solved}
        )

    def _free(self, channels: Sequence[Channel]) -> list[int]:
        """The places of those that depend neither on earlier ones nor on the network's own."""
        rows = _independent([*self._own, *(channel.direction for channel in channels)])
        return [k - len(self._own) for k in rows if k >= len(self._own)]

    def _carriers(self, assumptions: Sequence[Assumption]) -> dict[Assumption, Channel] | None:
        by_name = {next(iter(channel.weights)): channel for item in assumptions for channel in item.channels}
        options = [
            {next(iter(channel.weights)): 1.0 + min(rank, 9) for rank, channel in enumerate(item.channels)}
            for item in assumptions
        ]
        chosen = [by_name[name] for name in (best_matching(options) if options else []) if name]
        return (
            dict(zip(assumptions, chosen, strict=True))
            if len(self._free(chosen)) == len(assumptions)
            else None
        )

    def _edited(self, assumptions: Sequence[Assumption], carriers: dict[Assumption, Channel]) -> Description:
        model = self._net._model
        reactions, added = {item.id: item for item in model.reactions}, []
        taken = {item.id for item in (*model.entries(), *model.events)} | set(model.functions)
        for item, channel in carriers.items():
            first = reactions[next(iter(channel.weights))]
            if not item.state and len(channel.weights) == 1:
                reactions[first.id] = first._replace(fast=True)
                continue
            # The law has to run the reaction towards the steady level.
            is_reversed = item.state and channel.direction[self._index[item.state]] < 0
            law: Formula = ("minus", item.law) if is_reversed else item.law
            name = re.sub(r"\W", "_", f"steady_{item.state}" if item.state else f"equilibrium_{first.id}")
            added.append(Reaction(new_id(name, taken), first.stoichiometry, law, reversible=True, fast=True))
        rules = {item.state: item.law for item in assumptions if not item.channels}
        by_rule = dict(model.reaction_rules)
        if by_rule and added:
            by_rule[""] = (*by_rule.get("", ()), *(item.id for item in added))
        return dataclasses.replace(
            model,
            reactions=(*reactions.values(), *added),
            rate_rules={name: rule for name, rule in model.rate_rules.items() if name not in rules},
            algebraic_rules={**model.algebraic_rules, **rules},
            reaction_rules=by_rule,
        )


def _independent(rows: Sequence[Vector]) -> list[int]:
    return _core.Reduction(sparse_rows(rows, 1 + max((max(row) for row in rows), default=0))).independent


def subjects(item: Assumption) -> list[str]:
    """The ids of the steady state, or of the reactions at equilibrium."""
    return [item.state] if item.state else list(item.channels[0].weights)


def in_words(net: Network, item: Assumption) -> str:
    speed = f"It relaxes in {item.time_scale:.2g} {net._description.time_unit}".rstrip() + "."
    first, *others = subjects(item)
    if item.state:
        return f"{first} is steady: it is made as fast as it is used. {speed}"
    company = f" with {', '.join(others)}" if others else ""
    return f"{first} ({net.equations[first]}) is at equilibrium{company}. {speed}"
