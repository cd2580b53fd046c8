"""Checks that each model has what the tables name."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from kinsens._errors import suggestion
from kinsens._io._petab.experiments import Conditions
from kinsens._io._petab.files import OVERRIDES, Files
from kinsens._io._petab.rows import Row, by_id
from kinsens._model.description import Description, ids_in
from kinsens._model.study import Observable, Study


def check_model(
    files: Files, study: Study, key: str, conditions: Conditions, conditions_in: Mapping[str, list[str]]
) -> None:
    """Only what is measured in a model has to fit it."""
    model, table = study.models[key], study.measurements
    rows = [k for k, own in enumerate(table.models) if own == key]
    experiments = dict.fromkeys(table.experiments[k] for k in rows)
    applied = dict.fromkeys(name for experiment in experiments for name in conditions_in[experiment])
    check_conditions(conditions, applied, model, {item.id for item in study.parameters})
    ids = {item.id for item in model.entries()}
    observable_rows = by_id(files.tables["observable"], "observableId")
    for name in dict.fromkeys(table.observables[k] for k in rows):
        _check_observable(observable_rows[name], study.observables[name], ids)
    for heading, column in zip(OVERRIDES, (table.overrides, table.noise_overrides), strict=True):
        for k in rows:
            _require_known(
                files.tables["measurement"][k], heading, [x for x in column[k] if isinstance(x, str)], ids
            )


def check_parameters(
    rows: Mapping[str, Row], in_models: Collection[str], read: Collection[str], conditions: Conditions
) -> None:
    values = {
        name for changes in conditions.values() for value, _ in changes.values() for name in ids_in(value)
    }
    for name, row in rows.items():
        if name not in in_models and name not in read and name not in values:
            hint = suggestion(name, in_models) or " Delete the row."
            raise row.fault(f"{name!r} is neither in a model nor read by a table.{hint}")


def check_conditions(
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
            _require_known(row, f"the value of {target!r}", list(ids_in(value)), ids)


def _check_observable(row: Row, observable: Observable, ids: set[str]) -> None:
    own = set(observable.placeholders)
    _require_known(
        row, "observableFormula", [name for name in ids_in(observable.formula) if name not in own], ids
    )
    own.update(observable.noise_placeholders)
    _require_known(row, "noiseFormula", [name for name in ids_in(observable.noise) if name not in own], ids)


def _require_known(row: Row, heading: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise row.fault(
                f"{heading} reads {name!r}, which is in neither the model nor the parameter table."
                + (suggestion(name, known) or " Add it to one of them.")
            )
