"""Has the `petab` library judge a problem, and finds the row that its verdict is about.

It gets the cells as we have read them, so it opens no file. Its converter from format 1 is not used, which
loses log-normal noise.
"""

from __future__ import annotations

import contextlib
import math
import re
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
from petab import v1, v2
from petab.v1.models.sbml_model import SbmlModel

from kinsens._errors import ModelError
from kinsens._io._petab.files import COLUMNS, OVERRIDES, Files
from kinsens._io._petab.rows import Row
from kinsens._model.study import Study

# What we have checked to the letter, in any letter case.
_SETTLED = re.compile(r".*([pP]rior|Distribution|Transformation).*")
_TABLES_2 = {
    "observable": v2.ObservableTable,
    "condition": v2.ConditionTable,
    "experiment": v2.ExperimentTable,
    "measurement": v2.MeasurementTable,
    "mapping": v2.MappingTable,
    "parameter": v2.ParameterTable,
}
_SKIPPED = (
    v2.lint.CheckModel,  # our reader accepts faults that change no equation
    v2.lint.CheckAllParametersPresentInParameterTable,  # see _require_allowed
    v2.lint.CheckValidConditionTargets,  # it takes quadratic time for what `references` has checked
)
# The library cannot do these for several models.
_OF_ONE_MODEL = (
    v2.lint.CheckObservablesDoNotShadowModelEntities,
    v2.lint.CheckValidParameterInConditionOrParameterTable,
)


def validate(files: Files, study: Study) -> None:
    frames = {kind: _frame(files, kind, rows) for kind, rows in files.tables.items() if kind != "parameter"}
    frames["parameter"] = _parameter_frame(study, files.version)
    models = [
        SbmlModel(sbml_model=model.document.getModel(), sbml_document=model.document, model_id=key or "model")
        for key, model in files.models.items()
    ]
    with warnings.catch_warnings(action="ignore"), _located(files):
        if files.version == 1:
            _validate_1(models[0], frames)
        else:
            _validate_2(models, frames)


def _frame(files: Files, kind: str, rows: Sequence[Row]) -> pd.DataFrame:
    columns = COLUMNS[files.version][kind]
    headings = [name for name in columns.required + columns.optional if not _SETTLED.fullmatch(name)]
    if columns.has_others:
        headings = list(dict.fromkeys([*headings, *(name for row in rows for name in row.cells)]))

    def cell(row: Row, heading: str) -> Any:
        if heading == "time":
            return row.number(heading) if kind == "experiment" else 0.0
        if heading in OVERRIDES:  # rows that differ only in numbers are judged once
            return ";".join(x if isinstance(x, str) else "1" for x in row.items(heading)) or math.nan
        return 1.0 if heading == "measurement" else row.cells[heading] if row.has(heading) else math.nan

    records = dict.fromkeys(tuple(cell(row, heading) for heading in headings) for row in rows)
    return pd.DataFrame(list(records), columns=headings, dtype=object)


def _parameter_frame(study: Study, version: int) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (
                item.id,
                "lin",
                item.lower,
                item.upper,
                item.nominal,
                (int if version == 1 else bool)(item.is_estimated),
            )
            for item in study.parameters
        ],
        columns=["parameterId", "parameterScale", "lowerBound", "upperBound", "nominalValue", "estimate"],
    )


def _validate_1(model: Any, frames: dict[str, pd.DataFrame]) -> None:
    observables, conditions, parameters = (
        frames[kind].infer_objects().set_index(f"{kind}Id")
        for kind in ("observable", "condition", "parameter")
    )
    measurements = frames["measurement"].infer_objects()
    mapping = frames["mapping"].set_index("petabEntityId") if len(frames["mapping"]) else None
    v1.check_observable_df(observables)
    v1.check_condition_df(conditions, model, observables, mapping)
    v1.check_measurement_df(measurements, observables)
    v1.check_parameter_df(parameters)
    allowed = v1.get_valid_parameters_for_parameter_table(
        model, conditions, observables, measurements, mapping
    )
    _require_allowed(parameters.index, allowed)


def _validate_2(models: list[Any], frames: dict[str, pd.DataFrame]) -> None:
    tables = {f"{kind}_tables": [table.from_df(frames[kind])] for kind, table in _TABLES_2.items()}
    problem = v2.Problem(models=models, **tables)
    skipped = _SKIPPED + (_OF_ONE_MODEL if len(models) > 1 else ())
    for task in problem.validation_tasks:
        issue = None if isinstance(task, skipped) else task.run(problem)
        if issue and issue.level >= v2.lint.ValidationIssueSeverity.ERROR:
            raise ValueError(issue.message)
    if len(models) == 1:
        allowed = v2.lint.get_valid_parameters_for_parameter_table(problem)
        # It does not know local parameters.
        _require_allowed(frames["parameter"]["parameterId"], {*allowed, *frames["mapping"]["petabEntityId"]})


def _require_allowed(names: Iterable[str], allowed: Container[str]) -> None:
    """The library's own check also looks for missing parameters, and takes the time and observables for such."""
    for name in names:
        if name not in allowed:
            raise ValueError(
                f"{name!r} cannot be in the parameter table. Set it in a condition, or delete the row."
            )


@contextlib.contextmanager
def _located(files: Files) -> Iterator[None]:
    try:
        yield
    except (AssertionError, ValueError, TypeError, KeyError, RecursionError) as error:
        verdict = " ".join(str(error).split())[:400]
        words = set(re.findall(r"['`](\w+)['`]", verdict) or re.findall(r"\w+", verdict))
        place = next((row.place for row in _rows_naming(files, words)), files.path)
        raise ModelError(f"{place}: the petab library finds a fault. {verdict}") from None


def _rows_naming(files: Files, words: set[str]) -> Iterator[Row]:
    """First those that define one of the words, and then those that use one."""
    yield from (
        row for kind, rows in files.tables.items() for row in rows if row.cells.get(f"{kind}Id") in words
    )
    for row in (row for rows in files.tables.values() for row in rows):
        texts = [cell for cell in row.cells.values() if isinstance(cell, str)]
        if not words.isdisjoint([*texts, *row.cells, *re.findall(r"\w+", " ".join(texts))]):
            yield row
