"""Reads SBML, levels 1 to 3."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from kinsens._errors import KinsensError, ModelError, UnsupportedError
from kinsens._io._sbml_algebra import with_algebraic_rules
from kinsens._io._sbml_constraints import read_constraints
from kinsens._io._sbml_defaults import with_defaults
from kinsens._io._sbml_document import read_document
from kinsens._io._sbml_math import TreeReader
from kinsens._io._sbml_tables import with_splines, without_tables
from kinsens._io._sbml_units import UnitLabels
from kinsens._io._source import Source
from kinsens._model.arity import apply
from kinsens._model.description import (
    Compartment,
    Description,
    Event,
    Formula,
    Function,
    Parameter,
    Reaction,
    Species,
)


def read_sbml(source: Source) -> tuple[Description, Any]:
    """With libSBML's document."""
    data, splines = without_tables(source.data)
    document = read_document(source._replace(data=data))
    return with_splines(_ModelReader(document.getModel()).describe(), splines), document


class _ModelReader:
    """Level 3 version 2 lets any `math` be absent; the element that lacks it then has no effect."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._level = model.getLevel()
        self._units = UnitLabels(model)
        self._locals: dict[str, str] = {}
        self._trees = TreeReader(lambda name: self._locals.get(name, name), self._call)
        self._parameters = [self._parameter(entry, entry.getId()) for entry in model.getListOfParameters()]
        self._rate_of_is_stand_in = False
        self._omitted: list[str] = []  # stoichiometries
        self._algebraic: list[Formula] = []

    def describe(self) -> Description:
        model = self._model
        functions = self._functions()
        initial_assignments, assignment_rules, rate_rules = self._initial_assignments(), *self._rules()
        compartments = self._compartments({*initial_assignments, *assignment_rules})
        points = {entry.getId() for entry in model.getListOfCompartments()} - {
            entry.id for entry in compartments
        }
        size_units = {entry.id: entry.unit for entry in compartments}
        reactions = tuple(self._reaction(entry) for entry in model.getListOfReactions())
        description = Description(
            name=model.getName() or model.getId(),
            compartments=compartments,
            species=tuple(self._species(entry, size_units, points) for entry in model.getListOfSpecies()),
            parameters=tuple(self._parameters),
            reactions=reactions,
            functions=functions,
            initial_assignments=initial_assignments,
            assignment_rules=assignment_rules,
            rate_rules=rate_rules,
            events=self._events(),
            time_unit=self._units.default("time"),
        )
        if self._algebraic:
            description = with_algebraic_rules(description, self._algebraic, self._varying())
        constraints = read_constraints(model, self._trees, description)
        return with_defaults(dataclasses.replace(description, constraints=constraints), self._omitted)

    def _formula(self, tree: Any, place: str) -> Formula:
        try:
            return self._trees.read(tree)
        except KinsensError as error:
            raise type(error)(f"In {place}: {error}.") from None

    def _math(self, element: Any, place: str) -> Formula | None:
        tree = None if element is None else element.getMath()
        if tree is None and element is not None and self._level == 1:
            raise ModelError(f"In {place}: the formula cannot be read.")
        return None if tree is None else self._formula(tree, place)

    def _call(self, name: str, arguments: list[Formula]) -> Formula:
        if name == "rateOf" and self._rate_of_is_stand_in:
            return apply(name, arguments)
        return ("call", name, *arguments)

    def _functions(self) -> dict[str, Function]:
        functions: dict[str, Function] = {}
        for entry in self._model.getListOfFunctionDefinitions():
            name = entry.getId()
            if entry.getBody() is None:
                continue
            arguments = tuple(entry.getArgument(i).getName() or "" for i in range(entry.getNumArguments()))
            body = self._formula(entry.getBody(), f"function {name!r}")
            # Before rateOf was in SBML, tools wrote it as a function of that name whose value is NaN.
            if name == "rateOf" and isinstance(body, float) and math.isnan(body):
                self._rate_of_is_stand_in = True
            elif name in functions:
                raise ModelError(f"Two functions have the id {name!r}.")
            else:
                functions[name] = Function(arguments, body)
        return functions

    def _initial_assignments(self) -> dict[str, Formula]:
        formulas: dict[str, Formula] = {}
        for entry in self._model.getListOfInitialAssignments():
            self._add(formulas, entry.getSymbol(), entry, "initial assignment")
        return formulas

    def _rules(self) -> tuple[dict[str, Formula], dict[str, Formula]]:
        assignments: dict[str, Formula] = {}
        rates: dict[str, Formula] = {}
        for rule in self._model.getListOfRules():
            if rule.isRate():
                self._add(rates, rule.getVariable(), rule, "rate rule")
            elif not rule.isAlgebraic():
                self._add(assignments, rule.getVariable(), rule, "assignment rule")
            elif (formula := self._math(rule, "an algebraic rule")) is not None:
                self._algebraic.append(formula)
        return assignments, rates

    def _varying(self) -> set[str]:
        """The ids that are not declared constant. Level 1 has no such attribute."""
        model = self._model
        entries = [*model.getListOfCompartments(), *model.getListOfSpecies(), *model.getListOfParameters()]
        for reaction in model.getListOfReactions() if self._level == 3 else ():
            entries += [*reaction.getListOfReactants(), *reaction.getListOfProducts()]
        return {
            entry.getId()
            for entry in entries
            if entry.getId() and (self._level == 1 or not entry.getConstant())
        }

    def _add(self, formulas: dict[str, Formula], target: str, element: Any, kind: str) -> None:
        formula = self._math(element, f"the {kind} for {target!r}")
        if formula is not None:
            if target in formulas:
                raise ModelError(f"{target!r} has more than one {kind}.")
            formulas[target] = formula

    def _compartments(self, assigned: set[str]) -> tuple[Compartment, ...]:
        """All but the points: a compartment of no dimensions and no size is only a label."""
        compartments = []
        for entry in self._model.getListOfCompartments():
            size = entry.getSize() if entry.isSetSize() or self._level == 1 else None
            is_point = entry.getSpatialDimensionsAsDouble() == 0
            if not is_point or size is not None or entry.getId() in assigned:
                compartments.append(
                    Compartment(entry.getId(), size, entry.getName(), self._units.size(entry))
                )
        return tuple(compartments)

    def _species(self, entry: Any, size_units: dict[str, str], points: set[str]) -> Species:
        compartment = entry.getCompartment()
        is_amount = entry.isSetInitialAmount()
        initial = entry.getInitialAmount() if is_amount else None
        if entry.isSetInitialConcentration():
            if is_amount:
                raise ModelError(f"Species {entry.getId()!r} has both an initial amount and a concentration.")
            initial = entry.getInitialConcentration()
        only_substance = entry.getHasOnlySubstanceUnits() or compartment in points
        return Species(
            entry.getId(),
            initial,
            None if compartment in points else compartment,
            initial_is_amount=is_amount or (initial is None and only_substance),
            only_substance=only_substance,
            boundary=entry.getBoundaryCondition() or entry.getConstant(),
            conversion_factor=entry.getConversionFactor() or self._model.getConversionFactor() or None,
            name=entry.getName(),
            unit=self._units.species(entry, None if only_substance else size_units.get(compartment, "")),
        )

    def _parameter(self, entry: Any, full_id: str) -> Parameter:
        value = entry.getValue() if entry.isSetValue() else None
        name = entry.getName()
        return Parameter(
            full_id, value, "" if name == entry.getId() else name, self._units.named(entry.getUnits())
        )

    def _reaction(self, entry: Any) -> Reaction:
        name = entry.getId()
        stoichiometry = [self._participant(item, -1.0, name) for item in entry.getListOfReactants()]
        stoichiometry += [self._participant(item, 1.0, name) for item in entry.getListOfProducts()]
        fast = entry.isSetFast() and entry.getFast()
        return Reaction(
            name, tuple(stoichiometry), self._rate(entry), entry.getName(), entry.getReversible(), fast
        )

    def _rate(self, reaction: Any) -> Formula:
        name, law = reaction.getId(), reaction.getKineticLaw()
        for i in range(0 if law is None else law.getNumParameters()):
            local = law.getParameter(i)
            self._locals[local.getId()] = full_id = f"{name}.{local.getId()}"
            self._parameters.append(self._parameter(local, full_id))
        rate = self._math(law, f"the rate of {name!r}")
        self._locals.clear()
        if rate is None:
            raise UnsupportedError(
                f"Reaction {name!r} has no kinetic law. Models with no kinetics are not supported."
            )
        return rate

    def _participant(self, item: Any, sign: float, reaction: str) -> tuple[str, Formula]:
        species = item.getSpecies()
        formula: Formula | None = None
        if self._level == 3 and item.isSetId():
            formula = item.getId()
            value = item.getStoichiometry() if item.isSetStoichiometry() else None
            self._parameters.append(Parameter(item.getId(), value, item.getName(), listed=False))
        elif item.isSetStoichiometryMath():
            formula = self._math(
                item.getStoichiometryMath(), f"the stoichiometry of {species!r} in {reaction!r}"
            )
        if formula is not None:
            return species, formula if sign > 0 else ("minus", formula)
        if self._level == 3 and not item.isSetStoichiometry():
            self._omitted.append(f"{species!r} in {reaction!r}")
            return species, sign
        coefficient = item.getStoichiometry() / (item.getDenominator() or math.nan)
        if not math.isfinite(coefficient):
            raise ModelError(f"The stoichiometry of {species!r} in {reaction!r} is not a finite number.")
        return species, sign * coefficient

    def _events(self) -> tuple[Event, ...]:
        events = []
        for number, entry in enumerate(self._model.getListOfEvents(), 1):
            name = entry.getId() or f"event {number}"  # no id can hold a space
            trigger = self._math(entry.getTrigger(), f"the trigger of {name!r}")
            if trigger is not None:
                events.append(self._event(entry, name, trigger))
        return tuple(events)

    def _event(self, entry: Any, name: str, trigger: Formula) -> Event:
        assignments: dict[str, Formula] = {}
        for item in entry.getListOfEventAssignments():
            self._add(assignments, item.getVariable(), item, f"assignment of {name!r}")
        return Event(
            name,
            trigger,
            tuple(assignments.items()),
            delay=self._math(entry.getDelay(), f"the delay of {name!r}"),
            priority=self._math(entry.getPriority(), f"the priority of {name!r}"),
            initial_value=self._level < 3 or entry.getTrigger().getInitialValue(),
            persistent=self._level < 3 or entry.getTrigger().getPersistent(),
            values_from_trigger_time=entry.getUseValuesFromTriggerTime(),
        )
