"""Writes a network as SBML level 3 version 2, or version 1 if it has a fast reaction."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kinsens._base.files import destination, replacing
from kinsens._errors import UnsupportedError
from kinsens._io._mathml import SBML_ID, TOO_LARGE, MathWriter, nodes, wrapped
from kinsens._io._sbml_tables import stand_in, with_tables
from kinsens._io._sbml_validity import require_valid
from kinsens._io._source import MAX_FILE_BYTES
from kinsens._io._xml import XHTML, number_text
from kinsens._model.activities import activities_of, is_activity, with_factors
from kinsens._model.arity import ARITY
from kinsens._model.description import (
    Constraint,
    Description,
    Event,
    Formula,
    Function,
    Parameter,
    Reaction,
    Species,
    new_id,
)

_CORE = "http://www.sbml.org/sbml/level3/version{}/core"
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_sbml(
    description: Description, overrides: Mapping[str, float], path: str | os.PathLike[str]
) -> None:
    """Writes a checked description, whole or not at all. `overrides` holds values as `with_values` takes them."""
    target = destination(path, (".xml", ".sbml"))
    if description.starts_at_rest:
        raise UnsupportedError(
            "SBML cannot say that a network first comes to rest. Take it with problem.network(..., equilibrate=False)."
        )
    version = 1 if any(item.fast for item in description.reactions) else 2
    root = Element("sbml", xmlns=_CORE.format(version), level="3", version=str(version))
    try:
        root.append(_ModelWriter(*_with_activities(description, overrides), version).model())
        for element in root.iter("ci"):
            _checked_id(element.text or "")
        indent(root)
        data = tostring(root, encoding="UTF-8", xml_declaration=True)
    except RecursionError:
        raise UnsupportedError(TOO_LARGE) from None
    require_valid(data)
    data = with_tables(data, list(description.splines.values()))
    if description.splines and len(data) > MAX_FILE_BYTES:
        raise UnsupportedError(
            f"With its inputs the file would be larger than the limit of {MAX_FILE_BYTES >> 20} MiB, and not load "
            "again. Give them fewer samples."
        )
    with replacing(target) as scratch, open(scratch, "wb") as file:
        file.write(data)


def _with_activities(model: Description, values: Mapping[str, float]) -> tuple[Description, dict[str, float]]:
    """Each activity that has a value becomes a parameter, such as activity_J1."""
    factors, renamed = {}, dict(values)
    if names := list(filter(is_activity, values)):
        taken, reactions = {entry.id for entry in model.entries()}, activities_of(model)
        for name in names:
            key = new_id(re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_"), taken)
            factors[key], renamed[key] = reactions[name], renamed.pop(name)
    return with_factors(model, factors), renamed


def _checked_id(name: str) -> str:
    if "." in name:
        raise UnsupportedError(
            f"In SBML only its own reaction can read the local parameter {name!r}. Make it a global one."
        )
    if not SBML_ID.fullmatch(name):
        raise UnsupportedError(
            f"{name!r} cannot be an id in SBML, which allows only ASCII letters, digits and _. Rename it."
        )
    return name


def _element(tag: str, *children: Element, **attributes: str | float | None) -> Element:
    """An element with those attributes that have a value."""
    texts = {key: _text(value) for key, value in attributes.items() if value not in (None, "")}
    if "id" in texts:
        _checked_id(texts["id"])
    return wrapped(tag, *children, **texts)


def _text(value: str | float | None) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str) or value is None:
        return _NOT_XML.sub(" ", value or "")
    return number_text(float(value))


def _add_lists(parent: Element, **lists: Iterable[Element]) -> Element:
    """Adds those that are not empty, in order: `Events` becomes `listOfEvents`."""
    for name, children in lists.items():
        if listed := list(children):
            SubElement(parent, f"listOf{name}").extend(listed)
    return parent


class _ModelWriter:
    def __init__(self, description: Description, overrides: Mapping[str, float], version: int) -> None:
        self._description, self._version = description, version
        self._overrides = {name.removesuffix("(0)"): value for name, value in overrides.items()}
        self._species_ids = {species.id for species in description.species}
        self._taken = {entry.id for entry in description.entries()}
        # libSBML takes a function that is named like an operator for that operator.
        free = {name for name in description.functions if SBML_ID.fullmatch(name)} - self._taken - set(ARITY)
        self._taken |= free
        self._function_ids = {
            name: name
            if name in free
            else self._new_id(re.sub(r"\W", "_", f"{name}_function", flags=re.ASCII))
            for name in description.functions
        }
        self._table_ids = {name: self._id_like(name) for name in description.splines}
        # A local parameter that has become an input has to be a global one.
        renamed = {name: self._id_like(name) for name in description.assignment_rules if "." in name}
        parameters = [item._replace(id=renamed.get(item.id, item.id)) for item in description.parameters]
        self._math = MathWriter(description, self._function_ids, self._table_ids, renamed, version)
        self._rules = {renamed.get(name, name): rule for name, rule in description.assignment_rules.items()}
        self._varying = {*self._rules, *description.rate_rules, *description.algebraic_rules}
        self._varying |= {target for event in description.events for target, _ in event.assignments}
        self._reacting = {name for item in description.reactions for name, _ in item.stoichiometry}
        self._default_compartment = self._new_id("compartment")
        self._unplaced = {entry.id: entry for entry in parameters if "." not in entry.id}
        self._locals: dict[str, list[Parameter]] = {}
        for entry in parameters:
            if "." in entry.id:
                self._locals.setdefault(entry.id.partition(".")[0], []).append(entry)

    def model(self) -> Element:
        description = self._description
        reactions = [self._reaction(reaction) for reaction in description.reactions]  # places stoichiometries
        initial = [item for item in description.initial_assignments.items() if item[0] not in self._overrides]
        rules = self._assignments("assignmentRule", self._rules.items())
        rules += self._assignments("rateRule", description.rate_rules.items())
        rules += [self._algebraic_rule(*item) for item in description.algebraic_rules.items()]
        parts = {
            "Compartments": self._compartments(),
            "Species": map(self._species, description.species),
            "Parameters": map(self._parameter, self._unplaced.values()),
            "InitialAssignments": self._assignments("initialAssignment", initial, "symbol"),
            "Rules": rules,
            "Constraints": list(map(self._constraint, description.constraints)),
            "Reactions": reactions,
            "Events": list(map(self._event, description.events)),
        }
        model = _add_lists(
            _element("model", name=description.name), FunctionDefinitions=self._functions(), **parts
        )
        for symbol in model.iter("csymbol"):  # libSBML's search for cycles takes its text for an id
            while symbol.text in self._taken:
                symbol.text += "_"
        return model

    def _assignments(
        self, tag: str, pairs: Iterable[tuple[str, Formula]], key: str = "variable"
    ) -> list[Element]:
        return [_element(tag, self._math.math(formula), **{key: name}) for name, formula in pairs]

    def _algebraic_rule(self, variable: str, formula: Formula) -> Element:
        """SBML looks for the variable in the rule itself, and not in the assignment rules that it reads."""
        if variable not in nodes(self._math.expanded(formula)):
            formula = ("plus", formula, ("times", 0.0, variable))
        return _element("algebraicRule", self._math.math(formula))

    def _new_id(self, wanted: str) -> str:
        return new_id(wanted, self._taken)

    def _id_like(self, name: str) -> str:
        return self._new_id(re.sub(r"\W", "_", name, flags=re.ASCII))

    def _functions(self) -> Iterator[Element]:
        """Once all other formulas are written."""
        if self._math.calls_rate_of:
            yield _element(
                "functionDefinition", self._math.definition(Function(("x",), math.nan)), id="rateOf"
            )
        for index, name in enumerate(self._table_ids.values()):
            yield _element("functionDefinition", self._math.definition(stand_in(index)), id=name)
        for name, function in self._description.functions.items():
            if self._math.is_closed(name):
                yield _element(
                    "functionDefinition", self._math.definition(function), id=self._function_ids[name]
                )

    def _compartments(self) -> Iterator[Element]:
        compartments: list[tuple[str, float | None, str, str]] = [*self._description.compartments]
        if any(species.compartment is None for species in self._description.species):
            compartments.append((self._default_compartment, 1.0, "", ""))
        for name, size, label, _ in compartments:
            size, constant = self._overrides.get(name, size), name not in self._varying
            yield _element(
                "compartment", id=name, name=label, spatialDimensions="3", size=size, constant=constant
            )

    def _species(self, species: Species) -> Element:
        is_amount = species.only_substance if species.id in self._overrides else species.initial_is_amount
        initial = self._overrides.get(species.id, species.initial)
        # An algebraic rule may be taken to determine any species that is neither constant nor changed by reactions.
        is_fixed = species.id not in self._varying and (species.boundary or species.id not in self._reacting)
        return _element(
            "species",
            id=species.id,
            name=species.name,
            compartment=species.compartment or self._default_compartment,
            initialAmount=initial if is_amount else None,
            initialConcentration=None if is_amount else initial,
            hasOnlySubstanceUnits=species.only_substance,
            boundaryCondition=species.boundary,
            constant=bool(self._description.algebraic_rules) and is_fixed,
            conversionFactor=species.conversion_factor,
        )

    def _value(self, parameter: Parameter) -> float | None:
        return self._overrides.get(parameter.id, parameter.value)

    def _parameter(self, entry: Parameter) -> Element:
        constant = entry.id not in self._varying
        return _element(
            "parameter", id=entry.id, name=entry.name, value=self._value(entry), constant=constant
        )

    def _reaction(self, reaction: Reaction) -> Element:
        fast = reaction.fast if self._version == 1 else None
        element = _element(
            "reaction", id=reaction.id, name=reaction.name, reversible=reaction.reversible, fast=fast
        )
        references = [self._reference(reaction.id, *entry) for entry in reaction.stoichiometry]
        _add_lists(element, Reactants=(entry for is_reactant, entry in references if is_reactant))
        _add_lists(element, Products=(entry for is_reactant, entry in references if not is_reactant))
        local = self._locals.get(reaction.id, [])
        short = self._local_ids(reaction, local)
        law = _element("kineticLaw", self._math.math(reaction.rate, short))
        parameters = (
            _element("localParameter", id=short[item.id], name=item.name, value=self._value(item))
            for item in local
        )
        read = {entry.text or "" for entry in law.iter("ci")} - set(short.values())
        modifiers = sorted((read & self._species_ids) - {species for species, _ in reaction.stoichiometry})
        _add_lists(
            element, Modifiers=(_element("modifierSpeciesReference", species=key) for key in modifiers)
        )
        element.append(_add_lists(law, LocalParameters=parameters))
        return element

    def _local_ids(self, reaction: Reaction, local: list[Parameter]) -> dict[str, str]:
        """Their ids in the rate. None may hide a global one that the rate reads, or a species of the reaction."""
        short = {entry.id: entry.id.partition(".")[2] for entry in local}
        if not short:
            return short
        read = {entry.text for entry in self._math.math(reaction.rate).iter("ci")}
        read |= {species for species, _ in reaction.stoichiometry}
        for key, name in short.items():
            while short[key] in read:
                name += "_"
                short[key] = short[key] if name in short.values() else name
        return short

    def _reference(self, reaction: str, species: str, coefficient: Formula) -> tuple[bool, Element]:
        """Whether the species is a reactant, and its entry in the reaction."""
        if not isinstance(coefficient, str | tuple):
            entry = _element(
                "speciesReference", species=species, stoichiometry=abs(coefficient), constant=True
            )
            return coefficient < 0, entry
        size: Formula = coefficient
        if isinstance(coefficient, tuple) and coefficient[0] == "minus" and len(coefficient) == 2:
            size = coefficient[1]
        if isinstance(size, str) and size in self._unplaced and not self._unplaced[size].listed:
            name, value = size, self._value(self._unplaced.pop(size))
        else:
            name, value = self._new_id(f"{reaction}_{species}"), None
            self._rules[name] = size
            self._varying.add(name)
        constant = name not in self._varying
        entry = _element("speciesReference", id=name, species=species, stoichiometry=value, constant=constant)
        return size is not coefficient, entry

    def _constraint(self, constraint: Constraint) -> Element:
        element = _element("constraint", self._math.math(constraint.condition, condition=True))
        if constraint.message:
            SubElement(SubElement(element, "message"), "p", xmlns=XHTML).text = _text(constraint.message)
        return element

    def _event(self, event: Event) -> Element:
        write = self._math.math
        element = _element(
            "event",
            _element(
                "trigger",
                write(event.trigger, condition=True),
                initialValue=event.initial_value,
                persistent=event.persistent,
            ),
            id=self._new_id(event.id) if SBML_ID.fullmatch(event.id) else None,
            useValuesFromTriggerTime=event.values_from_trigger_time,
        )
        for tag, formula in (("priority", event.priority), ("delay", event.delay)):
            if formula is not None:
                element.append(_element(tag, write(formula)))
        return _add_lists(element, EventAssignments=self._assignments("eventAssignment", event.assignments))
