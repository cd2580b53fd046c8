"""Refuses an export that would not load again, or that says what kinsens allows and SBML forbids.

These are the rules of SBML that the writer cannot meet by itself. libSBML's validation is not run, since it takes
minutes for a chain of a few hundred assignments.
"""

from __future__ import annotations

import graphlib
import io
from collections.abc import Iterable, Mapping
from typing import NoReturn

from kinsens._errors import KinsensError, UnsupportedError
from kinsens._io._mathml import nodes
from kinsens._io._sbml import read_sbml
from kinsens._io._sbml_defaults import formulas
from kinsens._io._source import Folder
from kinsens._model.description import Description, Formula


def require_valid(data: bytes) -> None:
    try:
        model, _ = read_sbml(Folder(lambda _: io.BytesIO(data)).read("model"))
    except KinsensError as error:
        _refuse(f"The file would not load again. {error} Name parts of a large formula by rules.")
    _check_conversion_factors(model)
    _check_names(model)
    _check_cycles(model)


def _refuse(reason: str) -> NoReturn:
    raise UnsupportedError(f"The network cannot be written as SBML. {reason}") from None


def _names(formula: Formula) -> set[str]:
    return {item for item in nodes(formula) if isinstance(item, str)}


def _rates(formula: Formula) -> set[str]:
    """The ids of which it takes rateOf."""
    return {item[1] for item in nodes(formula) if isinstance(item, tuple) and item[0] == "rateOf"}


def _check_conversion_factors(model: Description) -> None:
    constants = {item.id for item in model.parameters if item.listed} - {
        *model.assignment_rules,
        *model.rate_rules,
        *model.algebraic_rules,
    }
    constants -= {target for event in model.events for target, _ in event.assignments}
    for species in model.species:
        if species.conversion_factor and species.conversion_factor not in constants:
            _refuse(
                f"The conversion factor {species.conversion_factor!r} is no constant parameter. "
                f"Make it a factor of the stoichiometries of {species.id!r}."
            )


def _check_names(model: Description) -> None:
    everything = ("plus", *formulas(model), *(item.condition for item in model.constraints))
    for name in sorted(_names(everything) - {item.id for item in model.entries()}):
        _refuse(f"A formula reads {name!r}, which is not in the model. Define it.")
    ruled = {*model.assignment_rules, *model.algebraic_rules}
    computed = {*ruled, *(item.id for item in model.reactions)}
    computed |= {item.id for item in model.species if item.compartment in ruled and not item.only_substance}
    for name in sorted(_rates(everything) & computed):
        _refuse(
            f"It has rateOf({name}), and SBML allows none of a reaction, of what an assignment or an algebraic "
            "rule sets, or of a concentration in a compartment that one sets. Write that rate of change out as a "
            "formula."
        )


def _check_cycles(model: Description) -> None:
    """SBML goes by the ids in a formula, so it sees a cycle where the values have none."""
    assigned = {**model.initial_assignments, **model.assignment_rules}
    rates = {item.id: item.rate for item in model.reactions}
    reads = {name: _names(formula) for name, formula in (assigned | rates).items()}
    for item in model.species:
        is_amount = item.only_substance and item.initial_is_amount
        if not is_amount and item.id in reads.get(item.compartment or "", ()):
            _refuse(
                f"The size of {item.compartment!r} is computed from {item.id!r}, a concentration in it, which is a "
                "cycle in SBML. Compute both from a parameter."
            )
    _require_no_cycle(reads)
    changes = {name: found for name, formula in assigned.items() if (found := _rates(formula))}
    by_way_of = set(changes)
    movers = [(formula, [name]) for name, formula in model.rate_rules.items()]
    movers += [(item.rate, [name for name, _ in item.stoichiometry]) for item in model.reactions]
    moved = {name for _, names in movers for name in names}
    changes = {name: found & moved for name, found in changes.items()}
    for formula, names in movers:
        if found := (_rates(formula) & moved) | (_names(formula) & by_way_of):
            for name in names:
                changes.setdefault(name, set()).update(found)
    _require_no_cycle(changes)


def _require_no_cycle(reads: Mapping[str, Iterable[str]]) -> None:
    try:
        graphlib.TopologicalSorter({name: sorted(read) for name, read in reads.items()}).prepare()
    except graphlib.CycleError as error:
        _refuse(
            f"SBML would take {' -> '.join(error.args[1][:8])} for a cycle. Where these use rateOf, amount or "
            "concentration, write that out as a formula of other quantities."
        )
