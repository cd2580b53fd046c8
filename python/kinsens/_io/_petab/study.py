"""Puts a problem's tables together, and checks that each model has what they name."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Mapping

from kinsens._errors import ModelError, suggestion
from kinsens._io._petab import validation
from kinsens._io._petab.experiments import Conditions, experiments_1, experiments_2, read_conditions
from kinsens._io._petab.files import OVERRIDES, Files
from kinsens._io._petab.observables import read_measurements, read_observable, require_known
from kinsens._io._petab.parameters import read_parameters
from kinsens._io._petab.rows import Row, by_id
from kinsens._model.description import Description, Formula, Parameter, ids_in
from kinsens._model.study import Observable, Scale, Study


def assemble(files: Files, scale: Scale | None) -> Study:
    tables, version = files.tables, files.version
    if not tables["measurement"]:
        raise ModelError(f"{files.path}: the problem has no measurements. Add some to its measurement table.")
    parameter_rows, observable_rows = (
        by_id(tables["parameter"], "parameterId"),
        by_id(tables["observable"], "observableId"),
    )
    parameters = read_parameters(parameter_rows, version, scale)
    in_models = {item.id for model in files.models.values() for item in model.description.entries()}
    mapped = _mapped(by_id(tables["mapping"], "petabEntityId"), in_models)
    aliases = {name: entity for name, entity in mapped.items() if name not in parameter_rows}
    known = {*in_models, *parameter_rows, *observable_rows, *mapped}
    for name in in_models.intersection(observable_rows):
        raise observable_rows[name].fault(f"{name!r} is also an id of the model. Rename the observable.")
    observables = {
        name: read_observable(row, version, known, aliases) for name, row in observable_rows.items()
    }
    conditions = read_conditions(tables["condition"], version, known, aliases)
    read = {name for item in observables.values() for name in (*ids_in(item.formula), *ids_in(item.noise))}
    read.update(str(item) for row in tables["measurement"] for key in OVERRIDES for item in row.items(key))
    # A condition may set what only the observables read.
    free = [
        name for name in dict.fromkeys(x for own in conditions.values() for x in own) if name in read - known
    ]
    models = {
        key: _with_observables(_with_parameters(model.description, parameter_rows, free, mapped), observables)
        for key, model in files.models.items()
    }
    if version == 1:
        _check_conditions(conditions, conditions, models[""], parameter_rows)
        experiments = experiments_1(conditions, tables["measurement"], models[""], parameter_rows)
    else:
        experiments = experiments_2(conditions, tables["experiment"], parameter_rows)
    measurements = read_measurements(
        tables["measurement"], observables, tuple(models), experiments.name_of, experiments.protocols, aliases
    )
    for key, model in models.items():
        rows = [k for k, own in enumerate(measurements.models) if own == key]
        used = dict.fromkeys(measurements.experiments[k] for k in rows)
        applied = dict.fromkeys(name for experiment in used for name in experiments.conditions_in[experiment])
        _check_conditions(conditions, applied, model, parameter_rows)
        ids = {item.id for item in model.entries()}
        for name in dict.fromkeys(measurements.observables[k] for k in rows):
            _check_observable(observable_rows[name], observables[name], ids)
        for k in rows:
            for heading, given in zip(
                OVERRIDES, (measurements.overrides[k], measurements.noise_overrides[k]), strict=True
            ):
                require_known(
                    tables["measurement"][k], heading, [x for x in given if isinstance(x, str)], ids
                )
    read.update(name for own in conditions.values() for value, _ in own.values() for name in ids_in(value))
    for name in parameter_rows:
        if name not in in_models and name not in read and name not in mapped:
            raise parameter_rows[name].fault(
                f"{name!r} is neither in a model nor read by a table.{suggestion(name, in_models) or ' Delete the row.'}"
            )
    study = Study(
        files.path.stem,
        models,
        parameters,
        observables,
        {name: experiments.protocols[name] for name in dict.fromkeys(measurements.experiments)},
        experiments.initial,
        measurements,
    )
    validation.validate(files, study)
    return study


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
    new = tuple(Parameter(name, None, observables[name].name) for name in rules)
    return dataclasses.replace(
        model, parameters=model.parameters + new, assignment_rules={**model.assignment_rules, **rules}
    )


def _check_conditions(
    conditions: Conditions, names: Collection[str], model: Description, table: Collection[str]
) -> None:
    ids = {item.id for item in model.entries()}
    settable = ids - {item.id for item in model.reactions} - model.assignment_rules.keys()
    for name in names:
        for target, (value, row) in conditions[name].items():
            if target not in ids:
                raise row.fault(
                    f"the condition sets {target!r}, which is not in the model.{suggestion(target, settable)}"
                )
            if target not in settable:
                raise row.fault(
                    f"a formula of the model gives {target!r} its value at all times, so nothing can set it."
                )
            if target in table:
                raise row.fault(
                    f"the condition sets {target!r}, which is in the parameter table. Keep it in one table."
                )
            require_known(row, f"the value of {target!r}", list(ids_in(value)), ids)


def _check_observable(row: Row, observable: Observable, ids: set[str]) -> None:
    own = set(observable.placeholders)
    require_known(
        row, "observableFormula", [name for name in ids_in(observable.formula) if name not in own], ids
    )
    own.update(observable.noise_placeholders)
    require_known(row, "noiseFormula", [name for name in ids_in(observable.noise) if name not in own], ids)
