"""Puts a problem's tables together."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping, Sequence

from kinsens._errors import ModelError, suggestion
from kinsens._io._petab import references, validation
from kinsens._io._petab.experiments import experiments_1, experiments_2, read_conditions
from kinsens._io._petab.files import OVERRIDES, Files
from kinsens._io._petab.observables import read_measurements, read_observable
from kinsens._io._petab.parameters import read_parameters
from kinsens._io._petab.rows import Row, by_id
from kinsens._model.description import Description, Formula, Parameter, ids_in
from kinsens._model.study import Observable, Scale, Study, with_rules


def assemble(files: Files, scale: Scale | None) -> Study:
    tables, version = files.tables, files.version
    if not tables["measurement"]:
        raise ModelError(f"{files.path}: the problem has no measurements. Add some to its measurement table.")
    parameter_rows = by_id(tables["parameter"], "parameterId")
    observable_rows = by_id(tables["observable"], "observableId")
    in_models = {item.id for model in files.models.values() for item in model.description.entries()}
    for name in in_models.intersection(observable_rows):
        raise observable_rows[name].fault(f"{name!r} is also an id of the model. Rename the observable.")
    mapped = _mapped(by_id(tables["mapping"], "petabEntityId"), in_models)
    aliases = {name: entity for name, entity in mapped.items() if name not in parameter_rows}
    known = {*in_models, *parameter_rows, *observable_rows, *mapped}
    observables = {
        name: read_observable(row, version, known, aliases) for name, row in observable_rows.items()
    }
    conditions = read_conditions(tables["condition"], version, known, aliases)
    observed = _observed(observables, tables["measurement"])
    # A condition may set what only the observables read.
    targets = dict.fromkeys(name for changes in conditions.values() for name in changes)
    free = [name for name in targets if name in observed and name not in known]
    models = {
        key: _with_observables(_with_parameters(model.description, parameter_rows, free, mapped), observables)
        for key, model in files.models.items()
    }
    if version == 1:
        references.check_conditions(conditions, conditions, models[""], parameter_rows)
        experiments = experiments_1(conditions, tables["measurement"], models[""], parameter_rows)
    else:
        experiments = experiments_2(conditions, tables["experiment"], parameter_rows)
    measurements = read_measurements(
        tables["measurement"], observables, tuple(models), experiments.name_of, experiments.protocols, aliases
    )
    study = Study(
        files.path.stem,
        models,
        read_parameters(parameter_rows, version, scale),
        observables,
        {name: experiments.protocols[name] for name in dict.fromkeys(measurements.experiments)},
        experiments.initial,
        measurements,
    )
    for key in models:
        references.check_model(files, study, key, conditions, experiments.conditions_in)
    references.check_parameters(parameter_rows, in_models, {*observed, *mapped}, conditions)
    validation.validate(files, study)
    return study


def _observed(observables: Mapping[str, Observable], measurements: Sequence[Row]) -> set[str]:
    """The ids in the observables and in their overrides."""
    given = (item for row in measurements for heading in OVERRIDES for item in row.items(heading))
    formulas = (formula for item in observables.values() for formula in (item.formula, item.noise))
    return {name for formula in (*given, *formulas) for name in ids_in(formula)}


def _mapped(rows: Mapping[str, Row], in_models: Collection[str]) -> dict[str, str]:
    """The rows that give an entity of a model another id. The others are annotations."""
    found = {name: row.text("modelEntityId") for name, row in rows.items()}
    found = {name: entity for name, entity in found.items() if entity not in ("", name)}
    for name, entity in found.items():
        if entity not in in_models:
            raise rows[name].fault(
                f"modelEntityId is {entity!r}, which is in no model.{suggestion(entity, in_models)}"
            )
    return found


def _with_parameters(
    model: Description, table: Mapping[str, Row], free: Collection[str], mapped: Mapping[str, str]
) -> Description:
    ids = {item.id for item in model.entries()}
    rates = {item.id for item in model.reactions}
    assignments = {name: formula for name, formula in model.initial_assignments.items() if name not in table}
    for name, row in table.items():
        entity = mapped.get(name, name)
        if entity in model.assignment_rules or entity in rates:
            raise row.fault(
                f"a formula of the model gives {entity!r} its value at all times. Delete the row."
            )
        if entity != name and entity in ids:
            assignments[entity] = name
    new = tuple(Parameter(name, None) for name in (*table, *free) if name not in ids)
    return dataclasses.replace(model, parameters=model.parameters + new, initial_assignments=assignments)


def _with_observables(model: Description, observables: Mapping[str, Observable]) -> Description:
    """With a rule for each observable that has a meaning in this model by itself."""
    ids, rules = {item.id for item in model.entries()}, dict[str, Formula]()
    waiting = {name: set(ids_in(item.formula)) for name, item in observables.items() if name not in ids}
    while ready := [
        name for name, read in waiting.items() if read <= ids and not observables[name].placeholders
    ]:
        for name in ready:
            rules[name] = observables[name].formula
            del waiting[name]
        ids.update(ready)
    return with_rules(model, rules, observables)
